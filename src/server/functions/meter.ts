import type { FunctionStatus } from "../../api/mod.ts";
import type { Invocation } from "../../contracts/functions.ts";
import { RecordError } from "../../util/errors.ts";
import type { Telemetry } from "../observe/telemetry.ts";

/** The rate is that of so many whole seconds. */
const RATE_SECONDS = 5;

type Reading = Pick<FunctionStatus, "calls" | "records" | "errors" | "rate" | "seconds" | "running" | "lastError">;

/** Counts the calls of one function. */
export class FunctionMeter {
  readonly #totals = { calls: 0, records: 0, errors: 0, seconds: 0, running: 0 };
  /** Records by the second in which they ended. */
  readonly #recent = new Map<number, number>();
  #lastError?: { time: number; message: string };

  constructor(readonly telemetry: Pick<Telemetry, "clock" | "shorten">) {}

  /** Notes that a call begins. The function notes its end, and gives the milliseconds that it took. */
  begin(): () => number {
    const totals = this.#totals, began = performance.now();
    totals.calls++;
    totals.running++;
    return () => {
      const milliseconds = performance.now() - began;
      totals.running--;
      totals.seconds += milliseconds / 1000;
      return milliseconds;
    };
  }

  /** Counts those that have a result. */
  count(invocations: readonly Invocation[]): void {
    const time = this.telemetry.clock.now(), second = Math.floor(time / 1000);
    let records = 0;
    for (const { result } of invocations) {
      if (result !== undefined) records++;
      if (!(result instanceof RecordError)) continue;
      this.#totals.errors++;
      this.#lastError = { time, message: result.message };
    }
    this.#totals.records += records;
    this.#recent.set(second, (this.#recent.get(second) ?? 0) + records);
    if (this.#recent.size > RATE_SECONDS + 1) this.#recent.delete(this.#recent.keys().next().value!);
  }

  read(): Reading {
    const now = Math.floor(this.telemetry.clock.now() / 1000), last = this.#lastError;
    let recent = 0;
    for (let second = now - RATE_SECONDS; second < now; second++) recent += this.#recent.get(second) ?? 0;
    const lastError = last && { at: new Date(last.time).toISOString(), message: this.telemetry.shorten(last.message) };
    return { ...this.#totals, rate: recent / RATE_SECONDS, lastError };
  }
}
