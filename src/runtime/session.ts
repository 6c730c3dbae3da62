import { type Clock, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import type { Outcome, Progress } from "../contracts/outcome.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { recorded, type RunStart } from "./run_file.ts";
import type { Execution, RunSettings } from "./execute.ts";
import { type DataOptions, FlowData } from "./data.ts";
import { Helpers } from "../engine/threads/helpers.ts";
import { spawnThread } from "./thread.ts";

export interface SessionOptions extends DataOptions, Pick<RunSettings, "workers"> {
  registry: Registry;
  /** How many threads a large input may use, the main one included. */
  threads?: number;
  /** Interrupts the run. */
  signal?: AbortSignal;
  clock?: Clock;
  /** By default, all but debug entries go to stderr. */
  log?(entry: LogEntry): void;
  onProgress?(progress: Progress): void;
}

/** What one call to run a flow works with. */
export interface Session {
  /** For a run that starts afresh. */
  runId: string;
  data: FlowData;
  settings: RunSettings & Pick<Execution, "host">;
}

/** Less input than this is nearly done before a thread has started. */
const THREADS_PAY_FROM = 32 * 2 ** 20;

export function sessionOf(plan: Plan, options: SessionOptions): Session {
  const { registry, signal, onProgress, workers, clock = systemClock, log = logToStderr } = options;
  const count = options.threads ?? navigator.hardwareConcurrency;
  const data = new FlowData(plan, options);
  return {
    runId: newRunId(clock),
    data,
    settings: {
      registry,
      signal,
      onProgress,
      workers,
      clock,
      log,
      dataFolder: data.folder,
      threads: { count, fromBytes: options.threads ? undefined : THREADS_PAY_FROM, helpers: new Helpers(spawnThread) },
    },
  };
}

export async function withSession<T>(
  plan: Plan,
  options: SessionOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = sessionOf(plan, options);
  let realData: FlowData | undefined;
  if (plan.isDryRun) {
    const { sparingFiles } = await import("../storage/dry_run.ts");
    session.settings.databases = (await import("../sql/dry_run.ts")).dryRunDatabases();
    // The step "stdout" writes the file that the command line names.
    session.settings.outputStorage = (real, step) => step === "stdout" ? real : sparingFiles(real);
    realData = new FlowData({ ...plan, isDryRun: false }, options);
    session.settings.host = { realStore: () => realData!.open() };
  }
  try {
    return await work(session);
  } finally {
    session.settings.threads.helpers.close();
    await session.data.close();
    await realData?.close();
  }
}

/** A flow that was built in code has no history, unless it was given a data folder. Nor has a dry run. */
export function inHistory(
  plan: Plan,
  { data, settings: { clock } }: Session,
  kind: RunStart["kind"],
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  const folder = !plan.isDryRun && (plan.file !== undefined || data.isNamed) ? data.folder : undefined;
  return recorded(folder, { id: newRunId(clock), flow: plan.name, kind, startedAt: clock.now() }, work);
}

export function newRunId(clock: Clock): string {
  return `${clock.now().toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
}

export function logToStderr({ level, step, message }: LogEntry): void {
  if (level !== "debug") console.error(`${level}: ${step ? `${step}: ` : ""}${message}`);
}
