import { compressionsAlgorithms, crc32c } from "@platformatic/kafka";
import { decodeLeniently, viewOf } from "../../bytes/bytes.ts";
import { messageOf } from "../../util/errors.ts";
import { COMPRESSIONS } from "./options.ts";
import { asBuffer, AT, BITS, MAGIC } from "./record_batch.ts";

/** Reads the zigzag varints of records, and the bytes that they give the length of. */
class Fields {
  constructor(readonly bytes: Uint8Array, public at: number) {}

  number(): number {
    const { bytes } = this, first = bytes[this.at++];
    if (first < 0x80) return first >>> 1 ^ -(first & 1);
    // Halving as it goes keeps all 53 bits of a time.
    let half = (first & 0x7f) >>> 1;
    for (let scale = 64, byte = first; byte >= 0x80; scale *= 128) half += ((byte = bytes[this.at++]) & 0x7f) * scale;
    return first & 1 ? -half - 1 : half;
  }

  view(): Uint8Array | null {
    const length = this.number();
    return length < 0 ? null : this.bytes.subarray(this.at, this.at += length);
  }

  /** Gives the length. */
  skip(): number {
    const length = this.number();
    if (length > 0) this.at += length;
    return length;
  }
}

/** Neighbouring messages of a partition, by column. The rest stays in the fetched bytes until it is wanted. */
export class FetchedRecords {
  readonly offsets: number[] = [];
  readonly times: number[] = [];
  readonly #sources: Uint8Array[] = [];
  readonly #keyStarts: number[] = [];
  readonly #headerStarts: number[] = [];
  /** Has a bit for the length of each header's name, so that most searches for one that is absent end at once. */
  #nameLengths = 0;
  /** How many bytes it holds on to. */
  size = 0;

