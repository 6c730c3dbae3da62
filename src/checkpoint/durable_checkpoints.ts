import type { StepContext } from "../contracts/context.ts";
import { CATEGORIES, type Stored } from "../contracts/envelope.ts";
import { awaitsEndings, type PlanStep } from "../contracts/plan.ts";
import { StepState } from "../contracts/state.ts";
import type { Step } from "../contracts/step.ts";
import type { Key, Store } from "../contracts/store.ts";
import { toBytes } from "../data/codec.ts";
import type { Barrier, Snapshot } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { typeOf } from "../stored/edits.ts";
import { FlowKeys } from "../stored/keys.ts";
import { StoredRecords } from "../stored/records.ts";
import { pack, unpack } from "../stored/stored_form.ts";
import type { Checkpoint, CheckpointStore, RunNote, StepCheckpoint } from "./checkpoint_store.ts";
import { EventTallies } from "./event_tallies.ts";
import { OutcomeLog } from "./outcome_log.ts";
import type { PartitionShare } from "./partitions/mod.ts";
import { Pending } from "./pending.ts";
import {
  readStates,
  recoverCheckpoint,
  type RecoveryOptions,
  retire,
  type StoredStates,
  workFolder,
} from "./recovery.ts";
import { UncommittedLetters } from "./uncommitted_letters.ts";

/** A transaction takes several times the memory of its records. */
const MOST_PENDING = 2000;

/** Stores each checkpoint in one transaction, which the flow's lease and its claims on partitions fence. */
export class DurableCheckpoints<Note extends RunNote = RunNote> implements CheckpointStore {
  readonly runId: string;
  readonly storedRecords: StoredRecords;
  readonly outcomes: OutcomeLog;
  /** Of a served flow in which something `awaitsEndings`. */
  readonly tallies?: EventTallies;
  /** Called after each checkpoint that parked something. */
  onParked?: (parked: readonly Stored[]) => void;
  /** Called after each checkpoint, with the logs that it added to. */
  onAppended?: (logs: Key[]) => void;
  readonly #steps: Map<string, StepCheckpoint>;
  readonly #statePrefixes = new Map<string, Key>();
  readonly #uncommitted?: UncommittedLetters;
  #pending: Pending;
  #lastNote?: object;

  private constructor(
    readonly options: RecoveryOptions,
    readonly restored: Checkpoint<Note> | undefined,
    /** Each step takes its own out. */
    private readonly states: Record<"own" | "held", StoredStates>,
    /** Of a served flow. */
    private readonly partitions?: PartitionShare,
  ) {
    this.runId = restored?.runId ?? options.runId;
    this.storedRecords = new StoredRecords(options.store, options.plan.name);
    this.outcomes = new OutcomeLog(options.store, options.plan.name);
    if (options.scope === "serve" && options.plan.steps.some(awaitsEndings)) {
      this.tallies = new EventTallies(options.plan);
    }
    if (options.scope === "run") this.#uncommitted = new UncommittedLetters(this.storedRecords, options.lease);
    this.#pending = new Pending(this.runId);
    this.#steps = new Map(restored?.steps.map((step) => [step.id, step]));
  }

  /** Reads the last checkpoint and its state. It throws if the flow has an edit that those would not survive. */
  static async recover<Note extends RunNote>(options: RecoveryOptions): Promise<DurableCheckpoints<Note>> {
    const { store, plan, scope } = options, keys = new FlowKeys(plan.name);
    const partitions = scope === "serve"
      ? await (await import("./partitions/mod.ts")).PartitionShare.recover(options)
      : undefined;
    const restored = await recoverCheckpoint<Note>(options);
    await partitions?.adoptEdit();
    const held = scope === "run-on" ? await readStates(store, keys.state("held")) : new Map();
    const states = { own: await readStates(store, keys.state(scope)), held };
    const checkpoints = new DurableCheckpoints(options, restored, states, partitions);
    await checkpoints.#uncommitted?.rollBack();
    if (options.scope === "serve" && !checkpoints.tallies) await checkpoints.#dropTallies();
    return checkpoints;
  }

  /** So many records have been set aside that they should not wait in memory for the next checkpoint that is due. */
  get isPilingUp(): boolean {
    return this.#pending.recordCount >= MOST_PENDING;
  }

  openStore(): Promise<Store> {
    return Promise.resolve(this.options.store);
  }

