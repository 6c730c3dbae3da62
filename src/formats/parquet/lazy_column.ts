import type { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { type Bounds, Column, type Needle } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import type { Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/parquet_read.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { Numbers } from "./number_columns.ts";
import type { Type } from "./types.ts";
import { gathered } from "./vector.ts";

/** Row `i` is row `codes[i]` of `entries`, or without `codes` its row `i`. */
interface Decoded {
  entries: Column;
  entryCount: number;
  codes?: Int32Array;
  /** Where they lie, unless that is the heap. */
  arena?: KernelArena;
}

/**
 * A column of a file, which is decoded when one of its rows is first read. So rows that a filter drops by their bounds
 * are never decoded, and of a slice that it drops by one column, no other is.
 */
export class LazyColumn extends Column {
  #decoded?: Decoded;
  readonly #spelt: Partial<Record<Spelling, Cells>> = {};

  constructor(
    readonly type: Type | undefined,
    readonly decode: () => Decoded,
    readonly findBounds?: () => Bounds | undefined,
  ) {
    super();
  }

  get decoded(): Decoded {
    return this.#decoded ??= this.decode();
  }

  override get bounds(): Bounds | undefined {
    return this.findBounds?.();
  }

  override get mayHaveNotation(): boolean {
    return false;
  }

  /** The entry of each of the rows. */
  picks(rows: Int32Array, arena: KernelArena): Int32Array {
    const { codes } = this.decoded;
    return codes ? gathered(codes, rows, arena) : rows;
  }

  #pick(row: number): number {
    const { codes } = this.decoded;
    return codes ? codes[row] : row;
  }

  value(row: number): Value {
    return this.decoded.entries.value(this.#pick(row));
  }

  override number(row: number): number {
    return this.decoded.entries.number(this.#pick(row));
  }

  override isNull(row: number): boolean {
    return this.decoded.entries.isNull(this.#pick(row));
  }

  override isText(row: number, needle: Needle): boolean {
    return this.decoded.entries.isText(this.#pick(row), needle);
  }

  override writeText(row: number, out: ByteWriter): void {
    this.decoded.entries.writeText(this.#pick(row), out);
  }

  override child(name: string): Column {
    return new LazyColumn(undefined, () => ({ ...this.decoded, entries: this.decoded.entries.child(name) }));
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    const entries = rows.length > 0 && this.decoded.entries;
    if (!(entries instanceof Numbers)) return super.readNumbers(rows, numbers);
    withScratch((scratch) => entries.readNumbersAt(this.picks(rows, scratch), rows, numbers, scratch));
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    if (rows.length === 0) return arena.uint32(0);
    const { entries, entryCount, codes, arena: room } = this.decoded, picks = this.picks(rows, arena);
    if (!codes || !room || entryCount > codes.length / 4) return entries.cells(picks, arena, spelling);
    // Each entry of a dictionary is spelt once.
    const spelt = this.#spelt[spelling] ??= entries.cells(firstRows(entryCount), room, spelling);
    const cells = arena.uint32(2 * rows.length);
    kernels.gatherCells(addressOf(spelt), addressOf(picks), rows.length, addressOf(cells));
    return cells;
  }
}
