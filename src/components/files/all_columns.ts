import { heap } from "../../core/arena.ts";
import { SoharaError } from "../../core/errors.ts";
import { looseName } from "../../core/suggest.ts";
import { openInput } from "../../formats/byte_input.ts";
import type { CsvDialect } from "../../formats/csv/dialect.ts";
import { chunkOf } from "../../formats/decoder.ts";
import { readBlocks } from "../../formats/file_blocks.ts";
import { describeName, readerOf, type TextFormat } from "../../formats/formats.ts";
import type { ReadOptions } from "../../formats/options.ts";
import type { InputFile } from "./input_list.ts";

/** Enough for a header and the rows by which it is found. */
const HEAD_BYTES = 2 ** 15;

/**
 * The names that the CSV files among several inputs have, in the order in which they first come. With them, the first
 * record already has every column, so neither a step nor an output depends on the order of the files.
 */
export async function allColumnsOf(
  files: InputFile[],
  format: TextFormat | undefined,
  options: ReadOptions,
): Promise<string[] | undefined> {
  if (options.columns) return undefined;
  const names = new Map<string, string>(), known = new Set<string>();
  for (const file of files) {
    for (const name of await columnsOf(file, format, options, known)) names.getOrInsert(looseName(name), name);
  }
  return [...names.values()];
}

/** Nothing for a file that begins with one of the `known` headers, to which its own is added. */
async function columnsOf(
  { path, name, size }: InputFile,
  given: TextFormat | undefined,
  sourceOptions: ReadOptions,
  known: Set<string>,
): Promise<string[]> {
  const named = describeName(path), format = given ?? named.format;
  // A pipe can't be read twice.
  if (size === 0 || (format && format !== "csv" && format !== "tsv")) return [];
  const options = { ...sourceOptions, infer: false, types: undefined, extra_rows: "keep" } as const;
  let input;
  try {
    input = await openInput(path, name, options.compression ?? named.compression, options.encoding);
    const wanted = { name, format, options, from: 0, arena: () => heap, blockBytes: HEAD_BYTES };
    const { value: block } = await readBlocks(input, wanted).next();
    if (block.format !== "csv" && block.format !== "tsv") return [];
    const upTo = (end: number) => `${block.format} ${block.bytes.subarray(0, end).toBase64()}`;
    const firstLine = block.bytes.indexOf(0x0a) + 1;
    if (known.has(upTo(firstLine))) return [];
    const head = readerOf(block.format, options).head(chunkOf(block.bytes, block.length, true))!;
    if (head.end >= block.length && !block.isLast) return [];
    if (head.end === firstLine) known.add(upTo(firstLine));
    return (head.dialect as CsvDialect).columns.flatMap((column) => column.name ?? []);
  } catch (error) {
    // The file's fault is reported in its turn.
    if (error instanceof SoharaError) return [];
    throw error;
  } finally {
    input?.close();
  }
}
