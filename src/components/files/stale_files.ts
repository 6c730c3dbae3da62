import { escapePath } from "tinyglobby";
import type { Template } from "../../contracts/options.ts";
import type { FileStorage } from "../../contracts/storage.ts";
import { entriesOf } from "../../storage/entries.ts";
import { displayPath } from "../../util/paths.ts";

const MOST_NAMED = 5;

/**
 * Warns of files that match a templated path and are older than the run, as whoever reads the folder would take them
 * for its results. They are not removed, since nothing shows that an earlier run wrote them.
 */
export async function staleFilesWarning(
  storage: FileStorage,
  { parts }: Template,
  written: ReadonlyMap<string, unknown>,
  startedAt: number,
): Promise<string | undefined> {
  const pattern = parts.map((part) => typeof part === "string" ? escapePath(part) : "*").join("").replace(/\*+/g, "*");
  // The files have been published, and whoever may write to a bucket need not have the right to list it.
  const entries = await entriesOf(storage, pattern).catch(() => []);
  const stale = entries.filter(({ path, modifiedAt = Infinity }) => !written.has(path) && modifiedAt < startedAt)
    .map(({ path }) => displayPath(path));
  if (stale.length === 0) return undefined;
  const more = stale.length > MOST_NAMED ? ` and ${stale.length - MOST_NAMED} more` : "";
  const [matches, them] = stale.length === 1 ? ["matches", "it"] : ["match", "them"];
  return `${stale.slice(0, MOST_NAMED).join(", ")}${more} ${matches} \`path\`, but this run did not write ${them}. ` +
    `Remove ${them} if an earlier run did, or write each run to a folder of its own`;
}
