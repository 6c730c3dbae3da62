import type { Batch } from "../core/batch.ts";
import { batchOf } from "../core/envelope.ts";
import { type Awaitable, type Holding, type Operator, ORIGIN, type Output } from "../core/step.ts";
import type { Value } from "../core/value.ts";
import { attempt } from "./attempt.ts";
import type { BlockFeed } from "./block_feed.ts";
import { Breather } from "./breather.ts";
import {
  type Chunk,
  type Delivery,
  type Fault,
  type Intake,
  Mark,
  type Snapshot,
  type Tallied,
  type Unparked,
} from "./chunks.ts";
import { FailureOrder } from "./failure_order.ts";
import { heldNews, holdingOf, viewOf } from "./holding.ts";
import { bodyOf, type Node } from "./node.ts";
import { Outlet } from "./outlet.ts";
import { beforeFatal, faultOf } from "./policy.ts";
import { portionSize, portionsOf } from "./portions.ts";
import { Router } from "./router.ts";
import { waitingRoom } from "./waiting_room.ts";

/** What a stage needs of the line that it stands in. */
export interface Line {
  signal: AbortSignal;
  nodes: Node[];
  /** Resolves once the mark, which `send` puts on the line, has been through every step. */
  passed(mark: Mark, send: (mark: Mark) => Promise<void>): Promise<void>;
  /** Whether the fault concerns only records that were read after every source could have stopped. */
  isMoot(fault: Fault): boolean;
  /** What the node's `blockSource` gives. */
  blocksOf(node: Node): BlockFeed;
  /** A fault is on its way. */
  failing(): void;
  /** Asks for a mark at this time, in place of the one last asked for on behalf of this node. */
  wakeAt(node: Node, time: number | undefined): void;
}

/** Unwinds a step once its stage has failed. */
const HALT = new Error("the run has failed");

/**
 * One transform stream of the line: an operator and the mappers fused behind it. It handles the chunks addressed to
 * its steps, one at a time, and passes all others on in their place. A slow stage therefore holds back everything
 * before it, and a tee goes at the pace of its slowest branch.
 */
export class Stage implements TransformStream<Chunk[], Chunk[]> {
  readonly readable: ReadableStream<Chunk[]>;
  readonly writable: WritableStream<Chunk[]>;
  readonly #next = new Outlet<Chunk>();
  readonly #router: Router;
  readonly #failureOrder = new FailureOrder();
  readonly #positions = new Map<string, Value>();
  /** For each node, the inputs that it knows to have ended. */
  readonly #endedInputs = new Map<Node, Set<Node>>();
  #hasFailed = false;

  constructor(readonly index: number, readonly nodes: Node[], readonly line: Line) {
    this.readable = this.#next.readable;
    this.writable = new WritableStream({
      write: async (chunks) => {
        for (const chunk of chunks) await this.#handle(chunk);
        await this.#next.flush();
      },
    }, nodes.some(({ hooks }) => hooks.readsAhead) ? waitingRoom() : undefined);
    this.#router = new Router((node) => node.stage === index && !!(node.mapper ?? node.splitOperator));
  }

  async #handle(chunk: Chunk): Promise<void> {
    if (chunk.is === "mark") return await this.#pass(chunk);
    if (this.#hasFailed || this.line.signal.aborted) return;
    if (chunk.is === "intake") return await this.#intake(chunk);
    if (chunk.is === "fault") {
      for (const node of this.nodes) await this.#releaseFailures(node);
      return this.line.isMoot(chunk) ? undefined : this.#fail(chunk);
    }
    const node = chunk.is === "delivery" ? chunk.edge.to : chunk.to;
    if (node.stage !== this.index) return this.#next.add(chunk);
    if (chunk.is === "tallied") return absorb(chunk);
    if (chunk.is === "held") return node.hooks.noteHeld?.(chunk.input, chunk.provenances, chunk.change);
    if (chunk.is === "unparked") return await this.#unpark(chunk);
    if (!node.wantsInput) return;
    if (chunk.is === "prepared") return await this.#call(node, (out) => node.splitOperator!.accept(chunk.parcel, out));
    if (this.#failureOrder.holds(chunk)) return;
    for (const batch of portionsOf(chunk.batch, portionSize(node, chunk.batch))) {
      if (this.#hasFailed || this.line.signal.aborted) return;
      if (this.#router.isFused(node)) this.#router.apply(chunk.edge, batch);
      else await this.#process({ ...chunk, batch });
      await this.#drain();
    }
  }

  async #releaseFailures(node: Node): Promise<void> {
    const delivery = this.#failureOrder.release(node);
    if (delivery) await this.#handle(delivery);
  }

  async #intake({ source, piece, failures, prepared, position }: Intake): Promise<void> {
    if (piece) this.#router.intake(source, piece, failures);
    for (const chunk of prepared ?? []) await this.#handle(chunk);
    if (position !== undefined) this.#positions.set(source.id, position);
    await this.#drain();
  }

  async #unpark({ to: node, returned }: Unparked): Promise<void> {
    const waiting = returned.filter(({ parked }) => !parked.error);
    if (waiting.length > 0) await this.#call(node, (out) => node.hooks.unpark!(waiting, out));
    const failed = returned.map(({ parked }) => parked).filter(({ error }) => error);
    for (const [from, envelopes] of Map.groupBy(failed, ({ from }) => from)) {
      for (const { provenance, attempts } of envelopes) node.earlierAttempts.set(provenance, attempts);
      const edge = node.inputs.find((edge) => edge.from.id === from && edge.role !== "origin") ?? node.inputs[0];
      await this.#handle({ is: "delivery", edge, batch: batchOf(envelopes) });
    }
    const released = [...waiting.map(({ parked }) => parked), ...failed.filter(({ wakeAt }) => wakeAt !== undefined)];
    node.parkedCount -= released.length;
    for (const news of heldNews(node, released.map(({ provenance }) => provenance), -1)) await this.#handle(news);
  }

