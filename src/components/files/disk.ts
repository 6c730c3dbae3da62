import { dirname, resolve } from "pathe";
import { unlessMissing } from "../../util/paths.ts";

/** Well under the usual limit of 256 or 1,024 handles a process. */
const MAX_OPEN_FILES = 128;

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
    this.#open.get(path)?.close();
    this.#open.delete(path);
  }

  closeAll(): void {
    for (const path of this.#open.keys()) this.close(path);
  }
}

export function statIfExists(path: string, stat = Deno.statSync): Deno.FileInfo | undefined {
  return unlessMissing(() => stat(path));
}

/** Where a write to the path ends up, even through a link to a file that does not exist yet. */
export function followLinks(path: string): string {
  if (statIfExists(path)) return Deno.realPathSync(path);
  const isLink = statIfExists(path, Deno.lstatSync) !== undefined;
  return isLink ? followLinks(resolve(Deno.realPathSync(dirname(path)), Deno.readLinkSync(path))) : path;
}

/** Has what was written to a file outlast a power cut. */
export async function syncFile(path: string): Promise<void> {
  using file = Deno.openSync(path, { write: true });
  await file.syncData();
}

/** Has the names in a folder outlast a power cut. Windows can't open a folder, and keeps them by itself. */
export async function syncFolder(path: string): Promise<void> {
  if (Deno.build.os === "windows") return;
  using folder = Deno.openSync(path);
  await folder.sync();
}

/** A file's own stream gives parts so small that passing them on costs as much as compressing them. */
export function* partsOf(path: string): Generator<Uint8Array> {
  using file = Deno.openSync(path);
  for (let bytes, count; (count = file.readSync(bytes = new Uint8Array(2 ** 20)));) yield bytes.subarray(0, count);
}
