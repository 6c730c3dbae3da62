// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/expressions.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Copies the numbers of a column. The rows that have NaN go to `rest`, and their number is the result. */
  loadNumbers(from: number, rows: number, count: number, to: number, rest: number): number;
  /** Makes the number of each row null if its cell is, and else unknown. `cells` may be 0. */
  settleNaNs(cells: number, rows: number, count: number, numbers: number): void;
  /**
   * `operator` is the code of `+`, `-`, `*` or `/`. An operand's step is 8, or 0 for a constant. The rows that doubles
   * can't settle go to `rest`, and their number is the result.
   */
  calculate(operator: number, a: number, aStep: number, b: number, bStep: number, rows: number, count: number, results: number, rest: number): number;
  /** The bits of `holds` say whether the condition does if `a` is less (1), equal (2) or greater (4), or both null (8). */
  compare(holds: number, a: number, aStep: number, b: number, bStep: number, rows: number, count: number, truths: number): void;
  /** Whether each row's cell, in stored form, is one of the texts in the cells at `words`. A number may equal a text. */
  isAmong(cells: number, rows: number, count: number, words: number, wordCount: number, truths: number): void;
  /** Whether each row's cell, in stored form, is null. */
  areNull(cells: number, rows: number, count: number, truths: number): void;
  /** Replaces each truth by the one that the byte at its place in `mapping` names. */
  mapTruths(mapping: number, rows: number, count: number, truths: number): void;
  /** Writes the rows that have this truth to `selected`, and gives their number. */
  selectRows(truth: number, rows: number, count: number, truths: number, selected: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABMgVgBH9/f38AYAV/f39/fwF/YAZ/f39/f38AYAh/f39/f39/fwBgCX9/f39/f39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwkIAAEAAQIDBAAHXwgLbG9hZE51bWJlcnMAAwpzZXR0bGVOYU5zAAAJY2FsY3VsYXRlAAYHY29tcGFyZQAFB2lzQW1vbmcABAdhcmVOdWxsAAcJbWFwVHJ1dGhzAAIKc2VsZWN0Um93cwABCrEJCFkBAn8DQCACIARLBEAgAyABIARBAnRqKAIAQQN0akKBgICAgICA/P8AIABFIgUEfyAFBSAAIARBA3RqKQMAQj2Ip0EARwtBAEetfTcDACAEQQFqIQQMAQsLC00BAn8gBCEFIAEgAkECdGohBgNAIAEgBkkEQCAFIAEoAgAiAjYCACAFIAIgA2otAAAgAEZBAnRqIQUgAUEEaiEBDAELCyAFIARrQQJ2CzoBAX8gASACQQJ0aiEEA0AgASAESQRAIAMgASgCAGoiAiAAIAItAABBA3R2OgAAIAFBBGohAQwBCwsLZAIDfwF8IAQhBSABIAJBAnRqIQcDQCABIAdJBEAgASgCACIGQQN0IgIgAGorAwAhCCACIANqIAg5AwAgCCAIYgRAIAUgBjYCACAFQQRqIQULIAFBBGohAQwBCwsgBSAEa0ECdguRAgIGfwN+IAMgBEEDdGohCiABIAJBAnRqIQsDQCABIAtJBEBBAkEAIAApAwAiDEI9iKdBAUsbIQggAyECA0AgAiAKSQRAIAIpAwAiDUIgiCIOIAxCIIhRIQkgDKchBCANpyEGIAlFIA6nQf////8BcUEQS3EEf0EABSANQiCIp0H/////AXELIQcgCAJ/A0AgB0EQSwRAQQAgBP0ABAAgBv0ABAD9I/1kQf//A0cNAhogBEEQaiEEIAZBEGohBiAHQRBrIQcMAQsLIAT9AAQAIAb9AAQA/SP9ZEF/c2ggB08LIAlxciEIIAJBCGohAgwBCwsgBSABKAIAaiAIOgAAIAFBBGohASAAQQhqIQAMAQsLC8IBAwJ8An4DfyAFIAZBAnRqIQYDQCAFIAZJBEAgASAFKAIAIgwgAmxqIg0pAwAhCiADIAQgDGxqIg4pAwAhCyAAIA4rAwAiCSANKwMAIghjIAggCWZqdkEBcSENIAcgDGogCSAJYiAIIAhicgR/IAtCgYCAgICAgPz/AFEiDSAJIAlhciAKQoGAgICAgID8/wBRIgwgCCAIYXJxBH8gAEEDdiANIAwgDBtBAEdxBUECCwUgDQs6AAAgBUEEaiEFDAELCwvFAgMEfwN8An4gCCEJIAUgBkECdGohCwNAIAUgC0kEQCABIAUoAgAiCiACbGoiBikDACEQIAMgBCAKbGoiDCkDACERIAwrAwAhDiAGKwMAIg2ZRP///////z9DZSAAQSpGBHwgDSAOogUgAEErRgR8IA0gDqAFIA0gDqEgDSAOoyAAQS1GGwsLIg+ZRP///////z9DZXEgDplE////////P0NlcUUEQCAQQoGAgICAgID8/wBRIgZFBEAgEUKBgICAgICA/P8AUSEGCyAGBEAgEEKBgICAgICA/P8AUSANIA1hciEGC0KBgICAgICA/P8AIBFCgYCAgICAgPz/AFEgDiAOYXIgBiAGG0UiBq19vyEPIAYEQCAJIAo2AgAgCUEEaiEJCwsgByAKQQN0aiAPOQMAIAVBBGohBQwBCwsgCSAIa0ECdgtJAQF/IAEgAkECdGohBANAIAEgBEkEQCADIAEoAgBqIAApAwBCPYinIgJFIAJBA0ZBAXRyOgAAIAFBBGohASAAQQhqIQAMAQsLCw==");
