import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { type FieldTree, layoutOfTree, reshaped } from "../../data/layouts.ts";
import type { Shape } from "../../data/shape.ts";
import type { Report } from "../../contracts/output.ts";
import { type FieldName, nameIn, readField } from "../../expr/field_name.ts";
import { isPattern, picker } from "../../expr/field_pattern.ts";
import { objectsOf } from "../../expr/rows.ts";

/** Keeps just these fields, in this order and under the names as written. A path through objects stays nested. */
export function project(batch: Batch, names: readonly FieldName[], report: Report): Batch {
  const placers = names.map((name): (record: FieldTree, shape: Shape) => void => {
    if (isPattern(name)) {
      const pick = picker(name.text, batch, report);
      return (record, shape) => pick(shape).forEach((field) => record.set(field, batch.column(field)));
    }
    const { root, keys, text } = nameIn(batch, name), column = readField(batch, name, report);
    const path = keys.every((key) => typeof key === "string") ? [root!, ...keys] : [text];
    return (record) => place(record, path, column);
  });
  const layoutFor = (shape: Shape) => {
    const record: FieldTree = new Map();
    for (const placeIn of placers) placeIn(record, shape);
    return layoutOfTree(batch, record);
  };
  const objects = objectsOf(batch, report);
  return names.some(isPattern) ? reshaped(objects, layoutFor) : objects.project(layoutFor(batch.backing.shapes[0]));
}

function place(tree: FieldTree, [name, ...rest]: string[], column: Column): void {
  if (rest.length === 0) return void tree.set(name, column);
  const inner = tree.getOrInsert(name, new Map());
  // A column is the whole object, which already includes this field.
  if (inner instanceof Map) place(inner, rest, column);
}
