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
  /** The destination is down, so every record would fail alike. A server waits for it instead of giving up. */
  outage?: boolean;
  /** The least time in milliseconds that the other side asked us to wait. */
  retryAfter?: number;
}

const V8Error = Error as ErrorConstructor & { stackTraceLimit: number };

/** One record failed. The engine applies the step's error policy; any other error ends the run. */
export class RecordError extends SoharaError {
  override name = "RecordError";
  readonly class: ErrorClass;
  readonly outage: boolean;
  readonly retryAfter: number;
  /** How often the work was tried, as counted by the engine. */
  attempts = 1;

  constructor(message: string, options: RecordErrorOptions = {}) {
    // Millions of records may fail, and a stack trace for each would cost more than all else.
    const { stackTraceLimit } = V8Error;
    V8Error.stackTraceLimit = 0;
    super(message, options);
    V8Error.stackTraceLimit = stackTraceLimit;
    this.class = options.class ?? "data";
    this.outage = options.outage ?? false;
    this.retryAfter = options.retryAfter ?? 0;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
