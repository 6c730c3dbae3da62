import type { Arena } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Block, Bookmark, Piece } from "../../contracts/source.ts";
import {
  chunkOf,
  type Cursor,
  decodeAlone,
  Decoder,
  decodeWholeAlone,
  type Origin,
  type Outcome,
} from "../../formats/blocks/decoder.ts";
import { type InputBlock, readBlocks } from "../../formats/blocks/file_blocks.ts";
import { type Input, openText } from "../../formats/blocks/input.ts";
import type { Dialect, Reader, ReadingFacts } from "../../formats/format.ts";
import { formatOf, isBinary, readerFactoryOf } from "../../formats/mod.ts";
import type { Compression, OfAllFiles, ReadOptions } from "../../formats/options.ts";
import { countByte } from "../../kernels/search.ts";
import { SNIFFED_FORMATS } from "../../formats/sniff.ts";
import { watchedPipe } from "./endless_pipe.ts";
import type { FileReader, Position, Turn } from "./file_reader.ts";
import { logReading } from "./input_list.ts";

interface FileBlock extends InputBlock, Block {
  /** Which of the inputs it is from. */
  index: number;
  compression: Compression;
  /** That of the input's first byte. Positions continue from one input to the next. */
  origin: Origin;
  progress?: number;
}

/** What a thread must know: for a block within a file its dialect, and for one that is a whole file the others' columns. */
type Knowledge = { dialect: Dialect; line?: number } | OfAllFiles;

/** How many lines a block within a file had, or what a whole file came to. */
type Extent = number | Outcome;

/** A pipe is expected to bring so many times what it has brought so far. */
const PIPE_GROWTH = 8;

/** Reads files and pipes in the streaming formats. */
export class StreamedFiles implements FileReader<FileBlock, Knowledge, Extent> {
  readonly #factories = new Map<string, (options: ReadOptions) => Reader>();
  readonly #readers = new Map<string, Reader>();
  /** Blocks that have been read, and are still to be decoded or skipped. */
  readonly #ahead: { block: FileBlock; lines?: number }[] = [];
  #current?: { index: number; decoder: Decoder };
  #resumed?: Position;
  /** A thread is sent it once, for as long as it is the same object. */
  #shared?: { dialect: Dialect };
  #ofAllFiles: OfAllFiles = {};
  readonly #note = (message: string) => this.context.log("info", message);

  constructor(readonly options: ReadOptions & { follow?: boolean }, readonly context: StepContext) {}

