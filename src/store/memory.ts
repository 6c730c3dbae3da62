import type { Store } from "../contracts/store.ts";
import { BackedStore } from "./backed_store.ts";
import { planCommit } from "./commit.ts";
import { MemoryTable } from "./memory_table.ts";
import { Mutex } from "../util/mutex.ts";

/** A store that lasts as long as its handle. */
export function openMemoryStore(): Store {
  const table = new MemoryTable();
  const mutex = new Mutex();
  const present = new Set<string>();
  return new BackedStore({
    read: (reader) => mutex.run(() => reader(table)),
    commit: (group) =>
      mutex.run(async () => {
        const { verdicts, writes } = await planCommit(table, group);
        table.write(writes);
        return verdicts;
      }),
    watch: () => () => {},
    appear() {
      const id = crypto.randomUUID();
      present.add(id);
      return { id, end: () => void present.delete(id) };
    },
    isPresent: (id) => present.has(id),
    close() {},
  });
}
