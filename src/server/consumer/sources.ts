import type { Source } from "../../core/source.ts";
import type { Ledger } from "../../durable/ledger.ts";
import { Mark } from "../../engine/chunks.ts";
import { Feeder, sideDepth } from "../../engine/feed.ts";
import type { Node } from "../../engine/node.ts";
import type { Pipeline } from "../../engine/pipeline.ts";
import { spawnLane } from "../../runtime/thread.ts";
import { tablesOf } from "./share.ts";

/**
 * The sources of a served flow that are no triggers. A lookup table is read whole at every start. Any other source
 * carries on from its last commit, so a file is read once; all that it gives counts as one event, and so does each
 * piece of a source that never ends.
 */
export class Sources {
  readonly #feeder: Feeder;
  readonly #nodes: Node[];
  readonly #tables: Set<string>;

  /** `inTurn` does the work between two rounds, or not at all once the flow is stopping. */
  constructor(
    ledger: Ledger,
    readonly pipeline: Pipeline,
    readonly inTurn: (work: () => Promise<void>) => Promise<void>,
  ) {
    this.#nodes = pipeline.nodes.filter(({ step }) => step.kind === "source" && !step.trigger);
    const tables = this.#tables = tablesOf(ledger.options.plan);
    this.#feeder = new Feeder(pipeline, {
      plan: pipeline.options.plan,
      threadsFor: () => ({ count: 1, spawn: spawnLane }),
      positionOf: (id) => tables.has(id) ? undefined : ledger.positionOf(id),
      admit: (intake) => {
        if (tables.has(intake.source.id)) return pipeline.admit(intake);
        const mark = Object.assign(ledger.mark(), { endsEvent: isEndless(intake.source) });
        return inTurn(async () => void await Promise.all([pipeline.send(intake), pipeline.flush(mark)]));
      },
    });
  }

  async readFinite(): Promise<void> {
    const finite = this.#nodes.filter((node) => !isEndless(node)).sort((a, b) => sideDepth(b) - sideDepth(a));
    for (const source of finite) {
      await this.#feeder.feed(source, false);
      if (this.#tables.has(source.id)) await this.pipeline.end(source);
      else await this.inTurn(() => this.pipeline.flush(Object.assign(new Mark(), { endsEvent: true })));
    }
  }

  /** They stop with the pipeline, which also learns of their failures. */
  startEndless(): void {
    for (const source of this.#nodes.filter(isEndless)) this.#feeder.feed(source, false).catch(() => {});
  }
}

function isEndless({ instance }: Node): boolean {
  return !!(instance as Source).isEndless;
}
