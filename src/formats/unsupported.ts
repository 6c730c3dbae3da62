// Formats that Sohara neither reads nor writes. Left alone, they would be read as CSV and written as JSON Lines.
// A format in the registry overrules what is said here of its extensions.
// deno-lint-ignore-file no-control-regex

import { SoharaError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import {
  describeName,
  formatOf,
  FORMATS,
  namesOf,
  READABLE_FORMATS,
  WHOLE_FILE_FORMATS,
  WRITABLE_FORMATS,
} from "./mod.ts";
import type { WriteOptions } from "./options.ts";
import { formatOfSignature, openingOf } from "./sniff.ts";

interface Unsupported {
  /** Completes "the file is …". */
  what: string;
  /** The endings of its file names, separated by spaces. */
  extensions?: string;
  /** Matches the first bytes, each read as one character. */
  opening?: RegExp;
  /** What to do about such input, if there is something better than asking for an export. */
  toRead?: string;
  /** What to do about such output, if there is something better than choosing another format. */
  toWrite?: string;
}

const compressedWith = (name: string, extensions: string, opening?: RegExp): Unsupported => ({
  what: `compressed with ${name}`,
  extensions,
  opening,
  toRead: "unpack it first, or pipe it in unpacked",
  toWrite: "end the name in .gz or .zst, or pipe the output into the program that packs it",
});

const archive = (name: string, extensions: string, opening: RegExp, command: string): Unsupported => ({
  ...compressedWith(name, extensions, opening),
  what: `a ${name} archive`,
  toRead: `unpack it first with \`${command}\`, or ask for a zip archive`,
});

/** It is read, and never written. */
const ZIP: Unsupported = { ...compressedWith("zip", "zip"), what: "a zip archive" };

/** These wrap another format, so no `format` makes them right. */
const WRAPPERS: Unsupported[] = [
  compressedWith("bzip2", "bz2 bz bzip2", /^BZh[1-9](1AY&SY|\x17rE8P)/),
  compressedWith("xz", "xz lzma", /^\xfd7zXZ/),
  compressedWith("LZ4", "lz4", /^\x04"M\x18/),
  compressedWith("lzip", "lz", /^LZIP\x01/),
  compressedWith("lzop", "lzo", /^\x89LZO/),
  compressedWith("Brotli", "br brotli"),
  compressedWith("Snappy", "sz", /^\xff\x06\0\0sNaPpY/),
  compressedWith("compress", "z", /^\x1f\x9d/),
  compressedWith("zlib", "zz zlib deflate"),
  archive("tar", "tar tgz tbz tbz2 txz tzst", /^[^]{257}ustar[ \0]/, "tar -xf"),
  archive("7z", "7z", /^7z\xbc\xaf/, "7z x"),
  archive("RAR", "rar", /^Rar!\x1a/, "unrar x"),
  { what: "encrypted", extensions: "gpg pgp age enc", toRead: "decrypt it first", toWrite: "encrypt it afterwards" },
];

const AS_XLSX = {
  toRead: "open it and save it as .xlsx, or run `soffice --convert-to xlsx` on it",
  toWrite: "end the name in .xlsx",
};

/** Their first bytes count whatever their names and `format` say. */
const SPREADSHEETS: Unsupported[] = [
  {
    what: "an old Excel workbook (.xls)",
    extensions: "xls xlt",
    opening: /^\xd0\xcf\x11\xe0/,
    ...AS_XLSX,
  },
  {
    what: "a workbook in Excel 2003 XML",
    opening: /^\s*<[^]*urn:schemas-microsoft-com:office:spreadsheet/,
    ...AS_XLSX,
  },
  {
    what: "an OpenDocument spreadsheet",
    extensions: "ods fods",
    opening: /^PK[^]{28}mimetype[^]{0,64}opendocument\.spreadsheet/,
    ...AS_XLSX,
  },
];

/** A workbook with a password lies in a container of the old kind, which names it so. */
const ENCRYPTED_PACKAGE = Array.from("EncryptedPackage").join("\0");

const BINARY: Unsupported[] = [
  ...SPREADSHEETS,
  { what: "a binary workbook", extensions: "xlsb", ...AS_XLSX },
  { what: "an Excel template or a workbook with macros", extensions: "xlsm xltx xltm", ...AS_XLSX },
  { what: "a Numbers spreadsheet", extensions: "numbers", ...AS_XLSX, toRead: "export it to Excel" },
  {
    what: "a SQLite database",
    extensions: "db db3 sqlite sqlite3",
    opening: /^SQLite format 3\0/,
    toRead: "read it with a source of the type `sqlite`",
    toWrite: "write it with a sink of the type `sqlite`",
  },
  { what: "a DuckDB database", extensions: "duckdb ddb", opening: /^[^]{8}DUCK[^]\0/ },
  { what: "an Access or dBase database", extensions: "mdb accdb dbf" },
  { what: "an Arrow file", extensions: "arrow arrows feather ipc", opening: /^(ARROW1\0|\xff{4})/ },
  { what: "an Avro file", extensions: "avro", opening: /^Obj\x01/ },
  { what: "an ORC file", extensions: "orc" },
  { what: "a binary data file", extensions: "msgpack mpk cbor bson pb protobuf pkl pickle npy npz h5 hdf5 nc mat" },
  { what: "a statistics package's file", extensions: "sav dta sas7bdat xpt rds rda rdata" },
  { what: "a PDF", extensions: "pdf", opening: /^%PDF-/ },
  { what: "a document", extensions: "doc docx odt rtf pptx", opening: /^\{\\rtf/ },
  { what: "an image", extensions: "png jpg jpeg gif svg", opening: /^(\x89PNG|\xff\xd8\xff|GIF8[79]a)/ },
];

/** These can be read line by line, as `text`. */
const TEXTUAL: Unsupported[] = [
  {
    what: "HTML",
    extensions: "html htm xhtml",
    opening: /^\s*(<[?!][^>]*>\s*)*<(!doctype html|html[\s>]|table[\s>])/i,
  },
  { what: "YAML", extensions: "yaml yml", opening: /^(%YAML |---\r?\n(- |[\w-]+:\s)|- [\w-]+: )/ },
  { what: "TOML or INI", extensions: "toml ini", opening: /^\[\[?[\w. -]+\]\]?\r?\n[\w.-]+ ?=/ },
  { what: "Markdown", extensions: "md markdown", opening: /^\|.*\r?\n\|[ :]*--[-:| ]*\r?\n/ },
  {
    what: "SQL",
    extensions: "sql",
    opening: /^(-- \w+ dump |--\r?\n-- \w+ database dump|CREATE TABLE |INSERT INTO |PRAGMA )/,
  },
  { what: "a calendar or an address card", extensions: "ics vcf", opening: /^BEGIN:V(CALENDAR|CARD)/ },
  {
    what: "a statement in OFX, QIF or MT940",
    extensions: "ofx qfx qif mt940",
    opening: /^(OFXHEADER:|!Type:|\{1:F01|:20:.*\r?\n:2[15]:)/,
  },
];

/** Sohara writes these only if `format` is set. It reads them by their contents. */
const NEEDING_FORMAT: Unsupported[] = [
  { what: "delimited text", extensions: "psv ssv dsv", toWrite: "set `format: csv` and a `delimiter`" },
  { what: "one JSON document", extensions: "geojson json5 jsonc", toWrite: "set `format: json` for an array" },
];

/** These are read, but only under the right name or option. */
const MISLABELLED: [opening: RegExp, problem: string, format?: string][] = [
  [/^\x1f\x8b/, "is compressed with gzip; leave out `compression`, or unpack it first"],
  [/^\x28\xb5\x2f\xfd/, "is compressed with zstd; leave out `compression`, or unpack it first"],
  ...FORMATS.flatMap(
    (
      { name, title, extensions, isBinary, signature, magic = isBinary ? signature : undefined },
    ): [RegExp, string, string][] => {
      const fix = `set \`format: ${name}\` or \`--from ${name}\`, or save it as a .${extensions[0]} file`;
      return magic ? [[magic, `is ${title}; ${fix} for a source of its own`, name]] : [];
    },
  ),
  [/^(([^\0]\0){4}|(\0[^\0]){4})/, "is not UTF-8; if it is UTF-16, set `encoding` to utf-16le or utf-16be"],
];

/** How the lines of syslog, of web servers and of most programs' logs begin. */
const LOG_LINE = [
  /^<\d{1,3}>[\dA-Z]/,
  /^\[?([A-Z][a-z]{2} ){1,2}[ \d]?\d \d\d:\d\d:\d\d\S* /,
  /^([A-Z]+ +)?\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[+-][\d:]{4,5})?\]? +(?![AP]M\b|UTC[,;\t]|[+-]\d)[^\s,;]/,
  /^\S+ \S+ \S+ \[\d\d\/\w{3}\/\d{4}:/,
  /^\[ *\d+\.\d{6}\] /,
  /^\w+=("[^"]*"|\S*) \w+=/,
];

const TABLES = namesOf(WRITABLE_FORMATS.filter((format) => format.isDelimited || format.wholeFileReader));
/** Each of these is the name of its format too. */
const USUAL_ENDINGS = WRITABLE_FORMATS.filter(({ name, extensions }) => name === extensions[0]).map(({ name }) =>
  `.${name}`
);
const USUAL_EXPORTS = ["CSV", "JSON", ...WHOLE_FILE_FORMATS.map(({ title }) => title)];
const AS_LINES = "to read its lines, set `format: text` or `--from text`";
const A_LOG = `is a log; to take its lines apart, set a \`pattern\`; ${AS_LINES}`;

function anyOf(choices: string[]): string {
  return `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`;
}

/** The parts of a file's name behind its dots, without that for a compression which Sohara has. */
function extensionsOf(path: string): string[] {
  return path.split("/").at(-1)!.toLowerCase().replace(/\.(gz|gzip|zst|zstd)$/, "").split(".").slice(1);
}

function named(kinds: Unsupported[], path: string, known = FORMATS): Unsupported | undefined {
  if (describeName(path, known).format !== undefined) return undefined;
  return kinds.find((kind) => hasExtension(kind, extensionsOf(path).slice(-1)));
}

function onlyRead(path: string): Unsupported | undefined {
  const { format } = describeName(path);
  return format === undefined || formatOf(format).writer ? undefined : { what: formatOf(format).title };
}

function hasExtension({ extensions }: Unsupported, among: string[]): boolean {
  return !!extensions?.split(" ").some((extension) => among.includes(extension));
}

/** Whether a zip file is one document, such as a workbook, and no archive. */
export function isZippedDocument(name: string, head: Uint8Array): boolean {
  // An OpenDocument file begins with its type.
  const kind = named(BINARY, name);
  return !!formatOfSignature(head) || /^PK[^]{28}mimetype/.test(openingOf(head)) || kind !== undefined;
}

/** Whether the name is that of something for people to read or look at. */
export function isNamedAsDocument(name: string): boolean {
  return /\.(pdf|docx?|odt|rtf|pptx|png|jpe?g|gif|svg|html?|md|markdown|css|xsd|xsl)$/i.test(name);
}

/** Refuses a name whose extension does not match what would be written. An option that the user set overrules the name. */
export function refuseOutputName(path: string, given: { format?: string; compression?: string }): void {
  const kind = (given.compression !== "none" ? named([...WRAPPERS, ZIP], path) : undefined) ??
    (given.format === undefined
      ? named([...BINARY, ...TEXTUAL, ...NEEDING_FORMAT], path) ?? onlyRead(path)
      : undefined);
  if (!kind) return;
  const fix = kind.toWrite ?? `end the name in ${anyOf(USUAL_ENDINGS)}`;
  throw new SoharaError(`by its name the output is ${kind.what}, which Sohara does not write; ${fix}`);
}

/** For an output whose format nothing names: refuses the default, JSON Lines, where something else was plainly meant. */
export function refuseDefaultFormat(path: string, { delimiter, excel }: WriteOptions): void {
  const [last = "", inner] = extensionsOf(path).toReversed();
  const hint = TABLES.includes(inner) ? "" : didYouMean(last, TABLES);
  const problem = hint || TABLES.includes(inner)
    ? `the ending ".${last}" names no format`
    : (delimiter !== undefined || excel) && `\`${excel ? "excel" : "delimiter"}\` is for CSV`;
  if (!problem) return;
  throw new SoharaError(`${problem}, and the output would be JSON Lines.${hint} Name one with \`format\` or --to`);
}

/**
 * Names what an input is, where it would otherwise show as a table with strange columns. `format` is what an option or
 * the input's name says, and `head` is its first bytes once it is unpacked.
 */
export function refuseInput(name: string, head: Uint8Array, format: string | undefined): void {
  const start = openingOf(head),
    problem = spreadsheetProblemOf(name, start, head, format) ?? problemOf(name, start, format);
  if (problem) throw new SoharaError(`${name} ${problem}`);
}

function unread({ what }: Unsupported): string {
  return `is ${what}, which Sohara does not read; `;
}

function spreadsheetProblemOf(
  name: string,
  start: string,
  head: Uint8Array,
  format: string | undefined,
): string | undefined {
  if (format === "text" && !start.includes("\0")) return undefined;
  const kind = SPREADSHEETS.find(({ opening }) => opening!.test(start));
  if (!kind) {
    const isPage = /\.xlsx?$/i.test(name) &&
      /^\s*(<(!doctype html|html|head|meta|style|table|div)\b|MIME-Version:)/i.test(start);
    return isPage ? `is a web page that is named like a workbook; ${AS_XLSX.toRead}` : undefined;
  }
  // A large file has its list of contents further on, but no old workbook is called .xlsx.
  const isEncrypted = start.startsWith("\xd0") &&
    (new TextDecoder("latin1").decode(head).includes(ENCRYPTED_PACKAGE) ||
      (format === "xlsx" && head.length >= 2 ** 20));
  return isEncrypted
    ? "is encrypted; open it with its password, and save a copy without one"
    : unread(kind) + kind.toRead;
}

function problemOf(name: string, start: string, format: string | undefined): string | undefined {
  const type = format === undefined ? undefined : formatOf(format);
  if (type?.signature?.test(start)) return undefined;
  const opened = (kinds: Unsupported[]) =>
    kinds.find((kind) => kind.opening?.test(start) && !hasExtension(kind, type?.extensions ?? []));
  // Many a `.xls` is text with tabs, so the name of a binary format counts only for bytes that are no text.
  const byName = !format && /[\0-\x08\x0e-\x19]/.test(start) ? named([...WRAPPERS, ...BINARY], name) : undefined;
  const mislabelled = MISLABELLED.find(([opening, , name]) => opening.test(start) && !(name && name === format));
  if (mislabelled && !byName) return mislabelled[1];
  // It has clear errors of its own, and may lie in a container that has no signature.
  if (type?.isBinary) return undefined;
  const binary = opened(WRAPPERS) ?? byName ?? opened(BINARY);
  if (!binary && /^PK(\x03\x04|\x05\x06)/.test(start)) {
    return "is a zip archive; give it a name that ends in .zip, or take it out of the archive that it lies in";
  }
  if (binary) return unread(binary) + (binary.toRead ?? `ask for an export as ${anyOf(USUAL_EXPORTS)}`);
  // The other formats either take any text or have clear errors of their own.
  if (type && !type.isDelimited && !type.name.startsWith("json")) return undefined;
  if (/^[^\n\r]*\0/.test(start)) return "is not text, as its first line holds a NUL; ask for an export as CSV or JSON";
  const signed = format && FORMATS.find(({ signature }) => signature?.test(start));
  if (signed) return `is ${signed.title}; set \`format: ${signed.name}\` or \`--from ${signed.name}\``;
  const textual = opened(TEXTUAL) ?? (format ? undefined : named(TEXTUAL, name, READABLE_FORMATS));
  if (textual) return `${unread(textual)}convert it to CSV or JSON, or ${AS_LINES}`;
  if (!format && isYamlMapping(start)) return `is YAML or the like, not a table; ${AS_LINES}`;
  if (!isLog(start)) return undefined;
  if (format) return /^[^\n]*[,;\t|]|^[[{]/.test(start) ? undefined : A_LOG;
  return `${A_LOG}, or set \`format: csv\` if it is a table`;
}

/** A table's title may begin with a time too, but then the lines below it do not. */
function isLog(start: string): boolean {
  const [first, ...rest] = start.trimEnd().split("\n"), kind = LOG_LINE.find((line) => line.test(first));
  return kind !== undefined && (rest.length === 0 || rest.some((line) => kind.test(line)));
}

/** The block above a table may look alike, but then a row follows that has neither a key nor an indent. */
function isYamlMapping(start: string): boolean {
  const lines = start.split("\n").slice(0, -1);
  return lines.length > 1 && /^[\w-]+:\s/.test(start) &&
    lines.every((line) => /^([\w-]+:(\s|$)|- | |#|\r?$)/.test(line));
}
