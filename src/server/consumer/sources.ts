import type { Source } from "../../contracts/source.ts";
import { Feeder, sideDepth } from "../../engine/feed.ts";
import type { Node } from "../../engine/node.ts";
import type { EventProcessor } from "./event_processor.ts";
import { tablesOf } from "./assignment.ts";

/**
 * The sources of a served flow that are no triggers. A lookup table is read whole at every start. Any other source
 * carries on from its last checkpoint, so a file is read once; all that it gives counts as one event, and so does each
 * piece of a source that never ends.
 */
export class Sources {
  readonly #feeder: Feeder;
  readonly #nodes: Node[];
  readonly #tables: Set<string>;

  /** `exclusively` does the work between two rounds, or not at all once the flow is stopping. */
  constructor(readonly processor: EventProcessor, readonly exclusively: (work: () => Promise<void>) => Promise<void>) {
    const { coordinator, pipeline } = processor;
    this.#nodes = pipeline.nodes.filter(({ step }) => step.kind === "source" && !step.trigger);
    const tables = this.#tables = tablesOf(pipeline.options.plan);
    this.#feeder = new Feeder(pipeline, {
      admit: (intake) => {
        if (tables.has(intake.source.id)) return pipeline.admit(intake);
        return exclusively(async () => {
          const isEvent = isEndless(intake.source);
          this.#begin(intake.source, false);
          await Promise.all([
            pipeline.send(intake),
            pipeline.flush(isEvent ? processor.barrier() : coordinator.barrier()),
          ]);
        });
      },
    });
  }

  async readTables(): Promise<void> {
    for (const source of this.#finite(true)) {
      await this.#feed(source);
      await this.processor.pipeline.end(source);
    }
  }

  async readOthers(): Promise<void> {
    const { processor } = this;
    for (const source of this.#finite(false)) {
      await this.#feed(source);
      await this.exclusively(
        () => (this.#begin(source, true), processor.pipeline.flush(processor.barrier())),
      );
    }
  }

  /** They stop with the pipeline, which also learns of their failures. */
  startEndless(): void {
    for (const source of this.#nodes.filter(isEndless)) this.#feed(source).catch(() => {});
  }

  /** Starts the source's event, or a further part of it. */
  #begin(source: Node, isLast: boolean): void {
    const { processor } = this, isWhole = isEndless(source), event = `:${isWhole ? crypto.randomUUID() : source.id}`;
    processor.begin(isWhole ? "whole" : "long", event);
    const time = source.context.host.clock.now();
    processor.checkpoints.tallies?.begin(event, {
      trigger: source.id,
      time,
      share: isWhole ? undefined : Number(isLast),
    });
  }

  #feed(source: Node): Promise<void> {
    if (this.#tables.has(source.id)) source.position = undefined;
    return this.#feeder.feed(source, false);
  }

  #finite(areTables: boolean): Node[] {
    return this.#nodes.filter((node) => !isEndless(node) && this.#tables.has(node.id) === areTables)
      .sort((a, b) => sideDepth(b) - sideDepth(a));
  }
}

function isEndless({ instance }: Node): boolean {
  return !!(instance as Source).isEndless;
}
