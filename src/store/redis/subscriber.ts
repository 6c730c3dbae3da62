import type { Redis } from "ioredis";
import type { Address } from "./address.ts";
import { plainBytes } from "./buffers.ts";
import { RedisConnection } from "./connection.ts";

const PING_INTERVAL = 500;

type Listener = (message: Uint8Array) => void;

/** The connection that listens. It is made with the first subscription, and again whenever it is lost. */
export class Subscriber {
  readonly #connection: RedisConnection;
  readonly #listeners = new Map<string, Listener>();
  #pinging: ReturnType<typeof setInterval> | undefined;

  /** `onConnected` is called once a new connection listens to every channel, as messages may have been missed before. */
  constructor(address: Address, label: string, onConnected: () => void) {
    this.#connection = new RedisConnection(address, label, async (client) => {
      client.on("messageBuffer", (channel, message) => this.#listeners.get(channel.toString())?.(plainBytes(message)));
      if (this.#listeners.size > 0) await client.subscribe(...this.#listeners.keys());
      onConnected();
    });
  }

  has(channel: string): boolean {
    return this.#listeners.has(channel);
  }

  /** The listener stays, and hears from the next connection on, even if this fails. */
  async add(channel: string, listener: Listener): Promise<void> {
    this.#listeners.set(channel, listener);
    this.#pinging ??= setInterval(() => this.#try((client) => client.ping()), PING_INTERVAL);
    await this.#connection.use((client) => client.subscribe(channel));
  }

  remove(channel: string): void {
    this.#listeners.delete(channel);
    this.#try((client) => client.unsubscribe(channel));
  }

  close(): Promise<void> {
    clearInterval(this.#pinging);
    return this.#connection.close();
  }

  /** A failure here ends the connection, and the next ping makes another. */
  #try(request: (client: Redis) => Promise<unknown>): void {
    this.#connection.use(request).catch(() => {});
  }
}
