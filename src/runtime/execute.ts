import type { CheckpointStore } from "../checkpoint/checkpoint_store.ts";
import { CheckpointCoordinator } from "../checkpoint/coordinator.ts";
import type { CheckpointSchedule } from "../checkpoint/schedule.ts";
import type { Host, LogEntry } from "../contracts/context.ts";
import type { Functions } from "../contracts/functions.ts";
import type { Outcome, Progress, StepCounts } from "../contracts/outcome.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { show } from "../data/json_write.ts";
import { placeOf } from "../data/lineage.ts";
import type { Value } from "../data/value.ts";
import type { Barrier, Intake } from "../engine/chunks.ts";
import { FailureThrottle } from "../engine/failure_throttle.ts";
import { Feeder } from "../engine/feed.ts";
import { defaultHost } from "../engine/host.ts";
import type { Mode, Node, RetryPolicy } from "../engine/node.ts";
import type { Threads } from "../engine/threads/pool.ts";
import type { Clock } from "../util/clock.ts";
import { SoharaError } from "../util/errors.ts";

export interface RunSettings {
  registry: Registry;
  threads: Threads;
  clock: Clock;
  dataFolder?: string;
  databases?: Host["databases"];
  outputStorage?: Host["outputStorage"];
  /** The functions of a running server's workers, if there is one. */
  workers?(): Promise<Functions | undefined>;
  /** Interrupts the run. */
  signal?: AbortSignal;
  log(entry: LogEntry): void;
  onProgress?(progress: Progress): void;
}

export interface Execution extends RunSettings {
  mode: Mode;
  checkpoints: CheckpointStore;
  /** Asks for checkpoints between the first and the last. */
  schedule?: CheckpointSchedule;
  /** Sends records in place of the sources. Lookup tables are read before. */
  feed?(coordinator: CheckpointCoordinator): Promise<void>;
  retryPolicy?: RetryPolicy;
  host?: Partial<Host>;
}

const DEAD_LETTERS_LOGGED = 10;

/** Runs a plan until its input ends. A failure is part of the outcome, and is not thrown. */
export async function execute(plan: Plan, execution: Execution): Promise<Outcome> {
  const { signal, schedule, feed, mode } = execution, started = performance.now();
  const controller = new AbortController(), interrupt = () => controller.abort(signal!.reason);
  signal?.addEventListener("abort", interrupt);
  const collected = new Map<string, Value[]>(), warnOfDeadLetters = deadLetterWarner(plan, execution);
  let coordinator: CheckpointCoordinator | undefined, nodes: Node[] = [], error: Error | undefined;
  // A run that fails never stores the dead letters that no barrier has brought to the store.
  const deadLetters = { gathered: 0, stored: 0 };
  try {
    signal?.throwIfAborted();
    coordinator = await CheckpointCoordinator.create(plan, {
      ...execution,
      controller,
      host: hostOf(plan, execution, collected),
      isResumable: schedule?.isResumable,
      progress: schedule && (() => schedule.progress()),
      onBarrier(barrier) {
        feeder.stopUnwanted();
        deadLetters.gathered += barrier.deadLetters.length;
        if (barrier.snapshots || execution.checkpoints.storesAtOnce) deadLetters.stored = deadLetters.gathered;
        warnOfDeadLetters(barrier);
        checkErrorLimit(plan, nodes, false);
        execution.onProgress?.({ read: total(nodes, "processed", isSource), fraction: feeder.fraction });
      },
    });
    const { pipeline } = coordinator, feeder = feederOf(coordinator, execution);
    nodes = pipeline.nodes;
    await coordinator.open();
    deadLetters.stored = deadLetters.gathered = total(nodes, "deadLetters");
    // A run that had ended reads nothing more, even if the flow has gained a source since.
    if (!coordinator.hasEnded) {
      schedule?.start(coordinator);
      // A command that applies requests for a served flow leaves the timers to the server.
      if (mode !== "serve") pipeline.startTimers();
      const feeding = feed ? feeder.feedLookups().then(() => feed(coordinator!)) : feeder.feedAll();
      // A step may be stuck in a write that nobody reads, and an interrupt must not wait for it.
      await Promise.race([feeding, rejectionOf(controller.signal)]).finally(() => schedule?.stop());
    }
    checkErrorLimit(plan, nodes, true);
    await coordinator.finish();
    warnOfMissingFields(nodes);
  } catch (cause) {
    error = cause instanceof Error ? cause : new Error(String(cause));
  }
  const status = !error ? "succeeded" : signal?.aborted ? "interrupted" : "failed";
  signal?.removeEventListener("abort", interrupt);
  await coordinator?.close(!error);

  return {
    runId: execution.checkpoints.runId,
    status,
    error: status === "failed" ? error : undefined,
    read: total(nodes, "processed", isSource),
    written: total(nodes, "emitted", ({ emitsAs }) => emitsAs === "written"),
    failed: total(nodes, "failed"),
    deadLetters: error ? deadLetters.stored : total(nodes, "deadLetters"),
    parked: total(nodes, "parked"),
    milliseconds: performance.now() - started,
    steps: new Map(nodes.map(({ id, counts }) => [id, counts])),
    collected,
  };
}

