import { resolve } from "pathe";
import type { Address } from "../contracts/database.ts";
import { opt } from "../contracts/options.ts";
import { SoharaError } from "../util/errors.ts";
import { dialectOf, DIALECTS } from "./mod.ts";

const SERVERS = DIALECTS.filter(({ schemes }) => schemes.length > 0);
const SERVER_NAMES = SERVERS.map(({ name }) => name).join(" or ");
const URL_FORMS = SERVERS.map(({ exampleUrl }) => exampleUrl);

/** For the summaries of steps. */
export const DATABASE_NAMES = DIALECTS.map(({ name }) => name).join(", ").replace(/,(?=[^,]*$)/, " or");

/** The options that say which database a step uses. */
export const ADDRESS_OPTIONS = {
  path: opt.path("An SQLite file.").optional(),
  url: opt.text(`A ${SERVER_NAMES} database: \`${URL_FORMS.join("` or `")}\`.`).optional().refine(checkUrl),
};

export function checkAddress({ path, url }: Address): void {
  if ((path === undefined) === (url === undefined)) {
    throw new SoharaError(`give either \`path\`, an SQLite file, or \`url\`, a ${SERVER_NAMES} database`);
  }
  if (path === "-") throw new SoharaError("a database can't be a standard stream; give `path` the name of a file");
}

/** For an option that takes either a URL or a path from `folder`. */
export function addressOf(text: string, folder: string): Address {
  return text.includes("://") ? { url: checkUrl(text) } : { path: resolve(folder, text) };
}

/** The messages leave the URL out, since it may hold a password. */
function checkUrl(url: string): string {
  const [, scheme, rest] = /^(\w+):\/\/[^/?]*(.*)$/s.exec(url) ?? [];
  if (!SERVERS.some(({ schemes }) => schemes.includes(scheme))) {
    throw new SoharaError(`write it as ${URL_FORMS.join(" or ")}. An SQLite file goes in \`path\``);
  }
  // The start of such a password would be taken for the host, and shown as that.
  if (/^[^=]*@|@[^&]*\//.test(rest)) throw new SoharaError('in a password, write "/" as %2F and "?" as %3F');
  dialectOf({ url }).checkUrl?.(url);
  return url;
}
