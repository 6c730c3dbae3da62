import { retrying } from "../engine/attempt.ts";
import type { Supervisor } from "../engine/node.ts";
import { Redelivery } from "./redelivery.ts";
import { LedgerKeeper, type RunNote } from "./run_keeper.ts";
import { Waker } from "./waker.ts";

/** A record that fails as it runs on has no input to be read from again, so it is kept as a dead letter. */
export const keepFailures: Supervisor = { attempt: retrying, retryAt: () => undefined };

/** A run that reads no source. It applies the inbox, wakes what is due, and has the sinks add the results. */
export class RunOnKeeper extends LedgerKeeper<RunNote> {
  /** A served flow's steps never end, and its checkpoint stays for the next server. */
  get #isServed(): boolean {
    return this.ledger.options.scope === "serve";
  }

  protected note(phase: RunNote["phase"]): RunNote {
    return this.#isServed ? this.ledger.checkpoint?.note as RunNote : { phase };
  }

  async feed(): Promise<void> {
    const { ledger, pipeline } = this;
    if (this.hasEnded) return;
    await new Waker(new Redelivery(ledger, pipeline, { mark: () => ledger.mark(this.note("reading")) })).drain();
    if (this.#isServed) return;
    for (const node of pipeline.nodes) if (node.step.kind === "source") await pipeline.end(node);
  }

  override async finish(): Promise<void> {
    await (this.#isServed ? this.ledger.commit(this.note("reading")) : super.finish());
  }
}
