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
  /** Reads cells that are null, which gives NaN, or integers of up to 15 digits. It gives the index of the first other. */
  readIntegers(cells: number, count: number, numbers: number): number;
  /** Gives a cell for one part of the keys at `rows`: a number for what is spelt as an integer, and else text. */
  split(bytes: number, bounds: number, rows: number, count: number, part: number, cells: number): void;
  /** Lists the key cells that may be blank, and gives how many there are. Others begin with a visible ASCII character. */
  findBlanks(cells: number, count: number, list: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABLAZgA39/fwF/YAZ/f39/f38AYAJ/fwF8YAJ/fwF/YAV/f39/fwBgBH9/f38AAhMBA2VudgZtZW1vcnkCA4ACgIAEAwkIAQACAwQFAAAG6AELewH9DISEhISEhISEhISEhISEhIQLewH9DFBQUFBQUFBQUFBQUFBQUFALewH9DIqKioqKioqKioqKioqKiooLewH9DDAwMDAwMDAwMDAwMDAwMDALewH9DPDx8vP09fb3+Pn6+/z9/v8LewH9DP////////////////////8LewH9DAEKAQoBCgEKAQoBCgEKAQoLewH9DGQAAQBkAAEAZAABAGQAAQALewH9DBAnAQAQJwEAECcBABAnAQALewH9DAABAgMEBQYHCAkKCwwNDg8LewH9DBAREhMUFRYXGBkaGxwdHh8LB1UIB21lYXN1cmUAAgdraW5kc0luAAMEam9pbgAEBGhhc2gABQtmaW5kVW5zcGVsdAAGDHJlYWRJbnRlZ2VycwABBXNwbGl0AAAKZmluZEJsYW5rcwAHCoAOCIADAwZ/AX4DeyMAIQ0jASEOIwIhDwNAIAMgCUsEQCAAIAEgAiAJQQJ0aigCAEECdGooAgBqIQZBACEHA0AgBCAHSwRAA0AgBv0ABAAgDf1uIA39Jf1kIghFBEAgBkEQaiEGDAELCyAGIAhoakEBaiEGIAdBAWohBwwBCwsgBiEHA0AgB/0ABAAgDf1uIA39Jf1kIghFBEAgB0EQaiEHDAELCyAFIAlBA3RqIAatIAcgCGhqIAZrIgogBi0AACIHQTlLBH9BAAVBAUEQIAYgCmoiCyAGIAdBLUZqIggiBmsiByAHQRBPG3RBAWsgBv0ABAAgDv1uIA/9Jf1kQX9zcSEHA0AgBwR/QQAFIAsgBkEQaiIGSwsEQEEBQRAgCyAGayIHIAdBEE8bdEEBayAG/QAEACAO/W4gD/0l/WRBf3NxIQcMAQsLIAdFIAggC0lxBH8gCkEBRiAILQAAQTBHcgVBAAsLQQBHQQFqQR10cq1CIIaENwMAIAlBAWohCQwBCwsLrAIDAn4Efwp7IwMhCyMEIQwjBSENIwYhDiMHIQ8jCCEQIwEhESMCIRIDQCABIAVLBEACQCAAKQMAIgNCPYhQBEAgAkQAAAAAAAD4fzkDAAwBCyADQiCIp0H/////AXEgA6ciCC0AAEEtRiIGayEHIAYgCGr9AAQAIgkgC/1xIAwgB/0P/W4iCiAKIA39Kf1u/Q4gDv2VAUEI/Y0BIA/9ugEiCiAK/YUBIBD9ugH9HQAiBEL/////D4NCgMLXL34gBEIgh3wiBCAGrVMhCCADQj2Ip0ECRwR/QQEFIAkgEf1uIBL9Jf1kQX9zQYCAAnJoIAdJCyAIcgRAIAUPCyACIARCACAGrSIDfYUgA3y5OQMACyAFQQFqIQUgAEEIaiEAIAJBCGohAgwBCwsgAQs5AgF/AX4DQCABIAJLBEAgAyAAIAJBA3RqKQMAQiCIp0H/////AXGtfCEDIAJBAWohAgwBCwsgA7oLMQECfwNAIAEgAksEQCADQQEgACACQQN0aikDAEI9iKd0ciEDIAJBAWohAgwBCwsgAwvbAQIHfwF+IAAgAUECdGohCSADIQEgBEEANgIAA0AgAiAHSwRAIAAhBQNAIAUgCUkEQCAFKAIAIAdBA3RqKQMAIgxCPYinIQggDEIgiKdB/////wFxIQogASAMpyIL/QAEAP0LBABBECEGA0AgBiAKSQRAIAEgBmogBiALav0ABAD9CwQAIAZBEGohBgwBCwsgASAMQiCIp0H/////AXFqIgFB/wEgCEVrOgAAIAEgCEECTWohASAFQQRqIQUMAQsLIAQgB0ECdGogASADazYCBCAHQQFqIQcMAQsLC4UDAwF+A38EeyMJIQojCiELA0AgAiAHSwRAIAEgB0ECdGopAwAiBKciBiAAaiEFIARCIIinIAZrIgatIQQDQCAGQSBLBEAgBCAF/QAEACII/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAj9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSAF/QAEECII/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAj9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSEEIAVBIGohBSAGQSBrIQYMAQsLIAMgB0ECdGogBCAF/QAEACAKIAb9DyII/SX9TiIJ/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAn9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSAF/QAEECALIAj9Jf1OIgj9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCP0dAYVCz9bTvtLHq9lCfiIEIARCIIiFQpX4qfqXt96bnn9+QiCIpyIFIAVB/wFxRXI2AgAgB0EBaiEHDAELCwuTAgMHfwF+AnsjASELIwIhDANAIAEgBksEQCAAIAZBA3RqKQMAIgpCPYinIApCIIinQf////8BcSEIIAqnIgQtAAAiBUE5SwR/QQAFQQFBECAEIAhqIgcgBCAFQS1GaiIJIgRrIgUgBUEQTxt0QQFrIAT9AAQAIAv9biAM/SX9ZEF/c3EhBQNAIAUEf0EABSAHIARBEGoiBEsLBEBBAUEQIAcgBGsiBSAFQRBPG3RBAWsgBP0ABAAgC/1uIAz9Jf1kQX9zcSEFDAELCyAFRSAHIAlLcQR/IAhBAUYgCS0AAEEwR3IFQQALC0EAR0EBakcEQCACIANBAnRqIAY2AgAgA0EBaiEDCyAGQQFqIQYMAQsLIAMLaQICfwF+A0AgASAESwRAIAAgBEEDdGopAwAiBUI9iKdBA0YEf0EABSAFQiCIp0H/////AXELBH8gBacsAABBIEwFQQELBEAgAiADQQJ0aiAENgIAIANBAWohAwsgBEEBaiEEDAELCyADCw==");
