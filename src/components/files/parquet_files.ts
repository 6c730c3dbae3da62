import { type Arena, ReusedArena } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Lineage } from "../../data/lineage.ts";
import type { Block, BlockSource, Bookmark, InputStamp, Piece, SourceRun } from "../../contracts/source.ts";
import { describeName } from "../../formats/mod.ts";
import type { Compression } from "../../formats/options.ts";
import { batchOf } from "../../formats/parquet/backing.ts";
import { openSeekable } from "../../formats/parquet/disk.ts";
import { ParquetInput, type Slice } from "../../formats/parquet/input.ts";
import { listInputs, stampInputs } from "./input_list.ts";

interface SliceBlock extends Slice, Block {
  /** How many rows the inputs before this one had. Positions run on from one input to the next. */
  base: number;
  timestamp: number;
  bookmark: Bookmark;
}

/** Where to carry on. It is stored as JSON text. */
interface Position {
  index: number;
  base: number;
  row: number;
}

/** The engine judges by the size of text whether threads are worth starting. */
const TEXT_BYTES_PER_BYTE = 2;

/** Parquet files, one after another. Each block stands alone, so any thread can decode it at any time. */
export class ParquetFiles implements BlockSource<SliceBlock, true, true> {
  /** A batch that is decoded alone is done with before the next, so their columns take turns in the same memory. */
  readonly #room = new ReusedArena();

  constructor(
    readonly patterns: string[],
    readonly compression: Compression | undefined,
    readonly context: StepContext,
  ) {}

  stamps(): Promise<InputStamp[]> {
    return stampInputs(this.patterns);
  }

  async *blocks({ position }: SourceRun, arena: () => Arena): AsyncGenerator<SliceBlock> {
    const files = await listInputs(this.patterns), timestamp = this.context.host.clock.now();
    const from: Position = position === undefined ? { index: 0, base: 0, row: 0 } : JSON.parse(position as string);
    const total = files.reduce((sum, { size }) => sum + size, 0);
    let base = from.base, done = 0;
    for (const [index, { path, name, size }] of files.entries()) {
      if (index >= from.index) {
        using file = await openSeekable(path, name, this.compression ?? describeName(path).compression);
        const input = new ParquetInput(file, name), inputSize = TEXT_BYTES_PER_BYTE * Math.max(total, input.size);
        for (const slice of input.slices(index === from.index ? from.row : 0, arena, base)) {
          const row = slice.firstRow + slice.rowCount, share = row / input.rowCount || 0;
          const next: Position = row < input.rowCount
            ? { index, base, row }
            : { index: index + 1, base: base + row, row: 0 };
          const bookmark = { position: JSON.stringify(next), progress: total ? (done + share * size) / total : share };
          const length = slice.columns.flatMap(({ chunks }) => chunks).reduce(
            (sum, { bytes }) => sum + bytes.length,
            0,
          );
          yield { ...slice, length, inputSize, base, timestamp, bookmark };
        }
        base += input.rowCount;
      }
      done += size;
    }
  }

  decode(block: SliceBlock, arena: Arena, room = arena): Piece {
    const { name: file, base, firstRow, timestamp } = block, source = this.context.step.id;
    const lineage: Lineage = (row) => ({
      source,
      position: base + firstRow + row,
      timestamp,
      file,
      line: firstRow + row + 1,
    });
    return { batch: batchOf(block, lineage, arena, room), ...block.bookmark };
  }

  dialect(): true {
    return true;
  }

  decodeAlone(block: SliceBlock, _: true, arena: Arena): { piece: Piece; extent: true } {
    this.#room.reset();
    return { piece: this.decode(block, arena, this.#room), extent: true };
  }

  skip(block: SliceBlock): Bookmark {
    return block.bookmark;
  }
}
