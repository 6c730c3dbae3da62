import type { Lease, Store } from "../../contracts/store.ts";
import type { ServerNode } from "../../api/mod.ts";
import { NODES } from "../keys.ts";

/** Lets the servers of one store see each other. Each holds the first numbered lease that is free. */
export class Presence {
  #lease?: Lease;

  constructor(readonly store: Store, readonly startedAt: number) {}

  /** Takes a lease unless it has one, as it may be lost while the store is out of reach. */
  async announce(): Promise<void> {
    if (this.#lease?.lost.aborted) this.#lease = undefined;
    for (let number = 1; !this.#lease; number++) {
      const note = JSON.stringify({ host: Deno.hostname(), pid: Deno.pid, started: new Date(this.startedAt) });
      this.#lease = await this.store.acquire([...NODES, number], note);
    }
  }

  async withdraw(): Promise<void> {
    await this.#lease?.release();
  }

  async nodes(): Promise<ServerNode[]> {
    return (await this.store.holders(NODES)).map(({ name: [, number], note }) => {
      return { id: `node-${number}`, ...JSON.parse(note), self: number === this.#lease?.name[1] };
    });
  }
}
