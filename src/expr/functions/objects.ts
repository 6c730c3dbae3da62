import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { needArray, needText } from "../convert.ts";
import type { Declaration } from "./built_in.ts";

function needObject(value: Value): Fields {
  if (!(value instanceof Map)) throw new RecordError(`${show(value)} is not an object`);
  return value;
}

function toEntries(object: Fields): Value[] {
  const entries: Value[] = [];
  object.forEach((value, key) => entries.push(new Map<string, Value>().set("key", key).set("value", value)));
  return entries;
}

function fromEntries(entries: Value[]): Fields {
  const object: Fields = new Map();
  for (const entry of entries) {
    const isPair = Array.isArray(entry) && entry.length === 2, isObject = entry instanceof Map;
    const key = isPair ? entry[0] : isObject ? entry.get("key") : null;
    // An entry with a key and some other field has its value under the wrong name.
    const value = isPair ? entry[1] : isObject && (entry.size === 1 ? null : entry.get("value"));
    if (key === null || key === undefined || value === undefined) {
      throw new RecordError(`${show(entry)} is not an entry such as {key: "a", value: 1} or ["a", 1]`);
    }
    object.set(needText(key), value);
  }
  return object;
}

export const objects: Declaration[] = [
  {
    signature: "keys(object)",
    summary: "The names of the fields, in order.",
    call: (object: Value) => [...needObject(object).keys()],
  },
  {
    signature: "to_entries(object)",
    summary: "The fields as an array of objects, each with a `key` and a `value`.",
    call: (object: Value) => toEntries(needObject(object)),
  },
  {
    signature: "from_entries(array)",
    summary: "An object from such entries, or from pairs. Of two with one key, the last counts.",
    call: (array: Value) => fromEntries(needArray(array)),
  },
];