  /** Tells the readers of heads which columns the files have among them. */
  shareColumns(ofAllFiles: OfAllFiles): void {
    if (ofAllFiles !== this.#ofAllFiles) this.#readers.clear();
    this.#ofAllFiles = ofAllFiles;
  }

  async load(formats: Iterable<string | undefined>): Promise<void> {
    for (const name of Array.from(formats).flatMap((name) => name ?? SNIFFED_FORMATS)) {
      if (formatOf(name).streamingReader) this.#factories.set(name, await readerFactoryOf(name));
    }
  }

  async *blocks(source: Input, { index, from: resumed, progress: all, arena, run }: Turn): AsyncGenerator<FileBlock> {
    const { name, size, format, encoding } = source, { input: opened, compression } = await openText(source);
    const mayBeEndless = source.isPipe && opened.size === undefined && this.options.follow !== false;
    const input = mayBeEndless && run.onEndless ? watchedPipe(opened, run.onEndless, this.context) : opened;
    this.#resumed ??= resumed;
    all.total += (input.size ?? size) - size;
    const origin: Origin = { source: this.context.step.id, position: all.base, timestamp: all.timestamp, file: name };
    try {
      const options = { ...this.options, encoding }, from = resumed?.cursor?.offset ?? 0;
      for await (const read of readBlocks(input, { name, format, options, from, arena, note: this.#note })) {
        if (!this.#factories.has(read.format)) await this.load([read.format]);
        if (read.offset === 0 && (options.sheet ?? options.range) !== undefined && !formatOf(read.format).hasSheets) {
          this.#note(`${name} is no workbook, so \`sheet\` and \`range\` don't apply to it`);
        }
        all.base = origin.position + read.offset + read.length;
        const progress = input.size ? (all.done + input.consumed) / all.total : undefined;
        const expected = Math.max(all.total, input.size === undefined ? PIPE_GROWTH * all.base : all.base);
        // Unpacking a binary format takes most of the time, and other threads can't share in that.
        const inputSize = isBinary(read.format) ? 0 : expected;
        const block = { ...read, index, compression, origin, progress, inputSize };
        this.#ahead.push({ block });
        yield block;
      }
    } finally {
      input.close();
    }
  }

  decode(block: FileBlock, arena: Arena): Piece | undefined {
    if (this.#current?.index !== block.index) {
      const cursor = block.index === this.#resumed?.index ? this.#resumed.cursor : undefined;
      this.#current = {
        index: block.index,
        decoder: new Decoder(this.#reader(block), block.origin, this.#note, cursor),
      };
    }
    this.#ahead.shift();
    const { decoder } = this.#current, hadDialect = !!decoder.cursor.dialect;
    const piece = decoder.decode(chunkOf(block.bytes, block.length, block.isLast, block.isStalled), arena);
    const { dialect } = decoder.cursor;
    if (!hadDialect && dialect) this.#logReading(block, decoder.reader.facts?.(dialect));
    return piece && { ...piece, ...bookmarkOf(block, decoder.cursor) };
  }

  dialect(block: FileBlock, withLines: boolean): Knowledge | undefined {
    if (block.offset === 0 && block.isLast && block.index !== this.#resumed?.index) return this.#ofAllFiles;
    const decoder = this.#current?.index === block.index ? this.#current.decoder : undefined;
    const dialect = decoder?.cursor.dialect;
    if (!dialect || block.isLast) return undefined;
    if (!withLines) return this.#shared?.dialect === dialect ? this.#shared : this.#shared = { dialect };
    let line = decoder.nextLine;
    for (const earlier of this.#ahead) {
      if (earlier.block === block) break;
      line += earlier.lines ??= countByte(earlier.block.bytes, 0, earlier.block.length, dialect.newline);
    }
    return { dialect, line };
  }

  decodeAlone(block: FileBlock, known: Knowledge, arena: Arena): { piece: Piece; extent: Extent } | undefined {
    // The contents may have told a format that this thread has not loaded.
    if (!this.#factories.has(block.format)) return undefined;
    const chunk = chunkOf(block.bytes, block.length, block.isLast);
    if (!("dialect" in known)) {
      this.shareColumns(known);
      const decoded = decodeWholeAlone(this.#reader(block), chunk, block.origin, arena);
      return decoded && { piece: decoded.piece, extent: decoded.outcome };
    }
    const origin = { ...block.origin, position: block.origin.position + block.offset, line: known.line };
    const decoded = decodeAlone(this.#reader(block), chunk, known.dialect, origin, arena);
    return decoded && { piece: decoded.piece, extent: decoded.lines };
  }

  skip(block: FileBlock, extent: Extent): Bookmark | undefined {
    if (typeof extent !== "number") {
      this.#ahead.shift();
      extent.notes.forEach(this.#note);
      this.#logReading(block, extent.facts);
      return bookmarkOf(block, { offset: extent.offset, line: 1, state: 0 });
    }
    const { decoder } = this.#current!;
    if (!decoder.isAtRest) return undefined;
    this.#ahead.shift();
    decoder.skip(block.length, extent);
    return bookmarkOf(block, decoder.cursor);
  }

  #logReading({ format, compression, encoding = "utf-8", origin }: FileBlock, facts?: ReadingFacts): void {
    logReading(this.context, origin.file!, { format, compression, encoding, ...facts });
  }

  #reader({ format }: FileBlock): Reader {
    return this.#readers.getOrInsertComputed(
      format,
      () => this.#factories.get(format)!({ ...this.options, ...this.#ofAllFiles }),
    );
  }
}

/** Only the end of a block is a position, so that a resumed run cuts the same blocks as an unbroken one. */
function bookmarkOf({ index, origin, offset, length, isLast, progress }: FileBlock, cursor: Cursor): Bookmark {
  if (cursor.offset < offset + length) return { progress };
  const position: Position = isLast
    ? { index: index + 1, base: origin.position + cursor.offset, cursor: { offset: 0, line: 1, state: 0 } }
    : { index, base: origin.position, cursor };
  return { position: JSON.stringify(position), progress };
}
