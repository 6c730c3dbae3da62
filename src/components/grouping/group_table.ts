import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, grown } from "../../bytes/bytes.ts";
import { prefault, PREFAULT_BYTES } from "../../bytes/prefault.ts";
import { KeyTable, type PickedKeys } from "../../data/key_table.ts";
import type { Keys } from "../../data/keys.ts";
import { ByteCells, PLACE_BYTES } from "./cells.ts";

/** How many numbers and cells each group has. */
export interface Layout {
  numbers: number;
  cells: number;
}

/** Adds `part` to the layout, and gives where it begins. */
export function extend(layout: Layout, part: Layout): Layout {
  const offset = { ...layout };
  layout.numbers += part.numbers;
  layout.cells += part.cells;
  return offset;
}

/** Keys that are looked up one at a time, and so need no hashes. */
export type KeySpans = Pick<Keys, "view" | "bounds">;

/** The key of every record when there is no `group_by`. */
export const EMPTY_KEY: KeySpans = { view: new DataView(new ArrayBuffer(0)), bounds: new Uint32Array(2) };

const CHANGED = 1, REMOVED = 2;
/** Pages cost nothing until they are touched, and each move of an array touches new ones. */
const RESERVED_BYTES = 32 * 2 ** 20;

/**
 * Groups by key, numbered in the order in which they were opened. All that a group holds is a few numbers and cells,
 * so one piece of code stores and restores every step and reducer of this family.
 *
 * The stored entry of a group is its key and a byte, 1 if it was removed. Otherwise its numbers follow, and for each
 * cell a byte, 1 to append and 0 to replace, and the content. Keys and contents have a 32-bit length before them.
 */
export class GroupTable {
  /** Each holds one of the cells of every group, by id. */
  readonly cells: readonly ByteCells[];
  readonly #keys = new KeyTable();
  /** Each reaches only as far as it has been asked for, as most sums never use some of their numbers. */
  readonly #numbers: Float64Array[];
  /** It reaches only as far as flags have been set. */
  #flags = new Uint8Array(0);
  /** What `openAll` last gave, what `nextId` was before that, and those of the ids that were not new. */
  #opened = new Int32Array(0);
  #firstNew = 0;
  #reopened?: Int32Array;
  #changed: number[] = [];
  #removedCount = 0;
  #removedBytes = 0;
  #oldest = 0;

  /** Whether `touch` has any effect. It is set at the first checkpoint. */
  tracksChanges = false;

  constructor(readonly layout: Layout) {
    this.#numbers = Array.from({ length: layout.numbers }, () => new Float64Array(0));
    this.cells = Array.from({ length: layout.cells }, () => new ByteCells());
  }

  /** The id that the next new group will get. */
  get nextId(): number {
    return this.#keys.size;
  }

  get count(): number {
    return this.nextId - this.#removedCount;
  }

