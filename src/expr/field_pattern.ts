import type { Report } from "../contracts/output.ts";
import type { Batch } from "../data/batch.ts";
import { reshaped } from "../data/layouts.ts";
import type { Shape } from "../data/shape.ts";
import { SoharaError } from "../util/errors.ts";
import type { FieldName } from "./field_name.ts";

// In a list of fields, a `*` stands for any text, so `price_*` picks several. A pattern is matched against the top-level
// names of each record, so what it picks never depends on the other records of a batch. In a record that has a field of
// the pattern's very name, it means just that field.

/** `items[*].qty` is a path, and `$["a*"]` a name. */
export function isPattern({ text, root }: FieldName): boolean {
  return root === text && text.includes("*");
}

/** The text for which each `*` stands, or `undefined` if the name does not match. All but the last take the least. */
export function matchPattern(pattern: string, name: string): string[] | undefined {
  const [first, ...inner] = pattern.split("*"), last = inner.pop()!, end = name.length - last.length;
  if (end < first.length || !name.startsWith(first) || !name.endsWith(last)) return undefined;
  const texts: string[] = [];
  let at = first.length;
  for (const part of inner) {
    const found = name.indexOf(part, at);
    if (found < 0 || found + part.length > end) return undefined;
    texts.push(name.slice(at, found));
    at = found + part.length;
  }
  return [...texts, name.slice(at, end)];
}

/**
 * Gives the function that lists what a pattern picks in the records of one shape, in their order. As for a name, it ends
 * the run if the columns are fixed and none matches.
 */
export function picker(pattern: string, batch: Batch, report: Report): (shape: Shape) => readonly string[] {
  const { shapes, hasFixedColumns } = batch.backing, own = batch.match(pattern);
  const picked = new Map(shapes.map((shape) => {
    return [shape, shape.has(own) ? [own] : shape.names.filter((name) => matchPattern(pattern, name))];
  }));
  const hasMatch = picked.values().some((names) => names.length > 0);
  if (!hasMatch && hasFixedColumns) {
    const { names } = shapes[0], listed = names.slice(0, 30).join(", ") + (names.length > 30 ? ", …" : "");
    throw new SoharaError(`no column matches ${JSON.stringify(pattern)}. The columns are: ${listed}`);
  }
  if (batch.size > 0) report.read(pattern, hasMatch);
  return (shape) => picked.get(shape)!;
}

/** Likewise for a list of top-level names and patterns. Each field comes once, and a name also where a record lacks it. */
export function listPicker(names: readonly FieldName[], batch: Batch, report: Report): (shape: Shape) => string[] {
  const pickers = names.map((name) => {
    if (isPattern(name)) return picker(name.text, batch, report);
    const field = batch.resolve(name.keys.length === 0 && name.root || name.text);
    if (batch.size > 0) report.read(field, batch.has(field));
    return () => [field];
  });
  return (shape) => [...new Set(pickers.flatMap((pick) => pick(shape)))];
}

/** Keeps just the fields that `pick` lists for each shape. */
export function picked(batch: Batch, pick: (shape: Shape) => readonly string[]): Batch {
  return reshaped(batch, (shape) => new Map(pick(shape).map((name) => [name, batch.column(name)])));
}

/** A top-level field, whatever its name looks like. With a `*` it is a pattern. */
export function topLevel(text: string): FieldName {
  return { text, root: text, keys: [] };
}

/** For a step that takes only top-level fields, and would otherwise take `user.name` for a field that is missing. */
export function refuseNested(names: readonly FieldName[], batch: Batch): void {
  for (const { text, root, keys: [key] } of names) {
    if (root === undefined || typeof key !== "string" || batch.has(batch.match(text)) || !batch.has(root)) continue;
    const nested = batch.column(root).child(key);
    if (batch.rows.every((row) => nested.isNull(row))) continue;
    throw new SoharaError(`${text} is nested, and this step takes top-level fields. Put a \`flatten\` before it`);
  }
}
