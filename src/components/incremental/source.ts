import type { StepContext } from "../../contracts/context.ts";
import { SILENT_REPORT } from "../../contracts/output.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import { countedLineage } from "../../data/lineage.ts";
import { naming } from "../../expr/naming.ts";
import { compileTemplate } from "../../expr/template.ts";
import type { Incremental } from "./options.ts";
import { polls } from "./polling.ts";
import { type Naming, type Reader, Syncs } from "./sync.ts";

const byPosition: Naming = (own, name) => ({ ...own, position: name.join("-") });

/** Syncs once, or at an interval. It has no place to seek to: after a stop it asks again, and passes over what it gave. */
export class IncrementalSource extends Syncs implements Source {
  readonly isEndless: boolean;
  readonly calls: { hasOwnTimeout?: boolean };
  readonly #interval?: number;

  constructor(
    { incremental, poll_interval }: { incremental?: Incremental; poll_interval?: number },
    reader: Reader,
    context: StepContext,
    isServed: boolean,
  ) {
    super(incremental!, reader, context, isServed);
    this.#interval = poll_interval;
    this.isEndless = poll_interval !== undefined;
    this.calls = { hasOwnTimeout: reader.hasOwnTimeout };
  }

  read(run: SourceRun): AsyncIterable<Piece> {
    const { context } = this;
    if (this.#interval === undefined) return this.#sync(run);
    if (!this.isServed) {
      context.log("warn", "a run that polls never commits, so only `sohara serve` keeps its bookmark");
    }
    return polls(this.#interval, context, () => this.#sync(run));
  }

  acknowledge(): Promise<void> {
    return this.bookmarks.acknowledge();
  }

  /** Each piece has a position of its own, so that the commit which covers it is acknowledged. */
  async *#sync({ attempt }: SourceRun): AsyncGenerator<Piece> {
    const { step, host, scope } = this.context, { key } = this.options;
    const input = Batch.of([null], countedLineage(step.id, 0, host.clock.now()));
    const name = key && naming(compileTemplate(key, scope), "key", input, SILENT_REPORT)(0);
    const sync = await this.begin(name, this.isEndless);
    // An empty result keeps its columns, for the header of a file.
    let last = input, failure: { error: unknown } | undefined;
    try {
      for await (const piece of sync.pieces(input, attempt, byPosition)) {
        last = piece.batch;
        if (last.size > 0 || piece.rejects?.length) yield { ...piece, position: [] };
      }
    } catch (error) {
      if (!this.isEndless) throw error;
      failure = { error };
    }
    // The sync ends behind its records, and the next one begins only then.
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const batch = last === input ? Batch.of([], input.lineage) : last.slice(0, 0);
    yield { batch, position: [], onEntry: () => (sync.end(!failure), resolve()) };
    if (this.isEndless) await ended;
    if (failure) throw failure.error;
  }
}
