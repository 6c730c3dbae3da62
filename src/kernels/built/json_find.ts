// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/json_find.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /**
   * Numbers the layouts of the rows, and gives their count. A layout is the ids of a record and of its members, or none for a
   * record that is no object. Those of each lie in `members`, from its entry in `bounds` to the next. `slots` is a zeroed hash
   * table of `mask + 1` words, which is more than there are rows.
   */
  numberLayouts(text: number, ids: number, spans: number, rows: number, rowCount: number, slots: number, mask: number, layoutOf: number, bounds: number, members: number): number;
  /**
   * Sets the entry of one part of each value, or 0. The values have the ranges that the words of `parents` number. The part of
   * an object is its last member with `nameId`, and that of an array its item with `itemId` at `position`. Either id may be -1.
   */
  findParts(ids: number, ranges: number, parents: number, count: number, nameId: number, itemId: number, position: number, parts: number): void;
  /**
   * Lists the ids of the members of some values as `numberLayouts` takes those of records: a 0 and then the ids, or nothing
   * for a value without members. `starts` gets where each list begins, and their end, which is also the result. `names` has
   * the depth of each id in its second word.
   */
  listMembers(text: number, ids: number, spans: number, ranges: number, parents: number, offset: number, count: number, names: number, depth: number, listed: number, starts: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABKQNgCn9/f39/f39/f38Bf2ALf39/f39/f39/f38Bf2AIf39/f39/f38AAhMBA2VudgZtZW1vcnkCA4ACgIAEAwQDAAECBisCewH9DAABAgMEBQYHCAkKCwwNDg8LewH9DBAREhMUFRYXGBkaGxwdHh8LBysDDW51bWJlckxheW91dHMAAAlmaW5kUGFydHMAAgtsaXN0TWVtYmVycwABCtkLA5QHAwl/AX4EeyMAIRYjASEXIAhBADYCAANAIAQgEksEQCABIAMgEkECdGopAwAiE6ciDEECdGohCyATQiCIpyAMa0ECdCIKQQRGBH8gACACIAxBA3RqKAIAai0AAEH7AEcFQQALBEBBACEKCyAPBH8gCCAOQQJ0aikDACITp0ECdCEMIBNCIIinQQJ0IAxrIApGBH8gCSAMaiEQIAshDCAKIQ0CfwNAIA1BEEsEQEEAIBD9AAQAIAz9AAQA/SP9ZEH//wNHDQIaIBBBEGohECAMQRBqIQwgDUEQayENDAELCyAQ/QAEACAM/QAEAP0j/WRBf3NoIA1PCwVBAAsFQQALRQRAIAshDCAKIg2tIRMDQCANQSBLBEAgEyAM/QAEACIU/R0AhUKV+Kn6l7fem55/fiITIBNCIIiFIBT9HQGFQs/W077Sx6vZQn4iEyATQiCIhSAM/QAEECIU/R0AhUKV+Kn6l7fem55/fiITIBNCIIiFIBT9HQGFQs/W077Sx6vZQn4iEyATQiCIhSETIAxBIGohDCANQSBrIQ0MAQsLIBMgDP0ABAAgFiAN/Q8iFP0l/U4iFf0dAIVClfip+pe33puef34iEyATQiCIhSAV/R0BhULP1tO+0ser2UJ+IhMgE0IgiIUgDP0ABBAgFyAU/SX9TiIU/R0AhUKV+Kn6l7fem55/fiITIBNCIIiFIBT9HQGFQs/W077Sx6vZQn4iEyATQiCIhUKV+Kn6l7fem55/fkIgiKciDCAMQf8BcUVyQQh2IRADQAJAAkAgBSAGIBBxIhFBAnRqKAIAIgwEQCAIIAxBAWsiDkECdGopAwAiE6dBAnQhDCATQiCIp0ECdCAMayAKRgR/IAkgDGohECALIQwgCiENAn8DQCANQRBLBEBBACAQ/QAEACAM/QAEAP0j/WRB//8DRw0CGiAQQRBqIRAgDEEQaiEMIA1BEGshDQwBCwsgEP0ABAAgDP0ABAD9I/1kQX9zaCANTwsFQQALDQIMAQsgDyIMQQFqIQ8gCSAIIAwiDkECdGooAgAiEEECdGoiDSAL/QAEAP0LBABBECEMA0AgCiAMSwRAIAwgDWogCyAMav0ABAD9CwQAIAxBEGohDAwBCwsgCCAPQQJ0aiAQIApBAnZqNgIAIAUgEUECdGogDzYCAAwBCyARQQFqIRAMAQsLCyAHIBJBAnRqIA42AgAgEkEBaiESDAELCyAPC/ABAQV/A0AgBiANSwRAIA1BAnQiDCAKaiALNgIAIAIgBSAEIAxqKAIAakEBdCIOQQJ0aigCACIMIABqLQAAQfsARwR/QQEFIAwgAiAOQQFqQQJ0aigCAEYLRQRAIAMgDkECdGooAgAiDCADIA5BAWpBAnRqKAIAIg9JBEAgCSALQQJ0akEANgIAIAtBAWohCwsDQCAMIA9JBEAgCSALQQJ0aiABIAxBAnRqKAIAIg42AgAgCyAIIAcgDkEBdEEBakECdGooAgBGaiELIAxBAWohDAwBCwsLIA1BAWohDQwBCwsgCiAGQQJ0aiALNgIAIAsLzgIDB38BewF+IAT9ESEPA0AgAyAMSwRAIAEgAiAMQQJ0aigCAEEDdGopAwAiEKchCSAQQiCIpyEKIARBAEgEQEEAIQsFIAkhCEEAIQsDQCAIQR9qIAAgCEECdGoiDf0ABAAgD/03IA39AAQQIA/9N/2FAf2EAUEBQQggCiAIayINIA1BCE8bdEEBa3EiDWdrIAsgDRshCyAKIAhBCGoiCEsNAAsLIAcgDEECdGogBUEATgR/AkAgBkUEQCAJQQAgACAJQQJ0aigCACAFRiAJIApJcWtxIQgMAQtBf0EBIAZBAEgiCBshDkEAIAZrIAZBAWogCBshDSAKQQFrIAkgCBshCANAIAggCWsgCiAJa0kEQCANIAAgCEECdGooAgAgBUZrIg1FDQIgCCAOaiEIDAELC0EAIQgLIAggC3IFIAsLNgIAIAxBAWohDAwBCwsL");
