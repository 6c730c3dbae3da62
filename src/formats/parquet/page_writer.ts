// Writes a column of single values, in the version of pages and the encodings that every reader knows.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/parquet_write.ts";
import { addressOf, copyInside, isInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { type Codec, CODECS, compress } from "./codecs.ts";
import type { Dictionary } from "./dictionary.ts";
import * as parquet from "./metadata.ts";
import { extremesOf, isFloat, statisticsFor } from "./statistics.ts";
import { writeThrift, writeUnsigned } from "./thrift.ts";
import { hasOffsets, type Leaf, widthOf } from "./types.ts";
import { nullsOf, totalLength } from "./vector.ts";

/** Readers skip and decompress a page at a time. */
const PAGE_ROWS = 2 ** 14, PAGE_BYTES = 2 ** 20;

/** Finished pages with their metadata. */
export interface Chunk {
  chunk: parquet.ColumnChunk;
  bytes: Uint8Array;
}

/** Writes one column chunk to `out`, which lies in kernel memory. A dictionary comes alone, and plain parts in any number. */
export class ChunkWriter {
  readonly #start: number;
  #dataOffset: number;
  #rowCount = 0;
  #nullCount = 0;
  /** How much smaller compression has made the pages. */
  #saved = 0;
  /** Of each part, until one has values without bounds. */
  #extremes?: Uint8Array[] = [];

  /** Cells that it is given, and `arena`, must last until `finish`. */
  constructor(readonly out: ByteWriter, readonly leaf: Leaf, readonly codec: Codec, readonly arena: KernelArena) {
    this.#start = this.#dataOffset = out.at;
  }

  plain(cells: Cells, size = plainSize(this.leaf, cells)): void {
    const rowCount = cells.length / 2, nullsBefore = this.#nullCount;
    const step = Math.min(PAGE_ROWS, Math.ceil(rowCount * PAGE_BYTES / Math.max(size, 1)));
    for (let row = 0; row < rowCount; row += step) {
      const part = cells.subarray(2 * row, 2 * (row + step));
      this.#dataPage(
        part,
        parquet.PLAIN,
        step < rowCount ? plainSize(this.leaf, part) : size,
        (page) => this.#writePlain(part, page),
      );
    }
    if (this.#nullCount - nullsBefore < rowCount) this.#bound(extremesOf(this.leaf, cells, this.arena));
  }

  dictionary({ entries, codes }: Dictionary): void {
    const valueCount = entries.length / 2, width = 32 - Math.clz32(valueCount - 1 || 1);
    withScratch((scratch) => {
      const page = new ByteWriter(plainSize(this.leaf, entries), scratch);
      this.#writePlain(entries, page);
      this.#endPage(
        page,
        { type: parquet.DICTIONARY_PAGE, dictionary: { valueCount, encoding: parquet.PLAIN } },
        page.at / valueCount,
        scratch,
      );
    });
    this.#dataOffset = this.out.at;
    this.#codedPages(codes, parquet.RLE_DICTIONARY, width, (page, count) => {
      // It is one packed run. Compression takes care of repeats within it.
      const groups = Math.ceil(count / 8);
      page.byte(width);
      if (groups > 0) writeUnsigned(page, 2 * groups + 1);
      return groups * width;
    });
    this.#bound(extremesOf(this.leaf, entries, this.arena));
  }

  /** The codes are 0 for null, 1 for false and 2 for true. */
  booleans(codes: Int32Array): void {
    this.#codedPages(codes, parquet.PLAIN, 1, (_, count) => Math.ceil(count / 8));
  }

  /** Takes plain pages of the same type and codec as they are. */
  copy({ chunk: { valueCount, plainSize, size, statistics }, bytes }: Chunk): void {
    const { nullCount = 0, min, max } = statistics!;
    append(this.out, bytes);
    this.#rowCount += valueCount;
    this.#nullCount += nullCount;
    this.#saved += plainSize - size;
    if (nullCount < valueCount) this.#bound(min && max && [min, max]);
  }

  /** Its offsets are into `out`. */
  finish(name: string): parquet.ColumnChunk {
    const size = this.out.at - this.#start, hasDictionary = this.#dataOffset > this.#start;
    return {
      physical: this.leaf.physical,
      encodings: [parquet.PLAIN, parquet.RLE, ...hasDictionary ? [parquet.RLE_DICTIONARY] : []],
      path: [name],
      codec: CODECS[this.codec],
      valueCount: this.#rowCount,
      plainSize: size + this.#saved,
      size,
      dataOffset: this.#dataOffset,
      dictionaryOffset: hasDictionary ? this.#start : undefined,
      statistics: { nullCount: this.#nullCount, ...statisticsFor(this.leaf, this.#extremes ?? [], this.arena) },
    };
  }

  #bound(extremes: Uint8Array[] | undefined): void {
    if (extremes) this.#extremes?.push(...extremes);
    else this.#extremes = undefined;
  }

  #writePlain(cells: Cells, page: ByteWriter): void {
    const to = addressOf(page.bytes) + page.at;
    page.at += kernels.writePlain(addressOf(cells), cells.length / 2, hasOffsets(this.leaf), to);
  }

  /** `begin` writes what comes before so many packed numbers, and gives their size. */
  #codedPages(codes: Int32Array, encoding: number, width: number, begin: (page: ByteWriter, count: number) => number) {
    for (let row = 0; row < codes.length; row += PAGE_ROWS) {
      const part = codes.subarray(row, row + PAGE_ROWS);
      this.#dataPage(part, encoding, 4 * part.length, (page, count) => {
        const size = begin(page, count);
        kernels.packCodes(addressOf(part), part.length, width, addressOf(page.bytes) + page.at);
        page.at += size;
      });
    }
  }

  /** `write` adds the `count` values that are not null, for which there are `room` bytes. */
  #dataPage(
    rows: Cells | Int32Array,
    encoding: number,
    room: number,
    write: (page: ByteWriter, count: number) => void,
  ) {
    withScratch((scratch) => {
      const valueCount = rows instanceof Int32Array ? rows.length : rows.length / 2;
      const { nullCount, validity } = nullsOf(rows, scratch),
        page = new ByteWriter(32 + validity.length + room, scratch);
      // The levels follow their size, as one run: of a repeated 1, or of a bit for each row.
      page.at = 4;
      writeUnsigned(page, nullCount > 0 ? 2 * validity.length + 1 : 2 * valueCount);
      if (nullCount > 0) append(page, validity);
      else page.byte(1);
      page.view.setUint32(0, page.at - 4, true);
      const count = valueCount - nullCount, start = page.at;
      write(page, count);
      const data = { valueCount, encoding, definitionEncoding: parquet.RLE, repetitionEncoding: parquet.RLE };
      this.#endPage(page, { type: parquet.DATA_PAGE, data }, (page.at - start) / count, scratch);
      this.#rowCount += valueCount;
      this.#nullCount += nullCount;
    });
  }

  #endPage(
    page: ByteWriter,
    header: Omit<parquet.PageHeader, "size" | "plainSize">,
    width: number,
    scratch: KernelArena,
  ): void {
    // Neighbouring floats have little in common.
    const bytes = compress(this.codec, page.written(), scratch, isFloat(this.leaf) ? 0 : width);
    writeThrift(this.out, parquet.PAGE_HEADER, { ...header, size: bytes.length, plainSize: page.at });
    append(this.out, bytes);
    this.#saved += page.at - bytes.length;
  }
}

/** The most that the cells take in a plain page. */
export function plainSize(leaf: Leaf, cells: Cells): number {
  return (widthOf(leaf) || 4) * cells.length / 2 + (hasOffsets(leaf) ? totalLength(cells) : 0);
}

/** `out.append`, which is slow from one place in kernel memory to another. */
export function append(out: ByteWriter, bytes: Uint8Array): void {
  out.reserve(bytes.length);
  if (!isInside(bytes) || !isInside(out.bytes)) return out.append(bytes);
  copyInside(bytes, out.bytes.subarray(out.at));
  out.at += bytes.length;
}
