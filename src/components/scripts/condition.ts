import type { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { concat } from "../../core/gather.ts";
import type { Report } from "../../core/step.ts";
import { ScriptRunner } from "./runner.ts";
import { type ScriptOptions, scriptOptions } from "./script.ts";

/** The options of a condition. Its function is `condition(record, ctx)`, unless `entry` names another. */
export const CONDITION_OPTIONS = scriptOptions("condition");

export interface Condition {
  /** The records for which the script gives something truthy, unchanged. It takes one batch at a time. */
  passing(batch: Batch, report: Report): Promise<Batch>;
  close(): Promise<void>;
}

/** Loads a script as a condition on records. `context` is that of the trigger or step that it guards. */
export async function compileCondition(options: ScriptOptions, context: StepContext): Promise<Condition> {
  const runner = new ScriptRunner({ ...options, isCondition: true }, context);
  await runner.open();
  return {
    async passing(batch, report) {
      const parts: Batch[] = [];
      await runner.process(batch, {
        isStrict: false,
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
