// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/parquet_store.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Reads plain numbers as 64-bit `units` and a byte of `places` each, and writes cells that point at those. It gives 0 for
   * a cell of any other kind, and else 1, plus 2 if one has a point, 4 if a double would be spelt otherwise than one, and 8
   * if one has more than 15 digits, which only whole numbers may.
   */
  readUnits(cells: number, count: number, units: number, places: number, out: number): number;
  /** Turns units of up to 15 digits into doubles, in place. */
  toDoubles(units: number, places: number, count: number, constants: number): void;
  /** Writes a bit for each cell, which is 1 for `true`, and makes the cells of `null` null. It gives false for other cells. */
  readBooleans(cells: number, count: number, bits: number, out: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABGQNgBH9/f38AYAV/f39/fwF/YAR/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDBAMAAQIGqQEIewH9DC4uLi4uLi4uLi4uLi4uLi4LewH9DFBQUFBQUFBQUFBQUFBQUFALewH9DIqKioqKioqKioqKioqKiooLewH9DDAwMDAwMDAwMDAwMDAwMDALewH9DPDx8vP09fb3+Pn6+/z9/v8LewH9DAEKAQoBCgEKAQoBCgEKAQoLewH9DGQAAQBkAAEAZAABAGQAAQALewH9DBAnAQAQJwEAECcBABAnAQALBygDCXJlYWRVbml0cwABCXRvRG91YmxlcwAADHJlYWRCb29sZWFucwACCrYHAz4AIAEgAmohAgNAIAEgAkkEQCAAIAApAwC5IAMgAS0AAEEDdGorAwCjOQMAIAFBAWohASAAQQhqIQAMAQsLC6UFAwh/An4KeyMAIREjASESIwIhEyMDIRQjBCEVIwUhFiMGIRcjByEYQQEhBSAAIAFBA3RqIQwCQANAIAAgDEkEQAJAIAApAwAiDUI9iKciAUECRwRAIAEEfyANpzUCACANQoCAgIBwg4RC7uqx48aAgIDgAFEFQQELBEAgBCACrTcDACADQQA6AAAMAgsgDUI9iKdBAUYNBAsgDUIgiKdB/////wFxIA2nIgEtAABBLUYiCmshCUIAIQ0gASAKaiIBLQAAIQsgCUEBa0ETTw0DIAlBECAJIAlBEE8bIghrIQcDQCAHBEAgASIGQQFqIQEgC0EwRiAGLQAAQTBrIgZBCUtyDQUgBq0gDUIKfnwhDSAHQQFrIQcMAQsLQQFBECAIIAhBEE8bdEEBayIGIAH9AAQAIg8gEf0j/WRxIQEgBiAPIBL9biAT/SX9ZHEiBiALQTBGQQF0cUEBIAh0QQFrIgdBAXZBf3MgB3FBAXIgBkF/c3EgASABQQFrcSABIAZyIAdzcnJyDQMgCEEBa0EfIAFnayIGayAGQR91QX9zcSEHIA8gFP1xIBUgCP0P/W4iECAQIAb9D/0p/W79DiAW/ZUBQQj9jQEgF/26ASIQIBD9hQEgGP26Af0dACIOQv////8Pg0KAwtcvfiAOQiCHfCANQoCAhP6m3uERfnwiDSAKrVMNAyAJQQ9LBEAgAQRAIAlBEEsNBQUgBUEIciEFCwsgAQRAIAUgDyAU/SP9ZCIBIAhBAWt2QQFxIAFB/QFxQf0BRnJBAnRBAnJyIQULIAIgDUIAIAqtIg19hSANfDcDACADIAc6AAAgBCACrUKAgICAgIGAgMAAhDcDAAsgAEEIaiEAIAJBCGohAiADQQFqIQMgBEEIaiEEDAELCyAFDwtBAAvNAQIEfwJ+A0AgASAESwRAIAApAwAiCEKAgICAcIMgCKc1AgCEIglC9OTVq8aAgIDgAFEiByAJQubCsZvXgICA4ABRciIFBH9BAQUgCEI9iKcEfyAIpzUCACAIQoCAgIBwg4RC7uqx48aAgIDgAFEFQQELC0UEQEEADwsgAiAEQQN2aiAHIARBB3EiB3QgBkEAIAcbciIGOgAAIAMgAq1CgICAgICAgIDgAEIAIAUbhDcDACAEQQFqIQQgAEEIaiEAIANBCGohAwwBCwtBAQs=");
