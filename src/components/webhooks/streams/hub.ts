import { isDeepStrictEqual } from "node:util";
import { SoharaError } from "../../../util/errors.ts";
import type { Key, Lease } from "../../../contracts/store.ts";
import type { WorkerContext } from "../../../contracts/trigger.ts";
import { Listeners } from "../listeners.ts";
import { type Access, Gate } from "./gate.ts";

const HUBS: Key = ["stream-hubs"];

interface Opening {
  gate: Gate;
  url: string;
  /** The sinks that have opened it. */
  owners: Set<string>;
  closer: AbortController;
}

/** The stream worker: the streams that are open to clients on this server. */
export class Hub {
  readonly id: string = crypto.randomUUID();
  /** Gets `join` and `leave`, whose `detail` is a `Peer`. */
  readonly peers = new EventTarget();
  readonly #listeners: Listeners;
  readonly #open = new Map<string, Opening>();
  #lease?: Lease;

  constructor(readonly context: WorkerContext) {
    this.#listeners = new Listeners(context);
  }

  /** Keeps the stream open until `signal` aborts, and gives its URL. Several sinks may open it, if all in one way. */
  open(access: Access, owner: string, signal: AbortSignal): string {
    const { gate, url, owners, closer } = this.#open.getOrInsertComputed(
      access.stream,
      () => this.#opening(access, owner),
    );
    if (!isDeepStrictEqual(gate.access, access)) {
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
    return this.#open.get(stream)?.gate.clients.size ?? 0;
  }

  /** Puts this hub among the `livingHubs` of every server, until it closes or dies. */
  async showAlive(): Promise<void> {
    if (!this.#lease || this.#lease.lost.aborted) this.#lease = await this.context.store.acquire([...HUBS, this.id]);
  }

  async livingHubs(): Promise<Set<string>> {
    await this.showAlive();
    return new Set((await this.context.store.holders(HUBS)).map(({ name }) => name.at(-1) as string));
  }

  async close(): Promise<void> {
    await Promise.all([this.#listeners.close(), this.#lease?.release()]);
  }

  #opening(access: Access, owner: string): Opening {
    const closer = new AbortController(), gate = new Gate(access, this.context, this.peers, closer.signal);
    const route = { methods: ["GET"], path: `/streams/${access.stream}/:group`, owner, handle: gate.handle.bind(gate) };
    return { gate, url: this.#listeners.add(route, access, closer.signal), owners: new Set(), closer };
  }
}
