import { BACKSLASH, QUOTE, SPACE } from "../format.ts";

const DASH = 0x2d;

/** Moves along one record. What it has last passed over lies from `from` to `to`. */
export class Cursor {
  at = 0;
  end = 0;
  from = 0;
  to = 0;
  /** The last text in quotes has a backslash. */
  hasEscapes = false;

  constructor(readonly bytes: Uint8Array) {}

  begin(start: number, end: number): this {
    this.at = start;
    this.end = end;
    return this;
  }

  /** The next byte, or -1. */
  peek(): number {
    return this.at < this.end ? this.bytes[this.at] : -1;
  }

  skip(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  skipBlanks(): void {
    while (this.at < this.end && this.bytes[this.at] <= SPACE) this.at++;
  }

  /** Passes over what comes before the next white space or `stop`. False means that there is nothing. */
  word(stop: number = SPACE): boolean {
    const { bytes, end } = this;
    let at = this.from = this.at;
    while (at < end && bytes[at] > SPACE && bytes[at] !== stop) at++;
    this.to = this.at = at;
    return at > this.from;
  }

  /** Passes over what comes before `byte`, and over that. */
  until(byte: number): boolean {
    const { bytes, end } = this;
    let at = this.from = this.at;
    while (at < end && bytes[at] !== byte) at++;
    this.to = this.at = at;
    return this.skip(byte);
  }

  /** Passes over a text in quotes, in which a backslash escapes the next character. */
  quoted(): boolean {
    if (!this.skip(QUOTE)) return false;
    const { bytes, end } = this;
    let at = this.from = this.at;
    this.hasEscapes = false;
    for (; at < end && bytes[at] !== QUOTE; at++) {
      if (bytes[at] !== BACKSLASH) continue;
      this.hasEscapes = true;
      at++;
    }
    this.to = this.at = at;
    return this.skip(QUOTE);
  }

  /** A lone dash is how logs say that there is no value. */
  get isDash(): boolean {
    return this.to === this.from + 1 && this.bytes[this.from] === DASH;
  }

  get isDigits(): boolean {
    for (let at = this.from; at < this.to; at++) if (this.bytes[at] < 0x30 || this.bytes[at] > 0x39) return false;
    return this.to > this.from;
  }
}
