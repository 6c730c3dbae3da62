import { type Arena, heap } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import { countedLineage, type Lineage } from "../../data/lineage.ts";
import type { Block, Bookmark, Piece } from "../../contracts/source.ts";
import type { Input } from "../../formats/blocks/input.ts";
import type { FilePart, WholeFileReader } from "../../formats/format_type.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import type { FileReader, Position, Turn } from "./file_reader.ts";
import { withFolderColumns } from "./folder_cells.ts";
import { logReading } from "./input_list.ts";

interface PartBlock extends FilePart, Block {
  /** How many rows the inputs before this one had. Positions continue from one input to the next. */
  base: number;
  timestamp: number;
  bookmark: Bookmark;
}

/** The engine judges by the size of text whether threads are worth starting. */
const TEXT_BYTES_PER_BYTE = 2;
/** Sending a part of fewer rows to another thread costs about as much as working on it. */
const LEAST_SHARED_ROWS = 1000;

/** Reads files in a whole-file format. Each block stands alone, so any thread can decode it at any time. */
export class WholeFiles implements FileReader<PartBlock, true, true> {
  /** A batch that is decoded alone is done with before the next, so their columns use the same memory. */
  readonly #scratch = new KernelArena();
  /** Those of the last file, as the next most likely has the same columns. */
  #wanted?: { key: string; names?: ReadonlySet<string> };

  constructor(
    readonly format: string,
    readonly reader: WholeFileReader,
    readonly options: ReadOptions,
    readonly context: StepContext,
  ) {}

  async *blocks(
    source: Input,
    { index, from, cells = [], progress: all, run, arena }: Turn,
  ): AsyncGenerator<PartBlock> {
    const { name, size } = source, { base, done, total, timestamp } = all, { input, compression } = await source.open();
    using file = await withRandomAccess(input);
    const whole = await this.reader.open(file, name, this.options);
    logReading(this.context, name, { format: this.format, compression });
    const inputSize = TEXT_BYTES_PER_BYTE * Math.max(total, whole.size);
    const columns = new Set([...whole.columns, ...cells.map(({ column }) => column)].map(({ name }) => name));
    const names = await this.#wantedAmong([...columns]);
    const isNeeded = (part: FilePart) =>
      run.needsValues(withFolderColumns(this.reader.decode(part, countedLineage(name, 0, 0), heap, heap), cells));
    let row = from?.row ?? 0;
    for await (const part of whole.parts(row, arena, isNeeded, names)) {
      row = part.firstRow + part.rowCount;
      const position = JSON.stringify({ index, base, row } satisfies Position);
      const progress = total ? (done + part.progress * size) / total : part.progress;
      yield { ...part, inputSize, base, timestamp, bookmark: { position, progress } };
    }
    all.base += row;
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

  dialect({ rowCount }: PartBlock): true | undefined {
    return rowCount >= LEAST_SHARED_ROWS || undefined;
  }

  decodeAlone(block: PartBlock, _: true, arena: Arena): { piece: Piece; extent: true } {
    this.#scratch.reset();
    return { piece: this.decode(block, arena, this.#scratch), extent: true };
  }

  skip(block: PartBlock): Bookmark {
    return block.bookmark;
  }

  async #wantedAmong(columns: string[]): Promise<ReadonlySet<string> | undefined> {
    // A `schema` checks columns that no step reads.
    if (this.context.step.options.schema) return undefined;
    const key = JSON.stringify(columns);
    if (this.#wanted?.key !== key) this.#wanted = { key, names: await this.context.wantedColumns?.(columns) };
    return this.#wanted.names;
  }
}
