import { libc } from "./libc.ts";

const MADV_HUGEPAGE = 14, HUGE_PAGE = 2 ** 21;

let advise: ((buffer: ArrayBuffer) => void) | undefined;

/**
 * Asks Linux to back a large new array with huge pages. In a table of millions of keys, faulting in small pages and
 * looking them up takes a third of the time.
 */
export function inHugePages<T extends ArrayBufferView<ArrayBuffer>>(array: T): T {
  if (array.byteLength >= 2 * HUGE_PAGE) (advise ??= advisor())(array.buffer);
  return array;
}

function advisor(): (buffer: ArrayBuffer) => void {
  const system = libc({ madvise: { parameters: ["usize", "usize", "i32"], result: "i32" } });
  if (!system) return () => {};
  return (buffer) => {
    const start = Number(Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer)));
    const firstPage = Math.ceil(start / HUGE_PAGE) * HUGE_PAGE;
    system.madvise(BigInt(firstPage), BigInt(start + buffer.byteLength - firstPage), MADV_HUGEPAGE);
  };
}
