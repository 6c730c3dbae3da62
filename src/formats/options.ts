import { SoharaError } from "../util/errors.ts";
import { type Checked, opt, type Option } from "../contracts/options.ts";
import { patternOf } from "../expr/pattern.ts";
import type { AllDocuments } from "./xml/pooled.ts";
import type { CsvColumn } from "./csv/typing.ts";
import { FORMATS } from "./mod.ts";
import { parseRange } from "./xlsx/range.ts";

const COMPRESSIONS = ["gzip", "zstd", "none"] as const;
export type Compression = typeof COMPRESSIONS[number];

const BY_NAME = "By default, `.gz` means gzip and `.zst` means zstd.";

const compression = opt.choice(COMPRESSIONS, "By default the first bytes tell.").optional();

function delimiter(description: string): Option<string | undefined> {
  return opt.text(description).refine((text) => {
    const character = text === "\\t" || text.toLowerCase() === "tab" ? "\t" : text;
    if (character.length === 1 && /[^\w"\r\n.+\-\x80-\uffff]/.test(character)) return character;
    throw new SoharaError(`the delimiter must be one ASCII character that no word or number holds, such as ";" or tab`);
  }).optional();
}

function knownEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new SoharaError(`"${label}" is no known encoding; some are windows-1252, utf-16le, gbk and shift_jis`);
  }
}

function elementPath(text: string): string {
  const path = text.replace(/^<(.*)>$|^\/\//, "$1");
  if (/^(\/?[^\s/<>[\]@()=]+)$/.test(path.replaceAll(/(?<=[^/])\/(?=[^/])/g, ""))) return path;
  throw new SoharaError("it must be the name of an element, or a path of names such as channel/item");
}

function withGroups(pattern: string): string {
  if (patternOf(pattern).groups.numbers.size > 0) return pattern;
  throw new SoharaError("the pattern has no named group; write each field as (?<name>…)");
}

const CELL_TYPES = ["string", "number", "int", "float", "decimal", "bool", "date"] as const;
export type CellType = typeof CELL_TYPES[number];

/** The options that say what the cells of a table mean. */
const valueOptions = {
  decimal: opt.choice([".", ","], "CSV: the decimal mark. By default the cells and the delimiter tell.").optional(),
  thousands: opt.choice([",", ".", " ", "'"], "CSV: the mark between groups of three digits.").optional(),
  date_order: opt.choice(["dmy", "mdy", "ymd"], "CSV: the order of day, month and year. By default the cells tell.")
    .optional(),
  nulls: opt.list(opt.text(), "CSV: cells that mean null, such as `N/A`.").default([]),
  types: opt.mapping(opt.choice(CELL_TYPES), "CSV: the types of some columns, in place of the inferred ones.")
    .optional(),
  infer: opt.flag("CSV: recognise columns of numbers, dates and booleans. Without it every cell is text.")
    .default(true),
};

/** The options of every step that reads text formats. */
export const readOptions = {
  compression,
  encoding: opt.text(
    "The text encoding, such as `windows-1252`, `utf-16le` or `gbk`. By default a byte order mark tells, or else it is UTF-8.",
  )
    .refine(knownEncoding).optional(),
  delimiter: delimiter("CSV: the field separator. By default the header tells: comma, semicolon, tab or `|`."),
  header: opt.flag("CSV: whether the first row names the columns. True unless `columns` is given.").optional(),
  columns: opt.list(opt.text(), "CSV: the column names. A first row that equals them is the header.").optional(),
  skip_rows: opt.integer("CSV: how many lines stand above the header. By default a title is recognised.", { min: 0 })
    .optional(),
  quotes: opt.choice(
    ["strict", "loose", "none"],
    "CSV: `loose`, the default, also reads the irregular quotes of common exporters. `strict` holds to RFC 4180, " +
      "and with `none` no quote has a meaning.",
  ).optional(),
  extra_rows: opt.choice(
    ["skip", "keep"],
    "CSV: totals, trailers and other rows that are no records. By default they are skipped, and a doubtful one " +
      "stops the run. `skip` leaves that out too, and `keep` reads every row as a record.",
  ).optional(),
  ragged: opt.flag("CSV: fill short rows with nulls instead of failing them.").default(false),
  sheet: opt.text("Excel: the name or the number of the sheet. By default it is the only one with data.").optional(),
  range: opt.text("Excel: the cells to read, such as `B3:F20` or `B:F`.").refine((text) => (parseRange(text), text))
    .optional(),
  record: opt.text("XML: the element that is a record, as `item` or `channel/item`. By default, the one that repeats.")
    .refine(elementPath).optional(),
  lists: opt.list(opt.text(), "XML: elements that are lists even where they come once.").optional(),
  objects: opt.list(opt.text(), "XML: elements that are objects even where they have only text.").optional(),
  pattern: opt.code("Logs: a regular expression whose named groups are the fields of a line.").refine(withGroups)
    .optional(),
  multiline: opt.either(
    [opt.flag(), opt.code().refine((text) => (patternOf(text), text))],
    "Logs: a pattern for the first line of a record, or `true` to add each line that does not fit to the one before.",
  ).optional(),
  year: opt.integer("Logs: the year of the first line, if its time has none. By default, the latest that is past.", {
    min: 1000,
    max: 9998,
  }).optional(),
  widths: opt.either(
    [opt.mapping(opt.integer("", { min: 1 })), opt.list(opt.integer("", { min: 1 }))],
    "Fixed-width columns: how many characters each has, as a list or by its name. By default the spaces tell.",
  ).optional(),
  ...valueOptions,
};

/** What the files that a source reads have among them. The source sets this; it is no option. */
export interface OfAllFiles {
  allColumns?: CsvColumn[];
  allDocuments?: AllDocuments;
}

export type ReadOptions = Partial<Checked<typeof readOptions>> & OfAllFiles & {
  /** The input is one message, of which nothing may be left out unasked. A trigger sets this. */
  isMessage?: boolean;
  /** What a packed input may come to, where that is less than a file may. It is no option either. */
  maxBytes?: number;
};

/** The options of every step that writes text formats. */
export const writeOptions = {
  compression: opt.choice(
    COMPRESSIONS,
    FORMATS.reduce(
      (text, { title, innerCompression: inner }) => inner ? `${text} For ${title} it is ${inner}.` : text,
      BY_NAME,
    ),
  ).optional(),
  delimiter: delimiter("CSV: the field separator."),
  decimal: opt.choice([".", ","], "CSV: the decimal mark. By default a point, or that of the file appended to.")
    .optional(),
  header: opt.flag("CSV: write the column names first.").default(true),
  columns: opt.list(opt.text(), "The fields or patterns to write. By default, those of the records.")
    .optional(),
  excel: opt.flag("CSV: add a byte order mark, and keep text such as `=1+2` from becoming a formula.").default(false),
};

export type WriteOptions = Partial<Checked<typeof writeOptions>>;
