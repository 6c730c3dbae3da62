// The layout of a record batch: https://kafka.apache.org/documentation/#recordbatch. The client's own codec spends several
// buffers and big integers on each message, which costs as much as all that a flow does with it.

import { Buffer } from "node:buffer";

/** Where the fields of a batch's header lie. `length` counts the bytes after itself, and `crc` covers those after itself. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTime: 27,
  maxTime: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
};

export const MAGIC = 2;

/** The bits of `attributes`. `codec` is an index into `COMPRESSIONS`. */
export const BITS = { codec: 7, appendTime: 8, transactional: 16, control: 32 };

/** The header that carries a message's id, by which readers can tell a repeat. */
export const ID_HEADER = "sohara-id";

/** The client's codecs want a `Buffer`. It shares the memory. */
export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
