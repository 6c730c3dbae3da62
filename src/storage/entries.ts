import type { FileEntry, FileInfo, FileStorage } from "../contracts/storage.ts";

/**
 * The files that a pattern matches, sorted, with their sizes and versions. Folders and pipes are left out.
 * `onMissing` is told of the paths that are listed and then not found.
 */
export async function entriesOf(
  storage: FileStorage,
  pattern: string,
  onMissing?: (path: string) => void,
): Promise<FileEntry[]> {
  if (storage.entries) return await storage.entries(pattern);
  const entries: FileEntry[] = [];
  for (const path of await storage.list(pattern)) {
    const info = await storage.stat(path);
    if (!info) onMissing?.(path);
    if (info?.kind === "file") entries.push({ ...info, path, version: versionOf(info) });
  }
  return entries;
}

/** Where a storage has no versions, a file is taken to be the same while its size and its time of change are. */
export function versionOf({ version, size, modifiedAt }: FileInfo): string {
  return version ?? `${size} ${modifiedAt}`;
}
