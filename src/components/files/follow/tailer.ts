import { heap } from "../../../bytes/arena.ts";
import { withPadding } from "../../../bytes/bytes.ts";
import type { StepContext } from "../../../contracts/context.ts";
import type { Piece } from "../../../contracts/source.ts";
import { Batch } from "../../../data/batch.ts";
import { placeOf } from "../../../data/lineage.ts";
import { chunkOf, type Cursor, Decoder } from "../../../formats/blocks/decoder.ts";
import { type BlockOptions, readBlocks, readFirstBlock } from "../../../formats/blocks/file_blocks.ts";
import { cutAtLine } from "../../../formats/format.ts";
import { describeName, formatOf, STREAMING_FORMATS } from "../../../formats/mod.ts";
import type { ReadOptions } from "../../../formats/options.ts";
import { RecordError, SoharaError } from "../../../util/errors.ts";
import { displayPath, reasonOf, unlessMissing } from "../../../util/paths.ts";
import { looseName } from "../../../util/suggest.ts";
import { type FolderCell, withFolderColumns } from "../folder_cells.ts";
import { compare, fingerprintOf } from "./fingerprint.ts";
import { contentsOf, endOfLines, holeIn, isCompressed, type LogFile, logFileOf } from "./log_file.ts";
import { noteHole, type Progress } from "./progress.ts";
import { readerFor, throughStrayQuote } from "./tables.ts";

export interface TailerSettings {
  format?: string;
  options: ReadOptions & { folder_columns?: boolean };
  context: StepContext;
}

const SMALLEST_BLOCK = 2 ** 12, LARGEST_BLOCK = 2 ** 20;
const RETRY_AFTER = 5000;
/** How long a writer may take between the lines of one record, such as a stack trace. */
const LONGEST_PAUSE = 5000;

/** One file that is followed, under whatever name it has come to have. */
export class Tailer {
  /** It has left the folder, and is read through its handle. */
  isAway = false;
  /** Bytes at its end are not yet part of a record. */
  hasRest = false;
  /** When it was last seen to move or to grow. */
  changedAt: number;
  movedAt: number;
  /** The columns that its folders name. */
  cells: FolderCell[] = [];
  #handle?: Deno.FsFile;
  /** The size and time of the file, and whether its end counted as final, when it was last read through. */
  #read?: string;
  #retryAt = 0;
  /** Since when the bytes at the cursor have waited. */
  #advancedAt = 0;
  /** See `Reader.pause`. */
  #pause = Infinity;
  /** If the last read ended with a whole line: its decoder, and the lines that were kept from that. */
  #undecided?: { decoder: Decoder; lines: Uint8Array };

