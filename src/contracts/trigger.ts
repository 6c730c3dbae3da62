import type { Batch } from "../data/batch.ts";
import type { Clock } from "../util/clock.ts";
import type { BrokerSubscription } from "./broker.ts";
import type { LogEntry, LogLevel, StepContext } from "./context.ts";
import { SoharaError } from "../util/errors.ts";
import type { Checked, Expression, OptionFields } from "./options.ts";
import type { PlanStep } from "./plan.ts";
import type { Piece } from "./source.ts";
import type { Awaitable } from "./step.ts";
import type { Changeset, Key, Store } from "./store.ts";
import type { Topic } from "./topic.ts";
import type { Fields, Value } from "../data/value.ts";

// A trigger turns something that happens into an event on disk, and the server takes it from there. A built-in type is
// one file in a family of components, and one line in the `triggers` of that family's mod.ts.

/** What a trigger hands in. */
export interface Submission {
  /**
   * Values, or JSON Lines that are known to be valid UTF-8 (the last line end may be missing). Bytes are stored and
   * scanned as they are, which is much the quicker way. They may have the marks of the codec.
   */
  records: readonly Value[] | Uint8Array;
  /** What `meta()` reads. Text is that of a JSON object, and is parsed only if a step asks. */
  metadata?: Fields | string;
  /** A W3C `traceparent`. One that is malformed is left out. */
  traceparent?: string;
  /** The W3C `tracestate` that came with it. */
  tracestate?: string;
  /** How many events led to this one. */
  hops?: number;
  /** For a day, a further event of this trigger with the same key is not stored, and gets the first one's id. */
  idempotencyKey?: string;
  /**
   * Part of the commit that stores the event. If a check fails, nothing is stored and `submit` throws `ConflictError`.
   * Events that are submitted in a row with one and the same array of checks share a commit.
   */
  checks?: Changeset["checks"];
  writes?: Changeset["writes"];
  /** A caller waits this many milliseconds for the event's `ending`. While it does, a failure is not retried. */
  waitFor?: number;
  /** Aborts if that caller leaves. */
  signal?: AbortSignal;
  /** The caller can mend an invalid record, so one that it is told of in time does not become a dead letter. */
  takesRejects?: boolean;
  /** The sender never tries again, so only a `max_backlog` that the flow sets refuses the event. */
  isSentOnce?: boolean;
}

export interface Receipt {
  /** `flow:trigger:position`. */
  id: string;
  /** Its idempotency key was known, so nothing was stored. */
  isRepeat: boolean;
  /** With `waitFor`. A repeat gets that of the first event, or `undefined` if that was not kept. It never rejects. */
  ending?: Promise<EventResult | undefined>;
}

/** What became of an event, told once the checkpoint that covers it is durable. */
export type EventResult =
  /** What sinks gave to `Host.reply`, in order. It may cross to another node as JSON. */
  | { is: "replied"; replies: unknown[] }
  /** It is through and nothing replied: a guard or a step dropped it, or it took another branch. */
  | { is: "filtered" }
  /** A record of it failed. `invalid`: an `assert` or a `schema` refused it. Secrets are masked. */
  | { is: "failed"; kind: "invalid" | "error"; step: string; message: string; reasons?: Reason[]; unlisted?: number }
  /** The time is up or the server is stopping. The event is still stored, and is processed. */
  | { is: "timeout" };

/** Why a record is invalid. `record` counts from 1, and is absent if the event has only one. */
export interface Reason {
  step: string;
  record?: number;
  message: string;
}

/** An event was not taken. The sender may try again later. */
export class Refusal extends SoharaError {
  override name = "Refusal";

  /** `store`: the disk is full or the cluster is out of reach. In that case alone the event may yet prove stored. */
  constructor(readonly reason: "backlog" | "store" | "stopping" | "unbound", message: string, options?: ErrorOptions) {
    super(message, options);
  }
}

