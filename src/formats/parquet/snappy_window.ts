// DuckDB writes a column of a large row group as one page of many megabytes. Expanding that bit by bit keeps memory
// small, and lets other threads start on its first rows.

import type { LoadedRanges } from "../../contracts/storage.ts";
import { copyInside, KernelArena, withScratch } from "../../kernels/memory.ts";
import { CODECS, expand, expandElements } from "./codecs.ts";
import { ThriftReader } from "./thrift.ts";

/** Most compressors work on so many bytes at a time, so no copy reaches further back and no literal is longer. */
const FRAGMENT = 2 ** 16;
/** The kernel finishes a short element that begins before the end of its input. */
const OVERRUN = 64;

/** A Snappy page in a file, of which only the part that was last asked for is in memory. */
export class SnappyWindow {
  #arena = new KernelArena();
  #spare = new KernelArena();
  /** The expanded bytes from the offset `#first` on. */
  #bytes = this.#arena.bytes(0);
  #first = 0;
  /** Where the next element lies in the file. */
  #next: number;

  /** The page lies from `start` to `end`, and expands to `size` bytes. */
  constructor(readonly file: LoadedRanges, readonly start: number, readonly end: number, readonly size: number) {
    const reader = new ThriftReader(file.readAt(start, new Uint8Array(Math.min(end - start, 8))));
    this.#next = reader.unsigned() === size ? start + reader.at : end;
  }

  /** The bytes from `offset` on: at least `count`, unless the page ends. They last until the next call, whose offset must be no less. */
  read(offset: number, count: number): Uint8Array {
    const wanted = Math.min(offset + count, this.size);
    if (wanted > this.#first + this.#bytes.length && !this.#advance(offset, wanted)) this.#expandWhole();
    return this.#bytes.subarray(offset - this.#first);
  }

  close(): void {
    this.#arena.reset();
  }

  /** It gives false at an element that is too long, reaches too far back or is damaged. */
  #advance(offset: number, wanted: number): boolean {
    const first = Math.max(Math.min(offset, this.#first + this.#bytes.length - FRAGMENT), this.#first);
    const kept = this.#bytes.subarray(first - this.#first);
    const room = Math.min(wanted + FRAGMENT, this.size) - first, bytes = this.#spare.bytes(room + OVERRUN);
    copyInside(kept, bytes);
    this.#arena.reset();
    [this.#arena, this.#spare] = [this.#spare, this.#arena];
    let filled = kept.length;
    while (first + filled < wanted) {
      const likely = Math.ceil((room - filled) * (this.end - this.start) / this.size);
      const length = Math.min(Math.max(likely, FRAGMENT + 2 * OVERRUN), this.end - this.#next);
      const { read, written } = withScratch((scratch) => {
        const input = this.file.readAt(this.#next, scratch.bytes(length)), isLast = this.#next + length === this.end;
        return expandElements(isLast ? input : input.subarray(0, -OVERRUN), bytes.subarray(0, room), filled);
      });
      this.#next += read;
      filled += written;
      if (read === 0 || this.#next > this.end) return false;
    }
    this.#first = first;
    this.#bytes = bytes.subarray(0, filled);
    return first + filled < this.size || (first + filled === this.size && this.#next === this.end);
  }

  #expandWhole(): void {
    this.#arena.reset();
    this.#first = 0;
    this.#bytes = this.#arena.bytes(0);
    this.#next = this.end;
    this.#bytes = withScratch((scratch) => {
      const input = this.file.readAt(this.start, scratch.bytes(this.end - this.start));
      return expand(CODECS.snappy, input, this.size, this.#arena);
    });
  }
}
