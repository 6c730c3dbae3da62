import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { RecordError } from "../../util/errors.ts";
import type { GroupTable, Layout } from "./group_table.ts";

/**
 * The pure half of a reducer, which runs on any thread. It copies what the reducer needs of each row into an operand
 * that survives `structuredClone` and is indexed as `batch.rows` is.
 */
export type OperandReader<Operand = unknown> = (
  batch: Batch,
  column: Column,
  refuse: (row: number, error: RecordError) => void,
) => Operand;

export interface ReducerType {
  layout: Layout;
  read: OperandReader;
  new (table: GroupTable, offset: Layout, title: string): Reducer;
}

/**
 * The half that folds operands into groups, one record at a time and in the records' order. So no result depends on
 * threads or on where batches are cut. All that it remembers lies in its part of the table's numbers and cells.
 */
export abstract class Reducer<Operand = unknown> {
  readonly #firstNumber: number;
  readonly #firstCell: number;
  readonly #numbersPerGroup: number;
  readonly #cellsPerGroup: number;

  /** `title` is the reducer as the flow spells it. */
  constructor(readonly table: GroupTable, offset: Layout, readonly title: string) {
    this.#firstNumber = offset.numbers;
    this.#firstCell = offset.cells;
    this.#numbersPerGroup = table.layout.numbers;
    this.#cellsPerGroup = table.layout.cells;
  }

  abstract add(id: number, operand: Operand, index: number): void;

  /** The results of these groups, sharing no memory with the table. */
  abstract results(ids: readonly number[]): Column;

  /** Adds each record to its group in `ids`. */
  addAll(ids: Int32Array, operand: Operand): void {
    for (let index = 0; index < ids.length; index++) this.add(ids[index], operand, index);
  }

  /** The error that `add` would throw, in a reducer for which that depends on what the group holds. */
  conflict?(id: number, operand: Operand, index: number): RecordError | undefined;

  /** Its conflict is to a second unit. Neither record is the one at fault, so a run ends whatever its error policy. */
  readonly conflictsOnUnitsOnly?: boolean;

  /** What it holds in memory besides the table. */
  get index(): { size: number; byteSize: number } | undefined {
    return undefined;
  }

  protected numberOf(id: number): number {
    return id * this.#numbersPerGroup + this.#firstNumber;
  }

  protected cellOf(id: number): number {
    return id * this.#cellsPerGroup + this.#firstCell;
  }
}