  stateOf({ id }: PlanStep, outlivesRun: boolean): StepState {
    const isHeld = outlivesRun && this.options.scope === "run-on";
    const states = this.states[isHeld ? "held" : "own"], stored = states.get(id);
    states.delete(id);
    this.#statePrefixes.set(id, [...this.storedRecords.keys.state(isHeld ? "held" : this.options.scope), id]);
    return new StepState(true, stored ?? (this.#steps.has(id) ? [] : undefined));
  }

  instanceOf(context: StepContext, create: (context: StepContext) => Promise<Step>): Promise<Step> | undefined {
    return this.partitions?.instanceOf(context, create);
  }

  receiptsOf({ id }: PlanStep): Key {
    return [...this.storedRecords.keys.delivered(this.options.scope), id];
  }

  folderOf({ id }: PlanStep): string | undefined {
    const folder = workFolder(this.options);
    return folder && `${folder}/step-${encodeURIComponent(id)}`;
  }

  async restore(nodes: Node[]): Promise<void> {
    const sizes = await Promise.all(CATEGORIES.map((category) => this.storedRecords.sizes(category)));
    for (const node of nodes) {
      node.storedCount = sizes.reduce((sum, byStep) => sum + (byStep.get(node.id) ?? 0), 0);
      const step = this.#steps.get(node.id);
      node.position = unpack(step?.position);
      if (!step || this.options.scope === "serve") continue;
      Object.assign(node, { counts: { ...step.counts }, hasEnded: step.hasEnded, isSatisfied: step.isSatisfied });
    }
  }

  async write(barrier: Barrier): Promise<void> {
    const { store, lease, scope, clock } = this.options, { snapshots } = barrier, pending = this.#pending;
    pending.add(barrier, clock.now());
    if (!snapshots) {
      // A checkpoint is due from `MOST_PENDING` on, so twice as many mean that its barrier is stuck behind a step.
      if (pending.deadLetters.length >= 2 * MOST_PENDING) await this.#uncommitted?.add(pending.deadLetters.splice(0));
      return;
    }
    for (const [node, snapshot] of snapshots) this.#steps.set(node.id, this.#checkpointOf(node, snapshot));
    const checkpoint = { runId: this.runId, steps: [...this.#steps.values()], note: barrier.note };
    const outcomes = scope === "serve" ? this.outcomes.entryFor(pending.outcomes) : undefined;
    await transact(store, lease, async (transaction) => {
      await this.partitions?.check(transaction);
      await outcomes?.write?.(transaction);
      await pending.write(transaction, this.storedRecords);
      await this.tallies?.write(transaction, pending, clock.now());
      this.#uncommitted?.confirm(transaction);
      for (const [{ id }, { state }] of snapshots) {
        for (const [name, bytes] of state) transaction.write([...this.#statePrefixes.get(id)!, name], bytes);
      }
      transaction.write(this.storedRecords.keys.checkpoint(scope), toBytes(checkpoint));
    }, this.onAppended);
    this.#pending = new Pending(this.runId);
    this.#lastNote = barrier.note;
    pending.committed();
    this.tallies?.committed();
    if (pending.parked.length > 0) this.onParked?.(pending.parked);
  }

  /** A served flow keeps its checkpoint for the next server. */
  async finish(nodes: Node[]): Promise<void> {
    const { scope } = this.options;
    if (scope === "serve") return;
    // A redrive has kept the state of such steps under `held` all along.
    const held = scope === "run" ? nodes.filter((node) => node.outlivesRun).map(({ id }) => id) : [];
    await retire(this.options, { runId: this.runId, steps: [], note: { ...this.#lastNote, phase: "done" } }, held);
  }

  /** An edit has removed all that awaited them, so these would no longer be kept up to date. */
  async #dropTallies(): Promise<void> {
    const { store, lease } = this.options, { tallies } = this.storedRecords.keys;
    if ((await store.list(tallies, { limit: 1 })).length === 0) return;
    await transact(store, lease, (transaction) => removeAll(store, tallies, transaction));
  }

  #checkpointOf({ id, step }: Node, { position, counts, hasEnded, isSatisfied }: Snapshot): StepCheckpoint {
    const packed = pack(position) ?? this.#steps.get(id)?.position;
    return { id, type: typeOf(step), position: packed, counts, hasEnded, isSatisfied };
  }
}
