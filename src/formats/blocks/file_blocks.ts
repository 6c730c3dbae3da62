import type { Arena } from "../../bytes/arena.ts";
import { PADDING, withPadding } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Block } from "../../contracts/source.ts";
import type { ByteInput, FillEnd } from "../../contracts/storage.ts";
import { byDeclaration, byItsMark } from "./byte_input.ts";
import { chunkOf, type Note } from "./decoder.ts";
import { CR, LF, type Reader } from "../format.ts";
import { formatOf, readerOf } from "../mod.ts";
import { declaredEncodingOf, formatOfContents, formatOfSignature, hasBom } from "../sniff.ts";
import type { ReadOptions } from "../options.ts";
import { refuseInput } from "../unsupported.ts";

/** The first block decides the types of the columns. */
const BLOCK_BYTES = 2 ** 20;
/** Each block costs a fixed time in the engine, so those of a long input are larger. */
const LONG_INPUT_BYTES = 2 ** 24, LARGE_BLOCK_BYTES = 2 ** 21;

/** How long records from a pipe may wait for more. The first ones wait longer, as they decide the column types. */
const PATIENCE = 20, FIRST_PATIENCE = 100;
/** How long the first ones wait while they leave a type open. */
const LONGEST_PATIENCE = 3000;

/** A pipe that gives so much within its time is slow, but has not paused. */
const BUSY_PIPE_BYTES = 2 ** 16;

const BOM_BYTES = 3;

export interface InputBlock extends Omit<Block, "inputSize"> {
  /** Padded: only the first `length` bytes count. */
  bytes: Uint8Array;
  format: string;
  /** What the input was transcoded from. */
  encoding?: string;
  /** Where the block begins in its input, not counting a byte order mark. */
  offset: number;
  isLast: boolean;
  isStalled: boolean;
}

export interface BlockOptions {
  name: string;
  /** By default the contents tell. */
  format?: string;
  options: ReadOptions;
  /** The `offset` of the first block wanted. */
  from: number;
  arena: () => Arena;
  /** For a reader that wants only the head of the input. */
  blockBytes?: number;
  note?: Note;
}

/**
 * Cuts one input, or its translation if the format has one, into blocks where records probably end. The last block may
 * be empty. The caller closes the input.
 */
export async function* readBlocks(input: ByteInput, wanted: BlockOptions): AsyncGenerator<InputBlock> {
  const { name, options, from, arena, note = () => {} } = wanted;
  const buffer = new BlockBuffer(input, arena, wanted.blockBytes ?? blockBytesAt(from));
  const format = await readOpening(buffer, wanted), type = formatOf(format);
  refuseInput(name, buffer.filled, wanted.format ?? formatOfSignature(buffer.filled));
  if (!type.translator) return yield* blocksOf(buffer, format, wanted);
  const { translate } = await import("./translation.ts");
  await using translation = await translate(type, buffer.input, buffer.filled, { name, options, note });
  buffer.restart(translation.input, buffer.encoding);
  await buffer.fill(FIRST_PATIENCE);
  yield* blocksOf(buffer, format, wanted);
}

/** For a reader that wants only the head of an input. */
export async function readFirstBlock(input: ByteInput, wanted: BlockOptions): Promise<InputBlock> {
  await using blocks = readBlocks(input, wanted);
  return (await blocks.next()).value;
}

/** The buffer holds the opening of the input. */
async function* blocksOf(buffer: BlockBuffer, format: string, wanted: BlockOptions): AsyncGenerator<InputBlock> {
  const { options, from } = wanted;
  const bomLength = hasBom(buffer.filled) ? BOM_BYTES : 0;
  buffer.drop(bomLength);
  const reader = await readerOf(format, options), cut = reader.cutter(buffer.filled);
  if (from > 0) await skip(buffer, from, bomLength);
  else await awaitEvidence(buffer, reader);

  const encoding = buffer.encoding ?? options.encoding;
  for (let offset = from;;) {
    const length = reader.pause ? await wholeRecords(buffer, cut, reader.pause) : likelyRecords(buffer, cut);
    const { bytes, filled, end } = buffer;
    // Once it is yielded, the block is its taker's to write to and to free.
    const rest = filled.slice(length);
    yield { bytes, length, format, encoding, offset, isLast: end === "ended", isStalled: end === "stalled" };
    if (end === "ended") return;
    offset += length;
    buffer.size = wanted.blockBytes ?? blockBytesAt(offset);
    buffer.renew(rest);
    await buffer.fill(PATIENCE);
  }
}

/** How much of the buffer to give as a block. */
function likelyRecords({ filled, end }: BlockBuffer, cut: (block: Uint8Array) => number): number {
  // A busy pipe's blocks are cut too, since other threads take only whole records.
  const hasMore = end === "full" || (end === "stalled" && filled.length >= BUSY_PIPE_BYTES);
  return hasMore ? cut(filled) || filled.length : filled.length;
}

