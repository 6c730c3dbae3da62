// An append is not atomic, so the size of its target is recorded first, and after a crash the bytes from there on are
// compared with the source. A run with checkpoints has that size in its position, and completes the append when it is
// resumed. A run without them leaves a note in its spool folder, by which the next run undoes the append.

import { dirname } from "pathe";
import { writeAll } from "../../util/file_bytes.ts";
import { displayPath } from "../../util/paths.ts";
import { statIfExists } from "./disk.ts";
import { SpoolFolder } from "./spool_folder.ts";

const NOTE = "appending", COPY_BYTES = 2 ** 20;

interface Append {
  source: string;
  target: string;
  /** The size of the target before. */
  base: number;
}

/**
 * Adds one file to another, all or nothing. `triedAt` is where a killed run may have begun to: what it added counts,
 * and nothing that someone else has added since is lost.
 */
export async function appendFile(path: string, targetPath: string, triedAt?: number): Promise<void> {
  using source = Deno.openSync(path), target = Deno.openSync(targetPath, { read: true, append: true });
  const { size } = target.statSync(), buffer = new Uint8Array(COPY_BYTES);
  source.seekSync(triedAt === undefined ? 0 : addedBefore(source, target, triedAt), Deno.SeekMode.Start);
  try {
    for (let count; (count = await source.read(buffer)) !== null;) writeAll(target, buffer.subarray(0, count));
  } catch (error) {
    Deno.truncateSync(targetPath, size);
    throw error;
  }
}

/** For a run without checkpoints. `source` is a file in a spool folder. */
export async function appendWithNote(source: string, target: string): Promise<void> {
  const note = `${dirname(source)}/${NOTE}`, base = Deno.statSync(target).size;
  Deno.writeTextFileSync(note, JSON.stringify({ source, target, base } satisfies Append));
  await appendFile(source, target);
  Deno.removeSync(note);
}

/** Acts on the notes in those spool folders in `parent` that no process is using. */
export function undoCutAppends(parent: string, warn: (message: string) => void): void {
  for (const path of SpoolFolder.allIn(parent)) {
    // In a folder that all can write to, another user's note must not be able to cut our files.
    if (statIfExists(path)?.uid !== Deno.uid() || !statIfExists(`${path}/${NOTE}`)?.size) continue;
    const folder = SpoolFolder.tryLock(path);
    if (!folder) continue;
    try {
      if (statIfExists(`${path}/${NOTE}`)) undo(JSON.parse(Deno.readTextFileSync(`${path}/${NOTE}`)), warn);
    } catch (error) {
      folder.release();
      throw error;
    }
    folder.remove();
  }
}

function undo(append: Append, warn: (message: string) => void): void {
  const { base } = append, size = statIfExists(append.target)?.size ?? 0;
  if (size <= base || !statIfExists(append.source)) return;
  using source = Deno.openSync(append.source), target = Deno.openSync(append.target);
  const added = addedBefore(source, target, base);
  if (added === source.statSync().size) return;
  const what = `a run was killed as it appended to ${displayPath(append.target)}`;
  if (base + added < size) return warn(`${what}, which has changed since; look for a cut record after byte ${base}`);
  Deno.truncateSync(append.target, base);
  warn(`${what}; the ${added} bytes that it had added are taken out again`);
}

/** How much of `source` stands in `target` from `offset` on, where they agree until one of them ends. Otherwise 0. */
function addedBefore(source: Deno.FsFile, target: Deno.FsFile, offset: number): number {
  const ours = new Uint8Array(COPY_BYTES), theirs = new Uint8Array(COPY_BYTES);
  for (let at = 0;;) {
    source.seekSync(at, Deno.SeekMode.Start);
    target.seekSync(offset + at, Deno.SeekMode.Start);
    const count = Math.min(source.readSync(ours) ?? 0, target.readSync(theirs) ?? 0);
    if (count === 0) return at;
    for (let index = 0; index < count; index++) if (ours[index] !== theirs[index]) return 0;
    at += count;
  }
}