  /** Adds the messages of a batch whose offsets are at least `from` and less than `to`. If it throws, it adds none. */
  add(batch: Uint8Array, from: number, to: number): void {
    const header = viewOf(batch), before = this.offsets.length;
    if (crc32c(batch.subarray(AT.attributes)) !== header.getUint32(AT.crc)) throw new Error("its checksum is wrong");
    const bytes = unpack(batch.subarray(AT.records), header.getInt16(AT.attributes) & BITS.codec);
    if (this.#read(header, bytes, from, to)) return void (this.size += bytes.length);
    const columns = [this.offsets, this.times, this.#sources, this.#keyStarts, this.#headerStarts];
    for (const column of columns) column.length = before;
    throw new Error("the lengths of its messages are wrong");
  }

  #read(header: DataView, bytes: Uint8Array, from: number, to: number): boolean {
    const fields = new Fields(bytes, 0), baseOffset = int64(header, AT.baseOffset);
    const isAppendTime = header.getInt16(AT.attributes) & BITS.appendTime;
    const baseTime = int64(header, isAppendTime ? AT.maxTime : AT.baseTime);
    for (let count = header.getInt32(AT.count); count > 0; count--) {
      const length = fields.number(), end = fields.at++ + length;
      if (!(length > 0 && end <= bytes.length)) return false;
      const timeDelta = fields.number(), offset = baseOffset + fields.number();
      if (offset >= from && offset < to) {
        this.offsets.push(offset);
        this.times.push(isAppendTime ? baseTime : baseTime + timeDelta);
        this.#sources.push(bytes);
        this.#keyStarts.push(fields.at);
        fields.skip();
        fields.skip();
        this.#headerStarts.push(fields.at);
        if (!(fields.at < end)) return false;
        for (let left = fields.number(); left > 0 && fields.at < end; left--) {
          this.#nameLengths |= 1 << fields.skip();
          fields.skip();
        }
      }
      fields.at = end;
    }
    return true;
  }

  /** Views that were made at the fetch would outlive the young generation, which costs the collector dearly. */
  bodyOf(index: number): Uint8Array | null {
    const fields = new Fields(this.#sources[index], this.#keyStarts[index]);
    fields.skip();
    return fields.view();
  }

  keyOf(index: number): Uint8Array | undefined {
    return new Fields(this.#sources[index], this.#keyStarts[index]).view() ?? undefined;
  }

  headersOf(index: number): [string, Uint8Array | null][] {
    const fields = new Fields(this.#sources[index], this.#headerStarts[index]);
    return Array.from({ length: fields.number() }, () => [textOf(fields.view()) ?? "", fields.view()]);
  }

  /** Of several headers with this name, in any case, it gives the last. */
  headerOf(index: number, name: string): string | undefined {
    if ((this.#nameLengths & 1 << name.length) === 0) return undefined;
    const bytes = this.#sources[index], fields = new Fields(bytes, this.#headerStarts[index]);
    let found: Uint8Array | null = null;
    for (let count = fields.number(); count > 0; count--) {
      const length = fields.number(), start = fields.at;
      fields.at += length;
      if (length === name.length && spells(bytes, start, name)) found = fields.view();
      else fields.skip();
    }
    return textOf(found);
  }
}

function spells(bytes: Uint8Array, start: number, name: string): boolean {
  for (let at = 0; at < name.length; at++) {
    const byte = bytes[start + at];
    if ((byte >= 0x41 && byte <= 0x5a ? byte + 0x20 : byte) !== name.charCodeAt(at)) return false;
  }
  return true;
}

function textOf(bytes: Uint8Array | null): string | undefined {
  return bytes ? decodeLeniently(bytes, 0, bytes.length) : undefined;
}

function int64(view: DataView, at: number): number {
  return view.getInt32(at) * 2 ** 32 + view.getUint32(at + 4);
}

function unpack(bytes: Uint8Array, codec: number): Uint8Array {
  if (codec === 0 || bytes.length === 0) return bytes;
  if (!COMPRESSIONS[codec]) throw new Error("its compression is unknown");
  const { buffer, byteOffset, length } = compressionsAlgorithms[COMPRESSIONS[codec]].decompressSync(asBuffer(bytes));
  // Views of a plain array are quicker to make than those of a `Buffer`.
  return new Uint8Array(buffer, byteOffset, length);
}

export interface AbortedTransaction {
  producerId: number;
  firstOffset: number;
}

export interface Read {
  records: FetchedRecords;
  /** The offset to fetch next. It is also past what is no message: markers, aborted messages and compacted ones. */
  next: number;
  /** The epoch of the leader that wrote all that was read. */
  epoch?: number;
  /** Why the first batch could not be read. There are no records, and `next` is past it if its end is known. */
  damage?: string;
}

/**
 * Reads the committed messages from `from` up to `to` out of what a fetch gave for a partition, which may end in part of a
 * batch. It stops early at another epoch, at a damaged batch, and once it holds `budget` bytes.
 */
export function readBatches(
  bytes: Uint8Array,
  aborted: readonly AbortedTransaction[],
  { from, to, budget }: { from: number; to: number; budget: number },
): Read {
  const read: Read = { records: new FetchedRecords(), next: from }, view = viewOf(bytes);
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset), aborting = new Set<number>();
  for (let at = 0, end; at + AT.magic < bytes.length && read.next < to && read.records.size < budget; at = end) {
    end = at + AT.leaderEpoch + view.getInt32(at + AT.length);
    if (end > bytes.length) break;
    if (bytes[at + AT.magic] !== MAGIC || end < at + AT.records) {
      return read.next > from ? read : { ...read, damage: "it is damaged, or in the format of Kafka before 0.11" };
    }
    const next = int64(view, at + AT.baseOffset) + view.getInt32(at + AT.lastOffsetDelta) + 1;
    const attributes = view.getInt16(at + AT.attributes), epoch = view.getInt32(at + AT.leaderEpoch);
    if (read.next > from && epoch !== read.epoch) break;
    const producerId = attributes & BITS.transactional ? int64(view, at + AT.producerId) : -1;
    while (upcoming.length && upcoming.at(-1)!.firstOffset < next) aborting.add(upcoming.pop()!.producerId);
    if (attributes & BITS.control) {
      if (isAbortMarker(bytes.subarray(at, end))) aborting.delete(producerId);
    } else if (!aborting.has(producerId)) {
      try {
        read.records.add(bytes.subarray(at, end), from, to);
      } catch (error) {
        if (read.next > from) break;
        return { ...read, next: Math.min(next, to), epoch, damage: messageOf(error) };
      }
    }
    if (next > from) Object.assign(read, { next: Math.min(next, to), epoch });
  }
  return read;
}

/** A marker's key is a version and a type, of two bytes each. Compaction may leave its batch empty. */
function isAbortMarker(batch: Uint8Array): boolean {
  if (viewOf(batch).getInt32(AT.count) === 0) return false;
  const fields = new Fields(batch, AT.records);
  fields.number();
  fields.at++;
  fields.number();
  fields.number();
  return viewOf(fields.view()!).getInt16(2) === 0;
}
