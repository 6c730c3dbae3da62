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
  /** Sets the byte in `flags` of each key cell whose value `split` would not give back, and gives how many there are. */
  flagUnspelt(cells: number, count: number, flags: number): number;
  /** Gives a cell for one part of the keys at `rows`: null, a number for what is spelt as an integer, and else text. */
  split(bytes: number, bounds: number, rows: number, count: number, part: number, cells: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABLAZgBn9/f39/fwBgAn9/AXxgAn9/AX9gBX9/f39/AGAEf39/fwBgA39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwcGAAECAwQFBmoFewH9DISEhISEhISEhISEhISEhIQLewH9DFBQUFBQUFBQUFBQUFBQUFALewH9DIqKioqKioqKioqKioqKiooLewH9DAABAgMEBQYHCAkKCwwNDg8LewH9DBAREhMUFRYXGBkaGxwdHh8LBzkGB21lYXN1cmUAAQdraW5kc0luAAIEam9pbgADBGhhc2gABAtmbGFnVW5zcGVsdAAFBXNwbGl0AAAK/woGjwMDBn8BfgN7IwAhDSMBIQ4jAiEPA0AgAyAJSwRAIAAgASACIAlBAnRqKAIAQQJ0aigCAGohBkEAIQcDQCAEIAdLBEADQCAG/QAEACAN/W4gDf0l/WQiCEUEQCAGQRBqIQYMAQsLIAYgCGhqQQFqIQYgB0EBaiEHDAELCyAGIQcDQCAH/QAEACAN/W4gDf0l/WQiCEUEQCAHQRBqIQcMAQsLIAUgCUEDdGogBq0gByAIaGogBmsiCiAGLQAAQf4BRgR/QQAFIAYtAAAiB0E5SwR/QQAFQQFBECAGIApqIgsgBiAHQS1GaiIIIgZrIgcgB0EQTxt0QQFrIAb9AAQAIA79biAP/SX9ZEF/c3EhBwNAIAcEf0EABSALIAZBEGoiBksLBEBBAUEQIAsgBmsiByAHQRBPG3RBAWsgBv0ABAAgDv1uIA/9Jf1kQX9zcSEHDAELCyAHRSAIIAtJcQR/IApBAUYgCC0AAEEwR3IFQQALC0EAR0EBagtBHXRyrUIghoQ3AwAgCUEBaiEJDAELCws5AgF/AX4DQCABIAJLBEAgAyAAIAJBA3RqKQMAQiCIp0H/////AXGtfCEDIAJBAWohAgwBCwsgA7oLMQECfwNAIAEgAksEQCADQQEgACACQQN0aikDAEI9iKd0ciEDIAJBAWohAgwBCwsgAwvbAQIHfwF+IAAgAUECdGohCSADIQEgBEEANgIAA0AgAiAHSwRAIAAhBQNAIAUgCUkEQCAFKAIAIAdBA3RqKQMAIgxCPYinIQggDEIgiKdB/////wFxIQogASAMpyIL/QAEAP0LBABBECEGA0AgBiAKSQRAIAEgBmogBiALav0ABAD9CwQAIAZBEGohBgwBCwsgASAMQiCIp0H/////AXFqIgFB/wEgCEVrOgAAIAEgCEECTWohASAFQQRqIQUMAQsLIAQgB0ECdGogASADazYCBCAHQQFqIQcMAQsLC4UDAwF+A38EeyMDIQojBCELA0AgAiAHSwRAIAEgB0ECdGopAwAiBKciBiAAaiEFIARCIIinIAZrIgatIQQDQCAGQSBLBEAgBCAF/QAEACII/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAj9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSAF/QAEECII/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAj9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSEEIAVBIGohBSAGQSBrIQYMAQsLIAMgB0ECdGogBCAF/QAEACAKIAb9DyII/SX9TiIJ/R0AhUKV+Kn6l7fem55/fiIEIARCIIiFIAn9HQGFQs/W077Sx6vZQn4iBCAEQiCIhSAF/QAEECALIAj9Jf1OIgj9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCP0dAYVCz9bTvtLHq9lCfiIEIARCIIiFQpX4qfqXt96bnn9+QiCIpyIFIAVB/wFxRXI2AgAgB0EBaiEHDAELCwubAgMHfwF+AnsjASELIwIhDANAIAEgBksEQCAAIAZBA3RqKQMAIgpCPYinIgQEfyAKQiCIp0H/////AXEhCCAEIAqnIgQtAAAiBUE5SwR/QQAFQQFBECAEIAhqIgcgBCAFQS1GaiIJIgVrIgQgBEEQTxt0QQFrIAX9AAQAIAv9biAM/SX9ZEF/c3EhBANAIAQEf0EABSAHIAVBEGoiBUsLBEBBAUEQIAcgBWsiBCAEQRBPG3RBAWsgBf0ABAAgC/1uIAz9Jf1kQX9zcSEEDAELCyAERSAHIAlLcQR/IAhBAUYgCS0AAEEwR3IFQQALC0EAR0EBakYFQQELRQRAIAIgBmpBAToAACADQQFqIQMLIAZBAWohBgwBCwsgAws=");
