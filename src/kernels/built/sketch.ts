// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/sketch.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Gives each cell a code. That of `NULL` is zero. */
  codes(cells: number, count: number, out: number): void;
  /** Gives each of the cells at `indexes` a code, and 53 bits of its hash as a double, which few keys would share. */
  identify(cells: number, indexes: number, count: number, codes: number, fingerprints: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABDwJgBX9/f39/AGADf39/AAITAQNlbnYGbWVtb3J5AgOAAoCABAMDAgABBxQCBWNvZGVzAAEIaWRlbnRpZnkAAAqXBQLRAgIBfgN/A0AgAiAHSwRAIAAgASAHQQJ0aigCAEEDdGopAwAiBachCCAFQiCIp0H/////AXEiBkEBayAGIAVCPYinQQNGBH8gBiAIakEBay0AAEH/AUYFQQALGyIGQQFqrUKV+Kn6l7fem55/fiEFA0AgBkEISwRAIAUgCCkDAIUiBSAFQh6IhUK5y5Pn0e2RrL9/fiIFIAVCG4iFQuujxJmxt5LolH9+IgUgBUIfiIUhBSAIQQhqIQggBkEIayEGDAELCyADIAdBAnRqQRkgBgR+IAgpAwBCwAAgBq1CA4Z9hgVCAAsgBYUiBSAFQh6IhUK5y5Pn0e2RrL9/fiIFIAVCG4iFQuujxJmxt5LolH9+IgUgBUIfiIUiBadnIgYgBkEZTxtBAWogBUIgiKdBQHFyNgIAIAQgB0EDdGogBUILiLk5AwAgB0EBaiEHDAELCwvBAgIBfgR/A0AgASAGSwRAIAIgBkECdGogACAGQQN0aikDACIDQj2IpyIHBH8gA6chBSADQiCIp0H/////AXEiBEEBayAEIAdBA0YEfyAEIAVqQQFrLQAAQf8BRgVBAAsbIgRBAWqtQpX4qfqXt96bnn9+IQMDQCAEQQhLBEAgAyAFKQMAhSIDIANCHoiFQrnLk+fR7ZGsv39+IgMgA0IbiIVC66PEmbG3kuiUf34iAyADQh+IhSEDIAVBCGohBSAEQQhrIQQMAQsLQRkgBAR+IAUpAwBCwAAgBK1CA4Z9hgVCAAsgA4UiAyADQh6IhUK5y5Pn0e2RrL9/fiIDIANCG4iFQuujxJmxt5LolH9+IgMgA0IfiIUiA6dnIgQgBEEZTxtBAWogA0IgiKdBQHFyBUEACzYCACAGQQFqIQYMAQsLCw==");
