import { decodeText } from "../../bytes/bytes.ts";
import { sleep, systemClock } from "../../util/clock.ts";
import type { Store } from "../../contracts/store.ts";
import { BackedStore } from "../backed_store.ts";
import type { Backend, Change, CommitResult, PubSub, Session, Watcher } from "../backend.ts";
import { DEFAULT_LEASE } from "../options.ts";
import { openRenewedSession } from "../renewed_session.ts";
import { Watching } from "../watching.ts";
import { addressOf } from "./address.ts";
import { bufferOf } from "./buffers.ts";
import { Committer } from "./committer.ts";
import { RedisConnection, ServerLoadingError } from "./connection.ts";
import { Keyspace, StoreVanishedError } from "./keyspace.ts";
import { Layout } from "./layout.ts";
import { Marker } from "./marker.ts";
import type { RedisOptions } from "./options.ts";
import { RedisReads } from "./reads.ts";
import { ANNOUNCE, IS_ALIVE } from "./scripts.ts";
import { checkServer } from "./server_check.ts";
import { Subscriber } from "./subscriber.ts";

// The server holds the only copy. A commit is one script that checks and writes, so commits of different nodes get in
// each other's way only through their checks. layout.ts says what is stored.

/** How long opening waits for a server that is loading its data. */
const LOADING_TIME = 60_000;
const RETRY_DELAY = 250;
/** Redis drops a listener that is 32 MiB behind, so a large broadcast goes in parts. */
const PACKET_BYTES = 2 ** 20;

export async function openRedisStore(options: RedisOptions, folder?: string): Promise<Store> {
  const backend = new RedisBackend(options, folder);
  for (const deadline = Date.now() + LOADING_TIME;; await sleep(systemClock, RETRY_DELAY)) {
    try {
      await backend.open();
      return new BackedStore(backend);
    } catch (error) {
      if (error instanceof ServerLoadingError && Date.now() < deadline) continue;
      await backend.close();
      throw error;
    }
  }
}

class RedisBackend implements Backend {
  readonly reads: RedisReads;
  readonly #keyspace: Keyspace;
  readonly #marker: Marker | undefined;
  readonly #lease: number;
  /** For all but commits, so that no session waits behind a large one. */
  readonly #connection: RedisConnection;
  readonly #committer: Committer;
  readonly #subscriber: Subscriber;
  readonly #watching = new Watching();
  #isOpen = false;

  constructor(options: RedisOptions, folder: string | undefined) {
    const address = addressOf(options), layout = new Layout(options.name ?? "sohara", address.database);
    const keyspace = this.#keyspace = new Keyspace(layout, address.where), { label } = keyspace;
    const connect = () =>
      new RedisConnection(address, label, async (client) => {
        // A server that comes back with other settings is an outage to a running node, and no mistake in its flows.
        await checkServer(client, address.where, options.accept ?? []).catch((error) => {
          throw this.#isOpen ? new Error(error.message) : error;
        });
        await keyspace.open(client, !this.#marker?.exists);
      });
    this.#marker = folder ? new Marker(folder, label) : undefined;
    this.#lease = Math.ceil(options.lease ?? DEFAULT_LEASE);
    this.#connection = connect();
    this.reads = new RedisReads(this.#connection, keyspace);
    this.#committer = new Committer(connect(), keyspace);
    this.#subscriber = new Subscriber(address, label, () => this.#watching.watcher?.changed());
  }

  async open(): Promise<void> {
    await this.reads.get([]).catch((error) => {
      throw error instanceof StoreVanishedError ? this.#marker!.vanished() : error;
    });
    this.#marker?.write();
    this.#isOpen = true;
  }

  readonly pubSub: PubSub = {
    maxBytes: PACKET_BYTES,
    send: async (topic, packet) => {
      const channel = this.#keyspace.layout.broadcastChannels + topic;
      await this.#connection.use((client) => client.publish(channel, bufferOf(packet)));
    },
    listen: async (topic, listener) => {
      const channel = this.#keyspace.layout.broadcastChannels + topic, stop = () => this.#subscriber.remove(channel);
      await this.#subscriber.add(channel, listener).catch((error) => (stop(), Promise.reject(error)));
      return stop;
    },
  };

  commit(group: Change[]): Promise<CommitResult[]> {
    return this.#committer.commit(group);
  }

  watch(watcher: Watcher): () => void {
    return this.#watching.start(watcher);
  }

  /** A log that was waited for once will be again, so it is followed from then on. */
  follow(log: string): void {
    const channel = this.#keyspace.layout.logChannels + log;
    if (this.#subscriber.has(channel)) return;
    // The log may have grown before the server had the request.
    this.#subscriber.add(channel, (end) => this.#watching.watcher?.grew(log, Number(decodeText(end, 0, end.length))))
      .then(() => this.#watching.watcher?.changed(), () => {});
  }

  openSession(): Promise<Session> {
    // A server makes its data folder only after it has opened the store.
    this.#marker?.write();
    const id = crypto.randomUUID(), lease = this.#lease;
    return openRenewedSession(id, lease, (isAlive) => this.#onSession(id, ANNOUNCE, isAlive ? lease : 0));
  }

  async isSessionAlive(id: string): Promise<boolean> {
    return await this.#onSession(id, IS_ALIVE) === 1;
  }

  async close(): Promise<void> {
    await Promise.all([this.#connection.close(), this.#committer.connection.close(), this.#subscriber.close()]);
  }

  #onSession(id: string, script: string, ...args: number[]): Promise<unknown> {
    const keyspace = this.#keyspace;
    return this.#connection.use((client) => keyspace.run(client, script, [keyspace.layout.session(id)], args));
  }
}
