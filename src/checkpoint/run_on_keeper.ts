import { retrying } from "../engine/attempt.ts";
import type { RetryPolicy } from "../engine/node.ts";
import { Redelivery } from "../stored/redelivery.ts";
import { LedgerKeeper, type RunNote } from "./run_keeper.ts";
import { RedeliveryScheduler } from "../stored/scheduler.ts";

/** A record that fails as it runs on has no input to be read from again, so it is kept as a dead letter. */
export const keepFailures: RetryPolicy = { attempt: retrying, retryAt: () => undefined };

/** A run that reads no source. It applies the inbox, wakes what is due, and has the sinks add the results. */
export class RunOnKeeper extends LedgerKeeper<RunNote> {
  /** A served flow's steps never end, and its checkpoint stays for the next server. */
  get #isServed(): boolean {
    return this.coordinator.options.scope === "serve";
  }

  protected note(phase: RunNote["phase"]): RunNote {
    return this.#isServed ? this.coordinator.checkpoint?.note as RunNote : { phase };
  }

  async feed(): Promise<void> {
    const { coordinator, pipeline } = this;
    if (this.hasEnded) return;
    await new RedeliveryScheduler(
      new Redelivery(coordinator, pipeline, { barrier: () => coordinator.barrier(this.note("reading")) }),
    ).drain();
    if (this.#isServed) return;
    for (const node of pipeline.nodes) if (node.step.kind === "source") await pipeline.end(node);
  }

  override async finish(): Promise<void> {
    await (this.#isServed ? this.coordinator.commit(this.note("reading")) : super.finish());
  }
}
