import { openLibc } from "../util/libc.ts";

const PAGE_BYTES = 4096, MADV_POPULATE_WRITE = 23;

/** How far ahead of its use memory is best prefaulted: enough to repay a call, and little enough to stay in the cache. */
export const PREFAULT_BYTES: number = 2 ** 18;

const open = () => openLibc({ madvise: { parameters: ["usize", "usize", "i32"], result: "i32" } });
let libc: ReturnType<typeof open> | null = null;

/**
 * Has the system supply the pages of an array that is about to be filled, and leaves its contents as they are. In a large
 * table, a fault for each page costs as much as all other work, and twice that where the page is read before it is written.
 */
export function prefault(array: ArrayBufferView): void {
  if (array.byteLength < PREFAULT_BYTES) return;
  if (libc === null) libc = open();
  if (!libc) return;
  const start = Deno.UnsafePointer.value(Deno.UnsafePointer.of(array as BufferSource));
  const skew = start % BigInt(PAGE_BYTES);
  libc.madvise(start - skew, skew + BigInt(array.byteLength), MADV_POPULATE_WRITE);
}
