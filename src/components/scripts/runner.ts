import type { CallsOut } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { concat } from "../../data/gather.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Output as StepOutput } from "../../contracts/output.ts";
import { fromPlain, type Value } from "../../data/value.ts";
import type { Delivery, SliceText } from "./protocol.ts";
import { limitsOf, type Script } from "./script.ts";
import { Services } from "./services.ts";
import { firstSlice, resultsOf, type Slice } from "./slice.ts";
import { StateCopy } from "./state_copy.ts";
import { errorOf, ScriptThread } from "./thread.ts";

/** Results wait for the rest of their slice for no longer than this many milliseconds. */
const LONGEST_HOLD = 200;

type Output = Pick<StepOutput, "isStrict" | "emit" | "attempt" | "interruption" | "fail" | "filtered">;

/** How far a slice has come. */
interface Progress {
  slice: Slice;
  out: Output;
  /** The index of the first record that is neither done nor failed. */
  next: number;
}

interface Failed {
  index: number;
  error: RecordError;
}

/** Calls a script for each record, as a transform or a sink. */
export class ScriptRunner implements Operator, CallsOut {
  readonly calls = { hasOwnTimeout: true };
  readonly #services: Services;
  #thread?: ScriptThread;
  #progress!: Progress;
  /** Results that have not been emitted. They are read only once the script has more to work on. */
  readonly #held: (() => Batch)[] = [];
  #emittedAt = 0;

  constructor(readonly script: Script, readonly context: StepContext) {
    this.#services = new Services(
      script,
      context,
      () => this.#provenanceAtHand(),
      () => this.#recordAtHand(),
    );
  }

  async open(): Promise<void> {
    const state = new StateCopy(this.context.state);
    const services = { ...this.#services.all(() => state.fields), provenances: () => this.#provenances() };
    this.#thread = new ScriptThread(services, (delivery) => {
      state.apply(delivery.changes);
      this.#accept(delivery);
    }, this.context.signal);
    await this.#thread.open(limitsOf(this.script, this.context));
  }

  async process(batch: Batch, out: Output): Promise<void> {
    this.#emittedAt = performance.now();
    let done = 0, slice = batch.size > 0 ? firstSlice(batch) : undefined;
    const cut = () => slice = done < batch.size ? firstSlice(batch.slice(done)) : undefined;
    while (slice) {
      const interruption = out.interruption();
      if (interruption) {
        for (const row of batch.slice(done).rows) out.fail(batch, row, interruption);
        break;
      }
      if (slice instanceof RecordError) {
        if (!await this.#fail(out, batch, done++, slice)) return;
        cut();
        continue;
      }
      done += slice.batch.size;
      this.#progress = { slice, out, next: 0 };
      // While the script works on this slice, the last one's results are emitted and the next one is serialised.
      const [failed] = await Promise.all([this.#run(slice.batch.size, slice.text), this.#emit(out).then(cut)]);
      if (!await this.#finishSlice(failed)) return;
    }
    await this.#emit(out);
  }

  async close(): Promise<void> {
    this.#thread?.close();
    await this.#services.close();
  }

  /** Handles the failures in the current slice, and tells whether the run goes on. */
  async #finishSlice(failed: Failed | undefined): Promise<boolean> {
    const progress = this.#progress, { slice: { batch }, out } = progress;
    while (progress.next < batch.size) {
      if (performance.now() - this.#emittedAt > LONGEST_HOLD) await this.#emit(out);
      const interruption = out.interruption();
      if (interruption && !failed) await this.#fail(out, batch, progress.next++, interruption);
      // If the sandbox was discarded, some calls before the failed one may have to be repeated.
      else if (failed?.index !== progress.next) failed = await this.#run(failed?.index ?? batch.size) ?? failed;
      else {
        const error = await this.#retried(failed.error);
        failed = undefined;
        if (error && !await this.#fail(out, batch, progress.next++, error)) return false;
      }
    }
    return true;
  }

  async #run(to: number, slice?: SliceText): Promise<Failed | undefined> {
    const progress = this.#progress;
    const failure = await this.#thread!.send({ is: "run", slice, from: progress.next, to });
    if (failure) {
      this.#services.effects.discard();
      this.#services.database.takeDecimals();
    }
    // A call that succeeds has checked this itself. What it did not await has run after its record was done.
    if (await this.#services.database.rollBack() && !failure) {
      throw new SoharaError("a promise that the script does not await left a transaction open; await it, and commit");
    }
    // A promise left by a finished call can exceed the limits too, and then the last call is blamed.
    return failure && { index: Math.min(progress.next + failure.lost, to - 1), error: errorOf(failure) };
  }

  /**
   * Retries the next record, which has failed once, under the step's `retry`. It gives the last error if all attempts
   * fail.
   */
  async #retried(first: RecordError): Promise<RecordError | undefined> {
    const { out, next } = this.#progress;
    let tries = 0;
    try {
      await out.attempt(async () => {
        const error = tries++ === 0 ? first : (await this.#run(next + 1))?.error;
        if (error) throw error;
      });
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      return error;
    }
  }

  /** Fails a record, and tells whether the run goes on. If it does not, the earlier results are emitted first. */
  async #fail(out: Output, batch: Batch, index: number, error: RecordError): Promise<boolean> {
    if (out.isStrict) await this.#emit(out);
    out.fail(batch, batch.rows[index], error);
    return !out.isStrict;
  }

  #accept(delivery: Delivery): void {
    const { slice, out, next } = this.#progress;
    this.#progress.next += delivery.counts.length;
    // A call that uses a service is delivered alone, so the buffered effects are all its own.
    this.#services.effects.keep();
    const decimals = this.#services.database.takeDecimals();
    if (this.context.step.kind === "sink") return;
    const { counts } = delivery, dropped = counts.filter((count) => count === 0).length;
    out.filtered(dropped);
    if (dropped === counts.length) return;
    const passing = () => slice.batch.select(slice.batch.rows.subarray(next).filter((_, call) => counts[call]));
    this.#held.push(
      this.script.isCondition ? passing : () => decimals.restoreAll(resultsOf(slice, next, delivery, out)),
    );
  }

  async #emit(out: Output): Promise<void> {
    this.#emittedAt = performance.now();
    const results = this.#held.splice(0).map((read) => read());
    await this.#services.effects.flush();
    if (results.length > 0) await out.emit(concat(results));
  }

  /** The top level of a script has no record. */
  #provenanceAtHand(): Provenance | undefined {
    const { slice, next } = this.#progress ?? {};
    return slice && next < slice.batch.size ? slice.batch.lineage(slice.batch.rows[next]) : undefined;
  }

  #recordAtHand(): Value {
    const { slice, next } = this.#progress ?? {};
    return slice && next < slice.batch.size ? slice.batch.record(slice.batch.rows[next]) : null;
  }

  #provenances(): Value {
    const { batch } = this.#progress.slice;
    return Array.from(batch.rows, (row) => {
      const provenance = batch.lineage(row), { metadata = new Map() } = provenance;
      return fromPlain({
        id: recordId(provenance),
        timestamp: new Date(provenance.timestamp).toISOString(),
        metadata,
        correlation_id: metadata.get("correlation_id") ?? recordId({ ...provenance, path: undefined }),
      });
    });
  }
}
