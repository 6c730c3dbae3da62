import { messageOf, SoharaError } from "./errors.ts";

/** A path as a user in the working folder would type it, and a web address without what may be secret. */
export function displayPath(path: string): string {
  if (isWebAddress(path)) return withoutSecrets(path);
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

export function isWebAddress(path: string): boolean {
  return /^https?:\/\//i.test(path);
}

/** The user, the query and the fragment of a web address are no part of its file's name. Any other path stays as it is. */
export function withoutSecrets(path: string): string {
  return isWebAddress(path) ? path.replace(/[?#].*/s, "").replace(/^(\w+:\/\/)[^/]*@/, "$1") : path;
}

/** A URL in place of a path would name a local folder such as `gs:`. The message leaves out what may be a password. */
export function refuseUrl(path: string): void {
  const scheme = schemeOf(path);
  if (!scheme) return;
  if (isWebAddress(path)) {
    throw new SoharaError(
      `only an input can be at ${scheme}://; to send records there, use a sink of the type \`http\``,
    );
  }
  const fix = /^(postgres|mysql|mariadb)/.test(scheme)
    ? "for a database, use a step of the type `db`, and give it this as `url`"
    : scheme === "file"
    ? "leave out file://"
    : "pipe the data through the program for that service";
  throw new SoharaError(`${scheme}:// is not supported, as a path names a local file; ${fix}`);
}

/** A `%` that encodes nothing, as in `100%`, stays. */
export function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (encoded) => {
    try {
      return decodeURIComponent(encoded);
    } catch {
      return encoded;
    }
  });
}

/** A path that can't be looked at is no file. */
export function isFile(path: string): boolean {
  try {
    return Deno.statSync(path).isFile;
  } catch {
    return false;
  }
}
