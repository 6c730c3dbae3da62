// Turns a slice of a file into a batch.

import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Batch } from "../../data/batch.ts";
import type { Lineage } from "../../data/lineage.ts";
import { firstRows } from "../../data/rows.ts";
import { Shape } from "../../data/shape.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { SoharaError } from "../../util/errors.ts";
import { CODECS, LZO } from "./codecs.ts";
import { columnOf } from "./columns.ts";
import { damaged, encrypted } from "./input.ts";
import { LazyColumn } from "./lazy_column.ts";
import { DELTAS, isLeaf, MAGIC, OPTIONAL, valuesIn, writeFooter } from "./metadata.ts";
import { rewritten } from "./old_pages.ts";
import { areUsual, readPages } from "./page_reader.ts";
import { type Page, pagesOf } from "./pages.ts";
import { levelsOf } from "./schema.ts";
import type { Slice, SliceColumn } from "./slices.ts";
import { boundsOf } from "./statistics.ts";
import { type Coded, codedIn, take } from "./vector.ts";
import { readVector } from "./wasm.ts";

/** Columns are decoded into the memory of `room`. */
export function batchOf(slice: Slice, lineage: Lineage, arena: Arena, room = arena): Batch {
  const shape = Shape.of(slice.columns.map(({ name }) => name));
  return new Batch({
    rowCount: slice.rowCount,
    shapes: [shape],
    hasFixedColumns: true,
    column: (name) => lazyColumn(slice, slice.columns[shape.indexOf(name)], room),
    lineage,
    arena,
  });
}

function lazyColumn(slice: Slice, column: SliceColumn, room: Arena): LazyColumn {
  const decodeInRoom = () => {
    const { entries, codes } = codedIn(room, (arena) => decode(slice, column, arena));
    return {
      entries: columnOf(column.type, entries),
      entryCount: entries.length,
      codes,
      arena: room instanceof KernelArena ? room : undefined,
    };
  };
  return new LazyColumn(column.type, decodeInRoom, () => boundsOf(column.type, column.statistics));
}

function decode(slice: Slice, column: SliceColumn, arena: KernelArena): Coded {
  const { firstRow, rowCount } = slice, { chunks, decoded } = column;
  if (column.isEncrypted) throw encrypted(`the column ${JSON.stringify(column.name)} of ${slice.name}`);
  if (chunks.some(({ chunk }) => chunk.codec === LZO)) {
    throw new SoharaError(
      `${slice.name} is compressed with LZO, which Sohara can't read; write it with Snappy or zstd`,
    );
  }
  if (chunks.length === 0 && !decoded) throw new Error(`a step has read a row of ${slice.name} that was to be dropped`);
  try {
    if (decoded instanceof Error) throw decoded;
    return decoded ? imported(decoded, arena) : readColumn(slice, column, arena);
  } catch (cause) {
    const part = `the column ${JSON.stringify(column.name)} in rows ${firstRow + 1} to ${firstRow + rowCount}`;
    throw damaged(slice.name, part, cause);
  }
}

/** It may lie in the memory of another thread. */
function imported({ entries, codes }: Coded, arena: KernelArena): Coded {
  const copies = { offsets: arena.import(entries.offsets), values: arena.import(entries.values) };
  return { entries: { ...entries, ...copies }, codes: codes && arena.import(codes) };
}

function readColumn(slice: Slice, column: SliceColumn, arena: KernelArena): Coded {
  const { type, skipped, chunks, schema } = column, end = skipped + slice.rowCount;
  const pagesByLeaf = chunks.map(({ chunk, bytes }) => pagesOf(bytes, chunk.plainSize, chunk.valueCount));
  const pages = pagesByLeaf.flat();
  if (type.is === "leaf") {
    const format = { leaf: type, codec: chunks[0].chunk.codec, isOptional: schema[0].repetition === OPTIONAL };
    if (areUsual(pages, format)) return readPages(pages, format, skipped, slice.rowCount, arena);
  }
  // parquet-wasm fails to skip within the long blocks of deltas that DuckDB writes.
  const from = pages.some((page) => DELTAS.includes(valuesIn(page)?.encoding!)) ? 0 : skipped;
  const vector = readVector(fileOf(slice, column, pagesByLeaf), type, from, end - from, arena);
  return { entries: from === skipped ? vector : take(type, vector, firstRows(end).subarray(skipped), arena) };
}

const file = new ByteWriter();

/** A Parquet file of just this column. It lasts until the next call. */
function fileOf(slice: Slice, { schema, chunks, skipped }: SliceColumn, pagesByLeaf: Page[][]): Uint8Array {
  file.at = 0;
  file.append(MAGIC);
  const leaves = schema.filter(isLeaf), levels = levelsOf(schema);
  const columns = chunks.map(({ chunk, bytes }, index) => {
    const pages = pagesByLeaf[index], plain = rewritten(pages, chunk.codec, levels[index]), dataOffset = file.at;
    const last = pages.at(-1)?.bytes ?? bytes;
    file.append(plain ?? bytes.subarray(0, last.byteOffset + last.length - bytes.byteOffset));
    const place = { dataOffset, dictionaryOffset: undefined, size: file.at - dataOffset };
    const codec = plain ? CODECS.none : chunk.codec;
    return { fileOffset: 0, chunk: { ...chunk, ...place, codec, physical: leaves[index].physical } };
  });
  const rowCount = skipped + slice.rowCount, groups = [{ columns, plainSize: 0, rowCount }];
  writeFooter(file, { version: 1, schema: [{ name: "schema", childCount: 1 }, ...schema], rowCount, groups });
  return file.written();
}
