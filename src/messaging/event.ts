import { ByteWriter, decodeText } from "../bytes/bytes.ts";
import type { Host } from "../contracts/context.ts";
import { RecordError } from "../util/errors.ts";
import { writeJson } from "../data/json_write.ts";
import type { Provenance } from "../data/lineage.ts";
import { StoreVersionError } from "../contracts/store.ts";
import type { Fields, Value } from "../data/value.ts";

// An event is one entry of a log. Stores of earlier releases hold this form, so a change needs a new FORM.
//
//   form (1 byte) | hops (1) | time (8) | wait (4) | the lengths of three texts (4 each) | those texts | records
//
// Numbers are little-endian. The texts are the trigger, the trace and the metadata. That is an object and the records
// are lines, both in the codec's form of JSON. The two highest bits of the wait are flags.

const FORM = 1;
const TIME_AT = 2, WAIT_AT = 10, LENGTHS_AT = 14, TEXTS_AT = 26;
const KEEPS_REPLY = 1 << 30, TAKES_REJECTS = 1 << 31, LONGEST_WAIT = KEEPS_REPLY - 1;
const LF = 0x0a;

const timeBytes = new DataView(new ArrayBuffer(8));

/** A chain of events this long is taken to be an endless loop. */
const MAX_HOPS = 32;

/**
 * The `traceparent` of an event that reports on the server itself, such as a log entry, and of all that it causes.
 * These events produce no telemetry, or a `log` trigger would fire on its own entries for ever.
 */
export const TELEMETRY_TRACE = "00-ec400000000000000000000000000000-ec40000000000000-00";

export function isTelemetry(cause: Cause): boolean {
  return !!cause.hops && cause.trace === TELEMETRY_TRACE;
}

/** What an event inherits from the one that led to it. */
export type Cause = Pick<Provenance, "hops" | "trace">;

export interface EventHead extends Cause {
  time: number;
  /** For how many milliseconds a caller waits for it to end. */
  waitFor?: number;
  /** How it ends is to be stored, for repeats of its request. */
  keepsReply?: boolean;
  /** See `Submission`. */
  takesRejects?: boolean;
  /** In a flow's own log, the trigger that it is for. */
  trigger?: string;
  /** Text is that of a JSON object. */
  metadata?: Fields | string;
}

/** The cause of the record's event. A record that a step made belongs to the events that are being processed. */
export function causeOf(provenance: Provenance, host: Host): Cause {
  return provenance.hops === undefined ? host.cause : provenance;
}

/** The cause of an event that this record leads to. It throws a `RecordError` at the hop limit. */
export function causedBy(provenance: Provenance, host: Host): Cause {
  return causeAfter(causeOf(provenance, host));
}

/** Without `hops`, no event came before. */
export function causeAfter({ hops = -1, trace }: Cause): Cause {
  if (hops < MAX_HOPS) return { hops: hops + 1, trace };
  throw new RecordError(
    `${MAX_HOPS} events have each led to the next, which is the hop limit. ` +
      "A flow that triggers itself needs a `when` that ends the chain",
  );
}

/** Writes events one after another into one buffer. */
export class EventWriter {
  /** Between `begin` and `end`, records are written here, each as a line. */
  readonly out: ByteWriter;
  readonly #ends: number[] = [];

  constructor(capacity = 1024) {
    this.out = new ByteWriter(capacity);
  }

  /** Drops whatever a `begin` without an `end` has left. */
  begin(head: EventHead): void {
    const { time, waitFor = 0, hops = 0, trigger = "", trace = "", metadata = "" } = head;
    const flags = (head.keepsReply ? KEEPS_REPLY : 0) | (head.takesRejects ? TAKES_REJECTS : 0);
    const { out } = this, start = out.at = this.#ends.at(-1) ?? 0;
    out.reserve(TEXTS_AT);
    out.bytes[start] = FORM;
    out.bytes[start + 1] = Math.min(hops, 0xff);
    out.view.setFloat64(start + TIME_AT, time, true);
    out.view.setUint32(start + WAIT_AT, Math.min(waitFor, LONGEST_WAIT) | flags, true);
    out.at += TEXTS_AT;
    this.#text(trigger, start + LENGTHS_AT);
    this.#text(trace, start + LENGTHS_AT + 4);
    this.#text(metadata, start + LENGTHS_AT + 8);
  }

