import type { Clock } from "../../util/clock.ts";
import type { Outcome, StepCounts } from "../../contracts/outcome.ts";
import { recorded, recordOf, type RunRecord, type RunStart } from "../../runtime/run_file.ts";
import { emptyCounts, type Node } from "../../engine/node.ts";
import { newRunId } from "../../runtime/session.ts";

/** A flow's counts for as long as this process serves it, which the history shows as one run. */
export class FlowTotals {
  /** The counts of the consumers that have ended. */
  readonly #earlier = new Map<string, StepCounts>();
  readonly #roles = new Map<string, "reads" | "writes" | undefined>();
  readonly #ended = Promise.withResolvers<Outcome>();
  #nodes = new Map<string, Node>();
  #run?: { start: RunStart; written: Promise<unknown> };

  constructor(readonly flow: string, readonly clock: Clock, readonly folder: string | undefined) {}

  /** Adds up the counts of the previous consumer's steps, and continues with these. */
  count(nodes: readonly Node[]): void {
    for (const id of this.#nodes.keys()) this.#earlier.set(id, this.of(id));
    this.#nodes = new Map(nodes.map((node) => [node.id, node]));
    for (const { id, step: { kind }, context: { handlesErrors } } of nodes) {
      this.#roles.set(id, kind === "source" ? "reads" : kind === "sink" && !handlesErrors ? "writes" : undefined);
    }
    if (this.#run) return;
    const start: RunStart = { id: newRunId(this.clock), flow: this.flow, kind: "serve", startedAt: this.clock.now() };
    this.#run = { start, written: recorded(this.folder, start, () => this.#ended.promise) };
  }

  of(step: string): StepCounts {
    const sum = { ...this.#earlier.get(step) ?? emptyCounts() }, counts = this.#nodes.get(step)?.counts;
    if (counts) { for (const name of Object.keys(sum) as (keyof StepCounts)[]) sum[name] += counts[name]; }
    return sum;
  }

  /** The run so far. The history learns its counts only when it ends. */
  get run(): RunRecord | undefined {
    return this.#run && { ...recordOf(this.#run.start, this.#outcome(this.#run.start)), status: "running" };
  }

  async close(): Promise<void> {
    if (this.#run) this.#ended.resolve(this.#outcome(this.#run.start));
    await this.#run?.written;
  }

  #outcome({ id, startedAt }: RunStart): Outcome {
    const steps = new Map(Array.from(this.#roles.keys(), (step) => [step, this.of(step)]));
    const sum = (name: keyof StepCounts, role?: string) =>
      steps.entries().reduce(
        (sum, [step, counts]) => !role || this.#roles.get(step) === role ? sum + counts[name] : sum,
        0,
      );
    return {
      runId: id,
      status: "succeeded",
      read: sum("processed", "reads"),
      written: sum("emitted", "writes"),
      failed: sum("failed"),
      deadLetters: sum("deadLetters"),
      parked: sum("parked"),
      milliseconds: this.clock.now() - startedAt,
      steps,
      collected: new Map(),
    };
  }
}
