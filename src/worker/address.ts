import { readFileSync } from "node:fs";
import { join } from "node:path";
import { env } from "node:process";
import { WORKER_PATH } from "../protocol/mod.ts";
import { ConnectionLost, WorkerError } from "./errors.ts";

const DEFAULT_URL = "ws://127.0.0.1:9528";

/** Takes the address of the admin listener, with `http` or `ws` and with or without the workers' path. */
export function urlOf(given: string = env.SOHARA_WORKER_URL || DEFAULT_URL): URL {
  if (!/^(http|ws)s?:\/\//.test(given) || !URL.canParse(given)) {
    throw new WorkerError(`\`url\` must be an address such as ${DEFAULT_URL}`);
  }
  const url = new URL(given.replace(/^http/, "ws"));
  url.pathname = url.pathname.replace(/\/$/, "");
  if (!url.pathname.endsWith(WORKER_PATH)) url.pathname = url.pathname.replace(/\/?$/, WORKER_PATH);
  url.hash = "";
  return url;
}

/** A server makes its token's file when it first starts, which may be after the worker. */
export function tokenOf(given: string | undefined): string {
  const token = given || env.SOHARA_WORKER_TOKEN;
  if (token) return token.trim();
  const file = join(env.SOHARA_DATA || ".sohara", "server", "worker-token");
  try {
    const stored = readFileSync(file, "utf8").trim();
    if (stored) return stored;
  } catch (cause) {
    if ((cause as { code?: string }).code !== "ENOENT") throw cause;
  }
  throw new ConnectionLost(`there is no worker token; set SOHARA_WORKER_TOKEN, or start a server that makes ${file}`);
}
