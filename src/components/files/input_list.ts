import { SoharaError } from "../../util/errors.ts";
import { expandGlob } from "../../util/glob.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import type { InputStamp } from "../../contracts/source.ts";
import { describeName, isParquetName } from "../../formats/mod.ts";

export interface InputFile {
  path: string;
  /** For messages and `meta("file")`. */
  name: string;
  /** 0 for a pipe. */
  size: number;
}

/** The files that the paths and patterns name. A missing one is an error now, before any has been read. */
export async function listInputs(patterns: string[]): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const pattern of patterns) {
    const paths = pattern === "-" ? [pattern] : await expandGlob(pattern);
    if (paths.length === 0) {
      throw new SoharaError(`no file matches ${displayPath(pattern)}; check the folder and the pattern`);
    }
    for (const path of paths) inputs.push(describe(path));
  }
  return inputs;
}

/** Whether the inputs are Parquet, as `format` says or else the names of them all. */
export async function areParquet(patterns: string[], format: string | undefined): Promise<boolean> {
  if (format !== undefined) return format === "parquet";
  for (const pattern of patterns) {
    const paths = isParquetName(pattern) || describeName(pattern).format ? [pattern] : await expandGlob(pattern);
    if (paths.length === 0 || !paths.every(isParquetName)) return false;
  }
  return true;
}

/** A file is taken to be the same while its size and its time of change are. */
export async function stampInputs(patterns: string[]): Promise<InputStamp[]> {
  return (await listInputs(patterns)).map(({ path, name }) => {
    const stat = path === "-" ? undefined : Deno.statSync(path);
    return stat?.isFile ? { name: path, stamp: `${stat.size} ${stat.mtime?.getTime()}` } : { name, stamp: null };
  });
}

function describe(path: string): InputFile {
  if (path === "-") return { path, name: "stdin", size: 0 };
  const name = displayPath(path);
  try {
    return { path, name, size: Deno.statSync(path).size };
  } catch (error) {
    throw new SoharaError(`can't read ${name}: ${reasonOf(error)}`, { cause: error });
  }
}
