import { isCutByLimitFlag } from "../contracts/plan.ts";
import type { Source, SourceRun } from "../contracts/source.ts";
import { attempt } from "./attempt.ts";
import { BlockFeed } from "./threads/block_feed.ts";
import type { Threads } from "./threads/pool.ts";
import { Yielder } from "../util/yielder.ts";
import type { Intake } from "./chunks.ts";
import { feedsOnlySides, type Node } from "./node.ts";
import type { Pipeline } from "./pipeline.ts";
import { needsValues } from "./pushdown.ts";
import { faultOf } from "./policy.ts";

export interface FeedOptions {
  /** Without it, the main thread does all the work. */
  threadsFor?(source: Node): Threads;
  /** Sends an intake into the pipeline. */
  admit(intake: Intake): Promise<void>;
  /** See `SourceRun`. */
  onEndless?(source: Node): void;
}

/** Reads a pipeline's sources into it, each to its end or until nothing wants more of it. */
export class Feeder {
  /** How much of the source at hand has been read, from 0 to 1, where that is known. */
  fraction?: number;
  readonly #running = new Map<Node, AbortController>();

  constructor(readonly pipeline: Pipeline, readonly options: FeedOptions) {
    pipeline.signal.addEventListener("abort", () => this.stopUnwanted(), { once: true });
  }

  /**
   * One source follows another, so that what they feed in common has one order on every run. Those that lead only to
   * side inputs go first, which spares a join from holding its other side.
   */
  async feedAll(): Promise<void> {
    const sources = this.pipeline.nodes.filter((node) => node.step.kind === "source");
    const endless = sources.filter((node) => (node.instance as Source).isEndless);
    const finite = sources.filter((node) => !endless.includes(node));
    for (const source of finite.sort((a, b) => sideDepth(b) - sideDepth(a))) await this.feed(source);
    await Promise.all(endless.map((source) => this.feed(source)));
  }

  /** Reads just the sources whose records all end in side inputs, which stored records need as much as new ones. */
  async feedLookups(): Promise<void> {
    const lookups = this.pipeline.nodes.filter((node) => node.step.kind === "source" && feedsOnlySides(node));
    for (const source of lookups) if (!(source.instance as Source).isEndless) await this.feed(source);
  }

  /** Stops the sources that are no longer needed, even one that is waiting for input. */
  stopUnwanted(): void {
    for (const [source, controller] of this.#running) if (!this.#isWanted(source)) controller.abort();
  }

  /** Without `ends` the steps behind it are not told when it is done, as in a served flow they never end. */
  async feed(source: Node, ends = true): Promise<void> {
    const { pipeline } = this;
    if (source.hasEnded) return await pipeline.end(source);
    const controller = new AbortController(), yielder = new Yielder(0.5);
    this.#running.set(source, controller);
    const run: SourceRun = {
      position: source.position,
      attempt: (work) => attempt(source, work),
      needsValues: (batch) => needsValues(source, batch),
      onEndless: () => this.#isWanted(source) && this.options.onEndless?.(source),
    };
    const blocks = "blocks" in source.instance
      ? new BlockFeed(pipeline.options.plan, source, run, this.options.threadsFor?.(source))
      : undefined;
    const intakes = ReadableStream.from(blocks ?? piecesOf(source, run));
    let count = 0;
    const inlet = new WritableStream<Intake>({
      write: async (intake) => {
        this.fraction = intake.progress;
        await this.options.admit(intake);
        this.stopUnwanted();
        // Most runs from a shell end with their first batch.
        if (count++ > 0) await yielder.yieldIfDue();
      },
    });
    try {
      // Cancelling waits for a read in progress, which on a silent pipe is for ever.
      if (this.#isWanted(source)) await intakes.pipeTo(inlet, { signal: controller.signal, preventCancel: true });
    } catch (error) {
      if (!controller.signal.aborted) await pipeline.send(faultOf(source, error));
    } finally {
      this.#running.delete(source);
      yielder.close();
      blocks?.close();
      intakes.cancel().catch(() => {});
    }
    // Unless the fault turns out to be moot, steps before it must not take the input for complete and emit results.
    if (pipeline.isFailing) await pipeline.flush();
    else if ((source.instance as Source).acknowledge) await this.#forgetPositionIfCutShort(source);
    if (ends) await pipeline.end(source);
  }

  /**
   * A `limit` cuts through a batch, so the position lies past records that it dropped, and must not be acknowledged. That
   * is settled here and stored, since another run, with other flags, may complete this one's commit.
   */
  async #forgetPositionIfCutShort(source: Node): Promise<void> {
    await this.pipeline.flush();
    const isLook = isCutByLimitFlag(this.pipeline.options.plan, source.step);
    if ((source.wantsInput && !isLook) || source.position === undefined) return;
    // A checkpoint would keep the last position in place of `undefined`.
    source.position = null;
    const cause = source.wantsInput ? "--limit is for a look" : "the flow stopped reading early";
    source.context.log("warn", `${cause}, so all that it read is left for the next run`);
  }

  #isWanted(source: Node): boolean {
    return source.wantsInput && !this.pipeline.isFailing && !this.pipeline.signal.aborted;
  }
}

async function* piecesOf(source: Node, run: SourceRun): AsyncGenerator<Intake> {
  for await (const piece of (source.instance as Source).read(run)) {
    yield { is: "intake", source, piece, position: piece.position, progress: piece.progress };
  }
}

/** The most side edges on any way from this step. */
export function sideDepth(node: Node, known: Map<Node, number> = new Map()): number {
  return known.getOrInsertComputed(node, () => {
    const onward = node.outputs.filter(({ role }) => role !== "back");
    return Math.max(0, ...onward.map(({ to, role }) => sideDepth(to, known) + (role === "side" ? 1 : 0)));
  });
}
