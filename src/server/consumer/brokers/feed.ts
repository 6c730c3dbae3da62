import { StoredPositions } from "../../../checkpoint/partitions/positions.ts";
import type { BrokerTrigger } from "../../../checkpoint/partitions/subscriptions.ts";
import type { TriggerLag } from "../../../api/mod.ts";
import type { BrokerContext, BrokerMonitor, BrokerSubscription } from "../../../contracts/broker.ts";
import type { PlanStep } from "../../../contracts/plan.ts";
import { type Clock, rest, systemClock } from "../../../util/clock.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Services } from "../../services.ts";

/** The lag that people see is measured at most this often, and nobody waits longer than this for it. */
const LAG_AGE = 1000;

/** A broker that a flow reads, and how far it has come. It lasts as long as the trigger, whether or not that is on. */
export class BrokerFeed implements BrokerTrigger {
  readonly step: PlanStep;
  readonly subscription: BrokerSubscription;
  readonly id: string;
  readonly positions: StoredPositions;
  readonly clock: Clock;
  readonly log: BrokerContext["log"];
  readonly #mask: (text: string) => string;
  readonly #closed = new AbortController();
  #monitor?: Promise<BrokerMonitor>;
  #shown: Pick<TriggerLag, "messages" | "partitions" | "error"> = { error: "the broker has not answered yet" };
  #measuring?: { since: number; done: AbortController };

  constructor(flow: string, { step, subscription, id }: BrokerTrigger, { store, clock, log, telemetry }: Services) {
    [this.step, this.subscription, this.id, this.clock] = [step, subscription, id, clock];
    this.positions = new StoredPositions(store, flow, id);
    this.#mask = telemetry.secrets.mask;
    this.log = (level, message) => log({ level, flow, step: step.id, message: this.#mask(message) });
  }

  /** For every partition, on whichever node, how many messages no checkpoint covers. */
  async measureLag(): Promise<Map<string, number>> {
    const { clock, log } = this, { signal } = this.#closed;
    signal.throwIfAborted();
    const monitor = await (this.#monitor ??= this.subscription.monitor({ clock, log, signal }));
    return await monitor.lag(await this.positions.read());
  }

  /** The last measurement. It never rejects, and does not wait long for a broker that is silent. */
  async lag(): Promise<TriggerLag> {
    const last = this.#measuring, isStale = !last || (last.done.signal.aborted && Date.now() >= last.since + LAG_AGE);
    const { since, done } = isStale ? this.#measuring = this.#measure() : last;
    if (!done.signal.aborted) await rest(systemClock, since + LAG_AGE - Date.now(), done.signal);
    return { trigger: this.step.id, reads: this.subscription.description, ...this.#shown };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#monitor?.then((monitor) => monitor.close(), () => {});
  }

  #measure(): { since: number; done: AbortController } {
    const done = new AbortController();
    this.measureLag().then(
      (lag) => this.#shown = { messages: sumOf(lag.values()), partitions: Object.fromEntries(lag) },
      (error) => this.#shown = { error: this.#mask(messageOf(error)) },
    ).finally(() => done.abort());
    return { since: Date.now(), done };
  }
}

export function sumOf(counts: Iterable<number>): number {
  return Iterator.from(counts).reduce((sum, count) => sum + count, 0);
}
