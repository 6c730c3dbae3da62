// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/sketch.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** Gives each cell in the spelling `key` a code, which is the same for equal keys of any kind. That of `NULL` is zero. */
  codes(cells: number, count: number, out: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABBwFgA39/fwACEwEDZW52Bm1lbW9yeQIDgAKAgAQDAgEABwkBBWNvZGVzAAAKwwIBwAICAn4DfwNAIAEgB0sEQCAAIAdBA3RqKQMAIgSnIQYgBEIgiKdB/////wFxIgVBAWsgBSAEQj2Ip0EDRgR/IAUgBmpBAWstAABB/wFGBUEACxsiBUEBaq1Clfip+pe33puef34hAwNAIAVBCEsEQCADIAYpAwCFIgMgA0IeiIVCucuT59Htkay/f34iAyADQhuIhULro8SZsbeS6JR/fiIDIANCH4iFIQMgBkEIaiEGIAVBCGshBQwBCwsgAiAHQQJ0akEZIAUEfiAGKQMAQsAAIAWtQgOGfYYFQgALIAOFIgMgA0IeiIVCucuT59Htkay/f34iAyADQhuIhULro8SZsbeS6JR/fiIDIANCH4iFIgOnZyIFIAVBGU8bQQFqIANCIIinQUBxckEAIARCPYinGzYCACAHQQFqIQcMAQsLCw==");
