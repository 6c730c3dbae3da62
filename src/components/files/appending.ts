import { heap } from "../../bytes/arena.ts";
import { decodeLeniently } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import { isJsonSpace } from "../../data/json_read.ts";
import { displayPath } from "../../util/paths.ts";
import { asUtf8, openInput } from "../../formats/blocks/byte_input.ts";
import type { CsvDialect } from "../../formats/csv/dialect.ts";
import type { CsvHeader } from "../../formats/csv/encoder.ts";
import { chunkOf } from "../../formats/blocks/decoder.ts";
import { readBlocks } from "../../formats/blocks/file_blocks.ts";
import { LF } from "../../formats/format.ts";
import { readerOf } from "../../formats/mod.ts";
import type { Compression } from "../../formats/options.ts";
import { writeAll } from "../../formats/file_bytes.ts";
import type { WriterSettings } from "./file_writer.ts";

const TAIL_BYTES = 4096, COPY_BYTES = 2 ** 20;

/** The header under which records are added to a file that is not empty, if its format has one. */
export async function existingHeader(path: string, settings: WriterSettings): Promise<CsvHeader | undefined> {
  const { format, compression, delimiter } = settings;
  const name = displayPath(path);
  if (compression === "none") checkEncoding(path);
  if (format !== "csv" && format !== "tsv") return undefined;
  const options = {
    // Without a header, the sink's delimiter is all that is known of the file.
    delimiter: delimiter ?? (settings.header === false ? format === "csv" ? "," : "\t" : undefined),
    header: settings.header !== false,
    encoding: "utf-8",
    extra_rows: "keep",
  } as const;
  const input = await openInput(path, name, compression);
  try {
    const { value: block } = await readBlocks(input, { name, format, options, from: 0, arena: () => heap }).next();
    const dialectWith = (skip_rows?: number) =>
      readerOf(format, { ...options, skip_rows }).head(chunkOf(block.bytes, block.length, true))!.dialect as CsvDialect;
    let dialect;
    try {
      dialect = dialectWith();
    } catch {
      // Where a title is in doubt, the file is taken to be as a sink writes it.
      dialect = dialectWith(0);
    }
    const columns = dialect.columns.map(({ name }, index) => name ?? `column_${index + 1}`);
    // Whole numbers are read with a point too, but allow either mark.
    const hasPoints = /\d\.\d/.test(decodeLeniently(block.bytes, 0, block.length));
    const marks = dialect.columns.map(({ type, notation = "point" }) =>
      notation === "comma" || (notation === "point" && type === "number" && hasPoints) ? notation : null
    );
    return { columns, delimiter: String.fromCharCode(dialect.delimiter), marks };
  } finally {
    input.close();
  }
}

/** Records are written in UTF-8, which has neither of the bytes that the mark of UTF-16 begins with. */
function checkEncoding(path: string): void {
  using file = Deno.openSync(path);
  const first = new Uint8Array(1);
  file.readSync(first);
  if (first[0] < 0xfe) return;
  throw new SoharaError(
    `can't append to ${displayPath(path)}, which is UTF-16; save it as UTF-8, or write another file`,
  );
}

/** Whether the last line has no line end, so that a record would run into it. A compressed file is read through. */
export async function lacksLineEnd(path: string, compression: Compression): Promise<boolean> {
  if (compression === "none") return readTail(path).tail.at(-1) !== LF;
  let last = LF;
  for await (const bytes of await asUtf8(Deno.openSync(path).readable, displayPath(path), compression, "utf-8")) {
    last = bytes.at(-1) ?? last;
  }
  return last !== LF;
}

/** Copies a JSON array to `copy` up to the end of its last item, or leaves that empty if it has none. */
export async function continueArray(
  path: string,
  copy: string,
  compression: Compression,
): Promise<{ length: number; hasItems: boolean }> {
  await Deno.writeFile(copy, await asUtf8(Deno.openSync(path).readable, displayPath(path), compression, "utf-8"));
  const { tail, start } = readTail(copy);
  const lastOf = (bytes: Uint8Array) => bytes.findLastIndex((byte) => !isJsonSpace(byte));
  if (tail[lastOf(tail)] !== 0x5d) {
    throw new SoharaError(`can't append to ${displayPath(path)}, which is no JSON array; use JSON Lines instead`);
  }
  const last = lastOf(tail.subarray(0, lastOf(tail)));
  const hasItems = tail[last] !== 0x5b, length = hasItems ? start + last + 1 : 0;
  Deno.truncateSync(copy, length);
  return { length, hasItems };
}

/**
 * Adds one file to another, all or nothing. `triedAt` is where a killed run may have begun to: what it added counts,
 * and nothing that someone else has added since is lost.
 */
export async function appendFile(path: string, targetPath: string, triedAt?: number): Promise<void> {
  using source = Deno.openSync(path), target = Deno.openSync(targetPath, { read: true, append: true });
  const { size } = target.statSync(), buffer = new Uint8Array(COPY_BYTES);
  source.seekSync(triedAt === undefined ? 0 : addedBefore(source, target, triedAt), Deno.SeekMode.Start);
  try {
    for (let count; (count = await source.read(buffer)) !== null;) writeAll(target, buffer.subarray(0, count));
  } catch (error) {
    Deno.truncateSync(targetPath, size);
    throw error;
  }
}

/** How much of `source` stands in `target` from `offset` on, where they agree until one of them ends. Otherwise 0. */
export function addedBefore(source: Deno.FsFile, target: Deno.FsFile, offset: number): number {
  const ours = new Uint8Array(COPY_BYTES), theirs = new Uint8Array(COPY_BYTES);
  for (let at = 0;;) {
    source.seekSync(at, Deno.SeekMode.Start);
    target.seekSync(offset + at, Deno.SeekMode.Start);
    const count = Math.min(source.readSync(ours) ?? 0, target.readSync(theirs) ?? 0);
    if (count === 0) return at;
    for (let index = 0; index < count; index++) if (ours[index] !== theirs[index]) return 0;
    at += count;
  }
}

function readTail(path: string): { tail: Uint8Array; start: number } {
  using file = Deno.openSync(path);
  const tail = new Uint8Array(TAIL_BYTES);
  const start = file.seekSync(Math.max(file.statSync().size - TAIL_BYTES, 0), Deno.SeekMode.Start);
  return { tail: tail.subarray(0, file.readSync(tail) ?? 0), start };
}
