import { timeOrderedSources } from "../../contracts/plan.ts";
import type { Batch } from "../../data/batch.ts";
import type { RecordError } from "../../util/errors.ts";
import type { PartialResult } from "./partial.ts";
import { EventWindows } from "./time_windows.ts";

/** In the step's state: the last message's timestamp, and the latest time of a record. */
const DEFERRED = "#deferred";

/**
 * Event time in a run that reads a topic. Messages with one timestamp come partition after partition, and a producer that
 * loads a file gives thousands the same. So their times count only once a message with a later timestamp has come.
 */
export class TopicEventWindows extends EventWindows {
  readonly #sources = timeOrderedSources(this.context.plan);
  #timestamp = -Infinity;
  #reached = -Infinity;

  protected override restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    super.restore(blobs);
    const stored = this.context.state.get(DEFERRED) as number[] | undefined;
    if (stored) [this.#timestamp, this.#reached] = stored;
  }

  override save(): void {
    super.save();
    if (this.#reached > -Infinity) this.context.state.set(DEFERRED, [this.#timestamp, this.#reached]);
  }

  protected override admit(partial: PartialResult, index: number, time: number, batch: Batch): RecordError | undefined {
    const { source, timestamp } = (batch.lineage.withoutMetadata ?? batch.lineage)(batch.rows[index]);
    if (!this.#sources.has(source)) return super.admit(partial, index, time, batch);
    if (timestamp > this.#timestamp) this.latest = Math.max(this.latest, this.#reached);
    this.#timestamp = timestamp;
    const error = this.ifLate(time, this.latest) ?? this.place(partial, index, time);
    if (!error && time > this.#reached) this.#reached = time;
    return error;
  }
}
