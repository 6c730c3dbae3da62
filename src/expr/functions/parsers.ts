import { decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { urlEncodedFields } from "../../data/url_encoded.ts";
import type { Fields, Value } from "../../data/value.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { isBlank, needText } from "../convert.ts";
import { drop, pushAny, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";

/**
 * The parts of a URL or of a relative one, as RFC 3986 has them. Any text matches. JavaScript's `URL` is several times
 * slower, and takes no path alone, which is what the log of a web server has.
 */
const URL_PARTS =
  /^(?:([a-z][a-z\d+.-]*):(?!\d+(?:[/?#]|$)))?(?:\/\/(?:([^/?#]*)@)?(\[[^\]/?#]*\]|[^:/?#]*)(?::([^/?#]*))?)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?/is;

function parseUrl(text: string): Fields {
  const [, scheme, user, host, port, path, query, fragment] = URL_PARTS.exec(text.trim())!;
  if (port && !(/^\d+$/.test(port) && Number(port) <= 0xffff)) {
    throw new RecordError(`${show(text)} is not a URL, as its port is not a number up to 65535`);
  }
  return new Map<string, Value>()
    .set("scheme", scheme?.toLowerCase() ?? null)
    .set("user", user?.split(":")[0] ?? null)
    .set("host", host?.toLowerCase() ?? null)
    .set("port", port ? Number(port) : null)
    .set("path", path)
    .set("query", query ?? null)
    .set("params", paramsOf(query ?? ""))
    .set("fragment", fragment ?? null);
}

function paramsOf(query: string): Fields {
  const start = pushAny(query), params = urlEncodedFields(stack.bytes, decodeOrEscape, start, stack.at);
  drop(start);
  return params;
}

/** A parameter in another charset keeps its escapes, so that it neither loses them nor fails the other parts. */
function decodeOrEscape(bytes: Uint8Array): string {
  if (isUtf8(bytes, 0, bytes.length)) return decodeText(bytes, 0, bytes.length);
  return Array.from(bytes, (byte) => byte < 0x80 ? String.fromCharCode(byte) : `%${byte.toString(16).toUpperCase()}`)
    .join("");
}

const SPACE = 0x20, QUOTE = 0x22, EQUALS = 0x3d, BACKSLASH = 0x5c;

function parseLogfmt(line: string): Fields {
  const fields: Fields = new Map(), { length } = line;
  for (let at = 0; at < length; at++) {
    if (line.charCodeAt(at) <= SPACE) continue;
    const start = at;
    while (at < length && line.charCodeAt(at) > SPACE && line.charCodeAt(at) !== EQUALS) at++;
    const key = line.slice(start, at);
    if (at === length || line.charCodeAt(at) !== EQUALS) {
      fields.set(key, true);
      continue;
    }
    const from = ++at, isQuoted = at < length && line.charCodeAt(at) === QUOTE;
    if (isQuoted) at = closingQuote(line, from);
    else while (at < length && line.charCodeAt(at) > SPACE) at++;
    if (isQuoted && at >= length) throw new RecordError(`${show(line)} is not logfmt, as a quote is never closed`);
    fields.set(key, isQuoted ? unescaped(line.slice(from + 1, at)) : line.slice(from, at));
  }
  return fields;
}

function closingQuote(line: string, opening: number): number {
  let at = opening + 1;
  while (at < line.length && line.charCodeAt(at) !== QUOTE) at += line.charCodeAt(at) === BACKSLASH ? 2 : 1;
  return at;
}

/** The escapes are those of JSON. Any other backslash stays. */
function unescaped(text: string): string {
  if (!text.includes("\\")) return text;
  return text.replace(/\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g, (escape) => JSON.parse(`"${escape}"`));
}

export const parsers: Declaration[] = [
  {
    signature: "parse_url(text)",
    summary: "The `scheme`, `user`, `host`, `port`, `path`, `query` and `fragment` of a URL, and its decoded `params`.",
    call: (text: Value) => isBlank(text) ? null : parseUrl(needText(text)),
  },
  {
    signature: "parse_logfmt(text)",
    summary: 'The pairs of a line such as `a=1 b="x y"`, as an object of texts. A key alone is `true`.',
    call: (text: Value) => isBlank(text) ? null : parseLogfmt(needText(text)),
  },
];
