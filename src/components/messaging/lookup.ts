import type { Batch } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Clock } from "../../util/clock.ts";
import { RecordError } from "../../util/errors.ts";
import { recordId } from "../../data/lineage.ts";
import { opt, type Template } from "../../contracts/options.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import { StateView } from "../../messaging/state_view.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Value } from "../../data/value.ts";
import { objectsOf } from "../../expr/rows.ts";
import { compileTemplate } from "../../expr/template.ts";
import { nameOption } from "./names.ts";

export default defineStep({
  kind: "transform",
  type: "lookup",
  main: "scope",
  summary: "Adds the value that a key has in shared state, or null.",
  details: "A record sees what the records before it in its flow have written, also if that is not yet committed. " +
    "Under `run`, what other processes write may take a tenth of a second to show.",
  example: `{ type: lookup, scope: customers, key: "\${customer_id}", as: customer }`,
  options: {
    scope: nameOption("The scope."),
    key: opt.template("The key."),
    as: opt.text("The field that gets the value.").default("value"),
  },
  callsOut: true,
  // If the flow writes the scope, an instance on another node would not see those writes in time.
  isStateless: ({ scope }, { steps }) => keysWritten(steps, scope).length === 0,
  create: (options, context) => lookup(options, context, 100),
  // The flows of a server see each other's writes at once.
  createStreaming: (options, context) => lookup(options, context, 0),
});

/** `maxAge` is for how many milliseconds a value that was read may be used again. */
function lookup(
  { scope, key, as }: { scope: string; key: Template; as: string },
  context: StepContext,
  maxAge: number,
): Operator {
  const view = new StateView(context), template = compileTemplate(key, context.scope);
  const { before, behind } = writersAround(context, scope);
  // The records that a later write affects are known only if that write has the same key template.
  const isKeyedAlike = behind.every((written) => JSON.stringify(written) === JSON.stringify(key));
  const recent = new RecentValues(view, scope, context.host.clock, maxAge);
  return {
    async process(given, out) {
      const objects = objectsOf(given, out), keyOf = template.bind(objects, out), keys: string[] = [];
      const batch = objects.where((row) => {
        try {
          keys[row] = keyOf(row);
          return true;
        } catch (error) {
          if (!(error instanceof RecordError)) throw error;
          out.fail(objects, row, error);
          return false;
        }
      });
      const values = new Array<Value>(batch.backing.rowCount);
      for (const run of behind.length === 0 ? [batch] : runsOf(batch, (row) => isKeyedAlike ? keys[row] : "")) {
        if (before.length === 0) await recent.read(run.rows, keys, values);
        else {
          const addressOf = (row: number) => ({ scope, key: keys[row], record: recordId(run.lineage(row)) });
          const found = await view.get(Array.from(run.rows, addressOf));
          run.rows.forEach((row, index) => values[row] = found[index] ?? null);
        }
        await out.emit(run.with(as, new ValueColumn(values)));
        if (behind.length > 0) await out.flush();
      }
    },
  };
}

/**
 * Caches values, since keys mostly repeat and a read from the store costs several times as much as the rest of a
 * record.
 */
class RecentValues {
  readonly #values = new Map<string, Value>();
  #readAt = -Infinity;
  #writeCount = 0;

  constructor(readonly view: StateView, readonly scope: string, readonly clock: Clock, readonly maxAge: number) {}

  /** `keys` and `values` are by row. */
  async read(rows: Int32Array, keys: readonly string[], values: Value[]): Promise<void> {
    const { view, scope } = this, known = this.#values, now = this.clock.now();
    if (now - this.#readAt >= this.maxAge || view.writeCount !== this.#writeCount) {
      known.clear();
      [this.#readAt, this.#writeCount] = [now, view.writeCount];
    }
    const unknown: number[] = [];
    for (let i = 0; i < rows.length; i++) {
      const value = known.get(keys[rows[i]]);
      if (value === undefined) unknown.push(rows[i]);
      else values[rows[i]] = value;
    }
    const wanted = Array.from(new Set(unknown.map((row) => keys[row])), (key) => ({ scope, key }));
    (await view.get(wanted)).forEach((value, index) => known.set(wanted[index].key, value ?? null));
    for (const row of unknown) values[row] = known.get(keys[row])!;
  }
}

function writersAround({ plan: { steps }, step }: StepContext, scope: string): Record<"before" | "behind", Template[]> {
  const at = steps.findIndex(({ id }) => id === step.id);
  return { before: keysWritten(steps.slice(0, at), scope), behind: keysWritten(steps.slice(at), scope) };
}

/** The keys of the sinks that write the scope. */
function keysWritten(steps: readonly PlanStep[], scope: string): Template[] {
  return steps.filter(({ kind, type, options }) => kind === "sink" && type === "state" && options.scope === scope)
    .map(({ options }) => options.key as Template);
}

/** Cuts the batch wherever a key would come again. */
function* runsOf(batch: Batch, keyOf: (row: number) => string): Generator<Batch> {
  const seen = new Set<string>();
  let start = 0;
  for (const [index, row] of batch.rows.entries()) {
    if (seen.has(keyOf(row))) {
      yield batch.slice(start, start = index);
      seen.clear();
    }
    seen.add(keyOf(row));
  }
  yield batch.slice(start);
}
