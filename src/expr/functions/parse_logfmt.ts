import { decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { needleOf } from "../../data/column.ts";
import type { Fields, Value } from "../../data/value.ts";
import { pushNeedle, stack } from "../text/stack.ts";
import { standsAt } from "../text/utf8.ts";
import type { Declaration } from "./built_in.ts";

const SPACE = 0x20, QUOTE = 0x22, EQUALS = 0x3d, BACKSLASH = 0x5c;

/** The pair that was last found on the stack. Its value lies behind the `=` at `keyEnd`, unless the pair ends there. */
const pair = { start: 0, keyEnd: 0, end: 0 };

/** Finds the next pair from `at` on. */
function findPair(bytes: Uint8Array, at: number, end: number): boolean {
  while (at < end && bytes[at] <= SPACE) at++;
  if (at >= end) return false;
  pair.start = at;
  while (at < end && bytes[at] > SPACE && bytes[at] !== EQUALS) at++;
  pair.keyEnd = at;
  if (at + 1 < end && bytes[at] === EQUALS && bytes[at + 1] === QUOTE) {
    for (at += 2; at < end && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    if (at++ >= end) throw new RecordError("the text is not logfmt, as a quote is never closed");
  } else while (at < end && bytes[at] > SPACE) at++;
  pair.end = at;
  return true;
}

function valueOf(bytes: Uint8Array, { keyEnd, end }: typeof pair): Value {
  if (keyEnd === end) return true;
  if (keyEnd + 1 === end || bytes[keyEnd + 1] !== QUOTE) return decodeText(bytes, keyEnd + 1, end);
  const text = decodeText(bytes, keyEnd + 2, end - 1);
  // The escapes are those of JSON. Any other backslash stays.
  if (!text.includes("\\")) return text;
  return text.replace(/\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g, (escape) => JSON.parse(`"${escape}"`));
}

function parse(text: number): Value {
  const { bytes, at: end } = stack, fields: Fields = new Map();
  for (let at = text; findPair(bytes, at, end); at = pair.end) {
    fields.set(decodeText(bytes, pair.start, pair.keyEnd), valueOf(bytes, pair));
  }
  return fields.size > 0 ? fields : null;
}

/** The value of the last pair with the key, which follows the text on the stack. */
function lookUp(text: number, key: number): Value {
  const { bytes } = stack, length = stack.at - key;
  let value: Value = null;
  for (let at = text; findPair(bytes, at, key); at = pair.end) {
    if (pair.keyEnd - pair.start === length && standsAt(pair.start, key)) value = valueOf(bytes, pair);
  }
  return value;
}

export const parseLogfmt: Declaration = {
  signature: "parse_logfmt(text)",
  summary: 'The pairs of a line such as `a=1 b="x y"`, as an object of texts. A key alone is `true`.',
  stacked: [0],
  call: parse,
  member(name) {
    const key = needleOf(name);
    return { call: (text: number) => lookUp(text, pushNeedle(key)) };
  },
};