  /** `id` is never used again, and is the start of its records' positions. */
  constructor(readonly id: number, readonly progress: Progress, readonly settings: TailerSettings) {
    this.changedAt = this.movedAt = this.#now;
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
    const isOverdue = () => this.hasRest && this.#now >= this.#advancedAt + LONGEST_PAUSE;
    const version = `${file.size} ${file.modifiedAt} ${isFinal} ${isQuiet} ${isOverdue()}`;
    if (version === this.#read || progress.isDone || this.#now < this.#retryAt) return;
    try {
      const handle = this.#open();
      if (!handle) return;
      for (let hasMore = file.size > 0; hasMore;) {
        try {
          if (!(yield* this.#readOn(handle, file, isFinal, isQuiet))) return;
          hasMore = isOverdue() && (yield* this.#passStrayQuote(handle, file, false));
        } catch (error) {
          if (!(error instanceof SoharaError && (yield* this.#passStrayQuote(handle, file, true)))) throw error;
        }
      }
      this.#read = version;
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
    const { progress } = this, isPacked = isCompressed(file.path), name = displayPath(file.path);
    if (progress.hole === undefined) {
      const nuls = progress.cursor.offset > 0 ? 0 : await holeIn(handle, file);
      if (nuls === undefined) return true;
      if (!await this.#isIntact(handle, file)) return false;
      noteHole(progress, nuls, this.settings.options.encoding);
    }
    const { anchor } = progress, start = isPacked ? undefined : anchor;
    const { size, wanted, input } = await this.#unread(handle, file, isFinal);
    let decoder: Decoder | undefined;
    this.#undecided = undefined;
    for await (const block of readBlocks(input, wanted)) {
      if (!await this.#isIntact(handle, file)) return false;
      if (formatOf(block.format).translator) {
        throw new SoharaError(`${name} is not read line by line, so it can't be followed`);
      }
      decoder ??= await this.#decoder(block.format, wanted);
      decoder.origin.timestamp = this.#now;
      const isOpen = block.isLast && !isFinal;
      const bytes = block.bytes.subarray(0, block.length), lines = isOpen ? bytes.subarray(0, cutAtLine(bytes)) : bytes;
      const isWhole = lines.length === bytes.length && size === file.size, { reader } = decoder;
      // The last of a log's records of several lines may go on.
      const length = isOpen && reader.pause && !(isQuiet && isWhole) ? reader.cutter(lines)(lines) : lines.length;
      this.#pause = reader.pause ? LONGEST_PAUSE : Infinity;
      if (isOpen && isWhole) this.#undecided = { decoder, lines: lines.slice(length) };
      const piece = decoder.decode(chunkOf(block.bytes, length, block.isLast && isFinal, isOpen), heap);
      const { offset } = decoder.cursor, { encoding } = block;
      const isThrough = block.isLast && offset >= (start?.offset ?? 0) + block.offset + block.length;
      if (!this.hasRest) this.#advancedAt = this.#now;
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

  /** The text from the cursor on, and how much of the file it covers. */
  async #unread(handle: Deno.FsFile, file: LogFile, isFinal: boolean) {
    const { progress, settings: { context, format } } = this, { anchor, cursor, hole = 0 } = progress;
    const isPacked = isCompressed(file.path), { byte = hole, offset = 0 } = isPacked ? {} : anchor ?? {};
    const { types, encoding } = this.settings.options;
    const isOwn = (name: string) => !this.cells.some(({ column }) => looseName(column.name) === looseName(name));
    const options = {
      ...this.settings.options,
      types: types && new Map(types.entries().filter(([name]) => isOwn(name))),
      encoding: byte > 0 ? anchor?.encoding ?? encoding : encoding,
    };
    const size = isFinal ? file.size : this.#readableSize(handle, file, options), from = cursor.offset - offset;
    const wanted: BlockOptions = {
      name: displayPath(file.path),
      options,
      note: (message) => context.log("info", message),
      format: format ?? progress.format ?? describeName(progress.name, STREAMING_FORMATS).format,
      from,
      blockBytes: isPacked ? LARGEST_BLOCK : Math.min(Math.max(size - byte - from + 1, SMALLEST_BLOCK), LARGEST_BLOCK),
      arena: () => heap,
    };
    return {
      size,
      wanted,
      input: await contentsOf(handle, { ...file, size: Math.max(size, isPacked ? 0 : byte) }, byte, options.encoding),
    };
  }

  async #decoder(format: string, { name: file, options, note }: BlockOptions): Promise<Decoder> {
    const origin = { source: this.settings.context.step.id, position: 0, timestamp: this.#now, file };
    return new Decoder(await readerFor(format, options), origin, note!, { ...this.progress.cursor });
  }

  /** If a quote that is never closed holds up a table, fails its line and gives true. */
  async *#passStrayQuote(handle: Deno.FsFile, file: LogFile, isCertain: boolean): AsyncGenerator<Piece, boolean> {
    const { progress } = this, { format, cursor, anchor } = progress;
    if (!format || !cursor.dialect || !formatOf(format).isDelimited) return false;
    const { wanted, input } = await this.#unread(handle, file, isCertain);
    const block = await readFirstBlock(input, { ...wanted, blockBytes: LARGEST_BLOCK });
    const decoder = await this.#decoder(format, wanted), piece = throughStrayQuote(decoder, block, isCertain);
    if (!piece || !await this.#isIntact(handle, file)) return false;
    progress.isDone = undefined;
    yield* this.#advance(piece, decoder.cursor, anchor);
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
    if (cursor.offset > progress.cursor.offset) this.#advancedAt = this.#now;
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
      batch: withFolderColumns(batch, batch.size > 0 ? this.cells : []).withLineage((row) => named(batch.lineage(row))),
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

function positionOf(batch: Batch, row: number): number {
  return batch.lineage(row).position as number;
}