function hostOf(
  plan: Plan,
  { clock, log, dataFolder, databases, outputStorage, threads, workers, host }: Execution,
  collected: Map<string, Value[]>,
): Host {
  const collect = (step: string, records: Value[]) => {
    const all = collected.getOrInsert(step, []);
    for (const record of records) all.push(record);
  };
  return {
    ...defaultHost(plan),
    clock,
    log,
    collect,
    dataFolder,
    databases,
    outputStorage,
    threads: threads.count,
    functions: {
      open: async (name, context) => (await import("./functions.ts")).openForRun(name, context, plan.folder, workers),
    },
    ...host,
  };
}

function feederOf(coordinator: CheckpointCoordinator, { threads, schedule }: Execution): Feeder {
  const { pipeline } = coordinator;
  const throttle = new FailureThrottle(pipeline.nodes, () => pipeline.flush());
  const admit = (intake: Intake) => (schedule ?? pipeline).admit(intake);
  return new Feeder(pipeline, {
    threadsFor: (source) =>
      schedule?.allowsThreads(source) === false ? { ...threads, count: 1 } : throttle.limit(threads),
    admit: (intake) => throttle.admit(intake, admit),
    onEndless: (source) => coordinator.expectNoEnd(source),
  });
}

/** Logs the first few dead letters of a run. */
function deadLetterWarner({ name: flow }: Plan, { log }: RunSettings): (barrier: Barrier) => void {
  let told = 0;
  return ({ deadLetters }) => {
    for (const { step, provenance, error } of deadLetters.slice(0, Math.max(DEAD_LETTERS_LOGGED + 1 - told, 0))) {
      const message = told++ < DEAD_LETTERS_LOGGED
        ? `${placeOf(provenance) ?? "a record"}: ${error?.message}`
        : "more records failed; `sohara dead-letters` lists them all";
      log({ level: "warn", flow, step, message });
    }
  };
}

/** That of a run in which no step was called. */
export function emptyOutcome(runId: string): Outcome {
  const counts = { read: 0, written: 0, failed: 0, deadLetters: 0, parked: 0, milliseconds: 0 };
  return { runId, status: "succeeded", ...counts, steps: new Map(), collected: new Map() };
}

function isSource({ emitsAs }: Node): boolean {
  return emitsAs === "read";
}

function total(nodes: Node[], key: keyof StepCounts, among: (node: Node) => boolean = () => true): number {
  return nodes.reduce((sum, node) => among(node) ? sum + node.counts[key] : sum, 0);
}

function rejectionOf(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
}

/** A percentage can be judged only at the end: the bad records may all come first. */
function checkErrorLimit({ maxErrors }: Plan, nodes: Node[], isAtEnd: boolean): void {
  if (!maxErrors) return;
  const failed = total(nodes, "failed"), read = total(nodes, "processed", isSource);
  const isOver = "count" in maxErrors ? failed > maxErrors.count : isAtEnd && 100 * failed > maxErrors.percent * read;
  if (!isOver) return;
  const limit = "count" in maxErrors ? maxErrors.count : `${maxErrors.percent}%`;
  throw new SoharaError(`${failed} of ${read} records failed, which is more than \`max_errors\` (${limit}) allows`);
}

function warnOfMissingFields(nodes: Node[]): void {
  for (const { fieldsRead, counts, context } of nodes) {
    for (const [field, wasPresent] of fieldsRead) {
      if (!wasPresent && counts.processed > 0) {
        context.log("warn", `no record had the field ${show(field)}; check its spelling`);
      }
    }
  }
}
