// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/parquet_read.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Reads `count` numbers of `width` bits, up to 32, from runs. A run is one number repeated, or packed groups of eight.
   * It first passes over `skip` numbers, and may overwrite 32 bytes before `out`. It gives false if the bytes end too soon.
   */
  readRuns(from: number, end: number, width: number, skip: number, count: number, out: number): number;
  sum(numbers: number, count: number): number;
  /** Writes each index plus one, which is its code. It gives false unless all are below `size`. */
  toCodes(indices: number, count: number, size: number, codes: number): number;
  /** Writes `first`, `first + 1` and so on. */
  countFrom(first: number, count: number, out: number): void;
  /** Moves the first `present` codes to the rows whose level is 1, and gives the other rows the code 0. */
  spread(codes: number, present: number, levels: number, count: number): void;
  /** Writes a code for each of `count` bits from the bit `first` on: 1 for false and 2 for true. */
  booleanCodes(bits: number, first: number, count: number, codes: number): void;
  /** How many bytes the next `count` values take, each behind its length, or -1 if they end too soon. */
  measureTexts(start: number, end: number, count: number): number;
  /**
   * Copies `count` values, each of which follows its length, to `text` from `offset` on, and writes the offset at which
   * each ends. It gives -1 if they end too soon, 1 if one begins within a character of UTF-8, and else 0. The bytes
   * must be enough for the lengths.
   */
  splitTexts(from: number, end: number, count: number, text: number, offset: number, ends: number): number;
  /** Writes `words[row]` for each of the rows. */
  gatherWords(words: number, rows: number, count: number, out: number): void;
  /** Writes `cells[row]` for each of the rows. */
  gatherCells(cells: number, rows: number, count: number, out: number): void;
  /** Points a cell at the value of each of the rows. Values take `width` bytes each, or else lie between `offsets`. */
  pointCells(values: number, width: number, offsets: number, rows: number, count: number, kind: number, cells: number): void;
  /** Makes the cell of each of the rows null if the row's bit is 0. */
  nullCells(validity: number, rows: number, count: number, cells: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABNwdgBH9/f38AYAZ/f39/f38Bf2AEf39/fwF/YAJ/fwF/YAd/f39/f39/AGADf39/AX9gA39/fwACEwEDZW52Bm1lbW9yeQIDgAKAgAQDDQwCAwABAQQABQAABgAGagV7Af0MAQAAAAEAAAABAAAAAQAAAAt7Af0MAAAAAAEAAAACAAAAAwAAAAt7Af0MAQEBAQEBAQEBAQEBAQEBAQt7Af0MAAECAwABAgMAAQIDAAECAwt7Af0MBAAAAAQAAAAEAAAABAAAAAsHkQEMCHJlYWRSdW5zAAQDc3VtAAEHdG9Db2RlcwAACWNvdW50RnJvbQAKBnNwcmVhZAACDGJvb2xlYW5Db2RlcwALDG1lYXN1cmVUZXh0cwAHCnNwbGl0VGV4dHMAAwtnYXRoZXJXb3JkcwAIC2dhdGhlckNlbGxzAAkKcG9pbnRDZWxscwAFCW51bGxDZWxscwAGCt8NDJgBAgJ/A3sjACEIIAAgAUECdGohBQNAIABBEGoiBCAFTQRAIAYgAP0ABAAiB/25ASEGIAMgByAI/a4B/QsEACAEIQAgA0EQaiEDDAELCwNAIAAgBUkEQCAGIAD9CQIA/bkBIQYgAyAAKAIAQQFqNgIAIABBBGohACADQQRqIQMMAQsLIAEEfyAGIAL9Ef06/aMBQQBHBUEBCwtsAgF7AX8gACABQQJ0aiEDA0AgAEEQaiIBIANNBEAgAiAA/QAEAP2uASECIAEhAAwBCwsgAv0bACAC/RsBaiAC/RsCaiAC/RsDaiEBA0AgACADSQRAIAEgACgCAGohASAAQQRqIQAMAQsLIAELSQEBfyADQQJ0IQMgACABQQJ0aiEBA0AgAwRAIAEgA0EEayIDIAJqKAIAIgRBAnRrIQEgACADaiABKAIAQQAgBGtxNgIADAELCwu/AQICfgN/IAGtIAKtQgKGfSEGIAUgAkECdGohCQNAIAUgCUkEQCAArSAAKQMAIgenIgGtfCAGVgRAQX8PCyAGQgR8IQYgAQR/IAdCIIinQcABcUGAAUYFQQALIAhyIQggAyAEaiIKIABBBGoiAv0ABAD9CwQAQRAhAANAIAAgAUkEQCAAIApqIAAgAmr9AAQA/QsEACAAQRBqIQAMAQsLIAEgAmohACAFIAEgBGoiBDYCACAFQQRqIQUMAQsLIAgLtQUDBn8Dfgh7IwEjAiEVIwMhFiAC/RH9tQEiEP0MAAAAAAAAAAAAAAAAAAAAAP2uAUED/a0BIBX9tQEgFv2uASEPIBAgAkECdEEHcSIG/RH9rgFBA/2tASAV/bUBIBb9rgEhEUEBQSAgAmt0Igf9ESAHIAJBB3F2/RwBIAcgAkEBdCIIQQdxdv0cAiAHIAJBA2wiCUEHcXb9HAMhEiAHIAZ2/REgByACIAZqQQdxdv0cASAHIAYgCGpBB3F2/RwCIAcgBiAJakEHcXb9HAMhEEIBIAKthkIBfachCQNAIAQEQEEAIQdBgAEhBkEAIQgDQCAGQYABTwRAIAhBHEogACABT3IEQEEADwsgACIGQQFqIQAgByAGLQAAIgZB/wBxIAh0ciEHIAhBB2ohCAwBCwsgB0EBdq1CCEIBIAdBAXEiCht+IgwgA60iDSAMIA1UG6chCCACrSAMIAitIg19Ig4gBK0iDCAMIA5WG6ciC60gDXxCASAKG35CB3xCA4giDSABIABrrVYEQEEADwsgBSALQQJ0aiEGIAAhByALQQBHIApxBEAgByAIQQN2IAJsaiEHIAUgCEEHcUECdGshBQsgAkUgCkVyBEAgBygCACAJcf0RIRMDQCAFIAZJBEAgBSAT/QsEACAFQRBqIQUMAQsLBSACQRlNBEADQCAFIAZJBEAgB/0ABAAgD/0OIBL9tQEhEyAFIAcgAkEBdmr9AAQAIBH9DiAQ/bUBQSAgAmsiCv2tAf0LBBAgBSATIAr9rQH9CwQAIAIgB2ohByAFQSBqIQUMAQsLBUIAIQwDQCAFIAZJBEAgBSAHIAxCA4inaikDACAMQgeDiKcgCXE2AgAgDCACrXwhDCAFQQRqIQUMAQsLCwsgACANp2ohACAGIQUgAyAIayEDIAQgC2shBAwBCwtBAQuAAQIBfgF/IAMgBEECdGohBANAIAMgBEkEQCADKAIAIQggAQRAIAYgACABIAhsaq0gASAFQR10cq1CIIaENwMABSAGIAAgAiAIQQJ0aikDACIHpyIIaq0gB0IgiKcgCGsgBUEddHKtQiCGhDcDAAsgA0EEaiEDIAZBCGohBgwBCwsLUAEBfyABIAJBAnRqIQQDQCABIARJBEAgAyADKQMAIACtIAAgASgCACICQQN2ai0AACACQQdxdkEBcRs3AwAgAUEEaiEBIANBCGohAwwBCwsLRwECfyAAIQMDQCACBEAgA0EEaiABSyADKAIAIgQgASADa0EEa0tyBEBBfw8LIAMgBEEEamohAyACQQFrIQIMAQsLIAMgAGsLOgAgASACQQJ0aiECA0AgASACSQRAIAMgACABKAIAQQJ0aigCADYCACABQQRqIQEgA0EEaiEDDAELCws6ACABIAJBAnRqIQIDQCABIAJJBEAgAyAAIAEoAgBBA3RqKQMANwMAIAFBBGohASADQQhqIQMMAQsLC0IBA3sjASMEIQUgAP0R/a4BIQMgAiABQQJ0aiEAA0AgACACSwRAIAIgA/0LBAAgAyAF/a4BIQMgAkEQaiECDAELCwtAACABIAJqIQIDQCABIAJJBEAgAyAAIAFBA3ZqLQAAIAFBB3F2QQFxQQFqNgIAIAFBAWohASADQQRqIQMMAQsLCw==");
