import type { Arena } from "../../bytes/arena.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Block, BlockSource, Bookmark, InputStamp, Piece, SourceRun } from "../../contracts/source.ts";
import { formatOf } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { type FolderCell, withFolderColumns } from "./folder_cells.ts";
import { stampInputs, type ThreadOptions } from "./input_list.ts";
import type { FileReader, Position, Progress } from "./file_reader.ts";
import { openInputs } from "./open_inputs.ts";
import { StreamedFiles } from "./streamed_files.ts";

interface SourceBlock extends Block {
  /** Its format, if that is a whole-file one. */
  wholeFormat?: string;
  cells?: FolderCell[];
}

export interface FileSourceOptions extends ReadOptions {
  folder_columns?: boolean;
  follow?: boolean;
}

/** Reads files one after another, each in its own format, and adds the columns that their folders name. */
export class FileSource implements BlockSource<SourceBlock> {
  readonly #streamed: StreamedFiles;
  readonly #whole = new Map<string, FileReader>();
  readonly threadOptions: Required<ThreadOptions> = { formats: [] };

  constructor(
    readonly patterns: string[],
    readonly format: string | undefined,
    readonly options: FileSourceOptions,
    readonly context: StepContext,
  ) {
    this.#streamed = new StreamedFiles(options, context);
  }

  /** Decoding is synchronous, so each thread loads its formats first. `undefined` stands for one that contents tell. */
  async load(formats: (string | undefined)[]): Promise<this> {
    this.threadOptions.formats = formats;
    await this.#streamed.load(formats);
    for (const name of formats) {
      const reader = name && await formatOf(name).wholeFileReader?.();
      if (!reader) continue;
      this.#whole.set(
        name,
        new (await import("./whole_files.ts")).WholeFiles(name, reader, this.options, this.context),
      );
    }
    return this;
  }

  stamps(): Promise<InputStamp[]> {
    return stampInputs(this.patterns);
  }

  async *blocks(run: SourceRun, arena: () => Arena): AsyncGenerator<SourceBlock> {
    const { context, format, options } = this, note = (message: string) => context.log("info", message);
    using resources = new DisposableStack();
    const inputs = await openInputs(this.patterns, { format, options, note }, resources);
    const folders = options.folder_columns !== false && inputs.some(({ path }) => /(=|%3D).*\//i.test(path))
      ? await (await import("./folder_columns.ts")).folderColumnsOf(inputs, options, context, run)
      : undefined;
    const wanted = inputs.filter((input) => !folders?.skipped.has(input));
    await this.load([...new Set(wanted.map(({ format }) => format))]);
    if (wanted.length > 1 || folders) {
      const { ofAllFiles } = await import("../../formats/blocks/all_files.ts");
      this.#streamed.shareColumns(await ofAllFiles(wanted, options, folders?.names));
    }
    const resumed = run.position === undefined ? undefined : JSON.parse(run.position as string) as Position;
    const total = wanted.reduce((sum, { size }) => sum + size, 0), timestamp = context.host.clock.now();
    const progress: Progress = { base: resumed?.base ?? 0, done: 0, total, timestamp };
    for (const [index, input] of inputs.entries()) {
      if (folders?.skipped.has(input)) continue;
      if (index >= (resumed?.index ?? 0)) {
        const wholeFormat = this.#whole.has(input.format!) ? input.format : undefined, cells = folders?.cells[index];
        const turn = { index, from: index === resumed?.index ? resumed : undefined, cells, progress, run, arena };
        for await (const block of this.#readerOf({ wholeFormat })!.blocks(input, turn)) {
          yield Object.assign(block, { wholeFormat, cells });
        }
      }
      progress.done += input.size;
    }
  }

  decode(block: SourceBlock, arena: Arena): Piece | undefined {
    const piece = this.#readerOf(block)!.decode(block, arena);
    return piece && completed(piece, block);
  }

  dialect(block: SourceBlock, withLines: boolean): unknown {
    return this.#readerOf(block)!.dialect(block, withLines);
  }

  decodeAlone(block: SourceBlock, dialect: unknown, arena: Arena): { piece: Piece; extent: unknown } | undefined {
    const decoded = this.#readerOf(block)?.decodeAlone(block, dialect, arena);
    return decoded && { ...decoded, piece: completed(decoded.piece, block) };
  }

  skip(block: SourceBlock, extent: unknown): Bookmark | undefined {
    return this.#readerOf(block)!.skip(block, extent);
  }

  #readerOf({ wholeFormat }: Pick<SourceBlock, "wholeFormat">): FileReader | undefined {
    return wholeFormat === undefined ? this.#streamed : this.#whole.get(wholeFormat);
  }
}

function completed(piece: Piece, { cells }: SourceBlock): Piece {
  return cells ? { ...piece, batch: withFolderColumns(piece.batch, cells) } : piece;
}
