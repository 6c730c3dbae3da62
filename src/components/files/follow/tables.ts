// What following asks of CSV, whose reader expects that its input will end.

import { heap } from "../../../bytes/arena.ts";
import { decodeLeniently } from "../../../bytes/bytes.ts";
import type { Piece } from "../../../contracts/source.ts";
import { chunkOf, type Decoder } from "../../../formats/blocks/decoder.ts";
import type { InputBlock } from "../../../formats/blocks/file_blocks.ts";
import type { CsvDialect } from "../../../formats/csv/dialect.ts";
import { type Chunk, cutAtLine, type Dialect, LF, QUOTE, type Reader } from "../../../formats/format.ts";
import { formatOf, readerOf } from "../../../formats/mod.ts";
import type { ReadOptions } from "../../../formats/options.ts";
import { countByte } from "../../../kernels/search.ts";

/** A writer with a buffer may rest for long within a cell, but hardly in one of so many lines. */
const MOST_LINES_IN_CELL = 100;

/** On a pipe, a table that may begin with a title waits for 30 rows. A log may take days to get so many. */
export async function readerFor(format: string, options: ReadOptions): Promise<Reader> {
  const reader = await readerOf(format, options);
  if (!formatOf(format).isDelimited) return reader;
  const hasRow = ({ bytes, start, end }: Chunk) => countByte(bytes, start, end, LF) > 1 + (options.skip_rows ?? 0);
  const settle = (chunk: Chunk) =>
    chunk.isStalled && hasRow(chunk) ? reader.head({ ...chunk, isLast: true }) : undefined;
  return {
    ...reader,
    head: (chunk) => reader.head(chunk) ?? settle(chunk),
    scan(chunk, dialect, ...rest) {
      const scan = reader.scan(chunk, dialect, ...rest);
      // The quote of a later row seems to close a stray one, and the rows between would fail with it.
      for (const { start, end } of scan.bad) {
        const span = chunk.bytes.subarray(start, end), first = endOfLine(span, 0, dialect);
        if (!opensQuote(span.subarray(0, first)) || !isRowAt(span, first, dialect as CsvDialect)) continue;
        return reader.scan({ ...chunk, end: start + first - 1, isLast: true }, dialect, ...rest);
      }
      return scan;
    },
  };
}

/**
 * Decodes a block up to a quote that is not closed in it, rejects that line alone, and leaves the cursor behind it.
 * Unless `isCertain`, it gives nothing where the lines that follow look more like a cell's text than like rows.
 */
export function throughStrayQuote(decoder: Decoder, block: InputBlock, isCertain: boolean): Piece | undefined {
  const { cursor } = decoder, { offset } = cursor, dialect = cursor.dialect as CsvDialect;
  const filled = block.bytes.subarray(0, block.length);
  const bytes = isCertain && block.isLast ? filled : filled.subarray(0, cutAtLine(filled));
  const piece = decoder.decode(chunkOf(block.bytes, bytes.length, true), heap), last = piece?.rejects?.at(-1);
  if (!piece || !last?.isFatal) return undefined;
  const { isFatal: _, ...reject } = last, { position, line } = reject.provenance;
  const start = +position - offset, end = endOfLine(bytes, start, dialect);
  const isStray = isCertain || isRowAt(bytes, end, dialect) ||
    countByte(bytes, end, bytes.length, dialect.newline) >= MOST_LINES_IN_CELL;
  if (!isStray || !opensQuote(bytes.subarray(start, end))) return undefined;
  Object.assign(cursor, { offset: offset + end, line: line! + 1, state: dialect.restingState ?? 0 });
  return {
    ...piece,
    rejects: piece.rejects!.with(-1, { ...reject, raw: decodeLeniently(bytes, start, end).trimEnd() }),
  };
}

function endOfLine(bytes: Uint8Array, from: number, { newline }: Dialect): number {
  return bytes.indexOf(newline, from) + 1 || bytes.length;
}

function opensQuote(line: Uint8Array): boolean {
  return line.filter((byte) => byte === QUOTE).length % 2 === 1;
}

/** Whether a line begins here that has as many fields as the header. */
function isRowAt(bytes: Uint8Array, start: number, dialect: CsvDialect): boolean {
  const line = bytes.subarray(start, endOfLine(bytes, start, dialect));
  return line.length > 0 && line.filter((byte) => byte === dialect.delimiter).length >= dialect.columns.length - 1;
}
