import type { Arena } from "../bytes/arena.ts";
import type { Batch } from "./batch.ts";
import { ByteWriter } from "../bytes/bytes.ts";
import type { Column } from "./column.ts";

/** Keys in flat arrays, which survive `structuredClone`. Key `i` spans `bounds[i]` to `bounds[i + 1]` of `view`. */
export interface Keys {
  count: number;
  /** Padded. */
  view: DataView;
  bounds: Uint32Array;
  hashes: Int32Array;
}

/** The keys that `columns` give the batch's rows, by index into `batch.rows`. They lie in `batch.arena`. */
export function keysOf(batch: Batch, columns: readonly Column[]): Keys {
  const { rows, size: count, arena } = batch;
  const out = new ByteWriter(24 * columns.length * count, arena);
  const bounds = boundsFor(count, arena);
  writeKeys(rows, columns, out, bounds);
  return hashed(out.view, bounds, count, arena);
}

/** Room for the bounds of `count` keys, the first of which begins at 0. */
export function boundsFor(count: number, arena: Arena): Uint32Array {
  const { buffer, byteOffset } = arena.int32(count + 1), bounds = new Uint32Array(buffer, byteOffset, count + 1);
  bounds[0] = 0;
  return bounds;
}

export function hashed(view: DataView, bounds: Uint32Array, count: number, arena: Arena): Keys {
  const hashes = arena.int32(count);
  hashKeys(view, bounds, hashes);
  return { count, view, bounds, hashes };
}

function writeKeys(rows: Int32Array, columns: readonly Column[], out: ByteWriter, bounds: Uint32Array): void {
  for (let i = 0; i < rows.length; i++) {
    for (let part = 0; part < columns.length; part++) columns[part].writeKey(rows[i], out);
    bounds[i + 1] = out.at;
  }
}

/** A pass of its own, since reading a word that was only just written byte by byte stalls the processor. */
function hashKeys(view: DataView, bounds: Uint32Array, hashes: Int32Array): void {
  for (let i = 0; i < hashes.length; i++) hashes[i] = hashBytes(view, bounds[i], bounds[i + 1]);
}

/** Hashes bytes of a padded buffer, a word at a time. Hashes are never stored, so this is free to change. */
export function hashBytes(view: DataView, start: number, end: number): number {
  let hash = end - start, at = start;
  for (; at + 4 <= end; at += 4) hash = mix(hash ^ view.getInt32(at, true));
  return mix(mix(hash ^ firstBytes(view.getInt32(at, true), end - at)));
}

function mix(word: number): number {
  const product = Math.imul(word, 0x9e3779b1);
  return product ^ product >>> 15;
}

/** `count` is at most 3. */
function firstBytes(word: number, count: number): number {
  return word & ~(-1 << 8 * count);
}

/** Below this many slots a table is kept sparse: room is cheap, and each collision costs a mispredicted branch. */
const SMALL_TABLE = 8192;
/** So few keys that the slots which a first pass fetches are still at hand in the second. */
const RUN = 256;
/** A table with more words of slots than this is not all in the processor's cache. */
const CACHED_WORDS = 2 ** 17;
/** Two slots and a bound. */
const BYTES_PER_ID = 20;

/**
 * Gives each distinct key an id: 0, 1, 2 and so on, in the order first seen. All of it lies in typed arrays, where the
 * garbage collector has nothing to trace. To get back the memory of deleted keys, copy the rest to a new table.
 */
export class KeyTable {
  #size = 0;
  /** Open addressing, at most half full. A slot is two words: the hash, and the id plus one (0 when it is free). */
  #slots = new Int32Array(32);
  #bounds = new Uint32Array(9);
  readonly #keys = new ByteWriter();

  /** How many ids have been given out. */
  get size(): number {
    return this.#size;
  }

  /** About how much memory the keys take. */
  get byteSize(): number {
    return this.#keys.at + 4 * this.#size + this.#slots.byteLength;
  }

  /** The id of key `index`, or -1. */
  find({ view, bounds, hashes }: Keys, index: number): number {
    return this.#slots[this.#slotOf(view, bounds[index], bounds[index + 1], hashes[index]) + 1] - 1;
  }

  /** The id of key `index`. A new key gets what `size` was before the call. */
  add({ view, bounds, hashes }: Keys, index: number): number {
    return this.addBytes(view, bounds[index], bounds[index + 1], hashes[index]);
  }

  /** `add` for every key in order, with the results in `ids`. */
  addAll(keys: Keys, ids: Int32Array): void {
    for (let start = 0; start < keys.count; start += RUN) {
      this.#addRun(keys, ids, start, Math.min(start + RUN, keys.count));
    }
  }

  /** `add` for a key in any padded buffer. */
  addBytes(view: DataView, start: number, end: number, hash: number = hashBytes(view, start, end)): number {
    const slot = this.#slotOf(view, start, end, hash);
    const id = this.#slots[slot + 1] - 1;
    return id >= 0 ? id : this.#insert(slot, view, start, end, hash);
  }

