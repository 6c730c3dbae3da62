// Most of the work of writing Parquet is to encode and compress pages. That is done for each frame as it is made, on
// whichever thread has its records, and the file then takes those pages as they are unless a column's type has changed.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells } from "../../data/cells.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import type { Codec } from "./codecs.ts";
import { dictionaryOf } from "./dictionary.ts";
import { COLUMN_CHUNK, type ColumnChunk } from "./metadata.ts";
import { readPages } from "./page_reader.ts";
import { append, type Chunk, ChunkWriter, plainSize } from "./page_writer.ts";
import { pagesOf } from "./pages.ts";
import { ThriftReader, writeThrift } from "./thrift.ts";
import type { Leaf } from "./types.ts";
import { bytesVector, type Coded, type Vector } from "./vector.ts";

/** Smaller pages would compress badly, so such parts of a column wait to be put together. */
const MIN_PAGE_BYTES = 8 * 2 ** 10;

/** The vector of a column that `isPaged`, if there are enough cells. */
export function pagedVector(leaf: Leaf, cells: Cells, codec: Codec, arena: KernelArena): Vector | undefined {
  const size = plainSize(leaf, cells);
  if (size < MIN_PAGE_BYTES) return undefined;
  return withScratch((scratch) => {
    // The frames of a row group will share one dictionary, so compressing this one would be in vain.
    const dictionary = dictionaryOf([{ cells }], scratch), pages = new ByteWriter(size, scratch);
    const writer = new ChunkWriter(pages, leaf, dictionary ? "none" : codec, scratch);
    if (dictionary) writer.dictionary(dictionary);
    else writer.plain(cells, size);
    const out = new ByteWriter(pages.at + 1024, arena);
    writeThrift(out, COLUMN_CHUNK, writer.finish(""));
    append(out, pages.written());
    return bytesVector(out.written());
  });
}

export function chunkIn({ values }: Vector): Chunk {
  const reader = new ThriftReader(values);
  return { chunk: reader.struct<ColumnChunk>(COLUMN_CHUNK), bytes: values.subarray(reader.at) };
}

export function decodeChunk(leaf: Leaf, { chunk, bytes }: Chunk, arena: KernelArena): Coded {
  const format = { leaf, codec: chunk.codec, isOptional: true };
  return readPages(pagesOf(bytes, chunk.plainSize), format, 0, chunk.valueCount, arena);
}
