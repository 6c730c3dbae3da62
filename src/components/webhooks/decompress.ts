import { Buffer } from "node:buffer";
import zlib from "node:zlib";
import { framesIn } from "../../formats/compression/zstd_frames.ts";
import { Rejection } from "../../http/rejection.ts";

// Except for gzip, `node:zlib` may take a stream that is cut short for a whole one, and drops what follows its end.

/** Gives all that the bytes hold, or `undefined` if that is more than `limit`. It throws if they are not valid. */
type Decompressor = (bytes: Uint8Array, limit: number) => Uint8Array | undefined;
type Expand = (bytes: Uint8Array, options: Pick<zlib.ZlibOptions, "maxOutputLength" | "info">) => Uint8Array;

/** Each frame costs a call, however little it holds. */
const MOST_FRAMES = 4096;

/** By `Content-Encoding`. */
export const DECOMPRESSORS = new Map<string, Decompressor>([
  ["gzip", within(zlib.gunzipSync)],
  ["deflate", within(whole(zlib.inflateSync))],
  ["br", within(whole(zlib.brotliDecompressSync))],
  ["zstd", unpackFrames],
]);

function within(expand: Expand): Decompressor {
  return (bytes, maxOutputLength) => {
    try {
      return expand(bytes, { maxOutputLength });
    } catch (error) {
      if ((error as { code?: string }).code !== "ERR_BUFFER_TOO_LARGE") throw error;
    }
  };
}

/** With a byte added, a stream that is cut short takes more than it was sent, and one that others follow takes less. */
function whole(expand: Expand): Expand {
  return (bytes, options) => {
    const result: unknown = expand(Buffer.concat([bytes], bytes.length + 1), { ...options, info: true });
    const { buffer, engine } = result as { buffer: Uint8Array; engine: zlib.Zlib };
    if (engine.bytesWritten !== bytes.length) throw new Error("the stream does not end with the body");
    return buffer;
  };
}

function unpackFrames(bytes: Uint8Array, limit: number): Uint8Array | undefined {
  const unpack = within(zlib.zstdDecompressSync), parts: Uint8Array[] = [];
  let size = 0;
  for (const frame of framesIn(bytes)) {
    const part = unpack(frame, limit);
    if (!part || (size += part.length) > limit) return undefined;
    if (parts.push(part) > MOST_FRAMES) throw new Rejection(413, `the body has over ${MOST_FRAMES} zstd frames`);
  }
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}
