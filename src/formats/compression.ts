import { Duplex } from "node:stream";
import zlib from "node:zlib";
import { zstdFrames } from "./zstd_frames.ts";

// `DecompressionStream` fails on concatenated gzip files and has no zstd, so this uses `node:zlib`.

type Codec = "gzip" | "zstd";
type BytePair = ReadableWritablePair<Uint8Array, Uint8Array>;

const options = { chunkSize: 256 * 1024 };

export function decompressor(codec: Codec): BytePair {
  if (codec === "gzip") return Duplex.toWeb(zlib.createGunzip(options)) as BytePair;
  const { writable, readable } = zstdFrames();
  return { writable, readable: readable.pipeThrough(Duplex.toWeb(zlib.createZstdDecompress(options)) as BytePair) };
}

export function compressor(codec: Codec): BytePair {
  return Duplex.toWeb(codec === "gzip" ? zlib.createGzip(options) : zlib.createZstdCompress(options)) as BytePair;
}

/** One whole gzip member or zstd frame. A file may hold any number of them in a row. */
export function compress(codec: Codec, bytes: Uint8Array): Uint8Array {
  return codec === "gzip" ? zlib.gzipSync(bytes) : zlib.zstdCompressSync(bytes);
}
