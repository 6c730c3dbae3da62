import { type Arena, heap } from "./arena.ts";

/** Kernels and copiers take many bytes at once, so their buffers extend this far past the last byte that counts. */
export const PADDING = 64;

/** A copy with `PADDING` behind it. */
export function withPadding(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes.length + PADDING);
  copy.set(bytes);
  return copy;
}

const WORD_BYTES = 8, STAGE_BYTES = 2 ** 15;
let stage: Uint8Array | undefined;

/**
 * `to.set(from, at)`. V8 copies into shared memory byte by byte unless both sides are aligned alike, so other bytes go
 * by way of a small buffer in which they are.
 */
export function copyInto(to: Uint8Array, at: number, from: Uint8Array): void {
  const skew = (to.byteOffset + at) % WORD_BYTES;
  if (to.buffer instanceof ArrayBuffer || from.byteOffset % WORD_BYTES === skew) return to.set(from, at);
  stage ??= new Uint8Array(WORD_BYTES + STAGE_BYTES);
  for (let done = 0; done < from.length; done += STAGE_BYTES) {
    const part = from.subarray(done, done + STAGE_BYTES);
    stage.set(part, skew);
    to.set(stage.subarray(skew, skew + part.length), at + done);
  }
}

/** Smaller buffers may be pools that others still use. */
const LEAST_FREED_BYTES = 2 ** 16;

/**
 * Frees the buffer of a stream's used chunk, if no later chunk can lie in it. The collector would let some sixty
 * megabytes of them pile up.
 */
export function freeIfLast({ buffer, byteOffset, length }: Uint8Array): void {
  const isLast = byteOffset + length === buffer.byteLength;
  if (isLast && buffer.byteLength >= LEAST_FREED_BYTES && buffer instanceof ArrayBuffer) buffer.transfer(0);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

/** A call into `TextDecoder`, or into `TextEncoder`, costs as much as converting this many characters in a loop. */
const SHORT_TEXT = 200, SHORT_TEXT_TO_ENCODE = 64;
const units = new Uint16Array(SHORT_TEXT);
const unitsByLength: number[][] = [];

/** The text of valid UTF-8 bytes. It shares no memory with them. */
export function decodeText(bytes: Uint8Array, start: number, end: number): string {
  if (end - start > SHORT_TEXT) return decoder.decode(bytes.slice(start, end));
  const ascii = unitsByLength[end - start] ??= new Array(end - start).fill(0);
  let at = 0;
  while (at < ascii.length && (ascii[at] = bytes[start + at]) < 0x80) at++;
  return at === ascii.length ? String.fromCharCode.apply(null, ascii) : decodeShort(bytes, start, end);
}

function decodeShort(bytes: Uint8Array, start: number, end: number): string {
  let length = 0;
  for (let at = start; at < end;) {
    const lead = bytes[at++];
    if (lead < 0x80) units[length++] = lead;
    else if (lead < 0xe0) units[length++] = (lead & 0x1f) << 6 | bytes[at++] & 0x3f;
    else {
      const bits = (lead & 0x0f) << 12 | (bytes[at++] & 0x3f) << 6 | bytes[at++] & 0x3f;
      if (lead >= 0xf0) units[length++] = 0xd7c0 + (bits >> 4);
      units[length++] = lead < 0xf0 ? bits : 0xdc00 | (bits & 0x0f) << 6 | bytes[at++] & 0x3f;
    }
  }
  const exact = unitsByLength[length] ??= new Array(length).fill(0);
  for (let i = 0; i < length; i++) exact[i] = units[i];
  return String.fromCharCode.apply(null, exact);
}

/** The text of bytes that may not be UTF-8, with a mark in place of each fault. */
export function decodeLeniently(bytes: Uint8Array, start: number, end: number): string {
  return decoder.decode(bytes.subarray(start, end));
}

/** Copies eight bytes at a time, so it may read and overwrite up to seven more. */
export function copyWords(from: DataView, start: number, end: number, to: DataView, at: number): void {
  for (; start < end; start += 8, at += 8) to.setBigInt64(at, from.getBigInt64(start, true), true);
}

/**
 * The next capacity of an array of `size` bytes. Pages cost nothing until they are touched, and each copy touches new
 * ones, so large arrays take long strides.
 */
export function grown(size: number): number {
  return Math.max(2 * size, size < 2 ** 22 ? 0 : Math.min(8 * size, 2 ** 28));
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
    this.#limit = Math.max(this.#arena === heap ? grown(this.#limit) : 2 * this.#limit, this.at + count);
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

  /** Little-endian. */
  uint32(number: number): void {
    this.reserve(4);
    this.view.setUint32(this.at, number, true);
    this.at += 4;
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
    let at = this.at, i = 0;
    if (text.length <= SHORT_TEXT_TO_ENCODE) {
      for (; i < text.length; i++) {
        const unit = text.charCodeAt(i);
        if (unit < 0x80) bytes[at++] = unit;
        else if (unit >= 0xd800 && unit < 0xe000) break;
        else {
          if (unit >= 0x800) bytes[at++] = 0xe0 | unit >> 12;
          bytes[at++] = unit < 0x800 ? 0xc0 | unit >> 6 : 0x80 | unit >> 6 & 0x3f;
          bytes[at++] = 0x80 | unit & 0x3f;
        }
      }
    }
    this.at = i === text.length ? at : at + encoder.encodeInto(text.slice(i), bytes.subarray(at)).written;
  }

  /** Writes a finite number as `String` spells it. */
  number(number: number): void {
    if (number < 0 || (number | 0) !== number) return this.text(String(number));
    // Small whole numbers are common, and need no string.
    let digits = 1;
    for (let rest = number | 0; rest >= 10; rest = rest / 10 | 0) digits++;
    this.reserve(digits);
    const start = this.at;
    this.at += digits;
    for (let rest = number | 0, at = this.at - 1; at >= start; rest = rest / 10 | 0) {
      this.bytes[at--] = 0x30 + rest % 10;
    }
  }
}
