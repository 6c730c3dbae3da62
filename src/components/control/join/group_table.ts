import { enlarged, heap } from "../../../bytes/arena.ts";
import { Batch, BATCH_ROWS, firstRows } from "../../../data/batch.ts";
import { gather } from "../../../data/gather.ts";
import { toJson } from "../../../data/json_write.ts";
import { countedLineage, type Provenance } from "../../../data/lineage.ts";
import { pack } from "../../../formats/packed/pack.ts";
import { unpack } from "../../../formats/packed/unpack.ts";

/** The side of a group that gives it its provenance. Its other sides are its copies, numbered by input. */
export const HEAD = -1;
/** In place of a part: the copy has not come, or it came when the group already had enough. */
export const ABSENT = 0, SURPLUS = -1;
/** In place of the row of an absent copy. */
const EXPECTED = 1;

/** Flags of a group. With `HAS_ORIGIN`, its head is the record as it left the fork. */
export const OPEN = 1, EMITTED = 2, HAS_ORIGIN = 4;
/** The bits above the flags count the copies that have come. */
const COUNT_SHIFT = 5;

/** A part keeps its whole batch alive, so its rows are copied out once fewer than one in this many is in use. */
const SPARSEST = 4;
/** What a batch costs besides its rows, in rows. */
const PART_OVERHEAD = 64;
/** So many parts are added between two compactions at least, which gives a slow branch time to catch up. */
const COMPACTION_INTERVAL = 32;
/** What a row takes besides its text: the offsets of its fields, and its entries here and in an index. */
const ROW_BYTES = 100;

/** Tracks which groups have changed for one reader: those from `end` on, and the older ones that have `flag`. */
interface Changes {
  flag: number;
  end: number;
  older: number[];
}

/**
 * All that a branch join remembers. A group gathers the records that are to be merged into one, and is a number. Each
 * of its sides points to a row of a part, which is a batch just as it arrived, so no record is copied on the way in.
 */
