import { SoharaError } from "../util/errors.ts";
import { displayPath, reasonOf } from "../util/paths.ts";

/** Does some work on an input, and names the input in its errors. */
export async function reading<T>(name: string, work: () => T): Promise<Awaited<T>> {
  try {
    return await work();
  } catch (cause) {
    throw cause instanceof SoharaError ? cause : new SoharaError(`can't read ${name}: ${reasonOf(cause)}`, { cause });
  }
}

/** Likewise for an output. It gives false if that is a pipe whose reader has left, as `head` does. */
export async function writing(path: string, work: () => unknown): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (cause) {
    if (cause instanceof Deno.errors.BrokenPipe) return false;
    if (cause instanceof SoharaError) throw cause;
    throw new SoharaError(`can't write ${path === "-" ? "stdout" : displayPath(path)}: ${reasonOf(cause)}`, { cause });
  }
}
