import { fromBytes, toBytes } from "../data/codec.ts";
import type { Host } from "../contracts/context.ts";
import { CATEGORIES, stamped, type Stored } from "../contracts/envelope.ts";
import type { StepCounts } from "../contracts/outcome.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { BLOB, StepState } from "../contracts/state.ts";
import { type Key, type Lease, pagesOf, type Store } from "../contracts/store.ts";
import type { Value } from "../data/value.ts";
import { Barrier, type Snapshot } from "../engine/chunks.ts";
import type { Storage } from "../engine/graph.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { adoptEdit, deadLettersOfRemoved, type RemovedStep, typeOf } from "../stored/edits.ts";
import { FlowKeys, type Scope } from "../stored/keys.ts";
import { OutcomeLog } from "./outcome_log.ts";
import { Pending } from "./pending.ts";
import { StoredRecords } from "../stored/records.ts";
import { pack, unpack } from "../stored/stored_form.ts";
import { UncommittedLetters } from "./uncommitted_letters.ts";

/** How far a flow had come at its last commit. The steps' state is stored entry by entry beside it. */
export interface Checkpoint<Note = unknown> {
  runId: string;
  steps: StepCheckpoint[];
  /** Whatever else the driver of the ledger needs in order to carry on. */
  note?: Note;
}

export interface StepCheckpoint {
  id: string;
  /** `kind type`. A step that an edit gave another type starts afresh. */
  type: string;
  /** Packed. */
  position?: string;
  counts: StepCounts;
  hasEnded: boolean;
  isSatisfied: boolean;
}

export interface CoordinatorOptions extends Pick<Host, "clock" | "log"> {
  registry: Registry;
  store: Store;
  /** From `store.acquire(new FlowKeys(name).lease)`. Every commit is fenced by it. */
  lease: Lease | undefined;
  plan: Plan;
  scope: Scope;
  /** For a flow that has no checkpoint yet. */
  runId: string;
  /** The data folder. */
  folder?: string;
}

/** A commit takes several times the memory of its records. */
const MOST_PENDING = 2000;

export async function readCheckpoint<Note>(
  store: Store,
  flow: string,
  scope: Scope,
): Promise<Checkpoint<Note> | undefined> {
  const entry = await store.get(new FlowKeys(flow).checkpoint(scope));
  return entry && fromBytes(entry.value);
}

/** Where the steps of a flow keep files that their state refers to. */
export function workFolder(folder: string, flow: string, scope: Scope): string {
  return `${folder}/work/${scope}-${encodeURIComponent(flow)}`;
}

/**
 * The one commit, and the recovery that mirrors it. A commit is a barrier that has every step save and sync as it passes.
 * When it leaves the line, one changeset stores all that it covers: positions, state, parked records, dead letters and
 * outgoing writes. So the store always describes one cut through the flow, and recovery starts from that cut.
 *
 * To drive it: `recover`, build the graph with it as `storage`, give the pipeline its `onBarrier`, `open`, then send
 * barriers made by `barrier()`. If a commit fails, so does the pipeline, and the way on is to recover again.
 */
export class CheckpointCoordinator<Note = unknown> implements Storage {
  readonly runId: string;
  readonly storedRecords: StoredRecords;
  readonly outcomes: OutcomeLog;
  /** Called after each commit that parked something. */
  onParked?: (parked: readonly Stored[]) => void;
  /** Called after each commit, with the logs that it added to. */
  onAppended?: (logs: Key[]) => void;
  readonly #steps: Map<string, StepCheckpoint>;
  readonly #statePrefixes = new Map<string, Key>();
  readonly #notes = new WeakMap<Barrier, Note | undefined>();
  readonly #uncommitted?: UncommittedLetters;
  #pending: Pending;
  #pipeline?: Pipeline;

