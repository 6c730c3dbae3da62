import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, copyWords, viewOf } from "../../bytes/bytes.ts";
import { isUtf8 as areUtf8 } from "../../kernels/search.ts";
import { CODECS, expand, zlib } from "./codecs.ts";
import * as parquet from "./metadata.ts";
import { type PageHeader, valuesIn } from "./metadata.ts";
import { readRuns, sumOf } from "./runs.ts";
import { ThriftReader } from "./thrift.ts";
import { hasOffsets, isUtf8, type Leaf, widthOf } from "./types.ts";
import { appendBits, NO_BYTES, NO_OFFSETS, setNull, type Vector } from "./vector.ts";

// Reads the pages that most columns have: those of single values, spelt out or as indices into a dictionary.

export interface Page extends PageHeader {
  /** Still compressed. */
  bytes: Uint8Array;
}

/** Room is made for what a header announces, so the footer has to bear out a size beyond this. */
const TRUSTED_PAGE_BYTES = 2 ** 26;

/** The pages of a column chunk. Checksums are tested where there are any, as damage may well decode to other values. */
export function pagesOf(chunk: Uint8Array, plainChunkSize: number): Page[] {
  const pages: Page[] = [], largest = Math.max(plainChunkSize, TRUSTED_PAGE_BYTES);
  for (const reader = new ThriftReader(chunk); reader.at < chunk.length;) {
    const header = reader.struct<PageHeader>(parquet.PAGE_HEADER), { size, plainSize, checksum } = header;
    if (!(size >= 0 && plainSize >= 0 && plainSize <= largest)) throw new Error("a page has an impossible size");
    const bytes = chunk.subarray(reader.at, reader.at += size);
    if (checksum !== undefined && (zlib().crc32(bytes) | 0) !== checksum) {
      throw new Error("a page does not match its checksum");
    }
    pages.push({ ...header, bytes });
  }
  return pages;
}

/** Whether `readPages` knows their codec and encodings. */
export function areUsual(pages: Page[], codec: number, isOptional: boolean): boolean {
  const { PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY } = parquet;
  return Object.values(CODECS).includes(codec) &&
    pages.every((page) =>
      [PLAIN, PLAIN_DICTIONARY, RLE_DICTIONARY].includes(valuesIn(page)?.encoding!) &&
      (!page.data || !isOptional || page.data.definitionEncoding === RLE)
    );
}

/**
 * Decodes as many rows as `codes` has room for: row `i` is entry `codes[i]`, and entry 0 stands for null. With
 * `isInOrder`, each row has the entry behind that of the row before.
 */
export function readPages(
  pages: Page[],
  { leaf, codec, isOptional }: { leaf: Leaf; codec: number; isOptional: boolean },
  codes: Int32Array,
  arena: Arena,
): { entries: Vector; isInOrder: boolean } {
  const spelt = pages.filter((page) => page.dictionary || valuesIn(page)!.encoding === parquet.PLAIN);
  const entries = new Entries(leaf, spelt, arena);
  let row = 0, dictionarySize = 0, hasNulls = false;
  for (const page of pages) {
    if (page.dictionary) {
      if (page !== pages[0]) throw new Error("a dictionary is out of place");
      entries.add(expand(codec, page.bytes, page.plainSize), dictionarySize = page.dictionary.valueCount);
      continue;
    }
    const { valueCount, encoding } = valuesIn(page)!, rows = codes.subarray(row, row += valueCount);
    if (rows.length === 0) continue;
    const { levels, values } = partsOf(page, codec, isOptional);
    const presence = isOptional && presenceOf(levels, rows.length);
    const present = presence ? rows.subarray(0, sumOf(presence)) : rows;
    if (encoding === parquet.PLAIN) countFrom(entries.add(values, present.length), present);
    else if (present.length > 0) {
      readRuns(values.subarray(1), values[0], present);
      if (!shiftedWithin(present, dictionarySize)) throw new Error("a value is not in its dictionary");
    }
    if (presence) spread(rows, present.length, presence);
    hasNulls ||= present.length < rows.length;
  }
  if (!(row >= codes.length)) throw new Error("it has fewer values than the footer says");
  return { entries: entries.vector(hasNulls), isInOrder: !hasNulls && dictionarySize === 0 };
}

