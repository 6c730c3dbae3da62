import { Batch, BATCH_ROWS, firstRows } from "../../../data/batch.ts";
import { ABSENT, HAS_ORIGIN, HEAD, type JoinGroupTable } from "./group_table.ts";
import { mergeCopies } from "./merge_copies.ts";
import { lineageOf } from "./merge_metadata.ts";

/** Keeping a part's row numbers costs as much as the whole part, so it pays if one row in this many is merged. */
const SPARSEST = 16;

/** The merged records of the groups, in order. The table must not change until the last batch has been taken. */
export function* mergeGroups(table: JoinGroupTable, groups: Int32Array): Generator<Batch> {
  let merged = 0;
  function* scattered(end: number) {
    while (merged < end) yield merge(table, groups.subarray(merged, merged = Math.min(merged + BATCH_ROWS, end)));
  }
  for (let start = 0, end = 1; start < groups.length; start = end++) {
    while (end < groups.length && follows(table, groups[end - 1], groups[end])) end++;
    const head = table.parts[table.part(groups[start], HEAD)];
    if ((end - start) * SPARSEST < head.backing.rowCount) continue;
    yield* scattered(start);
    yield merge(table, groups.subarray(start, merged = end), head);
  }
  yield* scattered(groups.length);
}

function follows(table: JoinGroupTable, earlier: number, later: number): boolean {
  return table.part(earlier, HEAD) === table.part(later, HEAD) && table.row(earlier, HEAD) < table.row(later, HEAD) &&
    table.is(earlier, HAS_ORIGIN) === table.is(later, HAS_ORIGIN);
}

/**
 * Given the part that has all the heads, the result keeps its row numbers. Copies that have kept them too are then used
 * as they are, and a column that no branch touched is known by its identity, without comparing any cell.
 */
function merge(table: JoinGroupTable, groups: Int32Array, head?: Batch): Batch {
  const rowCount = head?.backing.rowCount ?? groups.length;
  const rows = head ? new Int32Array(groups.length) : firstRows(rowCount);
  for (let i = 0; head && i < rows.length; i++) rows[i] = table.row(groups[i], HEAD);

  /** One side of the groups with these indexes, under the row numbers of the result. */
  const gathered = (side: number, indexes: ArrayLike<number>, needsOrigin = false) => {
    const parts = new Int32Array(rowCount), from = new Int32Array(rowCount);
    if (!needsOrigin) parts.fill(table.part(groups[indexes[0]], side));
    for (let i = 0; i < indexes.length; i++) {
      const group = groups[indexes[i]], row = rows[indexes[i]];
      if (needsOrigin && !table.is(group, HAS_ORIGIN)) continue;
      parts[row] = table.part(group, side);
      from[row] = table.row(group, side);
    }
    return table.gather(parts, from).select(picked(rows, indexes));
  };

  const layersOf = (input: number) => {
    const partInPlace = (i: number) => {
      const part = table.part(groups[i], input);
      return part > ABSENT && table.parts[part].lineage === head?.lineage && table.row(groups[i], input) === rows[i]
        ? part
        : ABSENT;
    };
    const first = partInPlace(0);
    let same = 0;
    while (first !== ABSENT && same < groups.length && partInPlace(same) === first) same++;
    if (same === groups.length) return [withRows(table.parts[first], rows)];
    // The indexes of the groups by the part of their copy, and under `ABSENT` those whose copies must be gathered.
    const byPart: number[][] = [];
    for (let i = 0; i < groups.length; i++) {
      if (table.part(groups[i], input) > ABSENT) (byPart[partInPlace(i)] ??= []).push(i);
    }
    return byPart.flatMap((indexes, part) =>
      part === ABSENT ? gathered(input, indexes) : withRows(table.parts[part], picked(rows, indexes))
    );
  };

  const all = firstRows(groups.length), byInput = Array.from({ length: table.inputs }, (_, input) => layersOf(input));
  const layers = byInput.flat(), lineage = lineageOf(head ?? gathered(HEAD, all), layers);
  const origin = head && table.is(groups[0], HAS_ORIGIN) ? head : gathered(HEAD, all, true);
  const isUniform = table.needed === table.inputs &&
    byInput.every((batches) => batches.every(({ backing }) => backing.shapes[0] === batches[0].backing.shapes[0]));
  return mergeCopies({ rowCount, rows, layers, origin, lineage, isUniform });
}

function picked(rows: Int32Array, indexes: ArrayLike<number>): Int32Array {
  if (indexes.length === rows.length) return rows;
  const result = new Int32Array(indexes.length);
  for (let i = 0; i < result.length; i++) result[i] = rows[indexes[i]];
  return result;
}

/** Unlike `select`, this takes any rows of the backing. The columns keep their identity. */
function withRows(batch: Batch, rows: Int32Array): Batch {
  return new Batch({ ...batch.backing, column: (name) => batch.column(name) }, rows);
}
