import { fromBytes, toBytes } from "../data/codec.ts";
import { Mutex } from "../util/mutex.ts";
import type { PubSub } from "./backend.ts";
import { framedSize, joinBytes, packFrames, unpackFrames } from "./frames.ts";
import { nameOfKey } from "./keys.ts";
import { Batcher } from "./batcher.ts";

// A packet is two frames: a `Header`, and a piece of the packed messages of one or more broadcasts to one channel.

type Header = [sender: string, serial: number, part: number, parts: number];
type Listener = (messages: Uint8Array[]) => void;

interface Broadcast {
  topic: string;
  messages: readonly Uint8Array[];
}

interface Topic {
  /** Each is wrapped, since one function may listen twice. */
  listeners: Set<{ listener: Listener }>;
  stop(): void;
}

const HEADER_ROOM = 128;
/** How many senders' unfinished broadcasts a topic holds. One whose sender died is never finished. */
const MAX_UNFINISHED = 64;

/** Broadcast on a server's own publish and subscribe. Nothing is stored, and only those who listen receive it. */
export class ServerBroadcast {
  readonly #pubSub: PubSub;
  readonly #sender = crypto.randomUUID();
  readonly #outgoing: Batcher<Broadcast, void>;
  readonly #topics = new Map<string, Topic>();
  readonly #subscribing = new Mutex();
  #serial = 0;

  constructor(pubSub: PubSub) {
    this.#pubSub = pubSub;
    this.#outgoing = new Batcher((group) => this.#sendAll(group), pubSub.maxBytes);
  }

  publish(channel: string, messages: readonly Uint8Array[]): Promise<void> {
    const size = messages.reduce((size, message) => size + framedSize(message), 0);
    return this.#outgoing.add({ topic: nameOfKey([channel]), messages }, size);
  }

  subscribe(channel: string, listener: Listener, signal: AbortSignal): Promise<void> {
    return this.#subscribing.run(async () => {
      const name = nameOfKey([channel]), own = { listener };
      const topic = this.#topics.get(name) ?? await this.#listen(name);
      const leave = () => {
        topic.listeners.delete(own);
        if (topic.listeners.size === 0 && this.#topics.delete(name)) topic.stop();
      };
      this.#topics.set(name, topic);
      topic.listeners.add(own);
      if (signal.aborted) leave();
      else signal.addEventListener("abort", leave);
    });
  }

  /** It finishes the broadcasts under way. Subscriptions end with the backend's connection. */
  async close(): Promise<void> {
    await this.#subscribing.run(() => Promise.resolve(this.#topics.clear()));
    await this.#outgoing.idle();
  }

  async #sendAll(group: Broadcast[]): Promise<void[]> {
    for (let first = 0, next = 1; first < group.length; first = next++) {
      const { topic } = group[first];
      while (group[next]?.topic === topic) next++;
      await this.#send(topic, packFrames(group.slice(first, next).flatMap(({ messages }) => messages)));
    }
    return [];
  }

  async #send(topic: string, body: Uint8Array): Promise<void> {
    const size = this.#pubSub.maxBytes - HEADER_ROOM, parts = Math.ceil(body.length / size), serial = ++this.#serial;
    for (let part = 0; part < parts; part++) {
      const header = toBytes([this.#sender, serial, part, parts] satisfies Header);
      await this.#pubSub.send(topic, packFrames([header, body.subarray(part * size, (part + 1) * size)]));
    }
  }

  async #listen(name: string): Promise<Topic> {
    const listeners: Topic["listeners"] = new Set(), joiner = new PacketJoiner();
    const stop = await this.#pubSub.listen(name, (packet) => {
      const messages = joiner.add(packet);
      if (messages) { for (const { listener } of listeners) listener(messages); }
    });
    return { listeners, stop };
  }
}

/** Puts packets together again. A broadcast that lacks one is dropped whole. */
class PacketJoiner {
  readonly #unfinished = new Map<string, { serial: number; pieces: Uint8Array[] }>();

  /** Gives the messages that the packet completes. Anyone can publish on a server, so it may be no packet at all. */
  add(packet: Uint8Array): Uint8Array[] | undefined {
    try {
      const [header, piece] = unpackFrames(packet), body = this.#join(fromBytes(header), piece);
      return body && unpackFrames(body);
    } catch {
      return undefined;
    }
  }

  #join([sender, serial, part, parts]: Header, piece: Uint8Array): Uint8Array | undefined {
    const earlier = this.#unfinished.get(sender), pieces = earlier?.serial === serial ? earlier.pieces : [];
    this.#unfinished.delete(sender);
    if (pieces.length !== part) return undefined;
    if (pieces.push(piece) === parts) return joinBytes(pieces);
    this.#unfinished.set(sender, { serial, pieces });
    const [oldest] = this.#unfinished.keys();
    if (this.#unfinished.size > MAX_UNFINISHED) this.#unfinished.delete(oldest);
  }
}
