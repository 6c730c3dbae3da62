import { freeIfLast } from "../../bytes/bytes.ts";
import type { ByteInput, RandomAccessFile } from "../../contracts/storage.ts";
import { ChunkedInput } from "../../storage/chunked_input.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Input } from "../blocks/input.ts";
import { unpacked } from "../blocks/packing.ts";
import { TooLargeUnpacked, unpackedLimit } from "../blocks/too_large.ts";
import { describeName, READABLE_FORMATS } from "../mod.ts";
import type { ReadOptions } from "../options.ts";
import { zipEntries, type ZipEntry } from "./reader.ts";
import { type Choice, selectEntries } from "./selection.ts";

export interface ArchiveReading extends Choice {
  options: ReadOptions;
  /** How large it came, if that was compressed once more. */
  packedSize?: number;
}

/** The files to read in a zip archive, which is refused here if any of them can't be unpacked. */
export async function inputsIn(file: RandomAccessFile, reading: ArchiveReading): Promise<Input[]> {
  const { name: archive, within, options: { compression, encoding, maxBytes } } = reading;
  const all = await zipEntries(file, archive, encoding);
  if (!within && all.some(({ name }) => name === "[Content_Types].xml")) {
    throw new SoharaError(
      `${archive} is an Office document; if it is a workbook, save it under a name that ends in .xlsx`,
    );
  }
  const entries = await selectEntries(all, reading);
  for (const entry of entries) entry.check();
  // An entry that gives more than its stated size fails, so the stated sizes can be trusted.
  const total = entries.reduce((sum, { size }) => sum + size, 0);
  const limit = maxBytes ?? unpackedLimit(reading.packedSize || file.size);
  if (total > limit) throw new TooLargeUnpacked(archive, limit, maxBytes === undefined);
  return entries.map((entry) => {
    const name = `${archive}/${entry.name}`, format = reading.format ?? describeName(name, READABLE_FORMATS).format;
    // Entries that are compressed themselves share the limit.
    const unpacking = { name, compression, format, maxBytes: Math.ceil(limit * entry.size / (total || 1)) };
    return { name, size: entry.size, format, encoding, open: () => unpacked(inputOf(entry), unpacking) };
  });
}

function inputOf(entry: ZipEntry): ByteInput {
  const chunks = entry.chunks();
  const stored = { size: entry.size, consumed: 0, close: () => void chunks.return(undefined).catch(() => {}) };
  let chunk: Uint8Array | undefined;
  return new ChunkedInput(async () => {
    if (chunk) freeIfLast(chunk);
    chunk = (await chunks.next()).value;
    stored.consumed += chunk?.length ?? 0;
    return chunk;
  }, stored);
}
