import { compressionsAlgorithms, crc32c } from "@platformatic/kafka";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { OutgoingMessage } from "../../contracts/broker.ts";
import { bytesOfShown } from "../shown_bytes.ts";
import { type Compression, COMPRESSIONS } from "./options.ts";
import { asBuffer, AT, ID_HEADER, MAGIC } from "./record_batch.ts";

/** What lets a broker recognise a batch that it has already taken. */
export interface Sequence {
  producerId: bigint;
  producerEpoch: number;
  /** The number of the next message, which wraps at 2 ** 31. */
  next: number;
}

const MOST_VARINT_BYTES = 5;

/** Writes record batches, through buffers that it uses again. */
export class RecordWriter {
  readonly #batch = new ByteWriter(2 ** 16);
  readonly #text = new ByteWriter();
  /** The encoded headers of the last message, up to the value of its id. */
  readonly #headerBytes = new ByteWriter();
  #headers: OutgoingMessage["headers"] | null = null;

  constructor(readonly compression: Compression) {}

  /** Encodes the first of the messages at `indexes` that fit into `limit` bytes before compression, and at least one. `time` is for those that have none. */
  write(
    messages: readonly OutgoingMessage[],
    indexes: ArrayLike<number>,
    { limit, time, sequence }: { limit: number; time: number; sequence: Sequence },
  ): { bytes: Uint8Array; count: number } {
    const out = this.#batch;
    out.at = AT.records;
    const now = Math.floor(time), baseTime = messages[indexes[0]].time ?? now;
    let count = 0, maxTime = baseTime;
    for (; count < indexes.length; count++) {
      const start = out.at, message = messages[indexes[count]], own = message.time ?? now;
      this.#writeRecord(message, count, own - baseTime);
      if (out.at > limit && count > 0) {
        out.at = start;
        break;
      }
      if (own > maxTime) maxTime = own;
    }
    if (this.compression !== "none") {
      const records = asBuffer(out.written().subarray(AT.records));
      const packed = compressionsAlgorithms[this.compression].compressSync(records);
      out.at = AT.records;
      out.append(packed);
    }
    this.#writeHeader(count, baseTime, maxTime, sequence);
    return { bytes: out.written().slice(), count };
  }

  #writeHeader(count: number, baseTime: number, maxTime: number, { producerId, producerEpoch, next }: Sequence): void {
    const { view, bytes, at } = this.#batch;
    view.setBigInt64(AT.baseOffset, 0n);
    view.setInt32(AT.length, at - AT.leaderEpoch);
    view.setInt32(AT.leaderEpoch, -1);
    view.setInt8(AT.magic, MAGIC);
    view.setInt16(AT.attributes, COMPRESSIONS.indexOf(this.compression));
    view.setInt32(AT.lastOffsetDelta, count - 1);
    view.setBigInt64(AT.baseTime, BigInt(baseTime));
    view.setBigInt64(AT.maxTime, BigInt(maxTime));
    view.setBigInt64(AT.producerId, producerId);
    view.setInt16(AT.producerEpoch, producerEpoch);
    view.setInt32(AT.baseSequence, next);
    view.setInt32(AT.count, count);
    view.setUint32(AT.crc, crc32c(bytes.subarray(AT.attributes, at)));
  }

  #writeRecord({ key, body, headers, id }: OutgoingMessage, offsetDelta: number, timeDelta: number): void {
    const out = this.#batch, text = this.#text;
    if (headers !== this.#headers) this.#encodeHeaders(headers);
    text.at = 0;
    if (typeof key === "string") text.text(key);
    else if (key) text.append(key);
    const keyLength = key === undefined ? -1 : text.at, bodyLength = body ? body.length : -1;
    // The attributes take a byte. An id is ASCII.
    const length = 1 + varlongSize(timeDelta) + varintSize(offsetDelta) + fieldSize(keyLength) + fieldSize(bodyLength) +
      this.#headerBytes.at +
      fieldSize(id.length);
    out.reserve(MOST_VARINT_BYTES + length);
    writeVarint(out, length);
    out.bytes[out.at++] = 0;
    writeVarlong(out, timeDelta);
    writeVarint(out, offsetDelta);
    writeVarint(out, keyLength);
    if (keyLength > 0) out.copyBytes(text.view, 0, keyLength);
    writeVarint(out, bodyLength);
    if (body) out.append(body);
    out.copyBytes(this.#headerBytes.view, 0, this.#headerBytes.at);
    writeVarint(out, id.length);
    out.text(id);
  }

  #encodeHeaders(headers: OutgoingMessage["headers"]): void {
    const out = this.#headerBytes, text = this.#text;
    const entries = Object.entries(headers ?? {}).filter(([name]) => name !== ID_HEADER);
    this.#headers = headers;
    out.at = 0;
    writeVarint(out, entries.length + 1);
    for (const field of [...entries.flatMap(([name, value]) => [name, bytesOfShown(value) ?? value]), ID_HEADER]) {
      text.at = 0;
      if (typeof field === "string") text.text(field);
      else text.append(field);
      writeVarint(out, text.at);
      out.copyBytes(text.view, 0, text.at);
    }
  }
}

function varintSize(number: number): number {
  return (38 - Math.clz32(number << 1 ^ number >> 31 | 1)) / 7 | 0;
}

function fieldSize(length: number): number {
  return length < 0 ? 1 : varintSize(length) + length;
}

/** It may write into the padding, so it needs no room reserved. */
function writeVarint(out: ByteWriter, number: number): void {
  const { bytes } = out;
  let rest = (number << 1 ^ number >> 31) >>> 0;
  for (; rest >= 0x80; rest >>>= 7) bytes[out.at++] = rest | 0x80;
  bytes[out.at++] = rest;
}

/** Two times may be more than 32 bits apart, so this does without shifts. */
function zigzag(number: number): number {
  return number < 0 ? -2 * number - 1 : 2 * number;
}

function varlongSize(number: number): number {
  let size = 1;
  for (let rest = zigzag(number); rest >= 0x80; rest /= 0x80) size++;
  return size;
}

function writeVarlong(out: ByteWriter, number: number): void {
  let rest = zigzag(number);
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) out.bytes[out.at++] = rest & 0x7f | 0x80;
  out.bytes[out.at++] = rest;
}
