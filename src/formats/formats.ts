import { decodeLeniently } from "../core/bytes.ts";
import { SoharaError } from "../core/errors.ts";
import { isJsonSpace } from "../core/json_read.ts";
import { CsvEncoder } from "./csv/encoder.ts";
import { csvReader } from "./csv/reader.ts";
import type { Encoder, Reader } from "./format.ts";
import { jsonEncoder } from "./json/encoder.ts";
import { jsonReader } from "./json/reader.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "./json/skipper.ts";
import type { Compression, ReadOptions, WriteOptions } from "./options.ts";
import { textEncoder, textReader } from "./text.ts";

export const TEXT_FORMATS = ["csv", "tsv", "json", "jsonl", "text"] as const;
export type TextFormat = typeof TEXT_FORMATS[number];

export function readerOf(format: TextFormat, options: ReadOptions): Reader {
  const { encoding } = options;
  if (format === "csv" || format === "tsv") {
    return { ...csvReader(options, format === "csv" ? ",;\t|" : "\t,;|"), encoding };
  }
  return { ...format === "text" ? textReader : jsonReader(format === "jsonl"), encoding };
}

export async function encoderOf(format: TextFormat | "table", options: WriteOptions): Promise<Encoder> {
  if (format === "table") return new (await import("./table.ts")).TableEncoder(options);
  if (format === "csv" || format === "tsv") return new CsvEncoder(options, format === "csv" ? "," : "\t");
  return format === "text" ? textEncoder : jsonEncoder(format === "json");
}

const FORMAT_BY_EXTENSION = new Map<string, TextFormat>([
  ["csv", "csv"],
  ["tsv", "tsv"],
  ["tab", "tsv"],
  ["json", "json"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["txt", "text"],
  ["log", "text"],
]);

/** What a file's name says of its contents, as in `data.CSV.gz`. */
export function describeName(path: string): { format?: TextFormat; compression: Compression } {
  const [, extension, packing] = /(?:\.(\w+))??(?:\.(gz|zst))?$/.exec(path.toLowerCase())!;
  const compression = packing === "gz" ? "gzip" : packing === "zst" ? "zstd" : "none";
  return { format: FORMAT_BY_EXTENSION.get(extension), compression };
}

export function isParquetName(path: string): boolean {
  return /\.(parquet|parq|pq)(\.gz|\.zst)?$/i.test(path);
}

export function hasBom(bytes: Uint8Array): boolean {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
}

/** Headers such as `[id],[name]`, `[2024];[2025]` and `{key}`, with which no JSON begins. */
const NAME_IN_BRACKETS =
  /^(\[(?!true\b|false\b|null\b|NaN\b|Infinity\b)[\p{L}_#%$][^\]\n]*\]|\[[^\[\]{}",\n]*\] *[^\s\[]|\{[^{}":\n]*\p{L}[^{}":\n]*\})/u;
const MOST_NAME_BYTES = 256;

/** The format of input that has no name, or `undefined` if it is all white space so far. */
export function formatOfContents(head: Uint8Array): TextFormat | undefined {
  const start = head.findIndex((byte) => !isJsonSpace(byte));
  if (start < 0) return undefined;
  if (head[start] !== OPEN_OBJECT && head[start] !== OPEN_ARRAY) return "csv";
  return NAME_IN_BRACKETS.test(decodeLeniently(head, start, start + MOST_NAME_BYTES)) ? "csv" : "json";
}

const NOT_TEXT: [magic: string, problem: string][] = [
  ["\x1f\x8b", "is compressed with gzip; set `compression: gzip`, or give it a name that ends in .gz"],
  ["\x28\xb5\x2f\xfd", "is compressed with zstd; set `compression: zstd`, or give it a name that ends in .zst"],
  ["PK\x03\x04", "is a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"],
  ["\xd0\xcf\x11\xe0", "is an Excel workbook; save the sheet as CSV"],
  ["PAR1\x15", "is Parquet; use `--from parquet` or `format: parquet`, with no other format in the same source"],
  ["BZh91AY&", "is compressed with bzip2; unpack it, as with `bzcat`"],
  ["\xfd7zXZ", "is compressed with xz; unpack it, as with `xzcat`"],
  ["7z\xbc\xaf", "is a 7z archive; unpack it"],
  ["%PDF-", "is a PDF; ask for an export as CSV"],
  ["SQLite format 3\0", "is a SQLite database; read it with a source of the type `sqlite`"],
  ["\xff\xfe\0\0", "is UTF-32, which is not read; save it as UTF-8"],
  ["\xff\xfe", "is not UTF-8 but UTF-16; set `encoding: utf-16le`"],
  ["\xfe\xff", "is not UTF-8 but UTF-16; set `encoding: utf-16be`"],
];

/** Names the cause where input is plainly not text, which would otherwise show as a strange first row. */
export function refuseBinary(name: string, head: Uint8Array): void {
  const opening = String.fromCharCode(...head.subarray(0, 16));
  const problem = NOT_TEXT.find(([magic]) => opening.startsWith(magic))?.[1];
  if (problem) throw new SoharaError(`${name} ${problem}`);
  if (/^(?:[^\0]\0){4}|^(?:\0[^\0]){4}/.test(opening)) {
    throw new SoharaError(`${name} is not UTF-8; if it is UTF-16, set \`encoding\` to utf-16le or utf-16be`);
  }
}
