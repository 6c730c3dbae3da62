// What Sohara needs of a message broker. An adapter in src/brokers implements `BrokerAdapter`, and the contract suite in
// tests/brokers holds it to the rules below.
//
//     take ─▶ decode ─▶ the flow ─▶ a checkpoint stores each batch's `position` ─▶ acknowledge
//
// The broker keeps the messages and our store keeps the positions, so a position commits with the state and the outputs
// that its messages caused. A stored position always wins over what the broker remembers, which may be a round behind.
//
// Only the adapter knows what a position means. `run` and `serve` just keep the last one of each partition, and hand it back.

import type { Provenance } from "../data/lineage.ts";
import type { Fields, Value } from "../data/value.ts";
import type { Clock } from "../util/clock.ts";
import type { LogLevel, StepContext } from "./context.ts";
import type { Envelope } from "./envelope.ts";
import type { Piece } from "./source.ts";
import type { Admission } from "./trigger.ts";
import type { RecordError } from "../util/errors.ts";

/**
 * Positions by the names of their partitions. Each is small, and lets a later consumer give just the messages that follow:
 * - In a log, such as Kafka's or JetStream's, it is the next offset.
 * - In a queue it holds the receipts of messages that were taken and may not be acknowledged yet, by which a redelivery is
 *   recognised. A message that might be another one is never dropped.
 * - Plain subjects have none.
 */
export type Positions = ReadonlyMap<string, Value>;

/** Neighbouring messages of one partition, in order. They are decoded on demand, and stay valid for good. */
export interface MessageBatch {
  /**
   * Unique within the subscription. Where members share `partitions` it ends in its number from 0, as `orders/3` does.
   * Where they share `messages`, each has a partition of its own.
   */
  readonly partition: string;
  /** There may be no messages, if only the position has moved or some are `missing`. */
  readonly size: number;
  /** What to store once these and all earlier messages of the partition are through. `null` deletes the stored one. */
  readonly position?: Value;
  /**
   * Messages before these are gone unread, as retention has removed them or the topic was made anew. It is a sentence that
   * says which and why. The caller makes a dead letter of it, so that nothing is skipped in silence.
   */
  readonly missing?: string;
  /** `null` is a tombstone. */
  bodyOf(index: number): Uint8Array | null;
  /**
   * It is no bare number, and in a log it ends in a dash and the offset, as `orders-3-1041` does. It is the same on a
   * redelivery wherever the broker allows. No other message
   * of the subscription ever has it, not even in a topic that was made anew, since the ids of outputs derive from it.
   */
  idOf(index: number): string;
  /** Where the id is a text that many messages share and then a whole number, as in a log, these give the two parts. */
  idPrefixOf?(index: number): string | undefined;
  idNumberOf?(index: number): number | undefined;
  /** In milliseconds since the epoch. */
  timeOf(index: number): number;
  keyOf(index: number): Uint8Array | string | undefined;
  /** One header as text, without decoding the others. `name` is in lower case. */
  headerOf(index: number, name: string): string | undefined;
  detailsOf(index: number): MessageDetails;
}

/** What `meta()` shows of a message. Bytes are shown as text. */
export interface MessageDetails {
  /** The topic, subject or queue. */
  topic: string;
  partition?: number;
  offset?: number;
  headers: Iterable<readonly [name: string, value: Uint8Array | Value]>;
  /** What else this broker knows, such as `exchange`. */
  others?: Record<string, Value | undefined>;
}

/**
 * How the members of a group divide the messages:
 * - `partitions`: the broker gives each partition to one member, and a key always lies in one partition.
 * - `messages`: any member may get any message, even one that another has taken before.
 * - `none`: the caller sees to it that there is one member at a time.
 */
export type Sharing = "partitions" | "messages" | "none";

export interface BrokerContext {
  clock: Clock;
  /** Gives up connecting. */
  signal: AbortSignal;
  log(level: LogLevel, message: string): void;
}

/** What a consumer is to do, and what it needs of its caller. It makes one call of `assigned` or `revoked` at a time. */
export interface ConsumerHost extends BrokerContext {
  /** Without one it reads all partitions, and leaves the broker as it was: nobody else gets a message less. */
  group?: string;
  /** Tells this member from the others that are alive, and is used again by a later one. */
  member: string;
  /** Where to begin in a partition for which neither we nor the group have a position. One added later is read whole. */
  start: "earliest" | "latest";
  /**
   * It reads what is there now and then ends. It is acknowledged once, after the last message, so no limit on
   * unacknowledged messages may stall it. An outage makes it fail.
   */
  stopsAtEnd?: boolean;
  /** The stored positions of all partitions, as they are now. Ask after `assigned`, and when a redelivery needs it. */
  positions(): Promise<Positions>;
  /** These partitions are ours as well. Their messages are read once this resolves. */
  assigned(partitions: readonly string[]): Promise<void>;
  /**
   * `take` gives no more of these partitions. Before this resolves the caller may finish its round and acknowledge it,
   * unless they are `lost`, which means that another member may have them already.
   */
  revoked(partitions: readonly string[], how: "handed over" | "lost"): Promise<void>;
}

/**
 * It reads ahead by a bounded amount, and stays in its group however long the caller takes. It outlasts an outage by itself,
 * without a gap or a repeat in what `take` gives for a partition that has stayed assigned.
 */
