import { decodeLeniently, decodeText } from "../bytes/bytes.ts";
import { RecordError } from "../util/errors.ts";
import { DECIMAL_SUFFIX, NOTATION_PREFIX, RESPELT_MARK } from "./json_write.ts";
import { MAX_DEPTH } from "../util/limits.ts";
import { Notated, NOTATIONS } from "./notation.ts";
import { Decimal, DOUBLE_DIGITS, Exact, numberFromJson, type Numeric, Respelt } from "./number.ts";
import { POWERS_OF_TEN } from "../bytes/powers_of_ten.ts";
import { type Fields, tooDeep, type Value } from "./value.ts";

export class JsonSyntaxError extends RecordError {
  /** `at` is the offset of the offending byte, or the reader's `end` when the text stops short. */
  constructor(message: string, readonly at: number) {
    super(message);
  }
}

/** The end of the JSON number that starts at `at`, or -1. What follows it is the caller's concern. */
export function endOfJsonNumber(bytes: Uint8Array, at: number): number {
  if (bytes[at] === 0x2d) at++;
  if (bytes[at] === 0x30) at++;
  else if ((at = endOfDigits(bytes, at)) < 0) return -1;
  if (bytes[at] === 0x2e && (at = endOfDigits(bytes, at + 1)) < 0) return -1;
  if ((bytes[at] | 0x20) !== 0x65) return at;
  return endOfDigits(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
}

function endOfDigits(bytes: Uint8Array, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at === start ? -1 : at;
}

export function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

export function isJsonSpace(byte: number): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
}

/**
 * The value of a JSON number with no exponent and so few digits that one division rounds it correctly. Anything else
 * gives NaN, and is left to the general parser. `mark` stands for the decimal point.
 */
export function shortNumber(bytes: Uint8Array, start: number, end: number, mark = 0x2e): number {
  // Signs are as good as random, so they take no branch.
  const minus = +(bytes[start] === 0x2d), first = start + minus | 0;
  if (end - first > DOUBLE_DIGITS) return NaN;
  let units = 0, point = end;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit >>> 0 <= 9) units = units * 10 + digit;
    else if (digit === mark - 0x30 && point === end) point = at;
    else return NaN;
  }
  if (point <= first || point === end - 1 || (point > first + 1 && bytes[first] === 0x30)) return NaN;
  return (1 - 2 * minus) * (point < end ? units / POWERS_OF_TEN[end - point - 1] : units);
}

/** The value of the valid JSON number in `bytes`. */
export function decodeNumber(bytes: Uint8Array, start: number, end: number): Numeric {
  const number = shortNumber(bytes, start, end);
  if (number !== number) return numberFromJson(decodeText(bytes, start, end));
  // From a millionth on, it prints as it is spelt, unless it has a needless zero at its end.
  if (Math.abs(number) >= 1e-6 ? bytes[end - 1] !== 0x30 || !hasPoint(bytes, start, end) : end - start === 1) {
    return number;
  }
  return new Exact(decodeText(bytes, start, end), number);
}

function hasPoint(bytes: Uint8Array, start: number, end: number): boolean {
  while (start < end && bytes[start] !== 0x2e) start++;
  return start < end;
}

/**
 * The JSON grammar over UTF-8 bytes. It stands in for `JSON.parse`, which rounds long numbers and moves names that
 * look like integers. The byte at `end`, if there is one, must not be able to continue a number or a word.
 */
export class JsonReader {
  at = 0;
  /** Set whenever white space is passed over. */
  isIrregular = false;

  constructor(readonly bytes: Uint8Array, public end: number = bytes.length, readonly stored = false) {}

  /** Reads one value and leaves `at` just behind it. */
  value(depth = 0): Value {
    return this.#value(depth, true);
  }

  /** Checks one value without building it. */
  skipValue(): void {
    this.#value(0, false);
  }

  /** The next byte that is not white space, or -1 at the end. */
  peek(): number {
    for (; this.at < this.end; this.at++) {
      const byte = this.bytes[this.at];
      if (!isJsonSpace(byte)) return byte;
      this.isIrregular = true;
    }
    return -1;
  }

  /** Passes over the opening bracket and tells whether a member follows. */
  open(closer: number): boolean {
    this.at++;
    if (this.peek() !== closer) return true;
    this.at++;
    return false;
  }

  /** Passes over a comma or the closing bracket, and tells whether another member follows. */
  more(closer: number): boolean {
    const byte = this.peek();
    if (byte !== 0x2c && byte !== closer) throw this.unexpected(`"," or "${String.fromCharCode(closer)}"`);
    this.at++;
    return byte === 0x2c;
  }

  /** Reads a member's name and its colon. */
  name(keep = true): string {
    if (this.peek() !== 0x22) throw this.unexpected("a name in double quotes");
    const name = this.#text(keep);
    if (this.peek() !== 0x3a) throw this.unexpected('":"');
    this.at++;
    return name;
  }

  unexpected(wanted: string): JsonSyntaxError {
    if (this.at >= this.end) return new JsonSyntaxError(`invalid JSON: it ends where ${wanted} should be`, this.end);
    const [found] = decodeLeniently(this.bytes, this.at, Math.min(this.at + 4, this.end));
    return new JsonSyntaxError(`invalid JSON: found ${JSON.stringify(found)} where ${wanted} should be`, this.at);
  }

