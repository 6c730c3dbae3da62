import { enlarged, heap } from "../../../bytes/arena.ts";
import { ByteWriter } from "../../../bytes/bytes.ts";
import { BATCH_ROWS } from "../../../data/batch.ts";
import { KeyTable } from "../../../data/key_table.ts";
import { hashed } from "../../../data/keys.ts";
import type { JoinGroupTable } from "./group_table.ts";

/** In place of a group or a key. */
export const NONE = -1;

/** The words of a key's queue: its first group, its last, and by input the first that may lack that input's copy. */
const FIRST = 0, LAST = 1, CURSORS = 2;

/** An index with more keys than this gives its memory back when it is cleared. */
const MOST_REUSED_KEYS = 2 ** 16;

/** Finds groups by key. Those of one key form a queue, so a branch's nth copy with that key joins the nth group. */
export class GroupIndex {
  keys: KeyTable = new KeyTable();
  // Both arrays hold numbers plus one, so that 0 stands for none.
  #queues: Int32Array = new Int32Array(0);
  /** Two words for each group: its key, and the next group of that key. */
  #links: Int32Array = new Int32Array(0);
  readonly #stride: number;

  constructor(readonly table: JoinGroupTable) {
    this.#stride = CURSORS + table.inputs;
  }

  keyOf(group: number): number {
    return 2 * group < this.#links.length ? this.#links[2 * group] - 1 : NONE;
  }

  next(group: number): number {
    return this.#links[2 * group + 1] - 1;
  }

  /** `key` is an id in `keys`. */
  add(key: number, group: number): void {
    const at = key * this.#stride, end = at + this.#stride;
    if (end > this.#queues.length) this.#queues = enlarged(this.#queues, end, heap);
    if (2 * group >= this.#links.length) this.#links = enlarged(this.#links, 2 * group + 2, heap);
    const queues = this.#queues, last = queues[at + LAST] - 1;
    this.#links[2 * group] = key + 1;
    if (last !== NONE) this.#links[2 * last + 1] = group + 1;
    queues[at + LAST] = group + 1;
    for (let word = at; word < end; word++) queues[word] ||= group + 1;
  }

  /** The oldest group of the key that can take a copy from this input. */
  firstLacking(key: number, input: number): number {
    const at = key * this.#stride + CURSORS + input;
    if (at >= this.#queues.length) return NONE;
    let group = this.#queues[at] - 1;
    while (group !== NONE && !this.table.lacks(group, input)) group = this.next(group);
    this.#queues[at] = group + 1;
    return group;
  }

  /** Reads the queue and the first group of each key, to have them in the cache. The misses of such short loops overlap. */
  prefetch(keys: Int32Array): void {
    const queues = this.#queues, read = new Int32Array(keys.length), stride = this.#stride;
    for (let i = 0; i < keys.length; i++) read[i] = queues[keys[i] * stride + FIRST] || 1;
    for (let i = 0; i < keys.length; i++) read[i] = this.table.count(read[i] - 1);
  }

  /** The ids of these keys, which are added if they are new. */
  idsOf(keys: readonly Uint8Array[]): Int32Array {
    const out = new ByteWriter(), bounds = new Uint32Array(keys.length + 1), ids = new Int32Array(keys.length);
    keys.forEach((key, index) => {
      out.append(key);
      bounds[index + 1] = out.at;
    });
    this.keys.addAll(hashed(out.view, bounds, keys.length, heap), ids);
    return ids;
  }

  clear(): void {
    if (this.keys.size > MOST_REUSED_KEYS) [this.#queues, this.#links] = [new Int32Array(0), new Int32Array(0)];
    this.#queues.fill(0);
    this.#links.fill(0);
    this.keys.clear();
  }

  /** Keeps the groups that a compaction has left, under their new numbers. */
  renumber(moved: Int32Array): void {
    if (this.table.size === 0) return this.clear();
    const { keys } = this, queues = this.#queues, links = this.#links, stride = this.#stride;
    [this.keys, this.#queues, this.#links] = [new KeyTable(), new Int32Array(0), new Int32Array(0)];
    for (let key = 0; key * stride < queues.length;) {
      const groups: number[] = [], bytes: Uint8Array[] = [];
      for (; key * stride < queues.length && groups.length < BATCH_ROWS; key++) {
        for (let group = queues[key * stride + FIRST] - 1; group !== NONE; group = links[2 * group + 1] - 1) {
          if (moved[group] === NONE) continue;
          groups.push(moved[group]);
          bytes.push(keys.key(key));
        }
      }
      this.idsOf(bytes).forEach((id, index) => this.add(id, groups[index]));
    }
    keys.clear();
  }
}
