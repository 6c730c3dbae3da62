import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import { functionNameOption } from "../../contracts/function_name.ts";
import type { FunctionHandle } from "../../contracts/functions.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { Batch } from "../../data/batch.ts";
import { parseJson } from "../../data/json_read.ts";
import { Shape } from "../../data/shape.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { RecordError } from "../../util/errors.ts";
import { extended, replaced, type Reply } from "../web/replies.ts";
import { invocationsOf, invoke, openFunction } from "./caller.ts";
import { recordsInPlace } from "./results.ts";

const callOptions = {
  function: functionNameOption("A function that a worker offers, or that `sohara.yaml` declares."),
  input: opt.expression("What the function gets. By default, the record.").optional(),
  as: opt.text("The field that gets the result. Without it the result replaces the record, one record per item.")
    .optional(),
};

export default defineStep({
  kind: "transform",
  type: "call",
  main: "function",
  summary: "Calls a function for each record, and passes on the results in the order of the records.",
  details: "A result of `null` filters the record out. The `timeout`, by default 30 seconds, is for each call. " +
    "See [Workers](workers.md).",
  example: "{ type: call, function: score, as: risk }",
  options: callOptions,
  callsOut: true,
  isStateless: true,
  create: (options, context) => new CallStep(options, context),
});

class CallStep implements Operator, CallsOut {
  readonly calls: CallsOut["calls"];
  readonly #input?: Compiled;
  #function?: FunctionHandle;

  constructor(readonly options: Checked<typeof callOptions>, readonly context: StepContext) {
    const capacity = () => this.#function?.capacity ?? 1;
    const callsAtOnce = () => this.#function?.takesBatches ? this.#function.concurrency : capacity();
    this.calls = {
      get concurrency() {
        return capacity();
      },
      get batchesAtOnce() {
        return callsAtOnce();
      },
      hasOwnTimeout: true,
    };
    this.#input = options.input && compile(options.input, context.scope);
  }

  async open(): Promise<void> {
    this.#function = await openFunction(this.options.function, this.context);
  }

  async process(batch: Batch, out: Output, from: string): Promise<void> {
    const invocations = invocationsOf(batch, from, this.context, this.#input?.bind(batch, out));
    await invoke(this.#function!, invocations, out);
    const indexes: number[] = [], results: Uint8Array[] = [];
    for (let index = 0; index < invocations.length; index++) {
      const { result } = invocations[index];
      if (result instanceof RecordError) {
        out.fail(batch, batch.rows[index], result);
        if (out.isStrict) break;
      } else {
        indexes.push(index);
        results.push(result!);
      }
    }
    await out.emit(this.#recordsOf(batch, indexes, results, out));
  }

  /** `results` are those of the records at these indexes of the batch. */
  #recordsOf(batch: Batch, indexes: number[], results: Uint8Array[], out: Output): Batch {
    const { as } = this.options, { rows, lineage } = batch;
    const replies = () => indexes.map((index, at) => ({ index, value: parseJson(results[at]) }));
    if (as !== undefined) return extended(asObjects(batch), replies(), as);
    return recordsInPlace(results, (row) => lineage(rows[indexes[row]])) ??
      replaced(batch, replies().map(withoutNulls), out);
  }

  async close(): Promise<void> {
    await this.#function?.close?.();
  }
}

/** `null` stands for no record, in a list too. */
function withoutNulls({ index, value }: Reply): Reply {
  return { index, value: Array.isArray(value) ? value.filter((item) => item !== null) : value };
}

/** A record that is no object has no fields to keep beside the result. */
function asObjects(batch: Batch): Batch {
  if (batch.rows.every((row) => batch.shape(row) !== Shape.BARE)) return batch;
  const records = batch.records().map((record) => record instanceof Map ? record : new Map());
  return Batch.of(records, (index) => batch.lineage(batch.rows[index]));
}
