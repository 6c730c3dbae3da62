// The pages of a column chunk, and the runs in which they keep small numbers such as levels and indices.

import { viewOf } from "../../bytes/bytes.ts";
import { kernels } from "../../kernels/built/parquet_read.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";
import { CODECS, expand, zlib } from "./codecs.ts";
import { PAGE_HEADER, type PageHeader } from "./metadata.ts";
import { ThriftReader } from "./thrift.ts";

export interface Page extends PageHeader {
  /** Still compressed. */
  bytes: Uint8Array;
  /** Set on a page that is read in several calls, so that it is expanded once. */
  body?: Body;
}

/** A page's contents in kernel memory. */
export interface Body {
  /** They say which rows are not null. */
  levels: Uint8Array;
  values: Uint8Array;
  /** Where reading stopped: the next row, how many values lie before it, and the size of those if they are text. */
  next: { row: number; value: number; offset: number };
}

/** Room is made for what a header announces, so the footer has to bear out a size beyond this. */
const TRUSTED_PAGE_BYTES = 2 ** 26;

/** Checksums are tested where there are any, as damage may well decode to other values. */
export function pagesOf(chunk: Uint8Array, plainChunkSize = 0): Page[] {
  const pages: Page[] = [], largest = Math.max(plainChunkSize, TRUSTED_PAGE_BYTES);
  for (const reader = new ThriftReader(chunk); reader.at < chunk.length;) {
    const page = reader.struct<Page>(PAGE_HEADER), { size, plainSize, checksum } = page;
    if (!(size >= 0 && plainSize >= 0 && plainSize <= largest)) throw new Error("a page has an impossible size");
    page.bytes = chunk.subarray(reader.at, reader.at += size);
    if (checksum !== undefined && (zlib().crc32(page.bytes) | 0) !== checksum) {
      throw new Error("a page does not match its checksum");
    }
    pages.push(page);
  }
  return pages;
}

/** Only in the first version of a data page are the levels compressed with the values. */
export function bodyOf(
  { bytes, plainSize, data, dataV2 }: Page,
  codec: number,
  isOptional: boolean,
  arena: KernelArena,
): Body {
  const next = { row: 0, value: 0, offset: 0 };
  if (dataV2) {
    const { repetitionSize, definitionSize, isCompressed = true } = dataV2, end = repetitionSize + definitionSize;
    if (!(repetitionSize >= 0 && definitionSize >= 0 && end <= plainSize)) {
      throw new Error("a page has an impossible size");
    }
    const values = expand(isCompressed ? codec : CODECS.none, bytes.subarray(end), plainSize - end, arena);
    return { levels: arena.import(bytes.subarray(repetitionSize, end)), values, next };
  }
  const plain = expand(codec, bytes, plainSize, arena), levels = data && isOptional && afterLength(plain);
  return { levels: levels || plain.subarray(0, 0), values: plain.subarray(levels ? 4 + levels.length : 0), next };
}

/** The bytes whose length the first four give. */
export function afterLength(bytes: Uint8Array): Uint8Array {
  const end = bytes.length < 4 ? Infinity : 4 + viewOf(bytes).getUint32(0, true);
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
