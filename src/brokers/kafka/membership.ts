// A member of a consumer group, by the cooperative protocol of KIP-429. The client's own consumer can't wait for a round
// to end before it gives a partition up.

import type { Buffer } from "node:buffer";
import {
  COOPERATIVE_STICKY_ASSIGNOR,
  decodeConsumerProtocolAssignment,
  decodeConsumerProtocolSubscription,
  encodeConsumerProtocolAssignment,
  encodeConsumerProtocolSubscription,
  type GroupAssignment,
  heartbeatV3,
  joinGroupV5,
  leaveGroupV3,
  syncGroupV3,
} from "@platformatic/kafka";
import { rest } from "../../util/clock.ts";
import { sha256 } from "../../util/hash.ts";
import { assign } from "./assignor.ts";
import { type KafkaConnection, REQUEST_TIMEOUT } from "./connection.ts";
import { codeOf, isTransient, refusal } from "./errors.ts";
import type { Committer, GroupOffsets } from "./group_offsets.ts";
import type { Retrier } from "./retries.ts";

/** How long the group waits for a member to join a rebalance. */
const REBALANCE_TIMEOUT = 60_000;
/** The version of a subscription that has the member's partitions and generation. */
const PROTOCOL_VERSION = 2;
const EXPELLED = ["UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION", "FENCED_INSTANCE_ID"];

/** What a member needs of its consumer. */
export interface Member {
  retries: Retrier;
  name: string;
  sessionTimeout: number;
  countPartitions(topic: string): Promise<number>;
  gain(partitions: number[]): Promise<void>;
  giveUp(partitions: number[], how: "handed over" | "lost"): Promise<void>;
}

export class Membership {
  readonly #self: Committer;
  #owned: number[] = [];
  #isExpelled = false;
  /** Aborted once this member must join again. */
  #settled = new AbortController();
  /** Acknowledged offsets that the coordinator has not taken yet. */
  readonly #uncommitted = new Map<number, number>();
  readonly #action: string;

  constructor(readonly offsets: GroupOffsets, readonly member: Member) {
    this.#self = { generation: -1, memberId: "", instanceId: `sohara-${sha256(member.name).slice(0, 16)}` };
    this.#action = `let us join the group "${offsets.group}"`;
  }

  /** Removes an earlier member of this name, whose session the group would otherwise wait out, and gets a first share. */
  async enter(): Promise<number[]> {
    await this.#leave();
    return await this.#join();
  }

