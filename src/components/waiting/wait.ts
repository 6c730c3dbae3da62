import type { ParksRecords } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { batchOf, type Returned, type Stored } from "../../contracts/envelope.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";
import type { Compiled } from "../../expr/compile.ts";
import { needText } from "../../expr/convert.ts";
import { readIso } from "../../data/time/iso.ts";
import { readTime } from "../../expr/time/read.ts";
import { compileReading, parkEach, parkedByType, readingOption, required, withMetadata } from "./parking.ts";
import { type Answer, signalKey, toStored, type Wait } from "./parked_data.ts";

const OPTIONS = {
  until: readingOption("The time to wait for: a date, or an expression that gives one.")
    // A date is taken as text, since as an expression 2030-10-10 would be a subtraction.
    .refine((until) => "source" in until && readIso(until.source) ? { parts: [until.source] } : until).optional(),
  signal: opt.text("The name of the signal to wait for.").optional(),
  key: readingOption("Which of the signals with that name is for this record, such as `order_id`.").optional(),
  keep_signals: opt.duration("How long a signal that comes before its record is kept for it. 0 keeps none.")
    .default("1h"),
  timeout: opt.duration("How long to wait at most.").optional(),
  timeout_to: opt.target("The step that gets records which timed out. Without it they fail.").optional(),
};

export type WaitOptions = Checked<typeof OPTIONS>;

export default defineStep({
  kind: "control",
  type: "wait",
  main: "signal",
  summary: "Stores each record until a time, or until a signal comes for it.",
  details: "With both `until` and `signal`, the first to come ends the wait. A signal that no record waits for " +
    'is kept for the first to come. Afterwards `meta("signal.payload")` has what the signal ' +
    "brought. See [waiting](stored-records.md#waiting-for-a-signal-or-a-time).",
  example: "{ type: wait, signal: paid, key: order_id, timeout: 7d }",
  options: OPTIONS,
  check({ until, signal, key, timeout, timeout_to }) {
    if (!until && !signal) throw new SoharaError('give "until" or "signal". For a fixed time span, use a delay step');
    if (key && !signal) throw new SoharaError('"key" goes only with "signal"');
    if (timeout_to && timeout === undefined) throw new SoharaError('"timeout_to" needs a "timeout"');
  },
  withoutWaiting: () => ({ apply: (batch) => batch }),
  create: (options, context) => new Waiter(options, context),
});

class Waiter implements Operator, ParksRecords {
  readonly #until?: Compiled;
  readonly #key?: Compiled;

  constructor(readonly options: WaitOptions, readonly context: StepContext) {
    this.#until = options.until && compileReading(options.until, context.scope);
    this.#key = options.key && compileReading(options.key, context.scope);
  }

  /** Opens the store even if nothing is parked, because a run then wakes the records that are due when it ends. */
  async open(): Promise<void> {
    await this.context.store.open();
  }

  process(batch: Batch, out: Output): Promise<void> {
    const { signal = null, timeout = Infinity } = this.options, now = this.context.host.clock.now();
    const untilOf = this.#until && required(this.#until, "until", batch, out);
    const keyOf = this.#key && required(this.#key, "key", batch, out);
    return parkEach(batch, out, (row) => {
      const time = untilOf && readTime(untilOf(row));
      const until = time ? time.seconds * 1000 + Math.ceil(time.nanos / 1e6) : Infinity;
      if (until <= now) return undefined;
      const key = keyOf ? needText(keyOf(row)) : null, wakeAt = Math.min(until, now + timeout);
      return {
        wakeAt: wakeAt < Infinity ? wakeAt : undefined,
        key: signal === null ? undefined : signalKey(signal, key),
        data: toStored<Wait>({ type: "wait", signal, key, timesOut: wakeAt < until }),
      };
    });
  }

  async unpark(returned: readonly Returned[], out: Output): Promise<void> {
    const woken: Stored[] = [], late: Stored[] = [];
    for (
      const { parked, data: { signal: name, key, timesOut }, message, reply } of parkedByType(returned, "wait", out)
    ) {
      if (message === undefined) (timesOut ? late : woken).push(parked);
      else woken.push(withMetadata(parked, "signal", { name, key, payload: message }));
      reply(toStored<Answer>({ status: "woken" }));
    }
    await out.emit(batchOf(woken));
    const { timeout_to } = this.options, batch = batchOf(late);
    if (timeout_to) return await out.emit(batch, timeout_to);
    const problem = "the wait reached its `timeout`. Add `timeout_to` to give such records a way on";
    for (const row of batch.rows) out.fail(batch, row, new RecordError(problem, { class: "timeout" }));
  }
}
