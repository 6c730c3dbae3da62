import { RecordError, type RecordErrorOptions } from "../util/errors.ts";

/**
 * What a failure is owed to: the `values` of some record, a `statement` that no record could get through, a `clash`
 * with another client, the server's own `timeout`, or an `outage`.
 */
export type Blame = "values" | "statement" | "clash" | "timeout" | "outage";

const CLASSES: Record<Blame, RecordErrorOptions> = {
  values: { class: "data" },
  statement: { class: "data" },
  clash: { class: "io" },
  timeout: { class: "timeout" },
  outage: { class: "io", outage: true, affectsAll: true },
};

export class DatabaseError extends RecordError {
  constructor(message: string, readonly blame: Blame) {
    super(message, CLASSES[blame]);
  }
}
