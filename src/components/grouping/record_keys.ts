import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { Column } from "../../data/column.ts";
import { writeKey } from "../../data/key.ts";
import { Shape } from "../../data/shape.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Value } from "../../data/value.ts";

/** In the step's state: the sorted field names of its first record, as JSON. */
const USUAL_NAMES = "#names";

/**
 * The whole records, with keys that are made straight from the fields, sorted by name. Nearly all records have the
 * names of the first one, so their keys leave the names out.
 */
export function recordKeys(batch: Batch, state: StepState): Column {
  if (batch.size > 0 && state.get(USUAL_NAMES) === undefined) {
    state.set(USUAL_NAMES, sortedNames(batch.shape(batch.rows[0])));
  }
  return new RecordKeyColumn(batch, state.get(USUAL_NAMES));
}

function sortedNames({ names }: Shape): string {
  return JSON.stringify(names.toSorted());
}

interface Form {
  /** The names, `null` for the usual ones, or `false` for a record that is not an object. */
  names: Value;
  columns: Column[];
}

class RecordKeyColumn extends Column {
  /** By index into the backing's shapes. */
  readonly #forms: Form[] = [];

  constructor(readonly batch: Batch, readonly usualNames: Value | undefined) {
    super();
  }

  value(row: number): Value {
    return this.batch.record(row);
  }

  override writeKey(row: number, out: ByteWriter): void {
    const { batch } = this;
    const { names, columns } = this.#forms[batch.backing.shapeOf?.[row] ?? 0] ??= this.#formOf(batch.shape(row));
    writeKey(out, names);
    for (let i = 0; i < columns.length; i++) columns[i].writeKey(row, out);
  }

  #formOf(shape: Shape): Form {
    if (shape === Shape.BARE) return { names: false, columns: [this.batch.whole()] };
    const names = sortedNames(shape);
    const columns = shape.names.toSorted().map((name) => this.batch.column(name));
    return { names: names === this.usualNames ? null : names, columns };
  }
}
