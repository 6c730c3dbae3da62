/** A failure meant for the user: its message names the cause, the place and the fix, and needs no stack trace. */
export class SoharaError extends Error {
  override name = "SoharaError";
}

/** A command or library call was used wrongly. Nothing has run. */
export class UsageError extends SoharaError {
  override name = "UsageError";
}

/** A place in a flow file, counted from 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

/** What `retry.on` selects by. */
export type ErrorClass = "data" | "io" | "timeout";

export interface RecordErrorOptions extends ErrorOptions {
  /** Defaults to `data`: the record itself is at fault, and trying again will not help. */
  class?: ErrorClass;
  /** The destination seems to be down. A server waits for it, unless it turns out to take other records. */
  outage?: boolean;
  /**
   * The outage can't be caused by this record, as when there is no connection, so no other record is tried as a probe.
   */
  affectsAll?: boolean;
  /** No `retry` applies, as the time for the record has run out. */
  isFinal?: boolean;
  /** The least time in milliseconds that the other side asked us to wait. */
  retryAfter?: number;
  /** Aborts once the outage is known to be over, which ends the wait for the next try. */
  recovered?: AbortSignal;
}

/**
 * One record failed. The engine applies the step's error policy; any other error ends the run. Millions of records may
 * fail, and `Error`'s constructor costs more than all else that is done for one, even with no stack trace to take.
 * So this is a `SoharaError` by its prototype alone.
 */
export class RecordError implements SoharaError {
  declare name: string;
  readonly cause: unknown;
  readonly class: ErrorClass;
  readonly outage: boolean;
  readonly affectsAll: boolean;
  readonly isFinal: boolean;
  readonly retryAfter: number;
  declare readonly recovered?: AbortSignal;
  /** How often the work was tried, as counted by the engine. */
  attempts = 1;
  /** If several things are wrong with the record: each by itself. The message has them all. */
  declare reasons?: string[];

  constructor(public message: string, options?: RecordErrorOptions) {
    this.cause = options?.cause;
    this.class = options?.class ?? "data";
    this.outage = options?.outage ?? false;
    this.affectsAll = options?.affectsAll ?? false;
    this.isFinal = options?.isFinal ?? false;
    this.retryAfter = options?.retryAfter ?? 0;
    if (options?.recovered) this.recovered = options.recovered;
  }
}
Object.setPrototypeOf(RecordError.prototype, SoharaError.prototype).name = "RecordError";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
