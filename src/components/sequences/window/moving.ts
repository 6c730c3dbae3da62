import type { Arena } from "../../../bytes/arena.ts";
import type { Scope } from "../../../contracts/context.ts";
import type { MemoryLimits } from "../../../contracts/memory_limits.ts";
import { SILENT_REPORT } from "../../../contracts/output.ts";
import { firstRows } from "../../../data/batch.ts";
import { type Column, NULL_COLUMN, NumberColumn } from "../../../data/column.ts";
import { keysOf } from "../../../data/keys.ts";
import { extend, GroupTable, type Layout } from "../../grouping/group_table.ts";
import { PartialReader } from "../../grouping/partial.ts";
import type { Frames, Reducer } from "../../grouping/reducer.ts";
import { reducerOf, type Reduction } from "../../grouping/reduction.ts";
import type { WindowCall } from "./calls.ts";
import { byRow, type WindowFunction, type WindowInput } from "./function.ts";
import { History, type Lineup } from "./history.ts";
import { timeReduction } from "./latest_time.ts";
import { appendResults, checkResults, tableOf } from "./reductions.ts";
import { ValueList } from "../value_list.ts";

/** How many values the frames that are reduced together may hold, since a reducer may keep them all. */
const VALUES_AT_ONCE = 2 ** 18, SHORT_FRAME = 200;
const TIME = "time";

/** A reducer over each record's frame: the record, and those just before it in its partition. */
export class Moving implements WindowFunction {
  /** The call's own, and for a span of time the one that reads the times. */
  readonly reductions: readonly Reduction[];
  readonly #reader: PartialReader;
  readonly #reducer: Reducer;
  /** The columns that it remembers, with a cell for each. */
  readonly #names: string[];
  readonly #firstCell: number;
  #histories: History[] = [];

  constructor(
    readonly call: WindowCall & { is: "moving" },
    layout: Layout,
    scope: Scope,
    readonly limits: MemoryLimits,
  ) {
    const { reduction, values, frame, title } = call;
    this.reductions = "time" in frame ? [reduction, timeReduction(frame.time, title)] : [reduction];
    this.#reader = new PartialReader([], [reduction], scope);
    this.#reducer = reducerOf(reduction);
    // A count of records has no values, and still needs a place in the history for each record.
    this.#names = "time" in frame || values.length === 0 ? [...values, TIME] : values;
    this.#firstCell = extend(layout, { numbers: 0, cells: this.#names.length }).cells;
  }

  get isSlow(): boolean {
    const { frame } = this.call;
    return !this.#reducer.moving && !("rows" in frame && frame.rows <= SHORT_FRAME);
  }

  open(table: GroupTable): void {
    this.#histories = this.#names.map((_, i) => new History(table.cells[this.#firstCell + i]));
  }

  results({ batch, ids, operands }: WindowInput): Column {
    const { arena } = batch, { frame } = this.call, columns = new Map<string, Column>();
    const times = "time" in frame
      ? byRow(new NumberColumn(operands.get(this.reductions[1]) as Float64Array, []), batch)
      : NULL_COLUMN;
    const lineups = this.#histories.map((history, i) => {
      const name = this.#names[i];
      const lineup = history.lineUp(batch, name === TIME ? times : batch.column(name), ids);
      columns.set(name, history.list.pick(lineup.values, arena));
      return lineup;
    });
    const [lineup] = lineups, table = tableOf(columns, lineup.values.length, arena);
    const starts = "rows" in frame
      ? startsByCount(lineup, frame.rows, arena)
      : startsByTime(lineup, frame.span, table.numbers(table.column(TIME)), arena);
    this.#histories.forEach((history, i) => history.keep(lineups[i], (last) => starts[last]));

    const [operand] = this.#reader.read(table, SILENT_REPORT).partial.operands;
    const frames = { starts, ends: lineup.positions };
    return this.#reducer.moving?.(frames, operand, arena) ?? this.#reduceEach(frames, operand, arena);
  }

  /** Gives each frame a group of its own. */
  #reduceEach({ starts, ends }: Frames, operand: unknown, arena: Arena): Column {
    const { reduction } = this.call, list = new ValueList();
    for (let first = 0, next = 0; first < ends.length; first = next) {
      for (let size = 0; next < ends.length && size < VALUES_AT_ONCE; next++) {
        size += ends[next] - starts[ends[next]] + 1;
      }
      const table = numberedGroups(next - first, reduction.type.layout), reducer = reducerOf(reduction, table);
      for (let id = 0; id < next - first; id++) {
        const end = ends[first + id];
        for (let position = starts[end]; position <= end; position++) reducer.add(id, operand, position);
      }
      appendResults(reducer, firstRows(next - first), list);
      reducer.index?.clear();
      table.close();
      checkResults(list, this.limits);
    }
    return list.pick(firstRows(ends.length), arena);
  }
}

function numberedGroups(count: number, layout: Layout): GroupTable {
  const table = new GroupTable(layout);
  table.openAll(keysOf(tableOf(new Map(), count), [new NumberColumn(Float64Array.from(firstRows(count)), [])]));
  return table;
}

function startsByCount({ ids, bounds, values }: Lineup, count: number, arena: Arena): Int32Array {
  const starts = arena.int32(values.length);
  for (let slot = 0, position = 0; slot < ids.length; slot++) {
    for (; position < bounds[slot + 1]; position++) starts[position] = Math.max(bounds[slot], position + 1 - count);
  }
  return starts;
}

/** The times of a partition never go back. One that lies a whole `span` back is outside the frame. */
function startsByTime({ ids, bounds, values }: Lineup, span: number, times: Float64Array, arena: Arena): Int32Array {
  const starts = arena.int32(values.length);
  for (let slot = 0, position = 0; slot < ids.length; slot++) {
    for (let start = position; position < bounds[slot + 1]; position++) {
      while (start < position && times[start] <= times[position] - span) start++;
      starts[position] = start;
    }
  }
  return starts;
}
