// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/gather.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Cell `i` of the result is cell `places[rows[i]]`, or a null where that place is -1. */
  gatherCells(cells: number, places: number, rows: number, count: number, result: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABCQFgBX9/f39/AAITAQNlbnYGbWVtb3J5AgOAAoCABAMCAQAHDwELZ2F0aGVyQ2VsbHMAAApWAVQBA38DQCADIAVLBEAgBCAFQQN0aiAAIAEgAiAFQQJ0aigCAEECdGooAgAiB0EfdSIGQX9zIAdxQQN0aikDACAGrEJ/hYM3AwAgBUEBaiEFDAELCws=");
