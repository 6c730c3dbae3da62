import { asUtf8 } from "../../formats/blocks/byte_input.ts";
import type { Compression } from "../../formats/options.ts";

/** Gives the next bytes of a body, or `undefined` at its end. */
export type NextChunk = () => Promise<Uint8Array | undefined>;

/** A packed file may be packed once more for the transfer. */
const MOST_LAYERS = 2;

/** A zstd file may open with a frame that is to be skipped, as those of `pzstd` do. */
const MAGIC_NUMBERS: [Compression, number[]][] = [
  ["gzip", [0x1f, 0x8b]],
  ["zstd", [0x28, 0xb5, 0x2f, 0xfd]],
  ["zstd", [0x50, 0x2a, 0x4d, 0x18]],
];

/**
 * Gives the chunks of a body as plain UTF-8. Only its bytes tell how it is packed: `x.csv.gz` with
 * `Content-Encoding: gzip` is packed once by some servers and twice by others, and `fetch` may have undone one layer.
 */
export async function textChunks(
  read: NextChunk,
  form: { compression?: Compression; encoding: string },
): Promise<NextChunk> {
  for (let layers = 0; form.compression !== "none" && layers < MOST_LAYERS; layers++) {
    const { compression, chunks } = await sniffed(read);
    read = compression ? await converted(chunks, compression, "utf-8") : chunks;
    if (!compression) break;
  }
  return form.encoding === "utf-8" ? read : await converted(read, "none", form.encoding);
}

/** It reads no further than it must, since the rest of a stream may be long in coming. */
async function sniffed(read: NextChunk): Promise<{ compression?: Compression; chunks: NextChunk }> {
  const peeked: Uint8Array[] = [], start: number[] = [];
  const agrees = (magic: number[]) => magic.every((byte, at) => at >= start.length || byte === start[at]);
  while (MAGIC_NUMBERS.some(([, magic]) => start.length < magic.length && agrees(magic))) {
    const chunk = await read();
    if (!chunk) break;
    peeked.push(chunk);
    start.push(...chunk.subarray(0, 4));
  }
  const [compression] = MAGIC_NUMBERS.find(([, magic]) => start.length >= magic.length && agrees(magic)) ?? [];
  return { compression, chunks: () => peeked.length > 0 ? Promise.resolve(peeked.shift()) : read() };
}

async function converted(read: NextChunk, compression: Compression, encoding: string): Promise<NextChunk> {
  const raw = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const chunk = await read();
      return chunk ? controller.enqueue(chunk) : controller.close();
    },
  });
  const reader = (await asUtf8(raw, "the reply", compression, encoding)).getReader();
  return async () => (await reader.read()).value;
}
