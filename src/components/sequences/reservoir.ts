import { ByteWriter } from "../../bytes/bytes.ts";
import type { EventScoped, HoldsRecords } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { MemoryLimits } from "../../contracts/memory_limits.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { NumberColumn } from "../../data/column.ts";
import { keysOf } from "../../data/keys.ts";
import type { Selection } from "../../expr/selector.ts";
import { pack, renumberKinds, type RowKind } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { Changelog } from "../grouping/changelog.ts";
import { Partitions } from "./partitions.ts";

/**
 * Gives the slot of its partition that a record takes over, or -1 to drop it. The record is number `place` of its partition
 * and number `ordinal` of all, both from 0, and `later` records of its partition are known to follow it.
 */
export type SlotChoice = (place: number, ordinal: number, later: number) => number;

// In the step's state: how many records it has had, and the kinds of the packed rows, as JSON.
const SEEN = "#seen", KINDS = "#kinds";
const PART_BYTES = 2 ** 20;

/** Keeps a few records of each partition until the input ends, and then emits them in the order in which they came. */
export class Reservoir implements Operator, HoldsRecords, EventScoped {
  readonly keepsNoBatch = true;
  /** A partition's one number counts its records. */
  readonly #partitions: Partitions;
  /** By partition id and slot: the record's ordinal, and a cell with the packed record. */
  readonly #slots: Changelog;
  /** The number of each kind, by its JSON. */
  readonly #kinds = new Map<string, number>();

  constructor(readonly choose: SlotChoice, by: Selection[], limits: MemoryLimits, readonly context: StepContext) {
    this.#partitions = new Partitions({ by, layout: { numbers: 1, cells: 0 }, limits }, context);
    this.#slots = new Changelog("slots", { numbers: 1, cells: 1 }, context.state);
  }

  open(): void {
    const { state } = this.context;
    this.#partitions.restore();
    this.#slots.restore(state.takeBlobs());
    for (const kind of state.get(KINDS) as string[] ?? []) this.#kinds.set(kind, this.#kinds.size);
  }

  process(input: Batch, out: Output): void {
    const { batch, columns } = this.#partitions.readKeys(input, out), { state } = this.context;
    const ids = this.#partitions.open(batch, columns), counts = this.#partitions.table.numbers(0);
    const { rows, arena, backing: { rowCount } } = batch, first = state.get(SEEN) as number ?? 0;
    const places = arena.float64(rows.length), chosen = arena.int32(rows.length);
    const [partitionOf, slotOf, ordinalOf] = [0, 1, 2].map(() => arena.float64(rowCount));
    for (let index = 0; index < rows.length; index++) places[index] = counts[ids[index]]++;
    let count = 0;
    for (let index = 0; index < rows.length; index++) {
      const slot = this.choose(places[index], first + index, counts[ids[index]] - 1 - places[index]), row = rows[index];
      if (slot < 0) continue;
      partitionOf[row] = ids[index];
      slotOf[row] = slot;
      ordinalOf[row] = first + index;
      chosen[count++] = row;
    }
    state.set(SEEN, first + rows.length);
    const { table } = this.#slots, heldBefore = table.count;
    this.#hold(batch.select(chosen.subarray(0, count)), [partitionOf, slotOf], ordinalOf);
    out.filtered(rows.length - (table.count - heldBefore));
    this.#partitions.checkMemory("or keep fewer records", { keyCount: table.count, byteSize: table.byteSize });
  }

  #hold(batch: Batch, keyParts: Float64Array[], ordinalOf: Float64Array): void {
    // A table without rows is kept for its columns, which an empty result still has.
    if (batch.size === 0 && (this.#kinds.size > 0 || !batch.backing.hasFixedColumns)) return;
    const { table } = this.#slots, { kinds, bytes } = pack(batch);
    renumberKinds(bytes, kinds.map((kind) => this.#kinds.getOrInsert(JSON.stringify(kind), this.#kinds.size)));
    const ids = table.openAll(keysOf(batch, keyParts.map((numbers) => new NumberColumn(numbers, []))));
    const ordinals = table.numbers(0), view = new DataView(bytes.buffer, bytes.byteOffset);
    table.cells[0].warm(ids);
    for (let index = 0, start = 0; index < ids.length; index++) {
      table.cells[0].set(ids[index], view, start, start += view.getInt32(start, true));
      ordinals[ids[index]] = ordinalOf[batch.rows[index]];
      table.touch(ids[index]);
    }
  }

  save(): void {
    const { state } = this.context;
    this.#partitions.save();
    this.#slots.save();
    if ((state.get(KINDS) as string[] ?? []).length !== this.#kinds.size) state.set(KINDS, [...this.#kinds.keys()]);
  }

  isHolding(): boolean {
    return this.#slots.table.count > 0;
  }

  async end(out: Output): Promise<void> {
    if (this.#kinds.size > 0) await this.#emit(out);
    this.#partitions.clear();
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
