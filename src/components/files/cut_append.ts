import { dirname } from "pathe";
import { displayPath } from "../../util/paths.ts";
import { addedBefore } from "./appending.ts";
import { statIfExists } from "./disk.ts";
import { SpoolFolder } from "./spool_folder.ts";

// An append is no single act of the file system, and a run without checkpoints has no successor to complete it. So it
// leaves a note in its spool folder for as long as it appends, by which the next one takes a cut append back.

const NOTE = "appending";

interface Append {
  source: string;
  target: string;
  /** The size of the target before. */
  base: number;
}

/** Does the work, which appends `source`, a file of a spool folder, to `target`. */
export async function whileNoted(source: string, target: string, work: () => Promise<void>): Promise<void> {
  const note = `${dirname(source)}/${NOTE}`, base = Deno.statSync(target).size;
  Deno.writeTextFileSync(note, JSON.stringify({ source, target, base } satisfies Append));
  await work();
  Deno.removeSync(note);
}

/** Looks through the spool folders in `parent` that no process is using. */
export function undoCutAppends(parent: string, warn: (message: string) => void): void {
  for (const path of SpoolFolder.allIn(parent)) {
    // In a folder that all can write to, another user's note must not be able to cut our files.
    if (statIfExists(path)?.uid !== Deno.uid() || !statIfExists(`${path}/${NOTE}`)?.size) continue;
    const folder = SpoolFolder.tryClaim(path);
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
