import { type Clock, systemClock } from "../core/clock.ts";
import type { LogEntry } from "../core/context.ts";
import type { Outcome, Progress } from "../core/outcome.ts";
import type { Plan } from "../core/plan.ts";
import type { Registry } from "../core/registry.ts";
import { execute } from "../engine/run.ts";
import { spawnLane } from "./thread.ts";

export interface RunOptions {
  registry: Registry;
  /** How many threads a large input may use, the main one included. */
  threads?: number;
  /** Interrupts the run. */
  signal?: AbortSignal;
  clock?: Clock;
  /** By default, entries go to stderr. */
  log?(entry: LogEntry): void;
  onProgress?(progress: Progress): void;
}

/** Reading and writing stay on one thread, which more helpers would outrun, and each helper takes memory. */
const MOST_THREADS_BY_DEFAULT = 4;

/** Runs a plan until its sources end. A failure is part of the outcome, and is not thrown. */
export function runPlan(plan: Plan, options: RunOptions): Promise<Outcome> {
  const count = options.threads ?? Math.min(navigator.hardwareConcurrency, MOST_THREADS_BY_DEFAULT);
  return execute(plan, {
    ...options,
    threads: { count, spawn: spawnLane },
    clock: options.clock ?? systemClock,
    log: options.log ?? (({ level, step, message }) => console.error(`${level}: ${step ? `${step}: ` : ""}${message}`)),
  });
}
