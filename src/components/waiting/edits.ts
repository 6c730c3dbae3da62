import { RecordError } from "../../util/errors.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import { parseJson } from "../../data/json_read.ts";
import { show, toJson, toText } from "../../data/json_write.ts";
import { maskRecord, unmask } from "../../data/masking.ts";
import type { Mask } from "../../data/secrets.ts";
import { isText } from "../../data/notation.ts";
import { isNumeric } from "../../data/number.ts";
import { didYouMean } from "../../util/suggest.ts";
import { type Fields, typeName, type Value } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";
import { needBoolean, needNumber } from "../../expr/convert.ts";
import { type Key, parseFieldName } from "../../expr/field_name.ts";
import { findName } from "./names.ts";
import type { Approval } from "./parked_data.ts";

/** Gives the edited record, and `{from, to}` for each field that changed. It throws a `SoharaError` that says why not. */
export function applyEdits(
  { record, provenance }: Pick<Envelope, "record" | "provenance">,
  edits: Fields,
  editable: Approval["editable"],
  mask: Mask,
) {
  const changes: Fields = new Map();
  for (const [field, given] of edits) {
    if (editable !== true && !findName(editable, field)) {
      throw new RecordError(
        editable.length > 0
          ? `${show(field)} can't be edited, only ${editable.join(", ")}`
          : "the record can't be edited, as its step has no `allow_edit`",
      );
    }
    const path = pathOf(record, field), shown = path.reduce(partOf, maskRecord(record, provenance, mask));
    record = replaced(record, path, field, (from) => {
      const typed = typeof given !== "string" ? given : given === toText(shown) ? shown : typedLike(from, given);
      const to = unmask(typed, from, shown);
      if (toJson(to) !== toJson(from)) changes.set(field, wrapperOf({ from, to }));
      return to;
    });
  }
  return { record, changes };
}

/** A field whose own name is spelt like a path wins over that path. */
function pathOf(record: Value, field: string): Key[] {
  if (record instanceof Map && record.has(field)) return [field];
  const { root, keys } = parseFieldName(field);
  return root === undefined ? keys : [root, ...keys];
}

function partOf(whole: Value, key: Key): Value {
  return (whole instanceof Map ? whole.get(String(key)) : Array.isArray(whole) ? whole.at(Number(key)) : null) ?? null;
}

/** Only a field that is there can be replaced, so that a misspelt name can't leave the real one as it was. */
function replaced(whole: Value, [key, ...rest]: Key[], field: string, edit: (old: Value) => Value): Value {
  if (key === undefined) return edit(whole);
  if (whole instanceof Map && typeof key === "string" && whole.has(key)) {
    return new Map(whole).set(key, replaced(whole.get(key)!, rest, field, edit));
  }
  if (Array.isArray(whole) && typeof key === "number" && whole.at(key) !== undefined) {
    return whole.with(key, replaced(whole.at(key)!, rest, field, edit));
  }
  const hint = whole instanceof Map ? didYouMean(String(key), whole.keys()) : "";
  throw new RecordError(`the record has no field ${show(field)}${hint && `.${hint}`}`);
}

function typedLike(old: Value, text: string): Value {
  if (isText(old)) return text;
  if (isNumeric(old)) return needNumber(text);
  if (typeof old === "boolean") return needBoolean(text);
  try {
    const value = parseJson(text);
    if (old === null || typeName(value) === typeName(old)) return value;
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    if (old === null) return text;
  }
  throw new RecordError(`${show(text)} is not a JSON ${typeName(old)}`);
}
