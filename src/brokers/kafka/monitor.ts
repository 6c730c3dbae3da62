import type { BrokerMonitor, ConsumerHost, Positions } from "../../contracts/broker.ts";
import { Cluster, EARLIEST, LATEST, partitionsOf } from "./cluster.ts";
import { GroupOffsets } from "./group_offsets.ts";
import type { Reading } from "./options.ts";
import { isOfOtherTopic, partitionName, startingPositions } from "./positions.ts";

/** Lag is counted in offsets, as Kafka's own tools do, so it includes markers and what compaction has removed. */
export class KafkaMonitor implements BrokerMonitor {
  readonly #cluster: Cluster;
  readonly #group?: GroupOffsets;

  constructor(readonly options: Reading, readonly reader: Pick<ConsumerHost, "group" | "start">) {
    this.#cluster = new Cluster(options);
    if (reader.group !== undefined) this.#group = new GroupOffsets(this.#cluster, reader.group, options.topic);
  }

  async lag(stored: Positions): Promise<Map<string, number>> {
    const cluster = this.#cluster, topic = await cluster.topic(this.options.topic), partitions = partitionsOf(topic);
    const [starts, firsts, ends] = await Promise.all([
      startingPositions(topic, partitions, { stored, group: this.#group, start: this.reader.start }),
      cluster.offsets(topic, partitions, EARLIEST),
      cluster.offsets(topic, partitions, LATEST),
    ]);
    return new Map(starts.map(({ partition, position }) => {
      const end = ends.get(partition)!, offset = isOfOtherTopic(position, topic) ? EARLIEST : position.offset;
      const next = offset === LATEST ? end : Math.max(offset, firsts.get(partition)!);
      return [partitionName(topic.name, partition), Math.max(end - next, 0)];
    }));
  }

  close(): Promise<void> {
    return Promise.resolve(this.#cluster.close());
  }
}
