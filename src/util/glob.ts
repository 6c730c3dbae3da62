/**
 * The files that an absolute pattern names, sorted. A path that exists or has no wildcard is itself, so a file called
 * `report [final].csv` needs no escaping.
 */
export async function expandGlob(pattern: string): Promise<string[]> {
  if (!/[*?[{]/.test(pattern) || await Deno.stat(pattern).then(() => true, () => false)) return [pattern];
  return await (await import("./glob_search.ts")).searchGlob(pattern);
}

/** Office keeps such a file beside each document that is open. */
export function isLockFile(path: string): boolean {
  return /(^|\/)~\$[^/]*\.xl\w+$/i.test(path);
}
