import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { KeyTable } from "../../data/key_table.ts";
import type { RecordError } from "../../util/errors.ts";
import type { ByteCells } from "./cells.ts";
import type { GroupTable, Layout } from "./group_table.ts";

/**
 * The pure half of a reducer, which runs on any thread. It copies what the reducer needs of each row into an operand
 * that survives `structuredClone` and is indexed as `batch.rows` is.
 */
export type OperandReader<Operand = unknown> = (
  batch: Batch,
  column: Column,
  refuse: (row: number, error: RecordError) => void,
  carried?: Column,
) => Operand;

/** Runs of an operand's values. Frame `i` spans the indexes from `starts[ends[i]]` to `ends[i]`, both included. */
export interface Frames {
  /** For every index of the operand. They never descend. */
  starts: Int32Array;
  ends: Int32Array;
}

export interface ReducerType {
  layout: Layout;
  read: OperandReader;
  new (table: GroupTable, offset: Layout, title: string, parameter?: number): Reducer;
}

/**
 * The half that folds operands into groups, one record at a time and in the records' order. So no result depends on
 * threads or on where batches are cut. All that it remembers lies in its part of the table's numbers and cells.
 *
 * The loop of an `addAll` is a function that calls no other and stops at a record that is out of the ordinary. V8 optimises
 * such a function in a millisecond, and takes twenty for one into which it inlines the rare cases.
 */
export abstract class Reducer<Operand = unknown> {
  /**
   * `offset` is where its numbers and cells begin, and `title` is the reducer as the flow spells it. `parameter` is a
   * constant such as which quantile to give, on which only its results depend.
   */
  constructor(readonly table: GroupTable, readonly offset: Layout, readonly title: string, readonly parameter = NaN) {}

  abstract add(id: number, operand: Operand, index: number): void;

  /**
   * The results of these groups, sharing no memory with the table. Other threads can write them if they are a
   * `NumberColumn` without `others`, best in `arena`, or come from `valuesOf` or `arraysOf`.
   */
  abstract results(ids: Int32Array, arena: Arena): Column;

  /** Adds each record to its group in `ids`. */
  addAll(ids: Int32Array, operand: Operand): void {
    for (let index = 0; index < ids.length; index++) this.add(ids[index], operand, index);
  }

  /**
   * For a `window`: `addAll`, which also gives the result of each record's group once that record is in. Without this, or
   * if it gives nothing and has changed nothing, `add` and `results` are called for each record.
   */
  running?(ids: Int32Array, operand: Operand, arena: Arena): Column | undefined;

  /** For a `window`: the result for each frame. It touches no group. Failing this, each frame is added to a new group. */
  moving?(frames: Frames, operand: Operand, arena: Arena): Column | undefined;

  /** Puts into the group's cell what the stored form has there, in a reducer that otherwise leaves it out. */
  complete?(id: number): void;

  /** The error that `add` would throw, in a reducer for which that depends on what the group holds. */
  conflict?(id: number, operand: Operand, index: number): RecordError | undefined;

  /** Its conflict is to a second unit. Neither record is the one at fault, so a run ends whatever its error policy. */
  readonly conflictsOnUnitsOnly?: boolean;

  /** The keys that it holds besides the table's. */
  readonly index?: KeyTable;

  /** One of its own numbers, for every group. */
  protected numbers(which = 0): Float64Array {
    return this.table.numbers(this.offset.numbers + which);
  }

  /** As `numbers`, for the loop of an `addAll`: it brings those of the batch's groups into the cache. */
  protected warmNumbers(which = 0): Float64Array {
    return this.table.warmNumbers(this.offset.numbers + which);
  }

  /** A copy of one of its numbers for each of these groups. */
  protected pick(ids: Int32Array, arena: Arena, which = 0): Float64Array {
    return this.table.pickNumbers(this.offset.numbers + which, ids, arena);
  }

  protected number(which: number, id: number): number {
    return this.table.number(this.offset.numbers + which, id);
  }

  /** Its own cell of every group, if it has one. */
  protected get cells(): ByteCells {
    return this.cellsAt(0);
  }

  protected cellsAt(which: number): ByteCells {
    return this.table.cells[this.offset.cells + which];
  }
}
