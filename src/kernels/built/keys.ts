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

export const kernels: Kernels = load("AGFzbQEAAAABLAZgAn9/AX9gBn9/f39/fwBgAn9/AXxgBX9/f39/AGAEf39/fwBgA39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwgHAAECAAMEBQc5BgdtZWFzdXJlAAIHa2luZHNJbgADBGpvaW4ABARoYXNoAAULZmxhZ1Vuc3BlbHQABgVzcGxpdAABCssKB+MBAQN/QQFBECAAIAFqIgMgAC0AAEEtRiAAaiIEIgBrIgIgAkEQTxt0QQFrIAD9AAQA/QxQUFBQUFBQUFBQUFBQUFBQ/W79DIqKioqKioqKioqKioqKior9Jf1kQX9zcSECA0AgAgR/QQAFIAMgAEEQaiIASwsEQEEBQRAgAyAAayICIAJBEE8bdEEBayAA/QAEAP0MUFBQUFBQUFBQUFBQUFBQUP1u/QyKioqKioqKioqKioqKioqK/SX9ZEF/c3EhAgwBCwsgAkUgAyAES3EEfyABQQFGIAQtAABBMEdyBUEACwuYAgIEfwF+A0AgAyAJSwRAIAAgASACIAlBAnRqKAIAQQJ0aigCAGohB0EAIQYDQCAEIAZLBEADQCAH/QAEAP0MhISEhISEhISEhISEhISEhP1u/QyEhISEhISEhISEhISEhISE/SX9ZCIIRQRAIAdBEGohBwwBCwsgByAIaGpBAWohByAGQQFqIQYMAQsLIAchBgNAIAb9AAQA/QyEhISEhISEhISEhISEhISE/W79DISEhISEhISEhISEhISEhIT9Jf1kIghFBEAgBkEQaiEGDAELCyAFIAlBA3RqIAetIAYgCGhqIAdrIgYgBy0AAEH+AUYEf0EABSAHIAYQAEEBagtBHXRyrUIghoQ3AwAgCUEBaiEJDAELCws5AgF/AX4DQCABIAJLBEAgAyAAIAJBA3RqKQMAQiCIp0H/////AXGtfCEDIAJBAWohAgwBCwsgA7oLMQECfwNAIAEgAksEQCADQQEgACACQQN0aikDAEI9iKd0ciEDIAJBAWohAgwBCwsgAwvbAQIHfwF+IAAgAUECdGohCSADIQEgBEEANgIAA0AgAiAHSwRAIAAhBQNAIAUgCUkEQCAFKAIAIAdBA3RqKQMAIgxCPYinIQggDEIgiKdB/////wFxIQogASAMpyIL/QAEAP0LBABBECEGA0AgBiAKSQRAIAEgBmogBiALav0ABAD9CwQAIAZBEGohBgwBCwsgASAMQiCIp0H/////AXFqIgFB/wEgCEVrOgAAIAEgCEECTWohASAFQQRqIQUMAQsLIAQgB0ECdGogASADazYCBCAHQQFqIQcMAQsLC50DAwF+A38CewNAIAIgB0sEQCABIAdBAnRqKQMAIgSnIgYgAGohBSAEQiCIpyAGayIGrSEEA0AgBkEgSwRAIAQgBf0ABAAiCP0dAIVClfip+pe33puef34iBCAEQiCIhSAI/R0BhULP1tO+0ser2UJ+IgQgBEIgiIUgBf0ABBAiCP0dAIVClfip+pe33puef34iBCAEQiCIhSAI/R0BhULP1tO+0ser2UJ+IgQgBEIgiIUhBCAFQSBqIQUgBkEgayEGDAELCyADIAdBAnRqIAQgBf0ABAD9DAABAgMEBQYHCAkKCwwNDg8gBv0PIgj9Jf1OIgn9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCf0dAYVCz9bTvtLHq9lCfiIEIARCIIiFIAX9AAQQ/QwQERITFBUWFxgZGhscHR4fIAj9Jf1OIgj9HQCFQpX4qfqXt96bnn9+IgQgBEIgiIUgCP0dAYVCz9bTvtLHq9lCfiIEIARCIIiFQpX4qfqXt96bnn9+QiCIpyIFIAVB/wFxRXI2AgAgB0EBaiEHDAELCwtiAgN/AX4DQCABIARLBEAgACAEQQN0aikDACIGQj2IpyIFBH8gBSAGpyAGQiCIp0H/////AXEQAEEBakYFQQELRQRAIAIgBGpBAToAACADQQFqIQMLIARBAWohBAwBCwsgAws=");
