import { type Claims, knownPartitions, PartitionOwner } from "../../../checkpoint/partitions/owners.ts";
import { partitionId, subscriptionOf } from "../../../checkpoint/partitions/subscriptions.ts";
import { Mutex } from "../../../util/mutex.ts";
import type { Assignment } from "../assignment.ts";
import type { MemberLease } from "../member_lease.ts";
import { isShared } from "../spreading.ts";
import { BrokerConnection } from "./connection.ts";
import type { BrokerFeed } from "./feed.ts";

/** What one consumer has of the flow's brokers. It is disposed of once that consumer has ended. */
export interface BrokerShare extends Disposable {
  connections: BrokerConnection[];
  /** It grows by the partitions that are assigned later and have never had an owner, as those have no state to load. */
  claims: Claims;
  /** Aborts when partitions come or go in any other way. The consumer is then to stop, and the next has the new ones. */
  changed: AbortSignal;
}

/** A share, as its maker sees it. */
interface Current {
  claims: Map<string, string>;
  changed: AbortController;
  ended: Promise<void>;
}

/** The broker connections of a node, and its claims on their partitions, for as long as it holds a member lease. */
export class BrokerConnections {
  readonly #all: BrokerConnection[];
  readonly #owner: PartitionOwner;
  readonly #claiming = new Mutex();
  #current?: Current;

  constructor(feeds: readonly BrokerFeed[], { store, lease, keys: { flow }, id }: MemberLease) {
    this.#owner = new PartitionOwner(store, lease, flow);
    this.#all = feeds.map((feed) => {
      const idsOf = (partitions: readonly string[]) =>
        feed.subscription.sharing === "partitions" ? partitions.map((each) => partitionId(feed.id, each)) : [];
      return new BrokerConnection(feed, `${flow}-${feed.step.id}-${id}`, {
        assigned: (partitions) => this.#assigned(idsOf(partitions)),
        revoked: (partitions, how) => this.#revoked(idsOf(partitions), how === "handed over"),
      });
    });
  }

  /** Of the first trigger that can't read. */
  get trouble(): string | undefined {
    const troubled = this.#all.find(({ trouble }) => trouble !== undefined);
    return troubled && `trigger "${troubled.feed.step.id}": ${troubled.trouble}`;
  }

  /**
   * For the next consumer. A member without partitions of the flow's logs has another plan than the leader, and so stays
   * out of the groups. The leader also claims the partitions that nobody reads, so that their stored records move on.
   */
  async share(
    { partitions, isLeader, isWhole }: Pick<Assignment, "partitions" | "isLeader" | "isWhole">,
  ): Promise<BrokerShare> {
    const connections = this.#all.filter(({ feed }) =>
      isShared(feed.subscription) ? partitions.size > 0 : partitions.has(0)
    );
    await Promise.all(this.#all.map((each) => (each.hasUncommitted || !connections.includes(each)) && each.close()));
    return await this.#claiming.run(async () => {
      const owner = this.#owner, isRead = (id: string) => this.#all.some(({ feed }) => feed.id === subscriptionOf(id));
      const known = isLeader ? await knownPartitions(owner.store, owner.flow) : [];
      const assigned = new Set(
        connections.flatMap(({ feed, assigned }) => Array.from(assigned, (each) => partitionId(feed.id, each))),
      );
      // An assigned partition is not claimed again: what was read ahead of it is good only under its first claim.
      const unread = known.filter((id) => !assigned.has(id) && (isWhole || !isRead(id)));
      for (const id of owner.claims.keys()) if (!assigned.has(id) && !unread.includes(id)) owner.claims.delete(id);
      await owner.claim(unread);
      const { promise: ended, resolve } = Promise.withResolvers<void>();
      const { claims, changed } = this.#current = {
        claims: new Map(owner.claims),
        changed: new AbortController(),
        ended,
      };
      return { connections, claims, changed: changed.signal, [Symbol.dispose]: resolve };
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#all.map((each) => each.close()));
  }

  async #assigned(partitions: string[]): Promise<void> {
    // A lost partition that comes back keeps its claim, so the round that still has it must end before its position is read.
    const current = this.#current;
    if (current?.changed.signal.aborted && partitions.some((id) => current.claims.has(id))) await current.ended;
    await this.#claiming.run(async () => {
      const owner = this.#owner;
      if (await owner.claim(partitions)) return this.#current?.changed.abort();
      for (const id of partitions) this.#current?.claims.set(id, owner.claims.get(id)!);
    });
  }

  /** A partition is handed over between two rounds, so that the next owner repeats nothing. */
  async #revoked(partitions: string[], isHandedOver: boolean): Promise<void> {
    if (partitions.length === 0) return;
    const current = await this.#claiming.run(() => this.#current);
    current?.changed.abort();
    if (isHandedOver) await current?.ended;
  }
}
