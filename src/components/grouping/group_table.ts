import { ByteWriter, grown } from "../../bytes/bytes.ts";
import { hashBytes, type Keys, KeyTable } from "../../data/key_table.ts";
import { ByteCells, PLACE_BYTES } from "./cells.ts";

/** How many numbers and cells each group has. */
export interface Layout {
  numbers: number;
  cells: number;
}

/** About what a group takes in the widest of its arrays. */
const GROUP_BYTES = 64;
const CHANGED = 1, REMOVED = 2;

/**
 * Groups by key, numbered in the order in which they were opened. All that a group holds is a few numbers and cells,
 * so one piece of code stores and restores every step and reducer of this family.
 *
 * The stored entry of a group is its key and a byte, 1 if it was removed. Otherwise its numbers follow, and for each
 * cell a byte, 1 to append and 0 to replace, and the content. Keys and contents have a 32-bit length before them.
 */
export class GroupTable {
  /** Those of group `id` start at `id * layout.numbers`, and at zero. The array is replaced as the table grows. */
  numbers: Float64Array = new Float64Array(0);
  /** Those of group `id` start at `id * layout.cells`. */
  readonly cells: ByteCells = new ByteCells();
  readonly #keys = new KeyTable();
  #flags = new Uint8Array(0);
  #opened = new Int32Array(0);
  #changed: number[] = [];
  #removedCount = 0;
  #removedBytes = 0;
  #oldest = 0;

  /** Whether `touch` has any effect. It is set at the first checkpoint. */
  tracksChanges = false;

  constructor(readonly layout: Layout) {}

  /** The id that the next new group will get. */
  get nextId(): number {
    return this.#keys.size;
  }

  get count(): number {
    return this.nextId - this.#removedCount;
  }

  get byteSize(): number {
    const { numbers, cells } = this.layout;
    return this.#keys.byteSize + this.cells.byteSize + this.nextId * (8 * numbers + PLACE_BYTES * cells);
  }

  /** Whether removed groups take so much of the memory that copying the others is worth its cost. */
  get needsCompacting(): boolean {
    return this.#removedCount > 0 && (this.count === 0 || 4 * this.#removedBytes >= this.byteSize);
  }

