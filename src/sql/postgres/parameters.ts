// Reads a connection URL as libpq does: https://www.postgresql.org/docs/current/libpq-connect.html.

import { existsSync, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { unescape } from "node:querystring";
import { unlessMissing } from "../../util/paths.ts";
import { didYouMean } from "../../util/suggest.ts";
import { DatabaseError } from "../errors.ts";

interface Keyword {
  /** The variable that stands in for it, if that is not `PG` and its name in capitals. `null` if there is none. */
  variable?: string | null;
  choices?: string[];
  isNumber?: boolean;
}

const TLS_VERSION = { choices: ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"] };
const NUMBER = { variable: null, isNumber: true };

const KEYWORDS = {
  host: {},
  hostaddr: {},
  port: {},
  dbname: { variable: "PGDATABASE" },
  user: {},
  password: {},
  passfile: {},
  service: {},
  options: {},
  application_name: { variable: "PGAPPNAME" },
  fallback_application_name: { variable: null },
  connect_timeout: { isNumber: true },
  keepalives: NUMBER,
  keepalives_idle: NUMBER,
  target_session_attrs: {
    variable: "PGTARGETSESSIONATTRS",
    choices: ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"],
  },
  load_balance_hosts: { variable: "PGLOADBALANCEHOSTS", choices: ["disable", "random"] },
  channel_binding: { variable: "PGCHANNELBINDING", choices: ["disable", "prefer", "require"] },
  require_auth: { variable: "PGREQUIREAUTH" },
  sslmode: { choices: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] },
  sslnegotiation: { choices: ["postgres", "direct"] },
  sslrootcert: {},
  sslcert: {},
  sslkey: {},
  sslpassword: { variable: null },
  sslcertmode: { choices: ["disable", "allow"] },
  sslsni: { choices: ["0", "1"] },
  ssl_min_protocol_version: { ...TLS_VERSION, variable: "PGSSLMINPROTOCOLVERSION" },
  ssl_max_protocol_version: { ...TLS_VERSION, variable: "PGSSLMAXPROTOCOLVERSION" },
  gssencmode: { choices: ["disable", "prefer"] },
  // This one is not libpq's.
  pool_mode: { variable: null, choices: ["session", "transaction"] },
} satisfies Record<string, Keyword>;

/** These have no effect here, and nothing is less safe for that. */
const IGNORED = [
  "client_encoding",
  "keepalives_interval",
  "keepalives_count",
  "tcp_user_timeout",
  "sslcompression",
  "krbsrvname",
  "gsslib",
  "gssdelegation",
  "min_protocol_version",
  "max_protocol_version",
];

/** These ask for a check that can't be made here, so they must not be ignored. */
const UNSUPPORTED = ["sslcrl", "sslcrldir", "requirepeer"];

const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"];

type Given = Partial<Record<string, string>>;

export interface Host {
  /** A name, an IP address, or the folder of a socket. */
  name: string;
  port: number;
  /** The IP address to use in place of looking up the name. */
  address?: string;
}

export type ConnectionParameters = Partial<Record<keyof typeof KEYWORDS, string>> & {
  hosts: Host[];
  user: string;
  dbname: string;
  sslmode: string;
};

/** What the URL says, then what its service says, then the environment, then the defaults. */
export function parametersOf(url: string, env: Given = Deno.env.toObject()): ConnectionParameters {
  const inUrl = parseUrl(url), service = inUrl.service ?? env.PGSERVICE;
  const given = { ...service ? readService(service, env) : {}, ...inUrl };
  for (const name of Object.keys(given)) checkName(name);
  for (const name of UNSUPPORTED) {
    if (given[name] ?? env[variableOf(name)]) throw unusable(`${name} (${variableOf(name)}) is not supported`);
  }
  const values: Given = {};
  for (const [name, keyword] of Object.entries<Keyword>(KEYWORDS)) {
    const { variable = variableOf(name) } = keyword, value = given[name] ?? (variable ? env[variable] : undefined);
    if (value) values[name] = checked(name in given ? name : variable!, value, keyword);
  }
  const user = values.user ?? userInfo().username, isSystem = values.sslrootcert === "system";
  const { dbname = user, sslmode = isSystem ? "verify-full" : "prefer" } = values;
  if (isSystem && sslmode !== "verify-full") {
    throw unusable(`sslrootcert=system needs sslmode=verify-full, since anyone can get a public certificate`);
  }
  if (values.sslnegotiation === "direct" && !/^(require|verify)/.test(sslmode)) {
    throw unusable("sslnegotiation=direct needs an sslmode of require, verify-ca or verify-full");
  }
  return { ...values, hosts: hostsOf(values), user, dbname, sslmode };
}

/** Finds the mistakes that the URL has wherever it is used. */
export function checkUrl(url: string): void {
  for (const [name, value] of Object.entries(parseUrl(url))) {
    checkName(name);
    if (value && name in KEYWORDS) checked(name, value, (KEYWORDS as Record<string, Keyword>)[name]);
  }
}

/** A further sentence for a message about the password, or nothing. */
export function whyPassfileIsIgnored({ password, passfile = `${homedir()}/.pgpass` }: ConnectionParameters): string {
  const isOpen = !password && Deno.build.os !== "windows" && existsSync(passfile) && statSync(passfile).mode & 0o077;
  return isOpen ? `. ${passfile} is ignored, since others may read it. Run: chmod 600 ${passfile}` : "";
}

/** Names the servers and the database in messages. */
export function placeOf({ hosts, dbname }: Pick<ConnectionParameters, "hosts" | "dbname">): string {
  return `PostgreSQL at ${hosts.map(labelOf).join(",")}/${dbname}`;
}

export function labelOf({ name, port }: Host): string {
  return `${name.includes(":") ? `[${name}]` : name}:${port}`;
}

/** A file in the folder where libpq looks for certificates. */
export function userFile(name: string): string {
  const folder = Deno.build.os === "windows" ? `${Deno.env.get("APPDATA")}/postgresql` : `${homedir()}/.postgresql`;
  return `${folder}/${name}`;
}

/** `URL` can't read several hosts, and would take `+` for a space and `#` for the end. */
function parseUrl(url: string): Given {
  const [, userAndPassword = "", hostList, dbname = "", query = ""] =
    /^\w+:\/\/(?:([^/?]*)@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s.exec(url)!;
  const [user, password] = splitAt(userAndPassword, ":");
  const hosts = hostList.split(",").map((host) => /^\[(.*)\](?::(.*))?$/s.exec(host)?.slice(1) ?? splitAt(host, ":"));
  const [host, port] = [0, 1].map((index) => hosts.map((parts) => parts[index]).join());
  const entries = Object.entries({ user, password, host, port, dbname }).filter(([, value]) => value);
  for (const pair of query.split("&").filter(Boolean)) {
    const [name, value] = splitAt(pair, "=");
    // The message leaves the text out, since it may be the rest of a password.
    if (value === undefined) throw unusable('a parameter has no "=". In a value, write "&" as %26');
    entries.push(pair === "ssl=true" ? ["sslmode", "require"] : [name, value]);
  }
  return Object.fromEntries(entries.map(([name, value]) => [unescape(name), unescape(value!)]));
}

function splitAt(text: string, separator: string): [string, string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

/** A section of the user's service file, or else of the system's. */
function readService(service: string, env: Given): Given {
  const own = Deno.build.os === "windows" ? userFile(".pg_service.conf") : `${homedir()}/.pg_service.conf`;
  const files = [env.PGSERVICEFILE ?? own, `${env.PGSYSCONFDIR ?? "/etc/postgresql-common"}/pg_service.conf`];
  for (const file of files) {
    const sections = (unlessMissing(() => Deno.readTextFileSync(file)) ?? "").split(/^\s*\[/m).slice(1);
    const section = sections.find((text) => text.startsWith(`${service}]`));
    if (section) return Object.fromEntries(section.matchAll(/^\s*(\w+)=(.*?)\s*$/gm).map((match) => match.slice(1)));
  }
  throw unusable(`there is no service [${service}] in ${files.join(" or ")}`);
}

function hostsOf({ host, hostaddr, port = "" }: Given): Host[] {
  const addresses = hostaddr?.split(","), names = host?.split(",") ?? addresses ?? [""], ports = port.split(",");
  if (ports.length > 1 && ports.length !== names.length) throw unusable("give one port, or one for each host");
  if (addresses && addresses.length !== names.length) throw unusable("give one hostaddr for each host");
  return names.map((name, index) => {
    const port = Number((ports[index] ?? ports[0]) || 5432), address = addresses?.[index] || undefined;
    if (!Number.isInteger(port) || port < 1 || port > 65535) throw unusable("a port is a number from 1 to 65535");
    return { name: name || (address ?? defaultHost(port)), port, address };
  });
}

/** libpq has the folder of its sockets built in, and that differs between systems. */
function defaultHost(port: number): string {
  return SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${port}`)) ?? "localhost";
}

function variableOf(name: string): string {
  return `PG${name.toUpperCase()}`;
}

function checkName(name: string): void {
  const names = [...Object.keys(KEYWORDS), ...IGNORED, ...UNSUPPORTED];
  if (names.includes(name)) return;
  const setting = /^(current_?)?schema$/i.test(name) ? "search_path" : name;
  const fix = didYouMean(name, names) || ` Leave it out, or give a server setting as options=-c%20${setting}%3DVALUE`;
  throw unusable(`there is no parameter ${JSON.stringify(name)}.${fix}`);
}

function checked(name: string, value: string, { choices, isNumber }: Keyword): string {
  if (choices && !choices.includes(value)) {
    throw unusable(`${name} must be one of ${choices.join(", ")}, not "${value}"`);
  }
  if (isNumber && !/^-?\d+$/.test(value)) throw unusable(`${name} must be a whole number, not "${value}"`);
  return value;
}

function unusable(reason: string): DatabaseError {
  return new DatabaseError(`can't use the \`url\`: ${reason}`, "statement");
}
