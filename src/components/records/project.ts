import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { Column, NULL_COLUMN } from "../../data/column.ts";
import { writeJsonText } from "../../data/json_write.ts";
import type { Report } from "../../contracts/output.ts";
import type { Fields, Value } from "../../data/value.ts";
import { type FieldName, nameIn, readField } from "../../expr/field_name.ts";
import { objectsOf } from "../../expr/rows.ts";

/** Objects whose fields are columns, so that a nested field is kept without being decoded. */
class ObjectColumn extends Column {
  readonly fields = new Map<string, Column>();

  value(row: number): Value {
    const object: Fields = new Map();
    for (const [name, column] of this.fields) object.set(name, column.value(row));
    return object;
  }

  override child(name: string): Column {
    return this.fields.get(name) ?? NULL_COLUMN;
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    let separator = 0x7b;
    for (const [name, column] of this.fields) {
      out.byte(separator);
      separator = 0x2c;
      writeJsonText(out, name);
      out.byte(0x3a);
      column.writeJson(row, out, stored);
    }
    out.byte(0x7d);
  }
}

/** Keeps just these fields, in this order and under the names as written. A path through objects stays nested. */
export function project(batch: Batch, names: readonly FieldName[], report: Report): Batch {
  const record = new ObjectColumn();
  for (const name of names) {
    const { root, keys, text } = nameIn(batch, name);
    const path = keys.every((key) => typeof key === "string") ? [root!, ...keys] : [text];
    place(record, path, readField(batch, name, report));
  }
  return objectsOf(batch, report).project(record.fields);
}

function place({ fields }: ObjectColumn, [name, ...rest]: string[], column: Column): void {
  if (rest.length === 0) return void fields.set(name, column);
  const inner = fields.get(name) ?? new ObjectColumn();
  fields.set(name, inner);
  // Any other kind of column is the whole object, which already includes this field.
  if (inner instanceof ObjectColumn) place(inner, rest, column);
}
