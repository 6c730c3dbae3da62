// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/typing.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Sets `numbers[row]` for the cell of each of the `rows`, or to NaN if it is empty. `point` is the decimal mark. */
  readNumbers(cells: number, rows: number, count: number, point: number, constants: number, numbers: number, rest: number): number;
  /** Makes empty cells null, and plain numbers `NUMBER`. */
  asNumbers(cells: number, count: number, hasPoints: boolean, rest: number): number;
  /** Makes empty cells null, and short plain numbers `NUMBER` if they are spelt as JavaScript would. */
  asNumberKeys(cells: number, count: number, hasPoints: boolean, rest: number): number;
  /** Makes empty cells null, and `true` and `false` in any case `JSON`: as they are, in lower case, or as keys. */
  asBooleans(cells: number, count: number, isJson: boolean, isKey: boolean, constants: number, rest: number): number;
  /** Leaves the cells that are not empty and don't begin as a date of ISO 8601 does. */
  otherThanIso(cells: number, count: number, rest: number): number;
  /** Leaves the cells of up to 24 bytes in which a point or a comma stands between a digit and more, as in `1.234`. */
  withDigitGroup(cells: number, count: number, rest: number): number;
  /** Leaves the cells that are not empty. */
  filled(cells: number, count: number, rest: number): number;
  /** Makes the cells null that have exactly this text. It leaves none. */
  nullWhere(cells: number, count: number, text: number, length: number): void;
  /**
   * Counts plain numbers from the cell at `index` on, and gives the index of the first that is something else and
   * not empty. `counts` are four words: whole numbers, fractions, those such as `1.234`, and the zeros among all.
   */
  countPlain(cells: number, index: number, count: number, counts: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABLAVgA39/fwF/YAR/f39/AX9gB39/f39/f38Bf2AEf39/fwBgBn9/f39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwoJAAIAAwABAQEEBv0BDHsB/QxQUFBQUFBQUFBQUFBQUFBQC3sB/QyKioqKioqKioqKioqKioqKC3sB/QwCAgICAgICAgICAgICAgICC3sB/QwuLi4uLi4uLi4uLi4uLi4uC3sB/QwwMDAwMDAwMDAwMDAwMDAwC3sB/Qzw8fLz9PX29/j5+vv8/f7/C3sB/QwBCgEKAQoBCgEKAQoBCgEKC3sB/QxkAAEAZAABAGQAAQBkAAEAC3sB/QwQJwEAECcBABAnAQAQJwEAC3sB/QwtLS0tLS0tLS0tLS0tLS0tC3sB/QxPT09PT09PT09PT09PT09PC3sB/QyJiYmJiYmJiYmJiYmJiYmJCwd5CQtyZWFkTnVtYmVycwABCWFzTnVtYmVycwAGDGFzTnVtYmVyS2V5cwAHCmFzQm9vbGVhbnMACAxvdGhlclRoYW5Jc28AAg53aXRoRGlnaXRHcm91cAAABmZpbGxlZAAECW51bGxXaGVyZQADCmNvdW50UGxhaW4ABQq5EgnIAQIEfwZ7IwAhCSMBIQojAiELIwMhDCACIQMDQCABIARLBEBBASAAKAIEQf////8BcSIFdEEBayAAKAIAIgb9AAQAIgcgCf1uIAr9Jf1kIAb9AAQQIgggCf1uIAr9Jf1kQRB0cnEhBiAFQRhNQQAgByAL/VAgDP0j/WQgCCAL/VAgDP0j/WRBEHRyIAZBAXRxIAZBAXZxIAZBA3ZxGwRAIAMgBDYCACADQQRqIQMLIARBAWohBCAAQQhqIQAMAQsLIAMgAmtBAnYLvQMEB38IewF8AX4jACEPIwEhECMEIREjBSESIwYhEyMHIRQjCCEVIAYhBwNAIAIgCUsEQCAFIAEoAgBBA3RqAnxEAAAAAAAA+H8gACkDACIXQiCIp0H/////AXEiCyAXpyIMLQAAQS1GIgprIghBEEsgCEEBQRAgCCAIQRBPG3RBAWsiDSAKIAxq/QAEACIOIAP9D/0j/WRxIgxpa0EPS3INABpEAAAAAAAA+H8gDCANIA4gD/1uIBD9Jf1kcSINQQF0IA1BAXZxQX9zcSAO/RYAQf8BcUEwRkEBdCANcXIgDCAMQQFrcSAMIA1yQQEgCHRBAWtBAXJzcnINABogDiAR/XEgEiAI/Q/9biIOIA5BHyAMZ2siDf0P/Sn9bv0OIBP9lQFBCP2NASAU/boBIg4gDv2FASAV/boB/R0AIhdC/////w+DQoDC1y9+IBdCIId8uSEWIAwEfCAWIAQgCEEBayANa0EDdGorAwCjBSAWC70gCq1CP4aEvwsiFjkDACALQQBHIBYgFmJxBEAgByAJNgIAIAdBBGohBwsgCUEBaiEJIABBCGohACABQQRqIQEMAQsLIAcgBmtBAnYLkQECBH8EeyMJIQgjACEJIwEhCiACIQMDQCABIARLBEAgACgCAP0ABAAiByAI/SP9ZEGQAXEgByAJ/W4gCv0l/WRBIHFyIQUgACgCBEH/////AXEiBgR/IAVBsAFHIAZBCklyBUEACwRAIAMgBDYCACADQQRqIQMLIARBAWohBCAAQQhqIQAMAQsLIAMgAmtBAnYLpwEBA38gACABQQN0aiEGA0AgACAGSQRAIAMgACgCBEH/////AXFGBH8gACgCACEFIAIhASADIQQCfwNAIARBEEsEQEEAIAX9AAQAIAH9AAQA/SP9ZEH//wNHDQIaIAVBEGohBSABQRBqIQEgBEEQayEEDAELCyAF/QAEACAB/QAEAP0j/WRBf3NoIARPCwVBAAsEQCAAIAKtNwMACyAAQQhqIQAMAQsLC0gBAn8gAiEDA0AgASAESwRAIAAoAgRB/////wFxBEAgAyAENgIAIANBBGohAwsgBEEBaiEEIABBCGohAAwBCwsgAyACa0ECdgucAwIKfwZ7IwAhDyMBIRAjAyERIwohEiMLIRMDQCABIAJJBEACQCAAIAFBA3RqIgQoAgAhCSAEKAIEQf////8BcSIEBEAgBCAJaiAJIAktAABBLUZqIgRrIQsgBC0AACEJIAT9AAQAIg4gD/1uIBD9Jf1kIQogDiAR/SP9ZCEMAn8gC0EPSwR/QX8gDEUgC0EeS3INARogCiAE/QAEECAP/W4gEP0l/WRBEHRyBSAKC0EBIAt0QQFrIg1xIQogDCANcSIMIApBAXQgCkEBdnFBf3MgDHEgDv0WAEH/AXFBMEZBAXQgCnFyIAwgDEEBa3EgCiAMciANQQFyc3JyRUEBa3ILIgpBAEgNASAFIAVBAWpBASALdEEBayAE/QAEACAS/W4gE/0l/WQgBP0ABBAgEv1uIBP9Jf1kQRB0cnEbIQUgCgRAIAsgCmhrQQRGIAtBB01xIAlBMEdxBEAgBkEBaiEGBSAHQQFqIQcLBSAIQQFqIQgLCyABQQFqIQEMAgsLCyADIAj9ESAH/RwBIAb9HAIgBf0cA/0LBAAgAQvGAgMIfwR7AX4jACENIwEhDiMDIQ8gAyEEA0AgASAFSwRAIAApAwAiEKciCC0AAEEtRiEJIAAgCK1BACAQQiCIp0H/////AXEiB0EAR2siBkECcUEddCAHcq1CIIaENwMAIAggCWoiCP0ABAAiDCAN/W4gDv0l/WQhCiAMIA/9I/1kQQAgAkEAR2txIQsCfyAHIAlrIgdBD0sEf0F/IAtFIAdBHktyDQEaIAogCP0ABBAgDf1uIA79Jf1kQRB0cgUgCgtBASAHdEEBayIHcSEIIAcgC3EiCSAIQQF0IAhBAXZxQX9zIAlxIAz9FgBB/wFxQTBGQQF0IAhxciAJIAlBAWtxIAggCXIgB0EBcnNyckVBAWtyCyAGcUEASARAIAQgBTYCACAEQQRqIQQLIAVBAWohBSAAQQhqIQAMAQsLIAQgA2tBAnYL0QICCX8GeyMDIQ4jACEPIwEhECMKIREjCyESIAMhBANAIAEgBUsEQCAAIAAoAgAiCq0gACgCBEH/////AXEiBkGAgICABEEAIAYbcq1CIIaENwMAQQAgAkEAR2tBAUEQIAYgCi0AAEEtRiIIayIHIAdBEE8bdEEBayIJIAggCmr9AAQAIg0gDv0j/WRxcSEKIAkgDSAP/W4gEP0l/WRxIQsgCSANIBH9biAS/SX9ZHEhDCAKBH8gDGhBCEkgDCAJQQF2SyIIIAgbBSAMIAhFcgtBACAHQQ9NGwR/IAogC0EBdCALQQF2cUF/c3EgDf0WAEH/AXFBMEZBAXQgC3FyIAogCkEBa3EgCiALckEBIAd0QQFrQQFyc3JyBUEBC0EARyAGQQBHcQRAIAQgBTYCACAEQQRqIQQLIAVBAWohBSAAQQhqIQAMAQsLIAQgA2tBAnYL7wECBX8BfiAFIQYDQCABIAhLBEAgACgCBEH/////AXEiCUEEayEHIAAoAgAiCikDAEKgwICBggSEQsAAIAmtQgOGfYYhCyAJBEAgB0EBSwR/QQEFIAsgB61CgICAsNbChwN+QoCAgIDAzty65QCFUgsEQCAGIAg2AgAgBkEEaiEGBSADBEAgACAEQf0CaiAHaq1CgICAgJCAgIDgAIQ3AwAFIAAgAgR/IARB9AJqIAdBAnRqBSAKC60gCUGAgICABnKtQiCGhDcDAAsLBSAAIAqtNwMACyAIQQFqIQggAEEIaiEADAELCyAGIAVrQQJ2Cw==");