  private constructor(
    readonly options: CoordinatorOptions,
    readonly checkpoint: Checkpoint<Note> | undefined,
    /** Entries by step, until each step has taken its own. */
    private readonly states: Record<"own" | "held", Map<string, [string, Uint8Array][]>>,
  ) {
    this.runId = checkpoint?.runId ?? options.runId;
    this.storedRecords = new StoredRecords(options.store, options.plan.name);
    this.outcomes = new OutcomeLog(options.store, options.plan.name);
    if (options.scope === "run") this.#uncommitted = new UncommittedLetters(this.storedRecords, options.lease);
    this.#pending = new Pending(this.runId);
    this.#steps = new Map(checkpoint?.steps.map((step) => [step.id, step]));
  }

  /**
   * Reads the last commit, unless an edit stands in the way, and forgets the steps that an edit has removed or given another type. A source that is
   * missing keeps its position, since a trigger may only be switched off.
   */
  static async recover<Note>(options: CoordinatorOptions): Promise<CheckpointCoordinator<Note>> {
    const { store, lease, plan, scope } = options, keys = new FlowKeys(plan.name);
    const before = await adoptEdit(store, lease, plan);
    const checkpoint = await readCheckpoint<Note>(store, plan.name, scope) ??
      (scope === "serve" ? await firstCheckpoint<Note>(options) : undefined);
    const types = new Map(plan.steps.map((step) => [step.id, typeOf(step)]));
    const gone =
      checkpoint?.steps.filter(({ id, type }) =>
        types.get(id) !== type && (types.has(id) || !type.startsWith("source "))
      ) ?? [];
    if (checkpoint && gone.length > 0) {
      checkpoint.steps = checkpoint.steps.filter((step) => !gone.includes(step));
      await forgetSteps(
        options,
        gone.map((step) => ({ ...before.find(({ id }) => id === step.id), ...step })),
        checkpoint,
      );
    }
    const held = scope === "run-on" ? await readStates(store, keys.state("held")) : new Map();
    const coordinator = new CheckpointCoordinator(options, checkpoint, {
      own: await readStates(store, keys.state(scope)),
      held,
    });
    await coordinator.#uncommitted?.rollBack();
    return coordinator;
  }

  /** So many records have been set aside that they should not wait in memory for the next commit that is due. */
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
    return new StepState(true, stored);
  }

  receiptsOf({ id }: PlanStep): Key {
    return [...this.storedRecords.keys.delivered(this.options.scope), id];
  }

  folderOf({ id }: PlanStep): string | undefined {
    const { folder, plan, scope } = this.options;
    return folder && `${workFolder(folder, plan.name, scope)}/step-${encodeURIComponent(id)}`;
  }

  /** What the source's last committed intake or the sink's `sync` gave. */
  positionOf(id: string): Value | undefined {
    return unpack(this.#steps.get(id)?.position);
  }

  /** Opens the steps where the last commit left them, and commits where they stand before any record is sent. */
  async open(pipeline: Pipeline, note?: Note): Promise<void> {
    this.#pipeline = pipeline;
    const sizes = await Promise.all(CATEGORIES.map((category) => this.storedRecords.sizes(category)));
    for (const node of pipeline.nodes) {
      node.storedCount = sizes.reduce((sum, byStep) => sum + (byStep.get(node.id) ?? 0), 0);
      const step = this.#steps.get(node.id);
      if (!step || this.options.scope === "serve") continue;
      Object.assign(node, { counts: { ...step.counts }, hasEnded: step.hasEnded, isSatisfied: step.isSatisfied });
    }
    await pipeline.open((id) => this.positionOf(id));
    await this.commit(note);
  }

  /** A barrier that commits all that was sent before it. Add to its `pendingWrites` to have more in the same commit. */
  barrier(note?: Note): Barrier {
    const barrier = new Barrier();
    barrier.snapshots = new Map();
    this.#notes.set(barrier, note);
    return barrier;
  }

  /** Resolves once all that was sent so far is durable. */
  commit(note?: Note): Promise<void> {
    return this.#pipeline!.flush(this.barrier(note));
  }

  /** For the pipeline's `onBarrier`. */
  async onBarrier(barrier: Barrier): Promise<void> {
    const pending = this.#pending;
    pending.add(barrier, this.#pipeline!.options.clock.now());
    if (!barrier.snapshots) {
      // A commit is due from `MOST_PENDING` on, so twice as many mean that none can pass.
      if (pending.deadLetters.length >= 2 * MOST_PENDING) await this.#uncommitted?.add(pending.deadLetters.splice(0));
      return;
    }
    const { store, lease, scope } = this.options;
    for (const [node, snapshot] of barrier.snapshots) this.#steps.set(node.id, this.#checkpointOf(node, snapshot));
    const checkpoint: Checkpoint<Note> = {
      runId: this.runId,
      steps: [...this.#steps.values()],
      note: this.#notes.get(barrier),
    };
    const outcomes = scope === "serve" ? this.outcomes.entryFor(pending.outcomes) : undefined;
    await transact(store, lease, async (transaction) => {
      await outcomes?.write?.(transaction);
      await pending.write(transaction, this.storedRecords);
      this.#uncommitted?.confirm(transaction);
      for (const [node, snapshot] of barrier.snapshots!) this.#writeState(transaction, node, snapshot);
      transaction.write(this.storedRecords.keys.checkpoint(scope), toBytes(checkpoint));
    }, this.onAppended);
    this.#pending = new Pending(this.runId);
    pending.committed();
    if (pending.parked.length > 0) this.onParked?.(pending.parked);
  }

  #checkpointOf({ id, step }: Node, { position, counts, hasEnded, isSatisfied }: Snapshot): StepCheckpoint {
    return {
      id,
      type: typeOf(step),
      position: pack(position) ?? this.#steps.get(id)?.position,
      counts,
      hasEnded,
      isSatisfied,
    };
  }

  #writeState(transaction: Transaction, { id }: Node, { state }: Snapshot): void {
    const prefix = this.#statePrefixes.get(id)!;
    for (const [name, bytes] of state) transaction.write([...prefix, name], bytes);
  }
}

