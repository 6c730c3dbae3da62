// Cuts a file into slices, which any thread can decode. Most are whole row groups.

import type { Arena } from "../../bytes/arena.ts";
import type { LoadedRanges } from "../../contracts/storage.ts";
import type { FilePart } from "../format_type.ts";
import { GroupReader, SLICE } from "./group_reader.ts";
import { chunksOf, type ParquetInput } from "./input.ts";
import type { InputColumn } from "./schema.ts";
import { type ColumnChunk, rangeOf, type RowGroup } from "./metadata.ts";
import { type GroupStatistics, statisticsOf } from "./statistics.ts";
import type { Coded } from "./vector.ts";

/** Some rows of a row group. It survives `structuredClone`. */
export interface Slice extends FilePart {
  columns: SliceColumn[];
}

export interface SliceColumn extends Pick<InputColumn, "name" | "type" | "schema"> {
  /** For each leaf, with the pages that the slice needs. There are none if no step needs its values. */
  chunks: { chunk: ColumnChunk; bytes: Uint8Array }[];
  /** How many rows the chunks hold before those of the slice. */
  skipped: number;
  /** Takes the place of the chunks where a page is long. Damage is reported only if the column is used. */
  decoded?: Coded | Error;
  statistics?: GroupStatistics;
  isEncrypted?: boolean;
}

/** A row group with rows still to come. */
interface PendingGroup {
  group: RowGroup;
  firstRow: number;
  outlines: SliceColumn[];
  /** Its chunks, unless no step needs their values, and how many bytes they have. */
  loading?: Promise<LoadedRanges>;
  size: number;
}

/** How much is loaded beyond the row group at hand, so that a remote file does not wait for each in turn. */
const READ_AHEAD = { groups: 32, bytes: 16 * 2 ** 20 };

/**
 * The slices from this row on, with the columns of these `names` or else all. A file without rows gives one, for the
 * sake of its columns.
 */
export async function* slicesOf(
  input: ParquetInput,
  fromRow: number,
  arena: () => Arena,
  needsValues: (slice: Slice) => boolean = () => true,
  names?: ReadonlySet<string>,
): AsyncGenerator<Slice> {
  const wanted = input.columns.filter(({ name }) => !names || names.has(name));
  if (input.rowCount === 0) yield sliceOf(input, 0, 0, wanted.map((column) => unread(column)));
  for (const { group, firstRow, outlines, loading } of ahead(pendingGroups(input, wanted, fromRow, needsValues))) {
    using loaded = await loading;
    using reader = loaded && new GroupReader(input.name, group, wanted, loaded);
    const step = reader?.rowsPerSlice() ?? SLICE.rows;
    for (let row = Math.max(fromRow - firstRow, 0), count; row < group.rowCount; row += count) {
      count = Math.min(step - row % step, group.rowCount - row);
      const memory = arena();
      const columns = outlines.map((outline, index) => ({
        ...outline,
        ...reader?.read(wanted[index], row, count, memory),
      }));
      yield sliceOf(input, firstRow + row, count, columns, reader?.sizeOf(count));
    }
  }
}

/** Each group begins to load when it is taken. */
function* pendingGroups(
  input: ParquetInput,
  columns: InputColumn[],
  fromRow: number,
  needsValues: (slice: Slice) => boolean,
): Generator<PendingGroup> {
  let firstRow = 0;
  for (const group of input.groups) {
    if (Math.max(fromRow - firstRow, 0) < group.rowCount) {
      const outlines = columns.map((column) => {
        const { firstLeaf, leafCount } = column, { chunk } = group.columns[firstLeaf];
        const isEncrypted = group.columns.slice(firstLeaf, firstLeaf + leafCount).some(({ encryption }) => encryption);
        return { ...unread(column, statisticsOf(column.type, chunk, group.rowCount, input.hasOrders)), isEncrypted };
      });
      const isNeeded = needsValues(sliceOf(input, firstRow, 1, outlines));
      const chunks = isNeeded ? columns.flatMap((column) => chunksOf(group, column)) : [];
      const loading = chunks.length > 0 ? input.file.load(chunks.map(rangeOf)) : undefined;
      // A failure is reported when the group's turn comes.
      loading?.catch(() => {});
      yield { group, firstRow, outlines, loading, size: chunks.reduce((sum, { size }) => sum + size, 0) };
    }
    firstRow += group.rowCount;
  }
}

/** Takes groups before their turn: the more, the more have been used, so that a `limit` loads only the first. */
function* ahead(groups: Iterator<PendingGroup>): Generator<PendingGroup> {
  const queue: PendingGroup[] = [];
  const hasRoom = (used: number) =>
    queue.length <= Math.min(used, READ_AHEAD.groups) &&
    queue.slice(1).reduce((sum, { size }) => sum + size, 0) < READ_AHEAD.bytes;
  try {
    for (let used = 0;; used++) {
      for (let next; hasRoom(used) && !(next = groups.next()).done;) queue.push(next.value);
      if (queue.length === 0) return;
      yield queue.shift()!;
    }
  } finally {
    for (const { loading } of queue) loading?.then((loaded) => loaded[Symbol.dispose](), () => {});
  }
}

function sliceOf(input: ParquetInput, firstRow: number, rowCount: number, columns: SliceColumn[], length = 0): Slice {
  const progress = (firstRow + rowCount) / input.rowCount || 0;
  return { name: input.name, firstRow, rowCount, length, progress, columns };
}

function unread({ name, type, schema }: InputColumn, statistics?: GroupStatistics): SliceColumn {
  return { name, type, schema, chunks: [], skipped: 0, statistics };
}
