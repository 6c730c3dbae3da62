// The common and combined log formats of Apache, nginx and many other servers.
import { decodeLeniently } from "../../bytes/bytes.ts";
import { QUOTE, SPACE } from "../format.ts";
import { Cursor } from "./cursor.ts";
import { unescaped } from "./escapes.ts";
import type { Grammar } from "./grammar.ts";
import { knownColumns } from "./table.ts";
import { type TimedLayout, TimedParser } from "./timed_table.ts";

const TYPES = {
  client: "string",
  ident: "string",
  user: "string",
  time: "date",
  method: "string",
  path: "string",
  protocol: "string",
  status: "number",
  bytes: "number",
  referer: "string",
  user_agent: "string",
  extra: "string",
  vhost: "string",
  proxies: "string",
} as const;
const [CLIENT, IDENT, USER, TIME, METHOD, PATH, PROTOCOL, STATUS, BYTES, REFERER, USER_AGENT, EXTRA, VHOST, PROXIES] =
  Object
    .keys(TYPES).keys();

const OPEN = 0x5b, CLOSE = 0x5d, H = 0x48, SLASH = 0x2f, COMMA = 0x2c;

const ADDRESS = /^(\d+(\.\d+){3}|[\da-f]*:[\da-f]*:[\da-f:.]*)/i, HOST_AND_PORT = /^([^:,]+|\[.*\]):\d+$/;

export const accessLog: Grammar<TimedLayout> = {
  layOut: (_chunk, _lines, options) => ({ layout: { columns: knownColumns(TYPES, options), calendar: {} } }),
  parser: (cells, layout, records) => new AccessParser(cells, layout, records),
};

function lacking(what: string): string {
  return `the line is not in the common or combined log format, as it lacks ${what}. ` +
    "For another layout, set a `pattern`";
}

const MORE_FIELDS = "the line has more fields before its time than a client, an ident and a user. " +
  "Set a `pattern` that names them";

class AccessParser extends TimedParser {
  protected override readonly hasKnownTypes = true;
  readonly #line = new Cursor(this.bytes);

  protected read(start: number, end: number): string | undefined {
    const line = this.#line.begin(start, end);
    const problem = this.#parties();
    if (problem) return problem;
    if (!line.until(CLOSE) || !this.setTime(TIME, line.from, line.to)) {
      return lacking("a time such as [02/Jan/2026:15:04:05 +0000]");
    }
    if (!line.skip(SPACE) || !line.quoted() || !line.skip(SPACE)) return lacking("a request in quotes");
    this.#takeRequest();
    if (!this.#number(STATUS) || !this.#number(BYTES)) return lacking("a status and a size");

    const rest = line.at;
    if (line.peek() === QUOTE && !line.quoted()) return lacking("the quote that closes its referer");
    if (line.at > rest && line.skip(SPACE) && line.peek() === QUOTE) {
      this.#take(REFERER, line.hasEscapes);
      if (!line.quoted()) return lacking("the quote that closes its user agent");
      this.#take(USER_AGENT, line.hasEscapes);
    } else line.at = rest;
    line.skipBlanks();
    if (line.at < end) this.setLines(EXTRA, line.at, end);
  }

  /** Takes all that stands before the time. */
  #parties(): string | undefined {
    const { bytes } = this, line = this.#line, start = line.at;
    if (!this.#clients() || !this.#word(IDENT)) return lacking("a client");
    if (!line.isDash) {
      const second = line.from, first = decodeLeniently(bytes, start, second - 1);
      const isAddress = ADDRESS.test(decodeLeniently(bytes, second, line.to));
      // Of two plain addresses, either may be the client.
      if (HOST_AND_PORT.test(first) || (isAddress && !ADDRESS.test(first))) {
        if (first !== "-") this.set(VHOST, start, second - 1);
        this.set(CLIENT, 0, -1);
        this.set(IDENT, 0, -1);
        line.at = second;
        if (!this.#clients() || !this.#word(IDENT)) return lacking("a client");
      } else if (isAddress) return MORE_FIELDS;
    }
    const hasIdent = !line.isDash;
    if (!line.until(OPEN) || line.to - line.from < 2) return lacking("a user, and a time in brackets");
    line.to--;
    this.#take(USER);
    if (line.isDash) return undefined;
    // A user's name may have spaces in it, but a dash among its words is a field of its own.
    const words = decodeLeniently(bytes, line.from, line.to).split(" ");
    if (words.length > 1 && (hasIdent || words[0] === "-" || words.at(-1) === "-")) return MORE_FIELDS;
  }

  /** X-Forwarded-For lists the client, and then the proxies that it came through. */
  #clients(): boolean {
    const line = this.#line;
    if (!line.word(COMMA)) return false;
    this.#take(CLIENT);
    for (let first; line.skip(COMMA);) {
      line.skip(SPACE);
      if (!line.word(COMMA)) return false;
      this.set(PROXIES, first ??= line.from, line.to);
    }
    return line.skip(SPACE);
  }

  #word(column: number): boolean {
    if (!this.#line.word()) return false;
    this.#take(column);
    this.#line.skip(SPACE);
    return true;
  }

  #number(column: number): boolean {
    return this.#word(column) && (this.#line.isDigits || this.#line.isDash);
  }

  #take(column: number, hasEscapes = false): void {
    const { from, to, isDash } = this.#line;
    if (hasEscapes) this.setText(column, unescaped(this.bytes, from, to));
    else if (!isDash) this.set(column, from, to);
  }

  /** Servers log whatever they were sent. What is no request is kept whole as the path. */
  #takeRequest(): void {
    const { bytes } = this, line = this.#line, { from, to } = line;
    let method = from, protocol = to;
    while (bytes[method] >= 0x41 && bytes[method] <= 0x5a) method++;
    if (method > from && bytes[method] === SPACE) {
      this.set(METHOD, from, method);
      while (bytes[protocol - 1] !== SPACE) protocol--;
      line.from = method + 1;
      if (protocol > line.from && to - protocol > 5 && bytes[protocol] === H && bytes[protocol + 4] === SLASH) {
        this.set(PROTOCOL, protocol, to);
        line.to = protocol - 1;
      }
    }
    this.#take(PATH, line.hasEscapes);
  }
}
