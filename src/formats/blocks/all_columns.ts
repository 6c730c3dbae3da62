import { heap } from "../../bytes/arena.ts";
import { SoharaError } from "../../util/errors.ts";
import { looseName } from "../../util/suggest.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { pooled } from "../csv/inference.ts";
import type { CsvColumn } from "../csv/typing.ts";
import { formatOf, readerOf } from "../mod.ts";
import type { ReadOptions } from "../options.ts";
import { chunkOf } from "./decoder.ts";
import { readFirstBlock } from "./file_blocks.ts";
import { type Input, openText } from "./input.ts";

/** Enough for a header and the rows by which it is found. */
const HEAD_BYTES = 2 ** 15;
/** Typing a head costs far more than comparing it with a known header. */
const MOST_TYPED_FILES = 16;

/**
 * The columns that the CSV files among several inputs have, in the order in which they first come, and the types that
 * they share. With them, the first record already has every column, so neither a step nor an output depends on the order
 * of the files. The `added` ones come last, and are those that the caller will fill in.
 */
export async function allColumnsOf(
  files: Input[],
  options: ReadOptions,
  added: string[] = [],
): Promise<CsvColumn[]> {
  const all = new Map<string, CsvColumn>(), known = new Set<string>();
  for (const [index, file] of files.length > 1 && !options.columns ? files.entries() : []) {
    const infer = options.infer !== false && index < MOST_TYPED_FILES;
    for (const column of await columnsOf(file, { ...options, infer }, known)) {
      const key = looseName(column.name!), before = all.get(key);
      if (infer || !before) all.set(key, before ? pooled(before, column) : column);
    }
  }
  for (const name of added) all.getOrInsert(looseName(name), { name, type: "unknown" });
  return [...all.values()];
}

/** Adds the file's header to the `known` ones. If it was among them and no types are wanted, this gives nothing. */
async function columnsOf(file: Input, given: ReadOptions, known: Set<string>): Promise<CsvColumn[]> {
  const { name, size, format, encoding } = file;
  if (file.isPipe || (format && !formatOf(format).isDelimited)) return [];
  const options = { ...given, encoding, types: undefined, extra_rows: given.extra_rows ?? "skip" } as const;
  let input;
  try {
    const opened = await openText(file);
    input = opened.input;
    // In UTF-8, text of any encoding takes at most three times as much.
    const blockBytes = opened.compression === "none" && size > 0 ? Math.min(HEAD_BYTES, 4 * size) : HEAD_BYTES;
    const wanted = { name, format, options, from: 0, arena: () => heap, blockBytes };
    const block = await readFirstBlock(input, wanted);
    if (!formatOf(block.format).isDelimited) return [];
    const upTo = (end: number) => `${block.format} ${block.bytes.subarray(0, end).toBase64()}`;
    const firstLine = block.bytes.indexOf(0x0a) + 1;
    if (!options.infer && known.has(upTo(firstLine))) return [];
    const head = (await readerOf(block.format, options)).head(chunkOf(block.bytes, block.length, true))!;
    if (head.end >= block.length && !block.isLast) return [];
    if (head.end === firstLine) known.add(upTo(firstLine));
    return (head.dialect as CsvDialect).columns.filter(({ name }) => name !== null);
  } catch (error) {
    // The error is reported when the file is read.
    if (error instanceof SoharaError) return [];
    throw error;
  } finally {
    input?.close();
  }
}
