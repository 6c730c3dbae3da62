import type { Store } from "../../contracts/store.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { NODES } from "../keys.ts";

export const ANNOUNCE_INTERVAL = 1000;
/** A node, or a call that was relayed to it, is given up after so many intervals without a word of it. */
export const MISSED_ANNOUNCEMENTS = 5;
const CHANNEL = "workers";

/** What the workers of one node offer of a function, taken together. */
export interface NodeOffer {
  /** The records, and the calls, that they take at once. */
  capacity: number;
  concurrency: number;
  workers: string[];
}

/** What a node tells the others about its workers. */
export interface Announcement {
  functions: [name: string, offer: NodeOffer][];
  /** The flows whose triggers they have registered. */
  flows: string[];
  /** The ids of the relayed calls that they work on. */
  calls: string[];
}

export interface Peer {
  node: string;
  functions: Map<string, NodeOffer>;
  flows: Set<string>;
  silentIntervals: number;
}

interface PeerEvents {
  /** Gives this node's announcement. */
  own(): Announcement;
  onCalls(ids: string[]): void;
  /** The functions or flows of other nodes have changed. */
  onChange(): void;
}

/**
 * What the workers of the other nodes offer. Broadcasts can be lost, so each announcement is whole, and is repeated. It
 * counts intervals instead of time, so a node that was itself frozen does not blame the others.
 */
export class Peers {
  readonly node: string = crypto.randomUUID();
  readonly #peers = new Map<string, Peer>();
  /** The others may believe that this node has something, or have not met it yet. */
  #owesWord = true;
  #isListening = false;
  #next?: Promise<void>;
  #last: Promise<void> = Promise.resolve();

  constructor(readonly store: Store, readonly events: PeerEvents) {}

  has(node: string): boolean {
    return this.#peers.has(node);
  }

  offering(name: string): Peer[] {
    return this.#peers.size === 0 ? [] : [...this.#peers.values().filter(({ functions }) => functions.has(name))];
  }

  get functions(): string[] {
    return [...this.#peers.values().flatMap(({ functions }) => functions.keys())];
  }

  haveRegistered(flow: string): boolean {
    return this.#peers.values().some(({ flows }) => flows.has(flow));
  }

  async listen(signal: AbortSignal): Promise<void> {
    await this.store.subscribe(CHANNEL, (messages) => messages.forEach((each) => this.#hear(each)), signal);
    this.#isListening = true;
  }

  /** Call it once in each interval. */
  tick(): void {
    for (const peer of this.#peers.values()) {
      if (++peer.silentIntervals <= MISSED_ANNOUNCEMENTS) continue;
      this.#peers.delete(peer.node);
      this.events.onChange();
    }
    this.announce();
  }

  /** Changes that come while one announcement is under way share the next. It never fails, as `tick` makes up for that. */
  announce(): Promise<void> {
    return this.#next ??= this.#last = this.#last.then(() => (this.#next = undefined, this.#publish())).catch(() => {});
  }

  async #publish(): Promise<void> {
    const { store, events } = this;
    if (!this.#isListening || (!this.#owesWord && isEmpty(events.own()))) return;
    const isAlone = (await store.holders(NODES)).length < 2, own = events.own();
    if (!isAlone) await store.publish(CHANNEL, [toBytes([this.node, own])]);
    this.#owesWord = !isEmpty(own);
  }

  #hear(message: Uint8Array): void {
    const [node, { functions, flows, calls }] = fromBytes<[string, Announcement]>(message), old = this.#peers.get(node);
    if (node === this.node) return;
    const peer = { node, functions: new Map(functions), flows: new Set(flows), silentIntervals: 0 };
    this.#peers.set(node, peer);
    this.events.onCalls(calls);
    // A node that has just started should not have to wait for the next interval.
    if (!old) this.announce();
    if (differ(peer.flows, old?.flows) || differ(new Set(peer.functions.keys()), old?.functions)) {
      this.events.onChange();
    }
  }
}

function isEmpty({ functions, flows, calls }: Announcement): boolean {
  return functions.length + flows.length + calls.length === 0;
}

function differ(names: Set<string>, old: ReadonlySetLike<string> = new Set()): boolean {
  return names.symmetricDifference(old).size > 0;
}
