import { rest, sleep } from "../../util/clock.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import { messageOf } from "../../util/errors.ts";
import { type Changeset, ConflictError, type Entry, type Key } from "../../contracts/store.ts";
import { Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import { type Fields, fromPlain } from "../../data/value.ts";
import type { Schedule } from "./schedule.ts";

export interface Policy {
  catch_up: "none" | "last" | "all";
  overlap: "skip" | "queue";
}

/** A time that is noticed later than this counts as missed, as after a machine has slept. */
const GRACE = 60_000;
const RETRY_AFTER = 1000;
const TIMES_SHOWN = 5;

/**
 * Fires a trigger at the times of its schedule. The store holds the last time that was handled, which is advanced in
 * the same conditional commit that adds the event. So each time fires once, across restarts and nodes.
 */
export class Ticker {
  readonly #lastTime: Key;
  readonly #lastEvent: Key;
  /** No ticker was running up to this time, so the times until then count as missed. */
  #missedUntil: number;
  #trouble?: string;
  #nextTimes: number[] = [];

  constructor(readonly schedule: Schedule, readonly policy: Policy, readonly context: TriggerContext) {
    this.#lastTime = [...context.key, "time"];
    this.#lastEvent = [...context.key, "event"];
    this.#missedUntil = context.clock.now();
  }

  /** Reads the trigger's last and next time. A new trigger, or one with a new schedule, starts from now. */
  async position(): Promise<{ last: number; next?: number; entry: Entry }> {
    const { store, clock } = this.context;
    while (true) {
      const entry = await store.get(this.#lastTime), stored = entry && decodeValue(entry.value) as Fields;
      if (entry && stored?.get("schedule") === this.schedule.name) {
        const last = stored.get("time") as number, next = this.schedule.next(last);
        if (next !== this.#nextTimes[0]) this.#nextTimes = next === undefined ? [] : [next];
        return { last, next, entry };
      }
      await store.commit(this.#move(entry, clock.now())).catch((error) => {
        if (!(error instanceof ConflictError)) throw error;
      });
    }
  }

  describe(): string {
    const [next] = this.nextTimes();
    return next === undefined ? "its last time has passed" : `next at ${iso(next)}`;
  }

  /** The upcoming times. All but the first are computed on demand. */
  nextTimes(): number[] {
    const now = this.context.clock.now();
    if (this.context.isPaused && this.#nextTimes[0] <= now) {
      const next = this.schedule.next(this.schedule.latest(this.#nextTimes[0], now));
      this.#nextTimes = next === undefined ? [] : [next];
    }
    const times = this.#nextTimes;
    while (times.length > 0 && times.length < TIMES_SHOWN) {
      const next = this.schedule.next(times.at(-1)!);
      if (next === undefined) break;
      times.push(next);
    }
    return times;
  }

  /** Resolves when the trigger is unbound or has no further time. */
  async run(): Promise<void> {
    const { clock, signal } = this.context;
    while (!signal.aborted) {
      try {
        const { last, next, entry } = await this.position();
        if (next === undefined) return;
        if (next > clock.now()) await sleep(clock, next - clock.now(), signal);
        await this.#take(last, next, entry);
      } catch (error) {
        // Another node has dealt with this time.
        if (error instanceof ConflictError) continue;
        if (signal.aborted || (error instanceof Refusal && error.reason === "stopping")) return;
        this.#warn(`can't fire, and keeps trying: ${messageOf(error)}`);
        await rest(clock, RETRY_AFTER, signal);
      }
    }
  }

  async #take(last: number, next: number, entry: Entry): Promise<void> {
    const { catch_up, overlap } = this.policy, { store, clock, step, submit } = this.context, now = clock.now();
    if (next > this.#missedUntil && now - next > GRACE) this.#missedUntil = now;
    const isMissed = next <= this.#missedUntil;
    const time = isMissed && catch_up !== "all" ? this.schedule.latest(last, now) : next;
    const move = this.#move(entry, time);
    if (isMissed && catch_up === "none") return void await store.commit(move);
    if (overlap === "skip" && !(isMissed && catch_up === "all") && await this.#isRunning()) {
      // The firing from before a restart may be through in a moment, so a missed time waits for it.
      if (isMissed) return void await rest(clock, RETRY_AFTER, this.context.signal);
      await store.commit(move);
      return this.#warn("skips its times until the last firing is through; `overlap: queue` would keep them");
    }
    const tick = { job_id: step.id, scheduled_at: iso(time), fired_at: iso(now) };
    const { id } = await submit({ records: [fromPlain(tick)], ...move });
    if (overlap === "skip") await store.commit({ writes: [{ key: this.#lastEvent, value: encodeValue(id) }] });
    this.#trouble = undefined;
  }

  async #isRunning(): Promise<boolean> {
    const entry = await this.context.store.get(this.#lastEvent);
    return entry !== undefined && !await this.context.isThrough(decodeValue(entry.value) as string);
  }

  #move(from: Entry | undefined, time: number): Pick<Changeset, "checks" | "writes"> {
    const key = this.#lastTime, value = encodeValue(fromPlain({ schedule: this.schedule.name, time }));
    return { checks: [{ key, version: from?.version ?? null }], writes: [{ key, value }] };
  }

  /** Warns once for a problem, however long it lasts. */
  #warn(trouble: string): void {
    if (trouble !== this.#trouble) this.context.log("warn", `the trigger ${trouble}`);
    this.#trouble = trouble;
  }
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
