import { ByteWriter } from "../../bytes/bytes.ts";
import type { EventScoped, HoldsRecords } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { MemoryLimits } from "../../contracts/memory_limits.ts";
import type { Output } from "../../contracts/output.ts";
import type { Lifecycle } from "../../contracts/step.ts";
import { hashed, type Keys } from "../../data/keys.ts";
import type { Selection } from "../../expr/selector.ts";
import { type Packed, renumberKinds, type RowKind } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import { Changelog } from "../grouping/changelog.ts";
import { Partitions } from "./partitions.ts";

// In the step's state: how many records it has had, and the kinds of the packed rows, as JSON.
const SEEN = "#seen", KINDS = "#kinds";
const PART_BYTES = 2 ** 20;

/** Where some packed records go, by index: the id of each one's partition, the slot that it takes over, and its ordinal. */
export interface Placement {
  ids: Int32Array;
  slots: Int32Array;
  ordinals: Float64Array;
}

/** Keeps a few records of each partition until the input ends, and then emits them in the order of their ordinals. */
export abstract class Reservoir implements Lifecycle, HoldsRecords, EventScoped {
  /** A partition has one number, by which the subclass chooses slots. */
  protected readonly partitions: Partitions;
  /** By partition id and slot: the record's ordinal, and a cell with the packed record. */
  readonly #slots: Changelog;
  /** The number of each kind, by its JSON. */
  readonly #kinds = new Map<string, number>();

  constructor(readonly count: number, by: Selection[], limits: MemoryLimits, readonly context: StepContext) {
    this.partitions = new Partitions({ by, layout: { numbers: 1, cells: 0 }, limits }, context);
    this.#slots = new Changelog("slots", { numbers: 1, cells: 1 }, context.state);
  }

  open(): void {
    const { state } = this.context;
    this.partitions.restore();
    this.#slots.restore(state.takeBlobs());
    for (const kind of state.get(KINDS) as string[] ?? []) this.#kinds.set(kind, this.#kinds.size);
  }

  /** Numbers so many more records, and gives the ordinal of the first. */
  protected advance(count: number): number {
    const { state } = this.context, first = state.get(SEEN) as number ?? 0;
    state.set(SEEN, first + count);
    return first;
  }

  /** The records are those that were chosen among `offered`. */
  protected hold({ kinds, bytes }: Packed, placement: Placement, offered: number, out: Output): void {
    const { table } = this.#slots, heldBefore = table.count, { length } = placement.ids;
    // A table without rows is kept for its columns, which an empty result still has.
    if (length > 0 || (this.#kinds.size === 0 && kinds[0]?.hasFixedColumns)) {
      renumberKinds(bytes, kinds.map((kind) => this.#kinds.getOrInsert(JSON.stringify(kind), this.#kinds.size)));
    }
    const ids = withScratch((scratch) => table.openAll(slotKeys(placement, scratch)));
    const ordinals = table.numbers(0), [cells] = table.cells, view = new DataView(bytes.buffer, bytes.byteOffset);
    cells.warm(ids);
    for (let index = 0, start = 0; index < length; index++) {
      cells.set(ids[index], view, start, start += view.getInt32(start, true));
      ordinals[ids[index]] = placement.ordinals[index];
      table.touch(ids[index]);
    }
    out.filtered(offered - (table.count - heldBefore));
    this.partitions.checkMemory("or keep fewer records", { keyCount: table.count, byteSize: table.byteSize });
  }

  save(): void {
    const { state } = this.context;
    this.partitions.save();
    this.#slots.save();
    if ((state.get(KINDS) as string[] ?? []).length !== this.#kinds.size) state.set(KINDS, [...this.#kinds.keys()]);
  }

  isHolding(): boolean {
    return this.#slots.table.count > 0;
  }

  async end(out: Output): Promise<void> {
    if (this.#kinds.size > 0) await this.#emit(out);
    this.partitions.clear();
    if (this.isHolding()) this.#slots.clear();
    this.#kinds.clear();
    for (const key of [SEEN, KINDS]) this.context.state.delete(key);
  }

  endEvent(out: Output): Promise<void> {
    return this.end(out);
  }

  async #emit(out: Output): Promise<void> {
    const { table } = this.#slots,
      ordinals = table.numbers(0),
      ids = table.ids().sort((a, b) => ordinals[a] - ordinals[b]);
    const kinds = Array.from(this.#kinds.keys(), (kind): RowKind => JSON.parse(kind));
    let next = 0;
    do {
      const part = new ByteWriter();
      while (next < ids.length && part.at < PART_BYTES) table.cells[0].copyTo(ids[next++], part);
      await out.emit(unpack({ kinds, bytes: part.written() }));
    } while (next < ids.length);
  }
}

function slotKeys({ ids, slots }: Placement, arena: KernelArena): Keys {
  const words = arena.int32(2 * ids.length), bounds = arena.uint32(ids.length + 1);
  bounds[0] = 0;
  for (let index = 0; index < ids.length; index++) {
    words[2 * index] = ids[index];
    words[2 * index + 1] = slots[index];
    bounds[index + 1] = 8 * index + 8;
  }
  return hashed(new DataView(words.buffer, words.byteOffset), bounds, ids.length, arena);
}
