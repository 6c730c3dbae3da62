// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/gather.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Copies the bytes of the cells side by side to `to`, and gives cells for the copies. */
  compactCells(cells: number, count: number, to: number, result: number): void;
  /**
   * Cell `i` of the result is number `places[rows[i]]` of the `size` compacted cells, or a null where that place is -1. It
   * also brings their bytes into the cache, as the branches of a writer would wait for each miss.
   */
  gatherCells(cells: number, size: number, places: number, rows: number, count: number, result: number): void;
  /**
   * Gives cells for the values at `rows`, which lie between `bounds` in the codec's form: those with no bytes, numbers that
   * have no suffix, and text that has no escape. It lists the others in `rest`, and gives how many they are.
   */
  valueCells(bytes: number, bounds: number, rows: number, count: number, cells: number, rest: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABGwNgBn9/f39/fwF/YAZ/f39/f38AYAR/f39/AAITAQNlbnYGbWVtb3J5AgOAAoCABAMEAwABAgYWAXsB/QxcXFxcXFxcXFxcXFxcXFxcCwcrAwxjb21wYWN0Q2VsbHMAAgtnYXRoZXJDZWxscwABCnZhbHVlQ2VsbHMAAAqEBgO4AgMHfwJ+AXsjACEPIAUhCANAIAMgCUsEQCAAIAEgAiAJQQJ0aigCAEECdGopAwAiDqdqIgYtAAAhDEIAIQ0gBCAJQQN0akIANwMAIAAgDkIgiKdqIgogBkcEQCAMQSJGBEAgBiEHQQAhCwNAIAcgCkkEQCALIAf9AAQAIA/9I/1kQQFBECAKIAdrIgsgC0EQTxt0QQFrcXIhCyAHQRBqIQcMAQsLBUEBIQsLIAsEQCAMQS1GIAxBMGtBCklyBH8gCkEBay0AAEEwa0EKSQVBAAsEQCAGrSAKIAZrQYCAgIAEcq1CIIaEIQ0FIAggCTYCACAIQQRqIQgLBSAGQQFqrSAKIAZrQQJrQYCAgIACcq1CIIaEIQ0LIAQgCUEDdGogDTcDAAsgCUEBaiEJDAELCyAIIAVrQQJ2C6MCAQZ/IARBAnQgACABQQFrQQN0aikDAKcgACkDAKciB2siCCABQQN0IgpqQQZ2SyIJBH9BACEBA0AgASAKSQRAIAYgACABaigCAGohBiABQUBrIQEMAQsLIAYFQQALIQFBACEGA0AgBCAGSwRAIAUgBkEDdGogACACIAMgBkECdGooAgBBAnRqKAIAIgtBH3UiCkF/cyALcUEDdGopAwAgCqxCf4WDNwMAIAZBAWohBgwBCwsgCQRAQQAhAkEAIQADQCAAIAhJBEAgAiAAIAdqKAIAaiECIABBQGshAAwBCwsgASACaiEBBUEAIQADQCAAIARJBEAgASAFIABBA3RqKQMApygCAGohASAAQQFqIQAMAQsLCyAFIARBA3RqIAE2AgALogECBH8BfgNAIAEgBUsEQCAAIAVBA3RqKQMAIginIQYgCEIgiKdB/////wFxIQcgAiAG/QAEAP0LBABBECEEA0AgBCAHSQRAIAIgBGogBCAGav0ABAD9CwQAIARBEGohBAwBCwsgAyAFQQN0aiACrSAIQiCIp0H/////AXEiBCAIQj2Ip0EddHKtQiCGhDcDACACIARqIQIgBUEBaiEFDAELCws=");
