import { type ByteWriter, viewOf } from "../../core/bytes.ts";
import { ThriftReader, writeUnsigned } from "./thrift.ts";

// Parquet keeps small numbers, such as indices into a dictionary, in runs. A run is one number repeated, or groups of
// eight numbers that take `width` bits each.

/** So that a number always lies within the four bytes from its first. */
const MAX_WIDTH = 24;

export function readRuns(bytes: Uint8Array, width: number, numbers: Int32Array): void {
  if (!(width <= 32)) throw new Error("a page has numbers of an impossible width");
  const reader = new ThriftReader(bytes), view = viewOf(bytes);
  for (let count = 0; count < numbers.length;) {
    const header = reader.unsigned(), isPacked = header % 2 === 1, start = reader.at;
    const end = Math.min(count + (isPacked ? 4 * (header - 1) : header / 2), numbers.length);
    reader.at += Math.ceil((isPacked ? end - count : 1) * width / 8);
    if (reader.at > bytes.length) throw new Error("a page ends too soon");
    if (!isPacked) numbers.fill(bitsAt(bytes, 8 * start, width), count, end);
    else {
      const wordBytes = width > MAX_WIDTH ? 0 : bytes.length - start - 4;
      const quick = Math.min(end, count + Math.max(Math.floor(8 * wordBytes / width) || 0, 0));
      unpack(view, start, width, numbers, count, quick);
      for (let i = quick; i < end; i++) numbers[i] = bitsAt(bytes, 8 * start + (i - count) * width, width);
    }
    count = end;
  }
}

function unpack(view: DataView, start: number, width: number, numbers: Int32Array, from: number, to: number): void {
  const mask = (1 << width) - 1;
  for (let i = from, bit = 0; i < to; i++, bit = bit + width | 0) {
    numbers[i] = view.getInt32(start + (bit >>> 3) | 0, true) >> (bit & 7) & mask;
  }
}

function bitsAt(bytes: Uint8Array, first: number, width: number): number {
  let number = 0;
  for (let i = 0; i < width; i++) number |= (bytes[Math.floor((first + i) / 8)] >> (first + i) % 8 & 1) << i;
  return number;
}

/** Writes one run. Compression takes care of repeats within it. `width` is at most `MAX_WIDTH`. */
export function writeRun(out: ByteWriter, numbers: Int32Array, width: number): void {
  if (numbers.length === 0) return;
  const isRepeat = areEqual(numbers), groups = Math.ceil(numbers.length / 8), size = groups * width;
  writeUnsigned(out, isRepeat ? 2 * numbers.length : 2 * groups + 1);
  const end = out.at + size;
  writePacked(out, isRepeat ? numbers.subarray(0, 1) : numbers, width);
  while (!isRepeat && out.at < end) out.byte(0);
}

function areEqual(numbers: Int32Array): boolean {
  for (let i = 1; i < numbers.length; i++) if (numbers[i] !== numbers[0]) return false;
  return true;
}

function writePacked(out: ByteWriter, numbers: Int32Array, width: number): void {
  const size = Math.ceil(numbers.length * width / 8);
  out.reserve(size);
  pack(numbers, width, out.view, out.at);
  out.at += size;
}

function pack(numbers: Int32Array, width: number, view: DataView, at: number): void {
  for (let i = 0, word = 0, bits = 0; i < numbers.length; i++) {
    word |= numbers[i] << bits;
    view.setInt32(at, word, true);
    bits = bits + width | 0;
    at = at + (bits >> 3) | 0;
    word >>>= bits & 24;
    bits &= 7;
  }
}

export function sumOf(numbers: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < numbers.length; i++) sum = sum + numbers[i] | 0;
  return sum;
}
