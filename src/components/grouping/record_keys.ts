import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { Column, ConstantColumn } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Value } from "../../data/value.ts";

/** In the step's state: the sorted field names of its first record, as JSON. */
const USUAL_NAMES = "#names";

/**
 * The columns whose keys are those of the whole records: the names, and then the fields sorted by name. Nearly all records
 * have the names of the first one, so their keys have `null` in place of the names.
 */
export function recordKeyColumns(batch: Batch, state: StepState): Column[] {
  if (batch.size > 0 && state.get(USUAL_NAMES) === undefined) {
    state.set(USUAL_NAMES, sortedNames(batch.shape(batch.rows[0])));
  }
  const { shapes } = batch.backing, usualNames = state.get(USUAL_NAMES);
  const columnsOf = (shape: Shape) => {
    if (shape === Shape.BARE) return [new ConstantColumn(false), batch.whole()];
    const names = sortedNames(shape), fields = shape.names.toSorted().map((name) => batch.column(name));
    return [new ConstantColumn(names === usualNames ? null : names), ...fields];
  };
  return shapes.length === 1 ? columnsOf(shapes[0]) : [new RecordKeyColumn(batch, columnsOf)];
}

function sortedNames({ names }: Shape): string {
  return JSON.stringify(names.toSorted());
}

/** For records of several shapes, whose keys have different parts. */
class RecordKeyColumn extends Column {
  /** By index into the backing's shapes. */
  readonly #parts: Column[][] = [];

  constructor(readonly batch: Batch, readonly columnsOf: (shape: Shape) => Column[]) {
    super();
  }

  value(row: number): Value {
    return this.batch.record(row);
  }

  override writeKey(row: number, out: ByteWriter): void {
    const { batch } = this;
    const parts = this.#parts[batch.backing.shapeOf![row]] ??= this.columnsOf(batch.shape(row));
    for (let i = 0; i < parts.length; i++) parts[i].writeKey(row, out);
  }
}
