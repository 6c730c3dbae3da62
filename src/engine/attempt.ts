import { sleep } from "../util/clock.ts";
import { formatDuration } from "../util/duration.ts";
import { RecordError } from "../util/errors.ts";
import type { Retry } from "../contracts/plan.ts";
import type { Node } from "./node.ts";

/** However often the wait is multiplied, it stops growing here. */
const LONGEST_BACKOFF = 3_600_000;

/** Does one unit of outside work under the step's `timeout` and `retry`. A run retries here, and a server by its policy. */
export async function attempt<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  if (node.retryPolicy) return await node.retryPolicy.attempt(node, work);
  return await retrying(node, work);
}

/** Sleeps between the tries, which holds up the records behind. */
export async function retrying<T>(
  node: Node,
  work: (signal: AbortSignal) => Promise<T>,
  retryFor: (error: RecordError) => Retry | undefined = () => node.step.retry,
): Promise<T> {
  const { host, signal } = node.context;
  for (let attempts = 1;; attempts++) {
    try {
      return await withinTimeout(node, work);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof RecordError)) throw error;
      error.attempts = attempts;
      const retry = retryFor(error), backoff = retry && backoffOf(retry, error, attempts);
      if (backoff === undefined) throw error;
      await sleep(host.clock, backoff, signal);
    }
  }
}

/** How long to wait before the next try, or `undefined` if there is to be none. */
export function backoffOf(retry: Retry, error: RecordError, attempts: number): number | undefined {
  if (error.isFinal || attempts > retry.max || !retry.on.includes(error.class)) return undefined;
  return Math.max(Math.min(retry.backoff * retry.factor ** (attempts - 1), LONGEST_BACKOFF), error.retryAfter);
}

/** Makes one try. It rejects as soon as the step's `timeout` is up, the run fails or `cutoff` aborts. */
export async function withinTimeout<T>(
  node: Node,
  work: (signal: AbortSignal) => Promise<T>,
  cutoff?: AbortSignal,
): Promise<T> {
  const { step, can, context: { host: { clock }, signal } } = node;
  const timeout = can.calls?.hasOwnTimeout ? undefined : step.timeout;
  if (timeout === undefined && !cutoff) return await work(signal);
  const controller = new AbortController(), signals = cutoff ? [signal, cutoff] : [signal];
  const { promise: stopped, reject } = Promise.withResolvers<never>();
  const stop = (reason: unknown) => {
    reject(reason);
    controller.abort(reason);
  };
  const abort = ({ target }: Event) => stop((target as AbortSignal).reason);
  for (const each of signals) each.addEventListener("abort", abort);
  const cancel = timeout === undefined ? undefined : clock.at(clock.now() + timeout, () => {
    stop(new RecordError(`no result within the \`timeout\` of ${formatDuration(timeout)}`, { class: "timeout" }));
  });
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    cancel?.();
    for (const each of signals) each.removeEventListener("abort", abort);
  }
}
