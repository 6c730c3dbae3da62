import type { Clock } from "../util/clock.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import type { StoredEvent } from "../messaging/event.ts";
import type { Store } from "../contracts/store.ts";
import type { EventResult, Submission } from "../contracts/trigger.ts";
import { localId, NODES, offsetOf, ServedKeys } from "./keys.ts";
import { StoredReplies } from "./stored_replies.ts";

type Caller = Pick<Submission, "signal" | "takesRejects">;
type Outcome = [id: string, ending: EventResult];

const TIMEOUT: EventResult = { is: "timeout" };

/**
 * The callers that wait for the outcome of an event, by its local id. A caller may be connected to one node while
 * another processes its event. That node then waits as a proxy, and broadcasts the outcome.
 */
export class ReplyWaiters {
  /** The last events that were offered to `adopt` had callers on other nodes. */
  hasAdopted = false;
  readonly stored: StoredReplies;
  readonly #waiting = new Map<string, { until: number; onEnd(ending: EventResult): void }>();
  /** For the earliest deadline. One timer for each caller would cost a tenth of its request. */
  #timer?: { time: number; cancel(): void };
  readonly #channel: string;
  readonly #closer = new AbortController();
  #isListening = false;
  #unsent: Outcome[] = [];
  /** Outcomes that other nodes broadcast while this one is still storing events, which they may belong to. */
  #early?: Map<string, EventResult>;

  constructor(readonly store: Store, flow: string, readonly clock: Clock) {
    this.#channel = `endings ${flow}`;
    this.stored = new StoredReplies(store, new ServedKeys(flow), clock);
  }

  get size(): number {
    return this.#waiting.size;
  }

  has(id: string): boolean {
    return this.#waiting.has(id);
  }

  /** Hold it from before events are stored until their callers wait, as an outcome can arrive before the store's reply. */
  async expect(): Promise<Disposable> {
    if (!this.#isListening) {
      await this.store.subscribe(this.#channel, (messages) => this.#receive(messages), this.#closer.signal);
      this.#isListening = true;
    }
    this.#early = new Map();
    return { [Symbol.dispose]: () => this.#early = undefined };
  }

  async wait(id: string, milliseconds: number, { signal, takesRejects }: Caller = {}): Promise<EventResult> {
    const ending = this.#early?.get(id) ?? await new Promise<EventResult>((resolve) => {
      if (signal?.aborted) return resolve(TIMEOUT);
      this.#add(id, this.clock.now() + milliseconds, resolve);
      signal?.addEventListener("abort", () => this.end(id, TIMEOUT));
    });
    if (ending.is !== "timeout" || !takesRejects) return ending;
    // A consumer may be rejecting the event at this moment, and would then keep nothing of it.
    return await this.stored.settle(offsetOf(id), ending).catch(() => undefined) ?? ending;
  }

  /** For a request that repeats the one which made the event. */
  waitAgain(id: string, milliseconds: number, signal?: AbortSignal): Promise<EventResult | undefined> {
    const ended = AbortSignal.any([this.#closer.signal, ...signal ? [signal] : []]);
    return this.stored.waitFor(offsetOf(id), milliseconds, ended).catch(() => TIMEOUT);
  }

  /** Waits as a proxy for callers on other nodes. A lone server has none: its unknown callers left with its last process. */
  async adopt(events: readonly StoredEvent[]): Promise<void> {
    const now = this.clock.now(), idOf = ({ trigger, position }: StoredEvent) => localId(trigger, position);
    const isForeign = (event: StoredEvent) => event.awaitedUntil > now && !this.has(idOf(event));
    this.hasAdopted = events.some(isForeign) && (await this.store.holders(NODES)).length > 1;
    if (!this.hasAdopted) return;
    for (const event of events.filter(isForeign)) {
      const id = idOf(event);
      this.#add(id, event.awaitedUntil, (ending) => ending.is !== "timeout" && this.#broadcast([id, ending]));
    }
  }

  end(id: string, ending: EventResult): void {
    this.#waiting.get(id)?.onEnd(ending);
    this.#waiting.delete(id);
  }

  close(): void {
    this.#closer.abort();
    this.#timer?.cancel();
    this.#timer = undefined;
    for (const id of this.#waiting.keys()) this.end(id, TIMEOUT);
  }

  #add(id: string, until: number, onEnd: (ending: EventResult) => void): void {
    this.#waiting.set(id, { until, onEnd });
    this.#expireAt(until);
  }

  #expireAt(time: number): void {
    if (time >= (this.#timer?.time ?? Infinity)) return;
    this.#timer?.cancel();
    this.#timer = { time, cancel: this.clock.at(time, () => this.#expire()) };
  }

  #expire(): void {
    const now = this.clock.now();
    let next = Infinity;
    for (const [id, { until }] of this.#waiting) {
      if (until <= now) this.end(id, TIMEOUT);
      else next = Math.min(next, until);
    }
    this.#timer = undefined;
    this.#expireAt(next);
  }

  /** The outcomes of one commit share one message. If it is lost, their callers time out. */
  #broadcast(outcome: Outcome): void {
    if (this.#unsent.push(outcome) > 1) return;
    queueMicrotask(() => this.store.publish(this.#channel, [toBytes(this.#unsent.splice(0))]).catch(() => {}));
  }

  #receive(messages: Uint8Array[]): void {
    for (const [id, ending] of messages.flatMap((message) => fromBytes<Outcome[]>(message))) {
      if (this.has(id)) this.end(id, ending);
      else this.#early?.set(id, ending);
    }
  }
}
