import { Buffer } from "node:buffer";
import { basename, dirname, extname, join } from "pathe";
import type { ByteInput, FillEnd } from "../../../contracts/storage.ts";
import { decoded } from "../../../formats/blocks/byte_input.ts";
import { LF } from "../../../formats/format.ts";
import { describeName } from "../../../formats/mod.ts";
import { identityOf } from "../../../storage/local/claims.ts";
import { statIfExists } from "../../../storage/local/disk.ts";
import { readAt } from "../../../util/file_bytes.ts";
import { displayPath, unlessMissing } from "../../../util/paths.ts";
import { skipBytes } from "./fingerprint.ts";

const LONGEST_SEARCH = 2 ** 16;

/** A regular file, as it was when it was looked at. */
export interface LogFile {
  path: string;
  /** It stays the same through a rename. */
  identity: string;
  size: number;
  modifiedAt: number;
}

export function logFileOf(path: string, stat: Deno.FileInfo): LogFile {
  return { path, identity: identityOf(stat), size: stat.size, modifiedAt: stat.mtime?.getTime() ?? 0 };
}

export function logFileAt(path: string): LogFile | undefined {
  const stat = statIfExists(path);
  return stat?.isFile ? logFileOf(path, stat) : undefined;
}

/** The paths of the files in a folder. A compressed one is left out while its original, which it is made from, is there. */
export function pathsIn(folder: string): string[] {
  const entries = unlessMissing(() => [...Deno.readDirSync(folder)]) ?? [];
  const paths = new Set(entries.filter(({ isFile }) => isFile).map(({ name }) => join(folder, name)));
  return [...paths].filter((path) => !isCompressed(path) || !paths.has(uncompressedName(path)));
}

/** Those that exist, the oldest first. */
export function logFilesAt(paths: string[]): LogFile[] {
  return paths.flatMap((path) => logFileAt(path) ?? []).sort(byAge);
}

/** Of two files that are as old, `app.log.2` comes before `app.log.1`, and that before `app.log`. */
export function byAge(a: LogFile, b: LogFile): number {
  const count = ({ path }: LogFile) => Number(/\.(\d{1,3})$/.exec(uncompressedName(path))?.[1] ?? 0);
  return a.modifiedAt - b.modifiedAt || count(b) - count(a) || (a.path < b.path ? -1 : 1);
}

export function isCompressed(path: string): boolean {
  return describeName(path).compression !== "none";
}

export function uncompressedName(path: string): string {
  return isCompressed(path) ? path.slice(0, -extname(path).length) : path;
}

/**
 * Whether rotation gives such a name to `live`: for `app.log`, names like `app.log.1`, `app.log-20270102.gz` and
 * `app-2027-01-02.log`. A bare number before the extension is left out, as `worker-2.log` is another process's log.
 */
export function isRotatedName(path: string, live: string): boolean {
  if (dirname(path) !== dirname(live)) return false;
  const name = basename(uncompressedName(path)), extension = extname(live), stem = basename(live, extension);
  if (!name.startsWith(stem)) return false;
  const rest = name.slice(stem.length);
  return rest.startsWith(extension) && /^[._-]\d[\d._:TZ-]*$/.test(rest.slice(extension.length)) ||
    rest.endsWith(extension) &&
      /^[._-]\d{4}-?\d\d-?\d\d[\d._:TZ-]*$/.test(rest.slice(0, rest.length - extension.length));
}

/** The bytes of an open file, decompressed if its name says so, from `start` on. Closing it leaves the file open. */
export async function contentsOf(handle: Deno.FsFile, { path, size }: LogFile, start = 0, encoding?: string) {
  const name = displayPath(path), { compression } = describeName(path);
  if (compression === "none" || start === 0) {
    return await decoded(new FileRange(handle, start, size), name, compression, encoding);
  }
  const unpacked = await decoded(new FileRange(handle, 0, size), name, compression, undefined);
  await skipBytes(unpacked, start);
  return await decoded(unpacked, name, "none", encoding);
}

/**
 * How many NULs a file begins with, or `undefined` while it has nothing else. A writer that does not append keeps its
 * offset through a truncation, and so leaves a hole of them.
 */
export async function holeIn(handle: Deno.FsFile, file: LogFile): Promise<number | undefined> {
  const input = await contentsOf(handle, file), zeros = Buffer.alloc(LONGEST_SEARCH), bytes = new Uint8Array(zeros);
  for (let length = 0;; length += bytes.length) {
    const { count } = await input.fill(bytes, 0, 0);
    if (!zeros.equals(bytes)) return length + bytes.findIndex((byte) => byte !== 0);
    if (count < bytes.length) return undefined;
  }
}

/** Where the last whole line of a file ends. A transcoder takes half a character for damage, so it gets no more. */
export function endOfLines(handle: Deno.FsFile, size: number, isUtf16: boolean): number {
  const start = Math.max(size - LONGEST_SEARCH, 0), bytes = readAt(handle, start, new Uint8Array(size - start));
  const end = start + (bytes.lastIndexOf(LF) + 1 || (start > 0 ? bytes.length : 0));
  return isUtf16 ? Math.min(end + end % 2, size - size % 2) : end;
}

/** It seeks before each read, so several may share one handle. */
class FileRange implements ByteInput {
  consumed = 0;
  readonly size: number;

  constructor(readonly handle: Deno.FsFile, readonly start: number, end: number) {
    this.size = end - start;
  }

  fill(buffer: Uint8Array, count: number): Promise<{ count: number; end: FillEnd }> {
    this.handle.seekSync(this.start + this.consumed, Deno.SeekMode.Start);
    while (count < buffer.length && this.consumed < this.size) {
      const read = this.handle.readSync(buffer.subarray(count, count + this.size - this.consumed));
      if (!read) break;
      count += read;
      this.consumed += read;
    }
    return Promise.resolve({ count, end: count < buffer.length ? "ended" : "full" });
  }

  seek(offset: number): boolean {
    this.consumed = offset;
    return true;
  }

  close(): void {}
}
