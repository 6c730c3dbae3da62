import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { TriggerTraits } from "../../contracts/plan.ts";
import type { Provenance } from "../../data/lineage.ts";
import { compileCondition, type Condition } from "../scripts/condition.ts";
import { functionCondition } from "./condition.ts";

/** Opens a trigger's `condition`, be it a function or a script. What passes it keeps its row numbers. */
export async function openCondition(
  source: NonNullable<TriggerTraits["condition"]>,
  context: StepContext,
  attempt: Output["attempt"],
): Promise<Condition> {
  if (source.function) return await functionCondition(source.function, context, attempt);
  const script = await compileCondition(source, context);
  const idOf = ({ position, path }: Provenance) => `${position}/${path}`;
  return {
    async passing(batch, report) {
      // The script's result is put together from slices, and numbers its rows anew.
      const passed = await script.passing(batch, report);
      const ids = new Set(Array.from(passed.rows, (row) => idOf(passed.lineage(row))));
      return batch.where((row) => ids.has(idOf(batch.lineage(row))));
    },
    close: () => script.close(),
  };
}
