import { RecordError } from "../util/errors.ts";
import { toJson, toText } from "../data/json_write.ts";
import { isText } from "../data/notation.ts";
import type { Value } from "../data/value.ts";

export interface Call {
  method: string;
  url: URL;
  /** By lower-case name. Any of them may be a credential. */
  headers: Record<string, string>;
  body?: Value;
  /** A body that is sent as it is, in place of `body`. */
  bytes?: Uint8Array;
  /** These two don't identify the request, so calls that differ only in them share a cached reply. */
  trace?: string;
  idempotencyKey?: string;
  /** The URL of the first request as the flow spells it, since only that spelling of a secret can be masked. */
  spelling: string;
  /** Counted from 1. */
  page: number;
}

export function webUrl(text: string, base?: URL): URL | undefined {
  const url = URL.parse(text, base);
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/**
 * Moves the URL's credentials into a header, in place. Unlike the URL, a header is kept for redirects and later pages.
 */
export function withUserInHeader(call: Call): Call {
  const { url, headers } = call;
  if (url.username || url.password) {
    headers.authorization ??= `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`;
    url.username = url.password = "";
  }
  return call;
}

/** These say what is sent and what is wanted. Any other header may be a credential. */
const PUBLIC_HEADERS = ["content-type", "range", "accept-encoding"];

/** The call for another URL. Another origin gets only the public headers. */
export function addressedTo(call: Call, url: URL): Call {
  if (url.origin === call.url.origin) return { ...call, url };
  const headers = Object.fromEntries(Object.entries(call.headers).filter(([name]) => PUBLIC_HEADERS.includes(name)));
  return { ...call, url, idempotencyKey: undefined, headers };
}

/** The body's text, in the form that a `Content-Type` among the headers asks for. */
export function encodeBody({ body, headers }: Call): { text: string; type: string } | undefined {
  if (body === undefined) return undefined;
  const type = headers["content-type"] ?? (isText(body) ? "text/plain; charset=utf-8" : "application/json");
  if (body instanceof Map && /x-www-form-urlencoded/i.test(type)) {
    const pairs = [...body].flatMap(([name, value]) => [value].flat().map((item) => [name, toText(item)]));
    return { text: String(new URLSearchParams(pairs)), type };
  }
  const isLines = Array.isArray(body) && /ndjson|jsonl/i.test(type);
  return { text: isLines ? body.map((item) => `${toJson(item)}\n`).join("") : toText(body), type };
}

/** `fetch` takes a header as one character per byte. */
export function headerValue(name: string, given: string): string {
  const value = given.trim();
  if (/^[ -~]*$/.test(value)) return value;
  const bytes = unescape(encodeURIComponent(value.toWellFormed()));
  if (/^[\t -~\x80-\xff]*$/.test(bytes)) return bytes;
  throw new RecordError(
    `the header "${name}" would hold a line break or a control character; clean it with \`replace\``,
  );
}
