import { join } from "pathe";
import { unlessMissing } from "../../util/paths.ts";
import { unlockAndClose } from "../../util/file_locks.ts";

// A server writes its address into its data folder, where commands find it. The address is valid only while the lock beside
// it is held, so a command never sends the token to whatever has taken over the port of a server that was killed.

export interface ServerAddress {
  url: string;
  /** Left out if it was given to the server, and so is not ours to store. */
  token?: string;
}

export type TokenFile = "token" | "worker-token";

const OWNER_ONLY = { create: true, mode: 0o600 };

function pathIn(folder: string, name: TokenFile | "notice.json" | "lock" | ".gitignore"): string {
  return join(folder, "server", name);
}

function prepare(folder: string): void {
  Deno.mkdirSync(join(folder, "server"), { recursive: true, mode: 0o700 });
  Deno.writeTextFileSync(pathIn(folder, ".gitignore"), "*\n");
}

/** The folder's own token for the admin API or for workers, which is made the first time and then stays the same. */
export function ownToken(folder: string, name: TokenFile = "token"): { token: string; file: string } {
  const file = pathIn(folder, name);
  prepare(folder);
  let token = unlessMissing(() => Deno.readTextFileSync(file).trim());
  if (!token) Deno.writeTextFileSync(file, token = crypto.getRandomValues(new Uint8Array(24)).toHex(), OWNER_ONLY);
  return { token, file };
}

/** Whether a server with an admin listener has ever had this data folder. */
export function hasServed(folder: string): boolean {
  return unlessMissing(() => Deno.statSync(pathIn(folder, "lock"))) !== undefined;
}

/** The address is valid until the result is closed. If several servers share a folder, the first one is found. */
export function publishAddress(folder: string, address: ServerAddress): { close(): void } {
  prepare(folder);
  const lock = Deno.openSync(pathIn(folder, "lock"), { ...OWNER_ONLY, write: true });
  if (lock.tryLockSync(true)) {
    Deno.writeTextFileSync(pathIn(folder, "notice.json"), JSON.stringify(address), OWNER_ONLY);
  }
  return { close: () => unlockAndClose(lock) };
}

export function readAddress(folder: string): ServerAddress | undefined {
  using lock = unlessMissing(() => Deno.openSync(pathIn(folder, "lock")));
  if (!lock || lock.tryLockSync(false)) return undefined;
  const text = unlessMissing(() => Deno.readTextFileSync(pathIn(folder, "notice.json")));
  return text ? JSON.parse(text) : undefined;
}
