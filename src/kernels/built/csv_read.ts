// deno-fmt-ignore-file
// `deno task kernels` builds this from ../assembly/csv_read.ts. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
  /** The size of the `work` that `indexRows` needs. */
  workBytes(width: number): number;
  /**
   * Writes the offsets of up to `room` rows of `text` from `start` on, and gives their number. It stops before a row that
   * is unfinished, blank, not `width` fields wide, filled in one of the `unused` fields, or quoted in another way than
   * RFC 4180's. `result` gets where the next row begins, and the flags. `isQuoted` has a byte for each column, which is
   * set if a cell of it may be in quotes.
   *
   * It takes a window of input in two passes. The first lists where fields and lines end, from masks of 64 bytes. The
   * second checks that each line ends after `width` fields, and copies those offsets.
   */
  indexRows(text: number, start: number, end: number, delimiter: number, hasQuoting: boolean, width: number, unused: number, offsets: number, room: number, work: number, isQuoted: number, result: number): number;
  /** `indexRows` for plain lines, each of which is one field. A CR before the end of a line is no part of it. */
  indexLines(text: number, start: number, end: number, newline: number, isLast: boolean, offsets: number): number;
  /**
   * Sets a cell for one field of each of the `rows`, without the quotes around it. `offsets` is at that field of row 0.
   * The indexes of the cells that had quotes go to `quoted`, and their number is the result.
   */
  fieldCells(text: number, offsets: number, stride: number, rows: number, count: number, mayBeQuoted: boolean, cells: number, quoted: number): number;
  /**
   * Gives those of the cells at `indexes` that have doubled quotes a copy with single ones, from `to` on. It gives how many
   * it has dealt with, which is fewer than `count` if the next would not fit before `limit`.
   */
  undoubleQuotes(cells: number, indexes: number, count: number, to: number, limit: number): number;
  /** A cell for the whole text of each of these rows, without its line end. */
  rowCells(bytes: number, offsets: number, stride: number, rows: number, count: number, cells: number): void;
}

