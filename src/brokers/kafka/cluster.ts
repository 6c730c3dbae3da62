import { apiVersionsV1, findCoordinatorV2, listOffsetsV4, metadataV12, metadataV7 } from "@platformatic/kafka";
import { KafkaConnection } from "./connection.ts";
import { isTransient, KafkaError, refusal, UNREACHABLE } from "./errors.ts";
import { type Address, type Connecting, formatAddress, parseAddress } from "./options.ts";

/** What Kafka takes in place of a time, to give the offset of a partition's first message or of its end. */
export const EARLIEST = -2, LATEST = -1;
export const READ_COMMITTED = 1;

const FETCH = 1, METADATA = 3;

export interface Topic {
  name: string;
  /** A topic that is made anew gets another. Kafka has them from 3.1 on. */
  id?: string;
  /** By partition, the address of its leader if it has one. */
  leaders: (string | undefined)[];
  /** By partition, a number that grows with each change of its leader. */
  epochs: number[];
}

/** The connections of one consumer, producer or monitor, and what it knows of the brokers. */
export class Cluster {
  readonly #connections = new Map<string, KafkaConnection>();
  /** The brokers to ask about the cluster, with the one that answered last in front. */
  #known: string[];
  #hasTopicIds?: boolean;
  #isClosed = false;

  constructor(readonly options: Connecting) {
    this.#known = [...options.brokers];
  }

  /** A broker answers a connection's requests one by one, so those that wait long have a `purpose` of their own. */
  connection(address: string, purpose = "", timeout?: number): KafkaConnection {
    if (this.#isClosed) throw new KafkaError("the connections to Kafka are closed", true);
    return this.#connections.getOrInsertComputed(`${address} ${purpose}`, () => {
      const isGiven = this.options.brokers.includes(address);
      const place = isGiven ? address : `${address}, which the cluster names in its advertised.listeners`;
      return new KafkaConnection(parseAddress(address)!, this.options, place, timeout);
    });
  }

  /** Asks the first broker that can be reached. */
  async ask<T>(request: (connection: KafkaConnection) => Promise<T>): Promise<T> {
    const errors: KafkaError[] = [];
    for (const address of [...this.#known]) {
      try {
        const answer = await request(this.connection(address));
        this.#known = [...new Set([address, ...this.#known])];
        return answer;
      } catch (error) {
        if (!isTransient(error) || error.code) throw error;
        errors.push(error);
      }
    }
    throw new KafkaError(errors[0].message, true, UNREACHABLE);
  }

  /** With `mayCreate`, a cluster that is set to do so makes a missing topic. */
  async topic(name: string, mayCreate = false): Promise<Topic> {
    const { response: { brokers, topics: [topic] } } = await this.ask(async (connection) => {
      this.#hasTopicIds ??= await hasTopicIds(connection);
      return connection.attempt((this.#hasTopicIds ? metadataV12 : metadataV7).api, [name], mayCreate);
    });
    const addresses = new Map(brokers.map((broker) => [broker.nodeId, formatAddress(broker)]));
    const current = new Set([...this.options.brokers, ...addresses.values()]);
    this.#known = [...new Set([...this.#known.filter((address) => current.has(address)), ...current])];
    if (topic.errorCode) throw refusal(topic.errorCode, `open the topic "${name}"`);
    const partitions = topic.partitions.sort((a, b) => a.partitionIndex - b.partitionIndex);
    return {
      name,
      id: this.#hasTopicIds && /[^0-]/.test(topic.topicId) ? topic.topicId : undefined,
      leaders: partitions.map(({ leaderId }) => addresses.get(leaderId)),
      epochs: partitions.map(({ leaderEpoch }) => leaderEpoch),
    };
  }

  async coordinator(group: string): Promise<string> {
    const action = `find the group "${group}"`;
    const { coordinators } = await this.ask((connection) => connection.call(action, findCoordinatorV2.api, 0, [group]));
    return formatAddress(coordinators[0] as Address);
  }

  /** The `EARLIEST` or `LATEST` offsets of partitions. The latest lies before any transaction that is still open. */
  async offsets(topic: Topic, partitions: readonly number[], which: number): Promise<Map<number, number>> {
    const offsets = new Map<number, number>(), timestamp = BigInt(which);
    const byLeader = Map.groupBy(partitions, (partition) => leaderOf(topic, partition));
    await Promise.all(Array.from(byLeader, async ([leader, led]) => {
      const asked = led.map((partitionIndex) => ({ partitionIndex, currentLeaderEpoch: -1, timestamp }));
      const topics = [{ name: topic.name, partitions: asked }], action = `give the offsets of "${topic.name}"`;
      const response = await this.connection(leader).call(action, listOffsetsV4.api, -1, READ_COMMITTED, topics);
      for (const { partitionIndex, offset } of response.topics[0].partitions) {
        offsets.set(partitionIndex, Number(offset));
      }
    }));
    return offsets;
  }

  close(): void {
    this.#isClosed = true;
    for (const connection of this.#connections.values()) connection.close();
  }
}

export function leaderOf(topic: Topic, partition: number): string {
  const leader = topic.leaders[partition];
  if (leader) return leader;
  const message = `Kafka has no leader for ${topic.name}/${partition}, as the brokers that hold it are down`;
  throw new KafkaError(message, true, "LEADER_NOT_AVAILABLE");
}

export function partitionsOf(topic: Topic): number[] {
  return [...topic.leaders.keys()];
}

async function hasTopicIds(connection: KafkaConnection): Promise<boolean> {
  const { apiKeys } = await connection.call("name its versions", apiVersionsV1.api, "", "");
  const newest = (key: number) => apiKeys.find(({ apiKey }) => apiKey === key)?.maxVersion ?? -1;
  if (newest(FETCH) >= 11) return newest(FETCH) >= 13 && newest(METADATA) >= 12;
  throw new KafkaError(`Kafka at ${connection.place} is too old. Sohara needs 2.4 or later`, false);
}
