// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/bytes.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Copies exactly `length` bytes. */
  copy(from: number, length: number, to: number): void;
  /** Sets exactly `length` bytes. */
  fill(to: number, length: number, byte: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABBwFgA39/fwACEwEDZW52Bm1lbW9yeQIDgAKAgAQDAwIAAAcPAgRjb3B5AAEEZmlsbAAACq4BAksCAn8BeyAC/Q8hBQNAIANBEGoiBCABTQRAIAAgA2ogBf0LBAAgBCEDDAELCwNAIAEgA0sEQCAAIANqIAI6AAAgA0EBaiEDDAELCwtgAQN/A0AgA0EgaiIEIAFNBEAgAiADaiIFIAAgA2oiA/0ABAD9CwQAIAUgA/0ABBD9CwQQIAQhAwwBCwsDQCABIANLBEAgAiADaiAAIANqLQAAOgAAIANBAWohAwwBCwsL");
