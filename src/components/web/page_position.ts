import { parseJson } from "../../data/json_read.ts";
import { toJson } from "../../data/json_write.ts";
import { spellingsOf } from "../../data/secrets.ts";
import type { Value } from "../../data/value.ts";
import { addressedTo, type Call } from "../../http/call.ts";
import type { Place } from "./download.ts";

/** The page that a source is to read next. `base` is the position of its first record. */
export interface PagePosition {
  call: Call;
  base: number;
  place?: Place;
}

/** The position once there is no page left. */
export const DONE = "done";

type Env = ReadonlyMap<string, string>;

/** The stored form holds no secret: it has no headers, and names environment variables in place of their values. */
export function positionOf(next: PagePosition | undefined, env: Env): Value {
  if (!next) return DONE;
  const { call: { page, url, body = null }, base, place } = next;
  const conceal = (text: string) =>
    tokensOf(env).reduce((rest, [token, secret]) => rest.replaceAll(secret, () => token), text);
  return JSON.stringify({ page, base, place, url: conceal(url.href), body: conceal(toJson(body)) });
}

/** `first` is the call for the first page, as this run would make it. */
export function pageAt(position: Value, first: Call, env: Env): PagePosition {
  const stored = JSON.parse(position as string), secrets = new Map(tokensOf(env));
  const reveal = (text: string) => text.replace(/\0[^\0]*\0/g, (token) => secrets.get(token) ?? "");
  const url = new URL(reveal(stored.url));
  const call = { ...first, page: stored.page, body: parseJson(reveal(stored.body)) ?? undefined };
  return { call: addressedTo(call, url), base: stored.base, place: stored.place };
}

/** The tokens that replace secrets. They contain a NUL, which can't occur in a URL or in JSON. */
function tokensOf(env: Env): [token: string, secret: string][] {
  const tokens = [...env].flatMap(([name, value]) =>
    spellingsOf(value).map((spelling, index): [string, string] => [`\0${index}${name}\0`, spelling])
  );
  return tokens.sort(([, a], [, b]) => b.length - a.length);
}
