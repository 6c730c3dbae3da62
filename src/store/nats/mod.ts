import { type Store, StoreUnavailableError } from "../../contracts/store.ts";
import { BackedStore } from "../backed_store.ts";
import type { Backend, Change, CommitResult, PubSub, Rows, Session, Watcher } from "../backend.ts";
import { TableReads } from "../table_reads.ts";
import { Watching } from "../watching.ts";
import { Capacity } from "./capacity.ts";
import { Replicator } from "./replicator.ts";
import { encodeGroup, encodeMessage } from "./messages.ts";
import type { NatsOptions } from "./options.ts";
import { isSessionAlive, openSession } from "./session.ts";
import type { Applied } from "./replica.ts";
import { Streams } from "./streams.ts";

// JetStream has no transaction over several keys, but it does put one stream's messages in one order. So a commit is
// a message in the journal stream, checks and all. Every node applies the journal to a copy of the store and comes to
// the same results; the writer learns its own from its copy. A read first asks how far the journal goes.
// What no commit has to check stays out of the journal: sessions are in a stream of their own, and broadcasts in none.

/** A cluster that has just started, or lost a server, needs up to this long to elect its leaders. */
const ELECTION_TIME = 12_000;
const RETRY_DELAY = 250;

export async function openNatsStore(options: NatsOptions): Promise<Store> {
  const streams = await Streams.connect(options);
  const backend = new NatsBackend(streams);
  for (const deadline = Date.now() + (streams.mayBeCluster ? ELECTION_TIME : 0);;) {
    try {
      await streams.setUp(options);
      await backend.reads.get([]);
      return new BackedStore(backend);
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || Date.now() >= deadline) {
        await backend.close();
        throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
    }
  }
}

class NatsBackend implements Backend {
  readonly reads = new TableReads((reader) => this.#read(reader));
  readonly pubSub: PubSub;
  readonly #streams: Streams;
  readonly #replicator: Replicator;
  readonly #capacity: Capacity;
  readonly #writer = crypto.randomUUID();
  #serial = 0;
  /** This writer's latest message to have been applied. */
  #own: Applied | undefined;
  readonly #watching = new Watching();

  constructor(streams: Streams) {
    this.#streams = streams;
    this.pubSub = streams.pubSub();
    this.#replicator = new Replicator(streams, this.#writer, (applied) => {
      if (applied.header.writer !== this.#writer) this.#watching.watcher?.changed();
      else if (applied.header.serial === this.#serial) this.#own = applied;
    });
    this.#capacity = new Capacity(streams, this.#replicator);
  }

  async #read<T>(reader: (rows: Rows) => Promise<T>): Promise<T> {
    return await this.#replicator.after((await this.#streams.range("journal")).last, reader);
  }

  async commit(group: Change[]): Promise<CommitResult[]> {
    const encoded = encodeGroup(group), hasIntake = group.some(({ isIntake }) => isIntake);
    if (await this.#capacity.admits(encoded.length, hasIntake)) return await this.#append(encoded);
    const others = hasIntake ? group.filter(({ isIntake }) => !isIntake) : [];
    if (others.length === 0) throw this.#streams.full();
    const results = (await this.commit(others)).values();
    return group.map(({ isIntake }) => isIntake ? { refusal: this.#streams.full() } : results.next().value!);
  }

  async #append(group: Uint8Array): Promise<CommitResult[]> {
    const bodies = this.#streams.split(group);
    for (const [part, body] of bodies.entries()) {
      const header = { writer: this.#writer, serial: ++this.#serial, part, parts: bodies.length };
      const message = encodeMessage({ ...header, seen: this.#replicator.position }, body);
      const seq = await this.#capacity.publish("journal", "commit", message, (bodies.length - part) * body.length);
      this.#replicator.hold(seq, message);
      await this.#replicator.after(seq, () => Promise.resolve());
    }
    if (this.#own?.header.serial === this.#serial && this.#own.results) return this.#own.results;
    throw this.#streams.unavailable("this node fell too far behind to learn what became of its commit");
  }

  watch(watcher: Watcher): () => void {
    return this.#watching.start(watcher);
  }

  openSession(): Promise<Session> {
    const id = crypto.randomUUID();
    return openSession(this.#streams, id, (bytes) => this.#capacity.publish("presence", id, bytes));
  }

  isSessionAlive(id: string): Promise<boolean> {
    return isSessionAlive(this.#streams, id);
  }

  async close(): Promise<void> {
    await this.#capacity.close();
    await this.#replicator.close();
    await this.#streams.close();
  }
}
