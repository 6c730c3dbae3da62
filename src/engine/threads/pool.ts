import type { Arena } from "../../bytes/arena.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Block } from "../../contracts/source.ts";
import type { Node } from "../node.ts";
import type { Helper, HelperListener, Helpers } from "./helpers.ts";
import { toPortable } from "./portable.ts";
import { Head, type ThreadJob, type ThreadResult, type ThreadSetup } from "./worker.ts";

export interface Threads {
  /** The most in all, the main thread included. */
  count: number;
  helpers: Helpers;
  /** Smaller inputs start none. */
  fromBytes?: number;
  /** While it holds, the main thread takes every block in its turn. */
  isPaused?(): boolean;
}

export interface ThreadWork {
  /** Set once the work is done. */
  result?: ThreadResult;
  /** Frees the memory that the result lies in. */
  release(): void;
}

/** A helper has one job to work on and one waiting, as the main thread hands out work only between its own blocks. */
const JOBS_PER_HELPER = 2;
const FIRST_HELPERS = 3;
/** The helpers are too few once the main thread has had to take so many blocks itself. */
const BLOCKS_BEFORE_GROWING = 8;

/** A helper, and what this pool has told it. */
interface Member {
  helper: Helper;
  adopted: Set<Node>;
  dialect?: unknown;
}

/**
 * The threads that help with one source. Their number doubles for as long as the main thread has time left between
 * reading and writing. More than that would only wait for it, and each takes memory.
 */
export class ThreadPool {
  readonly #members: Member[] = [];
  readonly #setup: Omit<ThreadSetup, "sent">;
  readonly #listener: HelperListener;
  readonly #sharing: Node[];
  readonly #head: Head;
  #blocksTakenHere = 0;

  /** `onAnswer` is called whenever work is done, or a helper may have room for more. */
  constructor(plan: Plan, source: Node, head: Set<Node>, readonly threads: Threads, onAnswer: () => void) {
    const ids = new Set(Array.from(head, (node) => node.id));
    const steps = plan.steps.filter(({ id }) => ids.has(id)).map((step) =>
      step.id === source.id ? { ...step, options: { ...step.options, ...source.blockSource!.threadOptions } } : step
    );
    const edges = plan.edges.filter(({ from, to }) => ids.has(from) && ids.has(to));
    const { name, version, folder, fingerprint, vars, env } = plan;
    this.#setup = {
      plan: toPortable({ name, version, folder, fingerprint, vars, env, steps, edges }),
      source: source.id,
      snapshots: new Map(Array.from(head, (node) => [node.id, node.snapshot])),
      runId: source.context.runId,
      mode: source.mode,
    };
    this.#listener = { onAnswer, warn: (message) => source.context.log("warn", message) };
    this.#head = new Head(source, [...head], this.#setup.snapshots);
    this.#sharing = [...head].filter((node) => node.splitOperator?.share);
    this.#growTo(FIRST_HELPERS + 1);
  }

  /** The number of threads, the main thread included. */
  get size(): number {
    return this.#members.length + 1;
  }

  /** The last blocks don't wait behind others, as the main thread would be left idle. */
  hasRoom(blocksLeft: number): boolean {
    return this.#members.some(({ helper }) =>
      helper.isReady && helper.jobCount < Math.min(JOBS_PER_HELPER, blocksLeft)
    );
  }

  get hasMail(): boolean {
    return this.#members.some(({ helper }) => helper.hasMail);
  }

  /** Gives the block to the least busy helper. Call it only if the pool `hasRoom`. */
  start(block: Block, dialect: unknown): ThreadWork {
    const ready = this.#members.filter(({ helper }) => helper.isReady);
    const member = ready.reduce((a, b) => b.helper.jobCount < a.helper.jobCount ? b : a);
    const shared: ThreadJob["shared"] = [];
    for (const node of this.#sharing) {
      const settled = member.adopted.has(node) ? undefined : node.splitOperator!.share!();
      if (settled === undefined) continue;
      shared.push([node.id, settled]);
      member.adopted.add(node);
    }
    const job = { block, shared, ...dialect !== member.dialect && { dialect } };
    member.dialect = dialect;
    const unsettled = this.#sharing.filter((node) => !member.adopted.has(node));
    // What a step prepares before it has settled, say, its columns may not fit them. An empty batch is safe.
    const isSound = (result: ThreadResult) =>
      unsettled.every((node) => result?.tallies.get(node.id)?.counts.processed === 0);
    const work: ThreadWork = {
      release: member.helper.start(job, (result) => work.result = isSound(result) ? result : null),
    };
    return work;
  }

  /** Whether the main thread can work ahead without settling anything out of turn. */
  get isSettled(): boolean {
    return this.#sharing.every((node) => node.splitOperator!.share!() !== undefined);
  }

  /** Does a helper's work on the main thread. Call it only if the pool `isSettled`. */
  workHere(block: Block, dialect: unknown, arena: Arena): ThreadResult {
    const areAllAtWork = this.#members.every(({ helper }) => helper.isReady);
    if (areAllAtWork && ++this.#blocksTakenHere === BLOCKS_BEFORE_GROWING) this.#growTo(2 * this.size);
    return this.#head.work(block, dialect, arena);
  }

  close(): void {
    for (const { helper } of this.#members.splice(0)) this.threads.helpers.giveBack(helper);
  }

  #growTo(size: number): void {
    this.#blocksTakenHere = 0;
    while (this.size < Math.min(size, this.threads.count)) {
      const helper = this.threads.helpers.take();
      helper.setUp(this.#setup, this.#listener);
      this.#members.push({ helper, adopted: new Set() });
    }
  }
}
