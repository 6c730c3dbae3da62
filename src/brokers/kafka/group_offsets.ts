import { describeGroupsV2, offsetCommitV7, offsetFetchV5 } from "@platformatic/kafka";
import type { Cluster } from "./cluster.ts";
import type { KafkaConnection } from "./connection.ts";
import { KafkaError } from "./errors.ts";

/** Who commits. One that has not joined may do so only while the group has no members. */
export interface Committer {
  generation: number;
  memberId: string;
  instanceId: string | null;
}

export const OUTSIDER: Committer = { generation: -1, memberId: "", instanceId: null };

/** A group's coordinator, and the offsets that it keeps of one topic. */
export class GroupOffsets {
  #coordinator?: string;

  constructor(readonly cluster: Cluster, readonly group: string, readonly topic: string) {}

  /** After any failure, the coordinator is looked for again. */
  async atCoordinator<T>(request: (connection: KafkaConnection) => Promise<T>, purpose = "group", timeout?: number) {
    try {
      this.#coordinator ??= await this.cluster.coordinator(this.group);
      return await request(this.cluster.connection(this.#coordinator, purpose, timeout));
    } catch (error) {
      this.#coordinator = undefined;
      throw error;
    }
  }

  /** By partition, for those that have one. */
  async read(partitionIndexes: number[]): Promise<Map<number, number>> {
    const asked = [{ groupId: this.group, topics: [{ name: this.topic, partitionIndexes }] }];
    const action = `give the offsets of the group "${this.group}"`;
    const { topics } = await this.atCoordinator((at) => at.call(action, offsetFetchV5.api, asked, false));
    const known = topics.flatMap(({ partitions }) => partitions).filter(({ committedOffset }) => committedOffset >= 0);
    return new Map(known.map(({ partitionIndex, committedOffset }) => [partitionIndex, Number(committedOffset)]));
  }

  async commit(offsets: ReadonlyMap<number, number>, { generation, memberId, instanceId }: Committer): Promise<void> {
    const partitions = Array.from(offsets, ([partitionIndex, offset]) => (
      { partitionIndex, committedOffset: BigInt(offset), committedLeaderEpoch: -1, committedMetadata: "" }
    ));
    const topics = [{ name: this.topic, partitions }], action = `store the offsets of the group "${this.group}"`;
    await this.atCoordinator((at) =>
      at.call(action, offsetCommitV7.api, this.group, generation, memberId, instanceId, topics)
    );
  }

  /** An outsider that read beside members would repeat their messages, and could not commit. */
  async expectNoMembers(): Promise<void> {
    const action = `describe the group "${this.group}"`;
    const { groups } = await this.atCoordinator((at) => at.call(action, describeGroupsV2.api, [this.group], false));
    if (groups[0].members.length === 0) return;
    const advice = "Stop its members, or use another `group` or none";
    throw new KafkaError(`the Kafka group "${this.group}" is in use by a server or another program. ${advice}`, false);
  }
}
