import type { ByteRange, RandomAccessFile } from "../../contracts/storage.ts";
import { readRange } from "../streams.ts";

const WINDOW_BYTES = 2 ** 20;

const isSmall = ({ start, end }: ByteRange) => end - start <= WINDOW_BYTES / 4;

/** Spares a server many small reads that lie close together. It holds one window, of whichever file was read last. */
export class ReadWindow {
  #held?: { file: RandomAccessFile; start: number; bytes: Uint8Array };

  /** The same file, which it does not dispose of. */
  over(file: RandomAccessFile): RandomAccessFile {
    const read = (range: ByteRange) => this.#read(file, range);
    return {
      size: file.size,
      async *stream(range) {
        yield* isSmall(range) ? [await read(range)] : file.stream(range);
      },
      async load(ranges) {
        if (ranges.length !== 1 || !isSmall(ranges[0])) return await file.load(ranges);
        const bytes = await read(ranges[0]), { start } = ranges[0];
        return {
          readAt: (offset, into) => (into.set(bytes.subarray(offset - start, offset - start + into.length)), into),
          [Symbol.dispose]() {},
        };
      },
      [Symbol.dispose]() {},
    };
  }

  async #read(file: RandomAccessFile, { start, end }: ByteRange): Promise<Uint8Array> {
    let held = this.#held;
    if (held?.file !== file || start < held.start || end > held.start + held.bytes.length) {
      // It is aligned, since reads may go backwards as well.
      const from = start - start % WINDOW_BYTES, to = Math.min(Math.max(from + WINDOW_BYTES, end), file.size);
      this.#held = held = { file, start: from, bytes: await readRange(file, { start: from, end: to }) };
    }
    return held.bytes.slice(start - held.start, end - held.start);
  }
}
