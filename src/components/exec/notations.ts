import { Batch } from "../../data/batch.ts";
import { Column } from "../../data/column.ts";
import { Notated } from "../../data/notation.ts";
import type { Value } from "../../data/value.ts";
import { RecordError } from "../../util/errors.ts";

/** JSON has no place for a notation, such as a column's date order. Text that comes back unchanged gets its own again. */
export function withNotations(results: Batch, records: Batch, recordOf: (row: number) => number): Batch {
  const names = records.shape(records.rows[0]).names.filter((name) => results.has(name) && isNotated(records, name));
  if (names.length === 0) return results;
  const column = (name: string) =>
    names.includes(name)
      ? new ReturnedColumn(results.column(name), records.column(name), recordOf)
      : results.column(name);
  return new Batch({ ...results.backing, column, isEdited: true }, results.rows);
}

/** A notation is that of a whole column, so its first value tells. */
function isNotated(records: Batch, name: string): boolean {
  const column = records.column(name);
  try {
    const row = column.mayHaveNotation ? records.rows.find((row) => !column.isMissing(row)) : undefined;
    return row !== undefined && column.value(row) instanceof Notated;
  } catch (error) {
    if (error instanceof RecordError) return false;
    throw error;
  }
}

class ReturnedColumn extends Column {
  constructor(readonly answered: Column, readonly sent: Column, readonly recordOf: (row: number) => number) {
    super();
  }

  value(row: number): Value {
    const value = this.answered.value(row);
    if (typeof value !== "string") return value;
    const sent = this.sent.value(this.recordOf(row));
    return sent instanceof Notated && sent.text === value ? sent : value;
  }
}