  /** The id of the group that has been open the longest, or -1. */
  get oldest(): number {
    while (this.#oldest < this.nextId && !this.has(this.#oldest)) this.#oldest++;
    return this.#oldest < this.nextId ? this.#oldest : -1;
  }

  has(id: number): boolean {
    return (this.#flags[id] & REMOVED) === 0;
  }

  /** The ids of all groups, oldest first. */
  ids(): number[] {
    const ids = [];
    for (let id = this.#oldest; id < this.nextId; id++) if (this.has(id)) ids.push(id);
    return ids;
  }

  /** Padded. It holds all keys, and is good until the table next changes. */
  get keyView(): DataView {
    return this.#keys.view;
  }

  keyStart(id: number): number {
    return this.#keys.start(id);
  }

  find(keys: Keys, index: number): number {
    return this.#keys.find(keys, index);
  }

  /** Finds or opens the group of a key. Whoever opens or alters a group then calls `touch`. */
  open(keys: Keys, index: number): number {
    const id = this.#keys.add(keys, index);
    if (id === this.#flags.length) this.#grow();
    return id;
  }

  /** `open` for every key. The ids are good until the next call. */
  openAll(keys: Keys): Int32Array {
    if (keys.count > this.#opened.length) this.#opened = new Int32Array(2 * keys.count);
    this.#keys.addAll(keys, this.#opened);
    while (this.nextId > this.#flags.length) this.#grow();
    return this.#opened.subarray(0, keys.count);
  }

  touch(id: number): void {
    if (!this.tracksChanges || this.#flags[id] & CHANGED) return;
    this.#flags[id] |= CHANGED;
    this.#changed.push(id);
  }

  /** Frees the key for a new group. What the old one held can still be read. */
  remove(id: number): void {
    this.#keys.delete(id);
    this.#flags[id] |= REMOVED;
    this.#removedCount++;
    const { numbers, cells } = this.layout;
    this.#removedBytes += this.#keys.keySize(id) + 8 * numbers;
    for (let cell = id * cells; cell < (id + 1) * cells; cell++) this.#removedBytes += this.cells.byteSizeOf(cell);
    this.touch(id);
  }

  /** The groups touched since the last call, in an order that opens them as they were opened here. */
  takeChanged(): number[] {
    const changed = this.#changed;
    for (const id of changed) this.#flags[id] &= ~CHANGED;
    this.#changed = [];
    return changed;
  }

  /** Writes the group's entry. Unless `isWhole`, it leaves out what cells had when it was last written. */
  writeEntry(id: number, out: ByteWriter, isWhole: boolean): void {
    const { layout, cells } = this;
    const key = this.#keys.key(id);
    out.reserve(5 + key.length + 8 * layout.numbers);
    out.uint32(key.length);
    out.append(key);
    out.byte(Number(!this.has(id)));
    if (!this.has(id)) return;
    for (let i = 0; i < layout.numbers; i++, out.at += 8) {
      out.view.setFloat64(out.at, this.numbers[id * layout.numbers + i], true);
    }
    for (let cell = id * layout.cells; cell < (id + 1) * layout.cells; cell++) {
      const stored = isWhole ? 0 : cells.storedLength(cell);
      out.byte(Number(stored > 0));
      out.uint32(cells.length(cell) - stored);
      out.copyBytes(cells.view, cells.start(cell) + stored, cells.start(cell) + cells.length(cell));
      cells.setStored(cell);
    }
  }

  /** Applies the entries that have been written to `entries`. */
  readEntries({ view, at: end }: ByteWriter): void {
    const { layout, cells } = this;
    for (let at = 0; at < end;) {
      const keyEnd = at + 4 + view.getUint32(at, true);
      const id = this.#keys.addBytes(view, at + 4, keyEnd);
      if (id === this.#flags.length) this.#grow();
      at = keyEnd + 1;
      if (view.getUint8(keyEnd) === 1) {
        this.remove(id);
        continue;
      }
      for (let i = 0; i < layout.numbers; i++, at += 8) {
        this.numbers[id * layout.numbers + i] = view.getFloat64(at, true);
      }
      for (let cell = id * layout.cells; cell < (id + 1) * layout.cells; cell++) {
        if (view.getUint8(at) === 0) cells.clear(cell);
        cells.append(cell, view, at + 5, at += 5 + view.getUint32(at + 1, true));
        cells.setStored(cell);
      }
    }
  }

  #grow(): void {
    const flags = new Uint8Array(Math.max(4, grown(GROUP_BYTES * this.#flags.length) / GROUP_BYTES));
    flags.set(this.#flags);
    this.#flags = flags;
    const numbers = new Float64Array(flags.length * this.layout.numbers);
    numbers.set(this.numbers);
    this.numbers = numbers;
  }
}

/** One key at a time: a key of a batch with a number behind it, such as the start of a window. */
export class NumberedKey {
  readonly #out = new ByteWriter();
  readonly #key: Keys = { count: 1, view: this.#out.view, bounds: new Uint32Array(2), hashes: new Int32Array(1) };

  /** The result has the key at index 0, and is good until the next call. */
  of({ view, bounds }: Keys, index: number, number: number): Keys {
    const out = this.#out, key = this.#key;
    out.at = 0;
    out.copyBytes(view, bounds[index], bounds[index + 1]);
    out.reserve(8);
    out.view.setFloat64(out.at, number + 0, true); // Adding zero turns -0 into 0.
    key.view = out.view;
    key.bounds[1] = out.at + 8;
    key.hashes[0] = hashBytes(out.view, 0, out.at + 8);
    return key;
  }
}
