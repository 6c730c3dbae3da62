// Masks secrets in text. For records, see masking.ts.
import { isCredential } from "./credentials.ts";

export const MASK = "***";

export type Mask = (text: string) => string;

/** Masking a value such as `1` or `on` would garble every message and hide nothing. */
const SHORTEST_SECRET = 4;

/** A secret as it is, and as a URL, JSON or Python would escape it. */
export function spellingsOf(secret: string): string[] {
  if (secret.length < SHORTEST_SECRET) return [];
  const text = secret.toWellFormed(), json = JSON.stringify(text).slice(1, -1);
  const ascii = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const python = json.replace(/\\(.)/g, (escape, character) => character === '"' ? character : escape);
  return [text, encodeURIComponent(text), encodeURI(text), json, ascii, python, python.replaceAll("'", "\\'")];
}

/** A secret of several lines, such as a PEM key, is often printed line by line. */
function withLines(secret: string): string[] {
  return /[\r\n]/.test(secret) ? [secret, ...secret.split(/[\r\n]+/).map((line) => line.trim())] : [secret];
}

/** The password in `scheme://user:password@host`, unless that is a port and a path, or a `${…}`. */
const URL_PASSWORD = /(:\/\/[^\s/:@"']{0,100}:)(?!\d+[/?#]|\$\{)[^\s"']{1,200}@/g;
/** `name=`, as in a query or a form, or `"name":"` in JSON, which may itself be inside a JSON string. */
const LABEL =
  /(?:(?<![^\s?&;"])([\w.-]{1,64})=|[{,](?:\s|\\[nrt]?){0,64}"([\w.-]{1,64})(\\{0,7})"\s{0,8}:\s{0,8}\3")(?!\$\{)/g;
/** The start tag of an XML element, which may have a prefix and attributes, and the text behind it. */
const ELEMENT =
  /(<(?:[\w.-]{1,32}:)?([\w.-]{1,64})(?:\s[^<>]{0,500})?(?<!\/)>)(?:<!\[CDATA\[.*?(?:\]\]>|$)|[^<]+(?=<\/|$))/gs;
const UNQUOTED_VALUE = /[^\s&;"'`\\=][^\s&;"'`\\]*/y;

/**
 * Returns a function that blanks the secrets out of text, in any of their spellings. It also blanks the password of any
 * URL, and any value that the text labels with the name of a credential.
 */
export function masker(secrets: Iterable<string>): Mask {
  const longestFirst = [...new Set([...secrets].flatMap(withLines).flatMap(spellingsOf))].sort((a, b) =>
    b.length - a.length
  );
  return (text) => {
    for (const secret of longestFirst) text = text.replaceAll(secret, MASK);
    if (text.includes("://")) text = text.replace(URL_PASSWORD, `$1${MASK}@`);
    if (text.includes("<")) text = text.replace(ELEMENT, (all, tag, name) => isCredential(name) ? tag + MASK : all);
    return text.includes("=") || text.includes('"') ? maskLabelled(text) : text;
  };
}

function maskLabelled(text: string): string {
  let masked = "", copied = 0;
  for (const { 0: label, 1: parameter, 2: field, 3: escapes, index } of text.matchAll(LABEL)) {
    if (index < copied || !isCredential(parameter ?? field)) continue;
    const start = UNQUOTED_VALUE.lastIndex = index + label.length;
    const end = field ? closingQuote(text, start, escapes) : start + (UNQUOTED_VALUE.exec(text)?.[0].length ?? 0);
    if (end === start) continue;
    masked += text.slice(copied, start) + MASK;
    copied = end;
  }
  return masked + text.slice(copied);
}

/** Where a JSON string ends whose quotes have these backslashes before them. A message may have cut it short. */
function closingQuote(text: string, start: number, escapes: string): number {
  const quote = `${escapes}"`;
  let at = text.indexOf(quote, start);
  while (at > start && text[at - 1] === "\\") at = text.indexOf(quote, at + quote.length);
  return at < 0 ? text.length : at;
}
