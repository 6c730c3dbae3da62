import type { ByteRange, LoadedRanges, RandomAccessFile } from "../../contracts/storage.ts";
import { openTemporaryFile, readAt, writeAll } from "../../util/file_bytes.ts";
import { Semaphore } from "../../util/semaphore.ts";
import type { Download } from "./download.ts";

const MAX_REQUESTS = 8;
/** A stream's parts grow from the first size to the second, and so many are fetched ahead once it is under way. */
const FIRST_PART_BYTES = 2 ** 20, PART_BYTES = 2 ** 22, PARTS_AHEAD = 4;
/** Ranges that lie this close are fetched as one, since the headers of a request and its reply take about as much. */
const MAX_GAP = 2 ** 11;
/** Ranges that add up to more are loaded into a temporary file, so that memory does not depend on who wrote a file. */
const MAX_LOADED_IN_MEMORY = 2 ** 26;

/** A file on a server that has ranges. */
export class RemoteFile implements RandomAccessFile {
  readonly size: number;
  readonly #requests = new Semaphore(MAX_REQUESTS);

  constructor(readonly download: Download) {
    this.size = download.extent.size!;
  }

  async *stream(range: ByteRange): AsyncGenerator<Uint8Array> {
    // If nothing but the size tells two versions apart, one reply is the surest way to get one version.
    if (!this.download.hasValidator) return yield* this.download.copies(range);
    const coming: Promise<Uint8Array>[] = [];
    // A reader that stops early, as one for a header or a `limit` does, has caused little to be fetched.
    let start = Math.min(range.start + FIRST_PART_BYTES, range.end);
    yield* this.download.copies({ start: range.start, end: start });
    for (let used = 1; start < range.end || coming.length > 0; used++) {
      while (start < range.end && coming.length <= Math.min(used - 1, PARTS_AHEAD)) {
        const end = Math.min(start + Math.min(start - range.start, PART_BYTES), range.end), part = { start, end };
        coming.push(this.#requests.run(() => this.download.bytes(part)));
        // A failure is reported when the part's turn comes.
        coming.at(-1)!.catch(() => {});
        start = end;
      }
      yield await coming.shift()!;
    }
  }

  async load(ranges: readonly ByteRange[]): Promise<LoadedRanges> {
    const spans = merged(ranges), size = spans.reduce((sum, { start, end }) => sum + end - start, 0);
    const room = size > MAX_LOADED_IN_MEMORY ? roomOnDisk() : roomInMemory(size);
    let isWanted = true;
    const loadPart = async (part: ByteRange, at: number) => {
      if (!isWanted) return;
      for await (const chunk of this.download.chunks(part)) {
        if (!isWanted) return;
        room.writeAt(at, chunk);
        at += chunk.length;
      }
    };
    try {
      await Promise.all(
        spans.flatMap((span) =>
          partsOf(span).map((part) => this.#requests.run(() => loadPart(part, span.at + part.start - span.start)))
        ),
      );
    } catch (error) {
      isWanted = false;
      room[Symbol.dispose]();
      throw error;
    }
    return {
      readAt(offset, bytes) {
        if (bytes.length === 0) return bytes;
        const span = spans.find(({ start, end }) => start <= offset && offset + bytes.length <= end);
        if (!span) throw new Error("the bytes lie outside the ranges that were loaded");
        return room.readAt(span.at + offset - span.start, bytes);
      },
      [Symbol.dispose]: room[Symbol.dispose],
    };
  }

  [Symbol.dispose](): void {
    this.download.close();
  }
}

/** Ranges that neither overlap nor lie close, in order. `at` is where each begins if they are laid end to end. */
function merged(ranges: readonly ByteRange[]): (ByteRange & { at: number })[] {
  const spans: (ByteRange & { at: number })[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = spans.at(-1);
    if (last && start <= last.end + MAX_GAP) last.end = Math.max(last.end, end);
    else spans.push({ start, end, at: last ? last.at + last.end - last.start : 0 });
  }
  return spans;
}

function partsOf({ start, end }: ByteRange): ByteRange[] {
  return Array.from({ length: Math.ceil((end - start) / PART_BYTES) }, (_, index) => (
    { start: start + index * PART_BYTES, end: Math.min(start + (index + 1) * PART_BYTES, end) }
  ));
}

interface Room extends LoadedRanges {
  writeAt(offset: number, bytes: Uint8Array): void;
}

function roomInMemory(size: number): Room {
  const all = new Uint8Array(size);
  return {
    writeAt: (offset, bytes) => all.set(bytes, offset),
    readAt: (offset, bytes) => (bytes.set(all.subarray(offset, offset + bytes.length)), bytes),
    // This frees it now, and not at some later collection.
    [Symbol.dispose]: () => void all.buffer.transfer(0),
  };
}

function roomOnDisk(): Room {
  const file = openTemporaryFile();
  return {
    writeAt(offset, bytes) {
      file.seekSync(offset, Deno.SeekMode.Start);
      writeAll(file, bytes);
    },
    readAt: (offset, bytes) => readAt(file, offset, bytes),
    [Symbol.dispose]: () => file.close(),
  };
}
