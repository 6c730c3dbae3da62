import type { Outcome } from "../contracts/outcome.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import { StepState } from "../contracts/state.ts";
import type { Store } from "../contracts/store.ts";
import type { LooseEnds } from "../checkpoint/loose_ends.ts";
import type { Barrier, Intake } from "../engine/chunks.ts";
import type { Keeper } from "../engine/keeper.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import type { FlowData } from "./data.ts";

/** For a run without `checkpoint`. It loads the store only once a step has something to put there. */
export class PlainKeeper implements Keeper {
  #pipeline!: Pipeline;
  #looseEnds?: LooseEnds;

  constructor(readonly plan: Plan, readonly runId: string, readonly data: FlowData) {}

  openStore(): Promise<Store> {
    return this.data.open();
  }

  stateOf(_: PlanStep, outlivesRun: boolean): StepState {
    return new StepState(outlivesRun);
  }

  open(pipeline: Pipeline): Promise<void> {
    return (this.#pipeline = pipeline).open();
  }

  admit(intake: Intake): Promise<void> {
    return this.#pipeline.admit(intake);
  }

  async onBarrier(barrier: Barrier): Promise<void> {
    if (barrier.deadLetters.length + barrier.parked.length + barrier.pendingWrites.length === 0) return;
    this.#looseEnds ??= new (await import("../checkpoint/loose_ends.ts")).LooseEnds(
      await this.data.open(),
      this.plan,
      this.runId,
    );
    await this.#looseEnds.add(barrier, this.#pipeline.options.clock.now());
  }

  async finish(): Promise<void> {
    await this.#looseEnds?.finish(this.#pipeline.nodes);
    await this.#pipeline.finish();
  }

  async close(status: Outcome["status"]): Promise<void> {
    await this.#looseEnds?.close(status === "succeeded");
  }
}
