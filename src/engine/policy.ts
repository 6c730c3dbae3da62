import { withUsefulAdvice } from "../contracts/advice.ts";
import type { Batch } from "../data/batch.ts";
import type { StepContext } from "../contracts/context.ts";
import type { Envelope } from "../contracts/envelope.ts";
import { messageOf, RecordError, SoharaError } from "../util/errors.ts";
import { eventOf, placeOf, type Provenance } from "../data/lineage.ts";
import { maskCredentials } from "../data/masking.ts";
import { memoized } from "../util/memo.ts";
import type { Fault } from "./chunks.ts";
import { failureBatch } from "./failure_batch.ts";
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
  // A retry policy reports each failure by itself.
  if (node.retryPolicy) failures.forEach(maskError);
  if (fatal) maskError(fatal);
  const fault = fatal && faultOf(node, fatal.error, placeOf(provenanceOf(fatal)));

  const mask = wordingOf(node.context);
  const final = node.retryPolicy ? failures.filter((failure) => !parkForRetry(node, failure, mask)) : failures;
  node.counts.failed += final.length + (fatal ? 1 : 0);
  if (node.step.errorsTo !== undefined) {
    if (node.mode === "serve") noteFailedEvents(node, final);
    return { errors: final.length > 0 ? failureBatch(node.id, final, mask) : undefined, fault };
  }
  for (const failure of final) node.addDeadLetter(envelopeOf(node, failure, provenanceOf(failure), mask));
  node.counts.deadLetters += final.length;
  return { fault };
}

/** An error may quote the record that it is about. */
export function maskError(failure: Failure): void {
  try {
    const { error } = failure, record = recordOf(failure), provenance = provenanceOf(failure);
    error.message = maskCredentials(error.message, record, provenance);
    error.reasons &&= error.reasons.map((reason) => maskCredentials(reason, record, provenance));
  } catch (cause) {
    // The cell that can't be read may be the very cause of the failure.
    if (!(cause instanceof RecordError)) throw cause;
  }
}

function noteFailedEvents(node: Node, failures: Failure[]): void {
  for (const event of new Set(failures.map((failure) => eventOf(provenanceOf(failure))))) {
    if (event !== undefined) node.outcomes.push({ event, is: "failed", step: node.id });
  }
}

/** Tells the retry policy of a failure, and says whether the record is now parked until its next try. */
function parkForRetry(node: Node, failure: Failure, mask: (text: string) => string): boolean {
  const provenance = provenanceOf(failure);
  const wakeAt = node.retryPolicy!.retryAt(node, failure.error, attemptsOf(node, failure, provenance), provenance);
  // What failed in a source has no step to enter again.
  if (wakeAt === undefined || node.inputs.length === 0) return false;
  node.park({ ...envelopeOf(node, failure, provenance, mask), wakeAt, key: provenance.order });
  return true;
}

function attemptsOf(node: Node, { error }: Failure, provenance: Provenance): number {
  return (node.earlier.get(provenance)?.attempts ?? 0) + error.attempts;
}

function envelopeOf(node: Node, failure: Failure, provenance: Provenance, mask: (text: string) => string): Envelope {
  const record = recordOf(failure);
  return {
    step: node.id,
    from: node.earlier.get(provenance)?.from ?? node.arrivedBy?.from.id,
    record,
    hasFixedColumns: "batch" in failure && failure.batch.backing.hasFixedColumns || undefined,
    raw: "raw" in failure ? failure.raw : undefined,
    provenance,
    attempts: attemptsOf(node, failure, provenance),
    error: { message: mask(maskCredentials(failure.error.message, record, provenance)), class: failure.error.class },
    // A backlog holds records through an outage. It reports one as failed only if others got through meanwhile.
    isAtFault: (node.backlog && failure.error.outage) || undefined,
  };
}

export function faultOf(node: Node, cause: unknown, place?: string): Fault {
  return { is: "fault", node, error: stepError(node.context, cause, place) };
}

/** Calls a method of the step outside the pipeline's stages, and names the step in what that throws. */
export async function inStep(node: Node, call: () => void | Promise<void>): Promise<void> {
  try {
    await call();
  } catch (cause) {
    throw stepError(node.context, cause);
  }
}

/** The user wrote no such steps, and they may stand for files that the command line names. */
const IMPLICIT_ENDS = new Map([["stdin", "reading"], ["stdout", "writing"]]);

/** Names the step and the place in the input, and masks secrets. */
export function stepError(context: StepContext, cause: unknown, place?: string): SoharaError {
  const { step } = context, end = IMPLICIT_ENDS.get(step.id), what = end ?? `step "${step.id}"`;
  const lead = place ? `${what} failed at ${place}: ` : end ? "" : `${what} failed: `;
  return new SoharaError(wordingOf(context)(lead + messageOf(cause)), { cause });
}

/** Makes a step's message fit to be shown or stored: it has no secret, and no advice that can't be followed. */
function wordingOf({ step, plan, declared, host: { mask } }: StepContext): (message: string) => string {
  const sources = plan.steps.filter(({ kind }) => kind === "source");
  // Bad rows tend to fail alike.
  return memoized((message) => mask(withUsefulAdvice(message, { options: step.options, declared }, sources)));
}
