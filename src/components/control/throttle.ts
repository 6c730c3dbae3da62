import type { CallsOut } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import { sleep } from "../../util/clock.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError } from "../../util/errors.ts";
import { parseRate } from "../../util/rate.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output } from "../../contracts/output.ts";

export default defineStep({
  kind: "control",
  type: "throttle",
  main: "rate",
  summary: "Lets records through no faster than a rate, evenly spaced. It waits, and drops none.",
  details: "The steps before it wait too, so nothing piles up. A pause earns no burst afterwards.",
  example: "{ type: throttle, rate: 100/m }",
  options: { rate: opt.text("Records per span of time, such as `10/s`, `100/m` or `5/30s`.").refine(intervalOf) },
  withoutWaiting: () => ({ apply: (batch) => batch }),
  create: ({ rate: interval }, context) => new Throttle(interval, context),
});

/** The milliseconds between two records. */
function intervalOf(rate: string): number {
  const { count, span } = parseRate(rate);
  return span / count;
}

/**
 * Timers fire up to this many milliseconds late. The throttle catches up by that much, or it would never reach a high
 * rate.
 */
const TIMER_SLACK = 4;
/**
 * The state key for the time of the last record. The next time is computed from the rate, which may have been edited
 * since.
 */
const LAST = "last";

class Throttle implements Operator, CallsOut {
  readonly calls = { hasOwnTimeout: true };

  constructor(readonly interval: number, readonly context: StepContext) {}

  async process(batch: Batch, out: Output): Promise<void> {
    const { interval, context: { state, host: { clock } } } = this;
    if (batch.size === 0) return await out.emit(batch);
    // Offsets are counted from here, since a short interval would be rounded away if added to a time since the epoch.
    const start = clock.now();
    let next = Math.max(Math.min(Number(state.get(LAST) ?? -Infinity) - start, 0) + interval, 0);
    for (let sent = 0; sent < batch.size;) {
      const wait = Math.ceil(next) - (clock.now() - start);
      // A server that is stopping interrupts the wait, and stores the remaining records.
      const refusal = wait > 0 && await out.attempt((signal) => sleep(clock, wait, signal)).catch((error) => error);
      if (refusal) {
        if (!(refusal instanceof RecordError)) throw refusal;
        for (const row of batch.slice(sent).rows) out.fail(batch, row, refusal);
        break;
      }
      const now = clock.now() - start;
      next = Math.max(next, now - TIMER_SLACK);
      const count = Math.min(Math.max(Math.floor((now - next) / interval), 0) + 1, batch.size - sent);
      next += count * interval;
      await out.emit(batch.slice(sent, sent += count));
    }
    state.set(LAST, start + next - interval);
  }
}
