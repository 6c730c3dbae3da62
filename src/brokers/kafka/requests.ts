// Fetch and Produce, with record batches left as bytes: https://kafka.apache.org/protocol#The_Messages_Fetch.

import { createAPI, fetchV11, fetchV13, produceV7, type Reader, Writer } from "@platformatic/kafka";
import { READ_COMMITTED, type Topic } from "./cluster.ts";
import { type KafkaConnection, REQUEST_TIMEOUT } from "./connection.ts";
import { refusal } from "./errors.ts";
import { asBuffer } from "./record_batch.ts";
import type { AbortedTransaction } from "./record_reader.ts";

/** A broker gives its first batch whole even if that is larger, so no message is too large to be read. */
const FETCH_BYTES = 2 ** 22, LEAST_PARTITION_BYTES = 2 ** 16;
/** The partitions that are read share this, as some of each is kept in memory to merge them. */
const SHARED_BYTES = 2 ** 23;
/** How long a broker holds a fetch that finds nothing. A partition that is assigned meanwhile waits that long. */
const FETCH_WAIT = 250;

export interface Fetched {
  partition: number;
  errorCode: number;
  /** Where the messages end that can be read. */
  end: number;
  aborted: AbortedTransaction[];
  bytes: Uint8Array;
  /** The log is no longer the one that was read, from this offset on. */
  divergesAt?: number;
}

/** Version 13 is `flexible`: it has compact lengths and tagged fields, and it names a topic by its id. */
function readFetched(reader: Reader, isFlexible: boolean): Fetched {
  const partition = reader.readInt32(), errorCode = reader.readInt16();
  const [, end] = [reader.readInt64(), Number(reader.readInt64()), reader.readInt64()];
  const readAborted = () => ({ producerId: Number(reader.readInt64()), firstOffset: Number(reader.readInt64()) });
  const aborted = reader.readArray(readAborted, isFlexible, isFlexible);
  reader.readInt32();
  const { buffer, byteOffset, length } = reader.readBytes(isFlexible);
  const fetched: Fetched = { partition, errorCode, end, aborted, bytes: new Uint8Array(buffer, byteOffset, length) };
  for (let count = isFlexible ? reader.readUnsignedVarInt() : 0; count > 0; count--) {
    const tag = reader.readUnsignedVarInt(), size = reader.readUnsignedVarInt();
    if (tag === 0) fetched.divergesAt = Number(reader.peekInt64(reader.position + 4));
    reader.skip(size);
  }
  return fetched;
}

function fetchApi(isFlexible: boolean) {
  const { api, createRequest } = isFlexible ? fetchV13 : fetchV11;
  const parse = (_id: number, _key: number, _version: number, reader: Reader) => {
    const [, errorCode] = [reader.readInt32(), reader.readInt16(), reader.readInt32()];
    const readTopic = () => {
      isFlexible ? reader.readUUID() : reader.readString(false);
      return reader.readArray(() => readFetched(reader, isFlexible), isFlexible, false);
    };
    return { errorCode, partitions: reader.readArray(readTopic, isFlexible, isFlexible).flat() };
  };
  return createAPI(api.key, api.version, createRequest, parse, isFlexible, isFlexible);
}

const FETCH_BY_ID = fetchApi(true), FETCH_BY_NAME = fetchApi(false);

/** `epoch` is that of the last batch that was read. Earlier partitions are served first. `count` are read in all. */
export async function fetch(
  connection: KafkaConnection,
  topic: Topic,
  wanted: readonly { partition: number; offset: number; epoch?: number }[],
  count: number,
): Promise<Fetched[]> {
  const partitions = wanted.map(({ partition, offset, epoch = -1 }) => ({
    partition,
    // A leader that does not know that it was replaced then refuses, where it would call our offset out of range.
    currentLeaderEpoch: topic.id ? Math.max(topic.epochs[partition], epoch) : -1,
    fetchOffset: BigInt(offset),
    lastFetchedEpoch: epoch,
    logStartOffset: -1n,
    partitionMaxBytes: Math.max(LEAST_PARTITION_BYTES, Math.min(SHARED_BYTES / count | 0, FETCH_BYTES)),
  }));
  const topics = [{ topicId: topic.id ?? topic.name, partitions }], api = topic.id ? FETCH_BY_ID : FETCH_BY_NAME;
  const { response } = await connection.attempt(api, FETCH_WAIT, 1, FETCH_BYTES, READ_COMMITTED, 0, -1, topics, [], "");
  if (response.errorCode) throw refusal(response.errorCode, `read "${topic.name}"`);
  return response.partitions;
}

export interface PartitionBatch {
  topic: string;
  partition: number;
  bytes: Uint8Array;
}

const ALL_REPLICAS = -1;

function produceRequest(batches: readonly PartitionBatch[]): Writer {
  const writeBatch = (writer: Writer, { partition, bytes }: PartitionBatch) =>
    writer.appendInt32(partition).appendBytes(asBuffer(bytes), false);
  const writeTopic = (writer: Writer, [topic, own]: [string, PartitionBatch[]]) =>
    writer.appendString(topic, false).appendArray(own, writeBatch, false, false);
  // The broker gives up waiting for its replicas before we give up waiting for it.
  return Writer.create().appendString(null, false).appendInt16(ALL_REPLICAS).appendInt32(REQUEST_TIMEOUT * 2 / 3)
    .appendArray([...Map.groupBy(batches, ({ topic }) => topic)], writeTopic, false, false);
}

const PRODUCE = createAPI(produceV7.api.key, 7, produceRequest, produceV7.parseResponse, false, false);

/** Takes at most one batch for each partition, and gives the error code of each, which is 0 once all replicas have it. */
export async function produce(connection: KafkaConnection, batches: readonly PartitionBatch[]): Promise<number[]> {
  const { response } = await connection.attempt(PRODUCE, batches);
  const codes = new Map<string, number>();
  for (const { name, partitionResponses } of response.responses) {
    for (const { index, errorCode } of partitionResponses) codes.set(`${name}/${index}`, errorCode);
  }
  return batches.map(({ topic, partition }) => codes.get(`${topic}/${partition}`) ?? -1);
}
