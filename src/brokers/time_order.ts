// The one order in which the partitions of a topic are read: next comes the partition whose next message is the oldest. That
// keeps each partition's own order, and depends only on the positions, so a resumed run goes on as an unbroken one would.

import type { MessageBatch, MessageDetails } from "../contracts/broker.ts";

/** A partition, and the time of its next message. */
interface Head {
  readonly partition: string;
  time: number;
}

/** A binary heap of partitions. */
export class OldestFirst<H extends Head> {
  readonly #heads: H[];

  constructor(heads: readonly H[]) {
    this.#heads = heads.toSorted((a, b) => precedes(a, b) ? -1 : 1);
  }

  get size(): number {
    return this.#heads.length;
  }

  get first(): H {
    return this.#heads[0];
  }

  /** The first partition has gone on to a message of this time. */
  advance(time: number): void {
    // On a busy topic most neighbours have one time, and ties are the costliest to compare.
    if (time === this.first.time) return;
    this.first.time = time;
    this.#siftDown(this.first);
  }

  removeFirst(): void {
    const last = this.#heads.pop()!;
    if (this.size > 0) this.#siftDown(last);
  }

  #siftDown(head: H): void {
    const heads = this.#heads;
    let at = 0;
    for (let child = 1; child < heads.length; child = 2 * at + 1) {
      if (child + 1 < heads.length && precedes(heads[child + 1], heads[child])) child++;
      if (precedes(head, heads[child])) break;
      heads[at] = heads[child];
      at = child;
    }
    heads[at] = head;
  }
}

function precedes(a: Head, b: Head): boolean {
  return a.time === b.time ? a.partition < b.partition : a.time < b.time;
}

/** Merges what one `take` has given. A batch that tells of missing messages stays by itself. */
export function inTimeOrder(batches: readonly MessageBatch[]): MergedBatch[] {
  const groups: MessageBatch[][] = [];
  for (const [at, batch] of batches.entries()) {
    if (at === 0 || batch.missing || batches[at - 1].missing) groups.push([]);
    groups.at(-1)!.push(batch);
  }
  return groups.map((parts) => new MergedBatch(parts));
}

/** The messages of several batches as one, which is decoded at once however finely they alternate. The parts have the positions. */
export class MergedBatch implements MessageBatch {
  readonly partition: string;
  readonly missing?: string;
  readonly size: number;
  /** For each message, the number of its part and its index there. */
  readonly #partNumbers: Int32Array;
  readonly #indexes: Int32Array;

  constructor(readonly parts: readonly MessageBatch[]) {
    ({ partition: this.partition, missing: this.missing } = parts[0]);
    this.size = parts.reduce((sum, { size }) => sum + size, 0);
    this.#partNumbers = new Int32Array(this.size);
    this.#indexes = new Int32Array(this.size);
    this.#merge();
  }

  #merge(): void {
    const { parts } = this, filled = parts.keys().filter((number) => parts[number].size > 0);
    const heads = new OldestFirst(Array.from(
      Map.groupBy(filled, (number) => parts[number].partition),
      ([partition, [number, ...later]]) => ({ partition, time: parts[number].timeOf(0), number, later, index: 0 }),
    ));
    for (let at = 0; at < this.size; at++) {
      const head = heads.first;
      this.#partNumbers[at] = head.number;
      this.#indexes[at] = head.index++;
      if (head.index === parts[head.number].size) [head.number, head.index] = [head.later.shift() ?? -1, 0];
      if (head.number < 0) heads.removeFirst();
      else if (heads.size > 1) heads.advance(parts[head.number].timeOf(head.index));
    }
  }

  /** The number of the part that a message comes from. Without messages it is the first. */
  partNumberOf(index: number): number {
    return this.#partNumbers[index] ?? 0;
  }

  bodyOf(index: number): Uint8Array | null {
    return this.#partOf(index).bodyOf(this.#indexes[index]);
  }

  idOf(index: number): string {
    return this.#partOf(index).idOf(this.#indexes[index]);
  }

  idPrefixOf(index: number): string | undefined {
    return this.#partOf(index).idPrefixOf?.(this.#indexes[index]);
  }

  idNumberOf(index: number): number | undefined {
    return this.#partOf(index).idNumberOf?.(this.#indexes[index]);
  }

  timeOf(index: number): number {
    return this.#partOf(index).timeOf(this.#indexes[index]);
  }

  keyOf(index: number): Uint8Array | string | undefined {
    return this.#partOf(index).keyOf(this.#indexes[index]);
  }

  headerOf(index: number, name: string): string | undefined {
    return this.#partOf(index).headerOf(this.#indexes[index], name);
  }

  detailsOf(index: number): MessageDetails {
    return this.#partOf(index).detailsOf(this.#indexes[index]);
  }

  #partOf(index: number): MessageBatch {
    return this.parts[this.#partNumbers[index]];
  }
}
