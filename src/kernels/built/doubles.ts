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

export const kernels: Kernels = load("AGFzbQEAAAABDAFgB39/f39/f38BfwITAQNlbnYGbWVtb3J5AgOAAoCABAMCAQAGFgF7Af0MMDAwMDAwMDAwMDAwMDAwMAsHDwELbnVtYmVyQ2VsbHMAAAq0BgGxBgQIfwZ+AnwCeyMAIRggBiEHA0AgAiAKSwRAIAAgASgCAEEDdGorAwAiFpkhFSAWRAAAAAAAAAAAYyELAkAgFUQAAAAAAABAQ2MEfyAVRAAAAAAAAAAAYiAVRI3ttaD3xrA+Y3EFQQELBEAgByAKNgIAIAdBBGohBwwBC0EAIQkgFfwGIg+5IBViBEBBswggFb0iD0I0iKdrIghBwegEbEESdUEBaiEJIA9C/////////weDQoCAgICAgIAIhCIPIAMgCUEDdGopA7gBIhB+IREgD0IgiCISIBBCIIgiE34gEEL/////D4MiFCASfiATIA9C/////w+DIg9+fCAPIBR+QiCIfEIgiHxCAYZCPyAIIAlrrCIPfYYgESAPiIQiEiARQgEgD4YiEUIBfYNCAYYiEyAQfCAPQgF8Ig+IfEIKgEIKfiIUIBIgEyASQgGDfCARVq18IBQgEiATIBB9IA+HfFYbIQ8LIA9CgMLXL4AiEEKAwtcvgKciCK0hESAQIBFCgMLXL359pyIMQZDOAG4iDa0gDCANQZDOAGxrrUIghoQiEkL7KH5CE4hC/4CAgPAPgyITIBIgE0LkAH59QhCGhCISQucAfkIKiEKPgLyA8IHAB4MiEyASIBNCCn59QgiGhP0SIA8gEEKAwtcvfn2nIgxBkM4AbiINrSAMIA1BkM4AbGutQiCGhCIPQvsofkITiEL/gICA8A+DIhAgDyAQQuQAfn1CEIaEIg9C5wB+QgqIQo+AvIDwgcAHgyIQIA8gEEIKfn1CCIaE/R4BIBj9UCIXIBj9I/1kQf//A3NBCHQgCEEAR0EHdHIhDSAEIBFCOIZCsODAgYOGjJgwhDcDACAEIBf9CwQIIAQgDWhqIgwgBEEYaiAJayIIQQFrIg4gDCAOSRsgC2shDCAJBEAgCP0ABAAhFyAIKQMQIQ8gCEEuOgAAIAggF/0LBAEgCCAPNwMRIARBIWogDWdrIQgLIAsgDGpBAWtBLToAACAFIAytIAggDGtBgICAgARyrUIghoQ3AwALIApBAWohCiABQQRqIQEgBUEIaiEFIARBIGohBAwBCwsgByAGa0ECdgs=");