  /** Takes part in the group until the signal aborts. It rejects if the group refuses this member for good. */
  async run(share: number[]): Promise<void> {
    const { retries } = this.member, { clock, signal } = retries.context;
    for (;;) {
      const beating = new AbortController(), heartbeats = this.#beat(AbortSignal.any([beating.signal, signal]));
      try {
        await this.#take(share);
        while (await rest(clock, REBALANCE_TIMEOUT, AbortSignal.any([this.#settled.signal, signal])));
      } finally {
        beating.abort();
      }
      await heartbeats;
      share = await retries.run(() => this.#join());
    }
  }

  /** Starts a rebalance, as a topic with other partitions needs. */
  rejoin(): void {
    this.#settled.abort();
  }

  async #take(share: number[]): Promise<void> {
    const revoked = this.#owned.filter((partition) => !share.includes(partition));
    const added = share.filter((partition) => !this.#owned.includes(partition));
    if (revoked.length > 0) {
      await this.member.giveUp(revoked, "handed over");
      await this.#flush().catch(() => {});
      for (const partition of revoked) this.#uncommitted.delete(partition);
      this.rejoin();
    }
    this.#owned = share;
    if (added.length > 0) await this.member.gain(added);
  }

  /** It goes on during a rebalance, as the member may take long to give up its partitions. */
  async #beat(signal: AbortSignal): Promise<void> {
    const { retries, sessionTimeout } = this.member, { generation, memberId, instanceId } = this.#self;
    const beat = (at: KafkaConnection) =>
      at.call(this.#action, heartbeatV3.api, this.offsets.group, generation, memberId, instanceId);
    while (await rest(retries.context.clock, Math.min(sessionTimeout / 5, 500), signal)) {
      try {
        await this.offsets.atCoordinator(beat, "heartbeats", sessionTimeout / 2);
        this.#flush().catch(() => {});
      } catch (error) {
        this.#noteExpulsion(error);
        if (!isTransient(error)) this.rejoin();
      }
    }
  }

  #noteExpulsion(error: unknown): void {
    const code = codeOf(error) ?? "";
    if (!EXPELLED.includes(code)) return;
    this.#isExpelled = true;
    if (code !== "ILLEGAL_GENERATION") this.#self.memberId = "";
    // Another member has this name now. Taking it back would expel that one in turn.
    if (code === "FENCED_INSTANCE_ID") this.#self.instanceId = null;
  }

  async #join(): Promise<number[]> {
    for (;;) {
      this.member.retries.context.signal.throwIfAborted();
      const lost = this.#isExpelled ? this.#owned.splice(0) : [];
      if (this.#isExpelled) this.#uncommitted.clear();
      if (lost.length > 0) await this.member.giveUp(lost, "lost");
      this.#isExpelled = false;
      this.#settled = new AbortController();
      try {
        return await this.offsets.atCoordinator((at) => this.#joinAt(at), "joins", REBALANCE_TIMEOUT + REQUEST_TIMEOUT);
      } catch (error) {
        this.#noteExpulsion(error);
        if (!this.#isExpelled && !["MEMBER_ID_REQUIRED", "REBALANCE_IN_PROGRESS"].includes(codeOf(error)!)) throw error;
      }
    }
  }

  async #joinAt(at: KafkaConnection): Promise<number[]> {
    const { group, topic } = this.offsets, self = this.#self;
    const metadata = encodeConsumerProtocolSubscription({
      version: PROTOCOL_VERSION,
      topics: [topic],
      ownedPartitions: [{ topic, partitions: this.#owned }],
      generationId: self.generation,
    });
    const protocols = [{ name: COOPERATIVE_STICKY_ASSIGNOR, metadata }];
    const { response: joined, code } = await at.attempt(
      joinGroupV5.api,
      ...[group, this.member.sessionTimeout, REBALANCE_TIMEOUT, self.memberId, self.instanceId] as const,
      ...["consumer", protocols] as const,
    );
    if (!code || code === "MEMBER_ID_REQUIRED") self.memberId = joined.memberId;
    if (code) throw refusal(code, this.#action);
    const shares = joined.leader === self.memberId ? await this.#divide(joined.members) : [];
    const { assignment } = await at.call(
      this.#action,
      syncGroupV3.api,
      ...[group, joined.generationId, self.memberId, self.instanceId, null, null, shares] as const,
    );
    self.generation = joined.generationId;
    return partitionsIn(decodeConsumerProtocolAssignment(assignment).assignedPartitions, topic);
  }

  /** The group's leader does this for all members, which may read other topics than its own. */
  async #divide(members: { memberId: string; metadata: Buffer }[]) {
    const all = members.map(({ memberId, metadata }) => (
      { memberId, ...decodeConsumerProtocolSubscription(metadata), share: [] as GroupAssignment[] }
    ));
    for (const topic of new Set(all.flatMap(({ topics }) => topics))) {
      const readers = all.filter(({ topics }) => topics.includes(topic));
      const claims = readers.map(({ memberId, ownedPartitions, generationId }) => (
        { member: memberId, owned: partitionsIn(ownedPartitions, topic), generation: generationId }
      ));
      const shares = assign(await this.member.countPartitions(topic), claims);
      for (const { memberId, share } of readers) share.push({ topic, partitions: shares.get(memberId)! });
    }
    return all.map(({ memberId, share }) => ({
      memberId,
      assignment: encodeConsumerProtocolAssignment({ version: PROTOCOL_VERSION, assignedPartitions: share }),
    }));
  }

  /** What the coordinator does not take now, as during a rebalance, is offered again after the next heartbeat. */
  async commit(offsets: ReadonlyMap<number, number>): Promise<void> {
    for (const [partition, offset] of offsets) {
      if (this.#owned.includes(partition)) this.#uncommitted.set(partition, offset);
    }
    await this.#flush().catch((error) => codeOf(error) === "REBALANCE_IN_PROGRESS" || Promise.reject(error));
  }

  async #flush(): Promise<void> {
    const offsets = new Map(this.#uncommitted);
    if (offsets.size > 0) await this.offsets.commit(offsets, this.#self);
    for (const [partition, offset] of offsets) {
      if (this.#uncommitted.get(partition) === offset) this.#uncommitted.delete(partition);
    }
  }

  async close(): Promise<void> {
    await this.#flush().catch(() => {});
    await this.#leave();
  }

  async #leave(): Promise<void> {
    const { memberId, instanceId } = this.#self, members = [{ memberId, groupInstanceId: instanceId }];
    await this.offsets.atCoordinator((at) => at.call(this.#action, leaveGroupV3.api, this.offsets.group, members))
      .catch((error) => EXPELLED.includes(codeOf(error)!) || Promise.reject(error));
  }
}

function partitionsIn(assignments: GroupAssignment[], name: string): number[] {
  return assignments.flatMap(({ topic, partitions }) => topic === name ? partitions : []);
}
