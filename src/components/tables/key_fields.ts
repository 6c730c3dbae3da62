import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { SoharaError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import { type FieldName, nameIn, parseFieldName, readField } from "../../expr/field_name.ts";

/** The fields to match by, in pairs: the flow's own on the left, those of `with` on the right. */
export interface KeyNames {
  left: FieldName[];
  right: FieldName[];
}

const pairOption = (description = "") => opt.either([opt.text(), opt.mapping(opt.text())], description);

export const onOption: Option<KeyNames> = opt.list(
  pairOption(),
  "The fields to match by, with `==`: names that both sides have, or `{left: right}`. A null or blank key matches nothing.",
).refine((on) => {
  const names = namesIn(on);
  if (names.left.length === 0) throw new SoharaError("`on` is empty; name at least one field to match by");
  return names;
});

export const asOfOption: Option<KeyNames> = pairOption(
  "A field with times or numbers that both sides have, or `{left: right}`. Of the rows that match `on`, a record then " +
    "gets only the latest that is not after it.",
).refine((pair) => {
  const names = namesIn([pair]);
  if (names.left.length !== 1) {
    throw new SoharaError("`as_of` takes one field, or one pair such as { day: valid_from }");
  }
  return names;
});

function namesIn(items: (string | Map<string, string>)[]): KeyNames {
  const pairs = items.flatMap((item) => item instanceof Map ? [...item] : [[item, item]]);
  return { left: pairs.map(([left]) => keyName(left)), right: pairs.map(([, right]) => keyName(right)) };
}

function keyName(text: string): FieldName {
  const name = parseFieldName(text);
  if (!name.keys.includes(null)) return name;
  throw new SoharaError(
    `${text} is a list of keys, and a record has one; give each item a record with \`split\` first`,
  );
}

export function keyColumns(batch: Batch, names: readonly FieldName[], report: Report): Column[] {
  return names.map((name) => readField(batch, name, report));
}

/** The batch's own spelling of a key that is a whole field, and not a path into one. */
export function wholeField(batch: Batch, name: FieldName): string | undefined {
  const { root, keys } = nameIn(batch, name);
  return root !== undefined && keys.length === 0 ? batch.match(root) : undefined;
}

/** All fields of a batch, in the order first seen, except those that are one of the `keys`. */
export function fieldsBeside(batch: Batch, keys: readonly FieldName[]): string[] {
  const names = new Set(batch.backing.shapes.flatMap((shape) => shape.names));
  return [...names.difference(new Set(keys.map((key) => wholeField(batch, key))))];
}
