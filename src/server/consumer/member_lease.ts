import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Lease, Store } from "../../contracts/store.ts";
import { transact } from "../../store/transaction.ts";
import type { ServedKeys } from "../keys.ts";
import { PARTITIONS } from "./assignment.ts";

/** The member id for each partition of a flow. While none is stored, the leader has them all. */
interface StoredAssignment {
  owners: number[];
  /** Where the leader wants each partition to be. */
  wanted: number[];
  /** The followers that are ready for work, each with its protocol: the rules by which it cuts events into partitions. */
  offers: Record<number, string>;
}

/**
 * A node's membership of the group that runs a flow. Member 0 holds the flow's own lease and is the leader, which assigns
 * the partitions. A partition moves only in a transaction under its owner's lease. So a live owner gives it up between two
 * rounds, and one that has died or frozen is fenced first, because the leader must take its lease to do that for it.
 */
export class MemberLease {
  private constructor(
    readonly store: Store,
    readonly keys: ServedKeys,
    readonly id: number,
    readonly lease: Lease,
  ) {}

  static async take(store: Store, keys: ServedKeys, id: number): Promise<MemberLease | undefined> {
    const lease = await store.acquire(keys.member(id), `a server (process ${Deno.pid} on ${Deno.hostname()})`);
    return lease && new MemberLease(store, keys, id, lease);
  }

  static async follow(store: Store, keys: ServedKeys): Promise<MemberLease> {
    for (let id = 1;; id++) {
      const member = await MemberLease.take(store, keys, id);
      if (member) return member;
    }
  }

  /** Gives up the partitions that the leader has assigned to others, and returns the rest. No consumer may be at work on them. */
  async sync(): Promise<Set<number>> {
    const { owners } = await this.#edit(({ owners, wanted }) => {
      for (const partition of this.#ownIn(owners)) owners[partition] = wanted[partition];
    });
    return this.#ownIn(owners);
  }

  /** Whether `sync` would give just these. */
  async stillHas(partitions: ReadonlySet<number>): Promise<boolean> {
    const { owners, wanted } = await this.#read(), own = this.#ownIn(owners);
    return own.size === partitions.size && own.isSubsetOf(partitions) && own.isSubsetOf(this.#ownIn(wanted));
  }

  /** A follower gets partitions only if it offers the leader's protocol. */
  async offer(protocol: string | undefined): Promise<void> {
    await this.#edit(({ offers }) => protocol === undefined ? delete offers[this.id] : offers[this.id] = protocol);
  }

  /** For the leader. Assigns the partitions to the live members that offer this protocol, or without one all to itself. */
  async rebalance(protocol: string | undefined): Promise<void> {
    const { store, keys } = this, { owners, wanted, offers } = await this.#read();
    const others = new Set([...owners, ...wanted, ...Object.keys(offers).map(Number)].filter((id) => id > 0));
    if (others.size === 0) return;
    const live = new Set((await store.holders(keys.memberLeases)).map(({ name }) => name.at(-1) as number));
    const members = [0, ...[...live].filter((id) => protocol !== undefined && offers[id] === protocol)];
    await this.#edit((assignment) =>
      assignment.wanted = wanted.map((_, partition) => members[partition % members.length])
    );
    for (const id of others.difference(live)) {
      await using vacant = await MemberLease.take(store, keys, id);
      await vacant?.offer(undefined);
      await vacant?.sync();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.lease.release();
  }

  #ownIn(memberIds: number[]): Set<number> {
    return new Set(memberIds.keys().filter((partition) => memberIds[partition] === this.id));
  }

  async #read(): Promise<StoredAssignment> {
    return decode((await this.store.get(this.keys.assignment))?.value);
  }

  /** Commits nothing if nothing changes. */
  async #edit(edit: (assignment: StoredAssignment) => unknown): Promise<StoredAssignment> {
    let assignment = await this.#read();
    const before = JSON.stringify(assignment);
    edit(assignment);
    if (JSON.stringify(assignment) === before) return assignment;
    await transact(this.store, this.lease, async (transaction) => {
      edit(assignment = decode((await transaction.getMany([this.keys.assignment]))[0]));
      transaction.write(this.keys.assignment, toBytes(assignment));
    });
    return assignment;
  }
}

function decode(bytes: Uint8Array | undefined): StoredAssignment {
  const allLeader = () => Array(PARTITIONS).fill(0);
  return bytes ? fromBytes(bytes) : { owners: allLeader(), wanted: allLeader(), offers: {} };
}
