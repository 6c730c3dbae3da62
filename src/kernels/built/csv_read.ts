// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/csv_read.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** The size of the `work` that `indexRows` needs. */
  workBytes(width: number): number;
  /**
   * Writes the offsets of up to `room` rows of `text` from `start` on, and gives their number. It stops before a row that
   * is unfinished, blank, not `width` fields wide, filled in one of the `unused` fields, or quoted in another way than
   * RFC 4180's. `result` gets where the next row begins, and flags: 1 if a cell may have doubled quotes, and 2 if rows
   * and LFs may differ in number.
   */
  indexRows(text: number, start: number, end: number, delimiter: number, hasQuoting: boolean, width: number, unused: number, offsets: number, room: number, work: number, result: number): number;
  /** `indexRows` for plain lines, each of which is one field. A CR before the end of a line is no part of it. */
  indexLines(text: number, start: number, end: number, newline: number, isLast: boolean, offsets: number): number;
  /**
   * Sets a cell for one field of each of the `rows`, without the quotes around it. `offsets` is at that field of row 0.
   * The indexes of the cells that had quotes go to `quoted`, and their number is the result.
   */
  fieldCells(text: number, offsets: number, stride: number, rows: number, count: number, hasQuoting: boolean, cells: number, quoted: number): number;
  /**
   * Gives those of the cells at `indexes` that have doubled quotes a copy with single ones, from `to` on. It gives how many
   * it has dealt with, which is fewer than `count` if the next would not fit before `limit`.
   */
  undoubleQuotes(cells: number, indexes: number, count: number, to: number, limit: number): number;
}

