import { fromBytes, toBytes } from "../data/codec.ts";
import type { Transaction } from "../contracts/transaction.ts";
import { ConflictError, type Key, type Lease, pagesOf, type Store } from "../contracts/store.ts";

/** Makes one commit of what `compose` puts in the transaction, and starts over if an entry that it read has changed. */
export async function transact(
  store: Store,
  lease: Lease | undefined,
  compose: (transaction: Transaction) => void | Promise<unknown>,
  onAppended?: (logs: Key[]) => void,
): Promise<void> {
  while (true) {
    const transaction = new ChangesetTransaction(store);
    await compose(transaction);
    await transaction.writeCounts();
    try {
      const { checks, writes, appends, trims } = transaction;
      await store.commit({ lease, checks, writes, appends, trims });
      return onAppended?.(appends.map(({ log }) => log));
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
}

export async function removeAll(store: Store, prefix: Key, transaction: Transaction): Promise<void> {
  for await (const page of pagesOf(store, prefix)) for (const { key } of page) transaction.write(key, null);
}

class ChangesetTransaction implements Transaction {
  readonly checks: { key: Key; version: number | null }[] = [];
  readonly writes: { key: Key; value: Uint8Array | null }[] = [];
  readonly appends: { log: Key; entries: readonly Uint8Array[] }[] = [];
  readonly trims: { log: Key; before: number }[] = [];
  /** The entries that were read, with the first `#applied` writes laid over them. Most commits never read. */
  readonly #known = new Map<string, Uint8Array | undefined>();
  readonly #added = new Map<string, { key: Key; amount: number }>();
  #applied = 0;

  constructor(readonly store: Store) {}

  async getMany(keys: readonly Key[]): Promise<(Uint8Array | undefined)[]> {
    for (const { key, value } of this.writes.slice(this.#applied)) {
      this.#known.set(JSON.stringify(key), value ?? undefined);
    }
    this.#applied = this.writes.length;
    const names = keys.map((key) => JSON.stringify(key));
    const unknown = new Map(names.flatMap((name, index) => this.#known.has(name) ? [] : [[name, keys[index]]]));
    const entries = unknown.size > 0 ? await this.store.getMany([...unknown.values()]) : [];
    [...unknown].forEach(([name, key], index) => {
      this.#known.set(name, entries[index]?.value);
      this.checks.push({ key, version: entries[index]?.version ?? null });
    });
    return names.map((name) => this.#known.get(name));
  }

  write(key: Key, value: Uint8Array | null): void {
    this.writes.push({ key, value });
  }

  add(key: Key, amount: number): void {
    this.#added.getOrInsert(JSON.stringify(key), { key, amount: 0 }).amount += amount;
  }

  async writeCounts(): Promise<void> {
    const changes = [...this.#added.values()].filter(({ amount }) => amount !== 0);
    const entries = changes.length > 0 ? await this.store.getMany(changes.map(({ key }) => key)) : [];
    changes.forEach(({ key, amount }, index) => {
      const entry = entries[index], count = (entry ? fromBytes<number>(entry.value) : 0) + amount;
      this.checks.push({ key, version: entry?.version ?? null });
      this.write(key, count > 0 ? toBytes(count) : null);
    });
  }

  append(log: Key, entries: readonly Uint8Array[]): void {
    this.appends.push({ log, entries });
  }

  trim(log: Key, before: number): void {
    this.trims.push({ log, before });
  }
}
