import { crc32, inflateRawSync } from "node:zlib";
import type { RandomAccessFile } from "../../contracts/storage.ts";
import { readRange } from "../../storage/streams.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { ERR_SPLIT_ZIP_FILE, type FileEntry, Reader, ZipReader } from "./library.ts";

/** What one file in an archive may come to. */
export const MAX_UNPACKED_BYTES = 64 * 2 ** 30;
/** The list of an archive's files is held in memory. This is enough for some 200,000 of them. */
const MAX_DIRECTORY_BYTES = 2 ** 25;

/** For an entry up to this size, setting up streams would take longer than unpacking it. */
const SMALL_ENTRY_BYTES = 2 ** 17;

const STORED = 0, DEFLATED = 8;

export interface ZipEntry {
  /** Its path in the archive, with forward slashes. */
  name: string;
  /** Once unpacked. An entry that gives more or less than this is damaged. */
  size: number;
  /** Throws if it is of a kind that can't be unpacked. */
  check(): void;
  /** Unpacks it. Its checksum is tested at the end, so a chunk may be wrong if an error follows. */
  chunks(): AsyncGenerator<Uint8Array>;
}

/**
 * The files in a zip archive, in its order and without folders or links. `name` is for messages, and `encoding` is that
 * of the files' text.
 */
export async function zipEntries(file: RandomAccessFile, name: string, encoding?: string): Promise<ZipEntry[]> {
  const reader = new ZipReader(new RangeReader(file, name), {
    checkCrc32: true,
    // Nothing is extracted, so no name can do harm.
    filenameValidation: "tolerant",
    decodeText: (bytes, assumed) => assumed === "cp437" ? legacyName(bytes, encoding) : undefined,
  });
  const entries = await reader.getEntries().catch((error) => Promise.reject(damaged(name, error)));
  return entries.filter((entry): entry is FileEntry => !entry.directory && !entry.symlink).map((entry) => ({
    // macOS writes accents apart from their letters.
    name: entry.filename.replaceAll("\\", "/").replace(/^(\.?\/)+/, "").normalize(),
    size: entry.uncompressedSize,
    check: () => check(entry, name),
    chunks: () => unpack(entry, file, name),
  }));
}

/** Windows writes names that are not UTF-8 in a code page that goes with that of its text. The library knows only 437. */
function legacyName(bytes: Uint8Array, encoding = ""): string | undefined {
  const page = encoding === "windows-1251" ? "ibm866" : /^(gb|big5|shift_jis|euc-|ibm866)/.test(encoding) && encoding;
  return page ? new TextDecoder(page).decode(bytes) : undefined;
}

function check(entry: FileEntry, archive: string): void {
  const problem = problemOf(entry);
  if (problem) throw new SoharaError(`${entry.filename} in ${archive} ${problem}`);
}

async function* unpack(entry: FileEntry, file: RandomAccessFile, archive: string): AsyncGenerator<Uint8Array> {
  check(entry, archive);
  if (Math.max(entry.compressedSize, entry.uncompressedSize) <= SMALL_ENTRY_BYTES) {
    return yield await unpackAtOnce(entry, file).catch((error) => Promise.reject(damaged(archive, error)));
  }
  let fail: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void (fail = (error) => controller.error(error)),
  });
  // Some errors come before the library has taken hold of the stream.
  const unpacking = entry.getData(writable).catch((error) => fail(error));
  try {
    yield* readable;
  } catch (error) {
    throw damaged(archive, error);
  } finally {
    await unpacking;
  }
}

async function unpackAtOnce(entry: FileEntry, file: RandomAccessFile): Promise<Uint8Array> {
  // This reads and checks the entry's header, and no more.
  await entry.getData(new WritableStream(), { checkOverlappingEntryOnly: true });
  const start = entry.localDirectory!.dataOffset!, size = entry.uncompressedSize;
  const packed = await readRange(file, { start, end: start + entry.compressedSize });
  const isStored = entry.compressionMethod === STORED || packed.length === 0;
  const bytes = isStored ? packed : new Uint8Array(inflateRawSync(packed, { maxOutputLength: size + 1 }));
  if (bytes.length !== size || crc32(bytes) !== entry.crc32) throw new Error("a file's size or checksum is wrong");
  return bytes;
}

function problemOf({ encrypted, compressionMethod, uncompressedSize }: FileEntry): string | undefined {
  if (encrypted) return "is encrypted; unpack it with its password first";
  if (compressionMethod !== STORED && compressionMethod !== DEFLATED) {
    return "is packed by another method than Deflate; unpack it first";
  }
  if (uncompressedSize <= MAX_UNPACKED_BYTES) return undefined;
  return `unpacks to more than the limit of ${MAX_UNPACKED_BYTES / 2 ** 30} GiB; unpack it first`;
}

/** The storage's own errors stay as they are. */
function damaged(name: string, cause: unknown): SoharaError {
  if (cause instanceof SoharaError) return cause;
  if (messageOf(cause) === ERR_SPLIT_ZIP_FILE) {
    return new SoharaError(`${name} is one part of a split archive; join the parts first, as with \`zip -s 0\``);
  }
  return new SoharaError(`${name} is cut short or damaged (${messageOf(cause)}); get a new copy`, { cause });
}

class RangeReader extends Reader<RandomAccessFile> {
  constructor(readonly file: RandomAccessFile, readonly name: string) {
    super(file);
    this.size = file.size;
  }

  override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
    const range = this.#within(start, length);
    if (range.end - range.start > MAX_DIRECTORY_BYTES) {
      const limit = MAX_DIRECTORY_BYTES / 2 ** 20;
      throw new SoharaError(`the list of files in ${this.name} is over the limit of ${limit} MiB; unpack it first`);
    }
    return await readRange(this.file, range);
  }

  /** One range for a whole entry, which a remote storage can fetch ahead. */
  override createReadable({ offset = 0, size = this.size } = {}): ReadableStream<Uint8Array> {
    return ReadableStream.from(this.file.stream(this.#within(offset, size)));
  }

  #within(start: number, length: number): { start: number; end: number } {
    return { start: Math.min(start, this.size), end: Math.min(start + length, this.size) };
  }
}
