import type { Chunk, Rows } from "../../contracts/database.ts";
import { ByteWriter, decodeText, viewOf } from "../../bytes/bytes.ts";
import type { Value } from "../../data/value.ts";
import { FLOAT, INSTANT, LOCAL_TIME } from "../kinds.ts";
import { chunkOf, DeclaredColumn } from "../rows.ts";
import { type Type, TYPES } from "./values.ts";

/** Texts, decimals and times, which are written as the server spells them, or nearly so. */
const BUFFERED = TYPES.filter(({ decode }) => !decode);

/** A cell's length stands before its bytes. */
const LENGTH_BYTES = 4;

const DATE_LENGTH = 10, SPACE = 0x20, QUOTE = 0x22, BACKSLASH = 0x5c;
const DAY_MINUTES = 24 * 60, SHORTEST_MONTH = 28;
const PLUS = 0x2b, ZERO = 0x30, NINE = 0x39, COLON = 0x3a, LETTER_T = 0x54, LETTER_Z = 0x5a;

/**
 * Keeps the cells of a cursor as bytes, since most are only copied to the output. The driver puts in its rows, in place
 * of such a cell, where it lies in the buffer.
 */
export class CellBuffer {
  #out = new ByteWriter();
  #source?: Uint8Array;
  #view!: DataView;

  /**
   * For the driver's `types`, ahead of the ordinary ones, which then take over as the default. The driver uses a
   * `decode` only with the very `parse` beside it, so these serve just the queries that are given `parsers`.
   */
  readonly types = Object.fromEntries(BUFFERED.map(({ oids, parse }) => [`buffered${oids[0]}`, {
    to: oids[0],
    from: oids,
    parse: (text: string) => parse(text),
    decode: (bytes: Uint8Array, start: number, end: number) => this.#add(bytes, start, end),
  }]));

  readonly parsers = Object.fromEntries(
    Object.values(this.types).flatMap(({ from, parse }) => from.map((oid) => [oid, parse])),
  );

  #add(bytes: Uint8Array, start: number, end: number): number {
    const out = this.#out, at = out.at + LENGTH_BYTES;
    out.reserve(LENGTH_BYTES + end - start);
    out.view.setInt32(out.at, end - start, true);
    out.at = at;
    if (bytes !== this.#source) this.#view = viewOf(this.#source = bytes);
    // The driver's buffer has no padding.
    if (end + 8 > bytes.length) out.append(bytes.subarray(start, end));
    else out.copyBytes(this.#view, start, end);
    return at;
  }

  /** The rows that have come since the last call. `oids` are the types of their columns. */
  take(rows: Rows, oids: number[]): Chunk {
    const out = this.#out, chunk = chunkOf(rows);
    this.#out = new ByteWriter(out.at + (out.at >> 3));
    const cells = chunk.cells.map((column, index) => {
      const type = BUFFERED.find((type) => type.oids.includes(oids[index]));
      return type ? new (classOf(type))(rows.rows, index, type, out) : column;
    });
    return { ...chunk, cells };
  }
}

function classOf({ kinds }: Type): typeof BufferedColumn {
  return kinds === FLOAT ? BufferedColumn : kinds & (LOCAL_TIME | INSTANT) ? BufferedTimes : BufferedTexts;
}

class BufferedColumn extends DeclaredColumn {
  constructor(rows: readonly Value[][], index: number, readonly type: Type, readonly buffer: ByteWriter) {
    super(rows, index, type.kinds);
  }

  override value(row: number): Value {
    const start = this.rows[row][this.index] as number | null;
    return start === null ? null : this.type.parse(decodeText(this.buffer.bytes, start, this.#endOf(start)));
  }

  override number(): number {
    return NaN;
  }

  override isNull(row: number): boolean {
    return this.rows[row][this.index] === null;
  }

  override writeText(row: number, out: ByteWriter): void {
    const start = this.rows[row][this.index] as number | null;
    if (start !== null) out.copyBytes(this.buffer.view, start, this.#endOf(start));
  }

  #endOf(start: number): number {
    return start + this.buffer.view.getInt32(start - LENGTH_BYTES, true);
  }
}

class BufferedTexts extends BufferedColumn {
  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.isNull(row)) return out.text("null");
    const start = out.at;
    out.byte(QUOTE);
    this.writeText(row, out);
    const { bytes, at: end } = out;
    let at = start + 1;
    while (at < end && bytes[at] >= SPACE && bytes[at] !== QUOTE && bytes[at] !== BACKSLASH) at++;
    if (at === end) return out.byte(QUOTE);
    out.at = start;
    super.writeJson(row, out, stored);
  }
}

class BufferedTimes extends BufferedTexts {
  /** Respells the copy as the type's `parse` would, and leaves the rare forms to that. */
  override writeText(row: number, out: ByteWriter): void {
    const start = out.at;
    super.writeText(row, out);
    if (out.at === start) return;
    const { bytes, at: end } = out, isUsual = bytes[start + DATE_LENGTH] === SPACE && bytes[end - 1] <= NINE;
    if (isUsual && (this.type.kinds !== INSTANT || moveToUtc(out, start))) bytes[start + DATE_LENGTH] = LETTER_T;
    else {
      out.at = start;
      out.text(this.value(row) as string);
    }
  }
}

/** Replaces the offset of the time that was last written by `Z`, unless the month may change or the offset has seconds. */
function moveToUtc(out: ByteWriter, start: number): boolean {
  const { bytes, at: end } = out, clock = start + DATE_LENGTH + 1;
  const hasMinutes = bytes[end - 3] === COLON, sign = end - (hasMinutes ? 6 : 3);
  if (bytes[sign] === COLON) return false;
  const offset = 60 * twoDigits(bytes, sign + 1) + (hasMinutes ? twoDigits(bytes, sign + 4) : 0);
  if (offset !== 0) {
    const minutes = 60 * twoDigits(bytes, clock) + twoDigits(bytes, clock + 3) +
      (bytes[sign] === PLUS ? -offset : offset);
    const days = Math.floor(minutes / DAY_MINUTES), day = twoDigits(bytes, clock - 3) + days;
    if (day < 1 || (days > 0 && day > SHORTEST_MONTH)) return false;
    setTwoDigits(bytes, clock - 3, day);
    setTwoDigits(bytes, clock, (minutes - days * DAY_MINUTES) / 60 | 0);
    setTwoDigits(bytes, clock + 3, (minutes + DAY_MINUTES) % 60);
  }
  bytes[sign] = LETTER_Z;
  out.at = sign + 1;
  return true;
}

function twoDigits(bytes: Uint8Array, at: number): number {
  return 10 * (bytes[at] - ZERO) + bytes[at + 1] - ZERO;
}

function setTwoDigits(bytes: Uint8Array, at: number, number: number): void {
  bytes[at] = ZERO + (number / 10 | 0);
  bytes[at + 1] = ZERO + number % 10;
}
