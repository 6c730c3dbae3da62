import type { ErrorClass } from "./errors.ts";
import type { Provenance } from "./lineage.ts";
import type { Value } from "./value.ts";

/** A record that is set aside at a step: a dead letter, or one that waits for a retry, a time or a decision. */
export interface Envelope {
  step: string;
  /** For an unparsable row, `null` with its text in `raw`. */
  record: Value;
  raw?: string;
  provenance: Provenance;
  attempts: number;
  /** When to hand the record back to its step, in milliseconds since the epoch. */
  wakeAt?: number;
  error?: { message: string; class: ErrorClass };
}
