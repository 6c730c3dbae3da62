import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { KeyTable, numberKeys } from "../../data/key_table.ts";
import { withScratch } from "../../kernels/memory.ts";
import type { GroupTable, Layout } from "./group_table.ts";
import { type Frames, Reducer } from "./reducer.ts";
import { accumulate, differences } from "./row_sums.ts";
import { type Distinguished, entriesOf, entryOf, readDistinguished, readPresence, writeBehind } from "./value_index.ts";

abstract class Count<Operand> extends Reducer<Operand> {
  results(ids: Int32Array, arena: Arena): Column {
    return new NumberColumn(this.pick(ids, arena), []);
  }

  /** Adds to the counts, and gives them as they are after each addition. */
  protected accumulated(ids: Int32Array, increments: Float64Array): Column {
    accumulate(this.numbers(), ids, increments);
    return new NumberColumn(increments, []);
  }
}

export class CountRecords extends Count<null> {
  static readonly layout: Layout = { numbers: 1, cells: 0 };
  static readonly read = (): null => null;

  add(id: number): void {
    this.numbers()[id]++;
  }

  override addAll(ids: Int32Array): void {
    countEach(this.warmNumbers(), ids);
  }

  override running(ids: Int32Array, _operand: null, arena: Arena): Column {
    return this.accumulated(ids, arena.float64(ids.length).fill(1));
  }

  override moving({ starts, ends }: Frames, _operand: null, arena: Arena): Column {
    const counts = arena.float64(ends.length);
    for (let i = 0; i < ends.length; i++) counts[i] = ends[i] + 1 - starts[ends[i]];
    return new NumberColumn(counts, []);
  }
}

function countEach(counts: Float64Array, ids: Int32Array): void {
  for (let index = 0; index < ids.length; index++) counts[ids[index]]++;
}

function countPresent(counts: Float64Array, ids: Int32Array, presence: Uint8Array): void {
  for (let index = 0; index < ids.length; index++) counts[ids[index]] += presence[index];
}

export class CountValues extends Count<Uint8Array> {
  static readonly layout: Layout = { numbers: 1, cells: 0 };
  static readonly read = readPresence;

  add(id: number, presence: Uint8Array, index: number): void {
    this.numbers()[id] += presence[index];
  }

  override addAll(ids: Int32Array, presence: Uint8Array): void {
    countPresent(this.warmNumbers(), ids, presence);
  }

  override running(ids: Int32Array, presence: Uint8Array): Column {
    return this.accumulated(ids, new Float64Array(presence));
  }

  override moving(frames: Frames, presence: Uint8Array, arena: Arena): Column {
    return new NumberColumn(differences(new Float64Array(presence), frames, arena), []);
  }
}

/** A group's cell lists the keys of its values, each behind a 32-bit length. An index over all cells finds them. */
export class CountDistinct extends Count<Distinguished> {
  static readonly layout: Layout = { numbers: 1, cells: 1 };
  static readonly read = readDistinguished;

  override readonly index: KeyTable = new KeyTable();
  readonly #entry = new ByteWriter();

  constructor(table: GroupTable, offset: Layout, title: string) {
    super(table, offset, title);
    const { cells } = this;
    for (const id of table.ids()) {
      for (let at = cells.start(id), end = at + cells.length(id); at < end;) {
        entryOf(this.index, id, cells.view, at + 4, at += 4 + cells.view.getUint32(at, true));
      }
    }
  }

  add(id: number, { presence, keys: { view, bounds } }: Distinguished, index: number): void {
    const start = bounds[index], end = bounds[index + 1], next = this.index.size;
    if (presence[index] && entryOf(this.index, id, view, start, end) === next) this.#list(id, view, start, end);
  }

  override addAll(ids: Int32Array, operand: Distinguished): void {
    withScratch((scratch) => {
      let next = this.index.size;
      const { indexes, entries } = entriesOf(this.index, ids, operand, scratch), { view, bounds } = operand.keys;
      for (let i = 0; next < this.index.size; i++) {
        if (entries[i] !== next) continue;
        this.#list(ids[indexes[i]], view, bounds[indexes[i]], bounds[indexes[i] + 1]);
        next++;
      }
    });
  }

  /** It slides one frame along, with a count for each value. */
  override moving({ starts, ends }: Frames, operand: Distinguished, arena: Arena): Column {
    const { presence, keys } = operand, ids = arena.int32(keys.count), byEnd = arena.float64(keys.count);
    const counts = arena.int32(numberKeys(keys, ids)).fill(0);
    for (let end = 0, first = 0, distinct = 0; end < keys.count; end++) {
      if (presence[end] && counts[ids[end]]++ === 0) distinct++;
      for (; first < starts[end]; first++) if (presence[first] && --counts[ids[first]] === 0) distinct--;
      byEnd[end] = distinct;
    }
    return new NumberColumn(Float64Array.from(ends, (end) => byEnd[end]), []);
  }

  #list(id: number, view: DataView, start: number, end: number): void {
    const entry = this.#entry;
    entry.at = 0;
    writeBehind(entry, end - start, view, start, end);
    this.cells.append(id, entry.view, 0, entry.at);
    this.numbers()[id]++;
  }
}
