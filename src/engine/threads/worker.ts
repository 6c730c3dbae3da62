import type { Arena } from "../../bytes/arena.ts";
import { KernelArena } from "../../kernels/memory.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import type { StepCounts } from "../../contracts/outcome.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { Block } from "../../contracts/source.ts";
import type { Operator, Step } from "../../contracts/step.ts";
import { capabilitiesOf } from "../capabilities.ts";
import { FailureOrder } from "../failure_order.ts";
import { buildGraph } from "../graph.ts";
import { defaultHost } from "../host.ts";
import type { Mode } from "../node.ts";
import { emptyCounts, type Node } from "../node.ts";
import { FAILED_AT_ONCE } from "../failure_throttle.ts";
import { fromPortable, toPortable } from "./portable.ts";
import { portionSize } from "../portions.ts";
import { Router } from "../router.ts";

// A helper thread has a copy of the head of a plan: a block source, the mappers behind it, and the `prepare` half of the
// split operators that they lead to.

/** The steps that a thread for this source would copy, or `undefined` if one of them must stay on the main thread. */
export function headOf(source: Node): Set<Node> | undefined {
  return reachOf(source, (node) => node.snapshot !== undefined);
}

/** Whether no step keeps a batch of this source. */
export function isFleeting(source: Node): boolean {
  const forgets = (node: Node) => node.snapshot !== undefined || !!(node.instance as Operator).keepsNoBatch;
  return reachOf(source, forgets) !== undefined;
}

/** The steps that the source's batches reach, or `undefined` if one is neither pure nor an operator that `fits`. */
function reachOf(source: Node, fits: (operator: Node) => boolean): Set<Node> | undefined {
  const head = new Set([source]);
  for (const node of head) {
    const isFit = node === source || node.mapper || node.splitOperator || fits(node);
    if (!isFit || !node.isBuiltIn || node.step.state || node.retryPolicy || node.idempotency) return undefined;
    // What a transform emits from `accept` starts on the main thread.
    const emitsHere = node === source || !node.splitOperator || node.step.kind === "sink";
    for (const { to, role } of node.outputs) if (emitsHere || role === "error") head.add(to);
  }
  return head;
}

export interface ThreadSetup {
  /** The head alone, in portable form. */
  plan: Plan;
  source: string;
  /** Of the operators in the head, by step id. */
  snapshots: Map<string, unknown>;
  runId: string;
  mode: Mode;
  /** One number in shared memory: how many messages the thread has sent. */
  sent: Int32Array;
}

export interface ThreadJob {
  block: Block;
  /** It is left out while it stays the same. */
  dialect?: unknown;
  /** Which of the thread's arenas to use. The main thread names one again only when it is done with its last result. */
  slot: number;
  /** What split operators have settled since the last job, by step id. */
  shared: [string, unknown][];
}

/** One step's share of a result. */
export interface Tally {
  counts: StepCounts;
  fieldsRead: Map<string, boolean>;
  /** In portable form. */
  deadLetters: Envelope[];
}

/** `null` sends the block back to be decoded in order. */
export type ThreadResult = null | {
  extent: unknown;
  partials: [id: string, partial: unknown][];
  tallies: Map<string, Tally>;
};

/** A helper thread's main function. It answers a setup once it is ready, and then each job in order. */
export function serveThread(port: Pick<MessagePort, "postMessage" | "onmessage">, registry: Registry): void {
  const arenas: KernelArena[] = [];
  let head: Head, sent: Int32Array, dialect: unknown;
  const work = (job: ThreadJob) => {
    for (const [id, shared] of job.shared) head.nodes.find((node) => node.id === id)!.splitOperator!.adopt!(shared);
    const arena = arenas[job.slot] ??= new KernelArena();
    arena.reset();
    return head.work(job.block, dialect = job.dialect ?? dialect, arena);
  };
  port.onmessage = async ({ data }: MessageEvent<ThreadSetup | ThreadJob>) => {
    if ("plan" in data) [head, sent, dialect] = [await copyOfHead(data, registry), data.sent, undefined];
    port.postMessage("plan" in data ? null : work(data));
    Atomics.add(sent, 0, 1);
  };
}

async function copyOfHead(setup: ThreadSetup, registry: Registry): Promise<Head> {
  const plan = fromPortable(setup.plan), host = defaultHost(plan), { mode } = setup;
  const signal = new AbortController().signal;
  const backend = { runId: setup.runId, openStore: () => Promise.reject(new Error("a worker thread has no store")) };
  const nodes = await buildGraph(plan, { registry, mode, host, backend, signal });
  return new Head(nodes.find((node) => node.id === setup.source)!, nodes, setup.snapshots);
}

/** Takes blocks through the head of a plan out of order, on whichever thread it is. */
export class Head {
  /** What stands in for each step: an operator with a snapshot acts as a mapper. */
  readonly #instances: Step[];

  constructor(readonly source: Node, readonly nodes: Node[], snapshots: ThreadSetup["snapshots"]) {
    this.#instances = nodes.map(({ id, instance }) =>
      snapshots.get(id) === undefined ? instance : capabilitiesOf(instance).replica!.asMapper(snapshots.get(id))
    );
  }

  /** It leaves the steps as they were: what they counted is in the result, which may yet be thrown away. */
  work(block: Block, dialect: unknown, arena: Arena): ThreadResult {
    const kept = this.nodes.map(({ instance, counts, failures, deadLetters }) => ({
      instance,
      counts,
      failures,
      deadLetters,
    }));
    this.nodes.forEach((node, index) =>
      Object.assign(node, { instance: this.#instances[index], counts: emptyCounts(), failures: [], deadLetters: [] })
    );
    try {
      return this.#work(block, dialect, arena);
    } catch {
      // The main thread meets the same error in its turn, where it can tell the place.
      return null;
    } finally {
      this.nodes.forEach((node, index) => Object.assign(node, kept[index]));
    }
  }

  #work(block: Block, dialect: unknown, arena: Arena): ThreadResult {
    const { source, nodes } = this, started = performance.now();
    const decoded = source.blockSource!.decodeAlone(block, dialect, arena);
    if (!decoded) return null;
    source.counts.milliseconds = performance.now() - started;

    const router = new Router(() => true);
    if (source.step.kind === "source") router.intake(source, decoded.piece);
    else router.emit(source, decoded.piece.batch);
    const partials: [string, unknown][] = [];
    const order = new FailureOrder();
    /** False where the main thread must do the work: at a fault, or for a batch that is to be written in portions. */
    const drain = (chunks: Router["outbox"]): boolean =>
      chunks.every((chunk) => {
        if (chunk.is === "prepared") {
          partials.push([chunk.to.id, chunk.partial]);
          return true;
        }
        if (chunk.is !== "delivery" || portionSize(chunk.edge.to, chunk.batch) < chunk.batch.size) return false;
        if (!order.holds(chunk)) router.apply(chunk.edge, chunk.batch);
        return drain(router.take());
      });
    if (!drain(router.take())) return null;
    for (const node of nodes) {
      const failures = order.release(node);
      if (failures && !drain([failures])) return null;
    }
    // Copying these to the main thread takes longer than making them there.
    if (nodes.some(({ deadLetters }) => deadLetters.length > FAILED_AT_ONCE)) return null;
    const tallies = new Map(nodes.map(({ id, counts, fieldsRead, deadLetters }) => {
      return [id, { counts, fieldsRead, deadLetters: toPortable(deadLetters) }];
    }));
    return { extent: decoded.extent, partials, tallies };
  }
}
