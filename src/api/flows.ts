import type { StepCounts } from "../contracts/outcome.ts";
import type { Trigger, Worker } from "./triggers.ts";

export type { StepCounts };

export interface Status {
  flows: FlowStatus[];
  workers: Worker[];
  triggers: Trigger[];
  /** The servers that share the store. */
  nodes: ServerNode[];
}

export interface FlowStatus {
  name: string;
  file?: string;
  /**
   * `pending`: it needs what no worker offers. `degraded`: a broker or a destination is down, one is full, or the flow
   * fails and starts again. `standby`: another process runs it.
   */
  state: "starting" | "running" | "pending" | "degraded" | "standby" | "paused" | "stopped";
  /** Why it is pending, degraded or on standby. */
  detail?: string;
  /** Events that are stored and not yet processed. */
  backlog: number;
  /** For each trigger that reads a broker. It is absent if none does. */
  lag?: TriggerLag[];
  /** Of this process, since it started. They only grow, so two readings give a rate. */
  steps: Record<string, StepCounts>;
}

/** The messages in a broker that the flow has not committed, on all its nodes. It is measured at most once a second. */
export interface TriggerLag {
  trigger: string;
  /** Says what it reads. */
  reads: string;
  /** Their sum, and their number in each partition. */
  messages?: number;
  partitions?: Record<string, number>;
  /** Why those are not known. */
  error?: string;
}

export interface ServerNode {
  id: string;
  host: string;
  pid: number;
  started: string;
  /** It is the one that answers. */
  self: boolean;
}

export interface Metrics {
  time: string;
  /** Of the process. When it changes, the counts have begun again. */
  started: string;
  flows: FlowMetrics[];
}

export interface FlowMetrics extends Pick<FlowStatus, "name" | "state" | "detail" | "backlog" | "lag"> {
  /** Changes whenever its graph does. */
  revision: string;
  /** How many records wait at `approve` steps. */
  approvals: number;
  /** Also has the steps that an edit removed, while they have dead letters. */
  steps: Record<string, StepMetrics>;
}

export interface StepMetrics extends StepCounts {
  /** In the store now: the records that wait at the step, those in its backlog, and its dead letters. */
  waiting: number;
  backlog: number;
  dead: number;
}

export interface FlowGraph {
  name: string;
  description?: string;
  file?: string;
  revision: string;
  /** Each comes after those that feed it, back edges aside. */
  steps: {
    id: string;
    kind: "trigger" | "source" | "transform" | "control" | "sink";
    type: string;
    name?: string;
    description?: string;
    when?: string;
  }[];
  /**
   * `side` leads into a second input, `routed` carries what the step addresses to that target, `error` its failures,
   * and `back` closes a loop. `label` says in words which records take the edge, unless all do.
   */
  edges: {
    from: string;
    to: string;
    role: "main" | "side" | "routed" | "error" | "back";
    when?: string;
    label?: string;
  }[];
}

export interface Run {
  id: string;
  flow: string;
  kind: "run" | "resume" | "run-on" | "serve";
  status: "succeeded" | "failed" | "interrupted" | "running" | "killed";
  started: string;
  milliseconds: number;
  read: number;
  written: number;
  failed: number;
  deadLetters: number;
  parked: number;
  error?: string;
  steps: ({ id: string } & StepCounts)[];
}
