import { messageOf, SoharaError } from "./errors.ts";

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

/** In lower case, if the path is a URL. */
export function schemeOf(path: string): string | undefined {
  return /^([a-z][a-z\d+.-]+):\/\//i.exec(path)?.[1].toLowerCase();
}

/** A URL in place of a path would name a local folder such as `s3:`. The message leaves out what may be a password. */
export function refuseUrl(path: string): void {
  const scheme = schemeOf(path);
  if (!scheme) return;
  const fix = scheme.startsWith("http")
    ? "for a web address, use a step of the type `http`"
    : /^(postgres|mysql|mariadb)/.test(scheme)
    ? "for a database, use a step of the type `db`"
    : scheme === "file"
    ? "leave out file://"
    : "pipe the data through the program for that service";
  throw new SoharaError(`${scheme}:// is not supported, as a path names a local file; ${fix}`);
}