interface ServerServices {
  store: Store;
  clock: Clock;
  log(level: LogLevel, message: string): void;
}

/** What a server reports about itself, with secrets masked. It leaves out what an event with `TELEMETRY_TRACE` has caused. */
export interface TelemetryEvents {
  log: LogEntry;
  /** An event that is traced has been through a flow. */
  trace: { flow: string; traceId: string; status: "ok" | "error" };
}

export interface WorkerContext extends ServerServices {
  /** Calls the listener, which must not throw, until the signal aborts. */
  onTelemetry<Kind extends keyof TelemetryEvents>(
    kind: Kind,
    listener: (event: TelemetryEvents[Kind]) => void,
    signal: AbortSignal,
  ): void;
  /** `--host` and `--port`, where given. */
  listen: { host?: string; port?: number };
  /** The server is starting, stopping or loading a flow, so a trigger that is not bound may be about to be. */
  isInTransition(): boolean;
  /** The worker can't go on. Its triggers are unbound, it is stopped and started again, and they are bound anew. */
  died(cause: unknown): void;
}

/** What the triggers of some types share, such as listeners. It starts before the first of them is bound. */
export interface WorkerType<Running = unknown> {
  name: string;
  summary: string;
  /** It can't be turned off. */
  isEssential?: boolean;
  start?(context: WorkerContext): Awaitable<Running>;
  /** Its triggers have been unbound by then. */
  stop?(running: Running): Awaitable<void>;
}

export interface TriggerContext<Running = unknown> extends ServerServices {
  flow: string;
  /** Has the trigger's `id` and `timeout`. */
  step: PlanStep;
  /** The types of the sinks and the validating steps that its records can reach, such as `respond` and `assert`. */
  reaches: ReadonlySet<string>;
  /** Whether its flow is paused. Only a type with `heedsPause` is told. */
  isPaused?: boolean;
  /** What its worker's `start` gave. */
  worker: Running;
  /** The start of the keys that are the trigger's own. Their entries are deleted when it is switched off or removed. */
  key: Key;
  /** Aborts when the trigger is unbound, or when `bind` has thrown. */
  signal: AbortSignal;
  /** Resolves once the event is on disk, or rejects with a `Refusal`. Events are stored in the order of the calls. */
  submit(event: Submission): Promise<Receipt>;
  /** Whether the event with this id has been through the flow, retries included. Records of it may still be parked. */
  isThrough(id: string): Promise<boolean>;
  /** Resolves once the events stored so far have been through the flow, and no `orderBy` key of the trigger is blocked. */
  untilDrained(signal: AbortSignal): Promise<void>;
}

export interface Binding {
  unbind?(): Awaitable<void>;
  /** For people, such as the address that it listens on or its next time. */
  describe?(): string;
  /** Why it fires nothing at present, although it keeps trying. It is then listed as failed. */
  trouble?(): string | undefined;
  /** What must come before it can fire. It is then listed as pending. */
  waitsFor?(): string | undefined;
  /** The name of the worker outside the server that has it now. */
  worker?(): string | undefined;
  /** Of a schedule: its next few times, in milliseconds since the epoch. */
  nextTimes?(): number[];
}

/** How a trigger's records enter its flow. */
export interface Admission {
  /** Picks the messages of a topic that concern the trigger. */
  select?(batch: Batch): Batch;
  /** The most records that a step is given at once. */
  concurrency?: number;
  /** Records with the same value go through one after another, and wait while one of them is retried. */
  orderBy?: Expression;
  /** Records with different values of `orderBy` keep their order too, and all wait behind one that must. */
  keepsSequence?: boolean;
  /** For a type that `namesRecords`. It gets the metadata of an event that was submitted without records. */
  contentsOf?(metadata: Fields, context: StepContext): Promise<Contents>;
}

