import type { Clock } from "../util/clock.ts";
import type { Provenance } from "../data/lineage.ts";
import type { Databases } from "./database.ts";
import type { Functions } from "./functions.ts";
import type { OptionFields } from "./options.ts";
import type { StepStore } from "./transaction.ts";
import type { Plan, PlanEdge, PlanStep } from "./plan.ts";
import type { FileStorage } from "./storage.ts";
import type { Store } from "./store.ts";
import type { StepState } from "./state.ts";
import type { Fields, Value } from "../data/value.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = typeof LOG_LEVELS[number];

export interface LogEntry {
  level: LogLevel;
  flow: string;
  step?: string;
  /** Secrets are already masked. */
  message: string;
  /** What the message says, for programs. */
  details?: Record<string, string | number | boolean>;
}

/** What an expression can read besides the record. */
export interface Scope {
  vars: Fields;
  env: ReadonlyMap<string, string>;
  clock: Clock;
  /** Only in a step that declares `state:`. */
  state?: StepState;
}

/** What the program around a flow provides. */
export interface Host {
  /** Where people reach the server's pages, such as `https://flows.example.com`, with no slash at the end. */
  baseUrl?: string;
  /** Where the store and its tokens are or will be, which scripts must not reach. */
  dataFolder?: string;
  /** How many threads heavy work may use, the main one included. */
  threads?: number;
  /** That of the events at hand, for a record that a step made and that so has none of its own. */
  readonly cause: Pick<Provenance, "hops" | "trace">;
  /** Answers whoever waits for the record's event, if anyone does, once a checkpoint covers the record. */
  reply(provenance: Provenance, reply: unknown): void;
  /** Blanks out the secrets of every flow in this process. */
  readonly mask: (text: string) => string;
  /** What `call` steps and conditions call. */
  functions?: Functions;
  /** Takes the place of the real databases. A dry run sets it. */
  databases?: Databases;
  /** Gives what a sink writes to in place of the real storage. A dry run sets it. */
  outputStorage?(real: FileStorage, step: string): FileStorage;
  /** Opens the real store, for what must outlast a dry run, whose own is in memory. A dry run sets it. */
  realStore?(): Promise<Store>;
  clock: Clock;
  log(entry: LogEntry): void;
  /** Receives the records of `collect` sinks. */
  collect(step: string, records: Value[]): void;
}

/** All that a step may know of its surroundings. */
export interface StepContext {
  plan: Pick<Plan, "name" | "version" | "folder" | "env" | "steps" | "edges" | "checkpoint" | "isDryRun">;
  step: PlanStep;
  /** The options of the step's type. A trigger's are not known here. */
  declared?: OptionFields;
  /** The edges that lead into the step. */
  inputs: readonly PlanEdge[];
  /** A failed record ends the run. The step's `onError` does not tell, as a server and a redrive outlive every failure. */
  isStrict: boolean;
  /** The step only ever gets failures, so as a sink it is to be written even if the run fails. */
  handlesErrors: boolean;
  /** How many of the step's records, counted from the first, can have any effect. It is not known on other threads. */
  mostWanted: number;
  /** For a source: those of these columns that can have any effect, or `undefined` if that may be all. */
  wantedColumns?(columns: readonly string[]): Promise<ReadonlySet<string> | undefined>;
  /** Tells this run from others, and stays the same when it is resumed. */
  runId: string;
  scope: Scope;
  state: StepState;
  store: StepStore;
  /**
   * Where there are checkpoints: a folder for files that the state refers to, such as a sort's spilled runs. The step makes
   * it when needed, and syncs its files in `save`. It lasts until the run has finished or is given up.
   */
  folder?: string;
  host: Host;
  /** Aborts when the run fails or is interrupted. */
  signal: AbortSignal;
  log(level: LogLevel, message: string, details?: LogEntry["details"]): void;
}
