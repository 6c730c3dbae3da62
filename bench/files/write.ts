// Writes rows as CSV or JSON Lines. Every text is encoded once beforehand, so a cell costs only a draw and two copies.

import { Buffer } from "node:buffer";
import { type Random, seeded } from "../data.ts";
import type { Column, Field, Group } from "./columns.ts";

const FLUSH_BYTES = 2 ** 18, MOST_ROW_BYTES = 2 ** 16;

/** Encoded texts, end to end. */
class Texts {
  readonly view: DataView;
  readonly offsets: Int32Array;

  constructor(texts: string[]) {
    this.offsets = new Int32Array(texts.length + 1);
    texts.forEach((text, i) => this.offsets[i + 1] = this.offsets[i] + Buffer.byteLength(text));
    // The padding lets the last text be copied in whole words.
    this.view = new DataView(new TextEncoder().encode(texts.join("") + "    ").buffer);
  }
}

class Output {
  readonly bytes = new Uint8Array(FLUSH_BYTES + MOST_ROW_BYTES);
  readonly #view = new DataView(this.bytes.buffer);
  length = 0;

  put({ view, offsets }: Texts, index: number): void {
    const start = offsets[index], size = offsets[index + 1] - start, target = this.#view, at = this.length;
    for (let i = 0; i < size; i += 4) target.setInt32(at + i, view.getInt32(start + i, true), true);
    this.length = at + size;
  }

  putByte(byte: number): void {
    this.bytes[this.length++] = byte;
  }
}

type Writer = (output: Output, row: number) => void;

const [QUOTE, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = new TextEncoder().encode('",{}[]');

function writeRows(path: string, header: string, rows: number, lineEnd: string, writeRow: Writer): void {
  const output = new Output(), end = new Texts([lineEnd]);
  Deno.writeTextFileSync(path, header);
  for (let row = 0; row < rows; output.length = 0) {
    for (; row < rows && output.length < FLUSH_BYTES; row++) {
      writeRow(output, row);
      output.put(end, 0);
    }
    Deno.writeFileSync(path, output.bytes.subarray(0, output.length), { append: true });
  }
}

/** `needsQuotes` and `escape` are asked about each head and tail. */
function valueWriter(
  random: Random,
  column: Column,
  needsQuotes: (text: string) => boolean,
  escape: (text: string) => string,
): Writer {
  const [heads, tails] = [column.heads, column.tails].map((texts) => new Texts(texts.map(escape)));
  const [quotedHeads, quotedTails] = [column.heads, column.tails].map((texts) =>
    Uint8Array.from(texts, (text) => Number(needsQuotes(text)))
  );
  const { draw } = column, tailCount = column.tails.length, count = column.heads.length * tailCount;
  return (output, row) => {
    const number = draw ? draw(random, row) : random(count);
    const head = number / tailCount | 0, tail = number - head * tailCount;
    const isQuoted = quotedHeads[head] | quotedTails[tail];
    if (isQuoted) output.putByte(QUOTE);
    output.put(heads, head);
    output.put(tails, tail);
    if (isQuoted) output.putByte(QUOTE);
  };
}

const isText = ({ type }: Column): boolean => type === "text" || type === "timestamp";
const isNull = (random: Random, nulls: number): boolean => nulls > 0 && random(1000) < nulls;

export interface CsvDialect {
  lineEnd: string;
  quotesAllText: boolean;
}

export function writeCsv(path: string, columns: Column[], rows: number, dialect: CsvDialect, seed: number): void {
  const random = seeded(seed), nulls = columns.map((column) => column.nulls);
  const cells = columns.map((column) => {
    const needsQuotes = (text: string): boolean => dialect.quotesAllText && isText(column) || /[",\n]/.test(text);
    return valueWriter(random, column, needsQuotes, (text) => text.replaceAll('"', '""'));
  });
  writeRows(path, columns.map(({ name }) => name) + dialect.lineEnd, rows, dialect.lineEnd, (output, row) => {
    for (let i = 0; i < cells.length; i++) {
      if (i > 0) output.putByte(COMMA);
      if (!isNull(random, nulls[i])) cells[i](output, row);
    }
  });
}

export interface JsonDialect {
  /** There is a space after each colon and comma. */
  isSpaced: boolean;
  /** All but ASCII is spelled with `\u`. */
  isAscii: boolean;
  /** A key whose value would be null is left out. */
  omitsNulls?: boolean;
  /** An object may start at any of its keys. */
  hasVaryingOrder?: boolean;
}

export function writeJsonLines(path: string, fields: Field[], rows: number, dialect: JsonDialect, seed: number): void {
  const random = seeded(seed), space = dialect.isSpaced ? " " : "";
  const comma = new Texts([`,${space}`]), nothing = new Texts(["null"]);
  const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const escape = (text: string): string => {
    const escaped = JSON.stringify(text).slice(1, -1);
    return dialect.isAscii ? escaped.replace(/[^ -~]/g, unicodeEscape) : escaped;
  };

  function objectWriter(fields: Field[]): Writer {
    const keys = new Texts(fields.map(({ name }) => `"${name}":${space}`)), nulls = fields.map((each) => each.nulls);
    const values = fields.map((field) =>
      "fields" in field ? groupWriter(field) : valueWriter(random, field, () => isText(field), escape)
    );
    const { omitsNulls, hasVaryingOrder } = dialect, count = fields.length;
    return (output, row) => {
      output.putByte(OPEN_BRACE);
      const start = output.length;
      for (let left = count, i = hasVaryingOrder ? random(count) : 0; left > 0; left--, i = i + 1 < count ? i + 1 : 0) {
        const hasValue = !isNull(random, nulls[i]);
        if (!hasValue && omitsNulls) continue;
        if (output.length > start) output.put(comma, 0);
        output.put(keys, i);
        if (hasValue) values[i](output, row);
        else output.put(nothing, 0);
      }
      output.putByte(CLOSE_BRACE);
    };
  }

  function groupWriter({ fields, mostItems }: Group): Writer {
    const writeObject = objectWriter(fields);
    if (mostItems === undefined) return writeObject;
    return (output, row) => {
      output.putByte(OPEN_BRACKET);
      for (let left = random(mostItems + 1); left > 0; left--) {
        writeObject(output, row);
        if (left > 1) output.put(comma, 0);
      }
      output.putByte(CLOSE_BRACKET);
    };
  }

  writeRows(path, "", rows, "\n", objectWriter(fields));
}
