// A look at a few bytes of each row, which lets nearly all records pass without being decoded.
import { viewOf } from "../../core/bytes.ts";
import { QUOTE, SPACE } from "../format.ts";
import type { MarkedRows } from "../row_code.ts";
import type { Layout } from "./layout.ts";
import { STATISTICS, SURE_TOTALS, TOTALS } from "./vocabulary.ts";

const ASTERISK = 0x2a, ZERO = 0x30, NINE = 0x39, LOWER_CASE = 0x20202020;

/**
 * The rows that may be no records: those with a gap, with a word in place of their first figure, or with a cell that may
 * be a name of the header or the label of a total. Without `hasSums` to check, a label counts only at the start of a row.
 */
export function screen(rows: MarkedRows, rowCount: number, layout: Layout, hasSums: boolean): Set<number> {
  const { kinds, usual, names } = layout, lead = usual[0] ?? 0, found = new Set<number>();
  const leadsWithFigure = kinds[lead] !== "text";
  const texts = (usual.length ? usual : [0]).filter((column) => kinds[column] === "text");
  const labels = hasSums ? texts.slice(0, 2) : leadsWithFigure ? [] : [lead];
  const second = usual[1] ?? lead, last = usual.at(-1) ?? lead;
  if (keysByNames.size > 16) keysByNames.clear();
  const keys = labels.length > 0 ? keysByNames.getOrInsertComputed(names.join(), () => new Keys(names)) : undefined;
  // Short loops that are called often are optimised early and only once.
  for (let from = 0; from < rowCount; from += ROWS_PER_CALL) {
    const to = Math.min(from + ROWS_PER_CALL, rowCount);
    findMisshapen(rows, from, to, lead, second, last, leadsWithFigure, found);
    for (const column of labels) findLabels(rows, from, to, column, keys!, found);
  }
  return found;
}

const ROWS_PER_CALL = 256;

function findMisshapen(
  rows: MarkedRows,
  from: number,
  to: number,
  lead: number,
  second: number,
  last: number,
  leadsWithFigure: boolean,
  found: Set<number>,
): void {
  const { bytes, marks, stride } = rows;
  for (let row = from, base = from * stride | 0; row < to; row++, base = base + stride | 0) {
    const start = marks[base + lead | 0];
    const isOdd = leadsWithFigure
      ? (bytes[start] - ZERO >>> 0 > 9 && !opensFigure(bytes, start)) || isEmpty(bytes, marks, base + second | 0)
      : isEmpty(bytes, marks, base + lead | 0) || isEmpty(bytes, marks, base + second | 0) ||
        isEmpty(bytes, marks, base + last | 0);
    if (isOdd && ((leadsWithFigure && !opensFigure(bytes, start)) || isSparse(rows, base, leadsWithFigure))) {
      found.add(row);
    }
  }
}

function findLabels(rows: MarkedRows, from: number, to: number, column: number, keys: Keys, found: Set<number>): void {
  const { bytes, view, marks, stride } = rows, { bits } = keys;
  for (let row = from, mark = from * stride + column | 0; row < to; row++, mark = mark + stride | 0) {
    let start = marks[mark], end = marks[mark + 1 | 0] - 1 | 0;
    if (bytes[start] <= ASTERISK) {
      if (bytes[start] === QUOTE) end--;
      while (start < end && bytes[start] <= ASTERISK) start++;
    }
    const length = end - start | 0, opening = keyAt(view, start, length);
    const closing = length > 4 ? view.getInt32(end - 4 | 0, true) | LOWER_CASE : opening;
    const slot = slotOf(opening), other = slotOf(closing), named = slotOf(opening + length | 0);
    if (((bits[slot >> 5] >> slot | bits[other >> 5] >> other | bits[named >> 5] >> named) & 1) === 0) continue;
    if (keys.has(opening, closing, length)) found.add(row);
  }
}

