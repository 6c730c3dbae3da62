import { escapePath, glob } from "tinyglobby";
import type { Template } from "../../contracts/options.ts";
import { displayPath } from "../../util/paths.ts";
import { statIfExists } from "./disk.ts";

const MOST_NAMED = 5;

/**
 * A warning if files that a templated path could name are older than the run, as whoever reads the folder would take
 * them for its results. They are not removed, since nothing shows that an earlier run wrote them.
 */
export async function staleFilesWarning(
  { parts }: Template,
  written: ReadonlySet<string>,
  startedAt: number,
): Promise<string | undefined> {
  const pattern = parts.map((part) => typeof part === "string" ? escapePath(part) : "*").join("").replace(/\*+/g, "*");
  const stale = (await glob(pattern, { absolute: true, expandDirectories: false }))
    .filter((path) => !written.has(path) && (statIfExists(path)?.mtime?.getTime() ?? Infinity) < startedAt)
    .sort().map(displayPath);
  if (stale.length === 0) return undefined;
  const more = stale.length > MOST_NAMED ? ` and ${stale.length - MOST_NAMED} more` : "";
  const [matches, them] = stale.length === 1 ? ["matches", "it"] : ["match", "them"];
  return `${stale.slice(0, MOST_NAMED).join(", ")}${more} ${matches} \`path\`, but this run did not write ${them}. ` +
    `Remove ${them} if an earlier run did, or write each run to a folder of its own`;
}