  /** The bytes of a key: a view, with padding behind it, that is good until the table next changes. */
  key(id: number): Uint8Array {
    return this.#keys.bytes.subarray(this.#bounds[id], this.#bounds[id + 1]);
  }

  /** Padded. It holds all keys, and is good until the table next changes. */
  get view(): DataView {
    return this.#keys.view;
  }

  /** Where a key begins in `view`. */
  start(id: number): number {
    return this.#bounds[id];
  }

  /** One key's share of `byteSize`, at the least. */
  keySize(id: number): number {
    return this.#bounds[id + 1] - this.#bounds[id] + BYTES_PER_ID;
  }

  /** Forgets a key that is in the table. `key(id)` still reads it, but adding it again gives a new id. */
  delete(id: number): void {
    const { view } = this.#keys, start = this.#bounds[id], end = this.#bounds[id + 1];
    const slots = this.#slots, mask = slots.length - 2;
    let gap = hashBytes(view, start, end) << 1 & mask;
    while (slots[gap + 1] !== id + 1) gap = gap + 2 & mask;
    // A search stops at a free slot, so each later key that was pushed past the gap moves back into it.
    for (let slot = gap + 2 & mask; slots[slot + 1] !== 0; slot = slot + 2 & mask) {
      if ((slot - (slots[slot] << 1) & mask) < (slot - gap & mask)) continue;
      slots[gap] = slots[slot];
      slots[gap + 1] = slots[slot + 1];
      gap = slot;
    }
    slots[gap + 1] = 0;
  }

  /** Forgets the keys but keeps the memory. */
  clear(): void {
    this.#size = this.#keys.at = 0;
    this.#slots.fill(0);
  }

  /** A first pass guesses from hashes alone. Its reads are independent, so their cache misses overlap. */
  #addRun(keys: Keys, ids: Int32Array, start: number, end: number): void {
    const { view, bounds, hashes } = keys;
    const slots = this.#slots, mask = slots.length - 2;
    for (let index = start; index < end; index++) {
      const slot = hashes[index] << 1 & mask;
      ids[index] = slots[slot + 1] * Number(slots[slot] === hashes[index]);
    }
    if (slots.length > CACHED_WORDS) this.#fetchKeys(ids, start, end);
    for (let index = start; index < end; index++) {
      const guess = ids[index] - 1;
      const isRight = guess >= 0 && this.#matches(guess, view, bounds[index], bounds[index + 1]);
      ids[index] = isRight ? guess : this.add(keys, index);
    }
  }

  /** Reads a byte of each guessed key, only to have it in the cache. */
  #fetchKeys(guesses: Int32Array, start: number, end: number): void {
    const { bytes } = this.#keys, bounds = this.#bounds;
    let sum = 0;
    for (let index = start; index < end; index++) sum += bytes[bounds[guesses[index]]];
    // Stored, so that the reads are not optimised away. It lands in the padding.
    bytes[this.#keys.at] = sum;
  }

  /** The slot that has this key, or else the free one where it belongs. */
  #slotOf(view: DataView, start: number, end: number, hash: number): number {
    const slots = this.#slots, mask = slots.length - 2;
    for (let slot = hash << 1 & mask;; slot = slot + 2 & mask) {
      const id = slots[slot + 1] - 1;
      if (id < 0 || slots[slot] === hash && this.#matches(id, view, start, end)) return slot;
    }
  }

  #matches(id: number, view: DataView, start: number, end: number): boolean {
    const own = this.#keys.view;
    let ownAt = this.#bounds[id], at = start;
    if (this.#bounds[id + 1] - ownAt !== end - start) return false;
    for (; at + 4 <= end; at += 4, ownAt += 4) if (own.getInt32(ownAt, true) !== view.getInt32(at, true)) return false;
    return firstBytes(own.getInt32(ownAt, true) ^ view.getInt32(at, true), end - at) === 0;
  }

  #insert(slot: number, view: DataView, start: number, end: number, hash: number): number {
    this.#keys.copyBytes(view, start, end);
    const id = this.#size++;
    this.#bounds[id + 1] = this.#keys.at;
    this.#slots[slot] = hash;
    this.#slots[slot + 1] = id + 1;
    const slotCount = this.#slots.length / 2;
    if (this.#size * (slotCount < SMALL_TABLE ? 16 : 2) >= slotCount) this.#grow();
    return id;
  }

  #grow(): void {
    const old = this.#slots;
    const slots = this.#slots = new Int32Array(2 * old.length), mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = old[from] << 1 & mask;
      while (slots[slot + 1] !== 0) slot = slot + 2 & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    const bounds = new Uint32Array(slots.length / 4 + 1);
    bounds.set(this.#bounds);
    this.#bounds = bounds;
  }
}
