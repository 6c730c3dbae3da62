import { sleep } from "../core/clock.ts";
import { formatDuration } from "../core/duration.ts";
import { RecordError } from "../core/errors.ts";
import type { Node } from "./node.ts";

/** However often the wait is multiplied, it stops growing here. */
const LONGEST_BACKOFF = 3_600_000;

/** Does one unit of outside work under the step's `timeout` and `retry`. */
export async function attempt<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { step: { retry }, context: { host, signal } } = node;
  for (let attempts = 1;; attempts++) {
    try {
      return await withinTimeout(node, work);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof RecordError)) throw error;
      error.attempts = attempts;
      if (!retry || attempts > retry.max || !retry.on.includes(error.class)) throw error;
      const backoff = Math.min(retry.backoff * retry.factor ** (attempts - 1), LONGEST_BACKOFF);
      await sleep(host.clock, Math.max(backoff, error.retryAfter), signal);
    }
  }
}

async function withinTimeout<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { step: { timeout }, context: { host: { clock }, signal } } = node;
  if (timeout === undefined) return await work(signal);
  const controller = new AbortController();
  const { promise: stopped, reject } = Promise.withResolvers<never>();
  const stop = (reason: unknown) => {
    reject(reason);
    controller.abort(reason);
  };
  const abort = () => stop(signal.reason);
  signal.addEventListener("abort", abort);
  const cancel = clock.at(clock.now() + timeout, () => {
    stop(new RecordError(`no result within the \`timeout\` of ${formatDuration(timeout)}`, { class: "timeout" }));
  });
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    cancel();
    signal.removeEventListener("abort", abort);
  }
}
