import type { Plan, PlanStep } from "../contracts/plan.ts";
import { StepState } from "../contracts/state.ts";
import type { Store } from "../contracts/store.ts";
import type { Barrier } from "../engine/chunks.ts";
import type { Clock } from "../util/clock.ts";
import type { CheckpointStore } from "./checkpoint_store.ts";
import type { UnfencedWriter } from "./unfenced_writer.ts";

/**
 * For a run without `checkpoint`, which can't be resumed. It stores only what must outlive the run, such as dead letters,
 * and loads the store only once there is some.
 */
export class NoCheckpoints implements CheckpointStore {
  readonly storesAtOnce = true;
  #writer?: UnfencedWriter;

  constructor(
    readonly plan: Plan,
    readonly runId: string,
    readonly clock: Clock,
    readonly openStore: () => Promise<Store>,
  ) {}

  stateOf(_: PlanStep, outlivesRun: boolean): StepState | undefined {
    return outlivesRun ? new StepState(true) : undefined;
  }

  restore(): void {}

  async write(barrier: Barrier): Promise<void> {
    if (!this.#writer && barrier.deadLetters.length + barrier.parked.length + barrier.pendingWrites.length > 0) {
      const { UnfencedWriter } = await import("./unfenced_writer.ts");
      this.#writer = new UnfencedWriter(await this.openStore(), this.plan, this.runId);
    }
    await this.#writer?.write(barrier, this.clock.now());
  }

  finish(): void {}

  async close(succeeded: boolean): Promise<void> {
    await this.#writer?.close(succeeded);
  }
}
