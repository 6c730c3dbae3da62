import { RecordError, type RecordErrorOptions } from "../util/errors.ts";

/**
 * What caused a failure: the `values` of some record, a `statement` that would fail for every record, a `conflict`
 * with another client, the server's own `timeout`, or an `outage`.
 */
export type ErrorCategory = "values" | "statement" | "conflict" | "timeout" | "outage";

const CLASSES: Record<ErrorCategory, RecordErrorOptions> = {
  values: { class: "data" },
  statement: { class: "data" },
  conflict: { class: "io" },
  timeout: { class: "timeout" },
  outage: { class: "io", outage: true, affectsAll: true },
};

export class DatabaseError extends RecordError {
  constructor(message: string, readonly category: ErrorCategory) {
    super(message, CLASSES[category]);
  }
}
