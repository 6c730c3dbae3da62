import { dirname, resolve } from "pathe";
import type { CheckedFlow } from "../../flow/mod.ts";
import { SoharaError, UsageError } from "../../util/errors.ts";
import { reasonOf } from "../../util/paths.ts";

/** Writes steps from the command line as a flow file, and tells whether that is new. One that is not must hold just the same. */
export async function saveFlow({ spell }: CheckedFlow, path: string): Promise<boolean> {
  const folder = dirname(resolve(Deno.cwd(), path)), text = await spell(folder);
  try {
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeTextFileSync(path, text, { createNew: true });
    return true;
  } catch (cause) {
    if (!(cause instanceof Deno.errors.AlreadyExists)) {
      throw new SoharaError(`cannot write ${path}: ${reasonOf(cause)}`, { cause });
    }
    if (holds(path, text)) return false;
    throw new UsageError(`${path} exists already, so nothing was saved or run; remove it, or name another file`);
  }
}

function holds(path: string, text: string): boolean {
  const { isFile, size } = Deno.statSync(path);
  return isFile && size === new TextEncoder().encode(text).length && Deno.readTextFileSync(path) === text;
}
