import { toBytes } from "../core/codec.ts";
import { unlessMissing } from "../core/paths.ts";
import type { PlanStep } from "../core/plan.ts";
import type { StepState } from "../core/state.ts";
import { type Key, pagesOf, type Store } from "../core/store.ts";
import type { Value } from "../core/value.ts";
import type { Intake, Mark } from "../engine/chunks.ts";
import type { Keeper } from "../engine/keeper.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { removeAll, transact } from "./draft.ts";
import { FlowKeys } from "./keys.ts";
import { type Checkpoint, type Ledger, type LedgerOptions, workFolder } from "./ledger.ts";
import { Shelves } from "./shelves.ts";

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

  constructor(readonly ledger: Ledger<Note>) {}

  get runId(): string {
    return this.ledger.runId;
  }

  /** Only the publishing is left. */
  protected get hasEnded(): boolean {
    return this.ledger.checkpoint?.note?.phase === "ended";
  }

  protected abstract note(phase: RunNote["phase"]): Note;

  openStore(): Promise<Store> {
    return this.ledger.openStore();
  }

  stateOf(step: PlanStep, outlivesRun: boolean): StepState {
    return this.ledger.stateOf(step, outlivesRun);
  }

  receiptsOf(step: PlanStep): Key {
    return this.ledger.receiptsOf(step);
  }

  folderOf(step: PlanStep): string | undefined {
    return this.ledger.folderOf(step);
  }

  positionOf(id: string): Value | undefined {
    return this.ledger.positionOf(id);
  }

  open(pipeline: Pipeline): Promise<void> {
    return this.ledger.open(this.pipeline = pipeline, this.note(this.hasEnded ? "ended" : "reading"));
  }

  admit(intake: Intake): Promise<void> {
    return this.pipeline.admit(intake);
  }

  onMark(mark: Mark): Promise<void> {
    return this.ledger.onMark(mark);
  }

  async finish(): Promise<void> {
    await this.ledger.commit(this.note("ended"));
    await this.pipeline.finish();
    const { options } = this.ledger;
    const held = options.scope === "run-on" ? [] : this.pipeline.nodes.filter((node) => node.outlivesRun);
    await retire(options, { runId: this.runId, steps: [], note: this.note("done") }, held.map(({ id }) => id));
  }

  /** A run that failed keeps its state too, to be resumed. */
  close(): void {}
}

/** Removes the records that an unfinished run has set aside, as the run that takes its place will do so again. */
export async function abandon({ store, lease, plan, scope }: LedgerOptions, last: Checkpoint<RunNote>): Promise<void> {
  const shelves = new Shelves(store, plan.name), abandoned = { ...last, note: { ...last.note, phase: "abandoned" } };
  await store.commit({ lease, writes: [{ key: shelves.keys.checkpoint(scope), value: toBytes(abandoned) }] });
  for (const shelf of ["parked", "dead"] as const) await shelves.discardRun(shelf, last.runId);
}

/** Forgets a run's state and files, and leaves `last` as its checkpoint. The state of the `held` steps is kept apart. */
export async function retire(options: LedgerOptions, last: Checkpoint | undefined, held: string[] = []): Promise<void> {
  const { store, lease, plan, scope, folder } = options, keys = new FlowKeys(plan.name);
  await transact(store, lease, async (draft) => {
    for (const step of held) {
      for await (const page of pagesOf(store, [...keys.state(scope), step])) {
        for (const { key, value } of page) draft.write([...keys.state("held"), step, key.at(-1)!], value);
      }
    }
    for (const prefix of [keys.state(scope), keys.delivered(scope)]) await removeAll(store, prefix, draft);
    draft.write(keys.checkpoint(scope), last ? toBytes(last) : null);
  });
  if (folder) unlessMissing(() => Deno.removeSync(workFolder(folder, plan.name, scope), { recursive: true }));
}
