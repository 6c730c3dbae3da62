import { heap } from "../../../bytes/arena.ts";
import { withPadding } from "../../../bytes/bytes.ts";
import type { StepContext } from "../../../contracts/context.ts";
import type { Piece } from "../../../contracts/source.ts";
import { Batch } from "../../../data/batch.ts";
import { placeOf } from "../../../data/lineage.ts";
import { chunkOf, type Cursor, Decoder } from "../../../formats/blocks/decoder.ts";
import { readBlocks } from "../../../formats/blocks/file_blocks.ts";
import { type Chunk, cutAtLine, LF, type Reader } from "../../../formats/format.ts";
import { describeName, formatOf, readerOf, STREAMING_FORMATS } from "../../../formats/mod.ts";
import type { ReadOptions } from "../../../formats/options.ts";
import { countByte } from "../../../kernels/search.ts";
import { RecordError, SoharaError } from "../../../util/errors.ts";
import { displayPath, reasonOf, unlessMissing } from "../../../util/paths.ts";
import { compare, type Fingerprint, fingerprintOf } from "./fingerprint.ts";
import { contentsOf, endOfLines, isCompressed, type LogFile, logFileOf } from "./log_file.ts";

/** How far one file has been read. It is stored as JSON. */
export interface Progress {
  /** The path under which it is written, or was until it was rotated. */
  name: string;
  /** Where it lies now. */
  file: LogFile;
  fingerprint: Fingerprint;
  cursor: Cursor;
  hasRecords?: boolean;
  /** What its first bytes told. */
  format?: string;
  /** In a transcoded file, reading can begin only at a known line: here, in the file and in the text. */
  anchor?: { byte: number; offset: number; encoding: string };
  /** The records from the cursor up to this position have entered the flow, although their piece has more. */
  entered?: number;
  /** Why it can't be read further. It has been reported. */
  problem?: string;
  /** It is compressed and has been read, and is remembered only so that it is not taken for a new file. */
  isDone?: boolean;
}

export type NewFile = Pick<Progress, "name" | "file" | "fingerprint">;

export interface TailerSettings {
  format?: string;
  options: ReadOptions;
  context: StepContext;
}

const SMALLEST_BLOCK = 2 ** 12, LARGEST_BLOCK = 2 ** 20;
const RETRY_AFTER = 5000;

/** One file that is followed, under whatever name it has come to have. */
export class Tailer {
  /** It has left the folder, and is read through its handle. */
  isAway = false;
  /** Bytes at its end are not yet part of a record. */
  hasRest = false;
  /** When it was last seen to move or to grow. */
  changedAt: number;
  movedAt: number;
  #handle?: Deno.FsFile;
  /** The size and time of the file, and whether its end counted as final, when it was last read through. */
  #read?: string;
  #retryAt = 0;
  /** See `Reader.pause`. */
  #pause = Infinity;
  /** If the last read ended with a whole line: its decoder, and the lines that were kept from that. */
  #undecided?: { decoder: Decoder; lines: Uint8Array };

  /** `id` is never used again, and is the start of its records' positions. */
  constructor(readonly id: number, readonly progress: Progress, readonly settings: TailerSettings) {
    this.changedAt = this.movedAt = this.#now;
  }

  static begin(id: number, found: NewFile, settings: TailerSettings): Tailer {
    return new Tailer(id, { ...found, cursor: { offset: 0, line: 1, state: 0 } }, settings);
  }

  get isRotated(): boolean {
    return this.isAway || this.progress.file.path !== this.progress.name;
  }

  /** Whether the file has changed since it was last read. */
  isBehind({ size, modifiedAt }: LogFile = this.progress.file): boolean {
    return !this.#read?.startsWith(`${size} ${modifiedAt} `);
  }

  /** The file behind its open handle, if that still has what was read. The fingerprint then covers all of it. */
  async heldFile(): Promise<LogFile | undefined> {
    const file = this.#handle && logFileOf(this.progress.file.path, this.#handle.statSync());
    return file && await this.#extendFingerprint(this.#handle!, file) ? file : undefined;
  }

  update(file: LogFile): void {
    const before = this.progress.file;
    if (file.identity !== before.identity) this.close(), this.#read = undefined;
    if (file.path !== before.path) this.movedAt = this.#now;
    if (file.path !== before.path || file.size !== before.size) this.changedAt = this.#now;
    this.progress.file = file;
  }

  close(): void {
    this.#handle?.close();
    this.#handle = undefined;
  }

