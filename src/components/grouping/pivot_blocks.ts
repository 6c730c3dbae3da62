// The results of a pivot as blocks. A group of its aggregate is one cell: its key is that of a column and then of a row.

import { type Arena, heap } from "../../bytes/arena.ts";
import { viewOf } from "../../bytes/bytes.ts";
import type { Block, BlockSource, Piece } from "../../contracts/source.ts";
import { Batch, BATCH_ROWS, firstRows } from "../../data/batch.ts";
import { Kind, setCell } from "../../data/cells.ts";
import { type Column, ConstantColumn, GatheredColumn, NumberColumn } from "../../data/column.ts";
import { show, toText } from "../../data/json_write.ts";
import { KeyTable } from "../../data/key_table.ts";
import { joinKeys, type Keys } from "../../data/keys.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Value } from "../../data/value.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { arrange } from "../tables/sort_keys.ts";
import { EMPTY_KEY, GroupTable } from "./group_table.ts";
import type { Groups } from "./groups.ts";
import { endOfPart, type PickedLabels } from "./labels.ts";
import { reducerOf, type Reduction } from "./reduction.ts";
import { columnOf, crossesThreads, type Results, resultsOf } from "./result_blocks.ts";
import { type Part, partsOf } from "./results.ts";

/** The name of the first key of the aggregate. No field of `group_by` has it. */
export const ON = "\0on";

const MOST_COLUMNS = 10_000, BLOCK_CELLS = 2 ** 19, NO_GROUP = -1;

interface PivotBlock extends Block, Omit<Part, "ids"> {
  /** Of one group in each row. */
  labels: PickedLabels;
  /** For each column and then each reducer. */
  names: string[];
  /** For each reducer, those of the block's groups. */
  results: Results[];
  /** For each column and then each row: the index into the results, or `NO_GROUP`. */
  cells: Int32Array;
}

/** With `isOnlyValue`, the last reducer counts the values of a cell, which may have but one. */
export function pivotBlocks(groups: Groups, isOnlyValue: boolean): BlockSource<PivotBlock, true> {
  const reductions = groups.spec.reductions.slice(0, isOnlyValue ? -1 : undefined), blanks = reductions.map(blankOf);
  const decode = ({ labels, names, results, cells, first, time }: PivotBlock, arena: Arena): Piece => {
    const columns = new Map(groups.labelFields(labels).slice(1)), count = labels.keys.bounds.length - 1;
    names.forEach((name, index) => {
      if (columns.has(name)) throw nameTaken(name, groups);
      const which = index % results.length, start = Math.floor(index / results.length) * count;
      columns.set(name, spread(results[which], cells.subarray(start, start + count), blanks[which], arena));
    });
    return { batch: Batch.table(columns, count, countedLineage(groups.context.step.id, first, time), arena) };
  };
  return {
    async *blocks(_run, nextArena) {
      const grid = new Grid(groups.table), inputSize = groups.table.byteSize;
      const { names: heads, places } = headsOf(groups, grid.columnFirsts);
      const names = heads.flatMap((head) => reductions.map(({ name }) => name ? `${head}_${name}` : head));
      const size = Math.min(Math.ceil(BLOCK_CELLS / names.length), BATCH_ROWS);
      let row = 0;
      for (const { ids, first, time } of partsOf(groups.context, grid.rowFirsts, size)) {
        const arena = nextArena(), { members, cells } = grid.rows(row, row += ids.length, places, arena);
        const results = groups.results(members, arena);
        if (isOnlyValue) checkOnlyValues(groups, members, results.pop()!);
        const length = Math.ceil(inputSize * members.length / (groups.table.count || 1));
        const labels = groups.labels(ids, arena);
        yield { length, inputSize, labels, names, results: results.map(resultsOf), cells, first, time };
      }
    },
    decode,
    dialect: ({ results }) => results.every(crossesThreads) || undefined,
    decodeAlone: (block, _dialect, arena) => ({ piece: decode(block, arena), extent: undefined }),
    skip: () => ({}),
  };
}

/** The groups by row and column, both of which are numbered in the order first seen. No group has been removed. */
class Grid {
  /** The first group of each. */
  readonly rowFirsts: Int32Array;
  readonly columnFirsts: Int32Array;
  /** By group: its column, and the next group in its row. */
  readonly #columns: Int32Array;
  readonly #next: Int32Array;

