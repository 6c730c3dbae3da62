import type { Value } from "../data/value.ts";

/** What became of the records that reached one step. */
export interface StepCounts {
  /** Records that came in; for a source, rows read. */
  processed: number;
  /** Records that went on, or that a sink wrote. */
  emitted: number;
  filtered: number;
  failed: number;
  /** Of the failed records, those that became dead letters. */
  deadLetters: number;
  /** Records that the step parked. */
  parked: number;
  /** Time spent in the step, summed over threads. */
  milliseconds: number;
}

export interface Progress {
  /** Rows read by all sources. */
  read: number;
  /** From 0 to 1, where the size of the input is known. */
  fraction?: number;
}

/** The most characters of an outcome's error that are kept. It may quote a record, which may take megabytes. */
export const LONGEST_ERROR = 2000;

/** How a run ended. A failed run has one too. */
export interface Outcome {
  runId: string;
  status: "succeeded" | "failed" | "interrupted";
  /** Why it failed. Secrets are masked in its message. */
  error?: Error;
  read: number;
  /** Records written by sinks other than error sinks. */
  written: number;
  failed: number;
  /** Of the failed records, those that were kept in the store. */
  deadLetters: number;
  /** Records that now wait in the store for a decision, a signal or a time. */
  parked: number;
  milliseconds: number;
  /** By step id, in the plan's order. */
  steps: Map<string, StepCounts>;
  /** The records of each `collect` sink. */
  collected: Map<string, Value[]>;
}
