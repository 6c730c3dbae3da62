import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { needText } from "../convert.ts";
import { type Pattern, patternOf } from "../pattern.ts";
import type { Declaration } from "./built_in.ts";

function noGroup(group: Value): RecordError {
  return new RecordError(`the pattern has no group ${show(group)}`);
}

function extract(text: string, pattern: Pattern, group?: Value): Value {
  const match = pattern.exec(text);
  if (!match) return null;
  if (group === undefined) return match[match.length > 1 ? 1 : 0] ?? null;
  const groups = typeof group === "string" ? match.groups ?? {} : match, key = needText(group);
  if (!Object.hasOwn(groups, key)) throw noGroup(group);
  return (groups as Record<string, string | undefined>)[key] ?? null;
}

function groupNamesOf(pattern: Pattern): readonly string[] {
  const { names } = pattern.groups;
  if (names.length > 0) return names;
  throw new RecordError("the pattern has no named group. Name one as in (?<year>\\d+), or use extract()");
}

function captures(text: string, pattern: Pattern): Value {
  const names = groupNamesOf(pattern), groups = pattern.exec(text)?.groups;
  if (!groups) return null;
  const fields: Fields = new Map();
  for (const name of names) fields.set(name, groups[name] ?? null);
  return fields;
}

/** Refuses what was meant as a group, and what JavaScript would quietly write as plain characters or leave out. */
function checkReplacement(replacement: string, pattern: Value | undefined): void {
  const [foreign, number] = /\\(\d)/.exec(replacement) ?? [];
  if (foreign) throw new RecordError(`write $${number === "0" ? "&" : number} in place of ${foreign}`);
  if (typeof pattern !== "string") return;
  const { count, names } = patternOf(pattern).groups;
  for (const [, digit, name] of replacement.matchAll(/\$(?:\$|0?(\d)|<([^>]*)>)/g)) {
    if (digit === "0") throw new RecordError("write $& for the whole match, or $$0 for a dollar sign and a zero");
    if (Number(digit) > count) throw new RecordError(`${noGroup(Number(digit)).message}. Write a dollar sign as $$`);
    if (name !== undefined && !names.includes(name)) throw noGroup(name);
  }
}

export const patterns: Declaration[] = [
  {
    signature: "extract(text, pattern, group?)",
    summary: "What a group of the pattern matches (by default the first, or else the whole match), or `null`.",
    checks: { 1: patternOf },
    cuts: true,
    call: (text: Value, pattern: Value, group?: Value) => extract(needText(text), patternOf(needText(pattern)), group),
  },
  {
    signature: "captures(text, pattern)",
    summary: "What the named groups match, as an object of texts, or `null` if the pattern is not found.",
    checks: { 1: (pattern) => groupNamesOf(patternOf(pattern)) },
    call: (text: Value, pattern: Value) => captures(needText(text), patternOf(needText(pattern))),
  },
  {
    signature: "regex_replace(text, pattern, new)",
    summary: "Replaces every match. In `new`, `$1` and `$<name>` are groups, `$&` is the match and `$$` a dollar sign.",
    checks: { 1: patternOf, 2: (replacement, literals) => checkReplacement(replacement, literals[1]) },
    cuts: true,
    call: (text: Value, pattern: Value, replacement: Value) =>
      patternOf(needText(pattern)).replace(needText(text), needText(replacement)),
  },
];
