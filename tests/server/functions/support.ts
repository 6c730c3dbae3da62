import { OUT, serve } from "../admin/support.ts";
import { rawWorker } from "../workers/raw_worker.ts";

/** Serves the flow `a`, whose step `call` calls the function `f` and writes `out.jsonl`. */
export const serveCall = (options = {}, more = {}) =>
  serve([{ id: "call", type: "call", function: "f", ...options }, OUT], more);

export const numbered = (count, first = 0) => Array.from({ length: count }, (_, at) => ({ n: first + at }));

/** A worker that has said hello. `onCall` gets each call and the worker. */
export const connect = (served, onCall = () => {}) => rawWorker(served.worker, { name: "w", onCall });

/** A worker that offers `f`, or the function that `registration` names. */
export async function offering(served, onCall, registration = {}) {
  const worker = await connect(served, onCall);
  await worker.ok("register_function", { name: "f", ...registration });
  return worker;
}

/** Answers each call at once, with what the function gives for each record. */
export const mapping = (map) => (call, worker) => worker.answer(call, call.records.map(map));

export const echo = mapping((record) => record);
