import type { Arena } from "../../bytes/arena.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Block } from "../../contracts/source.ts";
import { Head, type ThreadJob, type ThreadResult, type ThreadSetup } from "./worker.ts";
import type { Node } from "../node.ts";
import { toPortable } from "./portable.ts";

/** A thread has one job to work on and one waiting, as the main thread hands out work only between its own blocks. */
const JOBS_PER_THREAD = 2;

export interface ThreadWork {
  /** Set once the work is done. */
  result?: ThreadResult;
  /** Frees the memory that the result lies in. */
  release(): void;
}

/** The main thread's side of one thread. */
class WorkerHandle {
  /** Who waits for each answer, in order. */
  readonly waiting: ((result: ThreadResult) => void)[] = [];
  readonly adopted = new Set<Node>();
  readonly freeSlots: number[] = [];
  slotCount = 0;
  /** The last one that it was sent. */
  dialect: unknown;
  isReady = false;
  readonly sent = new Int32Array(new SharedArrayBuffer(4));
  #received = 0;

  constructor(readonly worker: Worker, onAnswer: () => void, warn: (message: string) => void) {
    worker.onmessage = ({ data }: MessageEvent<ThreadResult>) => {
      this.isReady = true;
      this.#received++;
      this.waiting.shift()?.(data);
      onAnswer();
    };
    // A thread is only a help: the main thread does whatever one leaves undone, and reports what goes wrong there.
    worker.onerror = (event) => {
      event.preventDefault();
      warn(`a helper thread has stopped, so the run goes on without it: ${event.message}`);
      this.close();
      onAnswer();
    };
  }

  hasRoom(blocksLeft: number): boolean {
    return this.isReady &&
      this.waiting.length < Math.min(JOBS_PER_THREAD, blocksLeft);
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
export class ThreadPool {
  readonly #threads: WorkerHandle[];
  readonly #sharing: Node[];
  readonly #head: Head;

  /** `onAnswer` is called whenever work is done, or a thread may have room for more. */
  constructor(plan: Plan, source: Node, head: Set<Node>, workers: Worker[], onAnswer: () => void) {
    const ids = new Set(Array.from(head, (node) => node.id));
    const steps = plan.steps.filter(({ id }) => ids.has(id));
    const edges = plan.edges.filter(({ from, to }) => ids.has(from) && ids.has(to));
    const { name, version, folder, fingerprint, vars, env } = plan;
    const setup: Omit<ThreadSetup, "sent"> = {
      plan: toPortable({ name, version, folder, fingerprint, vars, env, steps, edges }),
      source: source.id,
      snapshots: new Map(Array.from(head, (node) => [node.id, node.snapshot])),
      runId: source.context.runId,
      mode: source.mode,
    };
    this.#head = new Head(source, [...head], setup.snapshots);
    this.#sharing = [...head].filter((node) => node.splitOperator?.share);
    this.#threads = workers.map((worker) =>
      new WorkerHandle(worker, onAnswer, (message) => source.context.log("warn", message))
    );
    for (const { worker, sent } of this.#threads) worker.postMessage({ ...setup, sent } satisfies ThreadSetup);
  }

  /** The last blocks don't wait behind others, as the main thread would be left idle. */
  hasRoom(blocksLeft: number): boolean {
    return this.#threads.some((thread) => thread.hasRoom(blocksLeft));
  }

  /** An answer is on its way. Deno delivers it only once this thread is idle, however often the event loop turns. */
  get hasMail(): boolean {
    return this.#threads.some((thread) => thread.hasMail);
  }

  /** Gives the block to the least busy thread. Call it only if the pool `hasRoom`. */
  start(block: Block, dialect: unknown): ThreadWork {
    const thread = this.#threads.filter((each) => each.hasRoom(Infinity)).reduce((a, b) =>
      b.waiting.length < a.waiting.length ? b : a
    );
    const shared: ThreadJob["shared"] = [];
    for (const node of this.#sharing) {
      const settled = thread.adopted.has(node) ? undefined : node.splitOperator!.share!();
      if (settled === undefined) continue;
      shared.push([node.id, settled]);
      thread.adopted.add(node);
    }
    const slot = thread.freeSlots.pop() ?? thread.slotCount++;
    thread.worker.postMessage(
      { block, slot, shared, ...dialect !== thread.dialect && { dialect } } satisfies ThreadJob,
    );
    thread.dialect = dialect;
    const unsettled = this.#sharing.filter((node) => !thread.adopted.has(node));
    // What a step prepares before it has settled, say, its columns may not fit them. An empty batch is safe.
    const isSound = (result: ThreadResult) =>
      unsettled.every((node) => result?.tallies.get(node.id)?.counts.processed === 0);
    const work: ThreadWork = { release: () => thread.freeSlots.push(slot) };
    thread.waiting.push((result) => work.result = isSound(result) ? result : null);
    return work;
  }

  /** Whether the main thread can work ahead without settling anything out of turn. */
  get isSettled(): boolean {
    return this.#sharing.every((node) => node.splitOperator!.share!() !== undefined);
  }

  /** Does a thread's work on the main thread. Call it only if the pool `isSettled`. */
  workHere(block: Block, dialect: unknown, arena: Arena): ThreadResult {
    return this.#head.work(block, dialect, arena);
  }

  close(): void {
    for (const thread of this.#threads) thread.close();
  }
}
