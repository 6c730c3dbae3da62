import fc from "fast-check";
import { PADDING } from "../../src/bytes/bytes.ts";

export const runs = { seed: 1, numRuns: Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600) };

export const oneOf = (...items) => fc.constantFrom(...items);
export const joined = (part, maxLength) => fc.array(part, { maxLength, size: "max" }).map((parts) => parts.join(""));

/** The text, `skew` bytes past an aligned address. Commas follow it, which a kernel must not take for a part of it. */
export function placed(text, skew, arena) {
  const bytes = new TextEncoder().encode(text), buffer = arena.bytes(skew + bytes.length + PADDING).fill(0x2c);
  buffer.set(bytes, skew);
  return buffer.subarray(skew, skew + bytes.length);
}
