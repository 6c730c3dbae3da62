import type { Value } from "../../data/value.ts";
import { asText, checkTextLength, needArray, needInteger, needText } from "../convert.ts";
import { contains } from "../operators.ts";
import { CaseChange } from "../text/letter_case.ts";
import { drop, pushValue, stack } from "../text/stack.ts";
import { characterCount, find, pad, replace, standsAt, substr, trim } from "../text/utf8.ts";
import type { Declaration } from "./built_in.ts";

export const LOWER = new CaseChange((text) => text.toLowerCase(), "A");
const UPPER = new CaseChange((text) => text.toUpperCase(), "a");

function join(items: Value[], separator: string): string {
  const texts = items.map(asText);
  checkTextLength(texts.reduce((length, text) => length + text.length + separator.length, 0));
  return texts.join(separator);
}

function len(x: Value): number {
  if (x instanceof Map || Array.isArray(x)) return x instanceof Map ? x.size : x.length;
  const text = pushValue(x), count = characterCount(text);
  drop(text);
  return count;
}

const ONE_TEXT = { stacked: [0], givesStacked: true };

export const texts: Declaration[] = [
  {
    signature: "len(x)",
    summary: "The characters in a text, items in an array or fields in an object.",
    ofStacked: characterCount,
    call: len,
  },
  {
    signature: "lower(text)",
    summary: "In lower case.",
    ...ONE_TEXT,
    call: LOWER.call,
    ofCells: LOWER.ofCells,
  },
  {
    signature: "upper(text)",
    summary: "In upper case.",
    ...ONE_TEXT,
    call: UPPER.call,
    ofCells: UPPER.ofCells,
  },
  { signature: "trim(text)", summary: "Without white space at either end.", ...ONE_TEXT, cuts: true, call: trim },
  {
    signature: "replace(text, old, new)",
    summary: "Replaces every `old`, which is plain text and no pattern.",
    stacked: [0, 1, 2],
    givesStacked: true,
    cuts: true,
    call: replace,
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
    ...ONE_TEXT,
    cuts: true,
    call: (text: number, start: Value, length?: Value) =>
      substr(text, needInteger(start), length === undefined ? length : needInteger(length)),
  },
  {
    signature: "contains(whole, part)",
    summary: "Whether a text has this part, an array this item or an object this field.",
    ofStacked: (whole, part) => find(whole, part, part) >= 0,
    call: (whole: Value, part: Value) => whole === null ? null : contains(whole, part),
    takesNull: true,
  },
  {
    signature: "starts_with(text, start)",
    summary: "Whether the text starts so.",
    stacked: [0, 1],
    call: (text: number, start: number) => stack.at - start <= start - text && standsAt(text, start),
  },
  {
    signature: "ends_with(text, end)",
    summary: "Whether the text ends so.",
    stacked: [0, 1],
    call: (text: number, end: number) => stack.at - end <= end - text && standsAt(end - (stack.at - end), end),
  },
  {
    signature: "pad(text, width, fill?)",
    summary: "Fills on the left up to `width`, or on the right when that is negative; with spaces by default.",
    isMeantAsText: true,
    stacked: [0, 2],
    givesStacked: true,
    call: (text: number, width: Value, fill?: number) => pad(text, needInteger(width), fill),
  },
];
