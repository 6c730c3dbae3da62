/** Settles like the promise, or rejects with the reason of the first signal that aborts. The work itself goes on. */
export async function unlessAborted<T>(work: Promise<T>, signals: readonly (AbortSignal | undefined)[]): Promise<T> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = () => reject(signals.find((signal) => signal?.aborted)!.reason);
  for (const signal of signals) signal?.aborted ? abort() : signal?.addEventListener("abort", abort);
  try {
    return await Promise.race([aborted, work]);
  } finally {
    for (const signal of signals) signal?.removeEventListener("abort", abort);
  }
}
