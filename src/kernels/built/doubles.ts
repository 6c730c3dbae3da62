// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/doubles.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Sets a cell for `numbers[row]` of each of the `rows`, with its bytes in `text`, which has 32 for each. The indexes of
   * numbers below a millionth or from 2 ** 53 on go to `rest`, and their number is the result. So do those of NaN, unless
   * `nanIsNull`.
   */
  numberCells(numbers: number, rows: number, count: number, nanIsNull: boolean, constants: number, text: number, cells: number, rest: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABDQFgCH9/f39/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDAgEABhYBewH9DDAwMDAwMDAwMDAwMDAwMDALBw8BC251bWJlckNlbGxzAAAKygYBxwYECH8GfgJ8AnsjACEZIAchCANAIAIgC0sEQCAAIAEoAgBBA3RqKwMAIheZIRYgF0QAAAAAAAAAAGMhDAJAIBZEAAAAAAAAQENjBH8gFkQAAAAAAAAAAGIgFkSN7bWg98awPmNxBUEBCwRAIBcgF2JBACADGwRAIAYgBa03AwAFIAggCzYCACAIQQRqIQgLDAELQQAhCiAW/AYiELkgFmIEQEGzCCAWvSIQQjSIp2siCUHB6ARsQRJ1QQFqIQogEEL/////////B4NCgICAgICAgAiEIhAgBCAKQQN0aikDuAEiEX4hEiAQQiCIIhMgEUIgiCIUfiARQv////8PgyIVIBN+IBQgEEL/////D4MiEH58IBAgFX5CIIh8QiCIfEIBhkI/IAkgCmusIhB9hiASIBCIhCITIBJCASAQhiISQgF9g0IBhiIUIBF8IBBCAXwiEIh8QgqAQgp+IhUgEyAUIBNCAYN8IBJWrXwgFSATIBQgEX0gEId8VhshEAsgEEKAwtcvgCIRQoDC1y+ApyIJrSESIBEgEkKAwtcvfn2nIg1BkM4AbiIOrSANIA5BkM4AbGutQiCGhCITQvsofkITiEL/gICA8A+DIhQgEyAUQuQAfn1CEIaEIhNC5wB+QgqIQo+AvIDwgcAHgyIUIBMgFEIKfn1CCIaE/RIgECARQoDC1y9+faciDUGQzgBuIg6tIA0gDkGQzgBsa61CIIaEIhBC+yh+QhOIQv+AgIDwD4MiESAQIBFC5AB+fUIQhoQiEELnAH5CCohCj4C8gPCBwAeDIhEgECARQgp+fUIIhoT9HgEgGf1QIhggGf0j/WRB//8Dc0EIdCAJQQBHQQd0ciEOIAUgEkI4hkKw4MCBg4aMmDCENwMAIAUgGP0LBAggBSAOaGoiDSAFQRhqIAprIglBAWsiDyANIA9JGyAMayENIAoEQCAJ/QAEACEYIAkpAxAhECAJQS46AAAgCSAY/QsEASAJIBA3AxEgBUEhaiAOZ2shCQsgDCANakEBa0EtOgAAIAYgDa0gCSANa0GAgICABHKtQiCGhDcDAAsgC0EBaiELIAFBBGohASAGQQhqIQYgBUEgaiEFDAELCyAIIAdrQQJ2Cw==");
