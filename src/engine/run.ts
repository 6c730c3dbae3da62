import type { Clock } from "../util/clock.ts";
import type { Host, LogEntry } from "../contracts/context.ts";
import { messageOf, SoharaError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { placeOf } from "../data/lineage.ts";
import type { Outcome, Progress, StepCounts } from "../contracts/outcome.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Value } from "../data/value.ts";
import type { Threads } from "./threads/block_feed.ts";
import type { Barrier } from "./chunks.ts";
import { Feeder } from "./feed.ts";
import { buildGraph } from "./graph.ts";
import type { Keeper } from "./keeper.ts";
import type { Node, RetryPolicy } from "./node.ts";
import { FailureThrottle } from "./failure_throttle.ts";
import { Pipeline } from "./pipeline.ts";

export interface RunSettings {
  registry: Registry;
  threads: Threads;
  clock: Clock;
  keeper: Keeper;
  retryPolicy?: RetryPolicy;
  dataFolder?: string;
  host?: Partial<Host>;
  /** Interrupts the run. */
  signal?: AbortSignal;
  log(entry: LogEntry): void;
  onProgress?(progress: Progress): void;
}

const DEAD_LETTERS_TOLD = 10;

/** Runs a plan until its sources end. A failure is part of the outcome, and is not thrown. */
export async function execute(plan: Plan, settings: RunSettings): Promise<Outcome> {
  const { registry, threads, clock, signal, log, keeper, retryPolicy } = settings;
  const started = performance.now();
  const controller = new AbortController();
  const interrupt = () => controller.abort(signal!.reason);
  signal?.addEventListener("abort", interrupt);
  const collected = new Map<string, Value[]>();
  const host = hostOf(settings, collected);

  let nodes: Node[] = [], pipeline: Pipeline | undefined, error: Error | undefined;
  try {
    signal?.throwIfAborted();
    nodes = await buildGraph(plan, { registry, host, retryPolicy, storage: keeper, signal: controller.signal });
    let fraction: number | undefined, told = 0;
    const onBarrier = async (barrier: Barrier) => {
      feeder.stopUnwanted();
      await keeper.onBarrier(barrier);
      for (
        const { step, provenance, error } of barrier.deadLetters.slice(0, Math.max(DEAD_LETTERS_TOLD + 1 - told, 0))
      ) {
        const message = told++ < DEAD_LETTERS_TOLD
          ? `${placeOf(provenance) ?? "a record"}: ${error?.message}`
          : "more records failed; `sohara dead-letters` lists them all";
        log({ level: "warn", flow: plan.name, step, message });
      }
      checkErrorLimit(plan, nodes, false);
      settings.onProgress?.({ read: total(nodes, "processed", isSource), fraction });
    };
    pipeline = new Pipeline(nodes, { plan, threads, clock, controller, onBarrier });
    const throttle = new FailureThrottle(nodes, () => pipeline!.flush());
    const feeder = new Feeder(pipeline, {
      plan,
      threadsFor: (source) =>
        keeper.allowsThreads?.(source) === false ? { ...threads, count: 1 } : throttle.limit(threads),
      positionOf: (id) => keeper.positionOf?.(id),
      admit: (intake) => {
        fraction = intake.progress;
        return throttle.admit(intake, (part) => keeper.admit(part));
      },
    });
    await keeper.open(pipeline);
    // A command that applies requests for a served flow leaves the timers to the server.
    if (host.mode === "run") pipeline.startTimers();
    // A step may be stuck in a write that nobody reads, and an interrupt must not wait for it.
    const feeding = keeper.feed ? feeder.feedLookups().then(() => keeper.feed!()) : feeder.feedAll();
    await Promise.race([feeding, rejectionOf(controller.signal)]);
    checkErrorLimit(plan, nodes, true);
    await keeper.finish();
    warnOfMissingFields(nodes);
  } catch (cause) {
    error = cause instanceof Error ? cause : new Error(String(cause));
  }
  const status = !error ? "succeeded" : signal?.aborted ? "interrupted" : "failed";
  signal?.removeEventListener("abort", interrupt);
  await pipeline?.close(!error);
  try {
    await keeper.close(status);
  } catch (cause) {
    log({ level: "warn", flow: plan.name, message: messageOf(cause) });
  }

  return {
    runId: keeper.runId,
    status,
    error: status === "failed" ? error : undefined,
    read: total(nodes, "processed", isSource),
    written: total(nodes, "emitted", (node) => node.step.kind === "sink" && !node.context.handlesErrors),
    failed: total(nodes, "failed"),
    deadLetters: total(nodes, "deadLetters"),
    parked: total(nodes, "parked"),
    milliseconds: performance.now() - started,
    steps: new Map(nodes.map(({ id, counts }) => [id, counts])),
    collected,
  };
}

export function hostOf(
  { clock, log, dataFolder, threads, host }: Omit<RunSettings, "keeper">,
  collected: Map<string, Value[]>,
): Host {
  const collect = (step: string, records: Value[]) => {
    if (!collected.has(step)) collected.set(step, []);
    for (const record of records) collected.get(step)!.push(record);
  };
  return { mode: "run", clock, log, collect, dataFolder, threads: threads.count, ...host };
}

/** That of a run in which no step had a turn. */
export function emptyOutcome(runId: string): Outcome {
  const counts = { read: 0, written: 0, failed: 0, deadLetters: 0, parked: 0, milliseconds: 0 };
  return { runId, status: "succeeded", ...counts, steps: new Map(), collected: new Map() };
}

/** A lookup table is not part of the input. */
function isSource({ step, outputs }: Node): boolean {
  return step.kind === "source" && !(outputs.length > 0 && outputs.every(({ role }) => role === "side"));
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

/** A share can be judged only at the end: the bad records may all come first. */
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
