import { decodeLeniently } from "../bytes/bytes.ts";
import { isJsonSpace } from "../data/json_read.ts";
import { CsvEncoder } from "./csv/encoder.ts";
import { csvReader } from "./csv/reader.ts";
import type { Encoder, Reader } from "./format.ts";
import { jsonEncoder } from "./json/encoder.ts";
import { jsonReader } from "./json/reader.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "./json/skipper.ts";
import type { Compression, ReadOptions, WriteOptions } from "./options.ts";
import { OutputColumns } from "./rows/output_columns.ts";
import { textEncoder, textReader } from "./text/mod.ts";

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
  if (format === "table") return new (await import("./table/mod.ts")).TableEncoder(options);
  if (format === "csv" || format === "tsv") return new CsvEncoder(options, format === "csv" ? "," : "\t");
  const encoder = format === "text" ? textEncoder : jsonEncoder(format === "json");
  return options.columns ? keepingOnly(options.columns, encoder) : encoder;
}

/** For the formats that have no header. */
function keepingOnly(names: string[], encoder: Encoder): Encoder {
  const chosen = new OutputColumns(names);
  return {
    ...encoder,
    encode(given, report) {
      const { batch, columns } = chosen.fit(given, report);
      return encoder.encode(batch.project(new Map(columns.map((column, i) => [names[i], column]))), report);
    },
  };
}

const FORMAT_BY_EXTENSION = new Map<string, TextFormat>([
  ["csv", "csv"],
  ["tsv", "tsv"],
  ["tab", "tsv"],
  ["json", "json"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["jsonlines", "jsonl"],
  ["txt", "text"],
  ["log", "text"],
]);

/** What a file's name says of its contents, as in `data.CSV.gz`. */
export function describeName(path: string): { format?: TextFormat; compression: Compression } {
  const [, extension, packing] = /(?:\.(\w+))??(?:\.(gz|gzip|zst|zstd))?$/.exec(path.toLowerCase())!;
  const compression = packing === undefined ? "none" : packing.startsWith("gz") ? "gzip" : "zstd";
  return { format: FORMAT_BY_EXTENSION.get(extension), compression };
}

export function isParquetName(path: string): boolean {
  return /\.(parquet|parq|pq)(\.(gz|gzip|zst|zstd))?$/i.test(path);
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
