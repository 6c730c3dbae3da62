import type { StepState } from "../../../contracts/state.ts";
import type { Batch } from "../../../data/batch.ts";
import type { RecordError } from "../../../util/errors.ts";
import type { Layout } from "../../grouping/group_table.ts";
import { reducerOf, type Reduction } from "../../grouping/reduction.ts";
import { Sum } from "../../grouping/sum.ts";
import type { WindowInput } from "./function.ts";
import { LatestTime } from "./latest_time.ts";
import { PartitionReducer } from "./reductions.ts";

/** In the step's state: a guard has had a value that is no plain number. */
const HAS_HAD_OTHERS = "#others";

/**
 * Finds the records that conflict with earlier ones of their partition, as an amount in a second unit does, or a word
 * among numbers in `max`. Each guard is a reducer whose results nobody reads. So a record is refused before any function
 * has taken it in, and no frame holds two values that conflict.
 */
export class Guards {
  readonly members: PartitionReducer[] = [];

  constructor(reductions: readonly Reduction[], layout: Layout, readonly state: StepState) {
    for (const reduction of reductions) {
      const { conflict, conflictsOnUnitsOnly } = reducerOf(reduction);
      // A sum finds a second unit without keeping the values.
      const guard = conflictsOnUnitsOnly ? { ...reduction, type: Sum } : reduction;
      if (conflict) this.members.push(new PartitionReducer(guard, layout));
    }
  }

  /** Takes in all other records, and gives the errors by row. */
  refusals({ batch, ids, operands }: WindowInput): Map<number, RecordError> {
    const errors = new Map<number, RecordError>(), reducers = this.members.map(({ reducer }) => reducer);
    const own = this.members.map(({ reduction }) => operands.get(reduction));
    if (!this.#mayConflict(batch)) {
      reducers.forEach((reducer, i) => reducer.addAll(ids, own[i]));
      return errors;
    }
    for (let index = 0; index < ids.length; index++) {
      let error;
      for (let i = 0; i < reducers.length && !error; i++) error = reducers[i].conflict!(ids[index], own[i], index);
      if (error) errors.set(batch.rows[index], error);
      else for (let i = 0; i < reducers.length; i++) reducers[i].add(ids[index], own[i], index);
    }
    return errors;
  }

  /** Plain numbers conflict with nothing, unless they are times. */
  #mayConflict(batch: Batch): boolean {
    if (this.state.get(HAS_HAD_OTHERS)) return this.members.length > 0;
    const isPlain = ({ reduction: { type, input } }: PartitionReducer) =>
      type !== LatestTime && holdsNumbers(batch, input!.source);
    if (this.members.every(isPlain)) return false;
    this.state.set(HAS_HAD_OTHERS, true);
    return true;
  }
}

function holdsNumbers(batch: Batch, name: string): boolean {
  const { rows } = batch, column = batch.column(name), numbers = batch.numbers(column);
  for (let i = 0; i < rows.length; i++) if (Number.isNaN(numbers[rows[i]]) && !column.isMissing(rows[i])) return false;
  return true;
}
