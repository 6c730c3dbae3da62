import { splitNumber } from "./amount.ts";
import type { ByteWriter } from "../bytes/bytes.ts";
import { FALSE_KEY, TRUE_KEY } from "../kernels/constants.ts";
import { sureMeaning } from "./compare.ts";
import { toJson } from "./json_write.ts";
import { isOfNumbers, Notated } from "./notation.ts";
import { canonicalNumber, Exact } from "./number.ts";
import type { Value } from "./value.ts";

// None of these occurs in UTF-8, so keys can be joined without ambiguity.
export const KEY_END = 0xff;
const NULL = 0xfe, ARRAY = 0xfb, OBJECT = 0xfa, ILL_FORMED = 0xf9;

/**
 * Writes the bytes by which `group_by`, `dedup` and `join` tell values apart. Values with one key are always `==`.
 * The converse fails only where `==` is not transitive: the text `"1.10"` equals the number `1.1`, but keeps a key of
 * its own, since it differs from the text `"1.1"`.
 */
export function writeKey(out: ByteWriter, value: Value): void {
  if (value === null) return out.byte(NULL);
  if (typeof value === "boolean") return out.byte(value ? TRUE_KEY : FALSE_KEY);
  if (value instanceof Notated) return writeKey(out, keyText(value));
  if (typeof value === "number") out.number(value);
  else if (value instanceof Exact) out.text(canonicalNumber(value));
  else if (typeof value === "string") {
    if (!value.isWellFormed()) out.byte(ILL_FORMED);
    out.text(value.isWellFormed() ? value : toJson(value));
  } else if (Array.isArray(value)) {
    out.byte(ARRAY);
    out.number(value.length);
    out.byte(KEY_END);
    for (const item of value) writeKey(out, item);
  } else {
    out.byte(OBJECT);
    writeKey(out, [...value.keys()].sort().flatMap((name) => [name, value.get(name)!]));
  }
  out.byte(KEY_END);
}

/**
 * One spelling for an amount or a time. A date that needs its column to tell day from month keeps the order in which
 * it is written, since another file may have the same dates in a column that does not tell.
 */
function keyText(value: Notated): string {
  const { text, notation } = value;
  if (!isOfNumbers(notation) && mayBeSwapped(text)) return text.replace(/\b0(?=\d[./-])/g, "");
  const meaning = sureMeaning(value);
  if (meaning && "text" in meaning) return meaning.text;
  // A unit that only its column shows to be one keeps the key that the same text has in JSON.
  return meaning?.unit && splitNumber(text) ? meaning.unit + canonicalNumber(meaning.number) : text;
}

function mayBeSwapped(date: string): boolean {
  const [, first, second, year] = /^\s*(\d\d?)[./-] ?(\d\d?)[./-] ?(\d+)/.exec(date) ?? [];
  return year?.length === 2 || (Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second));
}
