import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { concat } from "../../data/gather.ts";
import type { Report } from "../../contracts/output.ts";
import { ScriptRunner } from "./runner.ts";
import { checkScript, readScript, ungranted } from "./script.ts";

/** The absolute path of a file, or the code itself. The function is `condition(record, ctx)` by default. */
export interface ConditionSource {
  script?: string;
  inline?: string;
  entry?: string;
}

export interface Condition {
  /** The records for which the script gives something truthy, unchanged. It takes one batch at a time. */
  passing(batch: Batch, report: Report): Promise<Batch>;
  close(): Promise<void>;
}

/** Loads a script as a condition on records, with no grants. `context` is that of the trigger or step that it guards. */
export async function compileCondition(source: ConditionSource, context: StepContext): Promise<Condition> {
  const { script, inline, entry = "condition" } = source;
  const options = { ...ungranted(script === undefined ? undefined : readScript(script)), inline, entry };
  checkScript(options);
  const runner = new ScriptRunner({ ...options, isCondition: true }, context);
  await runner.open();
  return {
    async passing(batch, report) {
      const parts: Batch[] = [];
      await runner.process(batch, {
        isStrict: false,
        interruption: () => undefined,
        fail: (batch, row, error) => report.fail(batch, row, error),
        filtered: (count) => report.filtered(count),
        emit: (part) => Promise.resolve(void parts.push(part)),
        attempt: (work) => work(context.signal),
      });
      return parts.length > 0 ? concat(parts) : batch.slice(0, 0);
    },
    close: () => runner.close(),
  };
}
