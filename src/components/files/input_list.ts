import type { StepContext } from "../../contracts/context.ts";
import type { ReadingFacts } from "../../formats/format.ts";
import type { InputStamp } from "../../contracts/source.ts";
import type { FileInfo } from "../../contracts/storage.ts";
import type { FormatType } from "../../formats/format_type.ts";
import { describeName, WHOLE_FILE_FORMATS } from "../../formats/mod.ts";
import { reading } from "../../storage/errors.ts";
import { storageOf } from "../../storage/mod.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";

export interface InputFile extends FileInfo {
  path: string;
  /** For messages and `meta("file")`. */
  name: string;
}

/** The files that the paths and patterns name. A missing one is an error now, before any has been read. */
export async function listInputs(patterns: string[]): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const pattern of patterns) {
    const storage = await storageOf(pattern), paths = await storage.list(pattern);
    if (paths.length === 0) {
      throw new SoharaError(`no file matches ${displayPath(pattern)}; check the folder and the pattern`);
    }
    for (const path of paths) {
      const name = path === "-" ? "stdin" : displayPath(path), info = await reading(name, () => storage.stat(path));
      if (!info) throw new SoharaError(`can't read ${name}: no such file or directory`);
      inputs.push({ ...info, path, name });
    }
  }
  return inputs;
}

/** The inputs' formats, as `given` or else as their names say. `undefined` stands for a name that says nothing. */
export async function formatsOfInputs(patterns: string[], given: string | undefined): Promise<Set<string | undefined>> {
  if (given !== undefined) return new Set([given]);
  const formats = new Set<string | undefined>();
  for (const pattern of patterns) {
    const paths = describeName(pattern).format ? [pattern] : await (await storageOf(pattern)).list(pattern);
    for (const path of paths) formats.add(describeName(path).format);
  }
  return formats;
}

/** A whole-file format can't be mixed with others, so it counts only if it is that of all the inputs. */
export function wholeFileFormatOf(formats: ReadonlySet<string | undefined>): FormatType | undefined {
  return formats.size === 1 ? WHOLE_FILE_FORMATS.find(({ name }) => formats.has(name)) : undefined;
}

/** A file is taken to be the same while its size and its time of change are. */
export async function stampInputs(patterns: string[]): Promise<InputStamp[]> {
  return (await listInputs(patterns)).map(({ kind, path, name, size, modifiedAt }) =>
    kind === "file" ? { name: path, stamp: `${size} ${modifiedAt}` } : { name, stamp: null }
  );
}

/** For `--debug` and `sohara describe`. */
export function logReading(context: StepContext, file: string, facts: ReadingFacts): void {
  context.log("debug", `reading ${file} as ${JSON.stringify(facts)}`, { file, ...facts });
}