export class JoinGroupTable {
  /** How many groups are open. */
  size = 0;
  /** Groups are numbered up to here, in the order in which their results are to leave. */
  end = 0;
  /** Part 0 is an empty record, which stands in for a missing origin. */
  parts: Batch[] = [Batch.of([new Map()], countedLineage("", 0, 0))];
  /** For each group: a word for its flags and count, and then a part and a row for each side. */
  #words: Int32Array = new Int32Array(0);
  readonly #stride: number;
  readonly #changes: Record<"barrier" | "checkpoint", Changes> = {
    barrier: { flag: 8, end: 0, older: [] },
    checkpoint: { flag: 16, end: 0, older: [] },
  };
  /** About how many rows are kept alive for nothing. */
  #garbage = 0;
  #newParts = 0;
  #partBytes = 0;

  /** A group needs copies from `needed` of the inputs. */
  constructor(readonly inputs: number, readonly needed: number) {
    this.#stride = 3 + 2 * inputs;
  }

  /** About how much memory the open groups take. */
  get byteSize(): number {
    return this.size && this.#partBytes * this.size / (this.size + this.#garbage);
  }

  is(group: number, flag: number): boolean {
    return (this.#words[group * this.#stride] & flag) !== 0;
  }

  count(group: number): number {
    return this.#words[group * this.#stride] >> COUNT_SHIFT;
  }

  part(group: number, side: number): number {
    return this.#words[this.#at(group, side)];
  }

  row(group: number, side: number): number {
    return this.#words[this.#at(group, side) + 1];
  }

  provenance(group: number, side: number = HEAD): Provenance {
    return this.parts[this.part(group, side)].lineage(this.row(group, side));
  }

  /** Whether the group can take a copy from this input. */
  lacks(group: number, input: number): boolean {
    return this.is(group, OPEN) && this.part(group, input) === ABSENT;
  }

  /** Whether a step of the input's branch may be keeping the copy. Without an origin, that can't be ruled out. */
  isExpected(group: number, input: number): boolean {
    return this.row(group, input) === EXPECTED || !this.is(group, HAS_ORIGIN);
  }

  expect(group: number, input: number): void {
    if (this.lacks(group, input)) this.point(group, input, ABSENT, EXPECTED);
  }

  addPart(batch: Batch): number {
    const { rowCount } = batch.backing;
    // Batches with one lineage mostly share their bytes.
    if (batch.size > 0 && batch.lineage !== this.parts.at(-1)!.lineage) {
      this.#partBytes += rowCount * (ROW_BYTES + toJson(batch.record(batch.rows[0])).length);
    }
    this.#garbage += rowCount - batch.size + PART_OVERHEAD;
    this.#newParts++;
    return this.parts.push(batch) - 1;
  }

  /** Numbers so many groups that are not yet open, and gives the first. */
  reserve(count: number): number {
    const length = (this.end += count) * this.#stride;
    if (length > this.#words.length) this.#words = enlarged(this.#words, length, heap);
    return this.end - count;
  }

  open(group: number, part: number, row: number, flags: number): void {
    this.#words[group * this.#stride] = OPEN | flags;
    this.point(group, HEAD, part, row);
    this.size++;
  }

  addCopy(group: number, input: number, part: number, row: number): void {
    const isSurplus = this.count(group) >= this.needed;
    this.#words[group * this.#stride] += 1 << COUNT_SHIFT;
    this.point(group, input, isSurplus ? SURPLUS : part, row);
    this.#noteChange(group);
  }

  point(group: number, side: number, part: number, row: number): void {
    const at = this.#at(group, side);
    this.#words[at] = part;
    this.#words[at + 1] = row;
  }

  dropOrigin(group: number): void {
    this.#words[group * this.#stride] &= ~HAS_ORIGIN;
  }

  /** The group stays only to take its late copies, which would otherwise start a new one. */
  setEmitted(group: number): void {
    this.#words[group * this.#stride] |= EMITTED;
    for (let input = 0; input < this.inputs; input++) {
      if (this.part(group, input) !== ABSENT) this.point(group, input, SURPLUS, 0);
    }
    this.#noteChange(group);
  }

  close(group: number): void {
    this.#words[group * this.#stride] &= ~OPEN;
    this.#noteChange(group);
    this.size--;
    this.#garbage++;
  }

  /** The groups, open or not, that have changed since the last call for this reader, in ascending order. */
  takeChanged(reader: "barrier" | "checkpoint"): Int32Array {
    const changes = this.#changes[reader], { flag, end, older } = changes;
    [changes.end, changes.older] = [this.end, []];
    if (end === 0 && this.end <= 4 * BATCH_ROWS) return firstRows(this.end);
    const groups = new Int32Array(older.length + this.end - end);
    for (const group of older) this.#words[group * this.#stride] &= ~flag;
    groups.set(older);
    groups.subarray(0, older.length).sort();
    for (let group = end, at = older.length; group < this.end; group++) groups[at++] = group;
    return groups;
  }

  /** Row `i` of the result is row `rows[i]` of part `parts[i]`. It overwrites `parts`. */
  gather(parts: Int32Array, rows: Int32Array): Batch {
    const batches: Batch[] = [], indexes: number[] = [];
    for (let i = 0; i < parts.length; i++) parts[i] = indexes[parts[i]] ??= batches.push(this.parts[parts[i]]) - 1;
    return gather(batches, rows, batches.length > 1 ? parts : undefined);
  }

  get needsCompaction(): boolean {
    return this.size === 0 ? this.end > 0 : this.#garbage > this.size && this.#newParts >= COMPACTION_INTERVAL;
  }

  /** Frees what only closed groups refer to. It gives each group's new number, or -1, unless no group is left. */
  compact(): Int32Array {
    const words = this.#words, stride = this.#stride, moved = new Int32Array(this.size && this.end).fill(-1);
    let count = 0;
    for (let group = 0; count < this.size; group++) {
      if (!this.is(group, OPEN)) continue;
      for (let word = 0; word < stride; word++) words[count * stride + word] = words[group * stride + word];
      moved[group] = count++;
    }
    words.fill(0, count * stride, this.end * stride);
    this.end = count;
    for (const changes of Object.values(this.#changes)) {
      changes.older = changes.older.map((group) => moved[group]).filter((group) => group >= 0);
      changes.end = moved.subarray(0, changes.end).findLast((group) => group >= 0)! + 1 || 0;
    }
    this.#compactParts();
    this.#garbage = this.#newParts = 0;
    return moved;
  }

  #compactParts(): void {
    const words = this.#words, old = this.parts, uses = new Int32Array(old.length);
    const eachSide = (action: (at: number, side: number) => void) => {
      for (let side = HEAD; side < this.inputs; side++) {
        for (let group = 0; group < this.end; group++) {
          if (this.part(group, side) > 0) action(this.#at(group, side), side);
        }
      }
    };
    eachSide((at) => uses[words[at]]++);
    // The sides of sparse parts are packed side by side, since the copies from one input tend to have the same columns.
    const sparse = new Map<number, number[]>();
    const isDense = old.map(({ backing }, part) => uses[part] * SPARSEST >= backing.rowCount + PART_OVERHEAD);
    eachSide((at, side) => isDense[words[at]] || sparse.getOrInsertComputed(side, () => []).push(at));
    for (const places of sparse.values()) {
      for (let start = 0; start < places.length; start += BATCH_ROWS) {
        const chunk = Int32Array.from(places.slice(start, start + BATCH_ROWS));
        const batch = this.gather(chunk.map((at) => words[at]), chunk.map((at) => words[at + 1]));
        const part = old.push(unpack(pack(batch))) - 1;
        chunk.forEach((at, row) => [words[at], words[at + 1]] = [part, row]);
      }
    }
    [this.parts, this.#partBytes] = [[old[0]], 0];
    const renumbered = old.map((batch, part) => part === 0 || isDense[part] === false ? 0 : this.addPart(batch));
    eachSide((at) => words[at] = renumbered[words[at]]);
  }

  #at(group: number, side: number): number {
    return group * this.#stride + 3 + 2 * side;
  }

  #noteChange(group: number): void {
    this.#note(this.#changes.barrier, group);
    this.#note(this.#changes.checkpoint, group);
  }

  #note({ flag, end, older }: Changes, group: number): void {
    if (group >= end || this.is(group, flag)) return;
    this.#words[group * this.#stride] |= flag;
    older.push(group);
  }
}
