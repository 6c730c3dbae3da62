import { dirname } from "pathe";
import type { Converter } from "../../contracts/storage.ts";
import { moveFile, statIfExists, syncFile } from "./disk.ts";
import { SpooledFile } from "./spooled_file.ts";

/** A spooled file that is renamed to its local target, or appended to it. */
export class StagedFile extends SpooledFile {
  requireUnchanged(): void {
    this.position.requiredVersion = versionOf(this.position.target);
  }

  async seal(convert?: Converter): Promise<void> {
    const { position } = this;
    await this.finish(convert);
    if (this.wasSealedBefore) return this.#checkSealed();
    Deno.mkdirSync(dirname(position.target), { recursive: true });
    this.checkVersion(versionOf(position.target));
    this.transaction.claim(position);
    position.sealed = { size: Deno.statSync(this.result).size, base: statIfExists(position.target)?.size ?? 0 };
  }

  /** The result is gone once it has been published. */
  async publish(): Promise<void> {
    const { target, isAdded, sealed } = this.position, source = this.result;
    if (this.wasSealedBefore && !statIfExists(source)) return;
    // A killed run may itself have begun to append.
    if (!isAdded || !this.wasSealedBefore) this.checkVersion(versionOf(target));
    if (!isAdded || !statIfExists(target)) return await this.#replaceWith(source);
    const { appendFile, appendWithNote } = await import("./append.ts");
    if (this.transaction.isDurable) {
      await appendFile(source, target, this.wasSealedBefore ? sealed!.base : undefined);
      await syncFile(target);
    } else await appendWithNote(source, target);
    Deno.removeSync(source);
  }

  async publishCopy(): Promise<void> {
    if (this.position.isAdded || !statIfExists(this.result)) return;
    Deno.copyFileSync(this.result, `${this.spool}.copy`);
    await this.#replaceWith(`${this.spool}.copy`);
  }

  /** The spool gets the target's permissions, so that a private file's records are never readable by others. */
  protected mode(): number | undefined {
    const mode = Deno.build.os === "windows" ? undefined : statIfExists(this.position.target)?.mode;
    return mode ? mode & 0o777 : undefined;
  }

  /** The result must be whole, or else have been published. */
  #checkSealed(): void {
    const { target, isAdded, sealed } = this.position;
    const result = statIfExists(this.result), published = statIfExists(target);
    const isThere = result ? result.size >= sealed!.size : published && (isAdded || published.size === sealed!.size);
    if (!isThere) throw this.gone();
  }

  /** A templated path may lead onto another file system, which no rename reaches. */
  async #replaceWith(path: string): Promise<void> {
    const mode = this.mode();
    if (mode) Deno.chmodSync(path, mode);
    await moveFile(path, this.position.target, this.transaction.isDurable);
  }
}

/** It changes with the contents, and is empty for a file that has none. */
function versionOf(path: string): string {
  const info = statIfExists(path);
  return info?.size ? `${info.size} ${info.mtime?.getTime()}` : "";
}
