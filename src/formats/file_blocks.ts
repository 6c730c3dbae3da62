import type { Arena } from "../core/arena.ts";
import { PADDING } from "../core/bytes.ts";
import type { Block } from "../core/source.ts";
import type { ByteInput } from "./byte_input.ts";
import { formatOfContents, hasBom, readerOf, refuseBinary, type TextFormat } from "./formats.ts";
import type { ReadOptions } from "./options.ts";

/** Large enough that handing a block to a thread costs little, small enough to stay in the processor's cache. */
const BLOCK_BYTES = 2 ** 20;

/** How long records from a pipe may wait for more. The first ones wait longer, as they decide the column types. */
const PATIENCE = 20, FIRST_PATIENCE = 100;

export interface InputBlock extends Omit<Block, "inputSize"> {
  format: TextFormat;
  /** Where the block begins in its input, not counting a byte order mark. */
  offset: number;
  isLast: boolean;
  isStalled: boolean;
}

export interface BlockOptions {
  name: string;
  /** By default the contents tell. */
  format?: TextFormat;
  options: ReadOptions;
  /** The `offset` of the first block wanted. */
  from: number;
  arena: () => Arena;
}

/** Cuts one input into blocks where records probably end. The last block may be empty. */
export async function* readBlocks(input: ByteInput, wanted: BlockOptions): AsyncGenerator<InputBlock> {
  const { name, options, from, arena } = wanted;
  let bytes = arena().bytes(BLOCK_BYTES + PADDING), length = 0;
  let end = "stalled", format: TextFormat | undefined, bom = 0;
  const fill = async (patience: number, limit = BLOCK_BYTES) => {
    ({ count: length, end } = await input.fill(bytes.subarray(0, limit), length, patience));
  };

  while (end === "stalled" && !format) {
    await fill(FIRST_PATIENCE);
    bom = hasBom(bytes.subarray(0, length)) ? 3 : 0;
    if (bom || length >= 3 || bytes[0] !== 0xef) {
      format = wanted.format ?? formatOfContents(bytes.subarray(bom, length));
    }
  }
  format ??= wanted.format ?? "csv";
  refuseBinary(name, bytes.subarray(0, length));
  bytes.copyWithin(0, bom, length);
  length -= bom;
  const cut = readerOf(format, options).cutter(bytes.subarray(0, length));

  if (from > 0) {
    if (from <= length) bytes.copyWithin(0, from, length);
    else if (!input.seek(from + bom)) {
      for (let left = from - length; left > 0 && end !== "ended"; left -= length) {
        length = 0;
        await fill(PATIENCE, Math.min(left, BLOCK_BYTES));
      }
      length = 0;
    }
    length = from <= length ? length - from : 0;
    await fill(PATIENCE);
  }

  for (let offset = from;; await fill(PATIENCE)) {
    const kept = end === "full" ? cut(bytes.subarray(0, length)) || length : length;
    const rest = bytes.slice(kept, length);
    yield { bytes, length: kept, format, offset, isLast: end === "ended", isStalled: end === "stalled" };
    if (end === "ended") return;
    offset += kept;
    bytes = arena().bytes(BLOCK_BYTES + PADDING);
    bytes.set(rest);
    length = rest.length;
  }
}
