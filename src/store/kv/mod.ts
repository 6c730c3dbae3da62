import { type Store, StoreError } from "../../contracts/store.ts";
import { BackedStore } from "../backed_store.ts";
import type { Backend, Change, CommitResult, Rows, Session, Watcher } from "../backend.ts";
import { planCommit } from "../commit.ts";
import { versionOf } from "../entries.ts";
import { Space } from "../keys.ts";
import { TableReads } from "../table_reads.ts";
import { CellStore } from "./cell_store.ts";
import { damaged, explain, FILES, inspect, markInitialized, prepare } from "./folder.ts";
import { JOURNAL_STATE, recoverJournal } from "./journal.ts";
import { FolderLock, isSessionAlive, openSession } from "./locks.ts";
import { KvTable, rowKey } from "./table.ts";
import { vacuumIfWasteful } from "./vacuum.ts";

/** Deno KV does not tell one process of another's writes. */
const POLL_INTERVAL = 75;
/** How long after a commit it looks for space to give back. */
const VACUUM_DELAY = 2000;
/** Tells our database from an empty one that SQLite made in its place. */
const SIGNATURE = ["sohara"];

/** The store in a folder, on Deno KV. Any number of processes may have it open. */
export async function openKvStore(folder: string): Promise<Store> {
  if (!Deno.openKv) throw new StoreError(`the store needs Deno KV. Add "unstable": ["kv"] to your deno.json`);
  let lock: FolderLock | undefined;
  try {
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = new FolderLock(folder);
    return new BackedStore(new KvBackend(folder, lock, await lock.hold(() => openCells(folder))));
  } catch (error) {
    lock?.close();
    throw explain(folder, error);
  }
}

async function openCells(folder: string): Promise<CellStore> {
  const isInitialized = inspect(folder);
  if (!isInitialized) prepare(folder);
  // Deno gives some relative paths, such as those that start with a colon, a meaning of their own.
  const cells = new CellStore(await Deno.openKv(`${Deno.realPathSync(folder)}/${FILES.database}`), folder);
  try {
    const [signature, version] = await cells.get([SIGNATURE, rowKey(Space.version)]);
    if (isInitialized && !signature) throw cells.damaged("has lost its content");
    if (!isInitialized && version) throw damaged(folder, `${FILES.format} is missing`);
    if (!isInitialized) {
      await cells.write([[SIGNATURE, { tag: 0, bytes: new Uint8Array() }]]);
      markInitialized(folder);
    }
    return cells;
  } catch (error) {
    cells.close();
    throw error;
  }
}

class KvBackend implements Backend {
  readonly reads = new TableReads((reader) => this.#read(reader));
  readonly #folder: string;
  readonly #lock: FolderLock;
  readonly #cells: CellStore;
  readonly #table: KvTable;
  /** When this handle last held the lock, the journal was empty and the table's cache was valid. */
  #isCurrent = false;
  #vacuumTimer?: ReturnType<typeof setTimeout>;
  #vacuuming?: Promise<void>;

  constructor(folder: string, lock: FolderLock, cells: CellStore) {
    this.#folder = folder;
    this.#lock = lock;
    this.#cells = cells;
    this.#table = new KvTable(cells);
  }

  #read<T>(reader: (rows: Rows) => Promise<T>): Promise<T> {
    return this.#lock.hold(async () => {
      await this.#refresh("read");
      return await reader(this.#table);
    });
  }

  commit(group: Change[]): Promise<CommitResult[]> {
    return this.#lock.hold(async () => {
      await this.#refresh("write");
      const { results, writes } = await planCommit(this.#table, group);
      this.#isCurrent = false;
      this.#isCurrent = await this.#table.write(writes);
      Deno.unrefTimer(this.#vacuumTimer ??= setTimeout(() => this.#vacuum(), VACUUM_DELAY));
      return results;
    });
  }

  watch(watcher: Watcher): () => void {
    let seen: string | undefined;
    const timer = setInterval(async () => {
      // A failure counts as a change, so that the read which follows reports it.
      const now = await this.#fingerprint().catch(() => undefined);
      if (now === undefined || now !== seen) watcher.changed();
      seen = now;
    }, POLL_INTERVAL);
    return () => clearInterval(timer);
  }

  openSession(): Session {
    try {
      return openSession(this.#folder);
    } catch (error) {
      throw explain(this.#folder, error);
    }
  }

  isSessionAlive(id: string): Promise<boolean> {
    return isSessionAlive(this.#folder, id).catch((error) => Promise.reject(explain(this.#folder, error)));
  }

  async close(): Promise<void> {
    if (this.#vacuumTimer !== undefined) this.#vacuum();
    await this.#vacuuming;
    this.#cells.close();
    this.#lock.close();
  }

  /** A failure, as on a full disk, changes nothing. The next commit leads to another try. */
  #vacuum(): void {
    clearTimeout(this.#vacuumTimer);
    this.#vacuumTimer = undefined;
    this.#vacuuming = this.#lock.hold(() => vacuumIfWasteful(this.#folder)).catch(() => {});
  }

  /** Each call to Deno KV waits for a busy event loop, so the journal is read only after another handle has written. */
  async #refresh(purpose: "read" | "write"): Promise<void> {
    try {
      if (this.#lock.hasOtherWriter()) this.#isCurrent = false;
      if (purpose === "write") this.#lock.stamp();
    } catch (error) {
      throw explain(this.#folder, error);
    }
    if (this.#isCurrent) return;
    this.#table.clearCache();
    this.#isCurrent = await recoverJournal(this.#cells, purpose);
  }

  /** Changes with every commit, also with one that a killed process left in the journal. It needs no lock. */
  async #fingerprint(): Promise<string> {
    const [version, journal] = await this.#cells.get([rowKey(Space.version), JOURNAL_STATE]);
    return `${versionOf(version?.bytes)} ${journal?.tag}`;
  }
}
