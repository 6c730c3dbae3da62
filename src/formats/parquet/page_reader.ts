// Reads the pages that most columns have: those of single values, spelt out or as indices into a dictionary.

import { heap } from "../../bytes/arena.ts";
import { kernels } from "../../kernels/built/parquet_read.ts";
import { addressOf, copyInside, fillInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { isUtf8 as areUtf8 } from "../../kernels/search.ts";
import { CODECS } from "./codecs.ts";
import { BOOLEAN, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY, valuesIn } from "./metadata.ts";
import { afterLength, type Body, bodyOf, endsTooSoon, type Page, readRuns } from "./pages.ts";
import { ThriftReader } from "./thrift.ts";
import { BOOL, isUtf8, type Leaf, widthOf } from "./types.ts";
import { type Coded, newVector, NO_BYTES, NO_OFFSETS, setNull, type Vector } from "./vector.ts";

export interface PageFormat {
  leaf: Leaf;
  codec: number;
  isOptional: boolean;
}

/** Whether `readPages` knows their codec and encodings. */
export function areUsual(
  pages: Pick<Page, "data" | "dataV2" | "dictionary">[],
  { leaf, codec, isOptional }: PageFormat,
): boolean {
  const encodings = leaf.physical === BOOLEAN ? [PLAIN, RLE] : [PLAIN, PLAIN_DICTIONARY, RLE_DICTIONARY];
  return Object.values(CODECS).includes(codec) &&
    pages.every((page) =>
      encodings.includes(valuesIn(page)?.encoding!) &&
      (!page.data || !isOptional || page.data.definitionEncoding === RLE)
    );
}

/** The values of one page that are wanted. */
interface Span {
  body: Body;
  encoding: number;
  /** The index of the first in the page, and how many there are. */
  first: number;
  count: number;
  /** Which rows of the result they are for. */
  row: number;
  rowCount: number;
  /** A 1 or a 0 for each of those rows, if some are null. */
  levels?: Int32Array;
  /** Their bytes, if they are spelt out. */
  plain?: Uint8Array;
}

/** Decodes `rowCount` rows that follow the first `skipped` of the pages. */
export function readPages(
  pages: Page[],
  format: PageFormat,
  skipped: number,
  rowCount: number,
  arena: KernelArena,
): Coded {
  return withScratch((scratch) => {
    const { leaf, codec } = format, spans = spansOf(pages, format, skipped, rowCount, scratch);
    const spelt = spans.filter(({ plain }) => plain) as Required<Span>[];
    if (spans.every(({ plain, levels }) => plain && !levels)) return { entries: entriesOf(leaf, spelt, false, arena) };

    // Many writers give up on a dictionary when it is full, so it may be of no use for these rows.
    const [opening] = pages, isUsed = spans.some(({ encoding, count }) => encoding !== PLAIN && count > 0);
    const size = leaf.physical === BOOLEAN ? 2 : isUsed ? opening.dictionary?.valueCount ?? 0 : 0;
    const dictionary = isUsed && opening.dictionary
      ? [{ plain: (opening.body ?? bodyOf(opening, codec, false, scratch)).values(0, Infinity), count: size }]
      : [];
    const entries = leaf.physical === BOOLEAN ? booleans() : entriesOf(leaf, [...dictionary, ...spelt], true, arena);
    const codes = arena.int32(rowCount);
    let nextCode = 1 + size;
    for (const span of spans) {
      const { count, plain, levels } = span, out = addressOf(codes) + 4 * span.row;
      if (plain) kernels.countFrom((nextCode += count) - count, count, out);
      else if (count > 0) readCodes(span, size, out, scratch);
      if (levels) kernels.spread(out, count, addressOf(levels), span.rowCount);
    }
    return { entries, codes };
  });
}

function spansOf(pages: Page[], format: PageFormat, skipped: number, rowCount: number, scratch: KernelArena): Span[] {
  const spans: Span[] = [], { leaf, codec, isOptional } = format;
  let pageRow = -skipped;
  for (const page of pages) {
    const { valueCount, encoding } = valuesIn(page)!;
    if (!(valueCount >= 0)) throw new Error("a page has an impossible size");
    if (page.dictionary) {
      if (page !== pages[0] || leaf.physical === BOOLEAN) throw new Error("a dictionary is out of place");
      continue;
    }
    const from = Math.max(-pageRow, 0), to = Math.min(valueCount, rowCount - pageRow), row = pageRow + from;
    pageRow += valueCount;
    if (to <= from) continue;
    const body = page.body ?? bodyOf(page, codec, isOptional, scratch);
    const span: Span = { body, encoding, first: from, count: to - from, row, rowCount: to - from };
    if (isOptional && !areAllPresent(body.levels, to)) readLevels(span, from, to, scratch);
    if (encoding === PLAIN && leaf.physical !== BOOLEAN) span.plain = plainOf(span, widthOf(leaf), to < valueCount);
    body.next.row = to;
    body.next.value = span.first + span.count;
    spans.push(span);
  }
  if (!(pageRow >= rowCount)) throw new Error("it has fewer values than the footer says");
  return spans;
}

/** Whether one run says so. */
function areAllPresent(levels: Uint8Array, count: number): boolean {
  const reader = new ThriftReader(levels), header = reader.unsigned();
  return header % 2 === 0 && header >= 2 * count && levels[reader.at] === 1;
}

function readLevels(span: Span, from: number, to: number, scratch: KernelArena): void {
  const { levels: runs, next } = span.body, levels = readRuns(runs, 1, next.row, to - next.row, scratch);
  const wanted = levels.subarray(from - next.row);
  span.first = next.value + kernels.sum(addressOf(levels), from - next.row);
  span.count = kernels.sum(addressOf(wanted), wanted.length);
  if (span.count < span.rowCount) span.levels = wanted;
}

/** Text is measured only if `hasMore`, and otherwise runs to the end of the page. */
function plainOf({ body: { values, next }, first, count }: Span, width: number, hasMore: boolean): Uint8Array {
  if (width > 0) return values(first * width, count * width).subarray(0, count * width);
  const take = (count: number) => {
    for (let wanted = Math.ceil(count * (next.offset / next.value || 16));; wanted *= 2) {
      const bytes = values(next.offset, wanted), from = addressOf(bytes);
      const size = kernels.measureTexts(from, from + bytes.length, count);
      if (size >= 0) {
        next.offset += size;
        return bytes.subarray(0, size);
      }
      if (bytes.length < wanted) throw endsTooSoon();
      wanted = bytes.length;
    }
  };
  take(first - next.value);
  next.value = first;
  return hasMore ? take(count) : values(next.offset, Infinity);
}

function readCodes(
  { body, encoding, first, count }: Span,
  size: number,
  out: number,
  scratch: KernelArena,
) {
  const values = body.values(0, Infinity);
  if (encoding === PLAIN) {
    if (first + count > 8 * values.length) throw endsTooSoon();
    return kernels.booleanCodes(addressOf(values), first, count, out);
  }
  const indices = encoding === RLE
    ? readRuns(afterLength(body.values), 1, first, count, scratch)
    : readRuns(values.subarray(1), values[0], first, count, scratch);
  if (!kernels.toCodes(addressOf(indices), count, size, out)) throw new Error("a value is not in its dictionary");
}

/** Null, false and true. */
function booleans(): Vector {
  const vector = newVector(BOOL, 3, heap);
  setNull(vector, 0);
  vector.values[0] = 0b100;
  return vector;
}

/** One vector of all the values that pages spell out, `withNull` ahead of them. */
function entriesOf(
  leaf: Leaf,
  parts: { plain: Uint8Array; count: number }[],
  withNull: boolean,
  arena: KernelArena,
): Vector {
  const width = widthOf(leaf);
  let row = Number(withNull), at = row * width, length = row, size = at;
  for (const { plain, count } of parts) {
    if (count * (width || 4) > plain.length) throw endsTooSoon();
    length += count;
    size += width ? count * width : plain.length - 4 * count;
  }
  const values = arena.bytes(size), offsets = width ? NO_OFFSETS : arena.int32(length + 1).fill(0, 0, 2);
  fillInside(values.subarray(0, at), 0);
  let splitsCharacter = false;
  for (const { plain, count } of parts) {
    if (width) copyInside(plain.subarray(0, count * width), values.subarray(at));
    else {
      const from = addressOf(plain), ends = addressOf(offsets) + 4 * (row + 1);
      const verdict = kernels.splitTexts(from, from + plain.length, count, addressOf(values), at, ends);
      if (verdict < 0) throw endsTooSoon();
      splitsCharacter ||= verdict > 0;
    }
    row += count;
    at = width ? row * width : offsets[row];
  }
  if (isUtf8(leaf) && (splitsCharacter || !areUtf8(values, 0, at))) throw new Error("its text is not UTF-8");
  const vector = { length, nullCount: 0, validity: NO_BYTES, offsets, values: values.subarray(0, at), children: [] };
  if (withNull) setNull(vector, 0);
  return vector;
}
