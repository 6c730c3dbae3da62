import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Kind, setCell } from "../../data/cells.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { KeyTable } from "../../data/key_table.ts";
import { joinKeys, type Keys, keysOf } from "../../data/keys.ts";
import { addressOf, withScratch } from "../../kernels/memory.ts";
import type { GroupTable, Layout } from "./group_table.ts";
import { type Frames, Reducer } from "./reducer.ts";
import { accumulate, differences } from "./row_sums.ts";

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

/** 1 for a row that has a value, and else 0. */
function readPresence({ rows, arena }: Batch, column: Column): Uint8Array {
  const presence = arena.bytes(rows.length);
  for (let index = 0; index < rows.length; index++) presence[index] = column.isMissing(rows[index]) ? 0 : 1;
  return presence;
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

interface Distinguished {
  presence: Uint8Array;
  keys: Keys;
}

/** A group's cell lists the keys of its values, each behind a 32-bit length. An index over all cells finds them. */
export class CountDistinct extends Count<Distinguished> {
  static readonly layout: Layout = { numbers: 1, cells: 1 };
  static readonly read = (batch: Batch, column: Column): Distinguished => ({
    presence: readPresence(batch, column),
    keys: keysOf(batch, [column]),
  });

  /** Its keys are a group's id and then the key of a value. */
  override readonly index: KeyTable = new KeyTable();
  readonly #entry = new ByteWriter();

  constructor(table: GroupTable, offset: Layout, title: string) {
    super(table, offset, title);
    const { cells } = this;
    for (const id of table.ids()) {
      for (let at = cells.start(id), end = at + cells.length(id); at < end;) {
        this.#note(id, cells.view, at + 4, at += 4 + cells.view.getUint32(at, true));
      }
    }
  }

  add(id: number, { presence, keys: { view, bounds } }: Distinguished, index: number): void {
    const start = bounds[index], end = bounds[index + 1];
    if (presence[index] && this.#note(id, view, start, end)) this.#list(id, view, start, end);
  }

  override addAll(ids: Int32Array, { presence, keys: { view, bounds } }: Distinguished): void {
    withScratch((scratch) => {
      const present = scratch.int32(ids.length), groups = scratch.uint32(2 * ids.length);
      const values = scratch.uint32(2 * ids.length), idsAt = addressOf(scratch.import(ids));
      const valuesAt = addressOf(scratch.import(new Uint8Array(view.buffer, view.byteOffset, bounds[ids.length])));
      let count = 0;
      for (let index = 0; index < ids.length; index++) {
        if (!presence[index]) continue;
        setCell(groups, count, idsAt + 4 * index, 4, Kind.JSON);
        setCell(values, count, valuesAt + bounds[index], bounds[index + 1] - bounds[index], Kind.JSON);
        present[count++] = index;
      }
      let nextId = this.index.size;
      const entries = scratch.int32(count);
      this.index.addAll(joinKeys([groups, values], count, scratch), entries);
      for (let i = 0; nextId < this.index.size; i++) {
        if (entries[i] !== nextId) continue;
        this.#list(ids[present[i]], view, bounds[present[i]], bounds[present[i] + 1]);
        nextId++;
      }
    });
  }

  /** Whether the key is new to the group. */
  #note(id: number, view: DataView, start: number, end: number): boolean {
    const entry = this.#entry, nextId = this.index.size;
    entry.at = 0;
    writeEntry(entry, id, view, start, end);
    return this.index.add(entry.view, 0, entry.at) === nextId;
  }

  #list(id: number, view: DataView, start: number, end: number): void {
    const entry = this.#entry;
    entry.at = 0;
    writeEntry(entry, end - start, view, start, end);
    this.cells.append(id, entry.view, 0, entry.at);
    this.numbers()[id]++;
  }
}

/** A 32-bit word and a key. */
function writeEntry(out: ByteWriter, word: number, view: DataView, start: number, end: number): void {
  out.uint32(word);
  out.copyBytes(view, start, end);
}
