import { Batch } from "../../data/batch.ts";
import { type Column, DerivedColumn, ValueColumn } from "../../data/column.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Report } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { type FieldName, type Key, nameIn, readField, refuseComputedTarget, valueAt } from "../../expr/field_name.ts";
import { objectsOf, visitRows } from "../../expr/rows.ts";

// Every edit keeps the row numbers, so a column computed before an edit can still be used after it.

export interface Target extends FieldName {
  /** Its value is what `forEachItem` gives: one result for each item under the `[*]`. */
  isPerItem?: boolean;
}

/** A copy of `whole` with `value` at `keys`. Objects that are missing on the way are made. */
function withValue(whole: Value, [key, ...rest]: readonly Key[], value: Value, isPerItem = false): Value {
  if (key === undefined) return value;
  if (typeof key === "string") {
    if (whole !== null && !(whole instanceof Map)) throw new RecordError(`${show(whole)} is not an object`);
    return new Map(whole).set(key, withValue(whole?.get(key) ?? null, rest, value, isPerItem));
  }
  if (whole === null && key === null) return null;
  if (!Array.isArray(whole)) throw new RecordError(`${show(whole)} is not an array`);
  if (key === null) {
    return whole.map((item, i) => withValue(item, rest, isPerItem ? (value as Value[][])[i][0] : value));
  }
  if (whole.at(key) === undefined) throw new RecordError(`${show(whole)} has no item ${key}`);
  return whole.with(key, withValue(whole.at(key)!, rest, value, isPerItem));
}

function withoutValue(whole: Value, [key, ...rest]: readonly Key[]): Value {
  if (whole instanceof Map && typeof key !== "number") {
    const copy = new Map(whole);
    for (const name of key === null ? whole.keys() : whole.has(key) ? [key] : []) {
      if (rest.length === 0) copy.delete(name);
      else copy.set(name, withoutValue(whole.get(name)!, rest));
    }
    return copy;
  }
  if (!Array.isArray(whole) || typeof key === "string") return whole;
  const isChosen = (index: number) => key === null || key === index || key === index - whole.length;
  if (rest.length === 0) return whole.filter((_, index) => !isChosen(index));
  return whole.map((item, index) => isChosen(index) ? withoutValue(item, rest) : item);
}

/** Runs `withValue`, and names the target if that fails. */
export function assigned(whole: Value, keys: readonly Key[], value: Value, target: Target): Value {
  try {
    return withValue(whole, keys, value, target.isPerItem);
  } catch (error) {
    throw error instanceof RecordError ? new RecordError(`${target.text} cannot be set: ${error.message}`) : error;
  }
}

/** Adds a field whose values are filled in later: a row is complete once `set` has been called for it. */
export function openField(batch: Batch, name: Target): { batch: Batch; set(row: number, value: Value): void } {
  refuseComputedTarget(batch, name);
  const { root, keys } = nameIn(batch, name);
  const field = batch.match(root!), old = batch.column(field);
  const values: Value[] = new Array(batch.backing.rowCount);
  return {
    batch: batch.with(field, new ValueColumn(values)),
    set: (row, value) => values[row] = keys.length ? assigned(old.value(row), keys, value, name) : value,
  };
}

/** Rows in which the field cannot be set are reported and left out. */
export function setField(batch: Batch, name: Target, column: Column, report: Report): Batch {
  const { root, keys } = nameIn(batch, name);
  if (root === undefined) {
    const records = new Array<Value>(batch.backing.rowCount).fill(null);
    for (const row of batch.rows) records[row] = column.value(row);
    return Batch.of(records, batch.lineage).select(batch.rows);
  }
  refuseComputedTarget(batch, name);
  const objects = objectsOf(batch, report);
  if (keys.length === 0) return objects.with(batch.match(root), column);
  const field = openField(objects, name);
  return visitRows(field.batch, report, (row) => field.set(row, column.value(row)));
}

/** A name spelt like a path drops both the field of that name and the nested one. */
export function dropField(batch: Batch, name: FieldName, report: Report): Batch {
  readField(batch, name, report);
  const rest = batch.without(batch.match(name.text)), root = batch.match(name.root!);
  if (name.keys.length === 0) return root === batch.match(name.text) ? rest : rest.without(root);
  const old = batch.column(root);
  return replaceWherePresent(rest, root, new DerivedColumn((row) => withoutValue(old.value(row), name.keys)));
}

/** Unlike `Batch.with`, this adds the field to no row. */
function replaceWherePresent(batch: Batch, name: string, column: Column): Batch {
  const backing = { ...batch.backing, column: (each: string) => each === name ? column : batch.column(each) };
  return new Batch({ ...backing, isEdited: true }, batch.rows);
}

/** All renames happen at once, so two fields may swap names. A top-level field keeps its place. */
export function renameFields(input: Batch, renames: readonly [FieldName, FieldName][], report: Report): Batch {
  const moves = renames.map(([from, to], index) => {
    const source = nameIn(input, from), target = nameIn(input, to);
    const mayBeNested = source.keys.length > 0 || (from.keys.length > 0 && input.has(from.root!));
    // A temporary name keeps a top-level field in its position while the others are renamed.
    const temporary = mayBeNested || target.keys.length > 0 ? undefined : `\0${index}`;
    return { from, source, target, temporary, column: readField(input, from, report) };
  });
  if (input.backing.hasFixedColumns) refuseSharedTarget(renames);
  let batch = input;
  for (const { from, temporary } of moves) if (!temporary) batch = dropField(batch, from, report);
  for (const { source, temporary } of moves) if (temporary) batch = batch.renamed(input.match(source.root!), temporary);
  for (const { target, temporary } of moves) if (temporary) batch = batch.renamed(temporary, target.root!);
  for (const { target, column } of moves.filter(({ temporary }) => !temporary)) {
    const old = batch.column(batch.match(target.root!));
    const moved = new DerivedColumn((row) => column.value(row) ?? valueAt(old.value(row), target.keys));
    batch = setField(batch, target, moved, report);
  }
  return batch;
}

/**
 * Refuses two renames to one name in a table, where one column would be lost. Records of mixed shapes may each have
 * just one of the old names, so they pass.
 */
function refuseSharedTarget(renames: readonly [FieldName, FieldName][]): void {
  for (const [to, [first, second]] of Map.groupBy(renames, ([, to]) => to.text)) {
    if (!second) continue;
    throw new SoharaError(`${first[0].text} and ${second[0].text} can't both be renamed ${to}; drop one of them`);
  }
}
