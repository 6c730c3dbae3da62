import { freeIfLast } from "../../bytes/bytes.ts";
import type { ByteInput } from "../../contracts/storage.ts";
import { ChunkedInput } from "../../storage/chunked_input.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import type { Compression } from "../options.ts";

const STREAM_CHUNK_BYTES = 256 * 1024;
/** How many milliseconds the bytes of a pipe may wait for their chunk to fill. */
const PATIENCE = 5;

/** The input decompressed, and transcoded to UTF-8. `name` is for messages. */
export async function decoded(
  raw: ByteInput,
  name: string,
  compression: Compression,
  encoding = "utf-8",
): Promise<ByteInput> {
  return compression === "none" && encoding === "utf-8" ? raw : await converted(raw, name, compression, encoding);
}

/**
 * The same input as UTF-8, if the `opening` that has been read from it is the byte order mark of another encoding.
 * The result begins with that opening again.
 */
export async function byItsMark(
  input: ByteInput,
  opening: Uint8Array,
  name: string,
): Promise<{ input: ByteInput; encoding: string } | undefined> {
  // These two bytes never occur in UTF-8, which therefore loads no transcoder.
  if (!(opening[0] >= 0xfe)) return undefined;
  const encoding = (await import("./transcoder.ts")).getBOMEncoding(opening);
  return encoding ? { input: await converted(input, name, "none", encoding, opening.slice()), encoding } : undefined;
}

/** Likewise, for an encoding that the `opening` names. */
export function byDeclaration(
  input: ByteInput,
  opening: Uint8Array,
  name: string,
  encoding: string,
): Promise<ByteInput> {
  return converted(input, name, "none", encoding, opening.slice());
}

async function converted(
  raw: ByteInput,
  name: string,
  compression: Compression,
  encoding: string,
  opening?: Uint8Array,
): Promise<ByteInput> {
  const reader = (await asUtf8(streamOf(raw, opening), name, compression, encoding, true)).getReader();
  let chunk: Uint8Array | undefined;
  return new ChunkedInput(async () => {
    if (chunk) freeIfLast(chunk);
    return chunk = (await reader.read()).value;
  }, raw);
}

/** Decompresses and transcodes. `name` is for messages, and `keepsFaults` for the `transcoder`. */
export async function asUtf8(
  stream: ReadableStream<Uint8Array>,
  name: string,
  compression: Compression,
  encoding: string,
  keepsFaults = false,
): Promise<ReadableStream<Uint8Array>> {
  if (compression !== "none") {
    const { decompressor } = await import("../compression/mod.ts");
    stream = explained(
      stream.pipeThrough(decompressor(compression)),
      (error) => `${name} is cut short or is not ${compression}: ${messageOf(error)}`,
    );
  }
  if (encoding === "utf-8") return stream;
  const { transcoder } = await import("./transcoder.ts");
  const text = stream.pipeThrough(transcoder(encoding, keepsFaults));
  return explained(text, () => `${name} is not valid ${encoding}; check \`encoding\``);
}

function streamOf(input: ByteInput, opening?: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start: (controller) => opening && controller.enqueue(opening),
    async pull(controller) {
      const buffer = new Uint8Array(STREAM_CHUNK_BYTES);
      const { count, end } = await input.fill(buffer, 0, PATIENCE);
      controller.enqueue(buffer.subarray(0, count));
      if (end === "ended") controller.close();
    },
  });
}

/** The same stream, with a message for the user in place of a library's error. */
function explained(
  stream: ReadableStream<Uint8Array>,
  explain: (error: unknown) => string,
): ReadableStream<Uint8Array> {
  return ReadableStream.from(async function* () {
    try {
      yield* stream;
    } catch (error) {
      throw error instanceof SoharaError ? error : new SoharaError(explain(error), { cause: error });
    }
  }());
}
