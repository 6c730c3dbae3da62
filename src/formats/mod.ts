// The registry of formats. format_type.ts says what one is.

import { withoutSecrets } from "../util/paths.ts";
import { csv, tsv } from "./csv/mod.ts";
import type { Reader } from "./format.ts";
import type { FormatType } from "./format_type.ts";
import { json, jsonl } from "./json/mod.ts";
import { LOG_FORMATS } from "./logs/mod.ts";
import { markdown } from "./markdown/mod.ts";
import type { Compression, ReadOptions } from "./options.ts";
import { parquet } from "./parquet/mod.ts";
import { table } from "./table/mod.ts";
import { text } from "./text/mod.ts";
import { xlsx } from "./xlsx/mod.ts";
import { xml } from "./xml/mod.ts";

export const FORMATS: readonly FormatType[] = [
  csv,
  tsv,
  json,
  jsonl,
  text,
  parquet,
  xlsx,
  xml,
  ...LOG_FORMATS,
  table,
  markdown,
];

export const STREAMING_FORMATS: readonly FormatType[] = FORMATS.filter((format) => format.streamingReader);
export const WHOLE_FILE_FORMATS: readonly FormatType[] = FORMATS.filter((format) => format.wholeFileReader);
export const READABLE_FORMATS: readonly FormatType[] = [...STREAMING_FORMATS, ...WHOLE_FILE_FORMATS];
export const WRITABLE_FORMATS: readonly FormatType[] = FORMATS.filter((format) => format.writer);

export function namesOf(formats: readonly FormatType[]): string[] {
  return formats.map(({ name }) => name);
}

/** The name must be that of a format, as option checking ensures. */
export function formatOf(name: string): FormatType {
  return FORMATS.find((format) => format.name === name)!;
}

/** Whether a format is known, and is no text. */
export function isBinary(name: string | undefined): boolean {
  return name !== undefined && !!(formatOf(name).isBinary || formatOf(name).wholeFileReader);
}

/** The format that the options name, or that only one of them can be meant for. */
export function formatOfOptions(options: ReadOptions & { format?: string }): string | undefined {
  return options.format ?? FORMATS.find(({ impliedBy }) => impliedBy && options[impliedBy] !== undefined)?.name;
}

/** For a streaming format. */
export async function readerOf(name: string, options: ReadOptions): Promise<Reader> {
  return (await readerFactoryOf(name))(options);
}

export async function readerFactoryOf(name: string): Promise<(options: ReadOptions) => Reader> {
  const create = await formatOf(name).streamingReader!();
  return (options) => ({ ...create(options), encoding: options.encoding });
}

/** What a file's name says of its contents, as in `data.CSV.gz`. Only the formats in `among` are recognised. */
export function describeName(path: string, among = FORMATS): { format?: string; compression: Compression } {
  const [, extension, suffix] = /(?:\.(\w+))??(?:\.(gz|gzip|zst|zstd))?$/.exec(withoutSecrets(path).toLowerCase())!;
  const compression = suffix === undefined ? "none" : suffix.startsWith("gz") ? "gzip" : "zstd";
  return { format: among.find(({ extensions }) => extensions.includes(extension))?.name, compression };
}

/** The readable format that a `Content-Type` in lower case names. */
export function formatOfMediaType(type: string): string | undefined {
  return READABLE_FORMATS.find(({ mediaType }) => mediaType?.test(type))?.name;
}
