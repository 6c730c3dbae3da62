import { Notated } from "./notation.ts";
import type { Value } from "./value.ts";

/** Masking a value such as `1` or `on` would garble every message and hide nothing. */
const SHORTEST_SECRET = 4;

/** A secret as it is, and as a URL or JSON would escape it. */
export function spellingsOf(secret: string): string[] {
  if (secret.length < SHORTEST_SECRET) return [];
  const text = secret.toWellFormed();
  return [text, encodeURIComponent(text), encodeURI(text), JSON.stringify(text).slice(1, -1)];
}

/** The password in `scheme://user:password@host`, unless that is a port and a path, or a `${…}`. */
const URL_PASSWORD = /(:\/\/[^\s/:@"']{0,100}:)(?!\d+[/?#]|\$\{)[^\s"']{1,200}@/g;

/** Returns a function that blanks the secrets out of text, in any of their spellings, and the password of any URL. */
export function masker(secrets: Iterable<string>): (text: string) => string {
  const longestFirst = [...new Set([...secrets].flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
  return (text) => {
    for (const secret of longestFirst) text = text.replaceAll(secret, "***");
    return text.includes("://") ? text.replace(URL_PASSWORD, "$1***@") : text;
  };
}

/** Masks every text in a value, the names of fields too. */
export function maskValue(value: Value, mask: (text: string) => string): Value {
  if (Array.isArray(value)) return value.map((item) => maskValue(item, mask));
  if (value instanceof Map) return new Map(Array.from(value, ([name, item]) => [mask(name), maskValue(item, mask)]));
  if (value instanceof Notated) return new Notated(mask(value.text), value.notation);
  return typeof value === "string" ? mask(value) : value;
}
