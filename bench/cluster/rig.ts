import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { decodeText } from "../../src/bytes/bytes.ts";
import { StoredEvent } from "../../src/messaging/event.ts";
import type { Store } from "../../src/contracts/store.ts";
import { Topic } from "../../src/contracts/topic.ts";
import { openStore, type StoreConfig } from "../../src/store/mod.ts";
import { scratch } from "../../tests/support/cli.ts";
import { startNatsCluster } from "../../tests/support/nats.ts";
import { startRedis } from "../../tests/support/redis.ts";
import { serve, type ServerProcess } from "../serve/process.ts";

export interface Node {
  process: ServerProcess;
  folder: ReturnType<typeof scratch>;
}

/** The servers that hold a store, on loopback. */
export interface StoreServers extends AsyncDisposable {
  adapter: StoreConfig;
  /** Kills the one that takes the writes. Where no other can take over, it is started again. */
  killLeader(): Promise<void>;
}

export const STORES: Record<string, () => Promise<StoreServers>> = {
  async nats() {
    const nats = await startNatsCluster();
    return {
      ...nats,
      adapter: { name: "nats", config: { servers: nats.urls } },
      async killLeader() {
        const connection = await connect({ servers: nats.urls });
        const { cluster } = await (await jetstreamManager(connection)).streams.info("sohara_journal")
          .finally(() => connection.close());
        await nats.servers[Number(cluster!.leader!.slice(1))].kill();
      },
    };
  },
  async redis() {
    const redis = await startRedis();
    return {
      adapter: redis.adapter(),
      killLeader: () => redis.kill().then(() => redis.start()).then(),
      [Symbol.asyncDispose]: () => redis[Symbol.asyncDispose](),
    };
  },
};

/** A store's servers, a handle on the store, and Sohara processes that each have a folder. */
export class Rig implements AsyncDisposable {
  readonly nodes: Node[] = [];

  private constructor(readonly servers: StoreServers, readonly store: Store, readonly owned: AsyncDisposableStack) {}

  static async start(adapter: string): Promise<Rig> {
    await using owned = new AsyncDisposableStack();
    const servers = owned.use(await STORES[adapter]());
    const store = owned.adopt(await openStore(servers.adapter), (it) => it.close());
    return new Rig(servers, store, owned.move());
  }

  async addNode(flows: Record<string, string>): Promise<Node> {
    const settings = JSON.stringify({ adapter: this.servers.adapter });
    const folder = this.owned.use(scratch({ ...flows, "sohara.yaml": settings }));
    const node = { folder, process: this.owned.use(serve(folder.cwd)) };
    this.nodes.push(node);
    await node.process.printed(/("ready")/);
    return node;
  }

  /** What has been committed to a topic that nobody reads, each record with the time at which a flow `wrote` it. */
  async committedTo<Fields>(topic: string): Promise<(Fields & { wrote: number })[]> {
    const all = [];
    while (true) {
      const { entries } = await this.store.read(Topic.named(topic).log, all.length, 10_000);
      if (entries.length === 0) return all;
      for (const { records, time } of entries.map((entry) => new StoredEvent(entry, 0))) {
        all.push({ ...JSON.parse(decodeText(records, 0, records.length)), wrote: time });
      }
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.owned.disposeAsync();
  }
}
