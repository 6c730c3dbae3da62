// Hands out this thread's kernel memory in runs of whole pages. The memory never shrinks, so what is freed is used again.
import { SoharaError } from "../util/errors.ts";
import { INITIAL_PAGES, MAX_PAGES, memory, PAGE_BYTES } from "./load.ts";

/** Addresses from `start` up to `end`. */
export interface Pages {
  start: number;
  end: number;
}

/** In order, and never adjacent. The first page is left out, so that no array has the address 0. */
const unused: Pages[] = [{ start: PAGE_BYTES, end: INITIAL_PAGES * PAGE_BYTES }];

/** The buffer of the whole memory. Growth replaces it, and the earlier ones stay valid for their part. */
export let buffer: ArrayBufferLike = memory.buffer;
const buffers = new WeakSet([buffer]);

export function isKernelBuffer(candidate: ArrayBufferLike): boolean {
  return candidate === buffer || buffers.has(candidate);
}

/** Takes the lowest run that fits, which is likeliest to be in the cache and keeps the memory in use small. */
export function allocate(bytes: number): Pages {
  const size = Math.ceil(bytes / PAGE_BYTES) * PAGE_BYTES;
  let index;
  while ((index = unused.findIndex(({ start, end }) => end - start >= size)) < 0) grow(size);
  const run = unused[index], { start } = run;
  run.start += size;
  if (run.start === run.end) unused.splice(index, 1);
  return { start, end: start + size };
}

export function free({ start, end }: Pages): void {
  let index = 0;
  while (index < unused.length && unused[index].end < start) index++;
  let merged = 0;
  if (unused[index]?.end === start) start = unused[index + merged++].start;
  if (unused[index + merged]?.start === end) end = unused[index + merged++].end;
  unused.splice(index, merged, { start, end });
}

function grow(size: number): void {
  const start = buffer.byteLength, last = unused.at(-1);
  const lacking = size - (last?.end === start ? last.end - last.start : 0);
  // The last page is left out, so that the end of an array is an address too.
  const room = (MAX_PAGES - 1) * PAGE_BYTES - start;
  if (lacking > room) {
    throw new SoharaError("a thread needs more than its limit of 4 GiB of working memory. Split the input into parts");
  }
  memory.grow(Math.ceil(Math.min(Math.max(lacking, start / 4), room) / PAGE_BYTES));
  buffers.add(buffer = memory.buffer);
  free({ start, end: buffer.byteLength });
}
