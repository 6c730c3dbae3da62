// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/sketch.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Gives each cell a code. That of `NULL` is zero. */
  codes(cells: number, count: number, out: number): void;
  /**
   * Lists the distinct values of some cells in `entries`, by their hashes alone, and gives how many they are. Each has the count
   * of its rows and the first of them, and the same for those of its rows whose number is NaN. `numbers` is by row, and `picked`
   * gets them by cell. `slots` has room for `mask + 1` words, which is a power of two above the count.
   */
  tally(cells: number, rows: number, count: number, numbers: number, picked: number, slots: number, mask: number, entries: number): number;
  /** Lists the index, a row and the count of the entries that have rows without a number, and gives how many they are. */
  listOthers(entries: number, count: number, indexes: number, rows: number, counts: number): number;
  /** Lists the codes of the entries whose count is not zero, and gives how many they are. */
  listCodes(entries: number, count: number, codes: number): number;
  /** Lists the indexes of the entries whose count is above `least`, until there are more than `most`. It gives how many it has. */
  listCommon(entries: number, count: number, least: number, most: number, indexes: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABIwRgBX9/f39/AX9gCH9/f39/f39/AX9gA39/fwF/YAN/f38AAhMBA2VudgZtZW1vcnkCA4ACgIAEAwYFAQAAAgMHNwUFY29kZXMABAV0YWxseQAACmxpc3RPdGhlcnMAAQlsaXN0Q29kZXMAAwpsaXN0Q29tbW9uAAIKhAkFwwQDBH8BfgF8A0AgBiAITwRAIAUgCEECdGr9DAAAAAAAAAAAAAAAAAAAAAD9CwQAIAhBBGohCAwBCwsDQCACIAlLBEAgACAJQQN0aikDACIMpyEKIAxCIIinQf////8BcSIIQQFrIAggDEI9iKdBA0YEfyAIIApqQQFrLQAAQf8BRgVBAAsbIghBAWqtQpX4qfqXt96bnn9+IQwDQCAIQQhLBEAgDCAKKQMAhSIMIAxCHoiFQrnLk+fR7ZGsv39+IgwgDEIbiIVC66PEmbG3kuiUf34iDCAMQh+IhSEMIApBCGohCiAIQQhrIQgMAQsLIAQgCUEDdGogCAR+IAopAwBCwAAgCK1CA4Z9hgVCAAsgDIUiDCAMQh6IhUK5y5Pn0e2RrL9/fiIMIAxCG4iFQuujxJmxt5LolH9+IgwgDEIfiIU3AwAgCUEBaiEJDAELCyAHIQBBACEJA0AgAiAJSwRAIAQgCUEDdGoiCCkDACEMIAggAyABIAlBAnRqKAIAIgtBA3RqKwMAIg05AwAgDKcgBnEhCgNAIAUgCkECdGooAgAiCAR/IAgpAwAgDFIFQQALBEAgCkEBaiAGcSEKDAELCyAIRQRAIAUgCkECdGogACIINgIAIAggDDcDACAI/QwAAAAAAAAAAAAAAAAAAAAAIAv9HAEgC/0cA/0LBAggCEEYaiEACyAIIAgoAghBAWo2AgggDSANYgRAIAggCDUCEEIBfCALrUIghoQ3AxALIAlBAWohCQwBCwsgACAHa0EYbgtZAQN/A0AgASAGSwRAIAAoAhAhByACIAVqIAY2AgAgAyAFaiAAKAIUNgIAIAQgBWogBzYCACAFIAdBAEdBAnRqIQUgBkEBaiEGIABBGGohAAwBCwsgBUECdgtBAQJ/A0AgASAGSyADIAVPcQRAIAQgBUECdGogBjYCACAFIAAoAgggAktqIQUgBkEBaiEGIABBGGohAAwBCwsgBQteAgN/AX4DQCABIARLBEAgAiADakEZIAApAwAiBqdnIgUgBUEZTxtBAWogBkIgiKdBQHFyNgIAIAMgACgCCEEAR0ECdGohAyAEQQFqIQQgAEEYaiEADAELCyADQQJ2C8ECAgF+BH8DQCABIAZLBEAgAiAGQQJ0aiAAIAZBA3RqKQMAIgNCPYinIgcEfyADpyEFIANCIIinQf////8BcSIEQQFrIAQgB0EDRgR/IAQgBWpBAWstAABB/wFGBUEACxsiBEEBaq1Clfip+pe33puef34hAwNAIARBCEsEQCADIAUpAwCFIgMgA0IeiIVCucuT59Htkay/f34iAyADQhuIhULro8SZsbeS6JR/fiIDIANCH4iFIQMgBUEIaiEFIARBCGshBAwBCwtBGSAEBH4gBSkDAELAACAErUIDhn2GBUIACyADhSIDIANCHoiFQrnLk+fR7ZGsv39+IgMgA0IbiIVC66PEmbG3kuiUf34iAyADQh+IhSIDp2ciBCAEQRlPG0EBaiADQiCIp0FAcXIFQQALNgIAIAZBAWohBgwBCwsL");
