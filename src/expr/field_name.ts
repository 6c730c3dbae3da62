import type { Batch } from "../data/batch.ts";
import { type Column, DerivedColumn } from "../data/column.ts";
import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import type { Value } from "../data/value.ts";
import { readPath } from "./compile.ts";
import { each, get } from "./operators.ts";

/** A name in an object, a position in an array, or `null` for `[*]`. */
export type Key = string | number | null;

/** A field as an option names it: `total`, `unit price`, `user.name`, `items[0]` or `$["a.b"]`. */
export interface FieldName {
  text: string;
  /** The top-level field, or `undefined` for `$`, the record itself. */
  root?: string;
  /** The way on from there. */
  keys: Key[];
}

const KEY = /\.([\p{ID_Continue}@$-]+)|\[(-?\d+|\*)\]|\["((?:[^"\\]|\\.)*)"\]|\['((?:[^'\\]|\\.)*)'\]/guy;

/** Text that is not a path from end to end, such as `Price (excl. VAT)`, is one name. */
export function parseFieldName(text: string): FieldName {
  const path = /^\$($|[.[])/.test(text) ? text.slice(1) : `.${text}`;
  const steps = [...path.matchAll(KEY)];
  if (steps.map(([step]) => step).join("") !== path) return { text, root: text, keys: [] };
  const [root, ...keys] = steps.map(([, name, position, double, single]): Key => {
    if (position) return position === "*" ? null : Number(position);
    return name ?? (double ?? single).replace(/\\(.)/g, "$1");
  });
  if (root === undefined || typeof root === "string") return { text, root, keys };
  throw new SoharaError(`${text} does not start with the name of a field`);
}

/** A path that goes on into brackets which hold no fixed key, as `state.totals[k]` does, or a `${…}` anywhere. */
const COMPUTED =
  /^(\$|[\p{ID_Continue}@$-]+(?=\.[^\d\s]|\[[*"']))(\.[\p{ID_Continue}@$-]+|\[[^\]]*\])*(\[[^\]]*\]|\.\*)(\.\S+)?$|\$\{/u;

/** A field to set. A name that was meant to be worked out would otherwise become a column, brackets and all. */
export function parseTarget(text: string): FieldName {
  const name = parseFieldName(text);
  if (name.root === text && COMPUTED.test(text)) throw computedTarget(text);
  return name;
}

export function targetOption(description = ""): Option<FieldName> {
  return opt.text(description).refine(parseTarget);
}

/** `weight[kg]` is a fine name for a column, so only the records can show that `totals[key]` was meant otherwise. */
export function refuseComputedTarget(batch: Batch, { text, root }: FieldName): void {
  const inside = root === text && /^[\p{ID_Continue}@$-]+\[(.+)\](\.\S+)?$/u.exec(text)?.[1];
  if (!inside || batch.has(batch.match(text))) return;
  if (inside.match(/\p{ID_Continue}+/gu)?.some((word) => batch.has(word))) throw computedTarget(text);
}

function computedTarget(text: string): SoharaError {
  return new SoharaError(
    `${text} can't be set, as the keys of a target are fixed. For a value for each key, use \`aggregate\` with ` +
      `\`group_by\`; for a field of this very name, write $[${JSON.stringify(text)}]`,
  );
}

export function fieldOption(description = ""): Option<FieldName> {
  return opt.text(description).refine(parseFieldName);
}

/** A field whose own name is spelt like a path wins over that path. */
export function nameIn(batch: Batch, name: FieldName): FieldName {
  if (name.root === name.text) return name;
  return batch.has(batch.match(name.text)) ? { text: name.text, root: name.text, keys: [] } : name;
}

/** The column of a field, which is `null` in the rows that lack it. */
export function readField(batch: Batch, name: FieldName, report: Report): Column {
  const meant = nameIn(batch, name);
  const { root, keys } = meant;
  const top = readPath(batch, root === undefined ? [] : [root], report);
  const column = keys.every((key) => typeof key === "string")
    ? keys.reduce((parent, key) => parent.child(key), top)
    : new DerivedColumn((row) => valueAt(top.value(row), keys));
  if (meant === name || name.root === undefined || !batch.has(name.root)) return column;
  // Some records spell the name out, and others nest it.
  const nested = batch.column(name.root);
  return new DerivedColumn((row) => column.value(row) ?? valueAt(nested.value(row), name.keys));
}

export function valueAt(value: Value, [key, ...rest]: readonly Key[]): Value {
  if (key === undefined) return value;
  return key === null
    ? each(value, (item) => valueAt(item, rest), rest.includes(null))
    : valueAt(get(value, key), rest);
}
