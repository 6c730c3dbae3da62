// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/parquet_store.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Reads plain numbers as 64-bit `units` and a byte of `places` each, and writes cells that point at those. It gives 0 for
   * a cell of any other kind, and else 1, plus 2 if one has a point, 4 if a double may be spelt otherwise than one, and 8
   * if one has more than 15 digits, which only whole numbers may.
   */
  readUnits(cells: number, count: number, units: number, places: number, out: number): number;
  /** Turns units of up to 15 digits into doubles, in place. */
  toDoubles(units: number, places: number, count: number, constants: number): void;
  /** Writes a bit for each cell, which is 1 for `true`, and makes the cells of `null` null. It gives false for other cells. */
  readBooleans(cells: number, count: number, bits: number, out: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABGQNgBH9/f38AYAV/f39/fwF/YAR/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDBAMAAQIGqQEIewH9DC4uLi4uLi4uLi4uLi4uLi4LewH9DFNTU1NTU1NTU1NTU1NTU1MLewH9DI2NjY2NjY2NjY2NjY2NjY0LewH9DDAwMDAwMDAwMDAwMDAwMDALewH9DPDx8vP09fb3+Pn6+/z9/v8LewH9DAEKAQoBCgEKAQoBCgEKAQoLewH9DGQAAQBkAAEAZAABAGQAAQALewH9DBAnAQAQJwEAECcBABAnAQALBygDCXJlYWRVbml0cwABCXRvRG91YmxlcwAADHJlYWRCb29sZWFucwACCqgHAz4AIAEgAmohAgNAIAEgAkkEQCAAIAApAwC5IAMgAS0AAEEDdGorAwCjOQMAIAFBAWohASAAQQhqIQAMAQsLC5cFAwd/An4KeyMAIRAjASERIwIhEiMDIRMjBCEUIwUhFSMGIRYjByEXQQEhBSAAIAFBA3RqIQkCQANAIAAgCUkEQAJAIAApAwAiDUI9iKciAUECRwRAIAEEfyANpzUCACANQoCAgIBwg4RC7uqx48aAgIDgAFEFQQELBEAgBCACrTcDACADQQA6AAAMAgsgDUI9iKdBAUYNBAtCACEMIA2nIgH9AAQAIg79FgBB/wFxQS1GIQggDUIgiKdB/////wFxIgdBD0sEQCAHIAhrIgdBE0sNBCABIAhqIQEDQCAHQRBLBEAgASIGQQFqIQEgBi0AAEEwayIGQQlLDQYgBq0gDEIKfnwhDCAHQQFrIQcMAQsLIAH9AAQAIg4gEP0j/WRBAUEQIAcgB0EQTxt0QQFrcQRAIA1CIIinQf////8BcSAIa0EQSw0FBSAFQQhBACAHQQ9LG3IhBQsLQQEgB3RBAWsiBiAOIBD9I/1kcSEBIA4gEf1uIBL9Jf1kQX9zIAZxDQMgB0EBayIKQR8gAWdrIgZrIAZBH3VBf3NxIQsgDiAT/XkgE/1xIBQgB/0P/W4iDyAPIAb9D/0p/W79DiAV/ZUBQQj9jQEgFv26ASIPIA/9hQEgF/26Af0dACINQv////8Pg0KAwtcvfiANQiCHfCAMQoCAhP6m3uERfnwiDCAIrVMNAyABBEAgDiAT/SP9ZCEBIAUgC0EGSwR/IAEgBkEBanZBP3FBP0YFQQALIAEgCnZBAXFyQQJ0QQJyciEFCyACIAxCACAIrSIMfYUgDHw3AwAgAyALOgAAIAQgAq1CgICAgICBgIDAAIQ3AwALIABBCGohACACQQhqIQIgA0EBaiEDIARBCGohBAwBCwsgBQ8LQQALzQECBH8CfgNAIAEgBEsEQCAAKQMAIghCgICAgHCDIAinNQIAhCIJQvTk1avGgICA4ABRIgcgCULmwrGb14CAgOAAUXIiBQR/QQEFIAhCPYinBH8gCKc1AgAgCEKAgICAcIOEQu7qsePGgICA4ABRBUEBCwtFBEBBAA8LIAIgBEEDdmogByAEQQdxIgd0IAZBACAHG3IiBjoAACADIAKtQoCAgICAgICA4ABCACAFG4Q3AwAgBEEBaiEEIABBCGohACADQQhqIQMMAQsLQQEL");
