// The pages of a column chunk, and the runs in which they keep small numbers such as levels and indices.

import { viewOf } from "../../bytes/bytes.ts";
import { kernels } from "../../kernels/built/parquet_read.ts";
import { addressOf, copyInside, type KernelArena } from "../../kernels/memory.ts";
import { CODECS, expand, zlib } from "./codecs.ts";
import { PAGE_HEADER, type PageHeader } from "./metadata.ts";
import { ThriftReader } from "./thrift.ts";

export interface Page extends PageHeader {
  /** Still compressed. */
  bytes: Uint8Array;
  /** Set on a page that is read in several calls, so that it is expanded once. */
  body?: Body;
}

/** Gives the bytes from `offset` on: at least `count`, unless they end. A call may discard what earlier ones gave. */
export type Expanded = (offset: number, count: number) => Uint8Array;

/** A page's contents in kernel memory. */
export interface Body {
  /** They say which rows are not null. */
  levels: Uint8Array;
  values: Expanded;
  /** Where reading stopped: the next row, how many values lie before it, and the size of those if they are text. */
  next: { row: number; value: number; offset: number };
}

/** Room is made for what a header announces, so the footer has to bear out a size beyond this. */
const TRUSTED_PAGE_BYTES = 2 ** 26;

/** Checksums are tested where there are any, as damage may well decode to other values. */
export function pagesOf(chunk: Uint8Array, plainChunkSize = 0, valueCount = Infinity): Page[] {
  const pages: Page[] = [];
  for (const reader = new ThriftReader(chunk); reader.at < chunk.length && valueCount > 0;) {
    const page = reader.struct<Page>(PAGE_HEADER), { size, checksum } = page;
    checkSizes(page, plainChunkSize);
    page.bytes = chunk.subarray(reader.at, reader.at += size);
    if (checksum !== undefined && (zlib().crc32(page.bytes) | 0) !== checksum) {
      throw new Error("a page does not match its checksum");
    }
    pages.push(page);
    valueCount -= (page.data ?? page.dataV2)?.valueCount ?? 0;
  }
  return pages;
}

export function checkSizes({ size, plainSize }: PageHeader, plainChunkSize = 0): void {
  const largest = Math.max(plainChunkSize, TRUSTED_PAGE_BYTES);
  if (!(size >= 0 && plainSize >= 0 && plainSize <= largest)) throw new Error("a page has an impossible size");
}

/** Only in the first version of a data page are the levels compressed with the values. */
export function bodyOf(
  { bytes, plainSize, data, dataV2 }: Page,
  codec: number,
  isOptional: boolean,
  arena: KernelArena,
): Body {
  if (dataV2) {
    const { repetitionSize, definitionSize, isCompressed = true } = dataV2, end = repetitionSize + definitionSize;
    if (!(repetitionSize >= 0 && definitionSize >= 0 && end <= plainSize)) {
      throw new Error("a page has an impossible size");
    }
    const values = expand(isCompressed ? codec : CODECS.none, bytes.subarray(end), plainSize - end, arena);
    const levels = arena.import(bytes.subarray(repetitionSize, end));
    return { ...bodyIn((offset) => values.subarray(offset), false, arena), levels };
  }
  const plain = expand(codec, bytes, plainSize, arena);
  return bodyIn((offset) => plain.subarray(offset), !!data && isOptional, arena);
}

/** The levels are copied to `arena`, as they are needed for longer than `expanded` keeps them. */
export function bodyIn(expanded: Expanded, hasLevels: boolean, arena: KernelArena): Body {
  const given = hasLevels ? afterLength(expanded) : arena.bytes(0), levels = arena.bytes(given.length);
  copyInside(given, levels);
  const start = hasLevels ? 4 + levels.length : 0;
  return { levels, values: (offset, count) => expanded(start + offset, count), next: { row: 0, value: 0, offset: 0 } };
}

/** The bytes whose length the first four give. */
export function afterLength(expanded: Expanded): Uint8Array {
  const head = expanded(0, 4);
  if (head.length < 4) throw endsTooSoon();
  const end = 4 + viewOf(head).getUint32(0, true), bytes = expanded(0, end);
  if (end > bytes.length) throw endsTooSoon();
  return bytes.subarray(4, end);
}

/** Reads `count` numbers of `width` bits that follow the first `skip`. */
export function readRuns(runs: Uint8Array, width: number, skip: number, count: number, arena: KernelArena): Int32Array {
  if (!(width <= 32)) throw new Error("a page has numbers of an impossible width");
  const numbers = arena.int32(8 + count).subarray(8), start = addressOf(runs);
  if (!kernels.readRuns(start, start + runs.length, width, skip, count, addressOf(numbers))) throw endsTooSoon();
  return numbers;
}

export function endsTooSoon(): Error {
  return new Error("a page ends too soon");
}
