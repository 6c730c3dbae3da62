import type { Json, Request, Schema, Success } from "./session.ts";

export const DEFAULT_BATCH = 1000, MAX_BATCH = 10_000;
export const DEFAULT_CONCURRENCY = 1, MAX_CONCURRENCY = 1024;

export interface RegisterFunction extends Request {
  type: "register_function";
  name: string;
  description?: string;
  /** Of one record, and of one result that is neither `null` nor an error. */
  input?: Schema;
  output?: Schema;
  /** The most records in a call. */
  batch?: number;
  /** The most unanswered calls of this function on this connection. */
  concurrency?: number;
  /** The worker can keep one more call waiting. The server sends that only while calls are quick. */
  prefetch?: boolean;
}

/** No call follows the answer. Those that the worker has are still to be answered. */
export interface UnregisterFunction extends Request {
  type: "unregister_function";
  name: string;
}

export interface Call extends Request {
  type: "call";
  function: string;
  /** The milliseconds that the server waits for the answer. */
  timeout: number;
  records: Json[];
  /** For each record, a key that is the same whenever that record is sent again. */
  keys: string[];
  /** How many events led to those of its records, at most. It is left out if they belong to none. */
  hops?: number;
  /** The W3C trace context of all its records, if they share one. */
  trace?: TraceContext;
  /** Or else that of each record. It is left out if no record has one. */
  traces?: (TraceContext | null)[];
}

export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

export interface CallSuccess extends Success {
  /** One for each record, in their order. */
  results: (Json | RecordFailure)[];
}

export interface RecordFailure {
  $error: string;
  /** The fault may pass, so the flow's `retry` applies. */
  retry?: boolean;
}

/** The server no longer waits for the answer to this call. */
export interface Cancel {
  type: "cancel";
  id: number;
}
