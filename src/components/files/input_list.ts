import { SoharaError } from "../../core/errors.ts";
import { expandGlob } from "../../core/glob.ts";
import { displayPath, reasonOf } from "../../core/paths.ts";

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

function describe(path: string): InputFile {
  if (path === "-") return { path, name: "stdin", size: 0 };
  const name = displayPath(path);
  try {
    return { path, name, size: Deno.statSync(path).size };
  } catch (error) {
    throw new SoharaError(`can't read ${name}: ${reasonOf(error)}`, { cause: error });
  }
}