  get byteSize(): number {
    const { numbers, cells } = this.layout;
    const contents = this.cells.reduce((sum, { byteSize }) => sum + byteSize, this.#keys.byteSize);
    return contents + this.nextId * (8 * numbers + PLACE_BYTES * cells);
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
    return id >= this.#flags.length || (this.#flags[id] & REMOVED) === 0;
  }

  /** The ids of all groups, oldest first. */
  ids(): Int32Array {
    const ids = countFrom(this.#oldest, this.nextId);
    return this.#removedCount > 0 ? ids.filter((id) => this.has(id)) : ids;
  }

  /** One of the numbers of every group, by id. They start at zero. The array is good until a group is opened. */
  numbers(which: number): Float64Array {
    const numbers = this.#numbers[which];
    return numbers.length >= this.nextId ? numbers : this.#numbers[which] = extended(numbers, this.nextId);
  }

  /** As `numbers`, for a caller that is about to add to the groups that `openAll` has just given. */
  warmNumbers(which: number): Float64Array {
    const numbers = this.numbers(which), isSmall = this.nextId < WARMED_PER_ROW * this.#opened.length;
    warmed[0] = isSmall ? warm(numbers, this.nextId) : warmAt(numbers, this.#reopened ??= this.#listReopened());
    return numbers;
  }

  /** One of the numbers of these groups. */
  pickNumbers(which: number, ids: Int32Array, arena: Arena): Float64Array {
    return pick(this.#numbers[which], ids, arena.float64(ids.length));
  }

  /** Whether this number may be other than zero in any group. */
  hasNumbers(which: number): boolean {
    return this.#numbers[which].length > 0;
  }

  /** Reads one number without making room for it. */
  number(which: number, id: number): number {
    const numbers = this.#numbers[which];
    return id < numbers.length ? numbers[id] : 0;
  }

  /** Padded. It holds all keys, and is good until the table next changes. */
  get keyView(): DataView {
    return this.#keys.view;
  }

  /** A copy of the keys of these groups. */
  pickKeys(ids: Int32Array, arena: Arena): PickedKeys {
    return this.#keys.pick(ids, arena);
  }

  /** It is good until the table next changes. */
  key(id: number): Uint8Array {
    return this.#keys.key(id);
  }

  keyStart(id: number): number {
    return this.#keys.start(id);
  }

  find({ view, bounds }: KeySpans, index: number): number {
    return this.#keys.find(view, bounds[index], bounds[index + 1]);
  }

  /** Finds or opens the group of a key. Whoever opens or alters a group then calls `touch`. */
  open({ view, bounds }: KeySpans, index: number): number {
    return this.#keys.add(view, bounds[index], bounds[index + 1]);
  }

  /** `open` for every key. The ids are good until the next call. */
  openAll(keys: Keys): Int32Array {
    // The second half of the buffer is for `#reopened`.
    const { buffer } = this.#opened, fits = 8 * keys.count <= buffer.byteLength;
    this.#opened = new Int32Array(fits ? buffer : new ArrayBuffer(16 * keys.count), 0, keys.count);
    this.#firstNew = this.nextId;
    this.#reopened = undefined;
    this.#keys.addAll(keys, this.#opened);
    return this.#opened;
  }

  touch(id: number): void {
    if (!this.tracksChanges || this.#flags[id] & CHANGED) return;
    this.#setFlag(id, CHANGED);
    this.#changed.push(id);
  }

  /** Frees the key for a new group. What the old one held can still be read. */
  remove(id: number): void {
    this.#keys.delete(id);
    this.#setFlag(id, REMOVED);
    this.#removedCount++;
    this.#removedBytes += this.#keys.keySize(id) + 8 * this.layout.numbers;
    for (const cells of this.cells) this.#removedBytes += cells.byteSizeOf(id);
    this.touch(id);
  }

  /** The groups touched since the last call, in an order that opens them as they were opened here. */
  takeChanged(): Int32Array {
    const changed = Int32Array.from(this.#changed);
    for (const id of changed) this.#flags[id] &= ~CHANGED;
    this.#changed = [];
    return changed;
  }

  /** Writes the group's entry. Unless `isWhole`, it leaves out what cells had when it was last written. */
  writeEntry(id: number, out: ByteWriter, isWhole: boolean): void {
    const { layout } = this;
    const key = this.#keys.key(id);
    out.reserve(5 + key.length + 8 * layout.numbers);
    out.uint32(key.length);
    out.append(key);
    out.byte(Number(!this.has(id)));
    if (!this.has(id)) return;
    for (let i = 0; i < layout.numbers; i++, out.at += 8) {
      out.view.setFloat64(out.at, this.number(i, id), true);
    }
    for (const cells of this.cells) {
      const stored = isWhole ? 0 : cells.storedLength(id);
      out.byte(Number(stored > 0));
      out.uint32(cells.length(id) - stored);
      out.copyBytes(cells.view, cells.start(id) + stored, cells.start(id) + cells.length(id));
      cells.setStored(id);
    }
  }

  /** Applies the entries that have been written to `entries`. */
  readEntries({ view, at: end }: ByteWriter): void {
    const { layout } = this;
    for (let at = 0; at < end;) {
      const keyEnd = at + 4 + view.getUint32(at, true);
      const id = this.#keys.add(view, at + 4, keyEnd);
      at = keyEnd + 1;
      if (view.getUint8(keyEnd) === 1) {
        this.remove(id);
        continue;
      }
      for (let i = 0; i < layout.numbers; i++, at += 8) {
        const number = view.getFloat64(at, true);
        if (!Object.is(number, this.number(i, id))) this.numbers(i)[id] = number;
      }
      for (const cells of this.cells) {
        if (view.getUint8(at) === 0) cells.clear(id);
        cells.append(id, view, at + 5, at += 5 + view.getUint32(at + 1, true));
        cells.setStored(id);
      }
    }
  }

  /** Frees the memory of the keys without waiting for the collector. The table must not be used again. */
  close(): void {
    this.#keys.clear();
  }

  #listReopened(): Int32Array {
    const list = new Int32Array(this.#opened.buffer, this.#opened.byteLength);
    return list.subarray(0, listBelow(this.#opened, this.#firstNew, list));
  }

  #setFlag(id: number, flag: number): void {
    if (id >= this.#flags.length) {
      const flags = new Uint8Array(grown(this.nextId));
      flags.set(this.#flags);
      this.#flags = flags;
    }
    this.#flags[id] |= flag;
  }
}

/** The numbers, with zeros behind them up to at least `length`. A long array grows within a far longer buffer. */
function extended(numbers: Float64Array, length: number): Float64Array {
  const size = 8 * length + Math.min(8 * length, PREFAULT_BYTES), isMoved = size > numbers.buffer.byteLength;
  const capacity = size <= 2 * PREFAULT_BYTES ? size : Math.max(RESERVED_BYTES, grown(size));
  const longer = new Float64Array(isMoved ? new ArrayBuffer(capacity) : numbers.buffer, 0, size / 8);
  prefault(longer.subarray(isMoved ? 0 : numbers.length));
  if (isMoved) longer.set(numbers);
  return longer;
}

/** Reading the numbers of so many groups in order takes less time than one cache miss. */
const WARMED_PER_ROW = 16;
/** It takes the result of `warm`, or the reads would be optimised away. */
const warmed = new Float64Array(1);

/** Reads a number of each cache line. src/kernels/assembly/lib/cache.ts says why. */
function warm(numbers: Float64Array, count: number): number {
  let sum = 0;
  for (let id = 0; id < count; id += 8) sum += numbers[id];
  return sum;
}

/** The misses of so short a loop overlap, where a reducer's loop would wait for each. */
function warmAt(numbers: Float64Array, ids: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < ids.length; i++) sum += numbers[ids[i]];
  return sum;
}

function listBelow(ids: Int32Array, limit: number, list: Int32Array): number {
  let count = 0;
  for (let i = 0; i < ids.length; i++) count += ((list[count] = ids[i]) - limit) >>> 31;
  return count;
}

function pick(numbers: Float64Array, ids: Int32Array, picked: Float64Array): Float64Array {
  for (let i = 0; i < ids.length; i++) picked[i] = ids[i] < numbers.length ? numbers[ids[i]] : 0;
  return picked;
}

function countFrom(first: number, end: number): Int32Array {
  const numbers = new Int32Array(end - first);
  for (let i = 0; i < numbers.length; i++) numbers[i] = first + i;
  return numbers;
}

/** One key at a time: a key of a batch with a number behind it, such as the start of a window. */
export class NumberedKey {
  readonly #out = new ByteWriter();
  readonly #key: KeySpans = { view: this.#out.view, bounds: new Uint32Array(2) };

  /** The result has the key at index 0, and is good until the next call. */
  of({ view, bounds }: KeySpans, index: number, number: number): KeySpans {
    const out = this.#out, key = this.#key;
    out.at = 0;
    out.copyBytes(view, bounds[index], bounds[index + 1]);
    out.reserve(8);
    out.view.setFloat64(out.at, number + 0, true); // Adding zero turns -0 into 0.
    key.view = out.view;
    key.bounds[1] = out.at + 8;
    return key;
  }
}
