// What the `file` source asks of the code that reads one kind of format.
import type { Arena } from "../../bytes/arena.ts";
import type { Block, BlockSource, SourceRun } from "../../contracts/source.ts";
import type { Cursor } from "../../formats/blocks/decoder.ts";
import type { Input } from "../../formats/blocks/input.ts";
import type { FolderCell } from "./folder_cells.ts";

export interface FileReader<B extends Block = Block, Dialect = unknown, Extent = unknown>
  extends Pick<BlockSource<B, Dialect, Extent>, "decode" | "dialect" | "decodeAlone" | "skip"> {
  /** The blocks of one input. */
  blocks(input: Input, turn: Turn): AsyncIterable<B>;
}

/** Where to carry on. It is stored as JSON text. */
export interface Position {
  /** Which of the inputs. */
  index: number;
  base: number;
  /** In a streaming format. */
  cursor?: Cursor;
  /** In a whole-file format. */
  row?: number;
}

/** One input's place in the run. */
export interface Turn {
  index: number;
  /** It is set if the run is resumed within this input. */
  from?: Position;
  /** The source adds them to each batch. */
  cells?: FolderCell[];
  progress: Progress;
  run: SourceRun;
  arena(): Arena;
}

/** What the inputs of a run share. */
export interface Progress {
  /** Records' positions continue from one input to the next, so a reader moves this to the end of its own. */
  base: number;
  /** The size of the inputs before this one, and that of all. */
  done: number;
  total: number;
  timestamp: number;
}
