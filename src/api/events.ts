import type { Json } from "./common.ts";

/** A record that failed, or something that went wrong with a flow or the server. */
export interface RecentError {
  id: string;
  time: string;
  flow?: string;
  step?: string;
  message: string;
  /** For a record: its event, and whether it is tried again, went to `errors_to`, went back to its caller or is a dead letter. */
  event?: string;
  outcome?: "retrying" | "routed" | "rejected" | "dead";
  trace_id?: string;
}

export interface EventStatus {
  /** `flow:trigger:position`. */
  id: string;
  flow: string;
  trigger: string;
  /**
   * - `accepted`: its flow has not processed it yet.
   * - `guarded`: its trigger's `when` or `condition` kept all its records out.
   * - `failed`: a record went to `errors_to`.
   * - `dropped`: an operator dropped a dead letter of it.
   * - `rejected`: it was invalid, and its caller was told why.
   * - `unknown`: it has left the store, too long ago to say how.
   */
  state:
    | "accepted"
    | "guarded"
    | "waiting"
    | "retrying"
    | "dead"
    | "failed"
    | "dropped"
    | "rejected"
    | "done"
    | "unknown";
  /** The same in a sentence, with what holds it up. */
  detail: string;
  /** Those of its records that are stored. */
  records: { id: string; backlog?: true; step: string; attempts: number; due: string | null; error?: string }[];
  /** If it was sampled or failed, and the trace is still kept. */
  trace_id?: string;
}

export interface TraceSummary {
  trace_id: string;
  status: "ok" | "error";
  started: string;
  milliseconds: number;
  /** Its first event. */
  event: string;
  flows: string[];
}

export interface Trace extends TraceSummary {
  /** By start. Each event has one, and under that one for each step that it reached. */
  spans: Span[];
}

export interface Span {
  span_id: string;
  /** Of an event's span: that of the event which led to it, or the caller's. */
  parent_id?: string;
  flow: string;
  event: string;
  /** Absent on the span of the event itself. */
  step?: string;
  started: string;
  milliseconds: number;
  /** How many of the event's records came in and went on. */
  records_in: number;
  records_out: number;
  error?: string;
}

/** The data of each kind of server-sent event, as JSON. */
export interface TapEvents {
  /** Comes first. */
  open: { flow: string; step: string; side: "in" | "out" };
  /** `skipped` records have passed unsampled since the last one. A very large one is the start of its text, and `cut`. */
  record: { time: string; id: string; record: Json; skipped: number; cut?: true };
  /** Comes last, unless the connection breaks. */
  end: { reason: string };
}
