import { rest, systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { LeaseLostError, StoreUnavailableError } from "../../contracts/store.ts";
import { keyedAmong } from "../../checkpoint/partitions/keying.ts";
import { PartitionLostError } from "../../checkpoint/partitions/owners.ts";
import { BrokerConnections } from "./brokers/connections.ts";
import type { BrokerFeed } from "./brokers/feed.ts";
import { Consumer, type ConsumerOptions } from "./mod.ts";
import { MemberLease } from "./member_lease.ts";
import { Assignment, type Spread } from "./assignment.ts";
import { isShared, spreadingOf } from "./spreading.ts";

export interface SupervisorOptions extends ConsumerOptions {
  spreads: ReadonlyMap<string, Spread>;
  /** Those of the `brokers` whose triggers are on. */
  brokersOn: readonly BrokerFeed[];
  /** It runs nothing, and holds the flow's lease so that no command does either. */
  isPaused: boolean;
}

export interface Condition {
  /** `standby`: other processes do the work. `degraded`: a broker or a destination is down, one is full, or the flow fails and starts again. */
  state: "starting" | "running" | "degraded" | "standby" | "paused";
  detail?: string;
}

const POLL_INTERVAL = 200;
const FIRST_RESTART_WAIT = 250, LONGEST_RESTART_WAIT = 5000, LONGEST_STORE_WAIT = 500;

/**
 * Runs a consumer whenever it can get a member lease, and a new one after each failure or rebalance, until it is stopped.
 * A flow that can't be spread runs on the leader alone. A node that fails releases its lease, so others take over its partitions.
 */
export class ConsumerSupervisor {
  readonly #stopper = new AbortController();
  readonly #ended: Promise<void>;
  #consumer?: Consumer;
  #brokers?: BrokerConnections;
  #obstacle?: Condition;
  #failures = 0;
  /** Of a flow that several nodes can run. See `MemberLease`. */
  #protocol?: string;
  /** The leader's lease, from when a follower has won it until it has finished its round. */
  #leadership?: MemberLease;

  constructor(readonly options: SupervisorOptions) {
    this.#ended = this.#run();
  }

  get condition(): Condition {
    if (this.options.isPaused) return { state: "paused" };
    const consumer = this.#consumer, outage = consumer?.outage;
    if (outage) return { state: "degraded", detail: `step "${outage[0]}": ${outage[1]}` };
    if (consumer?.heldBy) return { state: "degraded", detail: consumer.heldBy };
    if (!consumer?.isReady || this.#obstacle?.state === "degraded") return this.#obstacle ?? { state: "starting" };
    const trouble = this.#brokers?.trouble;
    if (trouble) return { state: "degraded", detail: trouble };
    if (consumer.assignment.partitions.size > 0) return { state: "running" };
    return {
      state: "standby",
      detail: "it waits for partitions, which it gets once its triggers are those of the others",
    };
  }

  /** Whether it is applying the requests in the flow's request log, or is about to. */
  get isAnswering(): boolean {
    return this.#obstacle?.state !== "degraded" && this.#consumer?.isAnswering !== false;
  }

  /** Whether events that wait for it are about to go through. An outage at a step with a backlog does not stop them. */
  get isTakingEvents(): boolean {
    const { state } = this.condition;
    return state === "degraded"
      ? this.isAnswering && !this.#consumer?.heldBy
      : state === "running" || state === "starting";
  }

  get hasBacklog(): boolean {
    return !!this.#consumer?.hasBacklog;
  }

  /** Resolves once the round at hand is checkpointed and the lease is free. Calls under way get `grace` milliseconds. */
  stop(grace?: number): Promise<void> {
    this.#stopper.abort();
    this.#consumer?.stop(grace);
    return this.#ended;
  }

  async #run(): Promise<void> {
    const { store, keys, plan, registry, feeds, brokersOn, spreads, isPaused } = this.options,
      { signal } = this.#stopper;
    const { obstacle, keying } = await spreadingOf(plan, registry, spreads.values(), brokersOn);
    if (!obstacle && !isPaused) {
      this.#protocol = JSON.stringify([
        ...feeds.map(({ log, rule }) => [log, rule]),
        ...brokersOn.map(({ id, subscription }) => [id, isShared(subscription)]),
        ...keyedAmong(keying).map(({ id }) => id),
      ]);
    }
    for (let followsFrom = 0; !signal.aborted;) {
      let isFollower = false;
      try {
        let member = this.#leadership ?? await MemberLease.take(store, keys, 0);
        this.#leadership = undefined;
        isFollower = !member && this.#protocol !== undefined && performance.now() >= followsFrom;
        if (isFollower) member = await MemberLease.follow(store, keys);
        if (member) await this.#runAsMember(member);
        else if (obstacle) await this.#standBy(obstacle.step);
        if (!this.#leadership) await this.#rest(POLL_INTERVAL);
      } catch (error) {
        const wait = this.#noteFailure(error, isFollower);
        // A follower that can't work may yet be able to once the leader has gone, say if both write one file.
        followsFrom = performance.now() + wait;
        await this.#rest(isFollower ? POLL_INTERVAL : wait);
      }
    }
    await this.#leadership?.lease.release();
  }

  async #standBy(statefulStep: string): Promise<void> {
    const [holder] = await this.options.store.holders(this.options.keys.member(0));
    const detail = `the flow is in use by ${holder?.note ?? "another process"}, ` +
      `and step "${statefulStep}" lets only one run it`;
    this.#obstacle = { state: "standby", detail };
  }

  async #runAsMember(taken: MemberLease): Promise<void> {
    await using member = taken;
    const { signal } = this.#stopper, { isPaused, spreads, brokersOn } = this.options;
    await using brokers = this.#brokers = new BrokerConnections(brokersOn, member);
    await member.offer(undefined);
    while (!signal.aborted && !this.#leadership) {
      member.lease.lost.throwIfAborted();
      if (member.id === 0) await member.rebalance(this.#protocol);
      const assignment = new Assignment(member.id, await member.sync(), spreads);
      if (isPaused || (this.#protocol === undefined && !assignment.isWhole)) await this.#rest(POLL_INTERVAL);
      else if (!signal.aborted) await this.#consume(member, brokers, assignment);
    }
  }

  async #consume(member: MemberLease, brokers: BrokerConnections, ofLogs: Assignment): Promise<void> {
    using share = await brokers.share(ofLogs);
    if (this.#stopper.signal.aborted || share.changed.aborted) return;
    const assignment = new Assignment(member.id, ofLogs.partitions, ofLogs.spreads, share.claims);
    const consumer = this.#consumer = new Consumer(this.options, member.lease, assignment, share.connections, () => {
      if (this.#failures > 0) this.#log("info", "the flow is running again");
      [this.#failures, this.#obstacle] = [0, undefined];
    });
    share.changed.addEventListener("abort", () => consumer.stop());
    const over = new AbortController();
    const watching = this.#protocol === undefined ? undefined : this.#watch(member, consumer, over.signal);
    try {
      await consumer.run();
    } finally {
      over.abort();
      await watching;
      this.#consumer = undefined;
    }
  }

  /** Stops the consumer when its partitions are to change. */
  async #watch(member: MemberLease, consumer: Consumer, over: AbortSignal): Promise<void> {
    const { store, keys } = this.options;
    while (await rest(systemClock, POLL_INTERVAL, over)) {
      try {
        if (member.id === 0) await member.rebalance(this.#protocol);
        else if (!(this.#leadership = await MemberLease.take(store, keys, 0)) && consumer.isReady) {
          await member.offer(this.#protocol);
        }
        if (this.#leadership || !await member.stillHas(consumer.assignment.partitions)) return consumer.stop();
      } catch {
        // What is wrong with the store or the lease ends the consumer too, which reports it.
      }
    }
  }

  /** Gives the time to wait. */
  #noteFailure(error: unknown, isFollower: boolean): number {
    const detail = messageOf(error);
    const isLost = error instanceof LeaseLostError || error instanceof PartitionLostError;
    const isOutage = error instanceof StoreUnavailableError;
    const isSpare = isFollower && !isOutage;
    if (detail !== this.#obstacle?.detail) {
      if (isSpare) this.#log("warn", `${detail}; other nodes run the flow, and this one tries again`);
      else this.#log("error", `${detail}; events are kept, and the flow starts again`);
    }
    this.#obstacle = { state: isLost || isSpare ? "standby" : "degraded", detail };
    const longest = isLost || isOutage ? LONGEST_STORE_WAIT : LONGEST_RESTART_WAIT;
    return Math.min(FIRST_RESTART_WAIT * 2 ** this.#failures++, longest);
  }

  #rest(milliseconds: number): Promise<unknown> {
    return rest(systemClock, milliseconds, this.#stopper.signal);
  }

  #log(level: "info" | "warn" | "error", message: string): void {
    this.options.log({ level, flow: this.options.plan.name, message });
  }
}
