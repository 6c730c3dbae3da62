import type { Duplex } from "node:stream";
import zlib from "node:zlib";
import { freeIfLast } from "../../bytes/bytes.ts";
import { zstdFrames } from "./zstd_frames.ts";

// `DecompressionStream` fails on concatenated gzip files and has no zstd, so this uses `node:zlib`.

type Codec = "gzip" | "zstd";
type BytePair = ReadableWritablePair<Uint8Array, Uint8Array>;

const options = { chunkSize: 256 * 1024 };
/** On tables, the first level compresses about as well as the default, and takes as little as 60% of its time. */
const zstdOptions = { ...options, params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } };

/** It may free the chunks that are written to it. */
export function decompressor(codec: Codec): BytePair {
  if (codec === "gzip") return pairOf(zlib.createGunzip(options), freeIfLast);
  const { writable, readable } = zstdFrames();
  return { writable, readable: readable.pipeThrough(pairOf(zlib.createZstdDecompress(options), freeIfLast)) };
}

export function compressor(codec: Codec, gzipLevel?: number): BytePair {
  return pairOf(
    codec === "gzip" ? zlib.createGzip({ ...options, level: gzipLevel }) : zlib.createZstdCompress(zstdOptions),
  );
}

/** One whole gzip member or zstd frame. A file may hold any number of them in a row. */
export function compress(codec: Codec, bytes: Uint8Array): Uint8Array {
  return codec === "gzip" ? zlib.gzipSync(bytes) : zlib.zstdCompressSync(bytes);
}

/** `Duplex.toWeb` has no backpressure here: it would take a whole file into memory while the reader is busy. */
function pairOf(codec: Duplex, onWritten?: (bytes: Uint8Array) => void): BytePair {
  // The readable side reports it, also if it comes before the first read.
  codec.on("error", () => {});
  const writable = new WritableStream<Uint8Array>({
    async write(bytes) {
      await new Promise<void>((resolve, reject) => codec.write(bytes, (error) => error ? reject(error) : resolve()));
      onWritten?.(bytes);
    },
    close: () => void codec.end(),
    abort: (reason) => void codec.destroy(reason),
  });
  return { writable, readable: ReadableStream.from<Uint8Array>(codec) };
}
