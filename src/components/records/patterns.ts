// What a map does with patterns: it drops, renames and sets all the fields that match.

import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, DerivedColumn } from "../../data/column.ts";
import { reshaped } from "../../data/layouts.ts";
import type { Compiled } from "../../expr/compile.ts";
import type { FieldName } from "../../expr/field_name.ts";
import { isPattern, matchPattern, picked, picker } from "../../expr/field_pattern.ts";
import { rowsOutside } from "../../expr/rows.ts";
import { fieldPath, type Node } from "../../expr/syntax.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { renameFields } from "./edit.ts";

export function dropMatching(batch: Batch, pattern: string, report: Report): Batch {
  const pick = picker(pattern, batch, report);
  return picked(batch, (shape) => [...new Set(shape.names).difference(new Set(pick(shape)))]);
}

type Renaming = [from: FieldName, to: FieldName];

/** Only with as many `*` on both sides, as in `price_*: cost_*`. Otherwise they are part of the names. */
function renamesMany([from, to]: Renaming): boolean {
  return isPattern(from) && isPattern(to) && from.text.split("*").length === to.text.split("*").length;
}

/** Marks a new name until the fields that are named one by one have moved. */
const PENDING = "\0*";

/** All renames happen at once. A field's own name wins over a pattern, and an earlier pattern over a later one. */
export function renameAll(batch: Batch, renames: readonly Renaming[], report: Report): Batch {
  const single = renames.filter((each) => !renamesMany(each));
  if (single.length === renames.length) return renameFields(batch, renames, report);
  const named = new Set(single.map(([from]) => batch.match(from.keys.length === 0 ? from.root! : from.text)));
  const patterns = renames.filter(renamesMany).map(([from, to]) => ({
    from,
    to,
    pick: picker(from.text, batch, report),
  }));
  const pending = reshaped(batch, (shape) => {
    const newNames = new Map<string, string>(), oldNames = new Map<string, string>();
    for (const { from, to, pick } of patterns) {
      for (const old of pick(shape).filter((name) => !named.has(name) && !newNames.has(name))) {
        const texts = matchPattern(from.text, old) ?? [], name = to.text.replaceAll("*", () => texts.shift() ?? "*");
        if (oldNames.getOrInsert(name, old) !== old) {
          throw new SoharaError(`${oldNames.get(name)} and ${old} can't both be renamed ${name}; drop one of them`);
        }
        newNames.set(old, PENDING + name);
      }
    }
    return new Map(shape.names.map((name) => [newNames.get(name) ?? name, batch.column(name)]));
  });
  const rest = renameFields(pending, single, report);
  return reshaped(rest, (shape) => {
    const kept = shape.names.filter((name) => !shape.has(PENDING + name));
    return new Map(kept.map((name) => [name.replace(PENDING, ""), rest.column(name)]));
  });
}

/** What an expression calls each field that its target matches. */
const EACH = "_";

/** A target with a `*` is a pattern only if its expression reads `_`, so that a field can still be given such a name. */
export function readsEach(node: Node): boolean {
  return fieldPath(node)?.[0] === EACH || node.operands.some(readsEach);
}

/** Sets each field that matches. All results are computed from the record as it came. */
export function assignMatching(input: Batch, pattern: string, value: Compiled, report: Report): Batch {
  const pick = picker(pattern, input, report), { shapes, shapeOf } = input.backing;
  const rowsByName = new Map<string, number[]>();
  for (const row of shapeOf ? input.rows : []) {
    for (const name of pick(input.shape(row))) rowsByName.getOrInsertComputed(name, () => []).push(row);
  }
  const failures = new Map<number, RecordError>(), results = new Map<string, Column>();
  for (const name of shapeOf ? rowsByName.keys() : shapes.flatMap(pick)) {
    const rows = shapeOf ? input.select(Int32Array.from(rowsByName.get(name)!)) : input;
    const { column } = value.column(rows.with(EACH, input.column(name)), {
      fail: (_, row, error) => failures.getOrInsert(row, new RecordError(`for ${name}, ${error.message}`, error)),
      filtered: (count) => report.filtered(count),
      read: (field, wasPresent) => report.read(field, wasPresent),
    });
    // In the rows that lack the field, nothing was computed.
    const own = rows.size < input.size && new Set(rows.rows);
    results.set(name, own ? new DerivedColumn((row) => own.has(row) ? column.value(row) : null) : column);
  }
  const failed = [...failures.keys()].sort((a, b) => a - b);
  for (const row of failed) report.fail(input, row, failures.get(row)!);
  return reshaped(rowsOutside(input, failed), (shape) => {
    const fields = new Map(shape.names.map((name) => [name, input.column(name)]));
    for (const name of pick(shape)) fields.set(name, results.get(name) ?? input.column(name));
    return fields;
  });
}
