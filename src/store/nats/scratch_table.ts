import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import type { Row, Rows, RowWrites } from "../backend.ts";
import { justAfter } from "../keys.ts";

const FIRST_PAGE = 4, LARGEST_PAGE = 256;

/** Rows in a temporary SQLite database, which spills to disk past its cache and vanishes with the process. */
export class ScratchTable implements Rows {
  readonly #database = new DatabaseSync("");
  readonly #statements;

  constructor() {
    this.#database.exec("PRAGMA cache_size = -32768; CREATE TABLE rows (id TEXT PRIMARY KEY, bytes BLOB NOT NULL)");
    const prepare = (sql: string) => this.#database.prepare(sql);
    this.#statements = {
      get: prepare("SELECT bytes FROM rows WHERE id = ?"),
      up: prepare("SELECT id FROM rows WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"),
      down: prepare("SELECT id FROM rows WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT ?"),
      set: prepare("INSERT INTO rows VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = excluded.bytes"),
      size: prepare(
        "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
      ),
      remove: prepare("DELETE FROM rows WHERE id = ?"),
    };
  }

  /** The bytes that the rows take here, which is somewhat more than they take in a snapshot. */
  get size(): number {
    return this.#statements.size.get()!.bytes as number;
  }

  row(id: string): Uint8Array | undefined {
    return this.#statements.get.get(id)?.bytes as Uint8Array | undefined;
  }

  get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]> {
    return Promise.resolve(ids.map((id) => this.row(id)));
  }

  /** It may be paused across writes. It then gives each row that was there throughout, in some state that it had. */
  *scan(from: string, to: string, reverse = false): Generator<Row> {
    const statement = reverse ? this.#statements.down : this.#statements.up;
    for (let limit = FIRST_PAGE;; limit = Math.min(2 * limit, LARGEST_PAGE)) {
      const ids = statement.all(from, to, limit).map(({ id }) => id as string);
      for (const id of ids) {
        const bytes = this.row(id);
        if (bytes) yield [id, bytes];
      }
      if (ids.length < limit) return;
      if (reverse) to = ids[limit - 1];
      else from = justAfter(ids[limit - 1]);
    }
  }

  write(writes: RowWrites): void {
    const { set, remove } = this.#statements;
    this.#database.exec("BEGIN");
    try {
      for (const [id, bytes] of writes) bytes ? set.run(id, bytes) : remove.run(id);
      this.#database.exec("COMMIT");
    } catch (error) {
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
      throw new StoreUnavailableError(
        `can't update this node's copy of the store: ${messageOf(error)}. Make room in the temporary folder`,
        { cause: error },
      );
    }
  }

  close(): void {
    this.#database.close();
  }
}
