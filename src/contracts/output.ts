import type { Batch } from "../data/batch.ts";
import type { RecordError } from "../util/errors.ts";
import type { Parking, Stored } from "./envelope.ts";

/** How a step accounts for the records that it does not pass on. */
export interface Report {
  /** The step leaves the row out of its result and its own state unchanged; the engine applies the error policy. */
  fail(batch: Batch, row: number, error: RecordError): void;
  filtered(count: number): void;
  /** Notes that a field was read, so that the run can warn of one that no record had. */
  read(field: string, wasPresent: boolean): void;
}

/** For work whose failures are reported elsewhere. */
export const SILENT_REPORT: Report = { fail() {}, filtered() {}, read() {} };

/** An operator's way to the rest of the flow. */
export interface Output extends Report {
  /** A failed record ends the run, so work on the records after it would be in vain. */
  readonly isStrict: boolean;
  /** Sends along the main edges, or to one named target. It resolves once there is room: that is the backpressure. */
  emit(batch: Batch, target?: string): Promise<void>;
  /** Sends a barrier through the later steps and waits for it, so don't call it for each record. */
  flush(): Promise<void>;
  /** For a step that `EmitsBlocks`, while its input or an event ends: emits what its `blockSource` gives. */
  emitBlocks(): Promise<void>;
  /**
   * Does one unit of outside work under the step's `timeout` and `retry`, and rejects with the last error. Work that is
   * still waiting to begin its call should reject with the reason of `interrupted` as soon as that aborts.
   */
  attempt<T>(work: (signal: AbortSignal, interrupted?: AbortSignal) => Promise<T>): Promise<T>;
  /**
   * Once the destination is down or a server is stopping: the error with which to fail the records that have not been
   * begun, which has them wait in the step's backlog. `attempt` rejects with it too.
   */
  interruption(): RecordError | undefined;
  /**
   * Stores the record with the checkpoint that covers it, and gives its id. It takes no memory from then on, and comes
   * back through `unpark`, perhaps in another process. A `run` does not wait for it: it ends, and says how many wait.
   */
  park(batch: Batch, row: number, parking: Parking): string;
  /** In `unpark`: keeps a record parked under its id, with whatever was changed in this copy of its envelope. */
  repark(parked: Stored): void;
  /** The step wants no more input, so sources that nothing else needs stop. A server ignores this for its events. */
  satisfied(): void;
}
