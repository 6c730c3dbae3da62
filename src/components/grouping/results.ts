import { Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { countedLineage } from "../../data/lineage.ts";
import type { Output } from "../../contracts/output.ts";

/** In the step's state: how many records it has made, which numbers the next one. */
const EMITTED = "#emitted";

/** Emits a record for each group, in tables of bounded size. With no groups, one empty table names the columns. */
export async function emitGroups(
  { state, step, scope }: StepContext,
  out: Output,
  ids: Int32Array,
  columnsOf: (ids: Int32Array) => Map<string, Column>,
): Promise<void> {
  let start = 0;
  do {
    const part = ids.subarray(start, start += BATCH_ROWS);
    const first = state.get(EMITTED) as number | undefined ?? 0;
    state.set(EMITTED, first + part.length);
    await out.emit(Batch.table(columnsOf(part), part.length, countedLineage(step.id, first, scope.clock.now())));
  } while (start < ids.length);
}
