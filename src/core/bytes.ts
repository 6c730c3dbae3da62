import { type Arena, heap } from "./arena.ts";

/** Scanners and copiers work in whole words, so their buffers extend this far past the last byte that counts. */
export const PADDING = 64;

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

/** A call into `TextDecoder` or `TextEncoder` costs as much as converting this many characters in a loop. */
const SHORT_TEXT = 96;
const unitsByLength: number[][] = Array.from({ length: SHORT_TEXT + 1 }, (_, length) => new Array(length).fill(0));

/** The text of valid UTF-8 bytes. It shares no memory with them. */
export function decodeText(bytes: Uint8Array, start: number, end: number): string {
  if (end - start <= SHORT_TEXT) {
    const units = unitsByLength[end - start];
    let seen = 0;
    for (let i = 0; i < units.length; i++) seen |= units[i] = bytes[start + i];
    if (seen < 0x80) return String.fromCharCode.apply(null, units);
  }
  return decoder.decode(bytes.subarray(start, end));
}

/** Copies eight bytes at a time, so it may read and overwrite up to seven more. */
export function copyWords(from: DataView, start: number, end: number, to: DataView, at: number): void {
  for (; start < end; start += 8, at += 8) to.setBigInt64(at, from.getBigInt64(start, true), true);
}

/** A growing buffer. Hot loops call `reserve` once and then write through `bytes`, `view` and `at` themselves. */
export class ByteWriter {
  bytes: Uint8Array;
  view: DataView;
  at = 0;
  #limit: number;
  readonly #arena: Arena;

  constructor(capacity = 256, arena: Arena = heap) {
    this.#arena = arena;
    this.#limit = capacity;
    this.bytes = arena.bytes(capacity + PADDING);
    this.view = viewOf(this.bytes);
  }

  /** Makes room for `count` more bytes and the padding behind them. It may replace `bytes` and `view`. */
  reserve(count: number): void {
    if (this.at + count > this.#limit) this.#grow(count);
  }

  #grow(count: number): void {
    const written = this.written();
    this.#limit = Math.max(2 * this.#limit, this.at + count);
    this.bytes = this.#arena.bytes(this.#limit + PADDING);
    this.bytes.set(written);
    this.view = viewOf(this.bytes);
  }

  /** A view of what has been written, not a copy. */
  written(): Uint8Array {
    return this.bytes.subarray(0, this.at);
  }

  byte(byte: number): void {
    this.reserve(1);
    this.bytes[this.at++] = byte;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.at);
    this.at += bytes.length;
  }

  /**
   * Copies UTF-8 from a padded buffer, eight bytes at a time. Passing through a double could alter only a NaN, and
   * no eight bytes of valid UTF-8 spell one.
   */
  copyText(from: DataView, start: number, end: number): void {
    this.reserve(end - start);
    const view = this.view;
    const shift = this.at - start;
    let at = start;
    do {
      view.setFloat64(at + shift, from.getFloat64(at, true), true);
      view.setFloat64(at + shift + 8, from.getFloat64(at + 8, true), true);
      at += 16;
    } while (at < end);
    this.at = end + shift;
  }

  /** Copies any bytes from a padded buffer. */
  copyBytes(from: DataView, start: number, end: number): void {
    this.reserve(end - start);
    copyWords(from, start, end, this.view, this.at);
    this.at += end - start;
  }

  /** Writes text as UTF-8. */
  text(text: string): void {
    this.reserve(3 * text.length);
    const bytes = this.bytes;
    if (text.length <= SHORT_TEXT) {
      let seen = 0;
      for (let i = 0; i < text.length; i++) seen |= bytes[this.at + i] = text.charCodeAt(i);
      if (seen < 0x80) return void (this.at += text.length);
    }
    this.at += encoder.encodeInto(text, bytes.subarray(this.at)).written;
  }

  /** Writes a finite number as `String` spells it, without making the string where it has few digits. */
  number(number: number): void {
    if ((number | 0) === number) return this.#fixedPoint(number | 0, 0);
    const hundredths = Math.round(number * 100);
    if ((hundredths | 0) !== hundredths || hundredths / 100 !== number) return this.text(String(number));
    if (hundredths % 10 === 0) this.#fixedPoint(hundredths / 10 | 0, 1);
    else this.#fixedPoint(hundredths | 0, 2);
  }

  #fixedPoint(units: number, places: number): void {
    this.reserve(16);
    const bytes = this.bytes;
    if (units < 0) bytes[this.at++] = 0x2d;
    let rest = Math.abs(units) >>> 0;
    let digits = 1;
    for (let bound = 10; rest >= bound || digits <= places; bound *= 10) digits++;
    let at = this.at += digits + (places > 0 ? 1 : 0);
    for (let i = 0; i < digits; i++) {
      if (i === places && i > 0) bytes[--at] = 0x2e;
      const next = rest / 10 >>> 0;
      bytes[--at] = 0x30 + rest - next * 10;
      rest = next;
    }
  }
}
