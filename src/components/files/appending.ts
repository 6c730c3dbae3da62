import { heap } from "../../core/arena.ts";
import { SoharaError } from "../../core/errors.ts";
import { isJsonSpace } from "../../core/json_read.ts";
import { displayPath } from "../../core/paths.ts";
import { openInput } from "../../formats/byte_input.ts";
import type { CsvHeader } from "../../formats/csv/encoder.ts";
import { readHead } from "../../formats/csv/head.ts";
import { chunkOf } from "../../formats/decoder.ts";
import { readBlocks } from "../../formats/file_blocks.ts";
import { LF } from "../../formats/format.ts";
import type { Compression, WriteOptions } from "../../formats/options.ts";
import { statIfExists } from "./destination.ts";

/** How to carry on an existing file. */
export interface Continuation {
  /** How many of its bytes stay. */
  keep: number;
  /** What stays has records or a header, so the output does not begin anew. */
  hasBegun: boolean;
  /** Its last line has no line end. */
  isOpen: boolean;
  /** For CSV, what its header says. */
  header?: CsvHeader;
}

const TAIL_BYTES = 4096;

/** `undefined` where there is nothing to carry on. */
export async function continuationOf(
  path: string,
  format: string,
  compression: Compression,
  options: WriteOptions,
): Promise<Continuation | undefined> {
  const stat = path === "-" ? undefined : statIfExists(path);
  if (!stat?.isFile) return undefined;
  if (stat.size === 0) return { keep: 0, hasBegun: false, isOpen: false };
  const tail = compression === "none" ? readTail(path, stat.size) : undefined;
  if (format === "json") return continueArray(path, stat.size, tail);
  const hasHeader = (format === "csv" || format === "tsv") && options.header !== false;
  return {
    keep: stat.size,
    hasBegun: true,
    isOpen: !!tail && tail.at(-1) !== LF,
    header: hasHeader ? await readHeader(path, format, compression, options.delimiter) : undefined,
  };
}

function readTail(path: string, size: number): Uint8Array {
  using file = Deno.openSync(path);
  const tail = new Uint8Array(Math.min(size, TAIL_BYTES));
  file.seekSync(-tail.length, Deno.SeekMode.End);
  return tail.subarray(0, file.readSync(tail) ?? 0);
}

function continueArray(path: string, size: number, tail: Uint8Array | undefined): Continuation {
  const lastOf = (bytes: Uint8Array) => bytes.findLastIndex((byte) => !isJsonSpace(byte));
  if (!tail || tail[lastOf(tail)] !== 0x5d) {
    throw new SoharaError(`can't append to ${displayPath(path)}, which is no plain JSON array; use JSON Lines instead`);
  }
  const last = lastOf(tail.subarray(0, lastOf(tail)));
  const hasBegun = tail[last] !== 0x5b;
  return { keep: size - tail.length + last + (hasBegun ? 1 : 0), hasBegun, isOpen: false };
}

async function readHeader(
  path: string,
  format: "csv" | "tsv",
  compression: Compression,
  delimiter: string | undefined,
): Promise<CsvHeader> {
  const name = displayPath(path), options = { delimiter, infer: false };
  const input = await openInput(path, name, compression);
  try {
    const { value: block } = await readBlocks(input, { name, format, options, from: 0, arena: () => heap }).next();
    const { dialect } = readHead(chunkOf(block.bytes, block.length, true), options, format === "csv" ? ",;\t|" : "\t")!;
    const columns = dialect.columns.map(({ name }, index) => name ?? `column_${index + 1}`);
    return { columns, delimiter: String.fromCharCode(dialect.delimiter) };
  } finally {
    input.close();
  }
}
