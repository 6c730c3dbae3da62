import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { decodeText } from "../../src/bytes/bytes.ts";
import { StoredEvent } from "../../src/messaging/event.ts";
import type { Store } from "../../src/contracts/store.ts";
import { Topic } from "../../src/contracts/topic.ts";
import { openStore } from "../../src/store/mod.ts";
import { scratch } from "../../tests/support/cli.ts";
import { startNatsCluster } from "../../tests/support/nats.ts";
import { serve, type ServerProcess } from "../serve/process.ts";

export interface Node {
  process: ServerProcess;
  folder: ReturnType<typeof scratch>;
}

/** Three JetStream servers on loopback, a handle on their store, and Sohara processes that each have a folder. */
export class Rig implements AsyncDisposable {
  readonly nodes: Node[] = [];

  private constructor(
    readonly nats: Awaited<ReturnType<typeof startNatsCluster>>,
    readonly store: Store,
    readonly owned: AsyncDisposableStack,
  ) {}

  static async start(): Promise<Rig> {
    await using owned = new AsyncDisposableStack();
    const nats = owned.use(await startNatsCluster());
    const store = owned.adopt(await openStore({ name: "nats", config: { servers: nats.urls } }), (it) => it.close());
    return new Rig(nats, store, owned.move());
  }

  async addNode(flows: Record<string, string>): Promise<Node> {
    const settings = JSON.stringify({ adapter: { name: "nats", config: { servers: this.nats.urls } } });
    const folder = this.owned.use(scratch({ ...flows, "sohara.yaml": settings }));
    const node = { folder, process: this.owned.use(serve(folder.cwd)) };
    this.nodes.push(node);
    await node.process.printed(/("ready")/);
    return node;
  }

  async journalLeader() {
    const connection = await connect({ servers: this.nats.urls });
    try {
      const { cluster } = await (await jetstreamManager(connection)).streams.info("sohara_journal");
      return this.nats.servers[Number(cluster!.leader!.slice(1))];
    } finally {
      await connection.close();
    }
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
