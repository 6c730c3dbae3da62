import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";

/** Counts the operator's actions. All visible data is read again after each. */
export const changes = signal(0);

const REQUEST_TIMEOUT = 5000;

/** Runs `read` now, and `interval` after each time it settles, while the page is visible. The result stops it. */
export function poll(interval: number, read: (signal: AbortSignal) => Promise<unknown>): () => void {
  const stopper = new AbortController(), { signal } = stopper;
  let timer: ReturnType<typeof setTimeout>;
  const round = async () => {
    if (!document.hidden) await read(signal);
    if (!signal.aborted) timer = setTimeout(round, interval);
  };
  round();
  return () => (stopper.abort(), clearTimeout(timer));
}

/** Makes a server that hangs count as one that is gone. */
export function impatient(signal: AbortSignal): AbortSignal {
  return AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT)]);
}

export interface Polled<Data> {
  data?: Data;
  error?: Error;
}

/** Polls `load`. `subject` identifies what is loaded: when it changes, the old data is no longer shown. */
export function usePolled<Data>(subject: unknown[], load: (signal: AbortSignal) => Promise<Data>): Polled<Data> {
  const key = JSON.stringify(subject), [state, setState] = useState<Polled<Data> & { key?: string }>({});
  useEffect(() =>
    poll(2000, async (signal) => {
      const result = await load(signal).then((data) => ({ data, error: undefined }), (error) => ({ error }));
      if (!signal.aborted) setState((old) => ({ ...old.key === key && old, ...result, key }));
    }), [key, changes.value]);
  return state.key === key ? state : {};
}
