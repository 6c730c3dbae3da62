import { snappyCompressor, snappyUncompressor } from "hysnappy";
import { ThriftReader } from "./thrift.ts";

/** Parquet's numbers for the codecs that Sohara writes. parquet-wasm reads the others. */
export const CODECS = { none: 0, snappy: 1, gzip: 2, zstd: 6 };
export type Codec = keyof typeof CODECS;
/** The one that neither reads. */
export const LZO = 3;

let snappy: ReturnType<typeof snappyCompressor>, unsnappy: ReturnType<typeof snappyUncompressor>;

/** It is slow to load, and most files don't need it. */
export const zlib = () => process.getBuiltinModule("node:zlib");

export function compress(codec: Codec, bytes: Uint8Array): Uint8Array {
  if (codec === "none") return bytes;
  if (codec === "snappy") return (snappy ??= snappyCompressor())(bytes);
  return codec === "gzip" ? zlib().gzipSync(bytes) : zlib().zstdCompressSync(bytes);
}

/** `size` is what the page's header says that it expands to. */
export function expand(codec: number, bytes: Uint8Array, size: number): Uint8Array {
  const expanded = codec === CODECS.none || size === 0 ? bytes.subarray(0, size) : expanding(codec, bytes, size);
  if (expanded?.length !== size) throw new Error("a page has another size than its header says");
  return expanded;
}

function expanding(codec: number, bytes: Uint8Array, size: number): Uint8Array | undefined {
  if (codec === CODECS.snappy) {
    // hysnappy gives as many bytes as it is asked for, whatever the data holds.
    return new ThriftReader(bytes).unsigned() === size ? (unsnappy ??= snappyUncompressor())(bytes, size) : undefined;
  }
  const options = { maxOutputLength: size, chunkSize: size + 64 };
  return codec === CODECS.gzip ? zlib().gunzipSync(bytes, options) : zlib().zstdDecompressSync(bytes, options);
}
