// Cuts a URL or a relative one into the parts of RFC 3986. JavaScript's `URL` is many times slower, and takes no path
// alone, which is what the log of a web server has.
import { decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { isDigit } from "../../data/json_read.ts";
import { urlEncodedFields } from "../../data/url_encoded.ts";
import type { Fields, Value } from "../../data/value.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { drop, settle, stack } from "../text/stack.ts";
import { trim } from "../text/utf8.ts";
import type { Declaration } from "./built_in.ts";
import { LOWER } from "./texts.ts";

const PARTS = ["scheme", "user", "host", "port", "path", "query", "fragment"];
const SCHEME = 0, USER = 1, HOST = 2, PORT = 3, PATH = 4, QUERY = 5, FRAGMENT = 6;
const HASH = 0x23, SLASH = 0x2f, COLON = 0x3a, QUESTION = 0x3f, AT = 0x40, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d;

/** By part, where it starts and ends on the stack. A part that is missing ends at -1. */
const starts = new Int32Array(PARTS.length), ends = new Int32Array(PARTS.length);

function setPart(part: number, start: number, end: number): number {
  starts[part] = start;
  return ends[part] = end;
}

/** Finds the parts of the last text of the stack, at least up to `lastPart`. It is false for blank text. */
function findParts(text: number, lastPart: number): boolean {
  trim(text);
  const { bytes, at: end } = stack;
  for (let part = 0; part < PARTS.length; part++) ends[part] = -1;
  let at = findScheme(bytes, text, end);
  if (at + 1 < end && bytes[at] === SLASH && bytes[at + 1] === SLASH) at = findAuthority(bytes, at + 2, end);
  if (lastPart >= PATH) {
    const fragment = placeOf(HASH, bytes, at, end), query = setPart(PATH, at, placeOf(QUESTION, bytes, at, fragment));
    if (query < fragment) setPart(QUERY, query + 1, fragment);
    if (fragment < end) setPart(FRAGMENT, fragment + 1, end);
  }
  return end > text;
}

function placeOf(byte: number, bytes: Uint8Array, at: number, end: number): number {
  while (at < end && bytes[at] !== byte) at++;
  return at;
}

/** Gives the place behind the scheme's colon, or `start` if there is none. */
function findScheme(bytes: Uint8Array, start: number, end: number): number {
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if ((byte | 0x20) - 0x61 >>> 0 < 26) continue;
    if (at === start) break;
    if (byte === COLON) return setPart(SCHEME, start, at) + 1;
    if (!isDigit(byte) && byte !== 0x2b && byte !== 0x2d && byte !== 0x2e) break;
  }
  return start;
}

/** Finds the parts of `user:password@host:port`, and gives its end. */
function findAuthority(bytes: Uint8Array, start: number, end: number): number {
  let host = start, colon = -1, at = start;
  for (; at < end; at++) {
    const byte = bytes[at];
    if (byte === SLASH || byte === QUESTION || byte === HASH) break;
    if (byte === AT) host = at + 1;
    else if (byte === COLON) colon = at;
  }
  if (host > start) setPart(USER, start, placeOf(COLON, bytes, start, host - 1));
  // The colons of an IPv6 address stand in brackets.
  const hasPort = colon >= host && !(bytes[host] === OPEN_BRACKET && bytes[at - 1] === CLOSE_BRACKET);
  setPart(HOST, host, hasPort ? colon : at);
  if (hasPort && colon + 1 < at) {
    const port = decodeText(bytes, colon + 1, setPart(PORT, colon + 1, at));
    if (!/^\d+$/.test(port) || Number(port) > 0xffff) {
      throw new RecordError("the URL's port is not a number up to 65535");
    }
  }
  return at;
}

/** Leaves a part of the URL that has been cut on the stack, at `start`. */
function settlePart(start: number, part: number): number {
  if (ends[part] < 0) return drop(start);
  settle(start, starts[part], ends[part]);
  return part === SCHEME || part === HOST ? LOWER.call(start) : start;
}

function parse(text: number): Value {
  if (!findParts(text, FRAGMENT)) return null;
  const fields: Fields = new Map();
  PARTS.forEach((name, part) => {
    const value = ends[part] < 0 ? null : decodeText(stack.bytes, starts[part], ends[part]);
    fields.set(
      name,
      part === PORT ? value && Number(value) : part === SCHEME || part === HOST ? value && value.toLowerCase() : value,
    );
  });
  return fields.set("params", urlEncodedFields(stack.bytes, decodeOrEscape, starts[QUERY], ends[QUERY]));
}

/** A parameter in another charset keeps its escapes, so that it neither loses them nor fails the other parts. */
function decodeOrEscape(bytes: Uint8Array): string {
  if (isUtf8(bytes, 0, bytes.length)) return decodeText(bytes, 0, bytes.length);
  const spell = (byte: number) => byte < 0x80 ? String.fromCharCode(byte) : `%${byte.toString(16).toUpperCase()}`;
  return Array.from(bytes, spell).join("");
}

export const parseUrl: Declaration = {
  signature: "parse_url(text)",
  summary: "The `scheme`, `user`, `host`, `port`, `path`, `query` and `fragment` of a URL, and its decoded `params`.",
  stacked: [0],
  call: parse,
  member(name) {
    const part = PARTS.indexOf(name);
    if (part < 0 || part === PORT) return undefined;
    return { givesStacked: true, call: (text: number) => findParts(text, part) ? settlePart(text, part) : drop(text) };
  },
};