  constructor(table: GroupTable) {
    const { count } = table, rowKeys = new KeyTable(), columnKeys = new KeyTable(), rows = new Int32Array(count);
    this.#columns = new Int32Array(count);
    for (let first = 0; first < count; first += BATCH_ROWS) {
      withScratch((scratch) => {
        const [ofColumns, ofRows] = splitKeys(table, first, Math.min(BATCH_ROWS, count - first), scratch);
        columnKeys.addAll(ofColumns, this.#columns.subarray(first));
        rowKeys.addAll(ofRows, rows.subarray(first));
      });
    }
    this.rowFirsts = new Int32Array(rowKeys.size).fill(NO_GROUP);
    this.columnFirsts = new Int32Array(columnKeys.size);
    this.#next = new Int32Array(count);
    for (let id = count - 1; id >= 0; id--) {
      this.#next[id] = this.rowFirsts[rows[id]];
      this.rowFirsts[rows[id]] = this.columnFirsts[this.#columns[id]] = id;
    }
    for (const keys of [rowKeys, columnKeys]) keys.clear();
  }

  /** The groups in these rows, and `PivotBlock.cells` for them. `places` says where each column stands. */
  rows(start: number, end: number, places: Int32Array, arena: Arena): { members: Int32Array; cells: Int32Array } {
    const cells = arena.int32((end - start) * places.length).fill(NO_GROUP), members = new Int32Array(cells.length);
    let count = 0;
    for (let row = start; row < end; row++) {
      for (let id = this.rowFirsts[row]; id !== NO_GROUP; id = this.#next[id]) {
        cells[places[this.#columns[id]] * (end - start) + row - start] = count;
        members[count++] = id;
      }
    }
    return { members: members.subarray(0, count), cells };
  }
}

/** The keys of the columns and of the rows, for so many groups from `first` on. */
function splitKeys(table: GroupTable, first: number, count: number, scratch: KernelArena): Keys[] {
  const { bytes, bounds } = table.pickKeys(firstRows(count).map((index) => first + index), scratch),
    view = viewOf(bytes);
  const address = addressOf(bytes), columns = scratch.uint32(2 * count), rows = scratch.uint32(2 * count);
  for (let i = 0; i < count; i++) {
    const start = bounds[i], middle = endOfPart(view, start) + 1;
    setCell(columns, i, address + start, middle - start, Kind.JSON);
    setCell(rows, i, address + middle, bounds[i + 1] - middle, Kind.JSON);
  }
  return [columns, rows].map((cells) => joinKeys([cells], count, scratch));
}

/** The names of the columns in their order, and by column its place among them. */
function headsOf(groups: Groups, firsts: Int32Array): { names: string[]; places: Int32Array } {
  const { source } = groups.spec.groupBy.get(ON)!, count = firsts.length * groups.spec.reductions.length;
  if (firsts.length > MOST_COLUMNS) {
    throw new SoharaError(
      `\`${source}\` has ${firsts.length.toLocaleString("en")} different values, and a pivot takes at most ` +
        `${MOST_COLUMNS.toLocaleString("en")}. Swap \`on\` and \`group_by\`, or use \`aggregate\``,
    );
  }
  const [[, column]] = groups.labelFields(groups.labels(firsts, heap));
  const batch = Batch.table(new Map(), firsts.length, countedLineage("", 0, 0)), places = new Int32Array(firsts.length);
  const order = count === 0 ? [] : sortedRows(batch, column);
  order.forEach((index, place) => places[index] = place);
  return { names: order.map((index) => nameOf(column.value(index))), places };
}

/** Values that have no order, such as dates that are in doubt, stay as they came. */
function sortedRows(batch: Batch, column: Column): number[] {
  try {
    return withScratch((
      scratch,
    ) => [...arrange(batch, [{ column, isDescending: false, units: new Set() }], scratch).order]);
  } catch (error) {
    if (error instanceof RecordError) return [...batch.rows];
    throw error;
  }
}

function nameOf(value: Value): string {
  if (Array.isArray(value) || value instanceof Map) {
    throw new SoharaError(`${show(value)} can't name a column. Give \`on\` a text, a number or a date`);
  }
  return value === null ? "null" : toText(value) || "blank";
}

function nameTaken(name: string, { spec }: Groups): SoharaError {
  const { source } = spec.groupBy.get(ON)!;
  return new SoharaError(
    `results would have two fields named ${
      show(name)
    }. Give the columns other names, as with on: '"x_" + str(${source})'`,
  );
}

function checkOnlyValues(groups: Groups, members: Int32Array, counts: Column): void {
  const index = members.findIndex((_, index) => counts.number(index) > 1);
  if (index < 0) return;
  const { groupBy, reductions: [{ input }] } = groups.spec;
  const where = groups.labelFields(groups.labels(members.subarray(index, index + 1), heap))
    .map(([name, column]) => `${name === ON ? groupBy.get(ON)!.source : name} is ${show(column.value(0))}`);
  throw new SoharaError(
    `\`${input!.source}\` has ${counts.number(index)} values where ${where.join(" and ")}. ` +
      `Say which to take, as with value: sum(${input!.source}) or value: last(${input!.source})`,
  );
}

/** What a reducer gives for no records, such as 0 for a count. */
function blankOf(reduction: Reduction): Value {
  const table = new GroupTable(reduction.type.layout), reducer = reducerOf(reduction, table);
  const id = table.open(EMPTY_KEY, 0);
  const blank = reducer.results(Int32Array.of(id), heap).value(0);
  table.close();
  return blank;
}

/** The results that `indexes` pick, with `blank` where a row has none. */
function spread(results: Results, indexes: Int32Array, blank: Value, arena: Arena): Column {
  if (!(results instanceof Float64Array)) {
    const parts = indexes.map((index) => Number(index === NO_GROUP));
    return new GatheredColumn(
      [columnOf(results), new ConstantColumn(blank)],
      indexes.map((index) => Math.max(index, 0)),
      parts,
    );
  }
  const numbers = arena.float64(indexes.length), missing = typeof blank === "number" ? blank : NaN;
  for (let row = 0; row < indexes.length; row++) numbers[row] = indexes[row] < 0 ? missing : results[indexes[row]];
  return new NumberColumn(numbers, []);
}
