import type { StepContext } from "../../contracts/context.ts";
import { ZIP_NAME } from "../../formats/blocks/packing.ts";
import type { ReadingFacts } from "../../formats/format.ts";
import type { InputStamp } from "../../contracts/source.ts";
import type { FileInfo } from "../../contracts/storage.ts";
import { describeName, READABLE_FORMATS } from "../../formats/mod.ts";
import { versionOf } from "../../storage/entries.ts";
import { reading } from "../../storage/errors.ts";
import { storageOf } from "../../storage/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import { isLockFile } from "../../util/glob.ts";
import { displayPath, isWebAddress, percentDecoded } from "../../util/paths.ts";

export interface InputFile extends FileInfo {
  path: string;
  /** For messages and `meta("file")`. */
  name: string;
  /** What its name says, or else its server. */
  format?: string;
  /** The path or pattern that named it. */
  pattern: string;
  /** If that went on into the file as into a folder: the rest of it. */
  within?: string;
}

/** What a `file` source has among its options on a helper thread, and only there. */
export type ThreadOptions = { formats?: (string | undefined)[] };

/** The files that the paths and patterns name. A missing one is an error now, before any has been read. */
export async function listInputs(patterns: string[]): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const pattern of patterns) {
    for (const entry of await archivesOf(pattern) ?? await filesOf(pattern)) {
      inputs.push({
        ...entry,
        pattern,
        name: nameOf(entry.path),
        format: describeName(entry.path).format ?? servedFormatOf(entry),
      });
    }
  }
  return inputs;
}

type Found = FileInfo & Pick<InputFile, "path" | "within">;

/** Those that can't be read count too, so that they are refused by name. */
const ARCHIVE_AS_FOLDER = /\.(?:zip|tar(?:\.\w+)?|tgz|7z|rar)(?=\/)/gi;

/** The archives that a pattern such as `exports.zip/*.csv` leads into. A folder may have such a name as well. */
async function archivesOf(pattern: string): Promise<Found[] | undefined> {
  const isUrl = isWebAddress(pattern), [, path, query = ""] = /^([^?#]*)(.*)$/s.exec(pattern)!;
  const whole = isUrl ? path : pattern, start = isUrl ? path.indexOf("/", "https://".length) : 0;
  for (const { index, 0: ending } of whole.matchAll(ARCHIVE_AS_FOLDER)) {
    const end = index + ending.length, rest = whole.slice(end + 1), within = isUrl ? percentDecoded(rest) : rest;
    // Some servers give the archive itself at an address such as `exports.zip/download`.
    if (index < start || (isUrl && !/[.*]/.test(within))) continue;
    try {
      const files = (await filesOf(whole.slice(0, end) + (isUrl ? query : ""))).filter(({ kind }) => kind !== "folder");
      if (files.length > 0) return files.map((file) => ({ ...file, within }));
    } catch (error) {
      // A server has no patterns, so there is nothing else that this one could mean.
      if (!(error instanceof SoharaError) || (isUrl && within.includes("*"))) throw error;
    }
  }
}

export function isNamedAsZip({ name, servedName = "", contentType = "" }: InputFile): boolean {
  return ZIP_NAME.test(name) || ZIP_NAME.test(servedName) || /^application\/(x-)?zip/.test(contentType);
}

async function filesOf(pattern: string): Promise<Found[]> {
  const isWanted = (path: string) => path === pattern || !isLockFile(path);
  const storage = await storageOf(pattern),
    listed = (await storage.entries?.(pattern))?.filter(({ path }) => isWanted(path));
  if (listed?.length) return listed;
  const files = [];
  for (const path of (await storage.list(pattern)).filter(isWanted)) {
    const name = nameOf(path), info = await reading(name, () => storage.stat(path));
    if (!info) throw new SoharaError(`can't read ${name}: no such file or directory`);
    files.push({ ...info, path });
  }
  if (files.length > 0) return files;
  throw new SoharaError(`no file matches ${displayPath(pattern)}; check the folder and the pattern`);
}

function nameOf(path: string): string {
  return path === "-" ? "stdin" : displayPath(path);
}

function servedFormatOf({ servedName = "", contentType = "" }: FileInfo): string | undefined {
  // Servers call any text that they don't know `text/plain`, so the contents tell more.
  return describeName(servedName).format ??
    (contentType.startsWith("text/plain")
      ? undefined
      : READABLE_FORMATS.find(({ mediaType }) => mediaType?.test(contentType))?.name);
}

export async function stampInputs(patterns: string[]): Promise<InputStamp[]> {
  const counts = new Map<string, number>();
  return (await listInputs(patterns)).map((file) => {
    const { kind, path, name, size } = file;
    if (kind !== "file") return { name, stamp: null };
    if (!isWebAddress(path)) return { name: path, stamp: versionOf(file) };
    // Addresses that differ only in their queries have one name, and an `ETag` need not tell their files apart.
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return { name: count > 1 ? `${name} (${count})` : name, stamp: `${size} ${versionOf(file)}` };
  });
}

/** For `--debug` and `sohara describe`. */
export function logReading(context: StepContext, file: string, facts: ReadingFacts): void {
  context.log("debug", `reading ${file} as ${JSON.stringify(facts)}`, { file, ...facts });
}
