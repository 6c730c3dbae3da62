import { messageOf } from "./errors.ts";

/** A path as a user in the working folder would type it. */
export function displayPath(path: string): string {
  const folder = Deno.cwd().replaceAll("\\", "/") + "/";
  return `${path}/`.startsWith(folder) ? path.slice(folder.length) || "." : path;
}

/** The system's reason for a failed file operation, without the error number and the call that Deno appends. */
export function reasonOf(error: unknown): string {
  return messageOf(error).replace(/ \(os error \d+\).*$/s, "").replace(/^[A-Z]/, (letter) => letter.toLowerCase());
}

/** What a file operation gives, or `undefined` if there is no such file. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
