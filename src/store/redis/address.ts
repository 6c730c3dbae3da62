import { UsageError } from "../../util/errors.ts";
import type { RedisOptions } from "./options.ts";

export interface Address {
  host: string;
  port: number;
  database: number;
  user?: string;
  password?: string;
  tls?: { ca?: string; cert?: string; key?: string };
  /** Names the server in messages, without the credentials. */
  where: string;
}

/** The options `user` and `password` win over those in the URL. */
export function addressOf({ url: text, user, password, tls }: RedisOptions): Address {
  const url = URL.parse(text), database = url && /^\/?(\d*)$/.exec(url.pathname)?.[1];
  if (!url?.hostname || !["redis:", "rediss:"].includes(url.protocol) || database == null || url.search || url.hash) {
    throw malformed();
  }
  const port = Number(url.port || 6379);
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port,
    database: Number(database),
    user: user ?? decoded(url.username),
    password: password ?? decoded(url.password),
    tls: typeof tls === "object" ? tls : tls || url.protocol === "rediss:" ? {} : undefined,
    where: `${url.hostname}:${port}${Number(database) ? `/${database}` : ""}`,
  };
}

function decoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    throw malformed();
  }
}

/** It does not show the URL, in which a password could be anywhere. */
function malformed(): Error {
  return new UsageError(
    "the redis adapter's `url` must look like redis://host:6379, or rediss://user:password@host:6379/0 with TLS, a login " +
      "and a database. Give a password with characters such as / ? # or % as `password`",
  );
}
