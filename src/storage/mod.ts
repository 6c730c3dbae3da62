// The registry of storages. contracts/storage.ts says what one is.

import type { FileStorage } from "../contracts/storage.ts";
import { schemeOf } from "../util/paths.ts";
import { localFiles } from "./local/mod.ts";

/** By the scheme of their paths, as in `scheme://`. A path without one is local. */
export const STORAGES = new Map<string | undefined, () => FileStorage | Promise<FileStorage>>([
  [undefined, () => localFiles],
  ["s3", async () => (await import("./s3/mod.ts")).s3Files],
  ["http", async () => (await import("./http/mod.ts")).webFiles],
  ["https", async () => (await import("./http/mod.ts")).webFiles],
]);

/** Loads the storage of a path that has passed option checking. */
export async function storageOf(path: string): Promise<FileStorage> {
  return await STORAGES.get(schemeOf(path))!();
}