/** Nodes that start together must come to one run id, as what they deliver is known by it. */
async function firstCheckpoint<Note>({ store, lease, plan, scope, runId }: CoordinatorOptions) {
  const key = new FlowKeys(plan.name).checkpoint(scope);
  await transact(store, lease, async (transaction) => {
    if (!(await transaction.getMany([key]))[0]) {
      transaction.write(key, toBytes({ runId, steps: [] } satisfies Checkpoint));
    }
  });
  return await readCheckpoint<Note>(store, plan.name, scope);
}

/** Records that the steps held become dead letters. */
async function forgetSteps(options: CoordinatorOptions, gone: RemovedStep[], checkpoint: Checkpoint): Promise<void> {
  const { store, lease, plan, scope, registry, clock, log } = options,
    storedRecords = new StoredRecords(store, plan.name);
  const prefix = storedRecords.keys.state(scope), states = await readStates(store, prefix), letters: Stored[] = [];
  for (const step of gone) {
    const entries = states.get(step.id) ?? [];
    if (!entries.some(([name]) => name.startsWith(BLOB))) continue;
    const held = await deadLettersOfRemoved(step, entries, registry, clock.now());
    for (const letter of held ?? []) letters.push(stamped(letter, clock.now()));
    const fate = held
      ? `the ${held.length} records that it held are dead letters`
      : "its keys or open windows are dropped";
    if (held?.length !== 0) {
      log({ level: "warn", flow: plan.name, step: step.id, message: `the step is gone, and ${fate}` });
    }
  }
  await transact(store, lease, async (transaction) => {
    for (const { id } of gone) await removeAll(store, [...prefix, id], transaction);
    for (const letter of letters) storedRecords.put(transaction, "dead", letter);
    transaction.write(storedRecords.keys.checkpoint(scope), toBytes(checkpoint));
  });
}

async function readStates(store: Store, prefix: Key): Promise<Map<string, [string, Uint8Array][]>> {
  const states = new Map<string, [string, Uint8Array][]>();
  for await (const page of pagesOf(store, prefix)) {
    for (const { key, value } of page) {
      const [step, name] = key.slice(prefix.length) as string[];
      if (!states.has(step)) states.set(step, []);
      states.get(step)!.push([name, value]);
    }
  }
  return states;
}
