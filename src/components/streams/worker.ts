import { isDeepStrictEqual } from "node:util";
import { SoharaError } from "../../util/errors.ts";
import type { Key, Lease } from "../../contracts/store.ts";
import type { WorkerContext } from "../../contracts/trigger.ts";
import { Listeners } from "../../http/listeners.ts";
import { type Access, StreamEndpoint } from "./endpoint.ts";

const WORKER_LEASES: Key = ["stream-hubs"];

interface OpenStream {
  endpoint: StreamEndpoint;
  url: string;
  /** The sinks that have opened it. */
  owners: Set<string>;
  closer: AbortController;
}

/** Holds the streams that are open to clients on this server. */
export class StreamWorker {
  readonly id: string = crypto.randomUUID();
  /** Gets `join` and `leave`, whose `detail` is a `Peer`. */
  readonly peers = new EventTarget();
  readonly #listeners: Listeners;
  readonly #open = new Map<string, OpenStream>();
  #lease?: Lease;

  constructor(readonly context: WorkerContext) {
    this.#listeners = new Listeners(context);
  }

  /** Keeps the stream open until `signal` aborts, and gives its URL. Several sinks may open it, if all in one way. */
  open(access: Access, owner: string, signal: AbortSignal): string {
    const { endpoint, url, owners, closer } = this.#open.getOrInsertComputed(
      access.stream,
      () => this.#create(access, owner),
    );
    if (!isDeepStrictEqual(endpoint.access, access)) {
      throw new SoharaError(
        `${[...owners].join(", ")} opens the stream "${access.stream}" in another way; ` +
          "give `auth` or `public` to one of its sinks only",
      );
    }
    owners.add(owner);
    signal.addEventListener("abort", () => {
      owners.delete(owner);
      if (owners.size > 0) return;
      this.#open.delete(access.stream);
      closer.abort();
    });
    return url;
  }

  count(stream: string): number {
    return this.#open.get(stream)?.endpoint.clients.size ?? 0;
  }

  /** Other servers see this worker among their `liveWorkers` until it closes or dies. */
  async holdLease(): Promise<void> {
    if (!this.#lease || this.#lease.lost.aborted) {
      this.#lease = await this.context.store.acquire([...WORKER_LEASES, this.id]);
    }
  }

  async liveWorkers(): Promise<Set<string>> {
    await this.holdLease();
    return new Set((await this.context.store.holders(WORKER_LEASES)).map(({ name }) => name.at(-1) as string));
  }

  async close(): Promise<void> {
    await Promise.all([this.#listeners.close(), this.#lease?.release()]);
  }

  #create(access: Access, owner: string): OpenStream {
    const closer = new AbortController(),
      endpoint = new StreamEndpoint(access, this.context, this.peers, closer.signal);
    const route = {
      methods: ["GET"],
      path: `/streams/${access.stream}/:group`,
      owner,
      handle: endpoint.handle.bind(endpoint),
    };
    return { endpoint, url: this.#listeners.add(route, access, closer.signal), owners: new Set(), closer };
  }
}
