// Where users' input and output files lie. The required members ask for no rename, append or lock, so an object store
// can implement them. storage/mod.ts lists the implementations.

import type { Timers } from "./capabilities.ts";
import type { StepContext } from "./context.ts";
import type { Awaitable } from "./step.ts";

export interface FileStorage {
  /** `undefined` if there is nothing at the path. */
  stat(path: string): Awaitable<FileInfo | undefined>;
  /** The files that a glob pattern matches, sorted. A path without wildcards gives itself, whether or not it exists. */
  list(pattern: string): Promise<string[]>;
  /** For a storage whose listings tell what `stat` would: the files that exist among those of `list`. See `entriesOf`. */
  entries?(pattern: string): Promise<FileEntry[]>;
  open(path: string): Awaitable<ByteInput>;
  /**
   * Moves a file within the storage, in place of any that is at `to`. It does nothing and gives false if the file is gone,
   * or is no longer of this `version`. A crash may leave it in both places, and never in neither or in part.
   */
  move?(file: Pick<FileEntry, "path" | "version">, to: string): Promise<boolean>;
  /** A transaction whose files stay hidden until `publish`. It has no effect before its `recover`. */
  stage(options: TransactionOptions): Awaitable<FileTransaction>;
  /**
   * For records that never end: a transaction whose writes count with each checkpoint, and which a crash undoes back to
   * that. They can be read at once. A storage whose files can't grow shows each rolled file whole, and refuses others.
   */
  appendInPlace?(options: InPlaceOptions): Awaitable<FileTransaction & Timers>;
  /**
   * Opens a pipe or a device for writing, or gives `undefined` if the path is that of an ordinary file. With
   * `isBuffered` nothing is sent until `seal`.
   */
  openPipe?(path: string, isBuffered: boolean): Pipe | undefined;
}

export interface FileInfo {
  kind: "file" | "folder" | "pipe";
  /** 0 where it is not known. */
  size: number;
  /** In milliseconds since 1970. */
  modifiedAt?: number;
  /** Changes with the contents, as an `ETag` does. */
  version?: string;
  /** Its `Content-Type`, in lower case. */
  contentType?: string;
  /** What its server calls it, which may say more than its path. */
  servedName?: string;
}

/** A file that a listing has found. */
export interface FileEntry extends FileInfo {
  path: string;
  version: string;
}

/** Why a `fill` returned. */
export type FillEnd = "full" | "ended" | "stalled";

/** An input that is open for reading. */
export interface ByteInput {
  /** Its stored size, unless it is a pipe. */
  readonly size?: number;
  /** How much of `size` has been read. */
  readonly consumed: number;
  /** The same bytes, if they can be read at any offset. Disposing of it closes the input. */
  readonly randomAccess?: RandomAccessFile;
  /**
   * Reads into `buffer` from `count` on, until it is full, the input ends, or bytes have been waiting in it for
   * `patience` milliseconds. Gives how many it then holds.
   */
  fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }>;
  /** Moves to this offset without reading. False means that the input can't. */
  seek(offset: number): boolean;
  close(): void;
}

/** From `start` up to, and not including, `end`. */
export interface ByteRange {
  start: number;
  end: number;
}

/** One version of a file, of which any ranges within its `size` can be read, also at the same time. */
export interface RandomAccessFile extends Disposable {
  readonly size: number;
  /** Gives a range of any length in chunks, which the caller may keep. */
  stream(range: ByteRange): AsyncIterable<Uint8Array>;
  /**
   * Makes ranges readable without waiting. That costs a local file nothing. A remote one fetches them side by side, so
   * name all that are needed in one call.
   */
  load(ranges: readonly ByteRange[]): Promise<LoadedRanges>;
}

export interface LoadedRanges extends Disposable {
  /** Fills `bytes` from this offset of the file on, and gives them. They must lie within one of the ranges. */
  readAt(offset: number, bytes: Uint8Array): Uint8Array;
}

