import { basename, dirname, resolve } from "pathe";
import type { FileInfo } from "../../contracts/storage.ts";
import { unlessMissing } from "../../util/paths.ts";
import { unlockAndClose } from "../../util/file_locks.ts";
import { writing } from "../errors.ts";

/** Well under the usual limit of 256 or 1,024 handles a process. */
const MAX_OPEN_FILES = 128;
/** A disk takes little longer to sync this many files at once than one. */
const SYNCS_AT_ONCE = 32;

/** Files open for appending. A templated path may name more of them than a process can keep open. */
export class Handles {
  /** The least recently used first. */
  readonly #open = new Map<string, Deno.FsFile>();

  /** The file must exist, so that one which was removed is not silently begun again. */
  get(path: string): Deno.FsFile {
    const file = this.#open.get(path) ?? Deno.openSync(path, { append: true });
    this.#open.delete(path);
    this.#open.set(path, file);
    if (this.#open.size > MAX_OPEN_FILES) this.close(this.#open.keys().next().value!);
    return file;
  }

  has(path: string): boolean {
    return this.#open.has(path);
  }

  close(path: string): void {
    const file = this.#open.get(path);
    if (file) unlockAndClose(file);
    this.#open.delete(path);
  }

  closeAll(): void {
    for (const path of this.#open.keys()) this.close(path);
  }
}

export function statIfExists(path: string, stat = Deno.statSync): Deno.FileInfo | undefined {
  return unlessMissing(() => stat(path));
}

export function infoOf(path: string): FileInfo | undefined {
  const stat = statIfExists(path);
  return stat && {
    kind: stat.isFile ? "file" : stat.isDirectory ? "folder" : "pipe",
    size: stat.size,
    modifiedAt: stat.mtime?.getTime(),
  };
}

/** Makes a file appear whole at `target`. If that is on another file system, a copy `isSynced` before the file goes. */
export async function moveFile(path: string, target: string, isSynced: boolean): Promise<void> {
  Deno.mkdirSync(dirname(target), { recursive: true });
  if (Deno.statSync(dirname(target)).dev === Deno.statSync(dirname(path)).dev) return Deno.renameSync(path, target);
  const near = `${dirname(target)}/.${basename(target).slice(0, 48)}.part`;
  Deno.copyFileSync(path, near);
  if (isSynced) await syncFile(near);
  Deno.renameSync(near, target);
  if (isSynced) await syncFolder(dirname(target));
  Deno.removeSync(path);
}

/** Where a write to the path ends up, even through a link to a file that does not exist yet. */
export function followLinks(path: string): string {
  if (statIfExists(path)) return Deno.realPathSync(path);
  const isLink = statIfExists(path, Deno.lstatSync) !== undefined;
  return isLink ? followLinks(resolve(Deno.realPathSync(dirname(path)), Deno.readLinkSync(path))) : path;
}

/** Makes what was written to a file outlast a power cut. */
export async function syncFile(path: string): Promise<void> {
  using file = Deno.openSync(path, { write: true });
  await file.syncData();
}

/** Makes the names in a folder outlast a power cut. Windows can't open a folder, and keeps them by itself. */
export async function syncFolder(path: string): Promise<void> {
  if (Deno.build.os === "windows") return;
  using folder = Deno.openSync(path);
  await folder.sync();
}

export async function syncEach(files: readonly (readonly [path: string, sync: () => unknown])[]): Promise<void> {
  for (let start = 0; start < files.length; start += SYNCS_AT_ONCE) {
    await Promise.all(files.slice(start, start + SYNCS_AT_ONCE).map(([path, sync]) => writing(path, sync)));
  }
}
