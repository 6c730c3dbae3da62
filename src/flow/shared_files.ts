import type { Template } from "../contracts/options.ts";
import { displayPath } from "../util/paths.ts";
import type { Vertex } from "./graph.ts";
import type { Diagnostics } from "./problems.ts";

export const FILE_TYPES = ["file", "parquet"];

/**
 * Refuses two readers of stdin, which would each get a part of it, and two sinks on one file, which would overwrite
 * each other.
 */
export function refuseSharedFiles(vertices: Vertex[], diagnostics: Diagnostics): void {
  const owners = new Map<string, Vertex>();
  for (const vertex of vertices.filter(({ step }) => FILE_TYPES.includes(step.type))) {
    const claim = claimOf(vertex);
    if (!claim) continue;
    const owner = owners.get(claim.key);
    if (owner) diagnostics.error(vertex.at ?? owner.at, `"${owner.step.id}" ${claim.conflict}`, vertex.step.id);
    else owners.set(claim.key, vertex);
  }
}

function claimOf({ step: { kind, options } }: Vertex): { key: string; conflict: string } | undefined {
  if (kind === "source") {
    const isStdin = (options.path as string[] | undefined)?.includes("-");
    return isStdin
      ? { key: "-", conflict: "reads stdin too, and only one step can. Give one of them a file" }
      : undefined;
  }
  const parts = (options.path as Template | undefined)?.parts;
  if (!parts || parts[0] === "-") return undefined;
  const path = parts.map((part) => typeof part === "string" ? part : `\${${part.source}}`).join("");
  return {
    key: path,
    conflict: `writes ${displayPath(path)} too. Lead both branches to one sink, or choose another path`,
  };
}
