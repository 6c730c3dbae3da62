// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/packed.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Writes rows in the given `order`, and gives their size. All other arrays are by index. `bounds` is 0 if there are no
   * keys, `kinds` if all are 0, and `rests` if no row has more provenance. A body is followed by the byte `last`.
   */
  packRows(order: number, count: number, keys: number, bounds: number, kinds: number, positions: number, lines: number, rests: number, bodies: number, last: number, out: number): number;
  /** Copies the text of the rows of CSV that begin at the offsets `starts`, and gives its length. */
  copyTexts(bytes: number, starts: number, count: number, out: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABGAJgC39/f39/f39/f39/AX9gBH9/f38BfwITAQNlbnYGbWVtb3J5AgOAAoCABAMDAgABBxgCCHBhY2tSb3dzAAAJY29weVRleHRzAAEKowYC2QQCCH8BfiAKIQsDQCABIA1LQQAgAxsEQCAMIAggDUEDdGopAwAiE6ciDCgCACAMIBNCIIinQf////8BcUEBdmooAgBqaiEMIA1BAWohDQwBCwsgCiAMNgIAA0AgASAPSwRAIAAgD0ECdGooAgAhDiALIQwgAwR+IAMgDkECdGopAwAFQgALIhOnIQsgE0IgiKcgC2shECAMQQhqIhEgAiALaiIL/QAEAP0LBABBECENA0AgDSAQSQRAIA0gEWogCyANav0ABAD9CwQAIA1BEGohDQwBCwsgDCAQQQhqaiINIAQEfyAEIA5BAnRqKAIABUEACzYCACANIA5BA3QiESAFaikDADcDBCANIAYgDkECdGooAgA2AgwgDUERaiELIA1B/wEgBwR+IAcgEWopAwAFQgALIhNCIIinQf////8BcSIRQYABaiINIA1B/wFPIg0bOgAQIBEEQCALIBE2AgAgC0EEaiALIA0bIhIgE6ciDf0ABAD9CwQAQRAhCwNAIAsgEUkEQCALIBJqIAsgDWr9AAQA/QsEACALQRBqIQsMAQsLIBEgEmohCwsgCyENIAggDkEDdGopAwAiE6ciDiATQiCIp0H/////AXFqIREDQCAOIBFJBEAgDSAO/QAEAP0LBAAgDSAO/QAEEP0LBBAgDSAO/QAEIP0LBCAgDSAO/QAEMP0LBDAgDkFAayEOIA1BQGshDQwBCwsgCyATQiCIp0H/////AXFqIg1BAWohCyANIAk6AAAgDCALIAxrNgIAIAwgEDYCBCAPQQFqIQ8MAQsLIAsgCmsLxQEBBn8gAyEEA0AgAiAHSwRAIAQhBSAAIAEgB0ECdGooAgBqIgggCCgCBGpBGGoiBi0AACIJQf8BRgR/IAYoAgEgBkEFamoFIAYgCWpB/wBrCyIGIAggCCgCAGogBmsiCGohCQNAIAYgCUkEQCAFIAb9AAQA/QsEACAFIAb9AAQQ/QsEECAFIAb9AAQg/QsEICAFIAb9AAQw/QsEMCAGQUBrIQYgBUFAayEFDAELCyAEIAhqIQQgB0EBaiEHDAELCyAEIANrCw==");
