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
  /** A cell for the whole text of each of these rows, without its line end. */
  rowCells(bytes: number, offsets: number, stride: number, rows: number, count: number, cells: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABPQZgAX8Bf2AFf39/f38Bf2AGf39/f39/AGALf39/f39/f39/f38Bf2AGf39/f39/AX9gCH9/f39/f39/AX8CEwEDZW52Bm1lbW9yeQIDgAKAgAQDBwYAAQIDBAUGQAN7Af0MIiIiIiIiIiIiIiIiIiIiIgt7Af0MCgoKCgoKCgoKCgoKCgoKCgt7Af0MDQ0NDQ0NDQ0NDQ0NDQ0NDQsHTwYJd29ya0J5dGVzAAAJaW5kZXhSb3dzAAMKaW5kZXhMaW5lcwAECmZpZWxkQ2VsbHMABQ51bmRvdWJsZVF1b3RlcwABCHJvd0NlbGxzAAIKxRIGDAAgAEGAwQBqQQJ0C/8BAgd/AnsjACENA0AgAiAHSwRAIAAgASAHQQJ0aigCAEEDdGoiCSgCACIGIAkoAgRB/////wFxIgpqIQggBiEFA0AgBf0ABAAgDf0j/WQiC0UEQCAFQRBqIQUMAQsLIAggBSALaGpLBEAgCiAEIAMiBWtLBEAgBw8LA0AgBiAISQRAIAb9AAQAIgwgDf0j/WRBgIAEcmgiCiAIIAZrIgsgCiALSRsiCkEQSSAGIApqIAhJcSELIAMgDP0LBAAgAyAKIAtqaiEDIAYgCiALQQF0amohBgwBCwsgCSAFrSADIAVrQYCAgIACcq1CIIaENwMACyAHQQFqIQcMAQsLIAILYgEDfwNAIAQgBksEQCAFIAZBA3RqIAEgAyAGQQJ0aigCACACbEECdGoiBygCACIIIABqrSAHIAJBAWtBAnRqKAIAQQFrIAhrQYCAgIACcq1CIIaENwMAIAZBAWohBgwBCwsL8QwDDH8Ofgh7IwAhKiMBISsjAiEsIAVBAnQhEiAD/Q8hJUJ/QgAgBBshHiAJQYCBAWoiDyENQgEhHCABIgQhEEGAAiETA0AgF1AgAiAQS3EEQAJAIAkhBSAQIBNqIgEgAiABIAJJGyELA0AgF1AgCyAQS3EEQCAAIBBqIgH9AAQwISYgGSAeIAH9AAQAIicgKv0j/WQgAf0ABBAiKCAq/SP9ZEEQdHKtIAH9AAQgIikgKv0j/WQgJiAq/SP9ZEEQdHKtQiCGhIMiGCAYQgGGhSIXIBdCAoaFIhcgF0IEhoUiFyAXQgiGhSIXIBdCEIaFIhcgF0IghoWFIhkgGIMgHCAnICv9I/1kICggK/0j/WRBEHRyrSApICv9I/1kICYgK/0j/WRBEHRyrUIghoQiHCAnICz9I/1kICggLP0j/WRBEHRyrSApICz9I/1kICYgLP0j/WRBEHRyrUIghoQiIIQiISAnICX9I/1kICggJf0j/WRBEHRyrSApICX9I/1kICYgJf0j/WRBEHRyrUIghoSEIBiEIiJCAYaEQn+FgyAbIBlCf4UgGIMiG0IBhoQiIyAiQn+Fg4QhFyACIBBrIgFBwABJBEAgF0IBIAGthoQhFwsgF0IBfSAXQn+FgyAcICBCAYYgH4SDIBggGYSEQn+FgyEkIB0gGCAjg4QhHSAaIBkgHIOEIRogGUI/hyEZICJCP4ghHCAbQj+IIRsgIEI/iCEfICEgJIMhICANIgEgIiAkgyIYe6dBAnRqIQ0gGCAYQgF9gyIhICFCAX2DIiIgIkIBfYMhIyABIBBBAWoiDK1CgYCAgBB+IiQgGHogIXpCIIaEfDcDACABICQgInogI3pCIIaEfDcDCCAjICNCAX2DIhggGEIBfYMiISAhQgF9gyIiICJCAX2DISMgAUEQaiAkIBh6ICF6QiCGhHw3AwAgASAkICJ6ICN6QiCGhHw3AxggIyAjQgF9gyIYIBhCAX2DIiEgIUIBfYMiIiAiQgF9gyEjIAFBIGogJCAYeiAhekIghoR8NwMAIAEgJCAieiAjekIghoR8NwMoICMgI0IBfYMhGCABQTBqIQEDQCAYQgBSBEAgGCAYQgF9gyIhICFCAX2DIiIgIkIBfYMhIyABIAytQoGAgIAQfiIkIBh6ICF6QiCGhHw3AwAgASAkICJ6ICN6QiCGhHw3AwggIyAjQgF9gyIYIBhCAX2DIiEgIUIBfYMiIiAiQgF9gyEjIAFBEGogJCAYeiAhekIghoR8NwMAIAEgJCAieiAjekIghoR8NwMYICMgI0IBfYMhGCABQSBqIQEMAQsLIAUiASAge6dBAnRqIQUgASAMICB6p2o2AgAgASAMICAgIEIBfYMiGHqnajYCBCAYIBhCAX2DIRggAUEIaiEBA0AgGEIAUgRAIBggGEIBfYMiICAgQgF9gyIhICFCAX2DISIgASAMrUKBgICAEH4iIyAYeiAgekIghoR8NwMAIAEgIyAheiAiekIghoR8NwMIICIgIkIBfYMhGCABQRBqIQEMAQsLIBBBQGshEAwBCwsgDyEBIAkhDgN+IAUgDksEfiAOKAIAIhUgAGpBAWsvAQAiFkGNFEYgFWoiCyACSyEMAkAgASASaiANSwR/QQEFIAEgEmpBBGsoAgAgFUcLIAxyIAggFEZyBH9BAQUgACAEaiIRLQAAIQwDQCADIAxGIAxBIEZyBEAgEUEBaiIRLQAAIQwMAQsLIAxBDUYgDEEKRnILDQAgGiAWQf8BcUENRq0gCyAVRq2DhCEaIAcgBDYCACAHQQRqIhEgAf0ABAD9CwQAQRAhDANAIAwgEkkEQCAMIBFqIAEgDGr9AAQA/QsEACAMQRBqIQwMAQsLIAYhDAJ/A0AgDCgCACIRQQBOBEBBACAHIBFBAnRqIhEoAgQgESgCAGtBAUsNAhogDEEEaiEMDAELC0EBC0UNACAHIBJBBGpqIQcgCyEEIBRBAWohFCAOQQRqIQ4gASASaiEBDAILQgEFIBcLCyEXIA0gAWsiBSASTw0AIAEgD0sEQCAPIAH9AAQA/QsEAEEQIQ0DQCAFIA1LBEAgDSAPaiABIA1q/QAEAP0LBAAgDUEQaiENDAELCwsgBSAPaiENQYAgIBNBAXQiASABQYAgThshEwwCCwsLIAogBDYCACAKIB1CAFJBAkEAIBpCAFIbcjYCBCAUC6IBAQN/IAEhBgNAIAEgAkkEQAJAA0AgACAGav0ABAAgA/0P/SP9ZCIIRSACIAZLcQRAIAZBEGohBgwBCwsgBEUgBiAIaGoiBiACIAIgBksbIgYgAkZxDQAgBSABNgIAIAUgBiAGQQFqIAEgBkkEfyAAIAZqQQFrLQAAQQ1GBUEACxs2AgQgBkEBaiIBIQYgBUEIaiEFIAdBAWohBwwCCwsLIAcLugECBH8BfkEiQYACIAUbIQggAkECdCEJIAchAkEAIQUDQCAEIAVLBEAgACABIAMoAgAgCWxqKQMAIgynIgpqIQsCQCAMQiCIpyAKa0EBayIKQQBIBEAgBiAArTcDAAwBCyAGIAsgCy0AACAIRiILaq0gCiALQQF0a0GAgICAAnKtQiCGhDcDACACIAU2AgAgAiALQQJ0aiECCyAFQQFqIQUgA0EEaiEDIAZBCGohBgwBCwsgAiAHa0ECdgs=");
