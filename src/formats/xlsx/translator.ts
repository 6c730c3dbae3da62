import { decodeLeniently, freeIfLast } from "../../bytes/bytes.ts";
import type { ByteInput, RandomAccessFile } from "../../contracts/storage.ts";
import { show } from "../../data/json_write.ts";
import { readRange, withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { isLockFile } from "../../util/glob.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { TranslationContext } from "../format_type.ts";
import { readNumberFormats } from "./number_formats.ts";
import { parseRange, type Range } from "./range.ts";
import { type Lookups, type SheetOptions, SheetText, UNCALCULATED } from "./sheet_text.ts";
import { readStrings } from "./strings.ts";
import { declaredTotals } from "./totals.ts";
import { listed, openWorkbook, type Sheet, type Workbook } from "./workbook.ts";
import { Malformed } from "./xml.ts";

/** A sheet often misstates its size, so its width is that of so many rows. They include all that a header is found by. */
const MEASURED_ROWS = 1250;

const MOST_NOTES = 10;

/** The text of the sheet that the options choose. */
export async function* sheetAsText(input: ByteInput, context: TranslationContext): AsyncGenerator<Uint8Array> {
  const { name, options, note } = context;
  using file = await withRandomAccess(input);
  await refuseOtherThanZip(file, name);
  try {
    const workbook = await openWorkbook(file, name, options.maxBytes), lookups = await lookupsOf(workbook);
    const sheet = options.sheet === undefined
      ? await onlySheet(workbook.sheets, lookups, context)
      : sheetCalled(options.sheet, workbook.sheets, name);
    const totals = await totalsToSkip(sheet, context);
    const { uncalculated, widest } = yield* textOf(sheet, lookups, parseRange(options.range), { totals });
    if (widest === 0 && options.range !== undefined) reportEmptyRange(sheet, context);
    if (!uncalculated) return;
    note(
      `${name}: formulas such as that in ${uncalculated} have no stored value, and read as "${UNCALCULATED}"; ` +
        "to calculate them, open the workbook and save it",
    );
  } catch (cause) {
    if (!(cause instanceof Malformed)) throw cause;
    throw new SoharaError(`${name} is damaged, as ${cause.message}; open it and save it again`, { cause });
  }
}

export async function lookupsOf(workbook: Workbook): Promise<Lookups> {
  return { strings: await readStrings(workbook.strings), formats: await readNumberFormats(workbook) };
}

async function totalsToSkip(
  sheet: Sheet,
  { name, options, note }: TranslationContext,
): Promise<SheetOptions["totals"]> {
  if (options.extra_rows === "keep") return undefined;
  let count = 0;
  const onSkip = (row: number) => {
    if (++count <= MOST_NOTES) {
      note(`${name}:${row}: skipped a total${count === MOST_NOTES ? ", and names no more" : ""}`);
    }
  };
  return { declared: await declaredTotals(sheet), onSkip };
}

/** A range that begins below the header may have no records yet. One that lacks even its header is a mistake. */
function reportEmptyRange(sheet: Sheet, { name, options, note }: TranslationContext): void {
  const problem = `${name}: the sheet ${show(sheet.name)} has no value in ${options.range}`;
  if (options.header ?? !options.columns) throw new SoharaError(`${problem}; check \`range\``);
  note(problem);
}

/** Each chunk is overwritten by the next. */
export async function* textOf(
  sheet: Sheet,
  lookups: Lookups,
  range: Range,
  options?: SheetOptions,
): AsyncGenerator<Uint8Array, SheetText> {
  const text = new SheetText(lookups, range, (await measure(sheet, lookups, range, MEASURED_ROWS)).widest, options);
  // The part is read to its end, where its checksum is.
  for await (const chunk of sheet.part.chunks()) {
    yield* text.translate(chunk);
    freeIfLast(chunk);
  }
  if (!text.isDone) throw new Malformed(`the sheet ${show(sheet.name)} breaks off`);
  return text;
}

/** Reads the first rows with a value. */
async function measure(sheet: Sheet, lookups: Lookups, range: Range, mostRows: number): Promise<SheetText> {
  const text = new SheetText(lookups, range, 0, { mostRows });
  for await (const chunk of sheet.part.chunks()) {
    for (const _ of text.translate(chunk));
    if (text.isDone) break;
  }
  return text;
}

export async function filledSheets(sheets: Sheet[], lookups: Lookups): Promise<Sheet[]> {
  const filled: Sheet[] = [];
  for (const sheet of sheets) if ((await measure(sheet, lookups, parseRange(), 1)).widest > 0) filled.push(sheet);
  return filled;
}

/** Whether it has several columns, as a cover or a note has not. */
async function isTable(sheet: Sheet, lookups: Lookups): Promise<boolean> {
  return (await measure(sheet, lookups, parseRange(), MEASURED_ROWS)).fullest > 1;
}

/** Hidden sheets hold lists and workings, so they count only if no other has a table. */
async function onlySheet(sheets: Sheet[], lookups: Lookups, { name, note }: TranslationContext): Promise<Sheet> {
  if (sheets.length === 1) return sheets[0];
  const filled = await filledSheets(sheets, lookups);
  const visible = filled.filter(({ isHidden }) => !isHidden), [first, second] = visible.length > 0 ? visible : filled;
  const others = filled.filter((sheet) => sheet !== first);
  let isInDoubt = !!second;
  if (others.length > 0 && !second && !await isTable(first, lookups)) {
    for (const sheet of others) isInDoubt ||= await isTable(sheet, lookups);
  }
  if (isInDoubt) {
    throw new SoharaError(
      `${name} has data on several sheets: ${listed(filled)}. Set \`sheet\` to the one to read, ` +
        "in a join as `with: {path: …, sheet: …}`",
    );
  }
  if (others.length > 0) note(`${name}: read the sheet ${show(first.name)}, and not ${listed(others)}`);
  return first ?? sheets[0];
}

/** A name counts before a number, as sheets are often called by years. */
function sheetCalled(wanted: string, sheets: Sheet[], file: string): Sheet {
  const loose = (name: string) => name.trim().toLowerCase();
  const sheet = sheets.find(({ name }) => name === wanted) ??
    sheets.find(({ name }) => loose(name) === loose(wanted)) ??
    (/^\d+$/.test(wanted) ? sheets[Number(wanted) - 1] : undefined);
  if (sheet) return sheet;
  const hint = didYouMean(wanted, sheets.map(({ name }) => name));
  throw new SoharaError(`${file} has no sheet ${show(wanted)}.${hint} Its sheets are: ${listed(sheets)}`);
}

/** Many a program gives the name of a workbook to a web page or a CSV file, which Excel opens all the same. */
async function refuseOtherThanZip(file: RandomAccessFile, name: string): Promise<void> {
  const bytes = await readRange(file, { start: 0, end: Math.min(file.size, 256) });
  const start = decodeLeniently(bytes, 0, bytes.length);
  if (start.startsWith("PK")) return;
  const problem = isLockFile(name)
    ? "is the lock file that Excel keeps beside an open workbook; leave out its ~$"
    : start === ""
    ? "is empty; get a new copy"
    : /^\s*</.test(start)
    ? "is HTML or XML, not a workbook; if a spreadsheet opens it, save it from there as .xlsx"
    : "is no workbook; if it is CSV, set `format: csv` or `--from csv`";
  throw new SoharaError(`${name} ${problem}`);
}
