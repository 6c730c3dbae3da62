// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/typing.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Sets `numbers[row]` for the cell of each of the `rows`, or to NaN if it is empty. `point` is the decimal mark. */
  readNumbers(cells: number, rows: number, count: number, point: number, constants: number, numbers: number, rest: number): number;
  /** Makes empty cells null, and plain numbers `NUMBER` if they have up to 15 digits before the point and 30 in all. */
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
   * Counts short plain numbers from the cell at `index` on, and gives the index of the first that is something else and
   * not empty. `counts` are four words: whole numbers, fractions, those such as `1.234`, and the zeros among all.
   */
  countPlain(cells: number, index: number, count: number, counts: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABLAVgA39/fwF/YAR/f39/AX9gB39/f39/f38Bf2AEf39/fwBgBn9/f39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwoJAAIAAwABAQEEBv0BDHsB/QxQUFBQUFBQUFBQUFBQUFBQC3sB/QyKioqKioqKioqKioqKioqKC3sB/QwCAgICAgICAgICAgICAgICC3sB/QwuLi4uLi4uLi4uLi4uLi4uC3sB/QwwMDAwMDAwMDAwMDAwMDAwC3sB/Qzw8fLz9PX29/j5+vv8/f7/C3sB/QwBCgEKAQoBCgEKAQoBCgEKC3sB/QxkAAEAZAABAGQAAQBkAAEAC3sB/QwQJwEAECcBABAnAQAQJwEAC3sB/QwtLS0tLS0tLS0tLS0tLS0tC3sB/QxPT09PT09PT09PT09PT09PC3sB/QyJiYmJiYmJiYmJiYmJiYmJCwd5CQtyZWFkTnVtYmVycwABCWFzTnVtYmVycwAGDGFzTnVtYmVyS2V5cwAHCmFzQm9vbGVhbnMACAxvdGhlclRoYW5Jc28AAg53aXRoRGlnaXRHcm91cAAABmZpbGxlZAAECW51bGxXaGVyZQADCmNvdW50UGxhaW4ABQr3EQnIAQIEfwZ7IwAhCSMBIQojAiELIwMhDCACIQMDQCABIARLBEBBASAAKAIEQf////8BcSIFdEEBayAAKAIAIgb9AAQAIgcgCf1uIAr9Jf1kIAb9AAQQIgggCf1uIAr9Jf1kQRB0cnEhBiAFQRhNQQAgByAL/VAgDP0j/WQgCCAL/VAgDP0j/WRBEHRyIAZBAXRxIAZBAXZxIAZBA3ZxGwRAIAMgBDYCACADQQRqIQMLIARBAWohBCAAQQhqIQAMAQsLIAMgAmtBAnYLuAMECH8IewF8AX4jACEQIwEhESMEIRIjBSETIwYhFCMHIRUjCCEWIAYhBwNAIAIgCUsEQCAFIAEoAgBBA3RqAnxEAAAAAAAA+H8gACgCBEH/////AXEiCyAAKAIAIgwtAABBLUYiCmsiCEEQSyAIQQFBECAIIAhBEE8bdEEBayINIAogDGr9AAQAIg8gA/0P/SP9ZHEiDGlrQQ9Lcg0AGkQAAAAAAAD4fyANIA8gEP1uIBH9Jf1kcSINIA/9FgBB/wFxQTBGQQF0cUEBIAh0QQFrIg5BAXZBf3MgDnFBAXIgDUF/c3EgDCAMQQFrcSAMIA1yIA5zcnJyDQAaIA8gEv1xIBMgCP0P/W4iDyAPQR8gDGdrIgz9D/0p/W79DiAU/ZUBQQj9jQEgFf26ASIPIA/9hQEgFv26Af0dACIYQv////8Pg0KAwtcvfiAYQiCHfLogBCAIQQFrIAxrIAxBH3VBf3NxQQN0aisDAKO9IAqtQj+GhL8LIhc5AwAgC0EARyAXIBdicQRAIAcgCTYCACAHQQRqIQcLIAlBAWohCSAAQQhqIQAgAUEEaiEBDAELCyAHIAZrQQJ2C5EBAgR/BHsjCSEIIwAhCSMBIQogAiEDA0AgASAESwRAIAAoAgD9AAQAIgcgCP0j/WRBkAFxIAcgCf1uIAr9Jf1kQSBxciEFIAAoAgRB/////wFxIgYEfyAFQbABRyAGQQpJcgVBAAsEQCADIAQ2AgAgA0EEaiEDCyAEQQFqIQQgAEEIaiEADAELCyADIAJrQQJ2C6cBAQN/IAAgAUEDdGohBgNAIAAgBkkEQCADIAAoAgRB/////wFxRgR/IAAoAgAhBSACIQEgAyEEAn8DQCAEQRBLBEBBACAF/QAEACAB/QAEAP0j/WRB//8DRw0CGiAFQRBqIQUgAUEQaiEBIARBEGshBAwBCwsgBf0ABAAgAf0ABAD9I/1kQX9zaCAETwsFQQALBEAgACACrTcDAAsgAEEIaiEADAELCwtIAQJ/IAIhAwNAIAEgBEsEQCAAKAIEQf////8BcQRAIAMgBDYCACADQQRqIQMLIARBAWohBCAAQQhqIQAMAQsLIAMgAmtBAnYL0QICBnsKfyMDIQUjACEGIwEhByMKIQgjCyEJA0AgASACSQRAAkAgACABQQN0aiIOKAIAIQ8gDigCBEH/////AXEiDgRAQQFBECAOIA8tAABBLUYiEGsiDiAOQRBPG3RBAWsiESAPIBBq/QAEACIEIAX9I/1kcSEPIAT9FgAhEiAOQQ9LBH9BAQUgESAEIAb9biAH/SX9ZHEiECASQf8BcUEwRkEBdHFBASAOdEEBayITQQF2QX9zIBNxQQFyIBBBf3NxIA8gD0EBa3EgDyAQciATc3JycgsNASAKIApBAWogESAEIAj9biAJ/SX9ZHEbIQogDwRAIA4gD2hrQQRGIA5BB01xIBJB/wFxQTBHcQRAIAtBAWohCwUgDEEBaiEMCwUgDUEBaiENCwsgAUEBaiEBDAILCwsgAyAN/REgDP0cASAL/RwCIAr9HAP9CwQAIAELxgICCX8EeyMAIQ4jASEPIwMhECADIQQDQCABIAZLBEBBAUEfIAAoAgRB/////wFxIgsgACgCACIILQAAQS1GIgVrIgcgB0EfTxsiCXRBAWshDCAFIAhqIgr9AAQAIg0gDv1uIA/9Jf1kIQUgDSAQ/SP9ZEEAIAJBAEdrcSEHIAlBD0sEQCAJQR9JQQAgBxsEfyAFIAr9AAQQIA79biAP/SX9ZEEQdHIFQQALIQULIAAgCK0gCyALRSIIQQFrQQJxQR10cq1CIIaENwMAIAggBSAMcSIFIA39FgBB/wFxQTBGQQF0cUEBIAl0QQFrIghBAXZBf3MgCHFBAXIgBUF/c3EgByAMcSIHIAdBAWtxIAUgB3IgCHNycnJFckUEQCAEIAY2AgAgBEEEaiEECyAGQQFqIQYgAEEIaiEADAELCyAEIANrQQJ2C98CAgh/BnsjAyENIwohDiMLIQ8jACEQIwEhESADIQQDQCABIAlLBEAgACgCACIFLQAAQS1GIQsgACAFrSAAKAIEQf////8BcSIIQYCAgIAEQQAgCBtyrUIghoQ3AwBBACACQQBHa0EBQRAgCCALayIHIAdBEE8bdEEBayIGIAUgC2r9AAQAIgwgDf0j/WRxcSEKIAYgDCAO/W4gD/0l/WRxIQUgCgR/IAVoQQhJIAUgBkEBdksiBSAFGwUgBSALRXJBAEcLIQsgB0EPTSIFBEAgCyEFCyAFBH8gBiAMIBD9biAR/SX9ZHEiBSAM/RYAQf8BcUEwRkEBdHFBASAHdEEBayIGQQF2QX9zIAZxQQFyIAVBf3NxIAogCkEBa3EgBSAKciAGc3JyckUFIAULRSAIQQBHcQRAIAQgCTYCACAEQQRqIQQLIAlBAWohCSAAQQhqIQAMAQsLIAQgA2tBAnYL7wECBX8BfiAFIQYDQCABIAhLBEAgACgCBEH/////AXEiCUEEayEHIAAoAgAiCikDAEKgwICBggSEQsAAIAmtQgOGfYYhCyAJBEAgB0EBSwR/QQEFIAsgB61CgICAsNbChwN+QoCAgIDAzty65QCFUgsEQCAGIAg2AgAgBkEEaiEGBSADBEAgACAEQf0CaiAHaq1CgICAgJCAgIDgAIQ3AwAFIAAgAgR/IARB9AJqIAdBAnRqBSAKC60gCUGAgICABnKtQiCGhDcDAAsLBSAAIAqtNwMACyAIQQFqIQggAEEIaiEADAELCyAGIAVrQQJ2Cw==");
