import type { ByteInput, ByteRange, RandomAccessFile } from "../contracts/storage.ts";
import { openTemporaryFile, writeAll } from "../util/file_bytes.ts";
import { LocalFile } from "./local/random_access.ts";

const CHUNK_BYTES = 2 ** 20;

/** The rest of an input, which it closes. A chunk is overwritten by the next. */
export async function* chunksOf(input: ByteInput, chunkBytes = CHUNK_BYTES): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(chunkBytes);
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

/** Trades an input for a file with random access. One that has none, such as a pipe, is copied to a temporary file. */
export async function withRandomAccess(input: ByteInput): Promise<RandomAccessFile> {
  if (input.randomAccess) return input.randomAccess;
  const copy = openTemporaryFile();
  try {
    for await (const chunk of chunksOf(input)) writeAll(copy, chunk);
    return new LocalFile(copy);
  } catch (error) {
    copy.close();
    throw error;
  }
}

export async function readRange(file: RandomAccessFile, range: ByteRange): Promise<Uint8Array> {
  using loaded = await file.load([range]);
  return loaded.readAt(range.start, new Uint8Array(range.end - range.start));
}
