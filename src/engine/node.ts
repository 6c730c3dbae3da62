import type { Batch } from "../data/batch.ts";
import type { StepContext } from "../contracts/context.ts";
import { type Envelope, type EventOutcome, type Returned, stamped, type Stored } from "../contracts/envelope.ts";
import type { RecordError } from "../util/errors.ts";
import type { Provenance } from "../data/lineage.ts";
import type { StepCounts } from "../contracts/outcome.ts";
import type { PendingWrite } from "../contracts/transaction.ts";
import type { PlanEdge, PlanStep } from "../contracts/plan.ts";
import type { BlockSource, Reject } from "../contracts/source.ts";
import type { Lifecycle, Mapper, Operator, SplitOperator, Step } from "../contracts/step.ts";
import type { Holding } from "../contracts/capabilities.ts";
import { type Capabilities, capabilitiesOf } from "./capabilities.ts";
import type { Output, Report } from "../contracts/output.ts";
import type { Value } from "../data/value.ts";
import type { Compiled } from "../expr/compile.ts";
import type { EventCount } from "./event_counts.ts";
import type { EventGate } from "./event_gate.ts";
import type { EventScope } from "./event_scope.ts";
import type { IdempotencyFilter } from "./idempotency_filter.ts";

/**
 * Where a pipeline's records come from: its sources, which end; stored records of a run that is over; or a server's
 * events, which never end. Steps are not told.
 */
export type Mode = "run" | "redrive" | "serve";

export interface Edge {
  from: Node;
  to: Node;
  /** An `origin` edge is the engine's own, from a fork to the join of its branches. */
  role: PlanEdge["role"] | "origin";
  when?: Compiled;
}

/** A record, or unparsable input, that a step failed on. */
export type Failure = FailedRow | Reject;

/** Once many objects of one literal have lived long, V8 makes the rest in its old heap. It spares those of a class. */
class FailedRow {
  constructor(readonly batch: Batch, readonly row: number, readonly error: RecordError) {}
}

export function emptyCounts(): StepCounts {
  return { processed: 0, emitted: 0, filtered: 0, failed: 0, deadLetters: 0, parked: 0, milliseconds: 0 };
}

/** Stands in for the retries of `run` where a failed record must neither end the flow nor hold up the pipeline. */
export interface RetryPolicy {
  /** Takes the place of `attempt`, which sleeps between tries. `withinTimeout` makes one try. */
  attempt<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /**
   * Is told of each failed record, with the tries so far. Giving a time parks the record until then, to enter the step
   * again. Otherwise it goes to `errors_to` or becomes a dead letter.
   */
  retryAt(node: Node, error: RecordError, attempts: number, provenance: Provenance): number | undefined;
}

/** Stands between a served step and its records, and stores those that its destination can't take yet. */
export interface Backlog {
  /** Takes the place of the step's `process`. The batch has passed the step's conditions. */
  process(batch: Batch, from: string, out: Output): Promise<void>;
  /** The records that it asked for are back from the store. */
  resume(returned: readonly Returned[], out: Output): Promise<void>;
}

/** Sees the records that enter a step, and those that it sends on or, as a sink, has written. It must not throw. */
export interface Watcher {
  see(node: Node, side: "in" | "out", batch: Batch): void;
}

