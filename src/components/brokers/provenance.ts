import { BASE64, shownBytes } from "../../brokers/shown_bytes.ts";
import type { MessageBatch } from "../../contracts/broker.ts";
import type { BareProvenance, Provenance } from "../../data/lineage.ts";
import type { Fields, Value } from "../../data/value.ts";
import { traceOf } from "../../messaging/trace_context.ts";
import { RecordError } from "../../util/errors.ts";

/** Says how many events have led to a message, so that a loop through a broker meets the hop limit. */
export const HOPS_HEADER = "sohara-hops";

/** What the messages of a batch share. `common` lies under each one's own metadata. */
export interface MessageOrigin {
  batch: MessageBatch;
  source: string;
  partitionOf?: (index: number) => string;
  common?: Fields;
}

/** What a sink asks of every record is at hand, and the rest is worked out on demand. */
export class BareMessageProvenance implements BareProvenance {
  readonly hops: number;
  readonly trace?: string;
  readonly prefix?: string;
  readonly number?: number;

  constructor(readonly origin: MessageOrigin, readonly index: number, readonly path?: readonly number[]) {
    const { batch } = origin,
      hops = batch.headerOf(index, HOPS_HEADER),
      traceparent = batch.headerOf(index, "traceparent");
    this.hops = hops !== undefined && /^\d{1,3}$/.test(hops) ? Number(hops) : 0;
    if (traceparent) this.trace = traceOf({ traceparent, tracestate: batch.headerOf(index, "tracestate") });
    this.prefix = batch.idPrefixOf?.(index);
    this.number = batch.idNumberOf?.(index);
  }

  get source(): string {
    return this.origin.source;
  }

  get position(): string {
    return positionOf(this.origin.batch.idOf(this.index));
  }

  get timestamp(): number {
    return this.origin.batch.timeOf(this.index);
  }

  get partition(): string | undefined {
    return this.origin.partitionOf?.(this.index);
  }
}

/**
 * Where a record of a message came from. Its `metadata` is decoded whenever something reads or copies it. To keep that for
 * a whole batch would cost the garbage collector more.
 */
export class MessageProvenance implements Provenance {
  /** One getter for all, as an object with a getter of its own is many times as slow to make and to read. */
  static readonly #METADATA = {
    enumerable: true,
    get(this: MessageProvenance): Fields {
      return metadataOf(this.#origin, this.#index);
    },
  };

  readonly source: string;
  readonly position: string;
  readonly timestamp: number;
  readonly hops: number;
  readonly trace?: string;
  readonly partition?: string;
  declare readonly metadata: Fields;
  readonly #origin: MessageOrigin;
  readonly #index: number;

  constructor(origin: MessageOrigin, index: number, readonly path?: readonly number[]) {
    const bare = new BareMessageProvenance(origin, index);
    ({ source: this.source, position: this.position, timestamp: this.timestamp } = bare);
    ({ hops: this.hops, trace: this.trace, partition: this.partition } = bare);
    this.#origin = origin;
    this.#index = index;
    Object.defineProperty(this, "metadata", MessageProvenance.#METADATA);
  }

  messageKey(): string | undefined {
    const key = this.#origin.batch.keyOf(this.#index);
    return key === undefined ? undefined : shownKey(key);
  }
}

/** In the id of an event the last colon ends the trigger's name, and in that of a record a slash begins the path. */
export function positionOf(id: string): string {
  return /[:/%]/.test(id) ? id.replace(/[:/%]/g, encodeURIComponent) : id;
}

function metadataOf({ batch, common }: MessageOrigin, index: number): Fields {
  const { topic, partition, offset, headers, others } = batch.detailsOf(index), key = batch.keyOf(index);
  const metadata: Fields = common ? new Map(common) : new Map(), byName: Fields = new Map();
  metadata.set("topic", topic).set("headers", byName);
  if (partition !== undefined) metadata.set("partition", partition);
  if (offset !== undefined) metadata.set("offset", offset);
  if (key !== undefined) metadata.set("key", shownKey(key));
  if (batch.bodyOf(index) === null) metadata.set("tombstone", true);
  for (const [name, value] of headers) byName.set(name, shown(value));
  for (const name in others) if (others[name] !== undefined) metadata.set(name, others[name]);
  return metadata;
}

function shown(value: Uint8Array | Value): Value {
  return value instanceof Uint8Array ? shownBytes(value) : value;
}

/** Text that only looks like Base64 is given in Base64 too, so that `sentKey` gives back the same bytes for every key. */
function shownKey(key: Uint8Array | string): string {
  const text = shown(key) as string;
  if (!text.startsWith(BASE64)) return text;
  return BASE64 + (typeof key === "string" ? new TextEncoder().encode(key) : key).toBase64();
}

export function sentKey(text: string): string | Uint8Array {
  try {
    return text.startsWith(BASE64) ? Uint8Array.fromBase64(text.slice(BASE64.length)) : text;
  } catch (cause) {
    throw new RecordError(`a key that begins with "${BASE64}" must go on with its bytes in Base64`, { cause });
  }
}
