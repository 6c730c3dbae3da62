import { RecordError } from "../../core/errors.ts";
import { show, toText } from "../../core/json_write.ts";
import type { Value } from "../../core/value.ts";
import { checkTextLength, needArray, needInteger, needText } from "../convert.ts";
import { contains } from "../operators.ts";
import { patternOf } from "../pattern.ts";
import type { Declaration } from "./built_in.ts";

const SURROGATE = /[\ud800-\udfff]/;

/** Text that can be measured and sliced by code point, so that no emoji is cut in half. */
function characters(text: string): string | string[] {
  return SURROGATE.test(text) ? [...text] : text;
}

function characterCount(text: string): number {
  let count = text.length;
  for (let at = text.search(SURROGATE); at >= 0 && at < text.length; at++) if (text.codePointAt(at)! > 0xffff) count--;
  return count;
}

function substr(text: string, start: number, length = Infinity): string {
  if (length < 0) throw new RecordError(`the length ${length} is negative`);
  const all = characters(text);
  const from = start < 0 ? Math.max(0, all.length + start) : start;
  const part = all.slice(from, from + length);
  return typeof part === "string" ? part : part.join("");
}

function replace(text: string, old: string, replacement: string): string {
  let result = "", from = 0;
  for (let at = old ? text.indexOf(old) : -1; at >= 0; at = text.indexOf(old, from = at + old.length)) {
    result += text.slice(from, at) + replacement;
    checkTextLength(result.length);
  }
  return result + text.slice(from);
}

function join(items: Value[], separator: string): string {
  const texts = items.map(toText);
  checkTextLength(texts.reduce((length, text) => length + text.length + separator.length, 0));
  return texts.join(separator);
}

function extract(text: string, pattern: RegExp, group?: Value): Value {
  const match = pattern.exec(text);
  if (!match) return null;
  if (group === undefined) return match[match.length > 1 ? 1 : 0] ?? null;
  const groups = typeof group === "string" ? match.groups ?? {} : match, key = needText(group);
  if (!Object.hasOwn(groups, key)) throw new RecordError(`the pattern has no group ${show(group)}`);
  return (groups as Record<string, string | undefined>)[key] ?? null;
}

function pad(text: string, width: number, fill: string): string {
  const missing = Math.abs(width) - characterCount(text);
  if (missing <= 0 || fill === "") return text;
  checkTextLength(text.length + missing);
  const padding = substr(fill.repeat(Math.ceil(missing / characterCount(fill))), 0, missing);
  return width < 0 ? text + padding : padding + text;
}

export const texts: Declaration[] = [
  {
    signature: "len(x)",
    summary: "The characters in a text, items in an array or fields in an object.",
    call: (x: Value) => x instanceof Map ? x.size : Array.isArray(x) ? x.length : characterCount(needText(x)),
  },
  { signature: "lower(text)", summary: "In lower case.", call: (text: Value) => needText(text).toLowerCase() },
  { signature: "upper(text)", summary: "In upper case.", call: (text: Value) => needText(text).toUpperCase() },
  {
    signature: "trim(text)",
    summary: "Without white space at either end.",
    call: (text: Value) => needText(text).trim(),
  },
  {
    signature: "replace(text, old, new)",
    summary: "Replaces every `old`, which is plain text and no pattern.",
    call: (text: Value, old: Value, fresh: Value) => replace(needText(text), needText(old), needText(fresh)),
  },
  {
    signature: "split(text, separator)",
    summary: "The parts between separators, as an array. Empty text has none.",
    call(text: Value, separator: Value) {
      return separator === "" || text === "" ? [...needText(text)] : needText(text).split(needText(separator));
    },
  },
  {
    signature: "join(array, separator?)",
    summary: "The items as one text, with `separator` (a comma by default) between them.",
    isMeantAsText: true,
    call: (items: Value, separator: Value = ",") => join(needArray(items), needText(separator)),
  },
  {
    signature: "substr(text, start, length?)",
    summary: "The characters from `start`, which counts from 0, or from the end when negative.",
    isMeantAsText: true,
    call: (text: Value, start: Value, length?: Value) =>
      substr(needText(text), needInteger(start), length === undefined ? length : needInteger(length)),
  },
  {
    signature: "contains(whole, part)",
    summary: "Whether a text has this part, an array this item or an object this field.",
    call: (whole: Value, part: Value) => whole === null ? null : contains(whole, part),
    takesNull: true,
  },
  {
    signature: "starts_with(text, start)",
    summary: "Whether the text starts so.",
    call: (text: Value, start: Value) => needText(text).startsWith(needText(start)),
  },
  {
    signature: "ends_with(text, end)",
    summary: "Whether the text ends so.",
    call: (text: Value, end: Value) => needText(text).endsWith(needText(end)),
  },
  {
    signature: "extract(text, pattern, group?)",
    summary: "What a group of the pattern matches (by default the first, or else the whole match), or `null`.",
    checks: { 1: patternOf },
    call: (text: Value, pattern: Value, group?: Value) => extract(needText(text), patternOf(needText(pattern)), group),
  },
  {
    signature: "pad(text, width, fill?)",
    summary: "Fills on the left up to `width`, or on the right when that is negative; with spaces by default.",
    isMeantAsText: true,
    call: (text: Value, width: Value, fill: Value = " ") => pad(needText(text), needInteger(width), needText(fill)),
  },
];
