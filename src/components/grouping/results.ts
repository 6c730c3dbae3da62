import { Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Output } from "../../contracts/output.ts";

/** In the step's state: how many records it has made, which numbers the next one. */
const EMITTED = "#emitted";

/** As many groups as go into one batch, with the number of the first one's record and the time of all. */
export interface Part {
  ids: Int32Array;
  first: number;
  time: number;
}

/** With no groups there is one empty part, whose table names the columns. */
export function* partsOf({ state, scope }: StepContext, all: Int32Array, size = BATCH_ROWS): Generator<Part> {
  let start = 0;
  do {
    const ids = all.subarray(start, start += size), first = state.get(EMITTED) as number | undefined ?? 0;
    state.set(EMITTED, first + ids.length);
    yield { ids, first, time: scope.clock.now() };
  } while (start < all.length);
}

/** Emits a record for each group, in tables of bounded size. */
export async function emitGroups(
  context: StepContext,
  out: Output,
  all: Int32Array,
  columnsOf: (ids: Int32Array) => Map<string, Column>,
): Promise<void> {
  for (const { ids, first, time } of partsOf(context, all)) {
    await out.emit(Batch.table(columnsOf(ids), ids.length, countedLineage(context.step.id, first, time)));
  }
}
