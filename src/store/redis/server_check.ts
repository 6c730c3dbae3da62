import type { Redis } from "ioredis";
import { messageOf, UsageError } from "../../util/errors.ts";
import type { Risk } from "./options.ts";

/** Each setting that keeps data safe, the value that it needs, and what is at stake otherwise. */
const SETTINGS: [name: string, safe: string, risk: Risk][] = [
  ["maxmemory-policy", "noeviction", "eviction"],
  ["appendonly", "yes", "lost_writes"],
  ["appendfsync", "always", "lost_writes"],
  ["no-appendfsync-on-rewrite", "no", "lost_writes"],
];

const HARMS: Record<Risk, string> = { eviction: "evict keys", lost_writes: "lose acknowledged writes in a crash" };

export const IS_REPLICA = "the server is a replica; give the address of the primary";

/** The fields of `INFO`, or none if the user may not ask. */
export async function infoOf(client: Redis, ...section: [string] | []): Promise<Map<string, string>> {
  const text = await client.call("INFO", ...section).catch(ifForbidden("")) as string;
  return new Map(Array.from(text.matchAll(/^(\w+):(.*?)\r?$/gm), ([, name, value]) => [name, value]));
}

/** Refuses a server that is of the wrong kind, or that runs a risk which has not been accepted. */
export async function checkServer(client: Redis, where: string, accepted: readonly Risk[]): Promise<void> {
  const info = await infoOf(client), version = info.get("redis_version");
  const mode = info.get("redis_mode") ?? info.get("server_mode") ?? "standalone";
  if (mode !== "standalone") throw wrongKind(where, mode === "cluster" ? "Redis Cluster" : `a ${mode}`);
  if (info.get("role") === "slave") throw new Error(IS_REPLICA);
  if (version && /^([0-5]\.|6\.[01]\.)/.test(version)) {
    throw new UsageError(`Redis at ${where} is version ${version}, and the store needs 6.2 or later`);
  }
  // Managed servers forbid CONFIG, but tell two of the settings here.
  const told: Record<string, string | undefined> = {
    "maxmemory-policy": info.get("maxmemory_policy"),
    appendonly: { 0: "no", 1: "yes" }[info.get("aof_enabled") as string],
  };
  const found = await Promise.all(
    SETTINGS.filter(([, , risk]) => !accepted.includes(risk)).map(async ([name, safe, risk]) => {
      const value = told[name] ?? (await client.call("CONFIG", "GET", name).catch(ifForbidden([])) as string[])[1];
      return { name, safe, risk, value };
    }),
  );
  const unsafe = found.filter(({ value, safe }) => value !== safe);
  if (unsafe.length === 0) return;
  const risks = [...new Set(unsafe.map(({ risk }) => risk))];
  const reasons = unsafe.map(({ name, safe, value }) =>
    `${name} ${value === undefined ? "can't be read with CONFIG GET" : `is ${value}`}, and must be ${safe}`
  );
  throw new UsageError(
    `Redis at ${where} may ${risks.map((risk) => HARMS[risk]).join(" or ")}: ${
      reasons.join("; ")
    }. Change that on the ` +
      `server, or take the risk with \`accept: [${[...accepted, ...risks].join(", ")}]\` in the adapter's config`,
  );
}

export function wrongKind(where: string, kind: string): Error {
  return new UsageError(
    `the server at ${where} is ${kind}, which the redis adapter does not support. Give the address of a single primary`,
  );
}

function ifForbidden<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (/^(ERR|NOPERM) /.test(messageOf(error))) return fallback;
    throw error;
  };
}
