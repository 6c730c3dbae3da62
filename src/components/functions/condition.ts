import type { StepContext } from "../../contracts/context.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { parseJson } from "../../data/json_read.ts";
import { typeName } from "../../data/value.ts";
import { RecordError } from "../../util/errors.ts";
import { invocationsOf, invoke, openFunction } from "./caller.ts";

/** Opens a function as the condition of the trigger that has this context. */
export async function functionCondition(
  name: string,
  context: StepContext,
  attempt: Output["attempt"],
): Promise<{ passing(batch: Batch, report: Report): Promise<Batch>; close(): Promise<void> }> {
  const fn = await openFunction(name, context);
  return {
    async passing(batch, report) {
      const invocations = invocationsOf(batch, context.step.id, context), passed = new Set<number>();
      await invoke(fn, invocations, { attempt, isStrict: false });
      invocations.forEach(({ result: given }, index) => {
        const row = batch.rows[index], result = given instanceof RecordError ? given : parseJson(given!);
        if (result === true) passed.add(row);
        else if (result instanceof RecordError) report.fail(batch, row, result);
        else if (result !== false && result !== null) {
          // The result is not quoted, since an endpoint may echo a secret that only its declaration knows.
          const problem = `the function "${name}" is a condition, and must give true or false, not ${typeName(result)}`;
          report.fail(batch, row, new RecordError(problem));
        }
      });
      return batch.where((row) => passed.has(row));
    },
    close: async () => await fn.close?.(),
  };
}
