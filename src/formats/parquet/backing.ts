import type { Arena } from "../../core/arena.ts";
import { Batch } from "../../core/batch.ts";
import { ByteWriter } from "../../core/bytes.ts";
import type { Lineage } from "../../core/lineage.ts";
import { Shape } from "../../core/shape.ts";
import { buildVector } from "./build.ts";
import { columnOf } from "./columns.ts";
import { damaged, type Slice, type SliceColumn } from "./input.ts";
import { MAGIC, PAGE_HEADER, type PageHeader, writeFooter } from "./metadata.ts";
import { ThriftReader } from "./thrift.ts";
import type { Vector } from "./vector.ts";
import { readVector } from "./wasm.ts";

/** The rows of a slice. Each column is decoded when it is first asked for, into the memory of `room`. */
export function batchOf(slice: Slice, lineage: Lineage, arena: Arena, room = arena): Batch {
  const shape = Shape.of(slice.columns.map(({ name }) => name));
  return new Batch({
    rowCount: slice.rowCount,
    shapes: [shape],
    hasFixedColumns: true,
    column(name) {
      const column = slice.columns[shape.indexOf(name)];
      return columnOf(column.type, decode(slice, column, room));
    },
    lineage,
    arena,
  });
}

function decode(slice: Slice, column: SliceColumn, arena: Arena): Vector {
  const { firstRow, rowCount } = slice;
  if (rowCount === 0) return buildVector(column.type, [], arena);
  try {
    return readVector(fileOf(slice, column), column.type, column.skipped, rowCount, arena);
  } catch (cause) {
    const part = `the column ${JSON.stringify(column.name)} in rows ${firstRow + 1} to ${firstRow + rowCount}`;
    throw damaged(slice.name, part, cause);
  }
}

const file = new ByteWriter();

/** A Parquet file of just this column. It lasts until the next call. */
function fileOf(slice: Slice, { schema, chunks, skipped }: SliceColumn): Uint8Array {
  file.at = 0;
  file.append(MAGIC);
  const columns = chunks.map((chunk) => {
    const dataOffset = file.at;
    file.append(slice.bytes.subarray(chunk.dataOffset, chunk.dataOffset + chunk.size));
    checkPages(file.written().subarray(dataOffset));
    return { fileOffset: 0, chunk: { ...chunk, dataOffset } };
  });
  const rowCount = skipped + slice.rowCount, groups = [{ columns, plainSize: 0, rowCount }];
  writeFooter(file, { version: 1, schema: [{ name: "schema", childCount: 1 }, ...schema], rowCount, groups });
  return file.written();
}

/** parquet-wasm ignores the checksums that some writers store, and damage may well decode to other values. */
function checkPages(pages: Uint8Array): void {
  for (const reader = new ThriftReader(pages); reader.at < pages.length;) {
    const { size, checksum } = reader.struct<PageHeader>(PAGE_HEADER);
    if (!(size >= 0)) throw new Error("a page has an impossible size");
    const page = pages.subarray(reader.at, reader.at += size);
    if (checksum !== undefined && (process.getBuiltinModule("node:zlib").crc32(page) | 0) !== checksum) {
      throw new Error("a page does not match its checksum");
    }
  }
}