/** The records that an event names. */
export interface Contents {
  /** The entry in which the server keeps the event's `Fate`. It is deleted if `read` gives no piece. */
  key: Key;
  /**
   * Reads on from a piece's `position`, which is text. Each record has a number as its position. A reject that `isFatal`
   * fails the event, and an error starts the flow again.
   */
  read(position: string | undefined, signal: AbortSignal): AsyncIterable<Piece>;
}

/** What has become of an event. It is `over` when `on_success` or `on_failure` would be told, and in the same commit. */
export type Fate = { is: "stored" | "read" } | { is: "over"; error?: string };

/** A topic that a trigger's flow reads for itself, so that taking a message commits with the work on it. */
export interface Subscription extends Admission {
  topic: Topic;
  /** Triggers of one group share the messages. By default each trigger is a group. */
  group?: string;
  /** Stored with the group, for senders that write only what someone wants. */
  interest?: string;
  /** A new group passes over what the topic holds. */
  startsAtEnd?: boolean;
}

/** Something that a trigger makes outside Sohara, and that costs its owner while nobody uses it. */
export interface Resource {
  /** The lease that its user holds. */
  lease: Key;
  /** Logged once when no trigger uses it any more. */
  warning: string;
}

/** Where a trigger is declared. */
export interface Site {
  flow: string;
  step: PlanStep;
}

export type JsonSchema = Record<string, unknown>;

export interface TriggerType<F extends OptionFields = OptionFields, Running = unknown> {
  type: string;
  /** Types whose workers have one name share that worker. A type that workers outside the server offer has none. */
  worker?: WorkerType<Running>;
  /** One sentence. */
  summary: string;
  /** What else its users must know, in Markdown. */
  details?: string;
  /** One trigger in YAML, which tests hold to the checker. */
  example: string;
  options: F;
  /** Its options are not known before a worker offers it, so the checker takes any as values. */
  isOutside?: boolean;
  /** The option that the short form gives, as for a step. */
  main?: NoInfer<keyof F & string>;
  /** Of its records, and of the reply that a caller gets. */
  payload: JsonSchema;
  reply?: JsonSchema;
  /** Its events may be partitioned among nodes, and then keep no order but that of a subscription's `orderBy`. */
  spreads?: boolean;
  /** It is bound anew when its flow is paused or resumed. Other triggers go on storing events. */
  heedsPause?: boolean;
  /** Its entries in the store stay while it is switched off, so that it goes on where it was. */
  keepsEntries?: boolean;
  /** Its events only name their records, which `contentsOf` then reads. Its flow runs on one node at a time. */
  namesRecords?: boolean;
  /** Rules between options. It throws a `SoharaError` that names the fix. */
  check?(options: Checked<F>, step: Pick<PlanStep, "vars">): void;
  follows?(options: Checked<F>): Subscription;
  /** A broker that its flow reads for itself. The messages are not copied into the flow's log. */
  consumes?(options: Checked<F>, site: Site): BrokerSubscription;
  /** For the events that it submits. With `orderBy` they all go to one node. */
  admits?(options: Checked<F>): Admission;
  resource?(options: Checked<F>, site: Site): Resource;
  /** What no other trigger can have as well, such as its routes: each in a normal form, and as a message names it. */
  claims?(options: Checked<F>, context: Site & { listen: WorkerContext["listen"] }): Map<string, string>;
  /** Whether a claim, though it differs from the other, would take some of its events. A worker's trigger may not. */
  shadows?(claim: string, other: string): boolean;
  /**
   * Starts to submit events. All or nothing: if it throws, it leaves nothing behind but what `context.signal` ends, and
   * it is tried again later. A reload leaves a trigger bound if nothing in its options or its context has changed.
   */
  bind?(options: Checked<F>, context: TriggerContext<Running>): Awaitable<Binding | void>;
}

/** Gives `check`, `follows` and `bind` the types of the declared options and of the worker. */
export function defineTrigger<F extends OptionFields, Running>(type: TriggerType<F, Running>): TriggerType {
  return type as unknown as TriggerType;
}
