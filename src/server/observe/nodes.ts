import type { Lease, Store } from "../../contracts/store.ts";
import type { ServerNode } from "../../api/mod.ts";
import { NODES } from "../keys.ts";

/** Lets the servers of one store see each other. Each holds the first numbered lease that is free. */
export class NodeRegistry {
  #lease?: Lease;

  constructor(readonly store: Store, readonly startedAt: number) {}

  /** Call it regularly, since the lease may be lost while the store is unreachable. */
  async register(): Promise<void> {
    if (this.#lease?.lost.aborted) this.#lease = undefined;
    for (let number = 1; !this.#lease; number++) {
      const note = JSON.stringify({ host: Deno.hostname(), pid: Deno.pid, started: new Date(this.startedAt) });
      this.#lease = await this.store.acquire([...NODES, number], note);
    }
  }

  async unregister(): Promise<void> {
    await this.#lease?.release();
  }

  async list(): Promise<ServerNode[]> {
    return (await this.store.holders(NODES)).map(({ name: [, number], note }) => {
      return { id: `node-${number}`, ...JSON.parse(note), self: number === this.#lease?.name[1] };
    });
  }
}
