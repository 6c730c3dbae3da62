import type { Json, JsonSchema } from "./common.ts";

/** One process of a worker outside the server. */
export interface WorkerConnection {
  /** Such as `scorer#3`. */
  id: string;
  since: string;
  /** `busy`: it has missed a heartbeat. */
  state: "ready" | "busy";
}

/** The counts are of this node, since it started. */
export interface FunctionStatus {
  name: string;
  description?: string;
  /** `pending`: a flow names it, and no worker offers it. */
  state: "ready" | "pending";
  /** `http`: `sohara.yaml` declares it. */
  kind: "worker" | "http";
  /** The ids of the connections that offer it. */
  workers: string[];
  /** The flows that name it. */
  flows: string[];
  input?: JsonSchema | boolean;
  output?: JsonSchema | boolean;
  calls: number;
  /** Those that were answered or failed. */
  records: number;
  /** Records that failed. */
  errors: number;
  /** Records a second, lately. */
  rate: number;
  /** The time that all its calls took. */
  seconds: number;
  /** Calls that are unanswered, and records that wait in memory for a worker to have room. */
  running: number;
  queued: number;
  lastError?: { at: string; message: string };
}

/** What a function made of one record. */
export type Called = { result: Json } | { error: string; retry: boolean };

/** What it made of many. The result of a record that failed is `null`. */
export interface CalledMany {
  results: Json[];
  failures: { index: number; message: string; class: "data" | "io" | "timeout"; final: boolean }[];
}
