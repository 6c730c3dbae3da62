import { Batch } from "../data/batch.ts";
import type { Piece } from "../contracts/source.ts";
import type { Routes } from "../contracts/step.ts";
import type { Compiled } from "../expr/compile.ts";
import type { Delivery, Fault, Held, Prepared, Tallied } from "./chunks.ts";
import { addEventCounts } from "./event_counts.ts";
import { keptNotices, storedNotices } from "./holding.ts";
import type { Edge, Failure, Node } from "./node.ts";
import { beforeFatal, faultOf, settleFailures } from "./policy.ts";
import { Surplus } from "./surplus.ts";

/**
 * Carries batches along edges and through fused steps, depth first and without waiting. What reaches a step that
 * isn't fused here, or whose input is first sorted or cut up, is left in `outbox`, in order. The main thread and the
 * others share this one path.
 */
export class Router {
  outbox: (Delivery | Prepared | Tallied | Held | Fault)[] = [];
  /** The edges that an empty batch has taken since the last barrier. */
  readonly announced: Set<Edge> = new Set();
  readonly #surplus = new Surplus();

  /** `isFused` picks among the mappers and split operators. */
  constructor(readonly isFused: (node: Node) => boolean) {}

  take(): Router["outbox"] {
    return this.outbox.splice(0);
  }

  intake(source: Node, { batch, rejects = [] }: Piece, failures: readonly Failure[] = []): void {
    this.#guarded(source, () => {
      source.counts.processed += batch.size + rejects.length + failures.length;
      source.failures = [...rejects, ...failures];
      this.emit(source, this.#passing(source, source.when, conformed(source, batch)));
      this.#surplus.dropFailures(source, batch.lineage);
    });
  }

  /** Sends a step's result on. Several edges are a tee: batches are immutable, so each branch gets the same one. */
  emit(node: Node, result: Batch | Routes): void {
    // Failures that the run survives go first, so that one further on which ends it does not cut them off.
    // Before a limit they wait, until it is known which rows are wanted.
    if (node.mapper && !node.isStrict && !this.#surplus.leadsToLimit(node)) this.settle(node);
    if (result instanceof Batch) this.#surplus.note(node, result);
    let routes: Routes = result instanceof Batch ? new Map([[null, result]]) : result;
    if (node.events && !node.mapper) {
      routes = new Map(Array.from(routes, ([target, batch]) => [target, node.events!.stamp(node, batch)]));
    }
    for (const batch of new Set(routes.values())) {
      node.counts.emitted += beforeFatal(node, batch).size;
      node.watcher?.see(node, "out", batch);
      if (node.eventCounts && node.emitsAs) addEventCounts(node.eventCounts, node.emitsAs, batch);
      // What a loop sends into its body has not left it yet.
      const isLeaving = routes.get(null) === batch || !node.inputs.some(({ role }) => role === "back");
      if (isLeaving) this.#send(node, beforeFatal(node, batch), ({ role }) => role === "origin");
    }
    for (const [target, batch] of routes) {
      const carries = ({ role, to }: Edge) =>
        target === null ? role === "main" || role === "side" || role === "back" : role === "routed" && to.id === target;
      this.#send(node, beforeFatal(node, batch), carries);
    }
  }

  deliver(edge: Edge, given: Batch): void {
    const node = edge.to;
    if (!this.isFused(node) || node.gathersFailures || node.writesCopies || node.gate) {
      const sentAt = node.operator?.readsAhead ? node.context.host.clock.now() : undefined;
      return void this.outbox.push({ is: "delivery", edge, batch: given, sentAt });
    }
    this.apply(edge, given);
  }

  /** Takes a batch through the fused step that it is for. */
  apply(edge: Edge, given: Batch): void {
    const node = edge.to;
    this.#guarded(node, () => {
      const batch = this.admit(edge, given);
      if (node.mapper) this.emit(node, this.#applied(node, batch, (rows) => node.mapper!.apply(rows, node)));
      else this.#prepare(node, batch);
    });
  }

  /** Counts a batch in, and gives the rows that pass the conditions of the edge and the step. */
  admit(edge: Edge, batch: Batch): Batch {
    const { to: node, role, when } = edge;
    node.arrivedBy = edge;
    if (role === "origin") return batch;
    if (role === "side" || role === "back") return this.#passing(node, when, batch);
    node.counts.processed += batch.size;
    const arrived = this.#passing(node, when, batch);
    node.watcher?.see(node, "in", arrived);
    const passed = conformed(node, this.#passing(node, node.when, arrived));
    if (node.can.holding?.keepsAll) this.outbox.push(...keptNotices(node, passed));
    // A backlog may keep the records for long, and looks for repeats as it sends them.
    return node.idempotency && !node.backlog ? beforeFatal(node, node.idempotency.admit(passed, node)) : passed;
  }

  /** A sink passes on the records that it wrote. */
  passOn(sink: Node, written: Batch): void {
    sink.idempotency?.remember(written);
    this.emit(sink, written);
  }

  /** Applies the error policy to the failures that a step has reported. */
  settle(node: Node): void {
    this.#surplus.dropFailures(node);
    const { errors, fault } = settleFailures(node);
    this.outbox.push(...storedNotices(node, node.newlyStored.splice(0), 1));
    if (errors && node.eventCounts) {
      addEventCounts(node.eventCounts, "failed", errors);
      if (node.emitsAs === "read") addEventCounts(node.eventCounts, "read", errors);
    }
    if (errors) this.#send(node, errors, ({ role }) => role === "error");
    if (fault) this.outbox.push(fault);
  }

  #prepare(node: Node, batch: Batch): void {
    const partial = this.#applied(node, batch, (rows) => node.splitOperator!.prepare(rows, node));
    this.outbox.push({ is: "prepared", to: node, partial });
    if (node.step.kind === "sink") this.passOn(node, node.unfailed(batch));
  }

  /** Where a failure ends the run, the result must cover just the records before it, whatever the batch size. */
  #applied<T>(node: Node, batch: Batch, work: (batch: Batch) => T): T {
    const start = performance.now();
    let result = work(batch);
    node.counts.milliseconds += performance.now() - start;
    const earlier = beforeFatal(node, batch);
    // `emit` cuts a result short by itself if that has the batch's rows, as that of a step with state does.
    if (earlier !== batch && !node.step.state) result = work(earlier);
    return result;
  }

  #passing(node: Node, condition: Compiled | undefined, batch: Batch): Batch {
    if (!condition) return batch;
    const failedBefore = node.failures.length;
    const { matched } = condition.partition(batch, node);
    node.filtered(batch.size - matched.size - (node.failures.length - failedBefore));
    return beforeFatal(node, matched);
  }

  #send(node: Node, batch: Batch, carries: (edge: Edge) => boolean): void {
    for (const edge of node.outputs) if (carries(edge) && this.#isWorthSending(edge, batch)) this.deliver(edge, batch);
  }

  /** An empty batch is worth sending only for its columns, and only once: where branches meet, it would double. */
  #isWorthSending(edge: Edge, batch: Batch): boolean {
    if (batch.size > 0) return true;
    if (!batch.backing.hasFixedColumns || this.announced.has(edge)) return false;
    this.announced.add(edge);
    return true;
  }

  #guarded(node: Node, work: () => void): void {
    try {
      work();
      this.settle(node);
    } catch (error) {
      this.outbox.push(faultOf(node, error));
    }
  }
}

function conformed(node: Node, batch: Batch): Batch {
  return beforeFatal(node, node.instance.conform?.(batch, node) ?? batch);
}
