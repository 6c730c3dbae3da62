// A look at a few bytes of each row, which lets nearly all records pass without being decoded.
import { viewOf } from "../../core/bytes.ts";
import { CR, QUOTE, SPACE } from "../format.ts";
import type { MarkedRows } from "../row_code.ts";
import type { Layout } from "./layout.ts";
import { TOTAL_WORDS } from "./wording.ts";

const ZERO = 0x30, NINE = 0x39, BYTE_ORDER_MARK = 0xbfbbef;
const KEY_BITS = 16;

/** The rows that may be no records. They have a gap, a word in place of a figure, or a cell that may be a name or a total. */
export function screen(rows: MarkedRows, rowCount: number, layout: Layout): number[] {
  const { bytes, view, marks, stride } = rows, { kinds, usual, isDense } = layout;
  const lead = usual[0] ?? 0, second = usual[1] ?? lead, last = usual.at(-1) ?? lead;
  const leadsWithFigure = kinds[lead] !== "text";
  // A total is named in one of the first columns of text.
  const labels = Int32Array.from(usual.length ? usual : [0]).filter((column) => kinds[column] === "text").slice(0, 2);
  const keys = keysOf(layout), found: number[] = [];
  for (let row = 0, base = 0; row < rowCount; row++, base += stride) {
    let start = marks[base + lead];
    if (bytes[start] === QUOTE) start++;
    const hasFigure = leadsWithFigure && (bytes[start] - ZERO >>> 0 < 10 || opensFigure(bytes, start));
    let isOdd = (leadsWithFigure && !hasFigure) || (view.getInt32(marks[base], true) & 0xffffff) === BYTE_ORDER_MARK;
    if (
      isEmpty(bytes, marks, base + lead) || isEmpty(bytes, marks, base + second) || isEmpty(bytes, marks, base + last)
    ) {
      isOdd ||= isSparse(rows, base, hasFigure);
    }
    // Rows follow each other at once or behind a CR, unless a blank one stands between.
    if (
      isDense &&
      (row === 0 || (marks[base] !== marks[base - 1] && bytes[marks[base] - 2] !== CR) ||
        marks[base] - marks[base - 1] > 1)
    ) isOdd = true;
    for (let i = 0; i < labels.length; i++) {
      let from = marks[base + labels[i]], to = marks[base + labels[i] + 1] - 1;
      if (bytes[from] === QUOTE) from++, to--;
      while (from < to && bytes[from] <= 0x2a) from++;
      if (to - from < 3 && !(i === 0 && to > from)) continue;
      const opening = keyAt(view, from, to - from);
      isOdd ||= has(keys, opening) || has(keys, opening + (to - from)) ||
        (to - from > 4 && has(keys, keyAt(view, to - 4, 4)));
    }
    if (isOdd) found.push(row);
  }
  return found;
}

/** As `-5`, `$5` and `Jan 5` do. */
function opensFigure(bytes: Uint8Array, start: number): boolean {
  for (let at = start + 1; at <= start + 4; at++) {
    if (bytes[at] >= ZERO && bytes[at] <= NINE) return true;
    if (bytes[at] < SPACE || bytes[at] === QUOTE || bytes[at] === 0x2c || bytes[at] === 0x3b || bytes[at] === 0x7c) {
      break;
    }
  }
  return false;
}

function isEmpty(bytes: Uint8Array, marks: Int32Array, mark: number): boolean {
  const start = marks[mark], length = marks[mark + 1] - 1 - start;
  return length <= 2 && (length <= 0 || bytes[start] === QUOTE || (length === 1 && bytes[start] === SPACE));
}

/** Whether a row with a gap has at most two cells, or else only figures and one label. */
function isSparse({ bytes, marks, stride }: MarkedRows, base: number, leadsWithFigure: boolean): boolean {
  let filled = 0, words = 0;
  for (let mark = base; mark < base + stride - 1; mark++) {
    if (isEmpty(bytes, marks, mark)) continue;
    filled++;
    const start = marks[mark] + +(bytes[marks[mark]] === QUOTE);
    if (bytes[start] > NINE && !opensFigure(bytes, start)) words++;
    if (filled > 2 && (leadsWithFigure || words > 1)) return false;
  }
  return !leadsWithFigure || filled === 1;
}

/** Up to four bytes of a cell, with ASCII letters in lower case. */
function keyAt(view: DataView, at: number, length: number): number {
  const word = view.getInt32(at, true) | 0x20202020;
  return length >= 4 ? word : word & (1 << 8 * length) - 1;
}

function slotOf(key: number): number {
  return Math.imul(key, 0x9e3779b1) >>> 32 - KEY_BITS;
}

function has(keys: Int32Array, key: number): boolean {
  const slot = slotOf(key);
  return (keys[slot >> 5] >> slot & 1) !== 0;
}

let totalKeys: Int32Array | undefined;

/** A set of hashes: of how the words for totals begin and end, and of how the names begin and how long they are. */
function keysOf({ names }: Layout): Int32Array {
  if (!totalKeys) {
    const keys = totalKeys = new Int32Array(2 ** KEY_BITS / 32);
    for (const word of TOTAL_WORDS.flatMap(casesOf)) {
      for (const text of [word, `${word} `, `${word}:`, ` ${word}`]) {
        const { view, length } = bytesOf(text);
        if (text[0] !== " ") add(keys, keyAt(view, 0, length));
        if (length >= 4 && text.at(-1) !== " ") add(keys, keyAt(view, length - 4, 4));
      }
    }
    add(keys, keyAt(bytesOf("----").view, 0, 4));
  }
  const keys = totalKeys.slice();
  for (const name of names.slice(0, MOST_NAMES).flatMap(casesOf)) {
    const { view, length } = bytesOf(name);
    add(keys, keyAt(view, 0, length) + length);
  }
  return keys;
}

const MOST_NAMES = 32;

function add(keys: Int32Array, key: number): void {
  const slot = slotOf(key);
  keys[slot >> 5] |= 1 << slot;
}

/** A key ignores the case of ASCII letters only. */
function casesOf(word: string): string[] {
  return /^[ -~]*$/.test(word) ? [word] : [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
}

const encoder = new TextEncoder(), scratch = new Uint8Array(1024), scratchView = viewOf(scratch);

/** The view holds until the next call. */
function bytesOf(text: string): { view: DataView; length: number } {
  return { view: scratchView, length: encoder.encodeInto(text, scratch).written };
}
