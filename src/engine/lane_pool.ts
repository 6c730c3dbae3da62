import type { Arena } from "../core/arena.ts";
import type { Plan } from "../core/plan.ts";
import type { Block } from "../core/source.ts";
import { Head, type LaneJob, type LaneResult, type LaneSetup } from "./lane.ts";
import type { Node } from "./node.ts";
import { toPortable } from "./portable.ts";

/** A lane has one job to work on and two waiting, as the main thread hands out work only between its own blocks. */
const JOBS_PER_LANE = 3;
/** Until its code has been optimised, a lane takes ten times as long over a job. It gets this much a job at a time. */
const COLD_BYTES = 4 * 2 ** 20;

export interface LaneWork {
  /** Set once the work is done. */
  result?: LaneResult;
  /** It is quicker to do the work again than to wait for it. */
  isSlow?: boolean;
  /** Frees the memory that the result lies in. */
  release(): void;
}

/** The main thread's side of one lane. */
class Lane {
  /** Who waits for each answer, in order. */
  readonly waiting: ((result: LaneResult) => void)[] = [];
  readonly adopted = new Set<Node>();
  readonly freeSlots: number[] = [];
  slotCount = 0;
  bytesGiven = 0;
  isReady = false;
  readonly sent = new Int32Array(new SharedArrayBuffer(4));
  #received = 0;

  constructor(readonly worker: Worker, onAnswer: () => void, warn: (message: string) => void) {
    worker.onmessage = ({ data }: MessageEvent<LaneResult>) => {
      this.isReady = true;
      this.#received++;
      this.waiting.shift()?.(data);
      onAnswer();
    };
    // A lane is only a help: the main thread does whatever one leaves undone, and reports what goes wrong there.
    worker.onerror = (event) => {
      event.preventDefault();
      warn(`a helper thread has stopped, so the run goes on without it: ${event.message}`);
      this.close();
      onAnswer();
    };
  }

  hasRoom(blocksLeft: number): boolean {
    return this.isReady && this.waiting.length < Math.min(this.bytesGiven < COLD_BYTES ? 1 : JOBS_PER_LANE, blocksLeft);
  }

  get hasMail(): boolean {
    return Atomics.load(this.sent, 0) > this.#received;
  }

  close(): void {
    this.isReady = false;
    this.#received = Infinity;
    this.worker.onmessage = null;
    this.worker.terminate();
    for (const answer of this.waiting.splice(0)) answer(null);
  }
}

/** The threads that help with one source. */
export class LanePool {
  readonly #lanes: Lane[];
  readonly #sharing: Node[];
  readonly #head: Head;

  /** `onAnswer` is called whenever work is done, or a lane may have room for more. */
  constructor(plan: Plan, source: Node, head: Set<Node>, workers: Worker[], onAnswer: () => void) {
    const ids = new Set(Array.from(head, (node) => node.id));
    const steps = plan.steps.filter(({ id }) => ids.has(id));
    const edges = plan.edges.filter(({ from, to }) => ids.has(from) && ids.has(to));
    const { name, version, folder, fingerprint, vars, env } = plan;
    const setup: Omit<LaneSetup, "sent"> = {
      plan: toPortable({ name, version, folder, fingerprint, vars, env, steps, edges }),
      source: source.id,
      snapshots: new Map(Array.from(head, (node) => [node.id, node.snapshot])),
      runId: source.context.runId,
      mode: source.context.host.mode,
    };
    this.#head = new Head(source, [...head], setup.snapshots);
    this.#sharing = [...head].filter((node) => node.splitOperator?.share);
    this.#lanes = workers.map((worker) => new Lane(worker, onAnswer, (message) => source.context.log("warn", message)));
    for (const { worker, sent } of this.#lanes) worker.postMessage({ ...setup, sent } satisfies LaneSetup);
  }

  /** The last blocks don't wait behind others, as the main thread would be left idle. */
  hasRoom(blocksLeft: number): boolean {
    return this.#lanes.some((lane) => lane.hasRoom(blocksLeft));
  }

  /** An answer is on its way. Deno delivers it only once this thread is idle, however often the event loop turns. */
  get hasMail(): boolean {
    return this.#lanes.some((lane) => lane.hasMail);
  }

  /** Gives the block to the least busy lane. Call it only if the pool `hasRoom`. */
  start(block: Block, dialect: unknown): LaneWork {
    const lane = this.#lanes.filter((each) => each.hasRoom(Infinity)).reduce((a, b) =>
      b.waiting.length < a.waiting.length ? b : a
    );
    const shared: LaneJob["shared"] = [];
    for (const node of this.#sharing) {
      const settled = lane.adopted.has(node) ? undefined : node.splitOperator!.share!();
      if (settled === undefined) continue;
      shared.push([node.id, settled]);
      lane.adopted.add(node);
    }
    const slot = lane.freeSlots.pop() ?? lane.slotCount++;
    lane.worker.postMessage({ block, dialect, slot, shared } satisfies LaneJob);
    const unsettled = this.#sharing.filter((node) => !lane.adopted.has(node));
    // What a step prepares before it has settled, say, its columns may not fit them. An empty batch is safe.
    const isSound = (result: LaneResult) =>
      unsettled.every((node) => result?.tallies.get(node.id)?.counts.processed === 0);
    const work: LaneWork = { isSlow: lane.bytesGiven < COLD_BYTES, release: () => lane.freeSlots.push(slot) };
    lane.bytesGiven += block.length;
    lane.waiting.push((result) => work.result = isSound(result) ? result : null);
    return work;
  }

  /** Whether the main thread can work ahead without settling anything out of turn. */
  get isSettled(): boolean {
    return this.#sharing.every((node) => node.splitOperator!.share!() !== undefined);
  }

  /** Does a lane's work on the main thread. Call it only if the pool `isSettled`. */
  workHere(block: Block, dialect: unknown, arena: Arena): LaneResult {
    return this.#head.work(block, dialect, arena);
  }

  close(): void {
    for (const lane of this.#lanes) lane.close();
  }
}
