import { Column } from "../../data/column.ts";
import type { Value } from "../../data/value.ts";
import { type Type, widthOf } from "./types.ts";
import { isNullAt, paddedView, type Vector } from "./vector.ts";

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
}
