import { systemClock } from "../../util/clock.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { type Redelivery, returning } from "../../stored/redelivery.ts";
import type { Room } from "../topic_backpressure.ts";
import { needsBacklog, StepBacklog } from "./backlog.ts";
import { BacklogReader } from "./backlog_reader.ts";
import type { Assignment } from "./assignment.ts";
import type { TimeLimits } from "./time_limits.ts";

type Exclusively = (work: () => Promise<void>) => Promise<void>;

/** The backlogs of one consumer's steps. */
export class Backlogs {
  private constructor(readonly redelivery: Redelivery, readonly all: StepBacklog[]) {}

  /** Gives a backlog to each step that needs one. */
  static async open(redelivery: Redelivery, assignment: Assignment, limits: TimeLimits): Promise<Backlogs> {
    const { storedRecords, pipeline: { nodes } } = redelivery,
      sizes = await storedRecords.sizes("backlog");
    const all = nodes.filter(needsBacklog).map((node) => {
      return node.backlog = new StepBacklog(
        node,
        new BacklogReader(storedRecords, node.id, assignment),
        limits,
        !sizes.has(node.id),
      );
    });
    return new Backlogs(redelivery, all);
  }

  get areEmpty(): boolean {
    return this.all.every(({ isEmpty }) => isEmpty);
  }

  /** Of the first step whose destination is down. */
  get outage(): [step: string, message: string] | undefined {
    const backlog = this.all.find(({ breaker }) => breaker.outage);
    return backlog && [backlog.node.id, backlog.breaker.outage!.message];
  }

  /** How many more records fit under the limit. Those that wait at a trigger for one of their `order_by` key count. */
  async room(limit: number, trigger: string | undefined): Promise<Room> {
    if (this.areEmpty) return { messages: Infinity };
    const { storedRecords } = this.redelivery;
    const behind = trigger === undefined ? 0 : (await storedRecords.sizes("parked")).get(trigger) ?? 0;
    const messages = limit - await storedRecords.longestBacklog() - behind;
    return messages > 0 ? { messages } : { messages: 0, obstacle: "the backlog of a step is at the `max_backlog`" };
  }

  /** Hands each backlog its records as they fall due, until the signal aborts. */
  async run(signal: AbortSignal, exclusively: Exclusively): Promise<void> {
    await Promise.all(this.all.map(async (backlog) => {
      for (await backlog.untilDue(signal); !signal.aborted; await backlog.untilDue(signal)) {
        await exclusively(() => this.#handBack(backlog));
      }
    }));
  }

  /** Resolves once the flow may read more input. See `CatchUp`. */
  async catchUp(signal: AbortSignal, exclusively: Exclusively): Promise<void> {
    for (const backlog of this.all) {
      while (backlog.catchUp.holdsInput && !signal.aborted) await exclusively(() => this.#handBack(backlog));
    }
  }

  /** Waits for the calls that are under way, and commits what came of them. The backlogs have been stopped. */
  async finish(): Promise<void> {
    for (const backlog of this.all) await this.#finishJob(backlog);
  }

  /** Ends the calls that are under way for these records. One that is answered within the grace has delivered its own. */
  async cutOff(envelopes: Stored[], grace: number): Promise<void> {
    const atWork = this.all.filter((backlog) => backlog.interruptFor(envelopes));
    const cancel = systemClock.at(Date.now() + grace, () => atWork.forEach(({ jobs }) => jobs.cutOff()));
    await Promise.all(atWork.map(({ jobs }) => jobs.untilReady()));
    cancel();
    for (const backlog of atWork) await this.#finishJob(backlog);
  }

  async #finishJob(backlog: StepBacklog): Promise<void> {
    while (backlog.jobs.detached.size > 0) {
      await backlog.jobs.untilReady();
      await this.redelivery.resume("backlog", returning(backlog.ended()));
    }
  }

  async #handBack(backlog: StepBacklog): Promise<void> {
    const started = performance.now(), returned = await backlog.next();
    if (returned.length > 0) await this.redelivery.resume("backlog", returned);
    backlog.noteRoundEnded();
    backlog.catchUp.noteRound(returned.length, performance.now() - started, backlog.isEmpty);
  }
}
