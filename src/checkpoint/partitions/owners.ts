// A broker's group says which node reads a partition, but it can't stop a frozen node from committing what it read before.
// So the store has an owner for each partition. A node writes that entry before it reads the partition's position or state,
// and each of its checkpoints checks the entry. Whatever an earlier owner commits is then either seen or refused.

import { type Lease, pagesOf, type Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { transact } from "../../store/transaction.ts";
import { FlowKeys } from "../../stored/keys.ts";
import { SoharaError } from "../../util/errors.ts";

/** The token of each claim, by `partitionId`. A partition that has had another owner meanwhile gets a new one. */
export type Claims = ReadonlyMap<string, string>;

/** A checkpoint was refused and nothing was changed, as another node has one of its partitions by now. */
export class PartitionLostError extends SoharaError {
  override name = "PartitionLostError";
}

/** The broker partitions that one process has claimed for a flow. */
export class PartitionOwner {
  readonly claims = new Map<string, string>();
  readonly #keys: FlowKeys;

  constructor(readonly store: Store, readonly lease: Lease | undefined, readonly flow: string) {
    this.#keys = new FlowKeys(flow);
  }

  /** Says whether any was taken over from an earlier claim, so that the store may have state that is yet to be loaded. */
  async claim(partitions: readonly string[]): Promise<boolean> {
    if (partitions.length === 0) return false;
    const token = crypto.randomUUID(), keys = partitions.map((each) => [...this.#keys.partitionOwners, each]);
    let before: (string | undefined)[] = [];
    const isKept = (at: number) => before[at] !== undefined && before[at] === this.claims.get(partitions[at]);
    await transact(this.store, this.lease, async (transaction) => {
      before = (await transaction.getMany(keys)).map((bytes) => bytes && fromBytes<string>(bytes));
      keys.forEach((key, at) => isKept(at) || transaction.write(key, toBytes(token)));
    });
    const taken = [...partitions.keys().filter((at) => !isKept(at))];
    for (const at of taken) this.claims.set(partitions[at], token);
    return taken.some((at) => before[at] !== undefined);
  }
}

/** Every partition that has ever had an owner. Only those can have state. */
export async function knownPartitions(store: Store, flow: string): Promise<string[]> {
  const entries = (await Array.fromAsync(pagesOf(store, new FlowKeys(flow).partitionOwners))).flat();
  return entries.map(({ key }) => key.at(-1) as string);
}

/** Makes the transaction fail unless all these claims still stand when it commits. */
export async function checkClaims(transaction: Transaction, keys: FlowKeys, claims: Claims): Promise<void> {
  const own = [...claims], stored = await transaction.getMany(own.map(([id]) => [...keys.partitionOwners, id]));
  const lost = own.find(([, token], at) => !stored[at] || fromBytes(stored[at]) !== token)?.[0];
  if (lost) throw new PartitionLostError(`another node has taken over the partition ${lost.replace(/^.*?\//, "")}`);
}
