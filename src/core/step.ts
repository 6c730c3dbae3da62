import type { Batch } from "./batch.ts";
import type { StepContext } from "./context.ts";
import type { Parking, Returned, Stored } from "./envelope.ts";
import type { RecordError } from "./errors.ts";
import type { Provenance } from "./lineage.ts";
import type { Checked, OptionFields } from "./options.ts";
import type { Plan, PlanStep, StepKind } from "./plan.ts";
import type { BlockSource, Source } from "./source.ts";
import type { StepState } from "./state.ts";
import type { TriggerType } from "./trigger.ts";
import type { Value } from "./value.ts";

export type Awaitable<T> = T | Promise<T>;

/** How a step accounts for the records that it does not pass on. */
export interface Report {
  /** The step leaves the row out of its result and its own state unchanged; the engine applies the error policy. */
  fail(batch: Batch, row: number, error: RecordError): void;
  filtered(count: number): void;
  /** Notes that a field was read, so that the run can warn of one that no record had. */
  read(field: string, wasPresent: boolean): void;
}

/** Batches by the id of the target that is to get them. The key `null` stands for the step's main edges. */
export type Routes = Map<string | null, Batch>;

/**
 * A step that answers each batch at once. Neighbouring ones are fused into one stage, and built-in ones run on any
 * thread unless they declare `state:`. An empty batch must keep its columns, for the header of an empty result.
 */
export interface Mapper {
  apply(batch: Batch, report: Report): Batch | Routes;
  /** It tests the step's `when` itself, since that may read state which changes from one record to the next. */
  readonly appliesWhen?: boolean;
  /** The most steps that may work at once in the branches that it routes to. */
  readonly concurrency?: number;
}

/** An operator's way to the rest of the flow. */
export interface Output extends Report {
  /** A failed record ends the run, so work on the records after it would be in vain. */
  readonly isStrict: boolean;
  /** Sends along the main edges, or to one named target. It resolves once there is room: that is the backpressure. */
  emit(batch: Batch, target?: string): Promise<void>;
  /** Resolves once all that the step has emitted has been through every step behind it. It costs a mark. */
  flush(): Promise<void>;
  /** In a hook that a mark calls: emits what the step's `blockSource` gives, with the help of other threads. */
  emitBlocks(): Promise<void>;
  /** Does one unit of outside work under the step's `timeout` and `retry`, and rejects with the last error. */
  attempt<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /**
   * Under `serve`, once the destination is down or the flow is stopping: the error with which to fail the records that
   * have not been begun, which has them wait in the step's backlog. `attempt` rejects with it too.
   */
  interruption(): RecordError | undefined;
  /**
   * Stores the record with the commit that covers it, and gives its id. It takes no memory from then on, and comes
   * back through `unpark`, perhaps in another process. A `run` does not wait for it: it ends, and says how many wait.
   */
  park(batch: Batch, row: number, parking: Parking): string;
  /** In `unpark`: keeps a record parked under its id, with whatever was changed in this copy of its envelope. */
  repark(parked: Stored): void;
  /** The step wants no more input. Sources that nothing else needs then stop. */
  satisfied(): void;
}

/** Which records may yet come from some steps: none, those that `noteHeld` has named, or any. */
export type Holding = "none" | "named" | "any";

/** What an operator may learn from a passing mark. */
export interface MarkView {
  /** What `input` and the steps before it on the same branch hold or have parked. Only for a type that `wantsOrigin`. */
  heldBefore(input: string): Holding;
}

/** The life of a step that remembers or waits. The engine calls one hook at a time, and all on the main thread. */
export interface Hooks {
  /** For a step that emits much at once, and can give it as bytes. Other threads use that of their own copy. */
  readonly blockSource?: BlockSource;
  /** The step holds its own work to the `timeout`, so `attempt` only retries. */
  keepsTime?: boolean;
  /**
   * How many records a step that calls out works on at once. By giving it, the step promises that it keeps nothing which
   * must be committed together with its records. A server then goes on without it while a call is slow.
   */
  readonly recordsAtOnce?: number;
  /** The target that it tells of the records that it parks. Steps behind that one must not wait for those records. */
  readonly notifies?: string;
  /** The first side effect. `position` is what `sync` last returned, when a run is resumed. */
  open?(position: Value | undefined): Awaitable<void>;
  /** A mark is passing: all that the sources gave before it has arrived, unless a step holds it. One follows each batch. */
  settle?(out: Output, mark: MarkView): Awaitable<void>;
  /** Whether it has records that it will emit later under their own ids. */
  isHolding?(): boolean;
  /** It holds each record that it is given until it emits it, so the engine can name them to a join. */
  readonly keepsAll?: boolean;
  /** For a type that `wantsOrigin`: a step on the branch `input` has taken these records (1), or let them go (-1). */
  noteHeld?(input: string, records: readonly Provenance[], change: 1 | -1): void;
  /** It deals with the records of a batch in order, and none fails for a cause that might pass. */
  readonly isOrderly?: boolean;
  /** The steps before it work on while it waits, up to a bound, and their batches queue in front of it. */
  readonly readsAhead?: boolean;
  /** When `wake` is next due. The engine asks after every other hook. */
  nextWake?(): number | undefined;
  wake?(out: Output): Awaitable<void>;
  /**
   * Parked records are back, each at most once in a call. The step may emit them (see `batchOf`), fail them or `repark`
   * them; the rest are dropped. All of that commits together with the receipt of the message, so each applies once.
   */
  unpark?(returned: readonly Returned[], out: Output): Awaitable<void>;
  /** Nothing more will come from the step `from`. A resumed run says so again. */
  inputEnded?(from: string, out: Output): Awaitable<void>;
  /** Nothing more will come at all: emit what is left. */
  end?(out: Output): Awaitable<void>;
  /** Under `serve`, for steps that work within one event: emit what is left and start afresh. */
  endEvent?(out: Output): Awaitable<void>;
  /** Whether `endEvent` has nothing to do from now on, so that many events can share a batch. */
  ignoresEvents?(): boolean;
  /** A commit is passing: put what is not yet in `context.state` there. */
  save?(): Awaitable<void>;
  /** A commit is passing: make what was written durable, and return where to carry on from. */
  sync?(): Awaitable<Value>;
  /** The whole run succeeded: publish what was written. */
  finish?(): Awaitable<void>;
  /** The run failed or was interrupted: discard what was not published, unless a resumed run needs it. */
  abort?(): Awaitable<void>;
  /** Follows `finish` or `abort`. */
  close?(): Awaitable<void>;
}