  end(): void {
    this.#ends.push(this.out.at);
  }

  add(head: EventHead, records: readonly Value[] | Uint8Array): this {
    const { out } = this;
    this.begin(head);
    if (records instanceof Uint8Array) {
      out.append(records);
      if (records.length > 0 && records[records.length - 1] !== LF) out.byte(LF);
    } else {
      for (const record of records) {
        writeJson(out, record, true);
        out.byte(LF);
      }
    }
    this.end();
    return this;
  }

  entries(): Uint8Array[] {
    return this.#ends.map((end, index) => this.out.bytes.subarray(index === 0 ? 0 : this.#ends[index - 1], end));
  }

  #text(text: Fields | string, lengthAt: number): void {
    const { out } = this, start = out.at;
    if (typeof text === "string") out.text(text);
    else writeJson(out, text, true);
    out.view.setUint32(lengthAt, out.at - start, true);
  }
}

/** An entry of a log, of which each part is decoded when it is asked for. */
export class StoredEvent {
  readonly #traceAt: number;
  readonly #metadataAt: number;
  readonly #recordsAt: number;
  #trigger?: string;
  #trace?: string | null;

  /** `position` identifies it among the events of its trigger. */
  constructor(readonly bytes: Uint8Array, readonly position: number | string) {
    if (bytes[0] !== FORM) {
      throw new StoreVersionError("a newer release of Sohara stored this event; upgrade to read it");
    }
    this.#traceAt = TEXTS_AT + this.#length(LENGTHS_AT);
    this.#metadataAt = this.#traceAt + this.#length(LENGTHS_AT + 4);
    this.#recordsAt = this.#metadataAt + this.#length(LENGTHS_AT + 8);
  }

  get hops(): number {
    return this.bytes[1];
  }

  get time(): number {
    // A view of each event would cost more than copying the eight bytes.
    for (let at = 0; at < 8; at++) timeBytes.setUint8(at, this.bytes[TIME_AT + at]);
    return timeBytes.getFloat64(0, true);
  }

  /** When its caller gives up, or 0 if it has none. */
  get awaitedUntil(): number {
    const wait = this.#length(WAIT_AT) & LONGEST_WAIT;
    return wait && this.time + wait;
  }

  get keepsReply(): boolean {
    return (this.#length(WAIT_AT) & KEEPS_REPLY) !== 0;
  }

  get takesRejects(): boolean {
    return (this.#length(WAIT_AT) & TAKES_REJECTS) !== 0;
  }

  get trigger(): string {
    return this.#trigger ??= decodeText(this.bytes, TEXTS_AT, this.#traceAt);
  }

  get trace(): string | undefined {
    if (this.#trace !== undefined) return this.#trace ?? undefined;
    return this.#metadataAt > this.#traceAt ? decodeText(this.bytes, this.#traceAt, this.#metadataAt) : undefined;
  }

  /** Replaces the stored trace context, for its records and the events that they cause. */
  set trace(trace: string | undefined) {
    this.#trace = trace ?? null;
  }

  /** Empty if it has none. */
  get metadata(): Uint8Array {
    return this.bytes.subarray(this.#metadataAt, this.#recordsAt);
  }

  get records(): Uint8Array {
    return this.bytes.subarray(this.#recordsAt);
  }

  /** Whether it has more than one record. */
  get hasSeveral(): boolean {
    const end = this.bytes.indexOf(LF, this.#recordsAt);
    return end >= 0 && end < this.bytes.length - 1;
  }

  #length(at: number): number {
    const { bytes } = this;
    return bytes[at] | bytes[at + 1] << 8 | bytes[at + 2] << 16 | bytes[at + 3] << 24;
  }
}
