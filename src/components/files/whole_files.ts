import { type Arena, heap } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import { countedLineage, type Lineage } from "../../data/lineage.ts";
import type { Block, BlockSource, Bookmark, InputStamp, Piece, SourceRun } from "../../contracts/source.ts";
import { openInput } from "../../formats/blocks/byte_input.ts";
import type { FilePart, WholeFileReader } from "../../formats/format_type.ts";
import { describeName } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { listInputs, logReading, stampInputs } from "./input_list.ts";

interface PartBlock extends FilePart, Block {
  /** How many rows the inputs before this one had. Positions continue from one input to the next. */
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

/** Files in a whole-file format, one after another. Each block stands alone, so any thread can decode it at any time. */
export class WholeFiles implements BlockSource<PartBlock, true, true> {
  /** A batch that is decoded alone is done with before the next, so their columns use the same memory. */
  readonly #scratch = new KernelArena();

  constructor(
    readonly patterns: string[],
    readonly format: string,
    readonly reader: WholeFileReader,
    readonly options: ReadOptions,
    readonly context: StepContext,
  ) {}

  stamps(): Promise<InputStamp[]> {
    return stampInputs(this.patterns);
  }

  async *blocks({ position, needsValues }: SourceRun, arena: () => Arena): AsyncGenerator<PartBlock> {
    const files = await listInputs(this.patterns), timestamp = this.context.host.clock.now();
    const from: Position = position === undefined ? { index: 0, base: 0, row: 0 } : JSON.parse(position as string);
    const total = files.reduce((sum, { size }) => sum + size, 0);
    const isNeeded = (part: FilePart) =>
      needsValues(this.reader.decode(part, countedLineage(part.name, 0, 0), heap, heap));
    let base = from.base, done = 0;
    for (const [index, { path, name, size }] of files.entries()) {
      if (index >= from.index) {
        const compression = this.options.compression ?? describeName(path).compression;
        using file = await withRandomAccess(await openInput(path, name, compression));
        const input = await this.reader.open(file, name, this.options);
        logReading(this.context, name, { format: this.format, compression });
        const inputSize = TEXT_BYTES_PER_BYTE * Math.max(total, input.size);
        // A `schema` checks columns that no step reads.
        const names = this.context.step.options.schema
          ? undefined
          : await this.context.wantedColumns?.(input.columns.map(({ name }) => name));
        let row = index === from.index ? from.row : 0;
        for await (const part of input.parts(row, arena, isNeeded, names)) {
          row = part.firstRow + part.rowCount;
          const position = JSON.stringify({ index, base, row } satisfies Position);
          const progress = total ? (done + part.progress * size) / total : part.progress;
          yield { ...part, inputSize, base, timestamp, bookmark: { position, progress } };
        }
        base += row;
      }
      done += size;
    }
  }

  decode(block: PartBlock, arena: Arena, scratch = arena): Piece {
    const { name: file, base, firstRow, timestamp } = block, source = this.context.step.id;
    const lineage: Lineage = (row) => ({
      source,
      position: base + firstRow + row,
      timestamp,
      file,
      line: firstRow + row + 1,
    });
    return { batch: this.reader.decode(block, lineage, arena, scratch), ...block.bookmark };
  }

  dialect(): true {
    return true;
  }

  decodeAlone(block: PartBlock, _: true, arena: Arena): { piece: Piece; extent: true } {
    this.#scratch.reset();
    return { piece: this.decode(block, arena, this.#scratch), extent: true };
  }

  skip(block: PartBlock): Bookmark {
    return block.bookmark;
  }
}
