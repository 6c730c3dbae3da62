import { rest, systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { LeaseLostError, StoreUnavailableError } from "../../contracts/store.ts";
import { Consumer, type ConsumerOptions } from "./mod.ts";
import { MemberLease } from "./member_lease.ts";
import { Assignment, type Spread, statefulStepOf } from "./assignment.ts";

export interface SupervisorOptions extends ConsumerOptions {
  spreads: ReadonlyMap<string, Spread>;
  /** It runs nothing, and holds the flow's lease so that no command does either. */
  isPaused: boolean;
}

export interface Condition {
  /** `standby`: other processes do the work. `degraded`: a destination is down or full, or the flow fails and starts again. */
  state: "starting" | "running" | "degraded" | "standby" | "paused";
  detail?: string;
}

const LOOK_INTERVAL = 200;
const FIRST_RESTART_WAIT = 250, LONGEST_RESTART_WAIT = 5000, LONGEST_STORE_WAIT = 500;

/**
 * Runs a consumer whenever it can get a seat, and a new one after each failure or change of its share, until it is
 * stopped. A stateful flow has only the lead's seat. A node that fails leaves its seat, so others take over its work.
 */
export class ConsumerSupervisor {
  readonly #stopper = new AbortController();
  readonly #ended: Promise<void>;
  #consumer?: Consumer;
  #obstacle?: Condition;
  #failures = 0;
  /** Of a flow that can be shared. */
  #terms?: string;
  /** The lead's seat, from when a follower has won it until it has finished its round. */
  #won?: MemberLease;

  constructor(readonly options: SupervisorOptions) {
    this.#ended = this.#run();
  }

  get condition(): Condition {
    if (this.options.isPaused) return { state: "paused" };
    const consumer = this.#consumer, outage = consumer?.outage;
    if (outage) return { state: "degraded", detail: `step "${outage[0]}": ${outage[1]}` };
    if (consumer?.heldBy) return { state: "degraded", detail: consumer.heldBy };
    if (!consumer?.isReady || this.#obstacle?.state === "degraded") return this.#obstacle ?? { state: "starting" };
    if (consumer.assignment.partitions.size > 0) return { state: "running" };
    return {
      state: "standby",
      detail: "it waits for a share, which it gets once its triggers are those of the others",
    };
  }

  /** Whether it is applying the requests in the flow's inbox, or is about to. */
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

  /** Resolves once the round at hand is committed and the seat is free. Calls under way get `grace` milliseconds. */
  stop(grace?: number): Promise<void> {
    this.#stopper.abort();
    this.#consumer?.stop(grace);
    return this.#ended;
  }

  async #run(): Promise<void> {
    const { store, keys, plan, registry, feeds, spreads, isPaused } = this.options, { signal } = this.#stopper;
    const stateful = await statefulStepOf(plan, registry, spreads);
    if (!stateful && !isPaused) this.#terms = JSON.stringify(feeds.map(({ log, rule }) => [log, rule]));
    for (let followsFrom = 0; !signal.aborted;) {
      let isFollower = false;
      try {
        let seat = this.#won ?? await MemberLease.take(store, keys, 0);
        this.#won = undefined;
        isFollower = !seat && this.#terms !== undefined && performance.now() >= followsFrom;
        if (isFollower) seat = await MemberLease.follow(store, keys);
        if (seat) await this.#sit(seat);
        else if (stateful) await this.#standBy(stateful.id);
        if (!this.#won) await this.#rest(LOOK_INTERVAL);
      } catch (error) {
        const wait = this.#noteFailure(error, isFollower);
        // A follower that can't work may yet be able to once the lead has gone, say if both write one file.
        followsFrom = performance.now() + wait;
        await this.#rest(isFollower ? LOOK_INTERVAL : wait);
      }
    }
    await this.#won?.lease.release();
  }

  async #standBy(statefulStep: string): Promise<void> {
    const [holder] = await this.options.store.holders(this.options.keys.seat(0));
    const detail = `the flow is in use by ${holder?.note ?? "another process"}, ` +
      `and step "${statefulStep}" lets only one run it`;
    this.#obstacle = { state: "standby", detail };
  }

  async #sit(taken: MemberLease): Promise<void> {
    await using seat = taken;
    const { signal } = this.#stopper, { isPaused, spreads } = this.options;
    await seat.offer(undefined);
    while (!signal.aborted && !this.#won) {
      seat.lease.lost.throwIfAborted();
      if (seat.number === 0) await seat.plan(this.#terms);
      const assignment = new Assignment(seat.number, await seat.settle(), spreads);
      if (isPaused || (this.#terms === undefined && !assignment.isWhole)) await this.#rest(LOOK_INTERVAL);
      else if (!signal.aborted) await this.#consume(seat, assignment);
    }
  }

  async #consume(seat: MemberLease, assignment: Assignment): Promise<void> {
    const consumer = this.#consumer = new Consumer(this.options, seat.lease, assignment, () => {
      if (this.#failures > 0) this.#say("info", "the flow is running again");
      [this.#failures, this.#obstacle] = [0, undefined];
    });
    const over = new AbortController();
    const watching = this.#terms === undefined ? undefined : this.#watch(seat, consumer, over.signal);
    try {
      await consumer.run();
    } finally {
      over.abort();
      await watching;
      this.#consumer = undefined;
    }
  }

  /** Stops the consumer when its share is to change. */
  async #watch(seat: MemberLease, consumer: Consumer, over: AbortSignal): Promise<void> {
    const { store, keys } = this.options;
    while (await rest(systemClock, LOOK_INTERVAL, over)) {
      try {
        if (seat.number === 0) await seat.plan(this.#terms);
        else if (!(this.#won = await MemberLease.take(store, keys, 0)) && consumer.isReady) {
          await seat.offer(this.#terms);
        }
        if (this.#won || !await seat.stillHas(consumer.assignment.partitions)) return consumer.stop();
      } catch {
        // What is wrong with the store or the lease ends the consumer too, which reports it.
      }
    }
  }

  /** Gives the time to wait. */
  #noteFailure(error: unknown, isFollower: boolean): number {
    const detail = messageOf(error);
    const isLost = error instanceof LeaseLostError, isOutage = error instanceof StoreUnavailableError;
    const isSpare = isFollower && !isOutage;
    if (detail !== this.#obstacle?.detail) {
      if (isSpare) this.#say("warn", `${detail}; other nodes run the flow, and this one tries again`);
      else this.#say("error", `${detail}; events are kept, and the flow starts again`);
    }
    this.#obstacle = { state: isLost || isSpare ? "standby" : "degraded", detail };
    const longest = isLost || isOutage ? LONGEST_STORE_WAIT : LONGEST_RESTART_WAIT;
    return Math.min(FIRST_RESTART_WAIT * 2 ** this.#failures++, longest);
  }

  #rest(milliseconds: number): Promise<unknown> {
    return rest(systemClock, milliseconds, this.#stopper.signal);
  }

  #say(level: "info" | "warn" | "error", message: string): void {
    this.options.log({ level, flow: this.options.plan.name, message });
  }
}
