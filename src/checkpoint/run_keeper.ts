import { toBytes } from "../data/codec.ts";
import { unlessMissing } from "../util/paths.ts";
import type { PlanStep } from "../contracts/plan.ts";
import type { StepState } from "../contracts/state.ts";
import { type Key, pagesOf, type Store } from "../contracts/store.ts";
import type { Value } from "../data/value.ts";
import type { Barrier, Intake } from "../engine/chunks.ts";
import type { Keeper } from "../engine/keeper.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { FlowKeys } from "../stored/keys.ts";
import { type Checkpoint, type CheckpointCoordinator, type CoordinatorOptions, workFolder } from "./coordinator.ts";
import { StoredRecords } from "../stored/records.ts";

export interface RunNote {
  /**
   * - `ended`: every record is through, and only the publishing is left.
   * - `done`: that is over too.
   * - `abandoned`: what the run stored is being removed, so it can't be resumed.
   */
  phase: "reading" | "ended" | "done" | "abandoned";
}

/** Takes a run whose work is committed through its end: once it has `ended`, publishing can be done again until it works. */
export abstract class LedgerKeeper<Note extends RunNote> implements Keeper {
  protected pipeline!: Pipeline;

  constructor(readonly coordinator: CheckpointCoordinator<Note>) {}

  get runId(): string {
    return this.coordinator.runId;
  }

  /** Only the publishing is left. */
  protected get hasEnded(): boolean {
    return this.coordinator.checkpoint?.note?.phase === "ended";
  }

  protected abstract note(phase: RunNote["phase"]): Note;

  openStore(): Promise<Store> {
    return this.coordinator.openStore();
  }

  stateOf(step: PlanStep, outlivesRun: boolean): StepState {
    return this.coordinator.stateOf(step, outlivesRun);
  }

  receiptsOf(step: PlanStep): Key {
    return this.coordinator.receiptsOf(step);
  }

  folderOf(step: PlanStep): string | undefined {
    return this.coordinator.folderOf(step);
  }

  positionOf(id: string): Value | undefined {
    return this.coordinator.positionOf(id);
  }

  open(pipeline: Pipeline): Promise<void> {
    return this.coordinator.open(this.pipeline = pipeline, this.note(this.hasEnded ? "ended" : "reading"));
  }

  admit(intake: Intake): Promise<void> {
    return this.pipeline.admit(intake);
  }

  onBarrier(barrier: Barrier): Promise<void> {
    return this.coordinator.onBarrier(barrier);
  }

  async finish(): Promise<void> {
    await this.coordinator.commit(this.note("ended"));
    await this.pipeline.finish();
    const { options } = this.coordinator;
    const held = options.scope === "run-on" ? [] : this.pipeline.nodes.filter((node) => node.outlivesRun);
    await retire(options, { runId: this.runId, steps: [], note: this.note("done") }, held.map(({ id }) => id));
  }

  /** A run that failed keeps its state too, to be resumed. */
  close(): void {}
}

/** Removes the records that an unfinished run has set aside, as the run that takes its place will do so again. */
export async function abandon(
  { store, lease, plan, scope }: CoordinatorOptions,
  last: Checkpoint<RunNote>,
): Promise<void> {
  const storedRecords = new StoredRecords(store, plan.name),
    abandoned = { ...last, note: { ...last.note, phase: "abandoned" } };
  await store.commit({ lease, writes: [{ key: storedRecords.keys.checkpoint(scope), value: toBytes(abandoned) }] });
  for (const category of ["parked", "dead"] as const) await storedRecords.discardRun(category, last.runId);
}

/** Forgets a run's state and files, and leaves `last` as its checkpoint. The state of the `held` steps is kept apart. */
export async function retire(
  options: CoordinatorOptions,
  last: Checkpoint | undefined,
  held: string[] = [],
): Promise<void> {
  const { store, lease, plan, scope, folder } = options, keys = new FlowKeys(plan.name);
  await transact(store, lease, async (transaction) => {
    for (const step of held) {
      for await (const page of pagesOf(store, [...keys.state(scope), step])) {
        for (const { key, value } of page) transaction.write([...keys.state("held"), step, key.at(-1)!], value);
      }
    }
    for (const prefix of [keys.state(scope), keys.delivered(scope)]) await removeAll(store, prefix, transaction);
    transaction.write(keys.checkpoint(scope), last ? toBytes(last) : null);
  });
  if (folder) unlessMissing(() => Deno.removeSync(workFolder(folder, plan.name, scope), { recursive: true }));
}
