import type { MessageBatch, MessageDetails } from "../../contracts/broker.ts";
import type { Value } from "../../data/value.ts";
import type { ReadAhead } from "../read_ahead.ts";
import { EARLIEST, type Topic } from "./cluster.ts";
import { KafkaError, refusal } from "./errors.ts";
import { encodePosition, isOfOtherTopic, partitionName, type Position } from "./positions.ts";
import { FetchedRecords, readBatches } from "./record_reader.ts";
import type { Fetched } from "./requests.ts";

const OFFSET_OUT_OF_RANGE = 1;
/** What one fetch of a partition may unpack to. The rest is fetched again. */
const UNPACKED_BYTES = 2 ** 23;

/** Follows one partition, and passes on its messages and a note of any that are gone. */
export class PartitionCursor {
  readonly name: string;
  /** Never changed in place, so a response can be matched with the position that it was asked for. */
  position: Position;
  /** Says what is missing, given the offset at which reading goes on. */
  #onFound?: (offset: number) => { missing: string; resets: number };
  #hasReachedEnd: boolean;

  /** It gives no message from `end` on. */
  constructor(
    readonly topic: string,
    readonly partition: number,
    { position, isStored }: { position: Position; isStored: boolean },
    readonly ahead: ReadAhead,
    readonly end = Infinity,
  ) {
    this.name = partitionName(topic, partition);
    this.position = position;
    this.#hasReachedEnd = position.offset === end;
    if (!isStored && position.offset >= 0) this.#advance({});
    ahead.setLagging(this.name, !this.isDone);
  }

  get isDone(): boolean {
    return this.#hasReachedEnd && this.position.offset >= 0;
  }

  /** Starts over if the topic is another than the one that was read. */
  checkTopic(topic: Topic): void {
    if (!isOfOtherTopic(this.position, topic)) return;
    const missing = `the topic "${this.topic}" was deleted and made anew. What ${this.name} held from offset ` +
      `${Math.max(this.position.offset, 0)} on is gone unread, and the new one is read from its start`;
    this.#onFound = () => ({ missing, resets: this.position.resets + 1 });
    this.position = { ...this.position, offset: EARLIEST, epoch: undefined, topicId: topic.id, initialPartitions: 0 };
  }

  /** The broker has said which offset is the earliest or the latest. */
  found(offset: number): void {
    const { missing, resets = this.position.resets } = this.#onFound?.(offset) ?? {};
    this.#onFound = undefined;
    this.#advance({ offset, resets }, missing);
    this.ahead.setLagging(this.name, !this.isDone);
  }

  /** Throws the error that the response has for this partition, unless it says to read elsewhere. */
  accept({ errorCode, divergesAt, bytes, aborted, end }: Fetched): void {
    const { offset, resets } = this.position;
    if (errorCode === OFFSET_OUT_OF_RANGE) return this.#startOver();
    if (errorCode) throw refusal(errorCode, `read ${this.name}`);
    if (divergesAt !== undefined && divergesAt >= offset) this.position = { ...this.position, epoch: undefined };
    else if (divergesAt !== undefined) {
      const missing = `Kafka has lost ${this.#span(divergesAt, offset)}, which had been read, and whatever followed. ` +
        `Reading goes on at offset ${divergesAt}`;
      this.#advance({ offset: divergesAt, epoch: undefined, resets: resets + 1 }, missing);
    } else if (offset > this.end) this.#hasReachedEnd = true;
    else this.#read(bytes, aborted);
    this.ahead.setLagging(this.name, this.end < Infinity ? !this.isDone : this.position.offset < end);
  }

  #read(bytes: Uint8Array, aborted: Fetched["aborted"]): void {
    const from = this.position.offset, range = { from, to: this.end, budget: UNPACKED_BYTES };
    const { records, next, epoch, damage } = readBatches(bytes, aborted, range);
    if (damage && next === from) throw new KafkaError(`can't read ${this.name} at offset ${from}: ${damage}`, false);
    const missing = damage && `the batch with ${this.#span(from, next)} can't be read: ${damage}`;
    if (next > from) this.#advance({ offset: next, epoch }, missing, records);
  }

  #startOver(): void {
    const { offset: wanted, resets } = this.position;
    this.#onFound = (first) => {
      if (first > wanted) {
        const missing = `Kafka removed ${this.#span(wanted, first)} unread. Raise the topic's retention`;
        return { missing, resets };
      }
      const missing = `${this.name} now ends before offset ${wanted}, so it is not the log that was read. ` +
        "What that still held is gone, and this one is read from its start";
      return { missing, resets: resets + 1 };
    };
    this.position = { ...this.position, offset: EARLIEST, epoch: undefined };
  }

  #span(from: number, to: number): string {
    return `${to - from > 1 ? `offsets ${from} to ${to - 1}` : `offset ${from}`} of ${this.name}`;
  }

  #advance(change: Partial<Position>, missing?: string, records = new FetchedRecords()): void {
    const position = this.position = { ...this.position, ...change }, count = records.offsets.length;
    this.#hasReachedEnd = position.offset === this.end || (missing !== undefined && position.offset > this.end);
    const slice = (start: number, end: number) => {
      const reached = end < count ? { ...position, offset: records.offsets[end] } : position;
      return new KafkaBatch(this, reached, records, start, end, missing);
    };
    this.ahead.push(this.name, { count, bytes: records.size, timeOf: (index) => records.times[index], slice });
  }
}

class KafkaBatch implements MessageBatch {
  readonly partition: string;
  readonly size: number;
  readonly position: Value;
  readonly #place: { topic: string; partition: number };
  readonly #records: FetchedRecords;
  readonly #start: number;
  readonly #idPrefix: string;

  constructor(
    cursor: PartitionCursor,
    reached: Position,
    records: FetchedRecords,
    start: number,
    end: number,
    readonly missing?: string,
  ) {
    const { topic, partition } = cursor;
    this.partition = cursor.name;
    this.size = end - start;
    this.position = encodePosition(reached);
    this.#place = { topic, partition };
    this.#records = records;
    this.#start = start;
    // A topic that is made anew, or one of another cluster, has the same name and offsets.
    this.#idPrefix = [topic, reached.topicId?.slice(0, 8), reached.resets].filter(Boolean).join("~") + `-${partition}-`;
  }

  bodyOf(index: number): Uint8Array | null {
    return this.#records.bodyOf(this.#start + index);
  }

  idOf(index: number): string {
    return this.#idPrefix + this.idNumberOf(index);
  }

  idPrefixOf(): string {
    return this.#idPrefix;
  }

  idNumberOf(index: number): number {
    return this.#records.offsets[this.#start + index];
  }

  timeOf(index: number): number {
    return this.#records.times[this.#start + index];
  }

  keyOf(index: number): Uint8Array | undefined {
    return this.#records.keyOf(this.#start + index);
  }

  headerOf(index: number, name: string): string | undefined {
    return this.#records.headerOf(this.#start + index, name);
  }

  detailsOf(index: number): MessageDetails {
    const at = this.#start + index;
    return { ...this.#place, offset: this.#records.offsets[at], headers: this.#records.headersOf(at) };
  }
}
