import { type Arena, ReusedArena } from "../../bytes/arena.ts";
import { Batch, firstRows } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Lineage } from "../../data/lineage.ts";
import { Shape } from "../../data/shape.ts";
import { buildVector } from "./build.ts";
import { LZO } from "./codecs.ts";
import { columnOf } from "./columns.ts";
import { damaged, type Slice, type SliceColumn } from "./input.ts";
import { BOOLEAN, DELTAS, isLeaf, MAGIC, OPTIONAL, valuesIn, writeFooter } from "./metadata.ts";
import { areUsual, pagesOf, readPages } from "./page_reader.ts";
import { CodedTexts } from "./text_columns.ts";
import { type Leaf, meaningOf, widthOf } from "./types.ts";
import { take, type Vector } from "./vector.ts";
import { readVector } from "./wasm.ts";

/** The rows of a slice. Each column is decoded when it is first asked for, into the memory of `room`. */
export function batchOf(slice: Slice, lineage: Lineage, arena: Arena, room = arena): Batch {
  const shape = Shape.of(slice.columns.map(({ name }) => name));
  return new Batch({
    rowCount: slice.rowCount,
    shapes: [shape],
    hasFixedColumns: true,
    column: (name) => decode(slice, slice.columns[shape.indexOf(name)], room),
    lineage,
    arena,
  });
}

function decode(slice: Slice, column: SliceColumn, arena: Arena): Column {
  const { firstRow, rowCount } = slice;
  if (rowCount === 0) return columnOf(column.type, buildVector(column.type, [], arena));
  if (column.chunks.some(({ chunk }) => chunk.codec === LZO)) {
    throw new SoharaError(
      `${slice.name} is compressed with LZO, which Sohara can't read; write it with Snappy or zstd`,
    );
  }
  try {
    return readColumn(slice, column, arena);
  } catch (cause) {
    const part = `the column ${JSON.stringify(column.name)} in rows ${firstRow + 1} to ${firstRow + rowCount}`;
    throw damaged(slice.name, part, cause);
  }
}

/** For what is needed only while one column is decoded. */
const scratch = new ReusedArena();

function readColumn(slice: Slice, column: SliceColumn, arena: Arena): Column {
  const { type, skipped, chunks, schema } = column, { codec } = chunks[0].chunk;
  scratch.reset();
  const pages = chunks.flatMap(({ chunk, bytes }) => pagesOf(copyOf(bytes), chunk.plainSize ?? 0));
  const isOptional = schema[0].repetition === OPTIONAL, end = skipped + slice.rowCount;
  if (type.is !== "leaf" || !areUsual(pages, codec, isOptional)) {
    // parquet-wasm fails to skip within the long blocks of deltas that DuckDB writes.
    const from = pages.some((page) => DELTAS.includes(valuesIn(page)?.encoding!)) ? 0 : skipped;
    const vector = readVector(fileOf(slice, column), type, from, end - from, arena);
    return columnOf(type, from === skipped ? vector : take(type, vector, firstRows(end).subarray(skipped), arena));
  }
  const allCodes = scratch.int32(end), codes = allCodes.subarray(skipped);
  const { entries, isInOrder } = readPages(pages, { leaf: type, codec, isOptional }, allCodes, arena);
  if (isInOrder && type.physical !== BOOLEAN) return columnOf(type, rowsFrom(type, entries, codes[0]));
  if (meaningOf(type).kind !== "text") return columnOf(type, take(type, entries, codes, arena));
  const kept = arena.int32(codes.length);
  kept.set(codes);
  return new CodedTexts(type, entries, kept, arena);
}

/** The rest of a vector that has no nulls, in the same memory. */
function rowsFrom(leaf: Leaf, vector: Vector, first: number): Vector {
  const { length, offsets, values } = vector;
  const rest = { offsets: offsets.subarray(first), values: values.subarray(first * widthOf(leaf)) };
  return { ...vector, ...rest, length: length - first };
}

/** Shared memory would be copied into a codec byte by byte. */
function copyOf(bytes: Uint8Array): Uint8Array {
  const copy = scratch.bytes(bytes.length);
  copy.set(bytes);
  return copy;
}

const file = new ByteWriter();

/** A Parquet file of just this column. It lasts until the next call. */
function fileOf(slice: Slice, { schema, chunks, skipped }: SliceColumn): Uint8Array {
  file.at = 0;
  file.append(MAGIC);
  const leaves = schema.filter(isLeaf);
  const columns = chunks.map(({ chunk, bytes }, index) => {
    const place = { dataOffset: file.at, dictionaryOffset: undefined, size: bytes.length };
    file.append(bytes);
    return { fileOffset: 0, chunk: { ...chunk, ...place, physical: leaves[index].physical } };
  });
  const rowCount = skipped + slice.rowCount, groups = [{ columns, plainSize: 0, rowCount }];
  writeFooter(file, { version: 1, schema: [{ name: "schema", childCount: 1 }, ...schema], rowCount, groups });
  return file.written();
}
