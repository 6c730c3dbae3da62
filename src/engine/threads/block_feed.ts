import { type Arena, heap } from "../../bytes/arena.ts";
import { KernelArena } from "../../kernels/memory.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Block, BlockSource, SourceRun } from "../../contracts/source.ts";
import { Yielder } from "../../util/yielder.ts";
import type { Intake } from "../chunks.ts";
import { headOf, isFleeting, type ThreadResult } from "./worker.ts";
import { ThreadPool, type Threads, type ThreadWork } from "./pool.ts";
import type { Node } from "../node.ts";
import { fromPortable } from "./portable.ts";

/** Below this, the input has ended before a thread has started. */
const LEAST_BYTES = 8 * 2 ** 20;
const BLOCKS_AHEAD_PER_THREAD = 3;

interface Queued {
  block: Block;
  arena: Arena;
  work?: ThreadWork;
}

/**
 * Turns a block source into intakes, in order. Helpers take blocks from a short queue, and so does the main thread while
 * it waits for them, so each thread does as much as it has time for.
 */
export class BlockFeed {
  readonly #source: BlockSource;
  readonly #head?: Set<Node>;
  /** Nothing keeps a batch, so memory can be shared and used again. */
  readonly #isFleeting: boolean;
  readonly #queue: Queued[] = [];
  readonly #idleArenas: KernelArena[] = [];
  readonly #yielder = new Yielder(0);
  #pool?: ThreadPool;
  /** Once a thread has sent a block back, most likely for want of a line number, threads are told those. */
  #withLines = false;
  #changed = Promise.withResolvers<void>();
  #end?: { error?: unknown };

  constructor(readonly plan: Plan, readonly node: Node, readonly run: SourceRun, readonly threads?: Threads) {
    this.#source = node.blockSource!;
    this.#head = headOf(node);
    this.#isFleeting = isFleeting(node);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Intake> {
    this.#readAhead().then(() => this.#stop({}), (error) => this.#stop({ error }));
    try {
      while (this.#queue.length > 0 || !this.#end) {
        const first = this.#queue.at(0);
        if (!first || this.#pool?.hasMail) await this.#changed.promise;
        else if (first.work && first.work.result === undefined) await this.#workAhead();
        else {
          const intake = this.#takeFirst();
          if (intake) yield intake;
        }
      }
      if ("error" in this.#end) throw this.#end.error;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#stop({});
    this.#pool?.close();
    this.#yielder.close();
  }

  async #readAhead(): Promise<void> {
    let arena = heap;
    for await (const block of this.#source.blocks(this.run, () => arena = this.#takeArena())) {
      if (this.#end) return;
      this.#queue.push({ block, arena });
      this.#startThreads(block);
      this.#dispatch();
      this.#notify();
      const room = this.#pool ? BLOCKS_AHEAD_PER_THREAD * this.#pool.size : 1;
      while (this.#queue.length >= room && !this.#end) await this.#changed.promise;
      if (this.#end) return;
    }
  }

  #startThreads({ inputSize }: Block): void {
    const { threads } = this;
    if (this.#pool || !this.#head || !threads || threads.count < 2) return;
    const wanted = Array.from(this.#head, (node) => node.splitOperator?.threadsFrom ?? 0);
    if (inputSize < (threads.fromBytes === undefined ? LEAST_BYTES : Math.max(threads.fromBytes, ...wanted))) return;
    this.#pool = new ThreadPool(this.plan, this.node, this.#head, threads, () => {
      this.#dispatch();
      this.#notify();
    });
  }

  #dispatch(): void {
    const blocksLeft = () => this.#queue.filter(({ work }) => !work).length;
    for (let next; this.#pool?.hasRoom(blocksLeft()) && (next = this.#nextUntaken());) {
      next.queued.work = this.#pool.start(next.queued.block, next.dialect);
    }
  }

  /**
   * The first block that can be decoded out of order, and that nobody has. The very first is left for its turn, unless
   * it is alone: then the main thread is needed for reading, as when it decompresses the input.
   */
  #nextUntaken(): { queued: Queued; dialect: unknown } | undefined {
    if (this.threads!.isPaused?.()) return undefined;
    for (const queued of this.#queue.slice(this.#queue.length === 1 && !this.#end ? 0 : 1)) {
      const dialect = queued.work ? undefined : this.#source.dialect(queued.block, this.#withLines);
      if (dialect !== undefined) return { queued, dialect };
    }
  }

  /** Spends the wait for a thread on a later block, if there is one. */
  #workAhead(): Promise<void> | undefined {
    const next = this.#pool!.isSettled && this.#nextUntaken();
    if (!next) return this.#changed.promise;
    const arena = this.#takeArena();
    const result = this.#pool!.workHere(next.queued.block, next.dialect, arena);
    next.queued.work = { result, release: () => this.#free(arena) };
    return this.#yielder.yieldIfDue();
  }

  #takeFirst(): Intake | undefined {
    const { block, arena, work } = this.#queue[0], result = work?.result;
    this.#queue.shift();
    this.#notify();
    const bookmark = result && this.#source.skip(block, result.extent);
    if (bookmark) {
      this.#free(arena);
      return { is: "intake", source: this.node, prepared: this.#absorb(result), ...bookmark, release: work!.release };
    }
    work?.release();
    if (result === null) this.#withLines = true;

    const workArena = this.#takeArena(), started = performance.now();
    const piece = this.#source.decode(block, workArena);
    this.node.counts.milliseconds += performance.now() - started;
    const release = () => {
      this.#free(arena);
      this.#free(workArena);
    };
    if (!piece) return void release();
    return { is: "intake", source: this.node, piece, position: piece.position, progress: piece.progress, release };
  }

  #absorb({ partials, tallies }: NonNullable<ThreadResult>): Intake["prepared"] {
    const nodes = new Map(Array.from(this.#head!, (node) => [node.id, node]));
    const chunks: Intake["prepared"] = [];
    for (const [id, { counts, fieldsRead, deadLetters }] of tallies) {
      const to = nodes.get(id)!;
      for (const [field, wasPresent] of fieldsRead) to.read(field, wasPresent);
      chunks.push({ is: "tallied", to, counts, deadLetters: fromPortable(deadLetters) });
    }
    for (const [id, partial] of partials) chunks.push({ is: "prepared", to: nodes.get(id)!, partial });
    return chunks;
  }

  #takeArena(): Arena {
    return this.#isFleeting ? this.#idleArenas.pop() ?? new KernelArena() : heap;
  }

  #free(arena: Arena): void {
    if (!(arena instanceof KernelArena)) return;
    arena.reset();
    this.#idleArenas.push(arena);
  }

  #stop(end: { error?: unknown }): void {
    this.#end ??= end;
    this.#notify();
  }

  #notify(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
