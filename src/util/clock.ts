/** Time, injected so that tests can move it. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls back once `time` has come, however far off it is. Returns a function that cancels the call. */
  at(time: number, callback: () => void): () => void;
}

/**
 * Long waits are split up: a timer set for more than 24.8 days fires at once, and timers stop while a machine sleeps.
 */
const LONGEST_WAIT = 60_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, callback) {
    const wait = () => setTimeout(check, Math.min(Math.max(time - Date.now(), 0), LONGEST_WAIT));
    const check = () => Date.now() >= time ? callback() : void (timer = wait());
    let timer = wait();
    return () => clearTimeout(timer);
  },
};

/** Rejects with the signal's reason if it aborts first. */
export function sleep(clock: Clock, milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const cancel = clock.at(clock.now() + milliseconds, () => {
      signal?.removeEventListener("abort", abort);
      resolve();
    });
    const abort = () => {
      cancel();
      reject(signal!.reason);
    };
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** A `sleep` that the signal cuts short. It tells whether the time ran out. */
export function rest(clock: Clock, milliseconds: number, signal: AbortSignal): Promise<boolean> {
  return sleep(clock, milliseconds, signal).then(() => true, () => false);
}

/** Runs a task now, and again `interval` after each run, until the signal aborts. A failure waits for the next run. */
export async function repeat(
  { clock, signal }: { clock: Clock; signal: AbortSignal },
  interval: number,
  task: () => Promise<unknown>,
  onFailure?: (error: unknown) => void,
): Promise<void> {
  do await task().catch((error) => signal.aborted || onFailure?.(error)); while (await rest(clock, interval, signal));
}
