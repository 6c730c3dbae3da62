// A file keeps its inode when it is truncated and gets another when it is copied, so only its bytes tell whether it is
// the one that was read. Files with one header begin alike, so the last bytes that were seen count too.

import type { ByteInput } from "../../../contracts/storage.ts";

const FIRST_BYTES = 512, LAST_BYTES = 256, SKIP_BYTES = 2 ** 18;

/** Stands for the first `length` bytes of a file. Those at its ends are in base 64, and don't overlap. */
export interface Fingerprint {
  length: number;
  first: string;
  last: string;
}

export const EMPTY: Fingerprint = { length: 0, first: "", last: "" };

/** Of the first `length` bytes of an input that stands at its start. */
export async function fingerprintOf(input: ByteInput, length: number): Promise<Fingerprint> {
  const first = await take(input, Math.min(length, FIRST_BYTES));
  const lastAt = Math.max(first.length, length - LAST_BYTES);
  if (!input.seek(lastAt)) await skipBytes(input, lastAt - first.length);
  return { length, first: first.toBase64(), last: (await take(input, length - lastAt)).toBase64() };
}

/** `same`: the input has the bytes of the fingerprint, and perhaps more. `shorter`: it has some, and then ends. */
export async function compare(known: Fingerprint, input: ByteInput): Promise<"same" | "shorter" | "other"> {
  const found = await fingerprintOf(input, known.length);
  if (found.first === known.first && found.last === known.last) return "same";
  const begins = (end: "first" | "last") => atob(known[end]).startsWith(atob(found[end]));
  return found.first !== "" && begins("first") && begins("last") ? "shorter" : "other";
}

export async function skipBytes(input: ByteInput, count: number): Promise<void> {
  for (let left = count; left > 0; left -= SKIP_BYTES) await take(input, Math.min(left, SKIP_BYTES));
}

/** It gives fewer bytes only where the input ends. */
async function take(input: ByteInput, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  return length === 0 ? bytes : bytes.subarray(0, (await input.fill(bytes, 0, 0)).count);
}
