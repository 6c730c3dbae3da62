// An idempotent producer. A partition has one batch under way at a time. A batch whose fate is unknown is sent again as it
// is, before any other and even by a later `send`, and the broker recognises it by its sequence number. So neither a retry
// nor an outage repeats a message or changes the order.

import { initProducerIdV1 } from "@platformatic/kafka";
import type { BrokerContext, BrokerProducer, OutgoingMessage } from "../../contracts/broker.ts";
import { RecordError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import { Cluster, leaderOf, type Topic } from "./cluster.ts";
import { KafkaError, refusal } from "./errors.ts";
import type { Writing } from "./options.ts";
import { Partitioner } from "./partitioner.ts";
import { RecordWriter, type Sequence } from "./record_writer.ts";
import { produce } from "./requests.ts";
import { Retrier } from "./retries.ts";
import { Routes } from "./routes.ts";

/** Just under what a topic takes by default. */
const BATCH_BYTES = 1_000_000;
/** A broker hangs up on a request of more than 100 MiB. These two keep ours smaller. */
const REQUEST_BYTES = 2 ** 24, LARGEST_BATCH = 2 ** 26;

/** Any one message may have caused these, so the batch is halved until it is found. */
const CAUSED_BY_MESSAGE = [
  "MESSAGE_TOO_LARGE",
  "RECORD_LIST_TOO_LARGE",
  "INVALID_RECORD",
  "INVALID_TIMESTAMP",
  "CORRUPT_MESSAGE",
];
/** The broker has forgotten this producer, which goes on under another id. */
const SEQUENCE_LOST = ["OUT_OF_ORDER_SEQUENCE_NUMBER", "UNKNOWN_PRODUCER_ID", "INVALID_PRODUCER_EPOCH"];

interface PartitionState {
  readonly topic: string;
  readonly partition: number;
  sequence?: Sequence;
  /** The most messages in a batch. */
  limit: number;
  unconfirmed?: { bytes: Uint8Array; messages: OutgoingMessage[] };
}

/** The messages that an attempt has for a partition, as indexes, of which the first `done` are confirmed or refused. */
interface Queue {
  state: PartitionState;
  topic: Topic;
  indexes: number[];
  done: number;
}

interface Delivery {
  messages: readonly OutgoingMessage[];
  refusals: Map<number, RecordError>;
  cluster: Cluster;
  signal: AbortSignal;
}

export class KafkaProducer implements BrokerProducer {
  #cluster?: Cluster;
  #id?: Omit<Sequence, "next">;
  readonly #writer: RecordWriter;
  readonly #routes = new Routes();
  readonly #topics = new Map<string, { partitioner: Partitioner; states: PartitionState[] }>();
  /** The ids of messages that arrived in an attempt that failed. They are skipped when they are given again. */
  readonly #arrived = new Set<string>();
  readonly #sends = new Mutex();
  readonly #closed = new AbortController();

  constructor(readonly options: Writing, readonly context: BrokerContext) {
    this.#writer = new RecordWriter(options.compression ?? "none");
  }

  /** A caller that has aborted one call may make the next before that has wound down. */
  send(messages: readonly OutgoingMessage[], signal: AbortSignal): Promise<Map<number, RecordError>> {
    return this.#sends.run(() => this.#send(messages, AbortSignal.any([signal, this.#closed.signal])));
  }

  async #send(messages: readonly OutgoingMessage[], signal: AbortSignal): Promise<Map<number, RecordError>> {
    signal.throwIfAborted();
    const cluster = this.#cluster ??= new Cluster(this.options);
    const delivery: Delivery = { messages, refusals: new Map(), cluster, signal };
    const disconnect = () => {
      cluster.close();
      this.#cluster = undefined;
    };
    signal.addEventListener("abort", disconnect);
    try {
      await new Retrier({ clock: this.context.clock, signal }, "briefly").run(() => this.#attempt(delivery));
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof KafkaError)) throw error;
      throw new RecordError(error.message, { class: "io", outage: true, affectsAll: true });
    } finally {
      signal.removeEventListener("abort", disconnect);
    }
    if (this.#arrived.size > 0) { for (const { id } of messages) this.#arrived.delete(id); }
    return delivery.refusals;
  }

  async #attempt(delivery: Delivery): Promise<void> {
    let queues: Queue[] = [];
    try {
      await this.#settleUnconfirmed(delivery);
      queues = await this.#enqueue(delivery);
      await this.#drainAll(queues, delivery);
    } catch (error) {
      this.#routes.forget();
      for (const { indexes, done } of queues) {
        for (const index of indexes.slice(0, done)) {
          if (!delivery.refusals.has(index)) this.#arrived.add(delivery.messages[index].id);
        }
      }
      throw error;
    }
  }

  #find(name: string, { cluster, signal }: Delivery): Promise<Topic | KafkaError> {
    return this.#routes.find(name, cluster, { clock: this.context.clock, signal });
  }

  async #settleUnconfirmed(delivery: Delivery): Promise<void> {
    for (const state of this.#topics.values().flatMap(({ states }) => states.filter((state) => state.unconfirmed))) {
      const { bytes, messages } = state.unconfirmed!, topic = await this.#find(state.topic, delivery);
      if (!(topic instanceof KafkaError) && state.partition < topic.leaders.length) {
        const connection = delivery.cluster.connection(leaderOf(topic, state.partition));
        const [code] = await produce(connection, [{ ...state, bytes }]);
        if (!this.#conclude(state, code)) { for (const { id } of messages) this.#arrived.add(id); }
      }
      state.unconfirmed = undefined;
    }
  }

  async #enqueue(delivery: Delivery): Promise<Queue[]> {
    const { messages, refusals } = delivery, byTopic = new Map<string, number[]>();
    for (let index = 0; index < messages.length; index++) {
      if (refusals.has(index) || (this.#arrived.size > 0 && this.#arrived.has(messages[index].id))) continue;
      byTopic.getOrInsertComputed(messages[index].topic, () => []).push(index);
    }
    const topics = await Promise.all(byTopic.keys().map((name) => this.#find(name, delivery)));
    return [...byTopic.values()].flatMap((indexes, at) => {
      const topic = topics[at], queues: Queue[] = [];
      if (topic instanceof KafkaError) return refuse(indexes, topic, delivery), [];
      const { partitioner, states } = this.#topics.getOrInsertComputed(topic.name, newTopicState);
      for (const index of indexes) {
        const partition = partitioner.partitionOf(messages[index], topic);
        const state = states[partition] ??= { topic: topic.name, partition, limit: Infinity };
        (queues[partition] ??= { state, topic, indexes: [], done: 0 }).indexes.push(index);
      }
      return queues;
    });
  }

  /** It waits for every leader even if one fails, so that nothing is under way when it ends. */
  async #drainAll(queues: Queue[], delivery: Delivery): Promise<void> {
    const byLeader = Map.groupBy(queues, ({ topic, state }) => leaderOf(topic, state.partition));
    if (queues.some(({ state }) => !state.sequence)) {
      const { producerId, producerEpoch } = this.#id ??= await delivery.cluster
        .ask((connection) => connection.call("register a producer", initProducerIdV1.api, null, 0));
      for (const { state } of queues) state.sequence ??= { producerId, producerEpoch, next: 0 };
    }
    const results = await Promise.allSettled(
      Array.from(byLeader, ([leader, led]) => this.#drain(leader, led, delivery)),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  async #drain(leader: string, queues: Queue[], delivery: Delivery): Promise<void> {
    while ((queues = queues.filter(({ indexes, done }) => done < indexes.length)).length > 0) {
      const sent: Queue[] = [];
      for (let at = 0, size = 0; at < queues.length && size < REQUEST_BYTES; at++) {
        const { length } = this.#nextBatch(queues[at], delivery);
        if (length > LARGEST_BATCH) this.#advance(queues[at], "MESSAGE_TOO_LARGE", delivery);
        else sent.push(queues[at]), size += length;
      }
      if (sent.length === 0) continue;
      const batches = sent.map(({ state }) => ({ ...state, bytes: state.unconfirmed!.bytes }));
      const codes = await produce(delivery.cluster.connection(leader), batches);
      // A failure leaves the later batches unconfirmed, and the next attempt learns their fate.
      sent.forEach((queue, at) => this.#advance(queue, codes[at], delivery));
    }
  }

  #nextBatch({ state, indexes, done }: Queue, { messages }: Delivery): Uint8Array {
    const next = indexes.slice(done, done + Math.min(state.limit, BATCH_BYTES / 16));
    const settings = { limit: BATCH_BYTES, time: this.context.clock.now(), sequence: state.sequence! };
    const { bytes, count } = this.#writer.write(messages, next, settings);
    next.length = count;
    state.unconfirmed = { bytes, messages: next.map((index) => messages[index]) };
    return bytes;
  }

  #advance(queue: Queue, code: number | string, delivery: Delivery): void {
    const { state, indexes } = queue, count = state.unconfirmed!.messages.length, error = this.#conclude(state, code);
    if (!error) {
      queue.done += count;
      state.limit *= 2;
    } else if (!CAUSED_BY_MESSAGE.includes(error.code!)) {
      refuse(indexes.slice(queue.done), error, delivery);
      queue.done = indexes.length;
    } else if (count > 1) state.limit = Math.ceil(count / 2);
    else refuse([indexes[queue.done++]], error, delivery);
  }

  /** Takes the broker's answer to the unconfirmed batch, and gives its refusal. It throws what needs another attempt. */
  #conclude(state: PartitionState, code: number | string): KafkaError | undefined {
    const error = code ? refusal(code, `write to ${state.topic}/${state.partition}`) : undefined;
    if (!error || error.code === "DUPLICATE_SEQUENCE_NUMBER") {
      state.sequence!.next = (state.sequence!.next + state.unconfirmed!.messages.length) % 2 ** 31;
      return state.unconfirmed = undefined;
    }
    if (error.isTransient && !CAUSED_BY_MESSAGE.includes(error.code!)) throw error;
    state.unconfirmed = undefined;
    if (!SEQUENCE_LOST.includes(error.code!)) return error;
    this.#id = state.sequence = undefined;
    throw new KafkaError(error.message, true, error.code);
  }

  close(): Promise<void> {
    this.#closed.abort();
    this.#cluster?.close();
    return Promise.resolve();
  }
}

function newTopicState() {
  return { partitioner: new Partitioner(), states: [] };
}

/** A missing topic or permission may be there on a retry, but a message stays as it is. */
function refuse(indexes: number[], { message, code }: KafkaError, { refusals }: Delivery): void {
  const isOwnFault = CAUSED_BY_MESSAGE.includes(code!) || code === "INVALID_TOPIC_EXCEPTION";
  for (const index of indexes) refusals.set(index, new RecordError(message, { class: isOwnFault ? "data" : "io" }));
}
