// A text lies on the stack. Where the pattern can search its bytes it stays there, and otherwise it becomes a string.
import { decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { memoized } from "../../util/memo.ts";
import { type Needle, needleOf } from "../../data/column.ts";
import { show } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { needText } from "../convert.ts";
import { type Pattern, patternOf } from "../pattern.ts";
import { checkGrowth, drop, pop, pushAny, pushNeedle, pushUnlessNull, settle, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";

function noGroup(group: Value): RecordError {
  return new RecordError(`the pattern has no group ${show(group)}`);
}

/** The number of a group that is given by name or number, or -1. */
function numberOf(group: Value | undefined, { groups: { count, numbers } }: Pattern): number {
  if (group === undefined) return Math.min(count, 1);
  if (typeof group === "string") return numbers.get(group) ?? -1;
  const number = typeof group === "number" ? group : Number(needText(group));
  return Number.isInteger(number) && number >= 0 && number <= count ? number : -1;
}

function extract(text: number, pattern: Pattern, group?: Value): number {
  const number = numberOf(group, pattern), search = pattern.matcherFor(text), { spans } = pattern;
  if (number < 0) throw noGroup(group!);
  if (!search) {
    const match = pattern.exec(pop(text)!);
    return pushUnlessNull((typeof group === "string" ? match?.groups?.[group] : match?.[number]) ?? null);
  }
  const isFound = search(stack.bytes, text, text, stack.at, spans) && spans[2 * number + 1] >= 0;
  return isFound ? settle(text, spans[2 * number], spans[2 * number + 1]) : drop(text);
}

function withNamedGroups(text: string): Pattern {
  const pattern = patternOf(text);
  if (pattern.groups.numbers.size > 0) return pattern;
  throw new RecordError("the pattern has no named group. Name one as in (?<year>\\d+), or use extract()");
}

function captures(text: number, pattern: Pattern): Value {
  const { bytes, at: end } = stack, search = pattern.matcherFor(text), { spans } = pattern;
  const match = search ? undefined : pattern.exec(decodeText(bytes, text, end));
  if (search ? !search(bytes, text, text, end, spans) : !match) return null;
  const fields: Fields = new Map();
  for (const [name, number] of pattern.groups.numbers) {
    const from = spans[2 * number], to = spans[2 * number + 1];
    fields.set(name, match ? match.groups![name] ?? null : to < 0 ? null : decodeText(bytes, from, to));
  }
  return fields;
}

/** Plain text, the number or the name of a group, or `null` for a rare form such as `$'` that is left to JavaScript. */
type Piece = Needle | number | string | null;

const piecesOf = memoized((replacement): Piece[] =>
  replacement.split(/(\$(?:[$&`']|\d\d?|<[^>]*>?))/).filter(Boolean).map((piece) => {
    if (!/^\$[&`'\d<]/.test(piece)) return needleOf(piece === "$$" ? "$" : piece);
    return piece === "$&" ? 0 : /^\$[1-9]$/.test(piece) ? Number(piece[1]) : /^\$<(.*)>$/.exec(piece)?.[1] ?? null;
  })
);

function regexReplace(text: number, pattern: Pattern, replacement: string): number {
  const end = stack.at, search = pattern.matcherFor(text), { spans } = pattern;
  const byString = () => (drop(end), pushAny(pattern.replace(pop(text)!, replacement)));
  if (!search) return byString();
  const pieces = piecesOf(replacement);
  let copied = text;
  for (let from = text; search(stack.bytes, text, from, end, spans); from = Math.max(spans[1], spans[0] + 1)) {
    stack.copyBytes(stack.view, copied, spans[0]);
    for (const piece of pieces) {
      if (piece && typeof piece === "object") pushNeedle(piece);
      else {
        const number = piece === null ? -1 : numberOf(piece, pattern);
        if (number < 0) return byString();
        if (spans[2 * number + 1] >= 0) stack.copyBytes(stack.view, spans[2 * number], spans[2 * number + 1]);
      }
      checkGrowth(end);
    }
    copied = spans[1];
  }
  stack.copyBytes(stack.view, copied, end);
  return checkGrowth(settle(text, end, stack.at));
}

function checkGroup(name: string, pattern: Value | undefined): void {
  if (typeof pattern === "string" && !patternOf(pattern).groups.numbers.has(name)) throw noGroup(name);
}

/** Refuses what was meant as a group, and what JavaScript would quietly write as plain characters or leave out. */
function checkReplacement(replacement: string, pattern: Value | undefined): void {
  const [foreign, number] = /\\(\d)/.exec(replacement) ?? [];
  if (foreign) throw new RecordError(`write $${number === "0" ? "&" : number} in place of ${foreign}`);
  if (typeof pattern !== "string") return;
  const { count } = patternOf(pattern).groups;
  for (const [, digit, name] of replacement.matchAll(/\$(?:\$|0?(\d)|<([^>]*)>)/g)) {
    if (digit === "0") throw new RecordError("write $& for the whole match, or $$0 for a dollar sign and a zero");
    if (Number(digit) > count) throw new RecordError(`${noGroup(Number(digit)).message}. Write a dollar sign as $$`);
    if (name !== undefined) checkGroup(name, pattern);
  }
}

/** The operator `matches`, but for `null`. */
export const MATCHES = {
  stacked: [0],
  call(text: number, source: Value): boolean {
    const pattern = patternOf(needText(source)), search = pattern.matcherFor(text);
    return search ? search(stack.bytes, text, text, stack.at, pattern.spans) : pattern.test(pop(text)!);
  },
};

export const patterns: Declaration[] = [
  {
    signature: "extract(text, pattern, group?)",
    summary: "What a group of the pattern matches (by default the first, or else the whole match), or `null`.",
    checks: { 1: patternOf, 2: (name, literals) => checkGroup(name, literals[1]) },
    cuts: true,
    stacked: [0],
    givesStacked: true,
    call: (text: number, pattern: Value, group?: Value) => extract(text, patternOf(needText(pattern)), group),
  },
  {
    signature: "captures(text, pattern)",
    summary: "What the named groups match, as an object of texts, or `null` if the pattern is not found.",
    checks: { 1: withNamedGroups },
    stacked: [0],
    call: (text: number, pattern: Value) => captures(text, withNamedGroups(needText(pattern))),
    member: (name) => ({
      givesStacked: true,
      call(text: number, source: Value) {
        const pattern = withNamedGroups(needText(source));
        return pattern.groups.numbers.has(name) ? extract(text, pattern, name) : drop(text);
      },
    }),
  },
  {
    signature: "regex_replace(text, pattern, new)",
    summary: "Replaces every match. In `new`, `$1` and `$<name>` are groups, `$&` is the match and `$$` a dollar sign.",
    checks: { 1: patternOf, 2: (replacement, literals) => checkReplacement(replacement, literals[1]) },
    cuts: true,
    stacked: [0],
    givesStacked: true,
    call: (text: number, pattern: Value, replacement: Value) =>
      regexReplace(text, patternOf(needText(pattern)), needText(replacement)),
  },
];