/** As `-5`, `"$5"` and `Jan 5` do. */
function opensFigure(bytes: Uint8Array, start: number): boolean {
  if (bytes[start] === QUOTE) start++;
  for (let at = start; at <= start + 4; at++) {
    const byte = bytes[at];
    if (byte >= ZERO && byte <= NINE) return true;
    if (byte < SPACE || byte === QUOTE || byte === 0x2c || byte === 0x3b || byte === 0x7c) break;
  }
  return false;
}

function isEmpty(bytes: Uint8Array, marks: Int32Array, mark: number): boolean {
  const start = marks[mark], length = marks[mark + 1 | 0] - 1 - start | 0;
  return length <= 2 && (length <= 0 || bytes[start] === QUOTE || (length === 1 && bytes[start] === SPACE));
}

/** Whether a row with a gap has at most two cells, or else only figures and one label. Behind a figure, any is a record. */
function isSparse({ bytes, marks, stride }: MarkedRows, base: number, leadsWithFigure: boolean): boolean {
  let filled = 0, words = 0;
  for (let mark = base; mark < base + stride - 1; mark++) {
    if (isEmpty(bytes, marks, mark)) continue;
    if (++filled > 1 && leadsWithFigure) return false;
    if (!opensFigure(bytes, marks[mark])) words++;
    if (filled > 2 && words > 1) return false;
  }
  return true;
}

/** Up to four bytes of a cell, with ASCII letters in lower case. */
function keyAt(view: DataView, at: number, length: number): number {
  const word = view.getInt32(at, true) | LOWER_CASE;
  return length >= 4 ? word : word & (1 << 8 * Math.max(length, 0)) - 1;
}

const SLOT_BITS = 16, MOST_NAMES = 32;

function slotOf(key: number): number {
  return Math.imul(key, 0x9e3779b1 | 0) >>> 32 - SLOT_BITS;
}

const keysByNames = new Map<string, Keys>();

/** How the words for totals begin and end, and how the names of a header begin. `bits` has a hash of each key. */
class Keys {
  readonly bits = new Int32Array(2 ** SLOT_BITS / 32);
  readonly #openings = new Set<number>();
  readonly #closings = new Set<number>();
  /** The opening of each name or statistic plus its length, since values often begin as their column's name does. */
  readonly #names = new Set<number>();

  constructor(names: string[]) {
    for (const word of [...TOTALS, ...SURE_TOTALS].flatMap(casesOf)) {
      for (const text of word.length < 4 ? [word, `${word} `, `${word}:`] : [word]) this.#addOpening(text);
      for (const text of [` ${word}`, `${word}:`]) {
        const length = encode(text);
        if (length >= 4) this.#closings.add(this.#mark(keyAt(scratchView, length - 4, 4)));
      }
    }
    this.#addOpening("----");
    // A file that was joined to another may have brought its byte order mark.
    for (const text of ['\ufeff"', `\ufeff${names[0]}`]) this.#addOpening(text);
    for (const name of [...names.slice(0, MOST_NAMES), ...STATISTICS].flatMap(casesOf)) {
      const length = encode(name);
      if (length > 0) this.#names.add(this.#mark(keyAt(scratchView, 0, length) + length | 0));
    }
  }

  has(opening: number, closing: number, length: number): boolean {
    return this.#openings.has(opening) || this.#closings.has(closing) || this.#names.has(opening + length | 0);
  }

  #addOpening(text: string): void {
    const length = encode(text);
    this.#openings.add(this.#mark(keyAt(scratchView, 0, length)));
  }

  #mark(key: number): number {
    const slot = slotOf(key);
    this.bits[slot >> 5] |= 1 << slot;
    return key;
  }
}

/** A key ignores the case of ASCII letters only. */
function casesOf(word: string): string[] {
  return /^[ -~]*$/.test(word) ? [word] : [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
}

const encoder = new TextEncoder(), scratch = new Uint8Array(1024), scratchView = viewOf(scratch);

/** Into `scratch`. It gives the length. */
function encode(text: string): number {
  return encoder.encodeInto(text, scratch).written;
}
