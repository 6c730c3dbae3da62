// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/keys.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** The bytes in all the cells. */
  measure(cells: number, count: number): number;
  /** A bit for each kind that is among the cells. */
  kindsIn(cells: number, count: number): number;
  /** Makes each row's key of a cell from each of the addresses at `columns`. A cell takes up to one byte more than it has. */
  join(columns: number, columnCount: number, count: number, bytes: number, bounds: number): void;
  /** A pass of its own, since reading a vector that was only just written in parts stalls the processor. */
  hash(bytes: number, bounds: number, count: number, hashes: number): void;
  /** Lists the cells that `split` would not give back from their keys, and gives how many there are. */
  findUnspelt(cells: number, count: number, list: number): number;
  /** Gives a cell for one part of the keys at `rows`: a number for what is spelt as an integer, and else text. */
  split(bytes: number, bounds: number, rows: number, count: number, part: number, cells: number): void;
  /** Lists the key cells that may be blank, and gives how many there are. Others begin with a visible ASCII character. */
  findBlanks(cells: number, count: number, list: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABLAZgA39/fwF/YAZ/f39/f38AYAJ/fwF8YAJ/fwF/YAV/f39/fwBgBH9/f38AAhMBA2VudgZtZW1vcnkCA4ACgIAEAwgHAQIDBAUAAAZqBXsB/QyEhISEhISEhISEhISEhISEC3sB/QxQUFBQUFBQUFBQUFBQUFBQC3sB/QyKioqKioqKioqKioqKioqKC3sB/QwAAQIDBAUGBwgJCgsMDQ4PC3sB/QwQERITFBUWFxgZGhscHR4fCwdGBwdtZWFzdXJlAAEHa2luZHNJbgACBGpvaW4AAwRoYXNoAAQLZmluZFVuc3BlbHQABQVzcGxpdAAACmZpbmRCbGFua3MABgrSCweAAwMGfwF+A3sjACENIwEhDiMCIQ8DQCADIAlLBEAgACABIAIgCUECdGooAgBBAnRqKAIAaiEGQQAhBwNAIAQgB0sEQANAIAb9AAQAIA39biAN/SX9ZCIIRQRAIAZBEGohBgwBCwsgBiAIaGpBAWohBiAHQQFqIQcMAQsLIAYhBwNAIAf9AAQAIA39biAN/SX9ZCIIRQRAIAdBEGohBwwBCwsgBSAJQQN0aiAGrSAHIAhoaiAGayIKIAYtAAAiB0E5SwR/QQAFQQFBECAGIApqIgsgBiAHQS1GaiIIIgZrIgcgB0EQTxt0QQFrIAb9AAQAIA79biAP/SX9ZEF/c3EhBwNAIAcEf0EABSALIAZBEGoiBksLBEBBAUEQIAsgBmsiByAHQRBPG3RBAWsgBv0ABAAgDv1uIA/9Jf1kQX9zcSEHDAELCyAHRSAIIAtJcQR/IApBAUYgCC0AAEEwR3IFQQALC0EAR0EBakEddHKtQiCGhDcDACAJQQFqIQkMAQsLCzkCAX8BfgNAIAEgAksEQCADIAAgAkEDdGopAwBCIIinQf////8Bca18IQMgAkEBaiECDAELCyADugsxAQJ/A0AgASACSwRAIANBASAAIAJBA3RqKQMAQj2Ip3RyIQMgAkEBaiECDAELCyADC9sBAgd/AX4gACABQQJ0aiEJIAMhASAEQQA2AgADQCACIAdLBEAgACEFA0AgBSAJSQRAIAUoAgAgB0EDdGopAwAiDEI9iKchCCAMQiCIp0H/////AXEhCiABIAynIgv9AAQA/QsEAEEQIQYDQCAGIApJBEAgASAGaiAGIAtq/QAEAP0LBAAgBkEQaiEGDAELCyABIAxCIIinQf////8BcWoiAUH/ASAIRWs6AAAgASAIQQJNaiEBIAVBBGohBQwBCwsgBCAHQQJ0aiABIANrNgIEIAdBAWohBwwBCwsLhQMDAX4DfwR7IwMhCiMEIQsDQCACIAdLBEAgASAHQQJ0aikDACIEpyIGIABqIQUgBEIgiKcgBmsiBq0hBANAIAZBIEsEQCAEIAX9AAQAIgj9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCP0dAYVCz9bTvtLHq9lCfiIEIARCIIiFIAX9AAQQIgj9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCP0dAYVCz9bTvtLHq9lCfiIEIARCIIiFIQQgBUEgaiEFIAZBIGshBgwBCwsgAyAHQQJ0aiAEIAX9AAQAIAogBv0PIgj9Jf1OIgn9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCf0dAYVCz9bTvtLHq9lCfiIEIARCIIiFIAX9AAQQIAsgCP0l/U4iCP0dAIVClfip+pe33puef34iBCAEQiCIhSAI/R0BhULP1tO+0ser2UJ+IgQgBEIgiIVClfip+pe33puef35CIIinIgUgBUH/AXFFcjYCACAHQQFqIQcMAQsLC5MCAwd/AX4CeyMBIQsjAiEMA0AgASAGSwRAIAAgBkEDdGopAwAiCkI9iKcgCkIgiKdB/////wFxIQggCqciBC0AACIFQTlLBH9BAAVBAUEQIAQgCGoiByAEIAVBLUZqIgkiBGsiBSAFQRBPG3RBAWsgBP0ABAAgC/1uIAz9Jf1kQX9zcSEFA0AgBQR/QQAFIAcgBEEQaiIESwsEQEEBQRAgByAEayIFIAVBEE8bdEEBayAE/QAEACAL/W4gDP0l/WRBf3NxIQUMAQsLIAVFIAcgCUtxBH8gCEEBRiAJLQAAQTBHcgVBAAsLQQBHQQFqRwRAIAIgA0ECdGogBjYCACADQQFqIQMLIAZBAWohBgwBCwsgAwtpAgJ/AX4DQCABIARLBEAgACAEQQN0aikDACIFQj2Ip0EDRgR/QQAFIAVCIIinQf////8BcQsEfyAFpywAAEEgTAVBAQsEQCACIANBAnRqIAQ2AgAgA0EBaiEDCyAEQQFqIQQMAQsLIAML");
