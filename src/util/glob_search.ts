import { glob } from "tinyglobby";
import { SoharaError } from "./errors.ts";
import { displayPath } from "./paths.ts";
import { MATCH_TIME_LIMIT, matchWithin } from "./timed_match.ts";

/** A name with many wildcards or with a repeated group, which can take years to compare with a long file name. */
const COSTLY_NAME = /[*+]\(|(\*[^*]+){3}\*/;

const isCostly = (pattern: string) => pattern.split("/").some((name) => COSTLY_NAME.test(name));

/** Searches the disk for the files that an absolute pattern matches, and sorts them. */
export async function searchGlob(pattern: string): Promise<string[]> {
  const list = async (pattern: string) => (await glob(pattern, { absolute: true, expandDirectories: false })).sort();
  if (!isCostly(pattern)) return await list(pattern);

  // The glob library can't be interrupted, so it gets a wider pattern, and its results are matched here under a time
  // limit.
  const names = pattern.split("/"), wild = names.findIndex((name) => /[*?[{(]/.test(name));
  const wider = [...names.slice(0, wild), wild === names.length - 1 ? "*" : "**"].join("/");
  return (await list(wider)).filter(await globMatcher(pattern));
}

/** Tells whether a path matches the pattern. It throws where that would take too long. */
export async function globMatcher(pattern: string): Promise<(path: string) => boolean> {
  const wanted = (await import("picomatch")).default.makeRe(pattern, { posix: true });
  if (!isCostly(pattern)) return (path) => wanted.test(path);
  return (path) => {
    const isWanted = matchWithin(MATCH_TIME_LIMIT, () => wanted.test(path));
    if (isWanted !== undefined) return isWanted;
    throw new SoharaError(
      `${displayPath(pattern)} takes too long to compare with ${displayPath(path)}; use fewer wildcards`,
    );
  };
}
