import { kernels } from "./built/bytes.ts";
import { addressOf, isInside, withScratch } from "./memory.ts";

export function countByte(bytes: Uint8Array, start: number, end: number, byte: number): number {
  return onRange(bytes, start, end, (from, to) => kernels.countByte(from, to, byte));
}

export function isUtf8(bytes: Uint8Array, start: number, end: number): boolean {
  return end <= start || onRange(bytes, start, end, kernels.isUtf8) !== 0;
}

function onRange(bytes: Uint8Array, start: number, end: number, kernel: (from: number, to: number) => number): number {
  if (isInside(bytes)) return kernel(addressOf(bytes) + start, addressOf(bytes) + end);
  return withScratch((scratch) => {
    const copy = scratch.import(bytes.subarray(start, end));
    return kernel(addressOf(copy), addressOf(copy) + copy.length);
  });
}
