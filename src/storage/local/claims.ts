// Before a sink appends to a file in place, it stores a claim with the file's length, and each checkpoint moves that
// length on. Whatever stands beyond it after a crash was never committed and will be written again, so it is cut off. A
// sink holds a lock on the file while it writes, and releases its claim when it closes the file.
//
// A lock may go before the last checkpoint is stored, and nodes may share a disk. So a claim is revoked in the store
// before its file is cut, and a checkpoint that would move a revoked claim fails: no committed record is ever cut off.

import { dirname } from "pathe";
import type { InPlaceOptions } from "../../contracts/storage.ts";
import { ConflictError, type Key, pagesOf } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { SoharaError } from "../../util/errors.ts";
import { unlockAndClose } from "../../util/file_locks.ts";
import { writeAll } from "../../util/file_bytes.ts";
import { displayPath } from "../../util/paths.ts";
import { statIfExists, syncFile, syncFolder } from "./disk.ts";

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
  /** How a rolled file is completed. */
  closing?: {
    /** Its last bytes, in base 64. */
    footer: string;
    /** Its final name. */
    path: string;
    spoolFormat?: string;
    /** What 0.1.0 stored in place of `spoolFormat`. */
    isParquet?: boolean;
  };
}

const CLAIMS: Key = ["file"];

/** The claims of one sink, and the recovery of those that others have left behind. */
export class Claims {
  /** How many the sink has made. */
  count = 0;
  readonly #owner = crypto.randomUUID();
  readonly #flow: string;

  constructor(readonly options: InPlaceOptions) {
    this.#flow = `${options.context.plan.folder} ${options.context.plan.name}`;
  }

  /** The claim that `add` would store. */
  describe(path: string, closing: Claim["closing"]): Claim {
    const stat = Deno.statSync(path), id = `${this.#owner}-${this.count}`, identity = identityOf(stat);
    return { path, id, flow: this.#flow, host: Deno.hostname(), identity, length: stat.size, closing };
  }

  /** Stores a claim on a file that the caller has locked. */
  async add(path: string, closing: Claim["closing"]): Promise<Claim> {
    const claim = this.describe(path, closing);
    this.count++;
    await (await this.options.context.store.open()).commit({ writes: [{ key: keyOf(claim), value: toBytes(claim) }] });
    return claim;
  }

  /** Adds the new lengths, and the removal of `released` claims, to a checkpoint. */
  async update(transaction: Transaction, changed: readonly Claim[], released: readonly Claim[]): Promise<void> {
    const stored = await transaction.getMany(changed.map(keyOf));
    changed.forEach((claim, index) => {
      if (!stored[index] || fromBytes<Claim>(stored[index]).isRevoked) {
        throw new SoharaError(`another process has taken over ${displayPath(claim.path)}; give each its own file`);
      }
      transaction.write(keyOf(claim), toBytes(claim));
    });
    for (const claim of released) transaction.write(keyOf(claim), null);
  }

  /** Settles the claims of all the flow's sinks on files that no one is writing now. */
  async recoverFlow(): Promise<void> {
    const claims = (await this.#read(CLAIMS)).filter(({ flow }) => flow === this.#flow);
    for (const path of new Set(claims.map(({ path }) => path))) await this.recoverUnlocked(path);
  }

  /** Settles the claims on a file, unless someone is writing it. */
  async recoverUnlocked(path: string): Promise<void> {
    const file = statIfExists(path) && Deno.openSync(path);
    try {
      if (!file || tryLock(file)) await this.#recover(path, () => true);
    } finally {
      if (file) unlockAndClose(file);
    }
  }

  /** Settles other sinks' claims on a file that the caller has locked. */
  recoverLocked(path: string): Promise<void> {
    return this.#recover(path, ({ id }) => !id.startsWith(this.#owner));
  }

  async #recover(path: string, isAbandoned: (claim: Claim) => boolean): Promise<void> {
    const stat = statIfExists(path), identity = stat && identityOf(stat);
    // On a cluster, another machine may have a file of this name.
    const claims = (await this.#read([...CLAIMS, path]))
      .filter((claim) => isAbandoned(claim) && (claim.identity === identity || claim.host === Deno.hostname()));
    if (claims.length === 0) return;
    const store = await this.options.context.store.open();
    try {
      await store.commit({
        checks: claims.map((claim) => ({ key: keyOf(claim), version: claim.version })),
        writes: claims.map(({ version: _, ...claim }) => ({
          key: keyOf(claim),
          value: toBytes({ ...claim, isRevoked: true }),
        })),
      });
    } catch (error) {
      if (error instanceof ConflictError) return await this.#recover(path, isAbandoned);
      throw error;
    }
    const [shortest] = claims.filter((claim) => claim.identity === identity).sort((a, b) => a.length - b.length);
    if (shortest) await this.#settle(shortest);
    await store.commit({ writes: claims.map((claim) => ({ key: keyOf(claim), value: null })) });
  }

  /** Cuts the file to its committed length, and completes it if it is rolled. It can be done again after a crash. */
  async #settle({ path, length, closing }: Claim): Promise<void> {
    if (closing && length === 0) return Deno.removeSync(path);
    if (Deno.statSync(path).size > length) Deno.truncateSync(path, length);
    {
      using file = Deno.openSync(path, { append: true });
      if (closing) writeAll(file, Uint8Array.fromBase64(closing.footer));
      await file.syncData();
    }
    if (!closing || closing.path === path) return;
    const spoolFormat = closing.isParquet ? "parquet" : closing.spoolFormat;
    const result = spoolFormat ? `${path}.packed` : path;
    if (spoolFormat) {
      await Deno.writeFile(result, ReadableStream.from(this.options.converterOf(spoolFormat)(path)));
      await syncFile(result);
    }
    Deno.mkdirSync(dirname(closing.path), { recursive: true });
    Deno.renameSync(result, closing.path);
    await syncFolder(dirname(closing.path));
    if (spoolFormat) Deno.removeSync(path);
  }

  async #read(prefix: Key): Promise<(Claim & { version: number })[]> {
    const entries = (await Array.fromAsync(pagesOf(await this.options.context.store.open(), prefix))).flat();
    return entries.map(({ value, version }) => ({ ...fromBytes<Claim>(value), version }));
  }
}

function keyOf({ path, id }: Claim): Key {
  return [...CLAIMS, path, id];
}

export function identityOf({ ino, birthtime }: Deno.FileInfo): string {
  return `${ino} ${birthtime?.getTime()}`;
}

/** Windows takes no lock, as one would keep readers out too. */
export function tryLock(file: Deno.FsFile): boolean {
  return Deno.build.os === "windows" || file.tryLockSync(true);
}
