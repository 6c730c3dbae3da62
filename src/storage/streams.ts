import type { ByteInput } from "../contracts/storage.ts";
import { writeAll } from "../util/file_bytes.ts";

const CHUNK_BYTES = 2 ** 20;

/** The rest of an input, which it closes. A chunk is overwritten by the next. */
export async function* chunksOf(input: ByteInput): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(CHUNK_BYTES);
  try {
    for (let end = ""; end !== "ended";) {
      const read = await input.fill(buffer, 0, 1000);
      yield buffer.subarray(0, read.count);
      end = read.end;
    }
  } finally {
    input.close();
  }
}

/** Trades an input for a file with random access. Anything but a plain local file is copied to a temporary one. */
export async function asLocalFile(input: ByteInput): Promise<Deno.FsFile> {
  if (input.localFile) return input.localFile;
  const path = Deno.makeTempFileSync({ prefix: "sohara-" }), copy = Deno.openSync(path, { read: true, write: true });
  // Without a name, it is gone however the process ends.
  Deno.removeSync(path);
  try {
    for await (const chunk of chunksOf(input)) writeAll(copy, chunk);
    return copy;
  } catch (error) {
    copy.close();
    throw error;
  }
}
