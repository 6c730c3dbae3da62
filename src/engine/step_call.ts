import type { Batch } from "../data/batch.ts";
import type { Parking } from "../contracts/envelope.ts";
import type { Awaitable } from "../contracts/step.ts";
import type { Holding } from "../contracts/capabilities.ts";
import type { Output } from "../contracts/output.ts";
import type { RecordError } from "../util/errors.ts";
import { attempt } from "./attempt.ts";
import { Yielder } from "../util/yielder.ts";
import { Barrier, type Intake } from "./chunks.ts";
import { barrierViewOf, holdingOf } from "./holding.ts";
import type { StageContext } from "./contexts.ts";
import { bodyOf, type Node } from "./node.ts";
import { FAILED_AT_ONCE, FailureThrottle } from "./failure_throttle.ts";
import { faultOf } from "./policy.ts";

/** Unwinds a step once its stage has failed, or nothing wants more of it. A stack trace would slow every start. */
const HALT: Error = Object.assign(Object.create(Error.prototype), { message: "the run has failed" });

/** Calls one method of an operator, and applies the error policy to its failures. `during` is the barrier that caused it, if one did. */
export async function callStep(
  stage: StageContext,
  node: Node,
  method: (out: Output) => Awaitable<void>,
  during?: Barrier,
): Promise<void> {
  if (stage.hasStopped) return;
  // The method may take long, and what is meant for later stages need not wait for it.
  await stage.next.flush();
  const call = new StepCall(stage, node, during);
  try {
    await method(call.output());
  } catch (error) {
    if (error !== HALT) stage.router.outbox.push(faultOf(node, error));
  }
  call.countTime();
  stage.router.settle(node);
  await stage.drain();
  if (node.can.timers) stage.pipeline.wakeAt(node, node.can.timers.nextWake());
}

/** What stands behind the `Output` that a method is given. */
class StepCall {
  /** When the step last got control. The time that it waits for later steps is not its own. */
  #started = performance.now();
  #throttle?: FailureThrottle;
  /** Ends the waits of calls that have not begun, once their results would be of no use. */
  #halted?: AbortController;

  constructor(readonly stage: StageContext, readonly node: Node, readonly during?: Barrier) {}

  /** Its functions need no `this`, so that steps can pass them around. */
  output(): Output {
    const { node } = this;
    return {
      isStrict: node.isStrict,
      fail: (batch, row, error) => this.#fail(batch, row, error),
      filtered: (count) => node.filtered(count),
      read: (field, wasPresent) => node.read(field, wasPresent),
      satisfied: () => node.isSatisfied = node.mode !== "serve" || node.step.kind === "sink",
      park: (batch, row, parking) => this.#park(batch, row, parking),
      repark: (parked) => node.repark(parked),
      attempt: (work) => this.#attempt(work),
      interruption: () => undefined,
      emit: (batch, target) => this.#emit(batch, target),
      flush: () => this.#flush(),
      emitBlocks: () => this.#emitBlocks(),
    };
  }

  countTime(): void {
    this.node.counts.milliseconds += performance.now() - this.#started;
  }

  #mustHalt(): boolean {
    return this.stage.hasStopped || (this.node.isStrict && this.node.failures.length > 0);
  }

  #fail(batch: Batch, row: number, error: RecordError): void {
    this.node.fail(batch, row, error);
    if (this.node.isStrict) this.#halted?.abort(HALT);
  }

  #attempt<T>(work: (signal: AbortSignal, interrupted: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#mustHalt()) return Promise.reject(HALT);
    const { signal: interrupted } = this.#halted ??= new AbortController();
    return attempt(this.node, (signal) => work(signal, interrupted));
  }

  #park(batch: Batch, row: number, parking: Parking): string {
    this.node.counts.parked++;
    return this.node.park({ ...this.node.envelopeOf(batch, row), ...parking });
  }

  /** What a barrier sets free, such as the groups of an `aggregate`, has not passed the throttle of a source. */
  #emit(batch: Batch, target?: string): Promise<void> {
    if (!this.during || batch.size <= FAILED_AT_ONCE) return this.#emitWhole(batch, target);
    const throttle = this.#throttle ??= new FailureThrottle(this.stage.pipeline.nodes);
    const intake: Intake = { is: "intake", source: this.node, piece: { batch } };
    return throttle.admit(intake, ({ piece }) => this.#emitWhole(piece!.batch, target));
  }

  async #emitWhole(batch: Batch, target?: string): Promise<void> {
    this.countTime();
    this.stage.router.emit(this.node, new Map([[target ?? null, batch]]));
    await this.stage.drain();
    if (target) await this.#settleBody();
    await this.#handOver();
  }

  async #emitBlocks(): Promise<void> {
    const { stage, node } = this, yielder = new Yielder(0.5), throttle = new FailureThrottle(stage.pipeline.nodes);
    const emit = async ({ piece, prepared = [], release }: Intake) => {
      this.countTime();
      if (piece) stage.router.emit(node, piece.batch);
      else stage.router.outbox.push(...prepared);
      // A record that failed in this block lies in its memory, which `release` frees.
      stage.router.settle(node);
      await stage.drain();
      await this.#handOver(release);
    };
    try {
      for await (const intake of stage.pipeline.blocksOf(node, throttle)) {
        await throttle.admit(intake, emit);
        await yielder.yieldIfDue();
      }
    } finally {
      yielder.close();
    }
  }

  /** Gives what was emitted to the next stage, once that has room. `done` is called when it has left the pipeline. */
  async #handOver(done?: () => void): Promise<void> {
    const { stage: { next }, node, during } = this;
    // No source batch is behind these records to bring a barrier, and a join further on needs one to let go of them.
    if (during && !this.#mustHalt()) next.add(Object.assign(this.#interimBarrier(during.held), { done }));
    await next.flush();
    this.#started = performance.now();
    // A step that waits between emits, or has much more to give, would keep a finished run going.
    if (!this.#mustHalt() && (node.isSatisfied || node.wantsInput)) return;
    this.#halted?.abort(HALT);
    throw HALT;
  }

  async #flush(): Promise<void> {
    const { pipeline, next } = this.stage;
    // Steps of other stages may hold records too, and a join must not give up on those.
    await pipeline.passed(this.#interimBarrier(holdingOf(pipeline.nodes)), (barrier) => {
      next.add(barrier);
      return next.flush();
    });
    if (this.#mustHalt()) throw HALT;
  }

  /** A loop's round ends when the body has no more to give, so a join in it must not wait for the next barrier. */
  async #settleBody(): Promise<void> {
    const { stage } = this, body = bodyOf(this.node);
    for (const node of stage.nodes) {
      if (!body.has(node) || !node.can.join) continue;
      await callStep(
        stage,
        node,
        (out) => node.can.join!.onBarrier(out, barrierViewOf(holdingOf(stage.nodes), node)),
      );
    }
  }

  #interimBarrier(held: ReadonlyMap<Node, Holding>): Barrier {
    const barrier = new Barrier();
    for (const [node, holding] of [...held, ...holdingOf(this.stage.nodes)]) barrier.held.set(node, holding);
    barrier.held.set(this.node, this.node.can.holding?.keepsAll ? "releasing" : "any");
    // It begins behind this stage, whose dead letters would otherwise pile up until the method has returned.
    for (const { deadLetters } of this.stage.nodes) {
      for (const letter of deadLetters.splice(0)) barrier.deadLetters.push(letter);
    }
    return barrier;
  }
}
