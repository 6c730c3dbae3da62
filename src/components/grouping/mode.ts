import { enlarged, heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { KeyTable } from "../../data/key_table.ts";
import { withScratch } from "../../kernels/memory.ts";
import { encodeColumn, EncodedColumn, type EncodedValues, encodeEach } from "./encoded_values.ts";
import type { GroupTable, Layout } from "./group_table.ts";
import { Reducer } from "./reducer.ts";
import { type Distinguished, entriesOf, entryOf, readDistinguished, writeBehind } from "./value_index.ts";

interface Candidates extends Distinguished {
  values: EncodedValues;
}

// A group's numbers: the highest count, and the offset in its cell of the first tally that has it.
const MOST = 0, BEST = 1;
const COUNT_BYTES = 8;

const tally = new ByteWriter();

/**
 * The commonest value, and of several the one that came first. A group's cell has a tally for each of its values: the
 * count as a double, and then the key and the value as it was first spelt, each behind a 32-bit length.
 */
export class Mode extends Reducer<Candidates> {
  static readonly layout: Layout = { numbers: 2, cells: 1 };
  static readonly read = (batch: Batch, column: Column): Candidates => ({
    ...readDistinguished(batch, column),
    values: encodeColumn(column, batch.rows, batch.arena),
  });

  override readonly index: KeyTable = new KeyTable();
  /** By entry: where its tally lies in its group's cell. */
  #offsets: Int32Array = new Int32Array(0);
  #entryCount = 0;

  constructor(table: GroupTable, offset: Layout, title: string) {
    super(table, offset, title);
    const { cells } = this, { view } = cells;
    for (const id of table.ids()) {
      for (let start = cells.start(id), at = start; at < start + cells.length(id);) {
        const keyEnd = endOf(view, at + COUNT_BYTES);
        entryOf(this.index, id, view, at + COUNT_BYTES + 4, keyEnd);
        this.#place(at - start);
        at = endOf(view, keyEnd);
      }
    }
  }

  add(id: number, candidates: Candidates, index: number): void {
    const { presence, keys: { view, bounds } } = candidates;
    if (presence[index]) {
      this.#count(id, entryOf(this.index, id, view, bounds[index], bounds[index + 1]), candidates, index);
    }
  }

  override addAll(ids: Int32Array, candidates: Candidates): void {
    withScratch((scratch) => {
      const { indexes, entries } = entriesOf(this.index, ids, candidates, scratch);
      for (let i = 0; i < entries.length; i++) this.#count(ids[indexes[i]], entries[i], candidates, indexes[i]);
    });
  }

  results(ids: Int32Array): Column {
    return new EncodedColumn(encodeEach(ids.length, (i, out) => this.#writeBest(ids[i], out)));
  }

  override running(ids: Int32Array, candidates: Candidates): Column {
    return new EncodedColumn(encodeEach(ids.length, (index, out) => {
      this.add(ids[index], candidates, index);
      this.#writeBest(ids[index], out);
    }));
  }

  #count(id: number, entry: number, candidates: Candidates, index: number): void {
    if (entry === this.#entryCount) this.#open(id, candidates, index);
    const { cells } = this, offset = this.#offsets[entry], at = cells.start(id) + offset;
    const count = cells.view.getFloat64(at, true) + 1, most = this.number(MOST, id);
    cells.view.setFloat64(at, count, true);
    if (count > 1) cells.setAltered(id);
    if (count < most || count === most && offset > this.number(BEST, id)) return;
    this.numbers(MOST)[id] = count;
    this.numbers(BEST)[id] = offset;
  }

  #open(id: number, { keys, values }: Candidates, index: number): void {
    tally.view.setFloat64(0, 0);
    tally.at = COUNT_BYTES;
    for (const { view, bounds } of [keys, values]) {
      writeBehind(tally, bounds[index + 1] - bounds[index], view, bounds[index], bounds[index + 1]);
    }
    this.#place(this.cells.length(id));
    this.cells.append(id, tally.view, 0, tally.at);
  }

  #place(offset: number): void {
    if (this.#entryCount === this.#offsets.length) this.#offsets = enlarged(this.#offsets, this.#entryCount + 8, heap);
    this.#offsets[this.#entryCount++] = offset;
  }

  #writeBest(id: number, out: ByteWriter): void {
    const { cells } = this;
    if (cells.length(id) === 0) return;
    const keyEnd = endOf(cells.view, cells.start(id) + this.number(BEST, id) + COUNT_BYTES);
    out.copyBytes(cells.view, keyEnd + 4, endOf(cells.view, keyEnd));
  }
}

/** The end of the bytes whose length lies at `at`. */
function endOf(view: DataView, at: number): number {
  return at + 4 + view.getUint32(at, true);
}
