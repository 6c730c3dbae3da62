// Deno KV in memory, as far as the store uses it. The real one answers from another thread, at times of its own.
import { forReal, type Scheduler, type SimulatedProcess, substitute } from "./scheduler.ts";

type Key = (string | number)[];

interface Entry {
  key: Key;
  value: Uint8Array;
  versionstamp: string;
}

/** It sorts as Deno KV sorts keys: part by part, and text before numbers. */
function encode(key: Key): string {
  return key.map((part) =>
    typeof part === "string"
      ? `\x02${part.replaceAll("\0", "\0\uffff")}\0`
      : `\x21${String(Math.min(part, Number.MAX_SAFE_INTEGER)).padStart(16, "0")}`
  ).join("");
}

class Database {
  readonly entries = new Map<string, Entry>();
  /** The encoded keys, in order. */
  readonly order: string[] = [];

  indexOf(encoded: string): number {
    let low = 0, high = this.order.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.order[middle] < encoded) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  write(key: Key, value?: Uint8Array): void {
    const encoded = encode(key), isThere = this.entries.has(encoded);
    if (value) this.entries.set(encoded, { key, value, versionstamp: "0" });
    else this.entries.delete(encoded);
    if (value && !isThere) this.order.splice(this.indexOf(encoded), 0, encoded);
    if (!value && isThere) this.order.splice(this.indexOf(encoded), 1);
  }
}

class Connection {
  constructor(readonly database: Database, readonly process: SimulatedProcess) {}

  getMany(keys: Key[]) {
    const { entries } = this.database;
    return this.process.later(() =>
      keys.map((key) => entries.get(encode(key)) ?? { key, value: null, versionstamp: null })
    );
  }

  async *list(
    { prefix, start, end }: { prefix?: Key; start?: Key; end?: Key },
    { limit = Infinity, reverse = false } = {},
  ) {
    const { database } = this;
    const from = start ? encode(start) : `${encode(prefix!)}\0`, to = end ? encode(end) : `${encode(prefix!)}\xff`;
    yield* await this.process.later(() => {
      const found = database.order.slice(database.indexOf(from), database.indexOf(to));
      return (reverse ? found.reverse() : found).slice(0, limit).map((encoded) => database.entries.get(encoded)!);
    });
  }

  atomic() {
    const writes: [Key, Uint8Array?][] = [], { process, database } = this;
    return {
      set: (key: Key, value: Uint8Array) => writes.push([key, value.slice()]),
      delete: (key: Key) => writes.push([key]),
      commit: () =>
        process.later(() => {
          process.beforeEffect();
          for (const [key, value] of writes) database.write(key, value);
          // A kill may also come when the commit is made and its process does not know it yet.
          process.beforeEffect();
          return { ok: true };
        }),
    };
  }

  close(): void {}
}

export function substituteKv(): void {
  const databases = new WeakMap<Scheduler, Map<string, Database>>();
  substitute(Deno, "openKv", (process, _, path) =>
    process.later(() => {
      const byPath = databases.getOrInsertComputed(process.scheduler, () => new Map());
      // The store takes an empty file for damage.
      if (!byPath.has(path)) forReal(() => Deno.writeTextFileSync(path, "simulated"));
      return new Connection(byPath.getOrInsertComputed(path, () => new Database()), process);
    }));
}
