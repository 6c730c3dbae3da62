import { messageOf } from "../../util/errors.ts";
import { TELEMETRY_TRACE } from "../../messaging/event.ts";
import { Refusal, type TriggerContext, type WorkerContext, type WorkerType } from "../../contracts/trigger.ts";
import { fromPlain } from "../../data/value.ts";

export const worker: WorkerType<WorkerContext> = {
  name: "observability",
  summary: "Hands the server's own log entries and traces to flows.",
  isEssential: true,
  start: (context) => context,
};

const TICK = 200;
const MOST_IN_A_TICK = 10_000;

/** Buffers the server's telemetry for a moment, and then submits it as events that produce no telemetry themselves. */
export class TelemetryBuffer<Item> {
  #items: Item[] = [];
  #cancel?: () => void;
  #isMissing = false;

  /** `recordsOf` gives one record for each event. */
  constructor(readonly context: TriggerContext, readonly recordsOf: (items: Item[]) => object[]) {}

  add(item: Item): void {
    const { clock } = this.context;
    if (this.#items.length === MOST_IN_A_TICK) return this.#miss(`there are more than ${MOST_IN_A_TICK} in ${TICK}ms`);
    this.#items.push(item);
    this.#cancel ??= clock.at(clock.now() + TICK, () => void this.flush());
  }

  async flush(): Promise<void> {
    const items = this.#items,
      submit = (record: object) =>
        this.context.submit({ records: [fromPlain(record)], hops: 1, traceparent: TELEMETRY_TRACE });
    this.#cancel?.();
    [this.#items, this.#cancel] = [[], undefined];
    if (items.length === 0) return;
    try {
      await Promise.all(this.recordsOf(items).map(submit));
      if (items.length < MOST_IN_A_TICK) this.#isMissing = false;
    } catch (error) {
      if (!(error instanceof Refusal && error.reason === "stopping")) this.#miss(messageOf(error));
    }
  }

  /** Warns that items are being dropped, once for as long as that lasts. */
  #miss(cause: string): void {
    if (this.#isMissing) return;
    this.#isMissing = true;
    this.context.log("warn", `the trigger is missing events: ${cause}`);
  }
}
