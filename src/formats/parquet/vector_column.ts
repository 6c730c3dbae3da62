import type { Cells, Spelling } from "../../data/cells.ts";
import { Column } from "../../data/column.ts";
import type { Value } from "../../data/value.ts";
import { addressOf, isInside, type KernelArena } from "../../kernels/memory.ts";
import { type Leaf, type Type, widthOf } from "./types.ts";
import { isNullAt, paddedView, storedCells, type Vector } from "./vector.ts";

/** A column over Arrow buffers. A Parquet sink copies those, and so keeps the type and every bit. */
export abstract class VectorColumn<T extends Type = Type> extends Column {
  protected readonly view: DataView;
  protected readonly width: number;

  constructor(readonly type: T, readonly vector: Vector) {
    super();
    this.view = paddedView(vector);
    this.width = type.is === "leaf" ? widthOf(type) : 0;
  }

  /** The value of a row that is not null. */
  protected abstract present(row: number): Value;

  value(row: number): Value {
    return isNullAt(this.vector, row) ? null : this.present(row);
  }

  override isNull(row: number): boolean {
    return isNullAt(this.vector, row);
  }

  /** Where the row's bytes or items begin, which is where those of the row before end. */
  protected startOf(row: number): number {
    return this.width ? row * this.width : this.vector.offsets[row];
  }

  override get mayHaveNotation(): boolean {
    return false;
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    // Kernels can't reach a vector on the heap, and a few rows don't repay copying it.
    const isReachable = isInside(this.vector.values) || 32 * rows.length >= this.vector.length;
    return isReachable && this.kernelCells?.(rows, arena, spelling) || super.cells(rows, arena, spelling);
  }

  /** `cells`, where there is a kernel for the type and the spelling. */
  protected kernelCells?(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells | undefined;

  /** Cells of the stored values, which `spell` points at their text. It has `size` bytes for each. */
  protected spelt(
    this: VectorColumn<Leaf>,
    rows: Int32Array,
    arena: KernelArena,
    spelling: Spelling,
    size: number,
    spell: (cells: number, text: number, rest: number) => number,
  ): Cells {
    const cells = storedCells(this.type, this.vector, rows, arena), rest = arena.int32(rows.length);
    const left = spell(addressOf(cells), arena.reserve(size * rows.length), addressOf(rest));
    return this.completed(cells, rest.subarray(0, left), rows, arena, spelling);
  }
}
