import type { Template } from "../contracts/options.ts";
import { statIfExists } from "../storage/local/disk.ts";
import { schemeOf } from "../util/paths.ts";
import type { Links, Vertex } from "./graph.ts";
import { child } from "./node.ts";
import type { Diagnostics } from "./problems.ts";
import type { Reading } from "./reading.ts";
import { FILE_TYPES } from "./shared_files.ts";

/**
 * A run replaces its files, which is harmless only if it reads all its input again. Behind a step with a bookmark it does
 * not. So there a file of failed records is appended to, and for any other the flow must say what it wants.
 */
export function protectSyncedFiles(
  vertices: Vertex[],
  readings: ReadonlyMap<string, Reading>,
  links: Links,
  diagnostics: Diagnostics,
): void {
  // A server always appends.
  if (vertices.some(({ step }) => (step.trigger && !step.handler) || step.options.poll_interval)) return;
  const syncs = vertices.map(({ step }) => step)
    .filter(({ id, options }) => readings.get(id)?.stepType.keepsBookmark?.(options)).map(({ id }) => id);
  if (syncs.length === 0) return;
  const behind = links.reach(syncs, ({ role }) => role !== "side");
  const getRows = links.reach(syncs, ({ role }) => role !== "side" && role !== "error");
  for (const vertex of vertices) {
    const { step, at } = vertex, written = readings.get(step.id)?.written;
    if (step.kind !== "sink" || !FILE_TYPES.includes(step.type) || !behind.has(step.id)) continue;
    if (!written || child(written, "append") || (step.options.path as Template | undefined)?.parts[0] === "-") continue;
    const path = child(written, "path");
    const cause = vertices.some(({ step }) => step.options.incremental) ? "`incremental`" : "the broker";
    if (!getRows.has(step.id)) vertex.step = { ...step, options: { ...step.options, append: true } };
    else if (path?.is === "scalar" && !path.isArgument) {
      const message = `each run would replace this file, and ${cause} does not give the old rows again. ` +
        'Add "append: true", or "append: false" if each run\'s file has a name of its own or is taken away before the next';
      diagnostics.error(at, message, step.id);
    } // A path on the command line is for this run alone, so it may name a new file.
    else if (path?.is === "scalar" && mayHoldRows(step.options.path as Template)) {
      const message =
        `this run would replace what is in ${path.value}, and ${cause} does not give the old rows again. ` +
        `Name a new file, or add --set ${step.id}.append=true to keep them, or --set ${step.id}.append=false to drop them`;
      diagnostics.error(at, message, step.id);
    }
  }
}

/** Only a fixed path on this machine can be seen to hold nothing. */
function mayHoldRows({ parts: [path, ...others] }: Template): boolean {
  if (typeof path !== "string" || others.length > 0 || schemeOf(path)) return true;
  try {
    const found = statIfExists(path);
    return !!found?.isFile && found.size > 0;
  } catch {
    // The sink can't write there either, and says why.
    return false;
  }
}
