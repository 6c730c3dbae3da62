import type { Batch } from "../data/batch.ts";
import { batchOf, type Stored } from "../contracts/envelope.ts";
import { ORIGIN } from "../contracts/capabilities.ts";
import type { Barrier, Chunk, Delivery, Fault, Intake, Tallied, Unparked } from "./chunks.ts";
import { FailureOrder } from "./failure_order.ts";
import { storedNotices } from "./holding.ts";
import { callStep } from "./step_call.ts";
import type { PipelineContext, StageContext } from "./contexts.ts";
import { BarrierHandler } from "./barrier_handler.ts";
import type { Node } from "./node.ts";
import { operate } from "./operate.ts";
import { Outlet } from "./outlet.ts";
import { faultOf } from "./policy.ts";
import { portionSize, portionsOf } from "./portions.ts";
import { Router } from "./router.ts";
import { readAheadQueue } from "./input_queue.ts";

/**
 * One transform stream of the pipeline: an operator and the mappers fused behind it. It handles the chunks addressed to
 * its steps, one at a time, and passes all others on in their place. A slow stage therefore holds back everything
 * before it, and a tee goes at the pace of its slowest branch.
 */
export class Stage implements TransformStream<Chunk[], Chunk[]>, StageContext {
  readonly readable: ReadableStream<Chunk[]>;
  readonly writable: WritableStream<Chunk[]>;
  readonly next: Outlet<Chunk> = new Outlet();
  readonly router: Router;
  readonly #failureOrder = new FailureOrder();
  readonly #barriers = new BarrierHandler(this);
  #hasFailed = false;

  constructor(readonly index: number, readonly nodes: Node[], readonly pipeline: PipelineContext) {
    this.readable = this.next.readable;
    this.writable = new WritableStream({
      write: async (chunks) => {
        for (const chunk of chunks) await this.#handle(chunk);
        await this.next.flush();
      },
    }, nodes.some(({ operator }) => operator?.readsAhead) ? readAheadQueue() : undefined);
    this.router = new Router((node) => node.stage === index && !!(node.mapper ?? node.splitOperator));
  }

  get hasStopped(): boolean {
    return this.#hasFailed || this.pipeline.signal.aborted;
  }

  async #handle(chunk: Chunk): Promise<void> {
    if (chunk.is === "barrier") return await this.#pass(chunk);
    if (this.hasStopped) return;
    if (chunk.is === "intake") return await this.#intake(chunk);
    if (chunk.is === "fault") {
      for (const node of this.nodes) await this.#releaseFailures(node);
      return this.pipeline.isMoot(chunk) ? undefined : this.#fail(chunk);
    }
    const node = chunk.is === "delivery" ? chunk.edge.to : chunk.to;
    if (node.stage !== this.index) return this.next.add(chunk);
    if (chunk.is === "tallied") return absorb(chunk);
    if (chunk.is === "held") return chunk.tell(node.can.join!);
    if (chunk.is === "unparked") return await this.#unpark(chunk);
    if (!node.wantsInput) return;
    if (chunk.is === "prepared") {
      return await callStep(this, node, (out) => node.splitOperator!.accept(chunk.partial, out));
    }
    if (this.#failureOrder.holds(chunk)) return;
    for (const batch of portionsOf(chunk.batch, portionSize(node, chunk.batch))) {
      if (this.hasStopped) return;
      if (this.router.isFused(node) && !node.gate?.takes(chunk.edge)) this.router.apply(chunk.edge, batch);
      else await this.#process({ ...chunk, batch });
      await this.drain();
    }
  }

  async #releaseFailures(node: Node): Promise<void> {
    const delivery = this.#failureOrder.release(node);
    if (delivery) await this.#handle(delivery);
  }

  async #intake({ source, piece, failures, prepared, position }: Intake): Promise<void> {
    piece?.onEntry?.(piece.batch, piece.rejects);
    if (piece) this.router.intake(source, piece, failures);
    for (const chunk of prepared ?? []) await this.#handle(chunk);
    if (position !== undefined) source.position = position;
    await this.drain();
  }

  async #unpark({ to: node, category, returned, isDropped }: Unparked): Promise<void> {
    const envelopes = returned.map(({ parked }) => parked);
    if (category === "backlog") await callStep(this, node, (out) => node.backlog!.resume(returned, out));
    else if (category === "incomplete") await callStep(this, node, (out) => node.gate!.release(envelopes, out));
    else if (!isDropped) {
      const waiting = returned.filter(({ parked }) => !parked.error);
      if (waiting.length > 0) await callStep(this, node, (out) => node.can.parking!.unpark(waiting, out));
      await this.#retry(node, envelopes.filter(({ error }) => error));
    }
    node.storedCount -= envelopes.length;
    const awaited = envelopes.filter(({ isAwaited }) => category !== "dead" || isAwaited);
    for (const notice of storedNotices(node, awaited.map(({ provenance }) => provenance), -1)) {
      await this.#handle(notice);
    }
  }

  async #retry(node: Node, failed: Stored[]): Promise<void> {
    for (const [from, envelopes] of Map.groupBy(failed, ({ from }) => from)) {
      for (const envelope of envelopes) node.earlier.set(envelope.provenance, envelope);
      await this.#handle({ is: "delivery", edge: node.edgeFrom(from), batch: batchOf(envelopes), firstFrom: from });
    }
  }

  async #process({ edge, batch: given, sentAt, firstFrom }: Delivery): Promise<void> {
    const node = edge.to, { router } = this;
    let batch: Batch;
    try {
      batch = router.admit(edge, given);
    } catch (error) {
      return this.#fail(faultOf(node, error));
    }
    // Failures of the step's conditions take effect only after the records before them have been processed.
    router.settle(node);
    const afterwards = router.take();
    await callStep(this, node, async (out) => {
      // A step that calls out puts this into the key of a call, which must stay the same.
      const from = edge.role === "origin" ? ORIGIN : (node.can.calls?.concurrency && firstFrom) || edge.from.id;
      if (node.gate?.takes(edge)) return node.gate.add(edge, batch);
      if (node.backlog) return await node.backlog.process(batch, from, out);
      const done = await operate(node, batch, out, from, { isSide: edge.role === "side", sentAt });
      if (node.step.kind === "sink") router.passOn(node, done);
    });
    for (const chunk of afterwards) await this.#handle(chunk);
  }

  async drain(): Promise<void> {
    for (const chunk of this.router.take()) await (chunk.is === "fault" ? this.#fail(chunk) : this.#handle(chunk));
  }

  #fail(fault: Fault): void {
    if (this.hasStopped) return;
    this.#hasFailed = true;
    this.pipeline.failing();
    this.next.add(fault);
  }

  async #pass(barrier: Barrier): Promise<void> {
    this.router.announced.clear();
    for (const node of this.nodes) {
      await this.#releaseFailures(node);
      await this.#barriers.announce(barrier, node);
    }
    // A loop's body hands records back to the loop, so nothing is gathered until every step has seen the barrier.
    for (const node of this.nodes) await this.#barriers.gather(barrier, node);
    this.next.add(barrier);
  }
}

function absorb({ to: node, counts, deadLetters }: Tallied): void {
  for (const key of Object.keys(counts) as (keyof typeof counts)[]) node.counts[key] += counts[key];
  for (const letter of deadLetters) node.addDeadLetter(letter);
}
