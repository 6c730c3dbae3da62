import { dirname, join } from "pathe";
import type { RandomAccessFile } from "../../contracts/storage.ts";
import { show } from "../../data/json_write.ts";
import { SoharaError } from "../../util/errors.ts";
import { TooLargeUnpacked } from "../blocks/too_large.ts";
import { zipEntries, type ZipEntry } from "../zip/reader.ts";
import { Malformed, parsePart, unescaped } from "./xml.ts";

/** What the parts besides the sheets may each unpack to. What they hold is kept in memory. */
const MAX_PART_BYTES = 2 ** 30;

export interface Sheet {
  name: string;
  isHidden: boolean;
  part: ZipEntry;
  /** The parts that describe the ranges which were formatted as tables. */
  tables(): Promise<ZipEntry[]>;
}

export interface Workbook {
  /** Those that have cells, which a chart's has not. */
  sheets: Sheet[];
  /** Its days are counted from 1904, as older versions of Excel for the Mac did. */
  isFrom1904: boolean;
  /** The part with the texts that cells share, and that with their formats. */
  strings?: ZipEntry;
  styles?: ZipEntry;
  /** By their paths in lower case. */
  parts: Map<string, ZipEntry>;
}

interface Relationship {
  /** The last word of its URI, which is the same in both editions of the standard. */
  type: string;
  part?: ZipEntry;
}

/** Finds the parts of a workbook. `name` is for messages. */
export async function openWorkbook(file: RandomAccessFile, name: string, maxBytes = Infinity): Promise<Workbook> {
  const parts = new Map((await zipEntries(file, name)).map((part) => [part.name.toLowerCase(), part]));
  if (parts.values().reduce((sum, { size }) => sum + size, 0) > maxBytes) throw new TooLargeUnpacked(name, maxBytes);
  const ofType = (all: Map<string, Relationship>, wanted: string) =>
    limited(all.values().find(({ type }) => type === wanted)?.part, name);
  const main = ofType(await relationshipsOf("", parts, name), "officeDocument");
  if (main?.name.endsWith(".bin")) {
    throw new SoharaError(`${name} is a binary workbook (.xlsb), which Sohara does not read; save it as .xlsx`);
  }
  const related = main ? await relationshipsOf(main.name, parts, name) : new Map<string, Relationship>();
  if (!related.values().some(({ type }) => type.endsWith("sheet"))) {
    throw new SoharaError(`${name} has no sheets, so it is no workbook; check that it is the right file`);
  }
  const tablesOf = async (sheet: ZipEntry) => {
    const all = (await relationshipsOf(sheet.name, parts, name)).values();
    return [...new Set(all.flatMap(({ type, part }) => type === "table" && part ? [limited(part, name)!] : []))];
  };
  const sheets: Sheet[] = [], used = new Set<ZipEntry>();
  let isFrom1904 = false;
  await parsePart(main!, {
    open(tag, attributes) {
      if (tag === "workbookPr") isFrom1904 ||= /^(1|true)$/.test(attributes().date1904 ?? "");
      if (tag !== "sheet") return;
      const { name = "", id = "", state = "visible" } = attributes(), { type, part } = related.get(id) ?? {};
      if (type !== undefined && type !== "worksheet") return;
      if (!part) throw new Malformed(`the sheet "${name}" is missing`);
      // Otherwise one part could be unpacked any number of times.
      if (used.has(part)) throw new Malformed(`the sheet "${name}" is listed twice`);
      used.add(part);
      sheets.push({ name: unescaped(name), isHidden: state !== "visible", part, tables: () => tablesOf(part) });
    },
  });
  if (sheets.length === 0) throw new Malformed("it lists no sheet with cells");
  return { sheets, isFrom1904, strings: ofType(related, "sharedStrings"), styles: ofType(related, "styles"), parts };
}

export function listed(sheets: Sheet[]): string {
  return sheets.map(({ name, isHidden }) => show(name) + (isHidden ? " (hidden)" : "")).join(", ");
}

/** By their ids, the parts that one part refers to. The empty path stands for the whole file. */
async function relationshipsOf(
  path: string,
  parts: Map<string, ZipEntry>,
  name: string,
): Promise<Map<string, Relationship>> {
  const list = limited(parts.get(path.toLowerCase().replace(/[^/]*$/, "_rels/$&.rels")), name);
  const found = new Map<string, Relationship>();
  if (!list) return found;
  await parsePart(list, {
    open(tag, attributes) {
      if (tag !== "Relationship") return;
      const { Id = "", Type = "", Target = "" } = attributes();
      const target = join("/", Target.startsWith("/") ? "" : dirname(path), Target).slice(1);
      found.set(Id, { type: Type.split("/").at(-1)!, part: parts.get(target.toLowerCase()) });
    },
  });
  return found;
}

function limited(part: ZipEntry | undefined, name: string): ZipEntry | undefined {
  if (!part || part.size <= MAX_PART_BYTES) return part;
  const limit = MAX_PART_BYTES / 2 ** 30;
  throw new SoharaError(
    `${part.name} in ${name} unpacks to more than the limit of ${limit} GiB; save the sheet as CSV`,
  );
}
