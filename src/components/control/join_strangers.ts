import { enlarged, heap } from "../../bytes/arena.ts";
import { Batch, BATCH_ROWS } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { gather } from "../../data/gather.ts";
import { toJson } from "../../data/json_write.ts";
import { hashed, type Keys, KeyTable } from "../../data/key_table.ts";
import { pack } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import type { Arrival } from "./join_window.ts";
import { mergeCopies } from "./merge_copies.ts";
import { lineageOf } from "./merge_metadata.ts";

/** The records that wait keep their batches alive, and are copied out once they are fewer than one in this many. */
const SPARSEST = 4;
/** What a row takes besides its text: the places of its fields, and its entry here. */
const ROW_BYTES = 100;

/** The fields of an entry, which stands for one record. `NEXT` is the entry behind it in its queue, plus one. */
const PART = 0, ROW = 1, KEY = 2, NEXT = 3, ENTRY = 4;
/** In place of the key, once the record has its partner. */
const PAIRED = -1;

/**
 * Pairs the records of two branches by key, where none is a copy of another. That takes no ids and no origins, so all
 * of it lies in typed arrays, at a small part of what a group for each record would cost.
 */
export class Strangers {
  /** How many records wait. */
  size = 0;
  /** Of all the rows that the parts keep alive. */
  #rowCount = 0;
  #partBytes = 0;
  #parts: Omit<Arrival, "keys">[] = [];
  #keys = new KeyTable();
  /** In the order of their arrival. Beyond the last they are zero. */
  #entries: Int32Array = new Int32Array(0);
  #entryCount = 0;
  /** By key: the first and the last entry that wait, plus one. All between them are of one input. */
  #queues: Int32Array = new Int32Array(0);
  /** The entries that have got a partner since `takeMerged`. Their `NEXT` is that partner. */
  #paired: number[] = [];

  get byteSize(): number {
    return this.#partBytes + this.#keys.byteSize;
  }

