// A queue gives its messages no number, and two of them may be alike in every byte. So a redelivery is recognised by
// counting: a batch that was committed and not acknowledged has left one copy of each of its messages in the queue, and
// just so many redelivered messages with those digests are passed over. Equal messages can stand in for each other.
// Whether a batch was acknowledged is told by its ticket (tickets.ts).

import { Buffer } from "node:buffer";
import type { Message } from "amqplib";
import { mix } from "../../util/hash.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { Positions } from "../../contracts/broker.ts";

/** The messages of one batch, be they new or passed over. */
interface Receipt {
  batch: number;
  ticket: string | null;
  /** As `pack` gives them. */
  digests: string;
  /** No acknowledgement has been sent for them, which only the process that took them knows. */
  isUnsent?: boolean;
}

/** A quorum queue changes these with each delivery. */
const COUNTERS = ["x-delivery-count", "x-acquired-count"];

/** A hash of 53 bits over all that a redelivery keeps, which is negative for a message without an id. It is stored. */
export function digestOf({ content, fields, properties }: Message): number {
  const { messageId, correlationId, timestamp, type, replyTo, headers } = properties;
  let text = `${fields.exchange}\0${fields.routingKey}\0${messageId}`;
  if (correlationId ?? timestamp ?? type ?? replyTo) text += `\0${correlationId}\0${timestamp}\0${type}\0${replyTo}`;
  for (const name in headers) {
    if (!COUNTERS.includes(name) && typeof headers[name] !== "object") text += `\0${name}\0${headers[name]}`;
  }
  let low = content.length, high = text.length;
  for (let index = -text.length; index < content.length; index++) {
    const unit = index < 0 ? text.charCodeAt(~index) : content[index];
    low = Math.imul(low ^ unit, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + unit, 0x85ebca77);
    high ^= high >>> 13;
  }
  const digest = (mix(high) >>> 11) * 2 ** 32 + (mix(low) >>> 0) + 1;
  return messageId ? digest : -digest;
}

export function hasId(digest: number): boolean {
  return digest > 0;
}

function pack(digests: number[]): string {
  return Buffer.from(new Float64Array(digests).buffer).toString("base64");
}

function unpack(digests: string): Float64Array {
  return new Float64Array(new Uint8Array(Buffer.from(digests, "base64")).buffer);
}

/** What a consumer has taken that the queue may still hold. Its stored form is the consumer's position. */
export class Receipts {
  /** Tells this consumer's queues from those of others. */
  readonly owner: string;
  /** How many messages were given in all. */
  count: number;
  #batch: number;
  #open: Receipt[];
  /** By digest, the number of copies in the queue that have been processed. */
  readonly #repeats = new Map<number, number>();
  /** The digests of processed messages that should be gone from the queue, and might not be. They are never passed over. */
  readonly #doubtful = new Set<number>();
  #lastClosed: Receipt[] = [];

  constructor(position: Value | undefined) {
    const stored = position as Fields | undefined;
    this.owner = stored?.get("owner") as string ?? crypto.randomUUID().slice(-12);
    this.count = stored?.get("count") as number ?? 0;
    this.#batch = stored?.get("batch") as number ?? 0;
    const open = stored?.get("open") as [string | null, string][] ?? [];
    this.#open = open.map(([ticket, digests]) => ({ batch: this.#batch, ticket, digests }));
    this.#expect(unpack(stored?.get("repeats") as string ?? ""));
  }

  /** The digests that the members other than `partition` have stored. */
  static ofOthers(positions: Positions, partition: string): Set<number> {
    const others = [...positions].filter(([name]) => name !== partition).map(([, position]) => new Receipts(position));
    for (const other of others) other.reopen(() => false);
    return new Set(others.flatMap((other) => [...other.#repeats.keys()]));
  }

  /**
   * The connection of the open batches is gone, so those that were not acknowledged come again. Where `wasAcknowledged`
   * can't tell, only an id shows that a message is no other one.
   */
  reopen(wasAcknowledged: (ticket: string | null) => boolean | undefined): void {
    for (const { digests } of this.#lastClosed.splice(0)) this.#doubt(unpack(digests));
    for (const { ticket, digests, isUnsent } of this.#open.splice(0)) {
      const isGone = isUnsent ? false : wasAcknowledged(ticket);
      if (!isGone) this.#expect(isGone === false ? unpack(digests) : unpack(digests).filter(hasId));
      if (isGone !== false) this.#doubt(unpack(digests));
    }
  }

  /** The expected messages may have left the queue after all. */
  expectOnlyIds(): void {
    const withoutIds = [...this.#repeats.keys()].filter((digest) => !hasId(digest));
    for (const digest of withoutIds) this.#repeats.delete(digest);
    this.#doubt(withoutIds);
  }

  #doubt(digests: Iterable<number>): void {
    for (const digest of digests) this.#doubtful.add(digest);
  }

  isDoubtful(digest: number): boolean {
    return this.#doubtful.has(digest);
  }

  get expectsRepeats(): boolean {
    return this.#repeats.size > 0;
  }

  #expect(digests: Float64Array): void {
    for (const digest of digests) this.#repeats.set(digest, (this.#repeats.get(digest) ?? 0) + 1);
  }

  /** Whether a redelivered message has been processed. If so, its copy is counted off. */
  countOff(digest: number): boolean {
    const copies = this.#repeats.get(digest);
    if (copies === 1) this.#repeats.delete(digest);
    else if (copies) this.#repeats.set(digest, copies - 1);
    return copies !== undefined;
  }

  /** How many of these, from the first on, `countOff` would pass over. */
  countLeading(digests: number[]): number {
    const met = new Map<number, number>();
    const isNew = (digest: number) =>
      met.set(digest, (met.get(digest) ?? 0) + 1).get(digest)! > (this.#repeats.get(digest) ?? 0);
    const index = digests.findIndex(isNew);
    return index < 0 ? digests.length : index;
  }

  /** The copies that have not come by now have expired, or gone to others. */
  expectNoMore(): void {
    if (this.#repeats.size > 0) this.#repeats.clear();
    if (this.#doubtful.size > 0) this.#doubtful.clear();
  }

  /** Opens a batch, and gives the position behind it. */
  add(digests: number[], given: number, ticket: string | null): Fields {
    this.count += given;
    this.#open.push({ batch: ++this.#batch, ticket, digests: pack(digests), isUnsent: true });
    const repeats = [...this.#repeats].flatMap(([digest, copies]) => new Array<number>(copies).fill(digest));
    return new Map<string, Value>([
      ["owner", this.owner],
      ["count", this.count],
      ["batch", this.#batch],
      ["open", this.#open.map(({ ticket, digests }) => [ticket, digests])],
      ["repeats", pack(repeats)],
    ]);
  }

  /** Closes the batches up to this one, once `acknowledge` has succeeded with their tickets. */
  async close(batch: number, acknowledge: (tickets: string[]) => Promise<void>): Promise<void> {
    const closing = this.#open.filter((receipt) => receipt.batch <= batch);
    for (const receipt of closing) receipt.isUnsent = false;
    await acknowledge(closing.flatMap(({ ticket }) => ticket ?? []));
    this.#open = this.#open.filter((receipt) => receipt.batch > batch);
    if (closing.length > 0) this.#lastClosed = closing;
  }
}

export function batchOf(position: Value | undefined): number {
  return (position as Fields).get("batch") as number;
}
