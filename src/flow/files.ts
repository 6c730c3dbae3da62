import { join } from "pathe";
import { UsageError } from "../util/errors.ts";

/** `sohara.yaml`, however it is spelt, holds a server's settings and is no flow. */
export function isSettingsFile(name: string): boolean {
  return /^sohara\.ya?ml$/i.test(name);
}

/** The flows that arguments name. A folder stands for the YAML files directly in it. */
export function flowFiles(paths: string[]): string[] {
  return paths.flatMap((path) => {
    if (!isFolder(path)) return path;
    const files = yamlFilesIn(path);
    if (files.length === 0) throw new UsageError(`there is no .yaml file in the folder ${path}`);
    return files;
  });
}

export function yamlFilesIn(folder: string): string[] {
  return Array.from(Deno.readDirSync(folder), ({ name }) => name)
    .filter((name) => /^[^.].*\.ya?ml$/i.test(name) && !isSettingsFile(name)).sort().map((name) => join(folder, name));
}

export function isFolder(path: string): boolean {
  try {
    return Deno.statSync(path).isDirectory;
  } catch {
    // The loader says what is wrong with the path.
    return false;
  }
}