export interface BrokerConsumer {
  /**
   * Resolves once `take` has something, with `false` if a consumer that `stopsAtEnd` has given all, or if the signal
   * aborts. It rejects with a `SoharaError` if the consumer can't go on, as when its login is refused.
   */
  wait(signal: AbortSignal): Promise<boolean>;
  /**
   * Hands over at most `limit` of the messages that were read ahead: those that come first if the partitions are merged by
   * their times, for which it waits on a partition that has more at the broker. The first batch of a partition that had no
   * stored position comes at once, even if it is empty, so that the place where reading began is stored.
   */
  take(limit: number): MessageBatch[];
  /**
   * The messages up to these batches' ends are committed, so the broker may forget them. It is given the last batch of
   * each partition, in the order of `take`. It rejects if the broker can't be told, which loses nothing, as the stored
   * position counts. A run that crashed before this call makes it on a new consumer, once `wait` has resolved.
   */
  acknowledge(batches: readonly Pick<MessageBatch, "partition" | "position">[]): Promise<void>;
  /** Why it reads nothing at present, although it keeps trying. */
  trouble(): string | undefined;
  /** Leaves the group without a call of `revoked`, and gives back what is not acknowledged. It never rejects or hangs. */
  close(): Promise<void>;
}

/** Watches a subscription without joining its group, so it also works for a flow that is paused. It connects on demand. */
export interface BrokerMonitor {
  /**
   * For every partition, how many messages lie behind these positions, or else behind the group's. It is empty where the
   * broker keeps none. It soon rejects if the broker can't be reached.
   */
  lag(positions: Positions): Promise<Map<string, number>>;
  /** It never rejects or hangs. */
  close(): Promise<void>;
}

/** The values of headers are text, except for a broker that `hasTypedHeaders`. */
export interface OutgoingMessage<Header = string> {
  /** The topic, subject or routing key. */
  topic: string;
  key?: string | Uint8Array;
  /** `null` is a tombstone. The bytes do not change afterwards. */
  body: Uint8Array | null;
  /** In whole milliseconds since the epoch, for a broker that takes it. The default is when it is sent. */
  time?: number;
  /** Messages may share this object. */
  headers?: Readonly<Record<string, Header>>;
  /** For a broker whose sink has the option `properties`: those that are not `null`. */
  properties?: Fields;
  /** The same on every replay, and unlike that of any other message. It is printable ASCII of at most 255 bytes. */
  id: string;
}

export interface BrokerProducer {
  /**
   * Resolves once the broker has confirmed or refused each message, with the refusals by index: a message that is too large
   * or has nowhere to go fails alone. Messages with one key arrive in the order given. If the broker can't be reached, it
   * soon rejects with a `RecordError` that is an `outage` and `affectsAll`, and a later call connects again. The caller
   * makes one call at a time.
   */
  send(messages: readonly OutgoingMessage[], signal: AbortSignal): Promise<Map<number, RecordError>>;
  /** It never rejects or hangs. */
  close(): Promise<void>;
}

/** `Reading` and `Writing` are the adapter's own options, which include those of the connection. */
export interface BrokerAdapter<Reading = never, Writing = never> {
  /** Rejects with a `SoharaError` that names the cause and the fix if it can't connect, and leaves nothing behind. */
  consume(options: Reading, host: ConsumerHost): Promise<BrokerConsumer>;
  monitor(options: Reading, context: BrokerContext & Pick<ConsumerHost, "group" | "start">): BrokerMonitor;
  /** It connects in its first `send`. `contentType` is that of the bodies. */
  produce(options: Writing, context: BrokerContext & { contentType?: string }): BrokerProducer;
}

/** In PEM. */
export interface BrokerTls {
  ca?: string;
  cert?: string;
  key?: string;
}

/** In the metadata of a dead letter: the bytes of its message, where they are no UTF-8 and so `raw` can't hold them. */
export const RAW_BASE64 = "raw_base64";

/** Turns messages into records. Each message is an event, whose position is its id. */
export interface MessageDecoder {
  /**
   * The messages from `start` up to `end`. One that can't be read is a reject, and so is what is `missing` before the first.
   * `partitionOf` gives the `partition` of their provenance.
   */
  decode(batch: MessageBatch, start?: number, end?: number, partitionOf?: (index: number) => string): Promise<Piece>;
  /** Reads the message of a dead letter that has `raw` again, as the trigger's options may have been mended. */
  decodeAgain(letter: Pick<Envelope, "raw" | "provenance">): Promise<Piece>;
  /** What the records of a message have in their provenance. */
  eventOf(batch: MessageBatch, index: number): Pick<Provenance, "position" | "timestamp" | "hops" | "trace">;
}

/** A broker that a trigger's flow reads for itself. Making one loads no client and has no effect. */
export interface BrokerSubscription extends Pick<Admission, "concurrency" | "orderBy"> {
  /** Says what is read, for people. It holds no secret. */
  description: string;
  /** Stored positions hold only while this stays the same. It names the topic and the group, but no address. */
  identity: string;
  group: string;
  sharing: Sharing;
  /** Equal keys lie in one partition only within a topic. */
  topicCount: number;
  /** The field of each record that is declared to equal its message's key. */
  keyField?: string;
  /** The subscription adds the trigger's `group` and `start`. */
  consume(host: Omit<ConsumerHost, "group" | "start" | "stopsAtEnd">): Promise<BrokerConsumer>;
  monitor(context: BrokerContext): Promise<BrokerMonitor>;
  /** `context` is that of the trigger's step. */
  decoder(context: StepContext): Promise<MessageDecoder>;
}
