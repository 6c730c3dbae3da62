import type { ByteRange, LoadedRanges, RandomAccessFile } from "../../contracts/storage.ts";
import { readAt } from "../../util/file_bytes.ts";

const CHUNK_BYTES = 2 ** 18;

/** A regular file on this machine, which it closes when it is disposed of. */
export class LocalFile implements RandomAccessFile {
  constructor(readonly file: Deno.FsFile, readonly size: number = file.statSync().size) {}

  async *stream({ start, end }: ByteRange): AsyncGenerator<Uint8Array> {
    for (; start < end; start += CHUNK_BYTES) {
      yield readAt(this.file, start, new Uint8Array(Math.min(end - start, CHUNK_BYTES)));
    }
  }

  load(): Promise<LoadedRanges> {
    return Promise.resolve({ readAt: (offset, bytes) => readAt(this.file, offset, bytes), [Symbol.dispose]() {} });
  }

  [Symbol.dispose](): void {
    this.file.close();
  }
}
