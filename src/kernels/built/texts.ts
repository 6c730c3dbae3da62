// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/texts.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Copies text with its case changed, and gives 0. `first` is the first of the 26 ASCII letters that change, and `table`
   * has the bytes of other characters by code point. It stops at one that is not in the table and gives its code point,
   * or at an irregular one and gives -1.
   */
  changeCase(from: number, length: number, to: number, first: number, table: number): number;
  textBytes(cells: number, count: number): number;
  /**
   * `changeCase` for the cells of the `rows` from an index on, into `buffer`. `state` is three words, which it updates:
   * that index, how much of the buffer is filled, and how many rows it has left to TypeScript in `rest`. It gives 0 when
   * it is done, or a code point that it needs to go on.
   */
  changeCases(cells: number, rows: number, count: number, first: number, table: number, buffer: number, offsets: number, rest: number, state: number): number;
  textCells(buffer: number, offsets: number, rows: number, count: number, cells: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABJQRgBX9/f39/AX9gBX9/f39/AGACf38BfGAJf39/f39/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDBQQAAQIDBkADewH9DJqampqampqampqampqampoLewH9DCAgICAgICAgICAgICAgICALewH9DMDAwMDAwMDAwMDAwMDAwMALBzQECmNoYW5nZUNhc2UAAAl0ZXh0Qnl0ZXMAAgtjaGFuZ2VDYXNlcwADCXRleHRDZWxscwABCv8FBIUDAgZ/BXsjACENIwEhDiMCIQ9BgAEgA2v9DyEMQQAhAwNAIAEgA0sEQCACIANqIAAgA2r9AAQAIgsgCyAM/W4gDf0lIA79Tv1R/QsEACAGIAv9ZEEBQRAgASADayIFIAVBEE8bdEEBa3FyIQYgA0EQaiEDDAELC0EAIQMDQCABIANLQQAgBhsEQCAAIANq/QAEACAP/W4gD/0l/WRBAUEQIAEgA2siBSAFQRBPG3RBAWtxIQUDQCAFBEAgAyAFaGoiCCAAaigCACIJQQV2QQFxIQcCQCAJQf8BcSIKQfABTwRAIApB8AFGBH8gCUEIdkH/AXFBnwFJBUEACwRAQX8PCwwBCyAEIAlBEHZBP3EgCUECdkHAH3EgCUEfcUEMdHJyQQYgB0EGbGt2IglBAnRqKAIAIgpBfkYNACAKRQRAIAkPCyAKQX9GBEBBfw8LIAIgCGoiCCAKOwEAIAcEQCAIIApBEHU6AAILCyAFIAVBAWtxIQUMAQsLIANBEGohAwwBCwtBAAteAgF+AX8gAiADQQJ0aiEGA0AgAiAGSQRAIAQgASACKAIAQQN0aikDACIFpyIDIABqrSAFQiCIpyADayADQQBOQR10cq1CIIaENwMAIAJBBGohAiAEQQhqIQQMAQsLCzcBAX4gACABQQN0aiEBA0AgACABSQRAIAIgACgCBEH/////AXGtfCECIABBCGohAAwBCwsgAroL3gEBCH8gCCgCACEMIAgoAgQhCyAHIAgoAghBAnRqIQ0DQCACIAxLBEACQCABIAxBAnRqKAIAIQ4gACAMQQN0aiIKKAIEIhBB/////wFxIQ8gEEEddiIQBEAgEEEBRgR/IAooAgAgDyAFIAtqIAMgBBAABUF/CyIKQQBKBEAgCiEJDAILIApBf0YEQCANIA42AgAgDUEEaiENBSAGIA5BA3RqIAutIAsgD2oiC61CIIaENwMACwsgDEEBaiEMDAILCwsgCCAMNgIAIAggCzYCBCAIIA0gB2tBAnY2AgggCQs=");
