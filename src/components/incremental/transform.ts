import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { recordId } from "../../data/lineage.ts";
import { naming } from "../../expr/naming.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { RecordError } from "../../util/errors.ts";
import type { Incremental } from "./options.ts";
import { type Reader, type Sync, Syncs } from "./sync.ts";

/** In the state of a run's step: the steps behind it have wanted every record. */
const IS_THROUGH = "is through";

/** Syncs once for each record, such as a trigger's, and makes a record of each new row. */
export class IncrementalTransform extends Syncs implements Operator, CallsOut {
  /** It has no `concurrency`, since what it remembers must be stored together with its records. */
  readonly calls: CallsOut["calls"];
  readonly #key?: CompiledTemplate;
  /**
   * The sync that an outage has stopped, which goes on when its record is back. From the first page it would never end,
   * if a service allows fewer requests at a time than there are pages.
   */
  #paused?: { record: string; sync: Sync };

  /** `errorOf` may throw, to stop the flow. */
  constructor(
    options: Incremental,
    reader: Reader,
    context: StepContext,
    isServed: boolean,
    readonly errorOf: (error: RecordError) => RecordError = (error) => error,
  ) {
    super(options, reader, context, isServed);
    this.calls = { hasOwnTimeout: reader.hasOwnTimeout };
    this.#key = options.key && compileTemplate(options.key, context.scope);
  }

  async process(batch: Batch, out: Output): Promise<void> {
    const keyOf = this.#key && naming(this.#key, "key", batch, out);
    for (const [index, row] of batch.rows.entries()) {
      try {
        await this.#sync(batch.slice(index, index + 1), keyOf?.(row), out);
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        out.fail(batch, row, this.errorOf(error));
        if (out.isStrict) return;
      }
    }
    // A `limit` further on has had its say by then, and `end` is not called if it wants no more.
    if (!this.isServed) await out.flush();
  }

  end(): void {
    this.context.state.set(IS_THROUGH, true);
  }

  async acknowledge(): Promise<void> {
    const { state, log } = this.context;
    if (this.isServed || state.get(IS_THROUGH)) await this.bookmarks.acknowledge();
    else if (this.bookmarks.areAhead) log("warn", "the flow stopped reading early, so the bookmark stays where it was");
  }

  async #sync(input: Batch, key: string | undefined, out: Output): Promise<void> {
    const parent = input.lineage(input.rows[0]), record = recordId(parent), paused = this.#paused;
    this.#paused = undefined;
    if (paused?.record !== record) paused?.sync.end(false);
    const sync = paused?.record === record ? paused.sync : await this.begin(key, !out.isStrict);
    const pieces = sync.pieces(input, out.attempt, (_, name) => ({ ...parent, path: [...parent.path ?? [], ...name] }));
    let count = 0, last: Batch | undefined;
    try {
      for await (const { batch, onEntry } of pieces) {
        count += (last = batch).size;
        onEntry!(batch);
        if (batch.size > 0) await out.emit(batch);
      }
    } catch (error) {
      const willBeBack = this.isServed && error instanceof RecordError && error.outage;
      if (willBeBack && sync.canGoOn) this.#paused = { record, sync };
      else sync.end(false);
      throw error;
    }
    sync.end(true);
    if (count > 0) return;
    out.filtered(1);
    // An empty result keeps its columns, for the header of a file.
    if (last) await out.emit(last);
  }
}
