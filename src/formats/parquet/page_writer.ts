import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, copyWords } from "../../bytes/bytes.ts";
import { type Codec, CODECS, compress } from "./codecs.ts";
import { dictionaryOf } from "./dictionary.ts";
import * as parquet from "./metadata.ts";
import { sumOf, writeRun } from "./runs.ts";
import { boundsOf } from "./statistics.ts";
import { writeThrift } from "./thrift.ts";
import { hasOffsets, type Leaf, widthOf } from "./types.ts";
import { appendBits, NO_BYTES, NO_OFFSETS, paddedView, take, type Vector } from "./vector.ts";

// Writes a column of single values, in the version of pages and the encodings that every reader knows.

/** Readers skip and decompress a page at a time. */
const PAGE_ROWS = 2 ** 14, PAGE_BYTES = 2 ** 20;

const page = new ByteWriter();

/** Writes the rows of all the vectors as one column chunk, whose offsets are into `out`. */
export function writePages(
  out: ByteWriter,
  { name, leaf, codec }: { name: string; leaf: Leaf; codec: Codec },
  vectors: Vector[],
  arena: Arena,
): parquet.ColumnChunk {
  const { presence, values } = withoutNulls(leaf, vectors, arena);
  const dictionary = leaf.physical === parquet.BOOLEAN ? undefined : dictionaryOf(leaf, values, arena);
  const start = out.at, encoding = dictionary ? parquet.RLE_DICTIONARY : parquet.PLAIN;
  let saved = 0;
  const endPage = (header: Omit<parquet.PageHeader, "size" | "plainSize">) => {
    const bytes = compress(codec, page.written());
    writeThrift(out, parquet.PAGE_HEADER, { ...header, size: bytes.length, plainSize: page.at });
    out.append(bytes);
    saved += page.at - bytes.length;
    page.at = 0;
  };
  if (dictionary) {
    const valueCount = dictionary.entries.length;
    writePlain(leaf, dictionary.entries, 0, valueCount);
    endPage({ type: parquet.DICTIONARY_PAGE, dictionary: { valueCount, encoding: parquet.PLAIN } });
  }
  const dataOffset = out.at, step = rowsPerPage(presence.length, values.values.length);
  for (let row = 0, from = 0; row < presence.length; row += step) {
    const levels = presence.subarray(row, row + step);
    const to = from + (values.length === presence.length ? levels.length : sumOf(levels));
    page.at = 4;
    writeRun(page, levels, 1);
    page.view.setUint32(0, page.at - 4, true);
    if (dictionary) {
      const width = 32 - Math.clz32(dictionary.entries.length - 1 || 1);
      page.byte(width);
      writeRun(page, dictionary.indices.subarray(from, to), width);
    } else writePlain(leaf, values, from, to);
    const levelEncodings = { definitionEncoding: parquet.RLE, repetitionEncoding: parquet.RLE };
    endPage({ type: parquet.DATA_PAGE, data: { valueCount: levels.length, encoding, ...levelEncodings } });
    from = to;
  }
  return {
    physical: leaf.physical,
    encodings: [...new Set([parquet.PLAIN, parquet.RLE, encoding])],
    path: [name],
    codec: CODECS[codec],
    valueCount: presence.length,
    plainSize: out.at - start + saved,
    size: out.at - start,
    dataOffset,
    dictionaryOffset: dictionary && start,
    statistics: { nullCount: presence.length - values.length, ...boundsOf(leaf, dictionary?.entries ?? values) },
  };
}

/** A power of two, so that the pages of all columns end together. */
function rowsPerPage(rowCount: number, size: number): number {
  return Math.min(PAGE_ROWS, 2 ** Math.ceil(Math.log2(Math.max(rowCount * PAGE_BYTES / Math.max(size, 1), 1))));
}

/** The values that are not null as one vector, and a 1 or a 0 for each row. */
function withoutNulls(leaf: Leaf, vectors: Vector[], arena: Arena): { presence: Int32Array; values: Vector } {
  const presence = arena.int32(vectors.reduce((sum, { length }) => sum + length, 0)).fill(1);
  let row = 0;
  const parts = vectors.map((vector) => {
    const levels = presence.subarray(row, row += vector.length);
    if (vector.nullCount === 0) return vector;
    const rows = presentRows(vector.validity, levels, arena.int32(vector.length + 1));
    return take(leaf, { ...vector, nullCount: 0 }, rows, arena);
  });
  return { presence, values: concatenated(leaf, parts, arena) };
}

function presentRows(validity: Uint8Array, levels: Int32Array, rows: Int32Array): Int32Array {
  let count = 0;
  for (let row = 0; row < levels.length; row++) {
    rows[count] = row;
    count += levels[row] = validity[row >> 3] >> (row & 7) & 1;
  }
  return rows.subarray(0, count);
}

function concatenated(leaf: Leaf, parts: Vector[], arena: Arena): Vector {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const out = new ByteWriter(parts.reduce((sum, { values }) => sum + values.length, 0), arena);
  const offsets = hasOffsets(leaf) ? arena.int32(length + 1).fill(0, 0, 1) : NO_OFFSETS;
  let row = 0;
  for (const part of parts) {
    if (hasOffsets(leaf)) shift(part.offsets, out.at, offsets.subarray(row));
    if (leaf.physical === parquet.BOOLEAN) appendBits(out, row, part.values, 0, part.length);
    else out.append(part.values);
    row += part.length;
  }
  return { length, nullCount: 0, validity: NO_BYTES, offsets, values: out.written(), children: [] };
}

function shift(offsets: Int32Array, distance: number, to: Int32Array): void {
  for (let i = 0; i < offsets.length; i++) to[i] = offsets[i] + distance;
}

function writePlain(leaf: Leaf, vector: Vector, from: number, to: number): void {
  const { offsets, values } = vector, width = widthOf(leaf);
  if (leaf.physical === parquet.BOOLEAN) return appendBits(page, 8 * page.at, values, from, to);
  if (!hasOffsets(leaf)) return page.append(values.subarray(from * width, to * width));
  page.reserve(4 * (to - from) + offsets[to] - offsets[from]);
  page.at = writeWithLengths(paddedView(vector), offsets.subarray(from, to + 1), page.view, page.at);
}

function writeWithLengths(from: DataView, offsets: Int32Array, to: DataView, at: number): number {
  for (let i = 1; i < offsets.length; i++) {
    const length = offsets[i] - offsets[i - 1] | 0;
    to.setInt32(at, length, true);
    copyWords(from, offsets[i - 1], offsets[i], to, at + 4 | 0);
    at = at + 4 + length | 0;
  }
  return at;
}