export const kernels: Kernels = load("AGFzbQEAAAABNAVgAX8Bf2AFf39/f38Bf2ALf39/f39/f39/f38Bf2AGf39/f39/AX9gCH9/f39/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDBgUAAQIDBAdEBQl3b3JrQnl0ZXMAAAlpbmRleFJvd3MAAgppbmRleExpbmVzAAMKZmllbGRDZWxscwAEDnVuZG91YmxlUXVvdGVzAAEKshMFDAAgAEGAwQBqQQJ0C5sCAgd/AXsDQCACIAdLBEAgACABIAdBAnRqKAIAQQN0aiIJKAIAIgYgCSgCBEH/////AXEiCmohCCAGIQUDQCAF/QAEAP0MIiIiIiIiIiIiIiIiIiIiIv0j/WQiC0UEQCAFQRBqIQUMAQsLIAggBSALaGpLBEAgCiAEIAMiBWtLBEAgBw8LA0AgBiAISQRAIAb9AAQAIgz9DCIiIiIiIiIiIiIiIiIiIiL9I/1kQYCABHJoIgogCCAGayILIAogC0kbIgpBEEkgBiAKaiAISXEhCyADIAz9CwQAIAMgCiALamohAyAGIAogC0EBdGpqIQYMAQsLIAkgBa0gAyAFa0GAgICAAnKtQiCGhDcDAAsgB0EBaiEHDAELCyACC6UOAwx/Dn4FeyAFQQJ0IRIgA/0PISVCf0IAIAQbIR4gCUGAgQFqIg8hDUIBIRwgASIEIRBBgAIhEwNAIBdQIAIgEEtxBEACQCAJIQUgECATaiIBIAIgASACSRshCwNAIBdQIAsgEEtxBEAgACAQaiIB/QAEMCEmIBkgHiAB/QAEACIn/QwiIiIiIiIiIiIiIiIiIiIi/SP9ZCAB/QAEECIo/QwiIiIiIiIiIiIiIiIiIiIi/SP9ZEEQdHKtIAH9AAQgIin9DCIiIiIiIiIiIiIiIiIiIiL9I/1kICb9DCIiIiIiIiIiIiIiIiIiIiL9I/1kQRB0cq1CIIaEgyIYIBhCAYaFIhcgF0IChoUiFyAXQgSGhSIXIBdCCIaFIhcgF0IQhoUiFyAXQiCGhYUiGSAYgyAcICf9DAoKCgoKCgoKCgoKCgoKCgr9I/1kICj9DAoKCgoKCgoKCgoKCgoKCgr9I/1kQRB0cq0gKf0MCgoKCgoKCgoKCgoKCgoKCv0j/WQgJv0MCgoKCgoKCgoKCgoKCgoKCv0j/WRBEHRyrUIghoQiHCAn/QwNDQ0NDQ0NDQ0NDQ0NDQ0N/SP9ZCAo/QwNDQ0NDQ0NDQ0NDQ0NDQ0N/SP9ZEEQdHKtICn9DA0NDQ0NDQ0NDQ0NDQ0NDQ39I/1kICb9DA0NDQ0NDQ0NDQ0NDQ0NDQ39I/1kQRB0cq1CIIaEIiCEIiEgJyAl/SP9ZCAoICX9I/1kQRB0cq0gKSAl/SP9ZCAmICX9I/1kQRB0cq1CIIaEhCAYhCIiQgGGhEJ/hYMgGyAZQn+FIBiDIhtCAYaEIiMgIkJ/hYOEIRcgAiAQayIBQcAASQRAIBdCASABrYaEIRcLIBdCAX0gF0J/hYMgHCAgQgGGIB+EgyAYIBmEhEJ/hYMhJCAdIBggI4OEIR0gGiAZIByDhCEaIBlCP4chGSAiQj+IIRwgG0I/iCEbICBCP4ghHyAhICSDISAgDSIBICIgJIMiGHunQQJ0aiENIBggGEIBfYMiISAhQgF9gyIiICJCAX2DISMgASAQQQFqIgytQoGAgIAQfiIkIBh6ICF6QiCGhHw3AwAgASAkICJ6ICN6QiCGhHw3AwggIyAjQgF9gyIYIBhCAX2DIiEgIUIBfYMiIiAiQgF9gyEjIAFBEGogJCAYeiAhekIghoR8NwMAIAEgJCAieiAjekIghoR8NwMYICMgI0IBfYMiGCAYQgF9gyIhICFCAX2DIiIgIkIBfYMhIyABQSBqICQgGHogIXpCIIaEfDcDACABICQgInogI3pCIIaEfDcDKCAjICNCAX2DIRggAUEwaiEBA0AgGEIAUgRAIBggGEIBfYMiISAhQgF9gyIiICJCAX2DISMgASAMrUKBgICAEH4iJCAYeiAhekIghoR8NwMAIAEgJCAieiAjekIghoR8NwMIICMgI0IBfYMiGCAYQgF9gyIhICFCAX2DIiIgIkIBfYMhIyABQRBqICQgGHogIXpCIIaEfDcDACABICQgInogI3pCIIaEfDcDGCAjICNCAX2DIRggAUEgaiEBDAELCyAFIgEgIHunQQJ0aiEFIAEgDCAgeqdqNgIAIAEgDCAgICBCAX2DIhh6p2o2AgQgGCAYQgF9gyEYIAFBCGohAQNAIBhCAFIEQCAYIBhCAX2DIiAgIEIBfYMiISAhQgF9gyEiIAEgDK1CgYCAgBB+IiMgGHogIHpCIIaEfDcDACABICMgIXogInpCIIaEfDcDCCAiICJCAX2DIRggAUEQaiEBDAELCyAQQUBrIRAMAQsLIA8hASAJIQ4DfiAFIA5LBH4gDigCACIVIABqQQFrLwEAIhZBjRRGIBVqIgsgAkshDAJAIAEgEmogDUsEf0EBBSABIBJqQQRrKAIAIBVHCyAMciAIIBRGcgR/QQEFIAAgBGoiES0AACEMA0AgAyAMRiAMQSBGcgRAIBFBAWoiES0AACEMDAELCyAMQQ1GIAxBCkZyCw0AIBogFkH/AXFBDUatIAsgFUatg4QhGiAHIAQ2AgAgB0EEaiIRIAH9AAQA/QsEAEEQIQwDQCAMIBJJBEAgDCARaiABIAxq/QAEAP0LBAAgDEEQaiEMDAELCyAGIQwCfwNAIAwoAgAiEUEATgRAQQAgByARQQJ0aiIRKAIEIBEoAgBrQQFLDQIaIAxBBGohDAwBCwtBAQtFDQAgByASQQRqaiEHIAshBCAUQQFqIRQgDkEEaiEOIAEgEmohAQwCC0IBBSAXCwshFyANIAFrIgUgEk8NACABIA9LBEAgDyAB/QAEAP0LBABBECENA0AgBSANSwRAIA0gD2ogASANav0ABAD9CwQAIA1BEGohDQwBCwsLIAUgD2ohDUGAICATQQF0IgEgAUGAIE4bIRMMAgsLCyAKIAQ2AgAgCiAdQgBSQQJBACAaQgBSG3I2AgQgFAuiAQEDfyABIQYDQCABIAJJBEACQANAIAAgBmr9AAQAIAP9D/0j/WQiCEUgAiAGS3EEQCAGQRBqIQYMAQsLIARFIAYgCGhqIgYgAiACIAZLGyIGIAJGcQ0AIAUgATYCACAFIAYgBkEBaiABIAZJBH8gACAGakEBay0AAEENRgVBAAsbNgIEIAZBAWoiASEGIAVBCGohBSAHQQFqIQcMAgsLCyAHC7oBAgR/AX5BIkGAAiAFGyEIIAJBAnQhCSAHIQJBACEFA0AgBCAFSwRAIAAgASADKAIAIAlsaikDACIMpyIKaiELAkAgDEIgiKcgCmtBAWsiCkEASARAIAYgAK03AwAMAQsgBiALIAstAAAgCEYiC2qtIAogC0EBdGtBgICAgAJyrUIghoQ3AwAgAiAFNgIAIAIgC0ECdGohAgsgBUEBaiEFIANBBGohAyAGQQhqIQYMAQsLIAIgB2tBAnYL");
