import { format, getFormatDateInfo, getFormatFromId, tokenize } from "numfmt";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { type TimeKind, writeSerial } from "./serials.ts";
import type { Workbook } from "./workbook.ts";
import { parsePart } from "./xml.ts";

/** Writes the text that a number stands for in some format, which holds no quote. False means that it stays a number. */
export type NumberAsText = (number: number, out: ByteWriter) => boolean;

/** By the index of a cell's style. It is `undefined` where a number is just a number. */
export type NumberFormats = (NumberAsText | undefined)[];

/** As for postcodes and ids, such as `00000` and `000-00-0000`. */
const ZERO_PADDED = /^0(?:(?:\\?[- ]|"[- ]")?0)+$/;

export async function readNumberFormats({ styles, isFrom1904 }: Workbook): Promise<NumberFormats> {
  if (!styles) return [];
  const codes = new Map<number, string>(), ids: number[] = [];
  // Named styles and conditional formats have elements of the same names.
  let section = "";
  await parsePart(styles, {
    open(tag, attributes) {
      if (tag === "numFmts" || tag === "cellXfs") section = tag;
      else if (tag === "xf" && section === "cellXfs") ids.push(Number(attributes().numFmtId ?? 0));
      else if (tag === "numFmt" && section === "numFmts") {
        const { numFmtId, formatCode = "" } = attributes();
        codes.set(Number(numFmtId), formatCode);
      }
    },
    close(tag) {
      if (tag === section) section = "";
    },
  });
  const byId = new Map<number, NumberAsText | undefined>();
  const create = (id: number) => numberAsText(codes.get(id) ?? getFormatFromId(id), isFrom1904);
  return ids.map((id) => byId.getOrInsertComputed(id, create));
}

function numberAsText(code: string, isFrom1904: boolean): NumberAsText | undefined {
  const kind = timeKindOf(code);
  if (kind) return (serial, out) => writeSerial(serial, kind, isFrom1904, out);
  if (!ZERO_PADDED.test(code)) return undefined;
  return (number, out) => {
    if (!Number.isSafeInteger(number) || number < 0) return false;
    out.text(/^0+$/.test(code) ? String(number).padStart(code.length, "0") : format(code, number, { nbsp: false }));
    return true;
  };
}

function timeKindOf(code: string): TimeKind | undefined {
  let shown;
  try {
    shown = getFormatDateInfo(code);
    if (shown.type === "none") return undefined;
    if (tokenize(code).some(({ type }) => type === "DURATION")) return "duration";
  } catch {
    // Excel too shows the number where it can't make sense of a format.
    return undefined;
  }
  if (shown.type === "date") return "date";
  // The library takes the minutes of `mm:ss` for a month.
  return !shown.year && !shown.day ? "time" : /UTC"?$/.test(code) ? "utc" : "datetime";
}