/**
 * The output files of one sink, which take part in its two-phase commit.
 *
 *     recover ─▶ begin or resume ─▶ write ─▶ persist ─▶ … ─▶ seal ─▶ persist ─▶ publish ─▶ close
 *
 * Positions are plain JSON, and are stored in checkpoints. Until `persist` is first called, or `recover` is given a
 * position, nothing has to outlast a crash.
 */
export interface FileTransaction {
  /** Comes first, with what `persist` gave for the last stored checkpoint. */
  recover(position: unknown): Awaitable<void>;
  /** With `append`, what is written is added to the file at the path. Otherwise it replaces that file. */
  begin(path: string, append: boolean): Awaitable<FileWrite>;
  /** Takes up a write at its stored `position`, and drops what was written after that. */
  resume(position: unknown): Awaitable<FileWrite>;
  /** Makes all writes durable. It gives `null` if it keeps track of them by itself, so that no position is needed. */
  persist(): Promise<unknown>;
  /** Makes the sealed files appear, each whole. If a crash cuts it short, a resumed transaction completes it. */
  publish(): Awaitable<void>;
  /** Shows the sealed files of a run that has failed, and keeps what is needed to resume it. */
  publishSoFar(): Awaitable<void>;
  /** Discards what is neither published nor covered by a position. `close` follows. */
  abort(): Awaitable<void>;
  close(): Awaitable<void>;
}

/** One file that is being written. */
export interface FileWrite {
  /** The bytes go behind those of a file that is not empty. */
  readonly isContinuation: boolean;
  /** Readers see each write at once, so nothing can be converted afterwards. */
  readonly isLive: boolean;
  /** For `resume`. It is valid once `persist` has returned. */
  readonly position?: unknown;
  /**
   * What will be written fits the file only as it is now. If another writer changes it meanwhile, `seal` or `publish`
   * fails. A write that is live, or that excludes other writers, lacks it.
   */
  requireUnchanged?(): Awaitable<void>;
  /** It keeps no reference to `bytes`. */
  write(bytes: Uint8Array): Awaitable<void>;
  /**
   * Nothing more will be written. It does all that may run out of room, short of publishing. A write that is resumed
   * after it was sealed is sealed again with the same argument. Writes that are `rolling` lack it.
   */
  seal?(convert?: Converter): Awaitable<void>;
  /** For a file that its transaction closes by itself, after which the path needs a new `begin`. */
  readonly rolling?: {
    /** Tells the file from another that has taken its name. */
    readonly identity: string;
    readonly isClosed: boolean;
    /** Closes the file if its time or size is up, or if another program has moved or changed it. */
    closeIfDue(): void;
  };
}

/** Gives the bytes of a file from its spool, a local file that holds all that was written. */
export type Converter = (spool: string) => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** What was sent to it can't be taken back, so it is part of no transaction. */
export interface Pipe extends FileWrite {
  readonly isTerminal: boolean;
  /** Its reader has left before the end, as far as that can be known. It may take a moment. */
  isAbandoned(): Promise<boolean>;
  close(): void;
}

export interface TransactionOptions {
  /** Those of the sink. */
  context: Pick<StepContext, "plan" | "step" | "folder" | "store" | "host" | "log" | "signal">;
  /** For a templated path: the folder that holds all its files, with a closing slash. */
  folder?: string;
  /** Every file will be sealed with a converter, so what is written is not what is published. */
  isConverted?: boolean;
}

export interface InPlaceOptions extends TransactionOptions {
  /** Each path stands for a series of files, each of which is closed at this size or age. */
  roll?: {
    limit: { bytes: number } | { milliseconds: number };
    /** The last bytes of each file. */
    footer: Uint8Array;
    /** The format, if what is written is only the spool of a file. */
    spoolFormat?: string;
  };
  /**
   * Nothing will be written again after a crash, so nothing is undone. Each write then counts at once, needs no store,
   * and may stand between those of other processes.
   */
  isUnrecoverable?: boolean;
  /** Gives the converter of a `spoolFormat`. After a crash, that may be the format of another sink. */
  converterOf(spoolFormat: string): Converter;
}
