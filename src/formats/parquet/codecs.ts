import { ByteWriter } from "../../bytes/bytes.ts";
import { kernels as snappy } from "../../kernels/built/snappy.ts";
import { addressOf, type KernelArena, permanentBytes } from "../../kernels/memory.ts";
import { ThriftReader, writeUnsigned } from "./thrift.ts";

/** Parquet's numbers for the codecs that Sohara writes. parquet-wasm reads the others. */
export const CODECS = { none: 0, snappy: 1, gzip: 2, zstd: 6 };
export type Codec = keyof typeof CODECS;
/** The one that neither reads. */
export const LZO = 3;

/** It is slow to load, and most files don't need it. */
export const zlib = () => process.getBuiltinModule("node:zlib");

const SNAPPY_TABLE = addressOf(permanentBytes(2 ** 14));

/** `bytes` lie in kernel memory. `areIntegers` says that they end in integers of 64 bits. */
export function compress(codec: Codec, bytes: Uint8Array, arena: KernelArena, areIntegers = false): Uint8Array {
  if (codec === "none") return bytes;
  if (codec !== "snappy") return codec === "gzip" ? zlib().gzipSync(bytes) : zlib().zstdCompressSync(bytes);
  const { length } = bytes, out = new ByteWriter(Math.ceil(length * 7 / 6) + 8, arena), start = addressOf(bytes);
  writeUnsigned(out, length);
  const to = addressOf(out.bytes) + out.at;
  const size = areIntegers && length >= 8 ? snappy.compressIntegers(start, start + length, to) : length;
  // A search may do better where neighbours have little in common.
  out.at += size < length ? size : snappy.compress(start, start + length, SNAPPY_TABLE, to);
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
  const expanded = arena.bytes(size), from = addressOf(bytes), to = addressOf(expanded);
  if (snappy.expand(from + reader.at, from + bytes.length, to, to + size, SNAPPY_TABLE)) return expanded;
  throw new Error("a page is not valid Snappy");
}