/** The `from` of the batches that a step gets because its type says `wantsOrigin`. No step can have this id. */
export const ORIGIN = "";

/** How a batch reached an operator. */
export interface Arrival {
  /** It came for an `input` option, such as the right side of a join. */
  isSide: boolean;
  /** For a step that `readsAhead`: when it left the step before. */
  sentAt?: number;
}

/** A step with a stage of its own. It may keep a batch. For a sink, the engine passes on the rows that did not fail. */
export interface Operator extends Hooks {
  process(batch: Batch, out: Output, from: string, arrival: Arrival): Awaitable<void>;
  /** It keeps no batch after all, so a batch's memory can be used again once the batch has left the line. */
  readonly keepsNoBatch?: boolean;
  /** Once it answers each batch at once and keeps nothing: all that a copy on another thread needs to do the same. */
  snapshot?(): unknown;
  asMapper?(snapshot: unknown): Mapper;
}

/**
 * An operator in two halves, so that the costly one can run on any thread. `prepare` is pure and finds every record
 * error; `accept` gets its results in order. A parcel survives `structuredClone`, and its arrays may lie in
 * `batch.arena`, so neither half keeps the batch or the parcel.
 */
export interface SplitOperator<Parcel = unknown> extends Hooks {
  prepare(batch: Batch, report: Report): Parcel;
  accept(parcel: Parcel, out: Output): Awaitable<void>;
  /** What copies on other threads must know, such as an output's columns; `undefined` until that is settled. */
  share?(): unknown;
  adopt?(shared: unknown): void;
}

export type Step = (Mapper | Operator | SplitOperator | Source | BlockSource) & {
  /** Converts each batch as it comes in, or as a source reads it. It is pure, and leaves out the rows that it fails. */
  conform?(batch: Batch, report: Report): Batch;
};

/** A kind of step, registered under its `kind` and `type`. */
export interface StepType<F extends OptionFields = OptionFields> {
  kind: StepKind;
  type: string;
  /** One sentence. */
  summary: string;
  /** What else its users must know, in Markdown. */
  details?: string;
  /** One step in YAML, which tests hold to the checker. */
  example: string;
  options: F;
  /** It sends records only to its named targets, so a main edge from it would carry nothing. */
  routesOnly?: boolean;
  /** The `target` option that starts a body, whose results come back to this step over `back` edges. */
  repeats?: string;
  /** It also gets each batch that leaves the last step which all its inputs share, ahead of the copies. */
  wantsOrigin?: boolean;
  /** It can make any number of copies of one record, which steps that write them out then take in portions. */
  makesCopies?: boolean;
  /** Its result depends on all the records of a run, so one that is retried after the run can't pass it. */
  needsWholeRun?: boolean | ((options: Checked<F>) => boolean);
  /** It looks at no more than its first so many records, which may spare the step before it much work. */
  takesAtMost?(options: Checked<F>): number;
  /** It reaches outside the flow, so a test must mock it. Sources and sinks are replaced in any case. */
  callsOut?: boolean | ((options: Checked<F>) => boolean);
  /** It keeps and parks nothing from one event to the next, so several nodes may each run a copy. */
  isStateless?: boolean | ((options: Checked<F>, plan: Pick<Plan, "steps">) => boolean);
  /** Its last write to a key wins, so it gets events that have no key of their own from one node alone. */
  needsOrder?(options: Checked<F>): boolean;
  /** The records in the stored state of such a step, which become dead letters if an edit removes it. */
  heldRecords?(state: StepState): { record: Value; provenance?: Provenance; input?: number }[];
  /** For a step that holds records back: what a test runs in its place, which lets them through at once. */
  withoutWaiting?(step: PlanStep): Mapper;
  /** The type is shorthand for a step of another, which takes its place in the plan. */
  standsFor?(options: Checked<F>): Pick<PlanStep, "type" | "options">;
  /** A source that is the trigger of the same type and options: `always`, or when its flow is `served`. */
  asTrigger?: "always" | "served";
  /**
   * What outsiders reach of the step, such as a route. Every server with the flow binds it as it does a trigger, under
   * the step's id, whether or not the flow runs there. It has no events.
   */
  endpoint?(options: Checked<F>): { type: TriggerType; options: PlanStep["options"] } | undefined;
  /** Rules between options. It throws a `SoharaError` that names the fix. */
  check?(options: Checked<F>, step: Pick<PlanStep, "state" | "when" | "vars">): void;
  /** Has no side effect, as it is also called on other threads. */
  create(options: Checked<F>, context: StepContext): Awaitable<Step>;
}

/** Gives `check` and `create` the types of the declared options. */
export function defineStep<F extends OptionFields>(type: StepType<F>): StepType {
  return type as unknown as StepType;
}
