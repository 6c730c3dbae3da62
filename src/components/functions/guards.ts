import type { StepContext } from "../../contracts/context.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { type Guard, GUARDS } from "../../contracts/plan.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Batch } from "../../data/batch.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { rowsOutside } from "../../expr/rows.ts";
import type { Condition } from "../scripts/condition.ts";
import { openCondition } from "./trigger_condition.ts";

export default defineStep({
  kind: "transform",
  type: GUARDS,
  summary: "In a dry run, lets in each record that one of the triggers would.",
  example: "",
  options: {},
  create: (_, context) => new TriggerGuards(context.step.options.guards as Guard[], context),
});

class TriggerGuards implements Operator {
  /** A function minds the `timeout` of each call by itself. */
  readonly calls = { hasOwnTimeout: true };
  readonly #opened: { when?: Compiled; condition?: Condition }[] = [];
  #out?: Output;

  constructor(readonly guards: Guard[], readonly context: StepContext) {}

  async open(): Promise<void> {
    for (const { when, condition } of this.guards) {
      this.#opened.push({
        when: when && compile(when, this.context.scope),
        condition: condition && await openCondition(condition, this.context, (work) => this.#out!.attempt(work)),
      });
    }
  }

  async process(batch: Batch, out: Output): Promise<void> {
    this.#out = out;
    const failed = new Set<number>();
    const report: Report = {
      fail: (batch, row, error) => (failed.add(row), out.fail(batch, row, error)),
      filtered() {},
      read: (...what) => out.read(...what),
    };
    let keptOut = batch;
    for (const { when, condition } of this.#opened) {
      const open = keptOut.where((row) => !failed.has(row)), matched = when?.partition(open, report).matched ?? open;
      const passed = condition && matched.size > 0 ? await condition.passing(matched, report) : matched;
      keptOut = rowsOutside(keptOut, passed.rows);
    }
    out.filtered(keptOut.size - failed.size);
    await out.emit(rowsOutside(batch, keptOut.rows));
  }

  async close(): Promise<void> {
    for (const { condition } of this.#opened) await condition?.close();
  }
}
