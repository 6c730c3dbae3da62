import { ByteWriter } from "../../bytes/bytes.ts";
import { ThriftReader, writeUnsigned } from "./thrift.ts";

// Parquet keeps small numbers, such as indices into a dictionary, in runs. A run is one number repeated, or groups of
// eight numbers that take `width` bits each.

const padded = new ByteWriter();

/** Reads as many as `numbers` has room for. */
export function readRuns(bytes: Uint8Array, width: number, numbers: Int32Array): void {
  if (!(width <= 32)) throw new Error("a page has numbers of an impossible width");
  padded.at = 0;
  padded.append(bytes);
  const reader = new ThriftReader(padded.written()), { view } = padded;
  for (let count = 0; count < numbers.length;) count = readRun(reader, view, width, numbers, count);
}

function readRun(reader: ThriftReader, view: DataView, width: number, numbers: Int32Array, from: number): number {
  const header = reader.unsigned() | 0, isPacked = header & 1, start = reader.at;
  const to = Math.min(from + (header >>> 1) * (isPacked ? 8 : 1), numbers.length) | 0, step = isPacked ? width : 0;
  reader.at += Math.ceil((isPacked ? to - from : 1) * width / 8);
  if (reader.at > reader.bytes.length) throw new Error("a page ends too soon");
  const mask = width < 32 ? (1 << width) - 1 : -1;
  for (let i = from, bit = 0; i < to; i++, bit = bit + step | 0) {
    const at = start + (bit >>> 3) | 0, low = view.getInt32(at, true) >>> (bit & 7);
    numbers[i] = (width > 25 ? low | view.getUint8(at + 4) << 24 << 8 - (bit & 7) : low) & mask;
  }
  return to;
}

/** Writes one run. Compression takes care of repeats within it. `width` is at most 24. */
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
