import { crc32, inflateRawSync } from "node:zlib";
import { viewOf } from "../../bytes/bytes.ts";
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
/** The fixed part of what stands before each file's bytes. Its name and extra fields follow. */
const HEADER = { bytes: 30, signature: 0x04034b50, nameLengthAt: 26, extraLengthAt: 28 };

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
  const entries: ZipEntry[] = [];
  try {
    for await (const entry of reader.getEntriesGenerator()) {
      if (!entry.directory && !entry.symlink) entries.push(entryOf(entry, file, name));
    }
  } catch (error) {
    throw damaged(name, error);
  }
  return entries;
}

/** The library's entry takes many kilobytes, so only that of a large file is kept. */
function entryOf(entry: FileEntry, file: RandomAccessFile, archive: string): ZipEntry {
  const { filename, offset, compressedSize, uncompressedSize: size, compressionMethod, crc32 } = entry;
  const stored = { offset, compressedSize, uncompressedSize: size, compressionMethod, crc32 };
  const problem = problemOf(entry), large = Math.max(compressedSize, size) > SMALL_ENTRY_BYTES ? entry : undefined;
  const check = () => {
    if (problem) throw new SoharaError(`${filename} in ${archive} ${problem}`);
  };
  return {
    // macOS writes accents apart from their letters.
    name: filename.replaceAll("\\", "/").replace(/^(\.?\/)+/, "").normalize(),
    size,
    check,
    async *chunks() {
      check();
      try {
        if (large) yield* unpackInChunks(large);
        else yield await unpackAtOnce(stored, file);
      } catch (error) {
        throw damaged(archive, error);
      }
    },
  };
}

/** Windows writes names that are not UTF-8 in a code page that goes with that of its text. The library knows only 437. */
function legacyName(bytes: Uint8Array, encoding = ""): string | undefined {
  const page = encoding === "windows-1251" ? "ibm866" : /^(gb|big5|shift_jis|euc-|ibm866)/.test(encoding) && encoding;
  return page ? new TextDecoder(page).decode(bytes) : undefined;
}

async function* unpackInChunks(entry: FileEntry): AsyncGenerator<Uint8Array> {
  let fail: (error: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void (fail = (error) => controller.error(error)),
  });
  // Some errors come before the library has taken hold of the stream.
  const unpacking = entry.getData(writable).catch((error) => fail(error));
  try {
    yield* readable;
  } finally {
    await unpacking;
  }
}

async function unpackAtOnce(
  entry: Pick<FileEntry, "offset" | "compressedSize" | "uncompressedSize" | "compressionMethod" | "crc32">,
  file: RandomAccessFile,
): Promise<Uint8Array> {
  const read = (start: number, length: number) => {
    if (start + length > file.size) throw new Error("a file lies beyond its end");
    return readRange(file, { start, end: start + length });
  };
  const { offset, uncompressedSize: size } = entry, header = viewOf(await read(offset, HEADER.bytes));
  if (header.getUint32(0, true) !== HEADER.signature) throw new Error("a file's header is missing");
  const start = offset + HEADER.bytes + header.getUint16(HEADER.nameLengthAt, true) +
    header.getUint16(HEADER.extraLengthAt, true);
  const packed = await read(start, entry.compressedSize);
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
