// Reads one input in any format on this thread, for what does not come from a file source, such as a reply or a body.
import { heap } from "../../bytes/arena.ts";
import type { Piece } from "../../contracts/source.ts";
import type { ByteInput } from "../../contracts/storage.ts";
import { Batch } from "../../data/batch.ts";
import { ChunkedInput } from "../../storage/chunked_input.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { TooLargeUnpacked } from "./too_large.ts";
import { formatOf, readerOf } from "../mod.ts";
import type { ReadOptions } from "../options.ts";
import { chunkOf, type Cursor, decodeAll, Decoder, type Note, type Origin } from "./decoder.ts";
import { type InputBlock, readBlocks } from "./file_blocks.ts";

export interface Reading {
  /** For messages about the input as a whole. */
  name: string;
  /** By default the contents tell. */
  format?: string;
  options: ReadOptions;
  origin: Origin;
  note: Note;
  /** The cursor of an earlier piece, to go on after it. */
  from?: PieceCursor;
  /** May refuse a streaming input by its first block. */
  checkFirst?(block: InputBlock): void;
  /** A whole-file format may leave out the values of other columns. */
  isWanted?(column: string): boolean;
}

export interface PieceCursor extends Cursor {
  /** In an archive: which of its files, how far those before it went, and the place in it. */
  entry?: { index: number; base: number; cursor?: Cursor };
}

export interface ReadPiece {
  piece: Piece;
  /** In a format that is read whole, its `offset` counts rows. */
  cursor: PieceCursor;
  isLast: boolean;
}

/** The records of an input, which is unpacked and, if it is text, in UTF-8. It closes the input. */
export function readPieces(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const isWhole = reading.format !== undefined && formatOf(reading.format).wholeFileReader;
  return isWhole ? piecesOfWhole(input, reading) : piecesOfStream(input, reading);
}

/** The records of the files in a zip archive. Only an option can give their `format`, and not the archive's label. */
export async function* readArchive(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  yield* (await import("../zip/pieces.ts")).piecesOfArchive(input, reading);
}

async function* piecesOfStream(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const { options, origin, note, from } = reading;
  let decoder: Decoder | undefined;
  using _ = { [Symbol.dispose]: () => input.close() };
  for await (const block of readBlocks(input, { ...reading, from: from?.offset ?? 0, arena: () => heap })) {
    const { bytes, length, format, isLast, isStalled } = block;
    if (!decoder) reading.checkFirst?.(block);
    decoder ??= new Decoder(await readerOf(format, options), origin, note, from && { ...from });
    const piece = decoder.decode(chunkOf(bytes, length, isLast, isStalled), heap);
    if (piece) yield { piece, cursor: { ...decoder.cursor }, isLast };
  }
}

async function* piecesOfWhole(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const { name, format, options, origin, from } = reading, reader = await formatOf(format!).wholeFileReader!();
  const lineageFrom = (first: number) => (row: number) => ({
    ...origin,
    position: origin.position + first + row,
    line: first + row + 1,
  });
  using file = await withRandomAccess(input);
  let offset = from?.offset ?? 0;
  const after = (batch: Batch, isLast: boolean) => ({
    piece: { batch },
    cursor: { offset, line: 1, state: 0 },
    isLast,
  });
  const whole = await reader.open(file, name, options);
  const names = reading.isWanted && new Set(whole.columns.map(({ name }) => name).filter(reading.isWanted));
  for await (const part of whole.parts(offset, () => heap, undefined, names)) {
    offset = part.firstRow + part.rowCount;
    yield after(reader.decode(part, lineageFrom(part.firstRow), heap, heap), false);
  }
  yield after(Batch.of([], lineageFrom(offset)), true);
}

/** What a value counts for against a limit, in a format that tells no size. */
const BYTES_PER_VALUE = 16;

/**
 * The records of an input that is all in memory. If it is text, it is in UTF-8 and has no byte order mark. A packed
 * format is refused once it comes to more than `maxBytes`.
 */
export async function* readBytes(
  bytes: Uint8Array,
  { maxBytes, ...reading }: Reading & { format: string; maxBytes: number },
): AsyncGenerator<Piece> {
  const { name, format, options, origin, note } = reading, { translator, streamingReader } = formatOf(format);
  if (streamingReader && !translator) return yield decodeAll(await readerOf(format, options), bytes, origin, note);
  for await (const { piece, cursor } of readPieces(inputOf(bytes), { ...reading, options: { ...options, maxBytes } })) {
    const bytesPerStep = streamingReader ? 1 : BYTES_PER_VALUE * (piece.batch.backing.shapes[0]?.names.length ?? 0);
    if (cursor.offset * bytesPerStep > maxBytes) throw new TooLargeUnpacked(name, maxBytes);
    yield piece;
  }
}

/** Likewise for a zip archive. The files in it may be packed formats, so their values count too. */
export async function* readArchiveBytes(
  bytes: Uint8Array,
  { maxBytes, ...reading }: Reading & { maxBytes: number },
): AsyncGenerator<Piece> {
  let size = 0;
  for await (
    const { piece } of readArchive(inputOf(bytes), { ...reading, options: { ...reading.options, maxBytes } })
  ) {
    size += BYTES_PER_VALUE * piece.batch.size * (piece.batch.backing.shapes[0]?.names.length ?? 0);
    if (size > maxBytes) throw new TooLargeUnpacked(reading.name, maxBytes);
    yield piece;
  }
}

export function inputOf(bytes: Uint8Array): ByteInput {
  const chunks = [bytes];
  return new ChunkedInput(() => Promise.resolve(chunks.pop()), { size: bytes.length, consumed: 0, close() {} });
}