  async #process({ edge, batch: given, sentAt }: Delivery): Promise<void> {
    const node = edge.to, router = this.#router;
    let batch: Batch;
    try {
      batch = router.admit(edge, given);
    } catch (error) {
      return this.#fail(faultOf(node, error));
    }
    // Failures of the step's conditions take effect only after the records before them have been processed.
    router.settle(node);
    const afterwards = router.take();
    await this.#call(node, async (out) => {
      const from = edge.role === "origin" ? ORIGIN : edge.from.id;
      const process = (part: Batch) =>
        (node.instance as Operator).process(part, out, from, { isSide: edge.role === "side", sentAt });
      if (node.repeats?.receiptPrefix) await node.repeats.deliver(batch, (part) => deliver(node, part, process));
      else await process(batch);
      if (node.step.kind === "sink") router.passOn(node, batch);
    });
    for (const chunk of afterwards) await this.#handle(chunk);
  }

  async #drain(): Promise<void> {
    for (const chunk of this.#router.take()) await (chunk.is === "fault" ? this.#fail(chunk) : this.#handle(chunk));
  }

  #fail(fault: Fault): void {
    if (this.#hasFailed || this.line.signal.aborted) return;
    this.#hasFailed = true;
    this.line.failing();
    this.#next.add(fault);
  }

  /** Runs one hook of an operator. `during` is the mark that caused it, if one did. */
  async #call(node: Node, hook: (out: Output) => Awaitable<void>, during?: Mark): Promise<void> {
    const mustHalt = () => this.#hasFailed || this.line.signal.aborted || (node.isStrict && node.failures.length > 0);
    if (this.#hasFailed || this.line.signal.aborted) return;
    // The hook may take long, and what is meant for later stages need not wait for it.
    await this.#next.flush();
    let started = performance.now();
    const send = async (route: () => void, isRouted: boolean, done?: () => void) => {
      node.counts.milliseconds += performance.now() - started;
      route();
      await this.#drain();
      if (isRouted) await this.#settleBody(node);
      // No source batch is behind these records to bring a mark, and a join further on needs one to let go of them.
      if (during && !mustHalt()) this.#next.add(Object.assign(this.#interimMark(during.held, node), { done }));
      await this.#next.flush();
      started = performance.now();
      // A step that waits between emits, or has much more to give, would keep a finished run going.
      if (mustHalt() || !(node.isSatisfied || node.wantsInput)) throw HALT;
    };
    const out: Output = {
      isStrict: node.isStrict,
      fail: (batch, row, error) => node.fail(batch, row, error),
      filtered: (count) => node.filtered(count),
      read: (field, wasPresent) => node.read(field, wasPresent),
      satisfied: () => node.isSatisfied = true,
      park: (batch, row, parking) => {
        node.counts.parked++;
        return node.park({
          ...parking,
          step: node.id,
          record: batch.record(row),
          hasFixedColumns: batch.backing.hasFixedColumns || undefined,
          provenance: batch.lineage(row),
          attempts: 0,
        });
      },
      repark: (parked) => node.repark(parked),
      attempt: (work) => mustHalt() ? Promise.reject(HALT) : attempt(node, work),
      emit: (batch, target) => send(() => this.#router.emit(node, new Map([[target ?? null, batch]])), !!target),
      flush: async () => {
        // Steps of other stages may hold records too, and a join must not give up on those.
        await this.line.passed(this.#interimMark(holdingOf(this.line.nodes), node), (mark) => {
          this.#next.add(mark);
          return this.#next.flush();
        });
        if (mustHalt()) throw HALT;
      },
      emitBlocks: async () => {
        const breather = new Breather(0.5);
        try {
          for await (const { piece, prepared = [], release } of this.line.blocksOf(node)) {
            await send(
              () => piece ? this.#router.emit(node, piece.batch) : this.#router.outbox.push(...prepared),
              false,
              release,
            );
            await breather.breathe();
          }
        } finally {
          breather.close();
        }
      },
    };
    try {
      await hook(out);
    } catch (error) {
      if (error !== HALT) this.#router.outbox.push(faultOf(node, error));
    }
    node.counts.milliseconds += performance.now() - started;
    this.#router.settle(node);
    await this.#drain();
    if (node.hooks.nextWake) this.line.wakeAt(node, node.hooks.nextWake());
  }

  /** A round ends when the body has no more to give, so a join in it must not wait for the next mark. */
  async #settleBody(loop: Node): Promise<void> {
    const body = bodyOf(loop);
    for (const node of this.nodes) {
      if (!body.has(node) || !node.hooks.settle) continue;
      await this.#call(node, (out) => node.hooks.settle!(out, viewOf(holdingOf(this.nodes), node)));
    }
  }

  #interimMark(held: ReadonlyMap<Node, Holding>, emitting: Node): Mark {
    const mark = new Mark();
    for (const [node, holding] of [...held, ...holdingOf(this.nodes)]) mark.held.set(node, holding);
    mark.held.set(emitting, "any");
    return mark;
  }

  async #pass(mark: Mark): Promise<void> {
    this.#router.announced.clear();
    for (const node of this.nodes) {
      await this.#releaseFailures(node);
      if (node.step.kind !== "source") await this.#notify(node, mark);
      else if (mark.ended.has(node)) node.hasEnded = true;
      const { holding } = node;
      if (holding !== "none") mark.held.set(node, holding);
    }
    // A loop's body hands records back to the loop, so nothing is gathered until every step has had its turn.
    for (const node of this.nodes) {
      if (mark.snapshots) await this.#snapshot(node, mark.snapshots);
      move(node.deadLetters, mark.deadLetters);
      move(node.parked, mark.parked);
      move(node.outgoing, mark.outgoing);
    }
    this.#next.add(mark);
  }

  async #notify(node: Node, mark: Mark): Promise<void> {
    const { hooks } = node;
    const call = (hook: (out: Output) => Awaitable<void>) => this.#call(node, hook, mark);
    if (hooks.settle) await call((out) => hooks.settle!(out, viewOf(mark.held, node)));
    if ((hooks.nextWake?.() ?? Infinity) <= node.context.host.clock.now()) await call((out) => hooks.wake!(out));
    if (mark.endsEvent && hooks.endEvent) await call((out) => hooks.endEvent!(out));
    if (mark.ended.size === 0) return;

    const inputs = new Set(
      node.inputs.filter(({ role }) => role !== "back" && role !== "origin").map(({ from }) => from),
    );
    const known = this.#endedInputs.get(node) ?? new Set();
    this.#endedInputs.set(node, known);
    for (const input of inputs.intersection(mark.ended).difference(known)) {
      known.add(input);
      if (hooks.inputEnded && !node.hasEnded) await call((out) => hooks.inputEnded!(input.id, out));
    }
    if (known.size < inputs.size) return;
    // Where records run on, a step that none reached must not add its result for no records, such as a count of 0.
    const isBypassed = node.context.host.isRunningOn && node.counts.processed === 0 && node.step.kind !== "sink";
    if (hooks.end && node.wantsInput && !node.hasEnded && !isBypassed) await call((out) => hooks.end!(out));
    node.hasEnded = true;
    mark.ended.add(node);
  }

  #snapshot(node: Node, snapshots: Map<Node, Snapshot>): Promise<void> {
    return this.#call(node, async () => {
      await node.hooks.save?.();
      const position = node.hooks.sync ? await node.hooks.sync() : this.#positions.get(node.id);
      const { counts, hasEnded, isSatisfied, context: { state } } = node;
      snapshots.set(node, { position, state: state.takeChanges(), counts: { ...counts }, hasEnded, isSatisfied });
    });
  }
}

/** Gives the records that a sink has put beyond recall. What a commit or a position covers is undone by a crash. */
async function deliver(
  sink: Node,
  batch: Batch,
  process: (batch: Batch) => Awaitable<void>,
): Promise<Batch | undefined> {
  const { outgoing, hooks } = sink, before = outgoing.length;
  await process(batch);
  const position = await hooks.sync?.() ?? null;
  return position === null && outgoing.length === before ? beforeFatal(sink, sink.unfailed(batch)) : undefined;
}

function absorb({ to: node, counts, deadLetters }: Tallied): void {
  for (const key of Object.keys(counts) as (keyof typeof counts)[]) node.counts[key] += counts[key];
  move(deadLetters, node.deadLetters);
}

/** Spreading a long array into a call would overflow the stack. */
function move<T>(from: T[], to: T[]): void {
  for (const item of from.splice(0)) to.push(item);
}
