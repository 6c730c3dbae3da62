import type { Arena } from "../bytes/arena.ts";
import type { Batch } from "../data/batch.ts";
import type { RecordError } from "../util/errors.ts";
import type { Provenance } from "../data/lineage.ts";
import type { Value } from "../data/value.ts";
import type { Awaitable, Lifecycle } from "./step.ts";

/** Input that could not be made into a record. */
export interface Reject {
  error: RecordError;
  raw: string;
  provenance: Provenance;
  /** The first row of the batch that came after it. */
  beforeRow: number;
  /** The rest of the input can't be read, so no error policy can save the run. */
  isFatal?: boolean;
}

/** What a source yields at a time. */
export interface Piece extends Bookmark {
  batch: Batch;
  rejects?: Reject[];
  /**
   * For a source that remembers its rows, as they may not come alike a second time. It gets them as they enter the
   * pipeline, perhaps in parts, so what it puts in its state is stored with just those. A resumed run skips none of its rows.
   */
  onEntry?(batch: Batch, rejects?: readonly Reject[]): void;
}

/** How far a source has come. */
export interface Bookmark {
  /** Reading from here gives what follows. It is left out where the source can't seek to this point. */
  position?: Value;
  /** The fraction of the input that has been read, from 0 to 1, where that is known. */
  progress?: number;
}

export interface SourceRun {
  /** The `position` of the last checkpointed piece, when a run is resumed. */
  position?: Value;
  /** Does one unit of outside work under the step's `timeout` and `retry`. */
  attempt<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /**
   * False if the steps behind the source would drop all of this batch by the `bounds` of its columns. The source need
   * not fetch the values then. It still yields the batch, so that its rows are counted.
   */
  needsValues(batch: Batch): boolean;
  /** Tells a run that the input, such as a pipe, has turned out to be endless. */
  onEndless?(): void;
}

/** Tells whether an input is still what it was when a run stopped. */
export interface InputStamp {
  /** Such as a file's path. */
  name: string;
  /** Changes with the contents. `null` stands for input that can't be read twice, such as a pipe. */
  stamp: string | null;
}

export interface Source extends Pick<Lifecycle, "open" | "close"> {
  /** Lets `--resume` refuse input that has changed. It reads no record. */
  stamps?(): Promise<InputStamp[]>;
  /** It never ends by itself, so other sources don't wait for it. */
  isEndless?: boolean;
  read(run: SourceRun): AsyncIterable<Piece> | Iterable<Piece>;
  /**
   * All that the records up to `position` caused is stored and published, so their sender may forget them. A crash can
   * come between the commit and this call, so it is made again for the recovered position.
   */
  acknowledge?(position: Value): Awaitable<void>;
}

/** Bytes that have been read but not decoded. It survives `structuredClone`. */
export interface Block {
  /** How many bytes it has. */
  length: number;
  /** How many bytes the source expects to yield in all, or has yielded so far if it can't know. */
  inputSize: number;
}

/**
 * A source whose decoding can be spread over threads. Its blocks are cut where records probably end. Another thread
 * decodes one on that assumption, and wherever it proves wrong or anything fails, the main thread decodes it again
 * in order. So results and errors never depend on the cuts or on the number of threads.
 */
export interface BlockSource<B extends Block = Block, Dialect = unknown, Extent = unknown>
  extends Pick<Source, "stamps" | "open" | "close" | "acknowledge"> {
  /** What `create` has asked a storage. Its copies on other threads get it among their options, and so don't ask again. */
  readonly threadOptions?: Record<string, unknown>;
  /** `arena` gives the memory for the next block. */
  blocks(run: SourceRun, arena: () => Arena): AsyncIterable<B>;
  /** Decodes the next block in order, and gives the records that it completes. */
  decode(block: B, arena: Arena): Piece | undefined;
  /**
   * What another thread must know to decode this later block, or `undefined` while that is not settled. Line numbers
   * cost a pass over all blocks before it, so without `withLines` the batch's lineage throws instead.
   */
  dialect(block: B, withLines: boolean): Dialect | undefined;
  /** Decodes a block out of order, or gives `undefined` unless it holds just whole records. */
  decodeAlone(block: B, dialect: Dialect, arena: Arena): { piece: Piece; extent: Extent } | undefined;
  /** Passes over the next block, which was decoded alone. `undefined` means that it must be decoded in order. */
  skip(block: B, extent: Extent): Bookmark | undefined;
}
