import type { Store } from "../core/store.ts";
import { BackedStore } from "./backed_store.ts";
import { planCommit } from "./commit.ts";
import { MemoryTable } from "./memory_table.ts";
import { Turns } from "../core/turns.ts";

/** A store that lasts as long as its handle. */
export function openMemoryStore(): Store {
  const table = new MemoryTable();
  const turns = new Turns();
  const present = new Set<string>();
  return new BackedStore({
    read: (reader) => turns.take(() => reader(table)),
    commit: (group) =>
      turns.take(async () => {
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