/** One step of a running plan. */
export class Node implements Report {
  readonly inputs: Edge[] = [];
  readonly outputs: Edge[] = [];
  /** Which stage of the pipeline runs it. */
  stage = 0;
  counts: StepCounts = emptyCounts();
  /** The fields that it read, and whether any record had them. */
  readonly fieldsRead: Map<string, boolean> = new Map();
  /** Reported, and not yet put through the error policy. */
  failures: Failure[] = [];
  /** Waiting for the next barrier to take them along. */
  deadLetters: Envelope[] = [];
  readonly parked: Stored[] = [];
  readonly outcomes: EventOutcome[] = [];
  /** Kept only in a served flow with `on_success` or `on_failure`. */
  eventCounts?: EventCount[];
  /** It is a sink or a sort behind a `flatMap` step. */
  writesCopies = false;
  /** The joins in whose branches it lies. */
  readonly watchers: { join: Node; input: string }[] = [];
  /** The records that it has stored since those joins were last told. */
  readonly newlyStored: Provenance[] = [];
  /** The edge of the batch at hand. */
  arrivedBy?: Edge;
  /** For records that enter again after a failure here: what is known of their earlier tries. */
  readonly earlier: WeakMap<Provenance, Pick<Envelope, "from" | "attempts" | "isAtFault">> = new WeakMap();
  /** How many records the store has for this step, dead letters included. */
  storedCount = 0;
  /** In a served flow that has steps which work within an event, or that counts its events. */
  events?: EventScope;
  /** On a step that works within an event. */
  gate?: EventGate;
  /** A later step that works within an event waits for the dead letters of this one. */
  holdsUpEvents = false;
  /** On a served step that may call out. */
  backlog?: Backlog;
  /** Set only while a tap or a trace is on. */
  watcher?: Watcher;
  /** Where a source or a two-phase sink carries on from. It is restored from the last checkpoint, and follows a source. */
  position?: Value;
  isSatisfied = false;
  hasEnded = false;
  readonly can: Capabilities;
  readonly mode: Mode;
  readonly isBuiltIn: boolean;
  /** Checkpoints store its state and position. */
  readonly isCheckpointed: boolean;
  /** A join behind a step that stores records: what it holds when a run ends is needed when those are redriven. */
  readonly outlivesRun: boolean;
  readonly needsWholeRun: boolean;
  /** What `context.store` was given for the next checkpoint. */
  readonly pendingWrites: PendingWrite[];
  readonly when?: Compiled;
  readonly retryPolicy?: RetryPolicy;
  readonly idempotency?: IdempotencyFilter;

  constructor(
    readonly step: PlanStep,
    readonly context: StepContext,
    readonly instance: Step,
    traits: Pick<
      Node,
      | "mode"
      | "isBuiltIn"
      | "isCheckpointed"
      | "outlivesRun"
      | "needsWholeRun"
      | "pendingWrites"
      | "when"
      | "retryPolicy"
      | "idempotency"
    >,
  ) {
    this.can = capabilitiesOf(instance);
    this.mode = traits.mode;
    this.isCheckpointed = traits.isCheckpointed;
    this.isBuiltIn = traits.isBuiltIn;
    this.outlivesRun = traits.outlivesRun;
    this.needsWholeRun = traits.needsWholeRun;
    this.pendingWrites = traits.pendingWrites;
    this.when = traits.when;
    this.retryPolicy = traits.retryPolicy;
    this.idempotency = traits.idempotency;
  }

  get id(): string {
    return this.step.id;
  }

  get mapper(): Mapper | undefined {
    return "apply" in this.instance ? this.instance : undefined;
  }

  get splitOperator(): SplitOperator | undefined {
    return "prepare" in this.instance ? this.instance : undefined;
  }

  get blockSource(): BlockSource | undefined {
    return "blocks" in this.instance ? this.instance : this.can.blocks?.blockSource;
  }

  /** Of a `Replicable` operator, once other threads can run a copy of it. */
  get snapshot(): unknown {
    return this.can.replica?.snapshot();
  }

  get operator(): Operator | undefined {
    return "process" in this.instance ? this.instance : undefined;
  }

  /** A mapper has none of its methods. */
  get lifecycle(): Lifecycle {
    return this.instance as Lifecycle;
  }

  /** Which records may yet come from it under their own ids. What no later step wants is never let go. */
  get holding(): Holding {
    if (this.can.holding?.isHolding() && this.wantsInput) return this.can.holding?.keepsAll ? "kept" : "any";
    if (this.gate?.isHolding) return "any";
    return this.storedCount > 0 ? "stored" : "none";
  }

  /** Whether it waits or writes, and gets nothing but the failures of several steps. */
  get gathersFailures(): boolean {
    return this.inputs.length > 1 && !this.mapper && this.inputs.every(({ role, when }) => role === "error" && !when);
  }

  /** What the records that it emits count as in the totals of a run or an event. */
  get emitsAs(): "read" | "written" | undefined {
    const { step: { kind }, outputs, context } = this;
    if (kind === "sink") return context.handlesErrors ? undefined : "written";
    // A lookup table is not part of the input.
    const isTable = outputs.length > 0 && outputs.every(({ role }) => role === "side");
    return kind === "source" && !isTable ? "read" : undefined;
  }

