// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/doubles.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Sets a cell for `numbers[row]` of each of the `rows`, with its bytes in `text`, which has 32 for each. The indexes of
   * NaN and of numbers below a millionth or from 2 ** 53 on go to `rest`, and their number is the result.
   */
  numberCells(numbers: number, rows: number, count: number, constants: number, text: number, cells: number, rest: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABDAFgB39/f39/f38BfwITAQNlbnYGbWVtb3J5AgOAAoCABAMCAQAHDwELbnVtYmVyQ2VsbHMAAArQBgHNBgQIfwZ+AnwBeyAGIQcDQCACIApLBEAgACABKAIAQQN0aisDACIWmSEVIBZEAAAAAAAAAABjIQsCQCAVRAAAAAAAAEBDYwR/IBVEAAAAAAAAAABiIBVEje21oPfGsD5jcQVBAQsEQCAHIAo2AgAgB0EEaiEHDAELQQAhCSAV/AYiD7kgFWIEQEGzCCAVvSIPQjSIp2siCEHB6ARsQRJ1QQFqIQkgD0L/////////B4NCgICAgICAgAiEIg8gAyAJQQN0aikDuAEiEH4hESAPQiCIIhIgEEIgiCITfiAQQv////8PgyIUIBJ+IBMgD0L/////D4MiD358IA8gFH5CIIh8QiCIfEIBhkI/IAggCWusIg99hiARIA+IhCISIBFCASAPhiIRQgF9g0IBhiITIBB8IA9CAXwiD4h8QgqAQgp+IhQgEiATIBJCAYN8IBFWrXwgFCASIBMgEH0gD4d8VhshDwsgD0KAwtcvgCIQQoDC1y+ApyIIrSERIBAgEUKAwtcvfn2nIgxBkM4AbiINrSAMIA1BkM4AbGutQiCGhCISQvsofkITiEL/gICA8A+DIhMgEiATQuQAfn1CEIaEIhJC5wB+QgqIQo+AvIDwgcAHgyITIBIgE0IKfn1CCIaE/RIgDyAQQoDC1y9+faciDEGQzgBuIg2tIAwgDUGQzgBsa61CIIaEIg9C+yh+QhOIQv+AgIDwD4MiECAPIBBC5AB+fUIQhoQiD0LnAH5CCohCj4C8gPCBwAeDIhAgDyAQQgp+fUIIhoT9HgH9DDAwMDAwMDAwMDAwMDAwMDD9UCIX/QwwMDAwMDAwMDAwMDAwMDAw/SP9ZEH//wNzQQh0IAhBAEdBB3RyIQ0gBCARQjiGQrDgwIGDhoyYMIQ3AwAgBCAX/QsECCAEIA1oaiIMIARBGGogCWsiCEEBayIOIAwgDkkbIAtrIQwgCQRAIAj9AAQAIRcgCCkDECEPIAhBLjoAACAIIBf9CwQBIAggDzcDESAEQSFqIA1nayEICyALIAxqQQFrQS06AAAgBSAMrSAIIAxrQYCAgIAEcq1CIIaENwMACyAKQQFqIQogAUEEaiEBIAVBCGohBSAEQSBqIQQMAQsLIAcgBmtBAnYL");