  /** The records that the file has gained. With `isFinal`, a last line without a line end is one of them. */
  async *read(isFinal: boolean): AsyncGenerator<Piece> {
    const { progress } = this, { file } = progress, isQuiet = this.#now >= this.changedAt + this.#pause;
    const version = `${file.size} ${file.modifiedAt} ${isFinal} ${isQuiet}`;
    if (version === this.#read || progress.isDone || this.#now < this.#retryAt) return;
    try {
      const handle = this.#open();
      if (handle && (file.size === 0 || (yield* this.#readOn(handle, file, isFinal, isQuiet)))) this.#read = version;
    } catch (error) {
      // One bad file must not stop the others. It may yet be mended, or prove readable when more of it has come.
      const problem = error instanceof SoharaError
        ? error.message
        : `can't read ${displayPath(file.path)}: ${reasonOf(error)}`;
      this.#retryAt = this.#now + RETRY_AFTER;
      if (problem !== progress.problem) yield this.#failure(progress.problem = problem);
    }
  }

  /** For a file that is gone: a last record that was waiting for the line after it. */
  rest(): Piece | undefined {
    if (!this.#undecided?.decoder.cursor.dialect) return undefined;
    const { decoder, lines } = this.#undecided,
      piece = decoder.decode(chunkOf(withPadding(lines), lines.length, true), heap);
    return piece && this.#named({ ...piece, rejects: piece.rejects?.map(({ isFatal: _, ...reject }) => reject) });
  }

  get #now(): number {
    return this.settings.context.host.clock.now();
  }

  /** Gives nothing if the file has moved since it was found. */
  #open(): Deno.FsFile | undefined {
    const { path, identity } = this.progress.file;
    this.#handle ??= unlessMissing(() => Deno.openSync(path));
    if (this.#handle && logFileOf(path, this.#handle.statSync()).identity !== identity) this.close();
    return this.#handle;
  }

  async #isIntact(handle: Deno.FsFile, file: LogFile): Promise<boolean> {
    if (isCompressed(file.path)) return true;
    const likeness = await compare(this.progress.fingerprint, await contentsOf(handle, file));
    return likeness === "same" || (likeness === "shorter" && this.isRotated);
  }

  async #extendFingerprint(handle: Deno.FsFile, file: LogFile): Promise<boolean> {
    if (isCompressed(file.path)) return true;
    const fingerprint = await fingerprintOf(await contentsOf(handle, file), file.size);
    if (handle.statSync().size < file.size || !await this.#isIntact(handle, file)) return false;
    this.progress.fingerprint = fingerprint;
    return true;
  }

  /** Gives false if the file was truncated meanwhile. What was read since may be of its new contents, and is dropped. */
  async *#readOn(
    handle: Deno.FsFile,
    file: LogFile,
    isFinal: boolean,
    isQuiet: boolean,
  ): AsyncGenerator<Piece, boolean> {
    if (!await this.#extendFingerprint(handle, file)) return false;
    const { progress, settings: { context } } = this, { anchor } = progress, isPacked = isCompressed(file.path);
    const start = isPacked ? undefined : anchor, name = displayPath(file.path);
    const options = { ...this.settings.options, ...start && { encoding: start.encoding } };
    const size = isFinal ? file.size : this.#readableSize(handle, file, options);
    const input = await contentsOf(handle, { ...file, size }, start?.byte, options.encoding);
    const unread = isPacked ? Infinity : size - (start?.byte ?? progress.cursor.offset);
    const note = (message: string) => context.log("info", message);
    const blocks = readBlocks(input, {
      name,
      options,
      note,
      format: this.settings.format ?? progress.format ?? describeName(progress.name, STREAMING_FORMATS).format,
      from: progress.cursor.offset - (start?.offset ?? 0),
      blockBytes: Math.min(Math.max(unread + 1, SMALLEST_BLOCK), LARGEST_BLOCK),
      arena: () => heap,
    });
    let decoder: Decoder | undefined;
    this.#undecided = undefined;
    for await (const block of blocks) {
      if (!await this.#isIntact(handle, file)) return false;
      if (formatOf(block.format).translator) {
        throw new SoharaError(`${name} is not read line by line, so it can't be followed`);
      }
      const origin = { source: context.step.id, position: 0, timestamp: this.#now, file: name };
      decoder ??= new Decoder(await readerFor(block.format, options), origin, note, { ...progress.cursor });
      decoder.origin.timestamp = origin.timestamp;
      const isOpen = block.isLast && !isFinal;
      const bytes = block.bytes.subarray(0, block.length), lines = isOpen ? bytes.subarray(0, cutAtLine(bytes)) : bytes;
      const isWhole = lines.length === bytes.length && size === file.size, { reader } = decoder;
      // The last of a log's records of several lines may go on.
      const length = isOpen && reader.pause && !(isQuiet && isWhole) ? reader.cutter(lines)(lines) : lines.length;
      this.#pause = reader.pause ?? Infinity;
      if (isOpen && isWhole) this.#undecided = { decoder, lines: lines.slice(length) };
      const piece = decoder.decode(chunkOf(block.bytes, length, block.isLast && isFinal, isOpen), heap);
      const { offset } = decoder.cursor, { encoding } = block;
      const isThrough = block.isLast && offset >= (start?.offset ?? 0) + block.offset + block.length;
      this.hasRest = !isThrough || size < file.size;
      if (!piece) continue;
      progress.format = block.format;
      if (block.isLast && isPacked) progress.isDone = true;
      yield* this.#advance(
        piece,
        decoder.cursor,
        isThrough && encoding && !isPacked ? { byte: size, offset, encoding } : anchor,
      );
    }
    return true;
  }

  #readableSize(handle: Deno.FsFile, { size }: LogFile, { encoding }: ReadOptions): number {
    const isUtf16 = /^(\xff\xfe|\xfe\xff)/.test(atob(this.progress.fingerprint.first)) ||
      !!encoding?.startsWith("utf-16");
    return isUtf16 || encoding ? endOfLines(handle, size, isUtf16) : size;
  }

  /** The progress is stored as the records enter the pipeline, so a checkpoint has it together with just those. */
  *#advance(decoded: Piece, cursor: Cursor, anchor: Progress["anchor"]): Generator<Piece> {
    const { progress } = this, before = { ...progress, isDone: false }, { entered = -1 } = progress;
    const fatal = decoded.rejects?.find(({ isFatal }) => isFatal);
    const batch = entered < 0 ? decoded.batch : decoded.batch.where((row) => positionOf(decoded.batch, row) > entered);
    const rejects = (decoded.rejects ?? []).filter((each) => each !== fatal && +each.provenance.position > entered);
    let left = batch.size + rejects.length, rejected = 0;
    progress.cursor = { ...cursor };
    progress.anchor = anchor;
    progress.hasRecords ||= left > 0;
    if (entered < cursor.offset) progress.entered = undefined;
    if (left > 0) progress.problem = undefined;
    const after = { ...progress };
    if (left > 0) {
      yield {
        ...this.#named({ batch, rejects }),
        onEntry: (part, partRejects = []) => {
          if ((left -= part.size + partRejects.length) === 0) return this.store(after);
          const last = part.size > 0 ? positionOf(batch, part.rows[part.size - 1]) : -1;
          const lastReject = rejects[(rejected += partRejects.length) - 1]?.provenance.position ?? -1;
          this.store({ ...before, hasRecords: true, entered: Math.max(last, +lastReject) });
        },
      };
    }
    if (fatal) throw new SoharaError(`${placeOf(fatal.provenance)}: ${fatal.error.message}`);
  }

  store(progress: Progress): void {
    this.settings.context.state.set(String(this.id), JSON.stringify(progress));
  }

  /** Positions sort as texts, so the offset has a fixed width. */
  #named({ batch, rejects = [] }: Piece): Piece {
    const named = <T extends { position: number | string }>(provenance: T): T => {
      return { ...provenance, position: `${this.id}-${String(provenance.position).padStart(12, "0")}` };
    };
    return {
      batch: batch.withLineage((row) => named(batch.lineage(row))),
      rejects: rejects.map((reject) => ({ ...reject, provenance: named(reject.provenance) })),
    };
  }

  #failure(problem: string): Piece {
    const progress = { ...this.progress }, source = this.settings.context.step.id;
    const provenance = { source, position: progress.cursor.offset, timestamp: this.#now };
    const rejects = [{ error: new RecordError(problem), raw: "", provenance, beforeRow: 0 }];
    return { ...this.#named({ batch: Batch.of([], () => provenance), rejects }), onEntry: () => this.store(progress) };
  }
}

/** On a pipe, a table that may begin with a title waits for 30 rows. A log may take days to get so many. */
async function readerFor(format: string, options: ReadOptions): Promise<Reader> {
  const reader = await readerOf(format, options);
  if (!formatOf(format).isDelimited) return reader;
  const hasRow = ({ bytes, start, end }: Chunk) => countByte(bytes, start, end, LF) > 1 + (options.skip_rows ?? 0);
  const settle = (chunk: Chunk) =>
    chunk.isStalled && hasRow(chunk) ? reader.head({ ...chunk, isLast: true }) : undefined;
  return { ...reader, head: (chunk) => reader.head(chunk) ?? settle(chunk) };
}

function positionOf(batch: Batch, row: number): number {
  return batch.lineage(row).position as number;
}
