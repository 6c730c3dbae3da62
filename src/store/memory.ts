import type { Store } from "../contracts/store.ts";
import { BackedStore } from "./backed_store.ts";
import { planCommit } from "./commit.ts";
import { MemoryTable } from "./memory_table.ts";
import { TableReads } from "./table_reads.ts";
import { Mutex } from "../util/mutex.ts";

/** A store that lasts as long as its handle. */
export function openMemoryStore(): Store {
  const table = new MemoryTable();
  const mutex = new Mutex();
  const sessions = new Set<string>();
  return new BackedStore({
    reads: new TableReads((reader) => mutex.run(() => reader(table))),
    commit: (group) =>
      mutex.run(async () => {
        const { results, writes } = await planCommit(table, group);
        table.write(writes);
        return results;
      }),
    watch: () => () => {},
    openSession() {
      const id = crypto.randomUUID();
      sessions.add(id);
      return { id, end: () => void sessions.delete(id) };
    },
    isSessionAlive: (id) => sessions.has(id),
    close() {},
  });
}
