import type { Converter, FileWrite } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { writeAll } from "../../util/file_bytes.ts";
import { displayPath } from "../../util/paths.ts";
import { statIfExists, syncFile } from "./disk.ts";
import type { SpoolFolder } from "./spool_folder.ts";

/** All that a resumed run must know of a staged file. It is stored as JSON. */
export interface StagedPosition {
  /** The name of its spool. */
  number: number;
  /** Where it is to appear, with links followed: replacing a link would leave the file that it points to as it was. */
  target: string;
  /** It is appended to the target, if that exists. */
  isAdded: boolean;
  /** The version that the target must have, unless it is gone or empty. */
  requiredVersion?: string;
  /** Of the spool. */
  length: number;
  /** Once the spool is complete: the size of what is to be published, and that of a local target before. */
  sealed?: { size: number; base?: number };
}

/** What a staged file needs of its transaction. */
export interface Staging {
  /** A checkpoint refers to the spool folder, so that has to outlast a crash or a failure. */
  readonly isDurable: boolean;
  /** Throws if another sink of the run has the same target. */
  claim(position: StagedPosition): void;
}

/** A sync starts in the background after so many bytes, so that a checkpoint finds little left to wait for. */
const WRITE_BEHIND_BYTES = 4 * 2 ** 20;

/** A file that is written to a local spool and converted if need be. A subclass takes the result to its target. */
export abstract class SpooledFile<Position extends StagedPosition = StagedPosition> implements FileWrite {
  readonly isLive = false;
  isContinuation = false;
  /** Since the last `sync`. */
  isChanged = false;
  /** Since the last `sync`, it has added a name to the spool folder. */
  hasNewName = false;
  protected readonly spool: string;
  protected readonly packed: string;
  /** What is published: the spool, or its converted copy in `packed`. */
  protected result: string;
  /** A killed run may have published some or all of it. */
  protected wasSealedBefore = false;
  #syncedLength = 0;
  #syncing?: Promise<void>;

  constructor(readonly folder: SpoolFolder, readonly position: Position, readonly transaction: Staging) {
    this.result = this.spool = `${folder.path}/${position.number}`;
    this.packed = `${this.spool}.packed`;
  }

  abstract seal(convert?: Converter): Promise<void>;

  /** It can be cut short at any point and called again. */
  abstract publish(): Promise<void>;

  /** Shows what there is so far, and keeps it for a resumed run. */
  abstract publishCopy(): Promise<void>;

  /** The permissions of the spool, if not the usual ones. */
  protected abstract mode(): number | undefined;

  create(): void {
    this.#create(this.spool).close();
    this.isChanged = this.hasNewName = true;
  }

  /** Drops what was written after the checkpoint. */
  restore(): void {
    const { length, sealed } = this.position;
    this.wasSealedBefore = sealed !== undefined;
    if (sealed) return;
    if ((statIfExists(this.spool)?.size ?? -1) < length) throw this.gone();
    Deno.truncateSync(this.spool, length);
  }

  write(bytes: Uint8Array): void {
    writeAll(this.folder.handles.get(this.spool), bytes);
    const length = this.position.length += bytes.length;
    this.isChanged = true;
    if (!this.transaction.isDurable || this.#syncing || length < this.#syncedLength + WRITE_BEHIND_BYTES) return;
    this.#syncedLength = length;
    // The system reports a failed sync only once, so a rejected promise stays for `sync` to find.
    (this.#syncing = syncFile(this.spool)).then(() => this.#syncing = undefined, () => {});
  }

  async sync(): Promise<void> {
    await Promise.all([this.#syncing, syncFile(this.result)]);
    this.isChanged = this.hasNewName = false;
  }

  /** Ends the spool, and makes the result unless a run before has. It calls `onChunk` as a converted one grows. */
  protected async finish(convert: Converter | undefined, onChunk?: (length: number) => void): Promise<void> {
    if (convert) this.result = this.packed;
    if (this.wasSealedBefore) return;
    this.folder.handles.close(this.spool);
    this.isChanged = this.hasNewName = true;
    if (!convert) return;
    using file = this.#create(this.result);
    let length = 0;
    for await (const bytes of convert(this.spool)) {
      writeAll(file, bytes);
      length += bytes.length;
      onChunk?.(length);
    }
  }

  /** Throws unless the target, which is of this `version` or has none, is as `requiredVersion` says. */
  protected checkVersion(version: string): void {
    const { requiredVersion, sealed } = this.position;
    if (requiredVersion === undefined || [requiredVersion, ""].includes(version)) return;
    const fix = sealed ? "move that file away, and run again" : "run again once that has ended";
    throw new Error(`another run or program changed it while this run was adding to it, so nothing was added; ${fix}`);
  }

  protected gone(): SoharaError {
    const [target, folder] = [this.position.target, this.folder.path].map(displayPath);
    return new SoharaError(
      `can't resume: what was written for ${target} is gone from ${folder}. Run without --resume to start over`,
    );
  }

  #create(path: string): Deno.FsFile {
    const mode = this.mode();
    return Deno.openSync(path, { write: true, create: true, truncate: true, mode: mode && mode | 0o600 });
  }
}
