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
  from?: Cursor;
  /** May refuse a streaming input by its first block. */
  checkFirst?(block: InputBlock): void;
}

export interface ReadPiece {
  piece: Piece;
  /** In a format that is read whole, its `offset` counts rows. */
  cursor: Cursor;
  isLast: boolean;
}

/** The records of an input, which is unpacked and, if it is text, in UTF-8. */
export function readPieces(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const isWhole = reading.format !== undefined && formatOf(reading.format).wholeFileReader;
  return isWhole ? piecesOfWhole(input, reading) : piecesOfStream(input, reading);
}

async function* piecesOfStream(input: ByteInput, reading: Reading): AsyncGenerator<ReadPiece> {
  const { options, origin, note, from } = reading;
  let decoder: Decoder | undefined;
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
  for await (const part of (await reader.open(file, name, options)).parts(offset, () => heap)) {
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
  const chunks = [bytes],
    input = new ChunkedInput(() => Promise.resolve(chunks.pop()), { size: bytes.length, consumed: 0, close() {} });
  for await (const { piece, cursor } of readPieces(input, { ...reading, options: { ...options, maxBytes } })) {
    const bytesPerStep = streamingReader ? 1 : BYTES_PER_VALUE * (piece.batch.backing.shapes[0]?.names.length ?? 0);
    if (cursor.offset * bytesPerStep > maxBytes) throw new TooLargeUnpacked(name, maxBytes);
    yield piece;
  }
}