/** The levels say which rows are not null. Only in the first version of a page are they compressed with the values. */
function partsOf({ bytes, plainSize, dataV2 }: Page, codec: number, isOptional: boolean) {
  if (dataV2) {
    const { repetitionSize, definitionSize, isCompressed = true } = dataV2, end = repetitionSize + definitionSize;
    const values = expand(isCompressed ? codec : CODECS.none, bytes.subarray(end), plainSize - end);
    return { levels: bytes.subarray(repetitionSize, end), values };
  }
  const plain = expand(codec, bytes, plainSize), end = isOptional ? 4 + viewOf(plain).getUint32(0, true) : 0;
  return { levels: plain.subarray(4, end), values: plain.subarray(end) };
}

let levelRoom = new Int32Array();

/** A 1 or a 0 for each row, unless one run says that none is null. It lasts until the next call. */
function presenceOf(levels: Uint8Array, count: number): Int32Array | undefined {
  const reader = new ThriftReader(levels), header = reader.unsigned();
  if (header % 2 === 0 && header >= 2 * count && levels[reader.at] === 1) return undefined;
  if (levelRoom.length < count) levelRoom = new Int32Array(2 * count);
  const presence = levelRoom.subarray(0, count);
  readRuns(levels, 1, presence);
  return presence;
}

function countFrom(first: number, codes: Int32Array): void {
  for (let i = 0; i < codes.length; i++) codes[i] = first + i;
}

/** Turns indices into codes. */
function shiftedWithin(codes: Int32Array, size: number): boolean {
  for (let i = 0; i < codes.length; i++) if (codes[i]++ >>> 0 >= size) return false;
  return true;
}

/** Moves the first `count` codes to the rows that are present. */
function spread(codes: Int32Array, count: number, presence: Int32Array): void {
  for (let row = codes.length - 1; row >= 0; row--) codes[row] = codes[count -= presence[row]] & -presence[row];
}

/** A copy in whole words runs over, so text is first put this far ahead of where it goes. */
const AHEAD = 8;

/** The values that pages spell out, behind an empty entry. */
class Entries {
  #count = 1;
  readonly #width: number;
  readonly #values: ByteWriter;
  readonly #offsets: Int32Array = NO_OFFSETS;

  constructor(readonly leaf: Leaf, pages: Page[], arena: Arena) {
    let size = 0, count = 0;
    for (const page of pages) {
      size += page.plainSize;
      count += Math.min(valuesIn(page)!.valueCount, page.plainSize >> 2);
    }
    this.#width = widthOf(leaf);
    this.#values = new ByteWriter(size + this.#width + AHEAD, arena);
    this.#values.append(new Uint8Array(hasOffsets(leaf) ? 0 : this.#width || 1));
    if (hasOffsets(leaf)) this.#offsets = arena.int32(count + 2).fill(0, 0, 2);
  }

  /** Gives the code of the first. */
  add(bytes: Uint8Array, count: number): number {
    const first = this.#count, out = this.#values, isText = hasOffsets(this.leaf);
    const leastSize = Math.ceil(count * (isText ? 4 : this.#width || 1 / 8));
    if (!(count >= 0 && leastSize <= bytes.length)) throw new Error("a page ends too soon");
    this.#count += count;
    if (isText) {
      const start = out.at;
      out.at += AHEAD;
      out.append(bytes);
      out.at = dropLengths(out.view, start, out.at, this.#offsets.subarray(first + 1, this.#count + 1));
    } else if (this.#width > 0) out.append(bytes.subarray(0, leastSize));
    else appendBits(out, first, bytes, 0, count);
    return first;
  }

  vector(hasNulls: boolean): Vector {
    const length = this.#count, values = this.#values.written(), offsets = this.#offsets.subarray(0, length + 1);
    if (isUtf8(this.leaf) && !(areUtf8(values, 0, values.length) && startCharacters(offsets, values))) {
      throw new Error("its text is not UTF-8");
    }
    const vector = { length, nullCount: 0, validity: NO_BYTES, offsets, values, children: [] };
    if (hasNulls) setNull(vector, 0);
    return vector;
  }
}

/** Closes up values that each follow their length, notes where they end, and gives the last end. */
function dropLengths(view: DataView, start: number, end: number, ends: Int32Array): number {
  let to = start;
  for (let i = 0, from = start + AHEAD; i < ends.length; i++) {
    const length = view.getInt32(from, true);
    from = from + 4 | 0;
    if (length < 0 || length > end - from) throw new Error("a page ends too soon");
    copyWords(view, from, from + length | 0, view, to);
    from = from + length | 0;
    ends[i] = to = to + length | 0;
  }
  return to;
}

function startCharacters(offsets: Int32Array, text: Uint8Array): boolean {
  for (let i = 0; i < offsets.length && offsets[i] < text.length; i++) {
    if ((text[offsets[i]] & 0xc0) === 0x80) return false;
  }
  return true;
}
