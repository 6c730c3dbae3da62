import { dirname } from "pathe";
import { fromBytes, toBytes } from "../../data/codec.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { displayPath } from "../../util/paths.ts";
import { ConflictError, type Key, pagesOf } from "../../contracts/store.ts";
import { writeAll } from "../../formats/file_bytes.ts";
import { statIfExists, syncFile, syncFolder } from "./disk.ts";

// Before a served sink appends to a file, it stores a claim with the file's length, and each commit moves that length
// on. Whatever stands beyond it after a crash was never committed and will be written again, so it is cut off. A sink
// gives up its claim when it leaves the file alone, and holds a lock on the file meanwhile.
//
// A lock may go before the last commit is in, and nodes may share a disk. So a claim is revoked in the store before its
// file is cut, and a commit that would move a revoked claim fails: no committed record is ever cut off.

/** It is stored as JSON under `["file", path, id]`. */
export interface Claim {
  path: string;
  id: string;
  /** The flow's folder and name. */
  flow: string;
  host: string;
  /** Tells the file from another that has taken its name. */
  identity: string;
  length: number;
  isRevoked?: true;
  /** For one of a `roll`'s files: its last bytes in base 64, and its name once it has them. */
  closing?: { footer: string; path: string; isParquet?: boolean };
}

const CLAIMS: Key = ["file"];

export function keyOf({ path, id }: Claim): Key {
  return [...CLAIMS, path, id];
}

export function identityOf({ ino, birthtime }: Deno.FileInfo): string {
  return `${ino} ${birthtime?.getTime()}`;
}

export function flowOf({ plan }: StepContext): string {
  return `${plan.folder} ${plan.name}`;
}

/** Windows would keep readers out of a locked file too. */
export function tryLock(file: Deno.FsFile): boolean {
  return Deno.build.os === "windows" || file.tryLockSync(true);
}

/** Stores the new lengths. */
export async function writeClaims(transaction: Transaction, claims: readonly Claim[]): Promise<void> {
  const stored = await transaction.getMany(claims.map(keyOf));
  claims.forEach((claim, index) => {
    if (!stored[index] || fromBytes<Claim>(stored[index]).isRevoked) {
      throw new SoharaError(`another process has taken over ${displayPath(claim.path)}; give each its own file`);
    }
    transaction.write(keyOf(claim), toBytes(claim));
  });
}

/** Settles the claims that the flow's sinks have left behind, on files that no one is writing now. */
export async function recoverFlow(context: StepContext): Promise<void> {
  const claims = (await readClaims(context, CLAIMS)).filter(({ flow }) => flow === flowOf(context));
  for (const path of new Set(claims.map(({ path }) => path))) await recoverUnlocked(context, path);
}

export async function recoverUnlocked(context: StepContext, path: string): Promise<void> {
  using file = statIfExists(path) && Deno.openSync(path);
  if (!file || tryLock(file)) await recoverFile(context, path);
}

/** Settles and removes the claims on a file that the caller has locked, except those that are its own. */
export async function recoverFile(context: StepContext, path: string, isOwn = (_: Claim) => false): Promise<void> {
  const stat = statIfExists(path), identity = stat && identityOf(stat);
  // On a cluster, another machine may have a file of this name.
  const claims = (await readClaims(context, [...CLAIMS, path]))
    .filter((claim) => !isOwn(claim) && (claim.identity === identity || claim.host === Deno.hostname()));
  if (claims.length === 0) return;
  const store = await context.store.open();
  try {
    await store.commit({
      checks: claims.map((claim) => ({ key: keyOf(claim), version: claim.version })),
      writes: claims.map(({ version: _, ...claim }) => ({
        key: keyOf(claim),
        value: toBytes({ ...claim, isRevoked: true }),
      })),
    });
  } catch (error) {
    if (error instanceof ConflictError) return await recoverFile(context, path, isOwn);
    throw error;
  }
  const [shortest] = claims.filter((claim) => claim.identity === identity).sort((a, b) => a.length - b.length);
  if (shortest) await settle(shortest);
  await store.commit({ writes: claims.map((claim) => ({ key: keyOf(claim), value: null })) });
}

/** Cuts the file to its committed length, and closes it if it is one of a `roll`. It can be done again after a crash. */
async function settle({ path, length, closing }: Claim): Promise<void> {
  if (closing && length === 0) return Deno.removeSync(path);
  if (Deno.statSync(path).size > length) Deno.truncateSync(path, length);
  {
    using file = Deno.openSync(path, { append: true });
    if (closing) writeAll(file, Uint8Array.fromBase64(closing.footer));
    await file.syncData();
  }
  if (!closing || closing.path === path) return;
  if (closing.isParquet) {
    const { assemble } = await import("../../formats/parquet/assemble.ts");
    await Deno.writeFile(`${path}.packed`, ReadableStream.from(assemble(path)));
    await syncFile(`${path}.packed`);
  }
  Deno.renameSync(closing.isParquet ? `${path}.packed` : path, closing.path);
  await syncFolder(dirname(path));
  if (closing.isParquet) Deno.removeSync(path);
}

async function readClaims({ store }: StepContext, prefix: Key): Promise<(Claim & { version: number })[]> {
  const entries = (await Array.fromAsync(pagesOf(await store.open(), prefix))).flat();
  return entries.map(({ value, version }) => ({ ...fromBytes<Claim>(value), version }));
}
