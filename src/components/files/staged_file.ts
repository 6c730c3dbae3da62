import { basename, dirname } from "pathe";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import type { Compression } from "../../formats/options.ts";
import { writeAll } from "../../formats/file_bytes.ts";
import { partsOf, statIfExists, syncFile } from "./disk.ts";
import type { WriterSettings } from "./file_writer.ts";
import type { SpoolFolder } from "./spool_folder.ts";

/** All that a resumed run must know of a staged file. It is stored as JSON. */
export interface Staging {
  /** The name of its spool. */
  number: number;
  /** Where it is to appear, with links followed: replacing a link would leave the file that it points to as it was. */
  target: string;
  /** It is added to the target, where there is one. */
  isAdded: boolean;
  /** Of the spool. */
  length: number;
  /** Once the spool is complete: the size of what is to be published, and that of the target before. */
  sealed?: { size: number; base: number };
}

/** The disk is asked to start on this much while the run goes on, so that a commit finds little left to wait for. */
const WRITE_BEHIND_BYTES = 4 * 2 ** 20;

/** A regular file that is written plainly to a spool, and at the end compressed, and renamed or appended. */
export class StagedFile {
  readonly spool: string;
  #syncedLength = 0;
  #syncing?: Promise<void>;
  #wasSealedBefore = false;

  constructor(
    readonly folder: SpoolFolder,
    readonly staging: Staging,
    readonly compression: Compression,
    readonly isDurable: boolean,
    public convert?: WriterSettings["convert"],
  ) {
    this.spool = `${folder.path}/${staging.number}`;
  }

  /** The spool, or its converted or compressed copy. */
  get #result(): string {
    return this.compression === "none" && !this.convert ? this.spool : `${this.spool}.packed`;
  }

  create(): void {
    this.#create(this.spool).close();
  }

  /** Drops what was written after the commit. */
  restore(): void {
    const { target, isAdded, length, sealed } = this.staging;
    this.#wasSealedBefore = sealed !== undefined;
    const size = statIfExists(sealed ? this.#result : this.spool)?.size;
    if (sealed && size === undefined && (isAdded ? statIfExists(target) : statIfExists(target)?.size === sealed.size)) {
      return;
    }
    if (size === undefined || size < (sealed?.size ?? length)) {
      throw new SoharaError(
        `can't resume: what was written for ${displayPath(target)} is gone from ${displayPath(this.folder.path)}. ` +
          "Run without --resume to start over",
      );
    }
    if (!sealed) Deno.truncateSync(this.spool, length);
  }

  write(bytes: Uint8Array): void {
    writeAll(this.folder.handles.get(this.spool), bytes);
    this.staging.length += bytes.length;
    if (!this.isDurable || this.#syncing || this.staging.length < this.#syncedLength + WRITE_BEHIND_BYTES) return;
    this.#syncedLength = this.staging.length;
    // A failure is reported only once, so the promise stays for `sync` to find.
    (this.#syncing = syncFile(this.spool)).then(() => this.#syncing = undefined, () => {});
  }

  async sync(): Promise<void> {
    await Promise.all([this.#syncing, syncFile(this.staging.sealed ? this.#result : this.spool)]);
  }

  /** Does all that takes room, short of appending. */
  async seal(): Promise<void> {
    this.folder.handles.close(this.spool);
    Deno.mkdirSync(dirname(this.staging.target), { recursive: true });
    if (this.#result !== this.spool) {
      let bytes = ReadableStream.from<Uint8Array>(this.convert?.(this.spool) ?? partsOf(this.spool));
      if (this.compression !== "none") {
        bytes = bytes.pipeThrough((await import("../../formats/compression/mod.ts")).compressor(this.compression));
      }
      await bytes.pipeTo(this.#create(this.#result).writable);
    }
    this.staging.sealed = {
      size: Deno.statSync(this.#result).size,
      base: statIfExists(this.staging.target)?.size ?? 0,
    };
  }

  /** It can be cut short at any point and called again. The result is gone once it has been published. */
  async publish(): Promise<void> {
    const { target, isAdded, sealed } = this.staging;
    if (this.#wasSealedBefore && !statIfExists(this.#result)) return;
    if (!isAdded || !statIfExists(target)) return await this.#replaceWith(this.#result);
    const { appendFile } = await import("./appending.ts");
    if (this.isDurable) {
      await appendFile(this.#result, target, this.#wasSealedBefore ? sealed!.base : undefined);
      await syncFile(target);
    } else {
      const { whileNoted } = await import("./cut_append.ts");
      await whileNoted(this.#result, target, () => appendFile(this.#result, target));
    }
    Deno.removeSync(this.#result);
  }

  /** Shows what there is so far, and keeps it for a resumed run. */
  async publishCopy(): Promise<void> {
    if (this.staging.isAdded || !statIfExists(this.#result)) return;
    Deno.copyFileSync(this.#result, `${this.spool}.copy`);
    await this.#replaceWith(`${this.spool}.copy`);
  }

  async #replaceWith(path: string): Promise<void> {
    const { target } = this.staging;
    const mode = this.#targetMode();
    if (mode) Deno.chmodSync(path, mode);
    Deno.mkdirSync(dirname(target), { recursive: true });
    if (Deno.statSync(dirname(target)).dev === Deno.statSync(this.folder.path).dev) {
      return Deno.renameSync(path, target);
    }
    // A templated path may lead onto another file system, which no rename reaches.
    const near = `${dirname(target)}/.${basename(target).slice(0, 48)}.part`;
    Deno.copyFileSync(path, near);
    if (this.isDurable) await syncFile(near);
    Deno.renameSync(near, target);
    Deno.removeSync(path);
  }

  #create(path: string): Deno.FsFile {
    const mode = this.#targetMode();
    return Deno.openSync(path, { write: true, create: true, truncate: true, mode: mode && mode | 0o600 });
  }

  /** A private file must not become readable by being replaced, nor meanwhile. */
  #targetMode(): number | undefined {
    const mode = Deno.build.os === "windows" ? undefined : statIfExists(this.staging.target)?.mode;
    return mode ? mode & 0o777 : undefined;
  }
}
