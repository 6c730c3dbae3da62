import type { StepContext } from "../../contracts/context.ts";
import type { ReadingFacts } from "../../formats/format.ts";
import type { InputStamp } from "../../contracts/source.ts";
import type { FileInfo } from "../../contracts/storage.ts";
import type { FormatType } from "../../formats/format_type.ts";
import { describeName, formatOf, READABLE_FORMATS, WHOLE_FILE_FORMATS } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { versionOf } from "../../storage/entries.ts";
import { reading } from "../../storage/errors.ts";
import { storageOf } from "../../storage/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath, isWebAddress } from "../../util/paths.ts";

export interface InputFile extends FileInfo {
  path: string;
  /** For messages and `meta("file")`. */
  name: string;
  /** What its name says, or else its server. */
  format?: string;
}

/** What a `file` source has among its options on a helper thread, and only there. */
export interface ThreadOptions {
  formats?: (string | undefined)[];
}

/** The files that the paths and patterns name. A missing one is an error now, before any has been read. */
export async function listInputs(patterns: string[]): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const pattern of patterns) {
    for (const entry of await filesOf(pattern)) {
      inputs.push({
        ...entry,
        name: nameOf(entry.path),
        format: describeName(entry.path).format ?? servedFormatOf(entry),
      });
    }
  }
  return inputs;
}

async function filesOf(pattern: string): Promise<(FileInfo & { path: string })[]> {
  const storage = await storageOf(pattern), listed = await storage.entries?.(pattern);
  if (listed?.length) return listed;
  const files = [];
  for (const path of await storage.list(pattern)) {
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

/** The options for reading one file in a streaming format. Where they are silent, its name or its server tells. */
export function readingOf(
  { format, contentType = "" }: InputFile,
  given: string | undefined,
  options: ReadOptions,
): { format?: string; options: ReadOptions } {
  format = given ?? (format && formatOf(format).streamingReader ? format : undefined);
  const encoding = options.encoding ?? servedEncodingOf(contentType);
  return { format, options: encoding ? { ...options, encoding } : options };
}

/** It leaves out what UTF-8 covers, and what is no known encoding, since input is then checked to be UTF-8. */
function servedEncodingOf(contentType: string): string | undefined {
  // Some servers add a charset to every type, binary ones too.
  const charset = /^text\/.*\bcharset="?(?!utf-?8|(?:us-)?ascii)([\w:.-]+)/.exec(contentType)?.[1];
  try {
    return charset && new TextDecoder(charset).encoding;
  } catch {
    return undefined;
  }
}

/** The inputs' formats, as `given` or else as their names or servers say. `undefined` stands for a name that says nothing. */
export async function formatsOfInputs(patterns: string[], given: string | undefined): Promise<Set<string | undefined>> {
  if (given !== undefined) return new Set([given]);
  const formats = new Set<string | undefined>();
  for (const pattern of patterns) {
    const { format } = describeName(pattern);
    if (format) formats.add(format);
    else if (isWebAddress(pattern)) formats.add((await listInputs([pattern]))[0].format);
    else for (const path of await (await storageOf(pattern)).list(pattern)) formats.add(describeName(path).format);
  }
  return formats;
}

/** A whole-file format can't be mixed with others, so it counts only if it is that of all the inputs. */
export function wholeFileFormatOf(formats: ReadonlySet<string | undefined>): FormatType | undefined {
  return formats.size === 1 ? WHOLE_FILE_FORMATS.find(({ name }) => formats.has(name)) : undefined;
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
