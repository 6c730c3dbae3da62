import type { Clock } from "../util/clock.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import type { StoredEvent } from "../messaging/event.ts";
import type { Store } from "../contracts/store.ts";
import type { Ending } from "../contracts/trigger.ts";
import { localId, NODES } from "./keys.ts";

type Told = [id: string, ending: Ending];

/**
 * Those who wait for a flow's events to end, by the events' local ids. A caller's connection may be on one node and its
 * event on another, which then waits in its place and broadcasts the ending.
 */
export class ReplyWaiters {
  /** The last events that were offered to `adopt` had callers on other nodes. */
  hasAdopted = false;
  readonly #waiting = new Map<string, (ending: Ending) => void>();
  readonly #channel: string;
  readonly #closer = new AbortController();
  #isListening = false;
  #untold: Told[] = [];
  /** While events are being stored: endings from other nodes that may be theirs. */
  #early?: Map<string, Ending>;

  constructor(readonly store: Store, flow: string, readonly clock: Clock) {
    this.#channel = `endings ${flow}`;
  }

  get size(): number {
    return this.#waiting.size;
  }

  has(id: string): boolean {
    return this.#waiting.has(id);
  }

  /** Hold it from before events are stored until their callers wait, as an ending can overtake the store's answer. */
  async expect(): Promise<Disposable> {
    if (!this.#isListening) {
      await this.store.subscribe(this.#channel, (messages) => this.#hear(messages), this.#closer.signal);
      this.#isListening = true;
    }
    this.#early = new Map();
    return { [Symbol.dispose]: () => this.#early = undefined };
  }

  wait(id: string, milliseconds: number): Promise<Ending> {
    const early = this.#early?.get(id);
    return new Promise((resolve) => early ? resolve(early) : this.#add(id, this.clock.now() + milliseconds, resolve));
  }

  /** Waits in the place of those who wait on other nodes. A lone server has none: they went with its last process. */
  async adopt(events: readonly StoredEvent[]): Promise<void> {
    const now = this.clock.now(), idOf = ({ trigger, position }: StoredEvent) => localId(trigger, position);
    const isForeign = (event: StoredEvent) => event.awaitedUntil > now && !this.has(idOf(event));
    this.hasAdopted = events.some(isForeign) && (await this.store.holders(NODES)).length > 1;
    if (!this.hasAdopted) return;
    for (const event of events.filter(isForeign)) {
      const id = idOf(event);
      this.#add(id, event.awaitedUntil, (ending) => ending.is !== "timeout" && this.#tell([id, ending]));
    }
  }

  end(id: string, ending: Ending): void {
    this.#waiting.get(id)?.(ending);
    this.#waiting.delete(id);
  }

  dismissAll(): void {
    this.#closer.abort();
    for (const id of this.#waiting.keys()) this.end(id, { is: "timeout" });
  }

  #add(id: string, until: number, onEnd: (ending: Ending) => void): void {
    const cancel = this.clock.at(until, () => this.end(id, { is: "timeout" }));
    this.#waiting.set(id, (ending) => {
      cancel();
      onEnd(ending);
    });
  }

  /** The endings of one commit go out together. If they can't, their callers time out. */
  #tell(told: Told): void {
    if (this.#untold.push(told) > 1) return;
    queueMicrotask(() => this.store.publish(this.#channel, [toBytes(this.#untold.splice(0))]).catch(() => {}));
  }

  #hear(messages: Uint8Array[]): void {
    for (const [id, ending] of messages.flatMap((message) => fromBytes<Told[]>(message))) {
      if (this.has(id)) this.end(id, ending);
      else this.#early?.set(id, ending);
    }
  }
}
