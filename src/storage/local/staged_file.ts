import { basename, dirname } from "pathe";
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
  /** What `versionOf` must give for the target, unless that is gone. */
  requiredVersion?: string;
  /** Of the spool. */
  length: number;
  /** Once the spool is complete: the size of what is to be published, and that of the target before. */
  sealed?: { size: number; base: number };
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

/** A file that is written to a spool, converted if need be, and then renamed to its target or appended to it. */
export class StagedFile implements FileWrite {
  readonly isLive = false;
  isContinuation = false;
  /** Since the last `sync`. */
  isChanged = false;
  /** Since the last `sync`, it has added a name to the spool folder. */
  hasNewName = false;
  readonly #spool: string;
  /** What is published: the spool, or its converted copy. */
  #result: string;
  #syncedLength = 0;
  #syncing?: Promise<void>;
  /** A killed run may have published some or all of it. */
  #wasSealedBefore = false;

  constructor(readonly folder: SpoolFolder, readonly position: StagedPosition, readonly transaction: Staging) {
    this.#result = this.#spool = `${folder.path}/${position.number}`;
  }

  create(): void {
    this.#create(this.#spool).close();
    this.isChanged = this.hasNewName = true;
  }

  /** Drops what was written after the checkpoint. */
  restore(): void {
    const { length, sealed } = this.position;
    this.#wasSealedBefore = sealed !== undefined;
    if (sealed) return;
    if ((statIfExists(this.#spool)?.size ?? -1) < length) throw this.#gone();
    Deno.truncateSync(this.#spool, length);
  }

  requireUnchanged(): void {
    this.position.requiredVersion = versionOf(this.position.target);
  }

  write(bytes: Uint8Array): void {
    writeAll(this.folder.handles.get(this.#spool), bytes);
    const length = this.position.length += bytes.length;
    this.isChanged = true;
    if (!this.transaction.isDurable || this.#syncing || length < this.#syncedLength + WRITE_BEHIND_BYTES) return;
    this.#syncedLength = length;
    // The system reports a failed sync only once, so a rejected promise stays for `sync` to find.
    (this.#syncing = syncFile(this.#spool)).then(() => this.#syncing = undefined, () => {});
  }

  async sync(): Promise<void> {
    await Promise.all([this.#syncing, syncFile(this.#result)]);
    this.isChanged = this.hasNewName = false;
  }

  async seal(convert?: Converter): Promise<void> {
    const { position } = this;
    if (convert) this.#result = `${this.#spool}.packed`;
    if (this.#wasSealedBefore) return this.#checkSealed();
    this.folder.handles.close(this.#spool);
    Deno.mkdirSync(dirname(position.target), { recursive: true });
    if (convert) {
      using file = this.#create(this.#result);
      for await (const bytes of convert(this.#spool)) writeAll(file, bytes);
    }
    this.#checkUnchanged("run again once that has ended");
    this.transaction.claim(position);
    position.sealed = { size: Deno.statSync(this.#result).size, base: statIfExists(position.target)?.size ?? 0 };
    this.isChanged = this.hasNewName = true;
  }

  /** It can be cut short at any point and called again. The result is gone once it has been published. */
  async publish(): Promise<void> {
    const { target, isAdded, sealed } = this.position, source = this.#result;
    if (this.#wasSealedBefore && !statIfExists(source)) return;
    // A killed run may itself have begun to append.
    if (!isAdded || !this.#wasSealedBefore) this.#checkUnchanged("move that file away, and run again");
    if (!isAdded || !statIfExists(target)) return await this.#replaceWith(source);
    const { appendFile, appendWithNote } = await import("./append.ts");
    if (this.transaction.isDurable) {
      await appendFile(source, target, this.#wasSealedBefore ? sealed!.base : undefined);
      await syncFile(target);
    } else await appendWithNote(source, target);
    Deno.removeSync(source);
  }

  /** Shows what there is so far, and keeps it for a resumed run. */
  async publishCopy(): Promise<void> {
    if (this.position.isAdded || !statIfExists(this.#result)) return;
    Deno.copyFileSync(this.#result, `${this.#spool}.copy`);
    await this.#replaceWith(`${this.#spool}.copy`);
  }

  #checkUnchanged(fix: string): void {
    const { target, requiredVersion } = this.position;
    if (requiredVersion === undefined || [requiredVersion, ""].includes(versionOf(target))) return;
    throw new Error(`another run or program changed it while this run was adding to it, so nothing was added; ${fix}`);
  }

  /** The result must be whole, or else have been published. */
  #checkSealed(): void {
    const { target, isAdded, sealed } = this.position;
    const result = statIfExists(this.#result), published = statIfExists(target);
    const isThere = result ? result.size >= sealed!.size : published && (isAdded || published.size === sealed!.size);
    if (!isThere) throw this.#gone();
  }

  #gone(): SoharaError {
    const [target, folder] = [this.position.target, this.folder.path].map(displayPath);
    return new SoharaError(
      `can't resume: what was written for ${target} is gone from ${folder}. Run without --resume to start over`,
    );
  }

  async #replaceWith(path: string): Promise<void> {
    const { target } = this.position;
    const mode = this.#targetMode();
    if (mode) Deno.chmodSync(path, mode);
    Deno.mkdirSync(dirname(target), { recursive: true });
    if (Deno.statSync(dirname(target)).dev === Deno.statSync(this.folder.path).dev) {
      return Deno.renameSync(path, target);
    }
    // A templated path may lead onto another file system, which no rename reaches.
    const near = `${dirname(target)}/.${basename(target).slice(0, 48)}.part`;
    Deno.copyFileSync(path, near);
    if (this.transaction.isDurable) await syncFile(near);
    Deno.renameSync(near, target);
    Deno.removeSync(path);
  }

  #create(path: string): Deno.FsFile {
    const mode = this.#targetMode();
    return Deno.openSync(path, { write: true, create: true, truncate: true, mode: mode && mode | 0o600 });
  }

  /** The spool gets the target's permissions, so that a private file's records are never readable by others. */
  #targetMode(): number | undefined {
    const mode = Deno.build.os === "windows" ? undefined : statIfExists(this.position.target)?.mode;
    return mode ? mode & 0o777 : undefined;
  }
}

/** It changes with the contents, and is empty for a file that has none. */
function versionOf(path: string): string {
  const info = statIfExists(path);
  return info?.size ? `${info.size} ${info.mtime?.getTime()}` : "";
}