  #value(depth: number, keep: boolean): Value {
    const byte = this.peek();
    if (byte === 0x22) return this.#text(keep);
    if (byte === 0x7b || byte === 0x5b) {
      if (depth >= (this.stored ? 2 * MAX_DEPTH : MAX_DEPTH)) throw tooDeep();
      return byte === 0x7b ? this.#object(depth + 1, keep) : this.#array(depth + 1, keep);
    }
    if (byte === 0x74) return this.#word("true", true);
    if (byte === 0x66) return this.#word("false", false);
    if (byte === 0x6e) return this.#word("null", null);
    if (byte === 0x2d || isDigit(byte)) return this.#number(keep);
    if (byte === NOTATION_PREFIX && this.stored) return this.#notated();
    throw this.unexpected("a value");
  }

  #notated(): Notated | Respelt {
    const mark = this.bytes[this.at + 1], notation = NOTATIONS[mark - 0x30];
    if (!(notation || mark === RESPELT_MARK) || this.bytes[this.at + 2] !== 0x22) throw this.unexpected("a value");
    this.at += 2;
    const text = this.#text(true);
    if (notation) return new Notated(text, notation);
    const space = text.indexOf(" ");
    return new Respelt(text.slice(0, space), text.slice(space + 1));
  }

  #object(depth: number, keep: boolean): Value {
    const fields: Fields | null = keep ? new Map() : null;
    for (let more = this.open(0x7d); more; more = this.more(0x7d)) {
      const name = this.name(keep);
      const item = this.#value(depth, keep);
      fields?.set(name, item);
    }
    return fields;
  }

  #array(depth: number, keep: boolean): Value {
    const items: Value[] | null = keep ? [] : null;
    for (let more = this.open(0x5d); more; more = this.more(0x5d)) {
      const item = this.#value(depth, keep);
      items?.push(item);
    }
    return items;
  }

  #word(word: string, value: Value): Value {
    for (let i = 0; i < word.length; i++, this.at++) {
      if (this.bytes[this.at] !== word.charCodeAt(i)) throw this.unexpected(`the rest of ${word}`);
    }
    return value;
  }

  #number(keep: boolean): Value {
    const { bytes, at: start } = this;
    const end = endOfJsonNumber(bytes, start);
    if (end < 0) {
      while (this.at < this.end && "0123456789+-.eE".includes(String.fromCharCode(bytes[this.at]))) this.at++;
      throw this.unexpected("the rest of a number");
    }
    const isDecimal = this.stored && bytes[end] === DECIMAL_SUFFIX;
    this.at = isDecimal ? end + 1 : end;
    if (!keep) return null;
    const number = decodeNumber(bytes, start, end);
    return isDecimal ? Decimal.of(number) : number;
  }

  /** The next quote, backslash or control character, or any place from `end` on. */
  #endOfPlainText(at: number): number {
    const { bytes, end } = this;
    while (at < end && bytes[at] >= 0x20 && bytes[at] !== 0x22 && bytes[at] !== 0x5c) at++;
    return at;
  }

  #text(keep: boolean): string {
    const { bytes, end, at: start } = this;
    let hasEscapes = false;
    let at = start + 1;
    while ((at = this.#endOfPlainText(at)) >= end || bytes[at] !== 0x22) {
      if (at >= end || bytes[at] !== 0x5c) {
        this.at = at;
        throw this.unexpected("the closing quote or an escape such as \\n");
      }
      hasEscapes = true;
      const escapeEnd = endOfJsonEscape(bytes, at);
      if (escapeEnd < 0) {
        this.at = at + 6 > end ? end : at + 1;
        throw this.unexpected("an escape such as \\n or \\u00e9");
      }
      at = escapeEnd;
    }
    this.at = at + 1;
    if (!keep) return "";
    return hasEscapes ? JSON.parse(decodeText(bytes, start, at + 1)) : decodeText(bytes, start + 1, at);
  }
}

/** By its letter, the byte that each short escape stands for. Others have 0. */
export const UNESCAPED: Uint8Array = new Uint8Array(256);
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** The end of the escape whose backslash is at `at`, or -1. */
export function endOfJsonEscape(bytes: Uint8Array, at: number): number {
  if (bytes[at + 1] !== 0x75) return UNESCAPED[bytes[at + 1]] ? at + 2 : -1;
  for (let i = at + 2; i < at + 6; i++) {
    const letter = bytes[i] | 0x20;
    if (!isDigit(bytes[i]) && !(letter >= 0x61 && letter <= 0x66)) return -1;
  }
  return at + 6;
}

const encoder = new TextEncoder();

/** Parses one whole JSON text, given as a string or as valid UTF-8. */
export function parseJson(json: string | Uint8Array, stored = false): Value {
  const bytes = typeof json === "string" ? encoder.encode(json) : json;
  const reader = new JsonReader(bytes, bytes.length, stored);
  const value = reader.value();
  if (reader.peek() >= 0) throw reader.unexpected("the end");
  return value;
}