  /** Whether a failed record ends the run. */
  get isStrict(): boolean {
    return this.context.isStrict;
  }

  /** Whether anything would come of giving it more records. Failures alone are no reason to read on. */
  get wantsInput(): boolean {
    const onward = this.outputs.filter(({ role }) => role !== "error" && role !== "origin");
    if (this.step.kind === "sink" && !this.isSatisfied) return true;
    if (this.isSatisfied && (this.step.kind !== "sink" || onward.length === 0)) return false;
    return onward.length === 0 || onward.some(({ to, role }) => role === "back" || to.wantsInput);
  }

  fail(batch: Batch, row: number, error: RecordError): void {
    this.failures.push(new FailedRow(batch, row, error));
  }

  /** Gives the id that the record will be stored under. */
  park(envelope: Envelope): string {
    const stored = stamped(envelope, this.context.host.clock.now());
    this.repark(stored);
    return stored.id;
  }

  repark(stored: Stored): void {
    this.parked.push(stored);
    this.#noteStored(stored);
    this.events?.noteStored(this, stored);
  }

  addDeadLetter(letter: Envelope): void {
    if (this.watchers.length > 0 || this.holdsUpEvents) letter.isAwaited = true;
    this.deadLetters.push(letter);
    this.#noteStored(letter);
    if (this.holdsUpEvents) this.events!.noteStored(this, letter);
  }

  #noteStored({ provenance }: Envelope): void {
    this.storedCount++;
    if (this.watchers.length > 0) this.newlyStored.push(provenance);
  }

  /** The edge by which a stored record enters again. An edit of the flow may have removed the one that it came by. */
  edgeFrom(from: string | undefined): Edge {
    return this.inputs.find((edge) => edge.from.id === from && edge.role !== "origin") ?? this.inputs[0];
  }

  /** A row of a batch that is entering the step, as the store would keep it. */
  envelopeOf(batch: Batch, row: number, from?: string): Envelope {
    const provenance = batch.lineage(row), { attempts = 0, isAtFault } = this.earlier.get(provenance) ?? {};
    const hasFixedColumns = batch.backing.hasFixedColumns || undefined;
    return { step: this.id, from, record: batch.record(row), hasFixedColumns, provenance, attempts, isAtFault };
  }

  /** The rows of a sink's batch that it has not failed on. */
  unfailed(batch: Batch): Batch {
    const failed = new Set(this.failures.map((failure) => "row" in failure ? failure.row : -1));
    return failed.size > 0 ? batch.where((row) => !failed.has(row)) : batch;
  }

  filtered(count: number): void {
    this.counts.filtered += count;
  }

  read(field: string, wasPresent: boolean): void {
    if (!this.fieldsRead.get(field)) this.fieldsRead.set(field, wasPresent);
  }
}

export function provenanceOf(failure: Failure): Provenance {
  return "batch" in failure ? failure.batch.lineage(failure.row) : failure.provenance;
}

export function recordOf(failure: Failure): Value {
  return "batch" in failure ? failure.batch.record(failure.row) : null;
}

/** Every node from which records can reach this one, and itself. */
export function ancestorsOf(node: Node): Set<Node> {
  const found = new Set([node]);
  for (const each of found) for (const { from, role } of each.inputs) if (role !== "back") found.add(from);
  return found;
}

/** The steps with `incremental` whose rows can reach this one. It may be one of them. */
export function syncsOf(node: Node): Node[] {
  return [...ancestorsOf(node)].filter(({ can }) => can.changes);
}

/** The steps that a loop repeats. Any other step has none. */
export function bodyOf(node: Node): Set<Node> {
  const ends = node.inputs.filter(({ role }) => role === "back");
  return new Set(ends.flatMap(({ from }) => [...ancestorsOf(from)])).difference(ancestorsOf(node));
}

/** Whether all that it gives comes from lookup tables, which are read anew at every start and belong to no event. */
export function readsTablesOnly(node: Node): boolean {
  return [...ancestorsOf(node)].every((each) => each.inputs.length > 0 || (!each.step.trigger && feedsOnlySides(each)));
}

export function feedsOnlySides({ outputs }: Node): boolean {
  const onward = outputs.filter(({ role }) => role !== "back" && role !== "error");
  return onward.length > 0 && onward.every(({ to, role }) => role === "side" || feedsOnlySides(to));
}
