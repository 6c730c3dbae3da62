import { StoreDamagedError, StoreError, StoreUnavailableError } from "../../contracts/store.ts";
import { messageOf } from "../../util/errors.ts";
import { unlessMissing } from "../../util/paths.ts";
import { checkFormat, FORMAT } from "../format.ts";

export const FILES = {
  database: "store.db",
  /** Written last when a store is made, so that from then on a missing database counts as damage. */
  format: "store.format",
  lock: "store.lock",
  turnstile: "store.turnstile",
  sessions: "store.leases",
};

export const OWNER_ONLY = { create: true, write: true, mode: 0o600 };

export function damaged(folder: string, cause: string): StoreDamagedError {
  return new StoreDamagedError(
    `the store in ${folder} is damaged: ${cause}. Restore the folder from a backup, or move it away to start afresh`,
  );
}

/** Deno KV tells its failures apart only by SQLite's wording. */
export function explain(folder: string, error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const cause = messageOf(error);
  if (/malformed|not a database|no such (table|column)|unsupported file format|already exists/.test(cause)) {
    return damaged(folder, `${FILES.database} can't be read (${cause})`);
  }
  return new StoreUnavailableError(
    `can't use the store in ${folder}: ${cause}. Check that the folder is writable and that its disk has room`,
    { cause: error },
  );
}

/** Whether the folder holds an initialized store. It refuses one that must not be opened, before SQLite touches it. */
export function inspect(folder: string): boolean {
  const format = unlessMissing(() => Deno.readTextFileSync(`${folder}/${FILES.format}`));
  if (format === undefined) return false;
  if (!/^[1-9]\d*\s*$/.test(format)) throw damaged(folder, `${FILES.format} holds no format version`);
  checkFormat(Number(format), `the store in ${folder}`);
  const size = unlessMissing(() => Deno.statSync(`${folder}/${FILES.database}`).size);
  if (!size) throw damaged(folder, `${FILES.database} is ${size === 0 ? "empty" : "missing"}`);
  return true;
}

export function prepare(folder: string): void {
  const own = Object.values(FILES);
  const names = [...Deno.readDirSync(folder)].map(({ name }) => name);
  if (!names.includes(".gitignore")) {
    // In a folder that holds other things too, `*` would hide those from git.
    const isStoreOnly = names.every((name) => own.includes(name));
    const patterns = isStoreOnly ? ["*"] : ["/.gitignore", ...own.map((name) => `/${name}*`)];
    writeWhole(`${folder}/.gitignore`, patterns.join("\n") + "\n");
  }
  // SQLite gives its other files the mode of this one.
  Deno.openSync(`${folder}/${FILES.database}`, OWNER_ONLY).close();
}

export function markInitialized(folder: string): void {
  writeWhole(`${folder}/${FILES.format}`, `${FORMAT}\n`);
}

function writeWhole(path: string, text: string): void {
  const temporary = `${path}.new`;
  Deno.writeTextFileSync(temporary, text, { mode: OWNER_ONLY.mode });
  using file = Deno.openSync(temporary, { write: true });
  file.syncSync();
  Deno.renameSync(temporary, path);
}
