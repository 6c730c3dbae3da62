// zip.js, set to pack and unpack with `node:zlib` on this thread. That is twice as quick as the web's streams, has
// levels, and gives its output in bounded chunks however well the input was packed.
import { configure } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { compressor, decompressor } from "../compression/mod.ts";

export * from "@zip.js/zip.js/lib/zip-core-custom.js";

/** On markup, the second level packs nearly as well as the default, in a third of its time. */
const LEVEL = 2;

type Codec = new (format: string) => TransformStream;

/** zip.js wraps an entry as gzip, so that the codec works out its checksum too. */
function gzipOnly(create: () => ReadableWritablePair): Codec {
  return function (format: string) {
    if (format !== "gzip") throw new TypeError(`${format} is not supported`);
    return create();
  } as unknown as Codec;
}

configure({
  useWebWorkers: false,
  // Otherwise an entry would wait for those that other steps are reading, which may be waiting for it.
  maxWorkers: Number.MAX_SAFE_INTEGER,
  CompressionStream: gzipOnly(() => compressor("gzip", LEVEL)),
  DecompressionStream: gzipOnly(() => decompressor("gzip")),
});
