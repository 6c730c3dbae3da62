import { resolve } from "pathe";
import { SoharaError } from "../util/errors.ts";
import { type Checked, opt } from "../contracts/options.ts";

/** The options that say which database a step uses. */
export const ADDRESS_OPTIONS = {
  path: opt.path("An SQLite file.").optional(),
  url: opt.text("A PostgreSQL database: `postgres://user:password@host:5432/name`.").optional().refine(checkUrl),
};

export type Address = Partial<Checked<typeof ADDRESS_OPTIONS>>;

export function checkAddress({ path, url }: Address): void {
  if ((path === undefined) === (url === undefined)) {
    throw new SoharaError("give either `path`, an SQLite file, or `url`, a PostgreSQL database");
  }
  if (path === "-") throw new SoharaError("a database can't be a standard stream; give `path` the name of a file");
}

/** For an option that takes either a URL or a path from `folder`. */
export function addressOf(text: string, folder: string): Address {
  return text.includes("://") ? { url: checkUrl(text) } : { path: resolve(folder, text) };
}

/** The messages leave the URL out, since it may hold a password. */
function checkUrl(url: string): string {
  const [, rest] = /^postgres(?:ql)?:\/\/[^/?]*(.*)$/s.exec(url) ?? [];
  if (rest === undefined) {
    throw new SoharaError("write it as postgres://user:password@host:5432/name. An SQLite file goes in `path`");
  }
  // The start of such a password would be taken for the host, and shown as that.
  if (/^[^=]*@|@[^&]*\//.test(rest)) throw new SoharaError('in a password, write "/" as %2F and "?" as %3F');
  return url;
}
