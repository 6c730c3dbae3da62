import type { Arena } from "../bytes/arena.ts";
import { copyWords, PADDING, viewOf } from "../bytes/bytes.ts";
import { prefault, PREFAULT_BYTES } from "../bytes/prefault.ts";
import { kernels } from "../kernels/built/key_table.ts";
import { isInside } from "../kernels/memory.ts";
import { MOST_REGION_BYTES, Region } from "../kernels/region.ts";
import { SoharaError } from "../util/errors.ts";
import type { Keys } from "./keys.ts";

// The table's region holds a header, the keys, an entry for each id, the buckets, and room for the arguments of a call.
// The keys come first, so they stay where they are when the rest moves up. assembly/key_table.ts describes the parts.
const HEADER_BYTES = 64, ENTRY_BYTES = 8, BUCKET_BYTES = 64;
/** Of its twelve slots. A fuller bucket overflows too often. */
const IDS_PER_BUCKET = 8;
const BYTES_PER_ID = ENTRY_BYTES + BUCKET_BYTES / IDS_PER_BUCKET;
/** Each growth places all keys anew, so a table takes long strides while memory is cheap. */
const SMALL_TABLE_BYTES = 32 * 2 ** 20;

/** Key `i` spans `bounds[i]` to `bounds[i + 1]` of the bytes, which are padded. */
export interface PickedKeys {
  bytes: Uint8Array;
  bounds: Uint32Array;
}

/**
 * Gives each distinct key an id: 0, 1, 2 and so on, in the order first seen. To get back the memory of deleted keys, copy
 * the rest to a new table.
 */
export class KeyTable {
  readonly #region = new Region(kernels);
  /** Of the whole region. */
  #view = viewOf(this.#region.bytes);
  #keyView = this.#view;
  #size = 0;
  #keyBytes = 0;
  #capacity = 0;
  // Offsets into the region.
  #entries = 0;
  #arguments = 0;
  /** Where the prefaulted parts of the keys and of the entries end. */
  #keysReady = 0;
  #entriesReady = 0;

  /** How many ids have been given out. */
  get size(): number {
    return this.#size;
  }

  /** About how much memory the keys take. */
  get byteSize(): number {
    return this.#keyBytes + BYTES_PER_ID * this.#size;
  }

  /** Padded. It holds all keys, and is good until the table next changes. */
  get view(): DataView {
    return this.#keyView;
  }

  /** Where a key begins in `view`. It ends where that of the next id begins. */
  start(id: number): number {
    return this.#view.getUint32(this.#entries + ENTRY_BYTES * id, true);
  }

  /** The bytes of a key: a view, with padding behind it, that is good until the table next changes. */
  key(id: number): Uint8Array {
    return this.#region.bytes.subarray(HEADER_BYTES + this.start(id), HEADER_BYTES + this.start(id + 1));
  }

