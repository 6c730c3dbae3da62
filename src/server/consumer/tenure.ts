import { sleep, systemClock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { masker } from "../../core/secrets.ts";
import { LeaseLostError } from "../../core/store.ts";
import { FlowKeys } from "../../durable/keys.ts";
import { Consumer, type ConsumerOptions } from "./mod.ts";

export interface Condition {
  /** `standby`: another process has the lease. `degraded`: a destination is down, or the flow fails and starts again. */
  state: "starting" | "running" | "degraded" | "standby";
  detail?: string;
}

const LEASE_WAIT = 200;
const FIRST_RESTART_WAIT = 250, LONGEST_RESTART_WAIT = 5000;

/** Runs a consumer whenever it can get the lease, and a new one after each failure, until it is stopped. */
export class Tenure {
  readonly #stopper = new AbortController();
  readonly #ended: Promise<void>;
  #consumer?: Consumer;
  #obstacle?: Condition;

  constructor(readonly options: ConsumerOptions) {
    this.#ended = this.#run();
  }

  get condition(): Condition {
    const consumer = this.#consumer, [outage] = consumer?.supervisor.outages ?? [];
    if (outage) return { state: "degraded", detail: `step "${outage[0]}": ${outage[1]}` };
    if (consumer?.isReady && this.#obstacle?.state !== "degraded") return { state: "running" };
    return this.#obstacle ?? { state: "starting" };
  }

  /** Resolves once the round at hand is committed and the lease is free. */
  stop(): Promise<void> {
    this.#stopper.abort();
    this.#consumer?.stop();
    return this.#ended;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopper;
    let failures = 0;
    while (!signal.aborted) {
      let wait = LEASE_WAIT;
      try {
        await this.#hold(() => {
          if (failures > 0) this.#say("info", "the flow is running again");
          [failures, this.#obstacle] = [0, undefined];
        });
      } catch (error) {
        const detail = masker(this.options.plan.env.values())(messageOf(error));
        if (detail !== this.#obstacle?.detail) {
          this.#say("error", `${detail}; events are kept, and the flow starts again`);
        }
        this.#obstacle = { state: error instanceof LeaseLostError ? "standby" : "degraded", detail };
        wait = Math.min(FIRST_RESTART_WAIT * 2 ** failures++, LONGEST_RESTART_WAIT);
      }
      await sleep(systemClock, wait, signal).catch(() => {});
    }
  }

  async #hold(onProgress: () => void): Promise<void> {
    const { store, plan } = this.options, name = new FlowKeys(plan.name).lease;
    const lease = await store.acquire(name, `a server (process ${Deno.pid})`);
    if (!lease) {
      const [holder] = await store.holders(name);
      this.#obstacle = { state: "standby", detail: `the flow is in use by ${holder?.note ?? "another process"}` };
      return;
    }
    try {
      if (this.#stopper.signal.aborted) return;
      this.#consumer = new Consumer(this.options, lease, onProgress);
      await this.#consumer.run();
    } finally {
      this.#consumer = undefined;
      await lease.release();
    }
  }

  #say(level: "info" | "error", message: string): void {
    this.options.log({ level, flow: this.options.plan.name, message });
  }
}