export const kernels: Kernels = load("AGFzbQEAAAABPgZgAX8Bf2AFf39/f38Bf2AGf39/f39/AGAMf39/f39/f39/f39/AX9gBn9/f39/fwF/YAh/f39/f39/fwF/AhMBA2VudgZtZW1vcnkCA4ACgIAEAwcGAAECAwQFBkADewH9DCIiIiIiIiIiIiIiIiIiIiILewH9DAoKCgoKCgoKCgoKCgoKCgoLewH9DA0NDQ0NDQ0NDQ0NDQ0NDQ0LB08GCXdvcmtCeXRlcwAACWluZGV4Um93cwADCmluZGV4TGluZXMABApmaWVsZENlbGxzAAUOdW5kb3VibGVRdW90ZXMAAQhyb3dDZWxscwACCuYTBgwAIABBgMEAakECdAv/AQIHfwJ7IwAhDQNAIAIgB0sEQCAAIAEgB0ECdGooAgBBA3RqIgkoAgAiBiAJKAIEQf////8BcSIKaiEIIAYhBQNAIAX9AAQAIA39I/1kIgtFBEAgBUEQaiEFDAELCyAIIAUgC2hqSwRAIAogBCADIgVrSwRAIAcPCwNAIAYgCEkEQCAG/QAEACIMIA39I/1kQYCABHJoIgogCCAGayILIAogC0kbIgpBEEkgBiAKaiAISXEhCyADIAz9CwQAIAMgCiALamohAyAGIAogC0EBdGpqIQYMAQsLIAkgBa0gAyAFa0GAgICAAnKtQiCGhDcDAAsgB0EBaiEHDAELCyACC2IBA38DQCAEIAZLBEAgBSAGQQN0aiABIAMgBkECdGooAgAgAmxBAnRqIgcoAgAiCCAAaq0gByACQQFrQQJ0aigCAEEBayAIa0GAgICAAnKtQiCGhDcDACAGQQFqIQYMAQsLC4gOAw9/EH4IeyMAITAjASExIwIhMiAFQQJ0IRUgA/0PIStCf0IAIAQbISQgCUGAgQFqIhIhEUIBIR4gASIMIRRBgAIhFwNAIBxQIAIgFEtxBEACQCAJIQ0gFCAXaiIEIAIgAiAESxshDwNAIBxQIA8gFEtxBEAgACAUaiIE/QAEMCEsICQgBP0ABAAiLSAw/SP9ZCAE/QAEECIuIDD9I/1kQRB0cq0gBP0ABCAiLyAw/SP9ZCAsIDD9I/1kQRB0cq1CIIaEgyImIC0gMf0j/WQgLiAx/SP9ZEEQdHKtIC8gMf0j/WQgLCAx/SP9ZEEQdHKtQiCGhCInIC0gMv0j/WQgLiAy/SP9ZEEQdHKtIC8gMv0j/WQgLCAy/SP9ZEEQdHKtQiCGhCIohCIpIC0gK/0j/WQgLiAr/SP9ZEEQdHKtIC8gK/0j/WQgLCAr/SP9ZEEQdHKtQiCGhISEISUgJyAoQgGGIB+EgyEdICIgJoQgIYRCAFIEQCAdICIgJkIBhiAmhSIbIBtCAoaFIhsgG0IEhoUiGyAbQgiGhSIbIBtCEIaFIhsgG0IghoWFIh8gJoMiKiAlQgGGIB6EQn+FgyAhICYgH0J/hYMiHkIBhoQiGyAlQn+Fg4QiHEIAIBx9hCAeIB+EhIQhHSAjIBsgJoOEISMgICAfICeDhCEgIB9CP4chIiAeQj+IISEgDiAUIAFrQYAgakEBdk0EfyAqIBtCf4WDIRsgJSAdQn+FgyEeIBEgEmtBAnYhBANAIBtCAFIEQCAKIAQgHiAbQgAgG32EQn+Fg3unaiAFcGpBAToAACAbIBtCAX2DIRsMAQsLIA5BQGsFQX8LIQ4LICVCP4ghHiAoQj+IIR8gAiAUayIEQcAASQR+IB0gHEIBIASthoQiHEIAIBx9hIQFIB0LQn+FIhsgKYMhHSARIgQgGyAlgyIbe6dBAnRqIREgGyAbQgF9gyIlICVCAX2DIiYgJkIBfYMhJyAEIBRBAWoiEK1CgYCAgBB+IiggG3ogJXpCIIaEfDcDACAEICggJnogJ3pCIIaEfDcDCCAnICdCAX2DIhsgG0IBfYMiJSAlQgF9gyImICZCAX2DIScgBEEQaiAoIBt6ICV6QiCGhHw3AwAgBCAoICZ6ICd6QiCGhHw3AxggJyAnQgF9gyIbIBtCAX2DIiUgJUIBfYMiJiAmQgF9gyEnIARBIGogKCAbeiAlekIghoR8NwMAIAQgKCAmeiAnekIghoR8NwMoICcgJ0IBfYMhGyAEQTBqIQQDQCAbQgBSBEAgGyAbQgF9gyIlICVCAX2DIiYgJkIBfYMhJyAEIBCtQoGAgIAQfiIoIBt6ICV6QiCGhHw3AwAgBCAoICZ6ICd6QiCGhHw3AwggJyAnQgF9gyIbIBtCAX2DIiUgJUIBfYMiJiAmQgF9gyEnIARBEGogKCAbeiAlekIghoR8NwMAIAQgKCAmeiAnekIghoR8NwMYICcgJ0IBfYMhGyAEQSBqIQQMAQsLIA0iBCAde6dBAnRqIQ0gBCAQIB16p2o2AgAgBCAQIB0gHUIBfYMiG3qnajYCBCAbIBtCAX2DIRsgBEEIaiEEA0AgG0IAUgRAIBsgG0IBfYMiHSAdQgF9gyIlICVCAX2DISYgBCAQrUKBgICAEH4iJyAbeiAdekIghoR8NwMAIAQgJyAleiAmekIghoR8NwMIICYgJkIBfYMhGyAEQRBqIQQMAQsLIBRBQGshFAwBCwsgEiEEIAkhEwN+IA0gE0sEfiATKAIAIhogAGpBAWsvAQAiGUGNFEYgGmoiDyACSyEQAkAgBCAVaiARSwR/QQEFIAQgFWpBBGsoAgAgGkcLIBByIAggGEZyBH9BAQUgACAMaiIWLQAAIRADQCADIBBGIBBBIEZyBEAgFkEBaiIWLQAAIRAMAQsLIBBBDUYgEEEKRnILDQAgICAZQf8BcUENRq0gDyAaRq2DhCEgIAcgDDYCACAHQQRqIhYgBP0ABAD9CwQAQRAhEANAIBAgFUkEQCAQIBZqIAQgEGr9AAQA/QsEACAQQRBqIRAMAQsLIAYhEAJ/A0AgECgCACIWQQBOBEBBACAHIBZBAnRqIhYoAgQgFigCAGtBAUsNAhogEEEEaiEQDAELC0EBC0UNACAHIBVBBGpqIQcgDyEMIBhBAWohGCATQQRqIRMgBCAVaiEEDAILQgEFIBwLCyEcIBEgBGsiDSAVTw0AIAQgEksEQCASIAT9AAQA/QsEAEEQIREDQCANIBFLBEAgESASaiAEIBFq/QAEAP0LBAAgEUEQaiERDAELCwsgDSASaiERQYAgIBdBAXQiBCAEQYAgThshFwwCCwsLIAsgDDYCACALICNCAFJBAkEAICBCAFIbckEEQQAgDkF/RhtyNgIEIBgLogEBA38gASEGA0AgASACSQRAAkADQCAAIAZq/QAEACAD/Q/9I/1kIghFIAIgBktxBEAgBkEQaiEGDAELCyAERSAGIAhoaiIGIAIgAiAGSxsiBiACRnENACAFIAE2AgAgBSAGIAZBAWogASAGSQR/IAAgBmpBAWstAABBDUYFQQALGzYCBCAGQQFqIgEhBiAFQQhqIQUgB0EBaiEHDAILCwsgBwvEAQIEfwF+IAJBAnQhCSAHIQIDQCAEIAhLBEAgACABIAMoAgAgCWxqKQMAIgynIgpqIQsgDEIgiKcgCmtBAWsiCkEASARAIAYgAK03AwAFIAUEQCAGIAsgCy0AAEEiRiILaq0gCiALQQF0a0GAgICAAnKtQiCGhDcDACACIAg2AgAgAiALQQJ0aiECBSAGIAutIApBgICAgAJyrUIghoQ3AwALCyAIQQFqIQggA0EEaiEDIAZBCGohBgwBCwsgAiAHa0ECdgs=");
