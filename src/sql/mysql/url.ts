// The options of a URL are those of the `mysql` client: https://dev.mysql.com/doc/refman/8.4/en/connection-options.html.

import { didYouMean } from "../../util/suggest.ts";
import { DatabaseError } from "../errors.ts";

const OPTIONS = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "get-server-public-key"] as const;
const SSL_MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"] as const;

export interface ServerAddress {
  host: string;
  port: number;
  user: string;
  password?: string;
  database?: string;
  sslMode: typeof SSL_MODES[number];
  options: Partial<Record<typeof OPTIONS[number], string>>;
  /** Names the server in messages, without the password. */
  place: string;
}

export function parseUrl(text: string): ServerAddress {
  const url = URL.parse(text), options: ServerAddress["options"] = {};
  if (!url || url.hash) throw mistake('write it as mysql://user:password@host:3306/name, with any "#" as %23');
  for (const [given, value] of url.searchParams) {
    const name = OPTIONS.find((name) => bare(name) === bare(given));
    // An option that is ignored might be one that asks for TLS.
    if (!name) throw mistake(`there is no option "${given}".${didYouMean(given, OPTIONS)} Use ${OPTIONS.join(", ")}`);
    options[name] = value;
  }
  const host = url.hostname.replace(/^\[(.*)\]$/, "$1") || "localhost", port = Number(url.port || 3306);
  const database = decoded(url.pathname.slice(1)) || undefined;
  return {
    host,
    port,
    user: decoded(url.username) || (Deno.env.get("USER") ?? "root"),
    password: decoded(url.password) || Deno.env.get("MYSQL_PWD"),
    database,
    sslMode: sslModeOf(options),
    options,
    place: `MySQL at ${options.socket ?? `${host}:${port}`}/${database ?? ""}`,
  };
}

function sslModeOf({ "ssl-mode": given, "ssl-ca": ca, socket }: ServerAddress["options"]): ServerAddress["sslMode"] {
  if (given === undefined) return ca ? "VERIFY_CA" : socket ? "DISABLED" : "PREFERRED";
  const mode = SSL_MODES.find((mode) => bare(mode) === bare(given));
  if (!mode) throw mistake(`ssl-mode is one of ${SSL_MODES.join(", ")}, and not "${given}"`);
  // Any certificate from a public authority would pass.
  if (mode === "VERIFY_CA" && !ca) throw mistake("ssl-mode=VERIFY_CA needs ssl-ca, the file of the authority");
  // Whoever names an authority expects it to be checked.
  return ca && (mode === "PREFERRED" || mode === "REQUIRED") ? "VERIFY_CA" : mode;
}

function bare(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw mistake('write "%" as %25');
  }
}

function mistake(message: string): DatabaseError {
  return new DatabaseError(`can't use the \`url\`: ${message}`, "statement");
}
