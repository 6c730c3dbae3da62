import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Lease, Store } from "../../contracts/store.ts";
import { transact } from "../../store/transaction.ts";
import type { ServedKeys } from "../keys.ts";
import { PARTITIONS } from "./assignment.ts";

/** Who has which partitions of a flow, by seat. Without a stored one, the lead has them all. */
interface Roster {
  owners: number[];
  /** The lead's plan. */
  wanted: number[];
  /** The followers that are ready for work, each with its terms. */
  offers: Record<number, string>;
}

/**
 * A node's place among those that run a flow. Seat 0 is the flow's own lease, and its holder leads: it plans who is to
 * have which partition. A partition changes hands only in a commit under its owner's lease. So an owner lets go between
 * two rounds, and one that has died or frozen is fenced off first, as someone must take its seat to let go for it.
 */
export class MemberLease {
  private constructor(
    readonly store: Store,
    readonly keys: ServedKeys,
    readonly number: number,
    readonly lease: Lease,
  ) {}

  static async take(store: Store, keys: ServedKeys, number: number): Promise<MemberLease | undefined> {
    const lease = await store.acquire(keys.seat(number), `a server (process ${Deno.pid} on ${Deno.hostname()})`);
    return lease && new MemberLease(store, keys, number, lease);
  }

  static async follow(store: Store, keys: ServedKeys): Promise<MemberLease> {
    for (let number = 1;; number++) {
      const seat = await MemberLease.take(store, keys, number);
      if (seat) return seat;
    }
  }

  /** Lets go of the partitions that are planned for others, and gives the rest. No consumer may be at work on them. */
  async settle(): Promise<Set<number>> {
    const { owners } = await this.#edit(({ owners, wanted }) => {
      for (const partition of this.#ownIn(owners)) owners[partition] = wanted[partition];
    });
    return this.#ownIn(owners);
  }

  /** Whether `settle` would give just these. */
  async stillHas(partitions: ReadonlySet<number>): Promise<boolean> {
    const { owners, wanted } = await this.#read(), own = this.#ownIn(owners);
    return own.size === partitions.size && own.isSubsetOf(partitions) && own.isSubsetOf(this.#ownIn(wanted));
  }

  /** A follower gets work only on the lead's terms, which say how events are cut into partitions. */
  async offer(terms: string | undefined): Promise<void> {
    await this.#edit(({ offers }) => terms === undefined ? delete offers[this.number] : offers[this.number] = terms);
  }

  /** For the lead. Deals the partitions to the live seats that offer these terms; without terms, it wants them all. */
  async plan(terms: string | undefined): Promise<void> {
    const { store, keys } = this, { owners, wanted, offers } = await this.#read();
    const others = new Set([...owners, ...wanted, ...Object.keys(offers).map(Number)].filter((seat) => seat > 0));
    if (others.size === 0) return;
    const live = new Set((await store.holders(keys.followers)).map(({ name }) => name.at(-1) as number));
    const crew = [0, ...[...live].filter((seat) => terms !== undefined && offers[seat] === terms)];
    await this.#edit((roster) => roster.wanted = wanted.map((_, partition) => crew[partition % crew.length]));
    for (const number of others.difference(live)) {
      await using vacant = await MemberLease.take(store, keys, number);
      await vacant?.offer(undefined);
      await vacant?.settle();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.lease.release();
  }

  #ownIn(seats: number[]): Set<number> {
    return new Set(seats.keys().filter((partition) => seats[partition] === this.number));
  }

  async #read(): Promise<Roster> {
    return decode((await this.store.get(this.keys.roster))?.value);
  }

  /** Commits nothing if nothing changes. */
  async #edit(edit: (roster: Roster) => unknown): Promise<Roster> {
    let roster = await this.#read();
    const before = JSON.stringify(roster);
    edit(roster);
    if (JSON.stringify(roster) === before) return roster;
    await transact(this.store, this.lease, async (transaction) => {
      edit(roster = decode((await transaction.getMany([this.keys.roster]))[0]));
      transaction.write(this.keys.roster, toBytes(roster));
    });
    return roster;
  }
}

function decode(bytes: Uint8Array | undefined): Roster {
  const allLead = () => Array(PARTITIONS).fill(0);
  return bytes ? fromBytes(bytes) : { owners: allLead(), wanted: allLead(), offers: {} };
}
