import { ByteWriter } from "../../bytes/bytes.ts";
import { kernels as snappy } from "../../kernels/built/snappy.ts";
import { addressOf, type KernelArena, permanentBytes } from "../../kernels/memory.ts";
import { ThriftReader, writeUnsigned } from "./thrift.ts";

/** Parquet's numbers for the codecs that Sohara writes. parquet-wasm reads the others. */
export const CODECS = { none: 0, snappy: 1, gzip: 2, zstd: 6 };
export type Codec = keyof typeof CODECS;
export const BROTLI = 4, LZ4 = 5;
/** The one that neither reads. */
export const LZO = 3;

/** It is slow to load, and most files don't need it. */
export const zlib = () => process.getBuiltinModule("node:zlib");

const SNAPPY_TABLE = addressOf(permanentBytes(2 ** 14));

/** A search on so many bytes shows whether it is worth its time, which is several times that of `compressFixed`. */
const SAMPLE_BYTES = 2 ** 13;

/** `bytes` lie in kernel memory. `width` is the mean size of the values that they end in, which only helps to compress. */
export function compress(codec: Codec, bytes: Uint8Array, arena: KernelArena, width = 0): Uint8Array {
  if (codec === "none") return bytes;
  if (codec !== "snappy") return codec === "gzip" ? zlib().gzipSync(bytes) : zlib().zstdCompressSync(bytes);
  const { length } = bytes, out = new ByteWriter(Math.ceil(1.5 * length) + 16, arena), start = addressOf(bytes);
  writeUnsigned(out, length);
  const to = addressOf(out.bytes) + out.at, end = start + length;
  const search = (size: number) => snappy.compress(end - size, end, SNAPPY_TABLE, to);
  const isFixed = Number.isInteger(width) && width >= 8 && width <= 64 && length > SAMPLE_BYTES;
  const ratioToBeat = isFixed && width > 8 ? 1.05 * search(SAMPLE_BYTES) / SAMPLE_BYTES : 1;
  const size = isFixed ? snappy.compressFixed(start, end, width, to) : Infinity;
  out.at += size < ratioToBeat * length ? size : search(length);
  return out.written();
}

/** Gives the bytes in kernel memory. `size` is what the page's header says that they expand to. */
export function expand(codec: number, bytes: Uint8Array, size: number, arena: KernelArena): Uint8Array {
  const expanded = codec === CODECS.none || size === 0
    ? arena.import(bytes.subarray(0, size))
    : codec === CODECS.snappy
    ? expandSnappy(arena.import(bytes), size, arena)
    : expandByZlib(codec, bytes, size, arena);
  if (expanded?.length !== size) throw new Error("a page has another size than its header says");
  return expanded;
}

function expandByZlib(codec: number, bytes: Uint8Array, size: number, arena: KernelArena): Uint8Array {
  const options = { maxOutputLength: size, chunkSize: size + 64 };
  const given = codec === CODECS.gzip ? zlib().gunzipSync(bytes, options) : zlib().zstdDecompressSync(bytes, options);
  const buffer = given.buffer as ArrayBuffer,
    expanded = arena.import(new Uint8Array(buffer, given.byteOffset, given.length));
  // Freeing it now lets the next page use the same memory. Small buffers are parts of one that others use too.
  if (buffer.byteLength === options.chunkSize && size > 2 ** 16) buffer.transfer(0);
  return expanded;
}

function expandSnappy(bytes: Uint8Array, size: number, arena: KernelArena): Uint8Array | undefined {
  const reader = new ThriftReader(bytes);
  if (reader.unsigned() !== size) return undefined;
  const expanded = arena.bytes(size), { read, written } = expandElements(bytes.subarray(reader.at), expanded, 0);
  if (reader.at + read === bytes.length && written === size) return expanded;
  throw new Error("a page is not valid Snappy");
}

/** Expands as many of Snappy's elements as are sound and fit into `out` from `at` on. The last may pass either end. */
export function expandElements(input: Uint8Array, out: Uint8Array, at: number): { read: number; written: number } {
  const from = addressOf(input), start = addressOf(out);
  const places = snappy.expand(from, from + input.length, start, start + at, start + out.length, SNAPPY_TABLE);
  const half = (shift: bigint) => Number(BigInt.asUintN(32, places >> shift));
  return { read: half(0n) - from, written: half(32n) - start - at };
}