  /** Gives how many of the records can have no partner. Unless they `mayWait`, that is all which find none here. */
  add({ input, batch, keys }: Arrival, mayWait: boolean): number {
    const { rows } = batch, { all, isNull } = keys!, ids = new Int32Array(rows.length);
    const part = this.#addPart(input, batch);
    this.#keys.addAll(all, ids);
    this.#reserve(rows.length);
    let abandoned = 0;
    for (let i = 0; i < rows.length; i++) {
      const first = this.#queues[2 * ids[i]] - 1;
      if (first >= 0 && this.#inputOf(first) !== input) this.#pair(first, this.#addEntry(part, rows[i], PAIRED));
      else if (mayWait && !isNull(rows[i])) this.#enqueue(part, rows[i], ids[i]);
      else abandoned++;
    }
    return abandoned;
  }

  /** The records that have found their partners, in the order in which the first of each pair came. */
  takeMerged(): Batch[] {
    const paired = Int32Array.from(this.#paired.splice(0)).sort(), merged: Batch[] = [];
    for (let start = 0; start < paired.length; start += BATCH_ROWS) {
      const firsts = paired.subarray(start, start + BATCH_ROWS), rowCount = firsts.length;
      const sides = [new Int32Array(rowCount), new Int32Array(rowCount)];
      for (let row = 0; row < rowCount; row++) {
        const input = this.#inputOf(firsts[row]);
        sides[input][row] = firsts[row];
        sides[1 - input][row] = this.#entries[firsts[row] * ENTRY + NEXT];
      }
      const layers = sides.map((entries) => this.#batchOf(entries)), lineage = lineageOf(layers[0], layers);
      const origin = Batch.table(new Map(), rowCount, lineage);
      merged.push(mergeCopies({ rowCount, rows: origin.rows, layers, origin, lineage, isUniform: true }));
    }
    if (this.size * SPARSEST < this.#rowCount) this.#compact();
    return merged;
  }

  /** The records that wait, in the order in which they came. */
  waitingArrivals(): Arrival[] {
    const byPart = Map.groupBy(this.#waiting(), (entry) => this.#entries[entry * ENTRY + PART]);
    return Array.from(byPart, ([part, entries]) => {
      const keys = { all: this.#keysOf(entries), isNull: () => false };
      return { input: this.#parts[part].input, batch: this.#batchOf(entries), keys };
    });
  }

  clear(): void {
    this.size = this.#entryCount = 0;
    this.#rowCount = this.#partBytes = 0;
    [this.#parts, this.#entries, this.#queues] = [[], new Int32Array(0), new Int32Array(0)];
    this.#keys = new KeyTable();
  }

  #addPart(input: number, batch: Batch): number {
    const { rowCount } = batch.backing;
    this.#rowCount += rowCount;
    if (batch.size > 0) this.#partBytes += rowCount * (ROW_BYTES + toJson(batch.record(batch.rows[0])).length);
    return this.#parts.push({ input, batch }) - 1;
  }

  #reserve(count: number): void {
    const entries = (this.#entryCount + count) * ENTRY, queues = 2 * this.#keys.size;
    if (entries > this.#entries.length) this.#entries = enlarged(this.#entries, entries, heap);
    if (queues > this.#queues.length) this.#queues = enlarged(this.#queues, queues, heap);
  }

  #addEntry(part: number, row: number, key: number): number {
    const entries = this.#entries, at = this.#entryCount * ENTRY;
    entries[at + PART] = part;
    entries[at + ROW] = row;
    entries[at + KEY] = key;
    return this.#entryCount++;
  }

  #inputOf(entry: number): number {
    return this.#parts[this.#entries[entry * ENTRY + PART]].input;
  }

  #enqueue(part: number, row: number, key: number): void {
    const queues = this.#queues, link = this.#addEntry(part, row, key) + 1;
    if (queues[2 * key] === 0) queues[2 * key] = link;
    else this.#entries[(queues[2 * key + 1] - 1) * ENTRY + NEXT] = link;
    queues[2 * key + 1] = link;
    this.size++;
  }

  /** `first` is the first of its queue. */
  #pair(first: number, partner: number): void {
    const entries = this.#entries, at = first * ENTRY;
    this.#queues[2 * entries[at + KEY]] = entries[at + NEXT];
    entries[at + KEY] = PAIRED;
    entries[at + NEXT] = partner;
    this.#paired.push(first);
    this.size--;
  }

  #waiting(): number[] {
    const waiting: number[] = [];
    for (let entry = 0; entry < this.#entryCount; entry++) {
      if (this.#entries[entry * ENTRY + KEY] !== PAIRED) waiting.push(entry);
    }
    return waiting;
  }

  /** Row `i` is the record of `wanted[i]`. */
  #batchOf(wanted: ArrayLike<number>): Batch {
    const entries = this.#entries, batches: Batch[] = [], numbers: number[] = [];
    const rows = new Int32Array(wanted.length), parts = new Int32Array(wanted.length);
    for (let i = 0; i < wanted.length; i++) {
      const part = entries[wanted[i] * ENTRY + PART];
      parts[i] = numbers[part] ??= batches.push(this.#parts[part].batch) - 1;
      rows[i] = entries[wanted[i] * ENTRY + ROW];
    }
    return gather(batches, rows, batches.length > 1 ? parts : undefined);
  }

  #keysOf(wanted: readonly number[]): Keys {
    const out = new ByteWriter(), bounds = new Uint32Array(wanted.length + 1);
    wanted.forEach((entry, index) => {
      out.append(this.#keys.key(this.#entries[entry * ENTRY + KEY]));
      bounds[index + 1] = out.at;
    });
    return hashed(out.view, bounds, wanted.length, heap);
  }

  /** Starts afresh with the records that wait, in a batch of their own for each input. */
  #compact(): void {
    if (this.size === 0) return this.clear();
    const waiting = this.#waiting(), keys = this.#keysOf(waiting);
    const inputs = waiting.map((entry) => this.#inputOf(entry));
    const batches = [0, 1].map((input) => {
      return unpack(pack(this.#batchOf(waiting.filter((_, index) => inputs[index] === input))));
    });
    this.clear();
    const ids = new Int32Array(waiting.length), counts = [0, 0];
    batches.forEach((batch, input) => this.#addPart(input, batch));
    this.#keys.addAll(keys, ids);
    this.#reserve(waiting.length);
    inputs.forEach((input, index) => this.#enqueue(input, counts[input]++, ids[index]));
  }
}
