// Credentials that are written out in a flow's text. They are found by the text alone, as it may not even be YAML.

import { isCredential } from "../data/credentials.ts";
import { MASK, masker } from "../data/secrets.ts";
import { didYouMean } from "../util/suggest.ts";

export interface Span {
  start: number;
  end: number;
}

/** A misspelt key is the likeliest reason for its line to be shown. */
const KEYS = ["password", "secret", "bearer", "client_secret", "refresh_token"];
const KEY = /(?<![\w.-])([\w.-]{1,64})["']?(?::(?=[\s"'[])|=)/g;
const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"?|'(?:[^'\n]|'')*'?`;
/** A value that is not in braces reaches to the end of its line. */
const SCALAR = new RegExp(
  String.raw`[ \t]*(${QUOTED}|\[[^\]]*\]|[^\s{#].*?(?=[ \t]*(?:,\s*[\w"']+:|}(?:[\s,}\]]|$)| #|$)))`,
  "my",
);
/** What has a placeholder or a call is worked out, and has no credential in it. */
const COMPUTED = /\$\{|^["']?\w+\(.*\)/;

export function secretSpansOf(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: label, 1: key, index } of text.matchAll(KEY)) {
    if (index < (spans.at(-1)?.end ?? 0) || !(isCredential(key) || didYouMean(key, KEYS))) continue;
    const at = SCALAR.lastIndex = index + label.length, [all = "", value = ""] = SCALAR.exec(text) ?? [];
    if (/^([|>][-+]?)?$/.test(value)) spans.push(...linesBelow(text, index));
    else if (!COMPUTED.test(value)) spans.push({ start: at + all.length - value.length, end: at + all.length });
  }
  return spans;
}

/** The items of a list or the lines of a text under the key at `index`. The keys of a mapping speak for themselves. */
function* linesBelow(text: string, index: number): Generator<Span> {
  const depth = index - text.lastIndexOf("\n", index) - 1, line = /[^\n]*\n( *)(- +)?(?=(.*))/y;
  line.lastIndex = index;
  for (let match; (match = line.exec(text));) {
    const [, indent, dash, rest] = match, start = line.lastIndex;
    if (rest === "" || rest.startsWith("#")) continue;
    if (indent.length + (dash ? 1 : 0) <= depth || /^\{|^[\w"'-]+:(\s|$)/.test(rest)) return;
    if (!COMPUTED.test(rest)) yield { start, end: start + rest.length };
  }
}

/** The text from `start` to `end`, with the spans blanked out. */
export function blanked(text: string, { start, end }: Span, spans: Span[]): string {
  let result = "";
  for (const span of spans) {
    if (span.end <= start || span.start >= end) continue;
    result += text.slice(start, span.start) + MASK;
    start = span.end;
  }
  return result + text.slice(start, end);
}

/** A message about a secret may quote it as it is written, or as the value that it stands for. */
export function withoutSecret(message: string, written: string): string {
  return masker([written])(message).replace(/(?<=, not )(".*"|[\d.]+)/, MASK);
}