  /** A copy of the keys of these ids. */
  pick(ids: Int32Array, arena: Arena): PickedKeys {
    const { buffer, byteOffset } = this.#region.bytes, places = arena.int32(ids.length + 1);
    const bounds = new Uint32Array(places.buffer, places.byteOffset, places.length);
    const entries = new Uint32Array(buffer, byteOffset + this.#entries, this.#size === 0 ? 0 : 2 * this.#size + 1);
    const areAdjacent = measureKeys(entries, ids, bounds) && ids.length > 0, length = bounds[ids.length];
    // V8 copies shared memory byte by byte, unless both sides are aligned alike.
    const from = areAdjacent ? this.key(ids[0]).byteOffset : 0, skew = from % 8;
    const bytes = arena.bytes(skew + length + PADDING).subarray(skew), view = viewOf(bytes);
    if (areAdjacent) bytes.set(new Uint8Array(buffer, from, length));
    else ids.forEach((id, i) => copyWords(this.#keyView, entries[2 * id], entries[2 * id + 2], view, bounds[i]));
    return { bytes, bounds };
  }

  /** One key's part of `byteSize`. */
  keySize(id: number): number {
    return this.start(id + 1) - this.start(id) + BYTES_PER_ID;
  }

  /** Sets the id of each key in `ids`, or -1. */
  findAll(keys: Keys, ids: Int32Array): void {
    ids.set(this.#lookUp(keys, false));
  }

  /** As `findAll`, but a new key gets the next id. */
  addAll(keys: Keys, ids: Int32Array): void {
    ids.set(this.#lookUp(keys, true));
  }

  /** The id of one key in a padded buffer, or -1. */
  find(view: DataView, start: number, end: number): number {
    return this.#lookUpOne(view, start, end, false);
  }

  /** As `find`, but a new key gets the next id. */
  add(view: DataView, start: number, end: number): number {
    return this.#lookUpOne(view, start, end, true);
  }

  /** Forgets a key that is in the table. `key(id)` still reads it, but adding it again gives a new id. */
  delete(id: number): void {
    this.#region.kernels.remove(this.#region.bytes.byteOffset, id);
  }

  /** Forgets the keys and frees the memory. */
  clear(): void {
    this.#region.release();
    this.#view = this.#keyView = viewOf(this.#region.bytes);
    this.#size = this.#keyBytes = this.#capacity = 0;
    this.#entries = this.#arguments = this.#keysReady = 0;
  }

  #lookUp({ count, view, bounds, hashes }: Keys, adds: boolean): Int32Array {
    const region = this.#region, length = bounds[count];
    this.#reserve(adds ? count : 0, adds ? length : 0, length + 12 * count + 4 * PADDING);
    if (adds) {
      this.#keysReady = this.#prefault(this.#keysReady, HEADER_BYTES + this.#keyBytes + length);
      this.#entriesReady = this.#prefault(this.#entriesReady, this.#entries + ENTRY_BYTES * (this.#size + count));
    }
    const { buffer, byteOffset: table } = region.bytes, ids = new Int32Array(buffer, table + this.#arguments, count);
    let next = ids.byteOffset + ids.byteLength;
    const reach = (array: ArrayBufferView, size: number) => {
      if (region.isInThread && isInside(array)) return array.byteOffset;
      // V8 copies into shared memory byte by byte, unless both sides are aligned alike.
      const address = 8 * Math.ceil(next / 8) + array.byteOffset % 8;
      new Uint8Array(buffer, address, size).set(new Uint8Array(array.buffer, array.byteOffset, size));
      next = address + size;
      return address;
    };
    const [bytesAt, boundsAt] = [reach(view, length), reach(bounds, 4 * count + 4)];
    region.kernels.lookUp(table, bytesAt, boundsAt, reach(hashes, 4 * count), count, adds, ids.byteOffset);
    this.#readSize();
    return ids;
  }

  #lookUpOne(view: DataView, start: number, end: number, adds: boolean): number {
    this.#reserve(1, end - start, end - start + PADDING);
    copyWords(view, start, end, this.#view, this.#arguments);
    const { kernels, bytes: { byteOffset: table } } = this.#region;
    const id = kernels.lookUpOne(table, table + this.#arguments, end - start, adds);
    if (id === this.#size) this.#readSize();
    return id;
  }

  /** Prefaults the region from `ready` to beyond `needed`, and gives how far it is then ready. */
  #prefault(ready: number, needed: number): number {
    if (needed <= ready || this.#region.isInThread) return ready;
    prefault(this.#region.bytes.subarray(ready, needed + PREFAULT_BYTES));
    return needed + PREFAULT_BYTES;
  }

  #readSize(): void {
    this.#size = this.#view.getUint32(0, true);
    this.#keyBytes = this.start(this.#size);
  }

  /** Makes room for so many new keys with so many bytes, and for arguments. */
  #reserve(count: number, keyBytes: number, argumentBytes: number): void {
    if (this.#size + count > this.#capacity || HEADER_BYTES + this.#keyBytes + keyBytes + PADDING > this.#entries) {
      this.#grow(this.#size + count, this.#keyBytes + keyBytes, argumentBytes);
    }
    if (this.#arguments + argumentBytes > this.#view.byteLength) this.#extend(this.#arguments, argumentBytes);
  }

  #grow(count: number, keyBytes: number, argumentBytes: number): void {
    const needed = keyBytes + BYTES_PER_ID * count + 1024, room = MOST_REGION_BYTES - 2 * argumentBytes;
    const stride = Math.max(1, Math.min(needed < SMALL_TABLE_BYTES ? 4 : 2, room / needed));
    const bucketCount = Math.ceil(stride * count / IDS_PER_BUCKET) + 1, capacity = bucketCount * IDS_PER_BUCKET;
    const entries = aligned(HEADER_BYTES + stride * keyBytes + PADDING);
    const buckets = aligned(entries + ENTRY_BYTES * (capacity + 2)), end = buckets + BUCKET_BYTES * bucketCount;
    if (end > this.#view.byteLength) this.#extend(end, argumentBytes);
    const { bytes, kernels } = this.#region;
    this.#entriesReady = this.#prefault(entries, entries + ENTRY_BYTES * this.#size);
    this.#prefault(buckets, end);
    if (this.#size === 0) this.#view.setUint32(entries, 0);
    else bytes.copyWithin(entries, this.#entries, this.#entries + ENTRY_BYTES * (this.#size + 1));
    [this.#size, HEADER_BYTES, entries, buckets, bucketCount].forEach((word, i) =>
      this.#view.setUint32(4 * i, word, true)
    );
    kernels.rebuild(bytes.byteOffset);
    this.#capacity = capacity;
    this.#entries = entries;
    this.#arguments = end;
  }

  #extend(tableBytes: number, argumentBytes: number): void {
    const size = tableBytes + 2 * argumentBytes;
    if (size > MOST_REGION_BYTES) {
      throw new SoharaError("there is more than 4 GiB of keys to remember; use shorter keys");
    }
    this.#region.grow(size);
    this.#view = viewOf(this.#region.bytes);
    this.#keyView = viewOf(this.#region.bytes.subarray(HEADER_BYTES));
  }
}

/** Of the rows whose keys got these `ids`, those that added one. `firstNew` is the table's size before. */
export function firstOfEach(ids: Int32Array, firstNew: number, rows: Int32Array, arena: Arena): Int32Array {
  const found = arena.int32(ids.length);
  return found.subarray(0, listFirsts(ids, firstNew, rows, found));
}

/** It has no branch, as repeats come at random. */
function listFirsts(ids: Int32Array, firstNew: number, rows: Int32Array, found: Int32Array): number {
  let count = 0;
  for (let index = 0; index < ids.length; index++) {
    found[count] = rows[index];
    count += Number(ids[index] === firstNew + count);
  }
  return count;
}

/** Sets the bounds that the keys of the ids have side by side, and tells whether they lie so in the table. */
function measureKeys(entries: Uint32Array, ids: Int32Array, bounds: Uint32Array): boolean {
  let areAdjacent = true;
  bounds[0] = 0;
  for (let i = 0; i < ids.length; i++) {
    bounds[i + 1] = bounds[i] + entries[2 * ids[i] + 2] - entries[2 * ids[i]];
    areAdjacent &&= ids[i] === ids[0] + i;
  }
  return areAdjacent;
}

function aligned(offset: number): number {
  return Math.ceil(offset / BUCKET_BYTES) * BUCKET_BYTES;
}

/** Numbers the different keys from 0 in the order they come, and gives how many there are. */
export function numberKeys(keys: Keys, ids: Int32Array): number {
  const table = new KeyTable();
  table.addAll(keys, ids);
  const { size } = table;
  table.clear();
  return size;
}
