import { heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Batch } from "../../data/batch.ts";
import { parseJson } from "../../data/json_read.ts";
import { toText } from "../../data/json_write.ts";
import type { Lineage } from "../../data/lineage.ts";
import { chunkOf } from "../../formats/blocks/decoder.ts";
import { LF } from "../../formats/format.ts";
import { scanLines } from "../../formats/json/reader.ts";
import { OPEN_OBJECT } from "../../formats/json/syntax.ts";
import { RecordError } from "../../util/errors.ts";

const DOLLAR = 0x24, BACKSLASH = 0x5c;

/**
 * What a function gave for one record: the JSON, or the failure that a `{"$error": …}` stands for, also as an item of a
 * list. `quote` makes the function's own words fit for a message.
 */
export function resultOf(name: string, json: Uint8Array, quote = (text: string) => text): Uint8Array | RecordError {
  // Few results can spell that name, and only those are decoded.
  const value = json.includes(DOLLAR) || json.includes(BACKSLASH) ? parseJson(json) : undefined;
  const failure = (Array.isArray(value) ? value : [value]).find((each) => each instanceof Map && each.has("$error"));
  if (!(failure instanceof Map)) return json;
  return failureOf(name, quote(toText(failure.get("$error")!)), failure.get("retry") === true);
}

export function failureOf(name: string, message: string, isRetried: boolean): RecordError {
  return new RecordError(`the function "${name}" failed: ${message}`, { class: isRetried ? "io" : "data" });
}

/** The results as records that stay bytes, as those of a JSON Lines file do, if each is an object on one line. */
export function recordsInPlace(results: readonly Uint8Array[], lineage: Lineage): Batch | undefined {
  if (results.length === 0 || results.some((json) => json[0] !== OPEN_OBJECT)) return undefined;
  const out = new ByteWriter(results.reduce((size, json) => size + json.length + 1, 0));
  for (const json of results) {
    out.append(json);
    out.byte(LF);
  }
  const { backing, lines } = scanLines(chunkOf(out.bytes, out.at, true), LF, heap);
  const isWhole = lines === results.length && backing.rowCount === lines;
  return isWhole ? new Batch({ ...backing, lineage, arena: heap }) : undefined;
}
