import { toText } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { RecordError } from "../../util/errors.ts";

/** What a function gave for one record: the value, or the failure that a `{"$error": …}` stands for. */
export function resultOf(name: string, value: Value): Value | RecordError {
  if (!(value instanceof Map) || !value.has("$error")) return value;
  return failureOf(name, toText(value.get("$error")!), value.get("retry") === true);
}

export function failureOf(name: string, message: string, isRetried: boolean): RecordError {
  return new RecordError(`the function "${name}" failed: ${message}`, { class: isRetried ? "io" : "data" });
}