/** The same for a reader with a `pause`. It waits while the buffer holds only a record that may go on. */
async function wholeRecords(buffer: BlockBuffer, cut: (block: Uint8Array) => number, pause: number): Promise<number> {
  for (let quiet = 0; buffer.end !== "ended" && quiet < pause;) {
    const { filled } = buffer, length = quiet === 0 ? cut(filled) : 0;
    if (length > 0) return length;
    // A record that is longer than a block is cut inside a line, so that its reader waits for the rest.
    if (buffer.end === "full") return filled.findLastIndex((byte) => byte !== LF && byte !== CR) + 1 || filled.length;
    await buffer.fill(PATIENCE);
    quiet = buffer.filled.length > filled.length ? 0 : quiet + PATIENCE;
  }
  return buffer.filled.length;
}

/** It depends only on the offset, so that a resumed run cuts the same blocks as an unbroken one. */
function blockBytesAt(offset: number): number {
  return offset < LONG_INPUT_BYTES ? BLOCK_BYTES : LARGE_BLOCK_BYTES;
}

/** Reads until the format is known, and whether there is a byte order mark. A pipe may give too little at first. */
async function readOpening(buffer: BlockBuffer, { format: given, name, options }: BlockOptions): Promise<string> {
  do {
    await buffer.fill(FIRST_PATIENCE);
    const { filled } = buffer;
    if (filled.length < BOM_BYTES && filled[0] >= 0xef && buffer.end === "stalled") continue;
    const marked = !options.encoding && await byItsMark(buffer.input, filled, name);
    if (marked) {
      buffer.restart(marked.input, marked.encoding);
      continue;
    }
    const format = given ?? formatOfSignature(filled) ??
      formatOfContents(filled.subarray(hasBom(filled) ? BOM_BYTES : 0));
    const declared = options.encoding || buffer.encoding ? undefined : declaredEncodingOf(filled, format);
    if (declared) {
      buffer.restart(await byDeclaration(buffer.input, filled, name, declared), declared);
      await buffer.fill(FIRST_PATIENCE);
    }
    if (format) return format;
  } while (buffer.end === "stalled");
  return given ?? "csv";
}

/** Gives a quiet pipe time to show what its columns hold, so that a pause does not change how they are read. */
async function awaitEvidence(buffer: BlockBuffer, reader: Reader): Promise<void> {
  for (let waited = 0, seen = -1; buffer.end === "stalled" && waited < LONGEST_PATIENCE; waited += FIRST_PATIENCE) {
    const { filled } = buffer;
    if (filled.length > seen && isSettled(filled, reader)) return;
    seen = filled.length;
    await buffer.fill(FIRST_PATIENCE);
  }
}

function isSettled(opening: Uint8Array, reader: Reader): boolean {
  try {
    const head = reader.head(chunkOf(withPadding(opening), opening.length, false, true));
    return head !== undefined && !head.isTentative;
  } catch (error) {
    // More rows may settle the doubt. If they don't, the decoder reports it.
    if (error instanceof SoharaError) return false;
    throw error;
  }
}

/** Moves on by `count` bytes from the start of the buffer, which lies at `start` in the input. */
async function skip(buffer: BlockBuffer, count: number, start: number): Promise<void> {
  let left = count - buffer.drop(count);
  if (left > 0 && !buffer.input.seek(start + count)) {
    while (left > 0 && buffer.end !== "ended") {
      await buffer.fill(PATIENCE);
      left -= buffer.drop(left);
    }
  }
  await buffer.fill(PATIENCE);
}

/** The block that is being filled. */
class BlockBuffer {
  bytes: Uint8Array;
  /** Why the last `fill` returned. */
  end: FillEnd = "stalled";
  encoding?: string;
  #length = 0;

  constructor(public input: ByteInput, readonly arena: () => Arena, public size: number) {
    this.bytes = arena().bytes(this.size + PADDING);
  }

  get filled(): Uint8Array {
    return this.bytes.subarray(0, this.#length);
  }

  async fill(patience: number): Promise<void> {
    const { count, end } = await this.input.fill(this.bytes.subarray(0, this.size), this.#length, patience);
    this.#length = count;
    this.end = end;
  }

  /** Forgets what has been read, and goes on with another input. */
  restart(input: ByteInput, encoding: string | undefined): void {
    this.input = input;
    this.encoding = encoding;
    this.end = "stalled";
    this.#length = 0;
  }

  /** Removes up to `count` bytes from the front, and gives how many. */
  drop(count: number): number {
    const dropped = Math.min(count, this.#length);
    this.bytes.copyWithin(0, dropped, this.#length);
    this.#length -= dropped;
    return dropped;
  }

  /** Begins the next block, in new memory, with these bytes. */
  renew(first: Uint8Array): void {
    this.bytes = this.arena().bytes(this.size + PADDING);
    this.bytes.set(first);
    this.#length = first.length;
  }
}
