import type { FileStorage } from "../contracts/storage.ts";
import { localFiles } from "./local/mod.ts";

/** Each storage with the paths that it serves. The first that matches is used, and is loaded only then. */
const STORAGES: [paths: RegExp, load: () => FileStorage | Promise<FileStorage>][] = [
  [/^/, () => localFiles],
];

export async function storageOf(path: string): Promise<FileStorage> {
  return await STORAGES.find(([paths]) => paths.test(path))![1]();
}
