import type { Template } from "../contracts/options.ts";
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
    if (!getRows.has(step.id)) vertex.step = { ...step, options: { ...step.options, append: true } };
    // A path on the command line is for this run alone, as after a shell's `>`.
    else if (path?.is === "scalar" && !path.isArgument) {
      const cause = vertices.some(({ step }) => step.options.incremental) ? "`incremental`" : "the broker";
      const message = `each run would replace this file, and ${cause} does not give the old rows again. ` +
        'Add "append: true", or "append: false" if each run\'s file has a name of its own or is taken away before the next';
      diagnostics.error(at, message, step.id);
    }
  }
}
