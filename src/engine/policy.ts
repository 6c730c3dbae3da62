import { Batch } from "../core/batch.ts";
import { messageOf, SoharaError } from "../core/errors.ts";
import { placeOf } from "../core/lineage.ts";
import { masker } from "../core/secrets.ts";
import type { Value } from "../core/value.ts";
import type { Fault } from "./chunks.ts";
import { type Failure, type Node, provenanceOf, recordOf } from "./node.ts";

/** The rows that come before the first failure that ends the run. With no such failure, all of them. */
export function beforeFatal(node: Node, batch: Batch): Batch {
  if (node.failures.length === 0 || !node.isStrict) return batch;
  let first = Infinity;
  for (const failure of node.failures) {
    if (!("batch" in failure)) first = Math.min(first, failure.beforeRow);
    else if (failure.batch.lineage === batch.lineage) first = Math.min(first, failure.row);
  }
  return batch.where((row) => row < first);
}

/** Applies the step's error policy to its reported failures. What it gives is for the step's error edge, or the end. */
export function settleFailures(node: Node): { errors?: Batch; fault?: Fault } {
  if (node.failures.length === 0) return {};
  const rank = (failure: Failure) => "batch" in failure ? failure.row : failure.beforeRow - 0.5;
  const failures = node.failures.sort((a, b) => rank(a) - rank(b));
  node.failures = [];
  const fatalAt = node.isStrict ? 0 : failures.findIndex((failure) => "isFatal" in failure);
  const fatal = fatalAt < 0 ? undefined : failures.splice(fatalAt)[0];
  node.counts.failed += failures.length + (fatal ? 1 : 0);
  const fault = fatal && faultOf(node, fatal.error, placeOf(provenanceOf(fatal)));

  const mask = masker(node.context.plan.env.values());
  const provenances = failures.map(provenanceOf);
  if (node.step.errorsTo !== undefined) {
    const records = failures.map((failure, index) =>
      new Map<string, Value>([
        ["error", mask(failure.error.message)],
        ["step", node.id],
        ["file", provenances[index].file ?? null],
        ["line", provenances[index].line ?? null],
        "raw" in failure ? ["raw", failure.raw] : ["record", recordOf(failure)],
      ])
    );
    return { errors: Batch.of(records, (row) => provenances[row]), fault };
  }
  failures.forEach((failure, index) =>
    node.deadLetters.push({
      step: node.id,
      record: recordOf(failure),
      raw: "raw" in failure ? failure.raw : undefined,
      provenance: provenances[index],
      attempts: failure.error.attempts,
      error: { message: mask(failure.error.message), class: failure.error.class },
    })
  );
  return { fault };
}

/** Names the step and the place in the input, and masks secrets. */
export function faultOf(node: Node, cause: unknown, place?: string): Fault {
  const message = `step "${node.id}" failed${place ? ` at ${place}` : ""}: ${messageOf(cause)}`;
  return { is: "fault", error: new SoharaError(masker(node.context.plan.env.values())(message), { cause }) };
}
