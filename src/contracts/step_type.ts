import type { Provenance } from "../data/lineage.ts";
import type { Value } from "../data/value.ts";
import type { StepContext } from "./context.ts";
import type { Checked, OptionFields } from "./options.ts";
import type { Plan, PlanStep, StepKind } from "./plan.ts";
import type { StepState } from "./state.ts";
import type { Awaitable, Mapper, Step } from "./step.ts";
import type { TriggerType } from "./trigger.ts";

/** A kind of step, registered under its `kind` and `type`. */
export interface StepType<F extends OptionFields = OptionFields>
  extends PlanTraits<Checked<F>>, ServerTraits<Checked<F>>, TestTraits<Checked<F>> {
  kind: StepKind;
  type: string;
  /** One sentence. */
  summary: string;
  /** What else its users must know, in Markdown. */
  details?: string;
  /** One step in YAML, which tests hold to the checker. */
  example: string;
  options: F;
  /** The option that the short form gives, as `where` in `filter: age >= 18`. Without one, it gives them all. */
  main?: NoInfer<keyof F & string>;
  /** Rules between options. It throws a `SoharaError` that names the fix. */
  check?(options: Checked<F>, step: Pick<PlanStep, "state" | "when" | "vars">): void;
  /** Has no side effect, as it is also called on other threads. */
  create(options: Checked<F>, context: StepContext): Awaitable<Step>;
}

/** Gives `check` and `create` the types of the declared options. */
export function defineStep<F extends OptionFields>(type: StepType<F>): StepType {
  return type as unknown as StepType;
}

/** What must be known of a step to lay out its flow. */
export interface PlanTraits<Options> {
  /**
   * - `route`: it sends records only to its named targets, so a main edge from it would carry nothing.
   * - `loop`: its option `step` starts a body, whose results come back to it over `back` edges.
   * - `join`: it also gets each batch that leaves the last step which all its inputs share. See `JoinsBranches`.
   * - `flatMap`: it can make any number of copies of a record, which steps that write them out take in portions.
   */
  dataflow?: "route" | "loop" | "join" | "flatMap";
  /** Its result depends on all the records of a run, so a record that is redriven after the run can't pass it. */
  needsWholeRun?: boolean | ((options: Options) => boolean);
  /** It gives only what is new since its last commit. So it can't make a lookup table, and no finished run is its last. */
  keepsBookmark?(options: Options): boolean;
  /** It looks at no more than its first so many records, which may spare the step before it much work. */
  takesAtMost?(options: Options): number;
  /** The fields that it needs, where those are known and not all. A source of columns then leaves out the others. */
  fieldUse?(options: Options, step: Pick<PlanStep, "vars" | "state">): FieldUse | undefined;
  /** The step of another type for which this one is shorthand, and which takes its place in the plan. */
  standsFor?(options: Options): Pick<PlanStep, "type" | "options"> | undefined;
  /** The records in the stored state of such a step, which become dead letters if an edit removes it. */
  heldRecords?(state: StepState): { record: Value; provenance?: Provenance; input?: number }[];
}

/** What a step does with top-level fields. `fieldUseOf` in expr/field_use.ts makes one from its options. */
export interface FieldUse {
  /** For each field that it must find, the names or patterns that may stand for that. */
  reads: string[][];
  /** Those that matter only if they are there. */
  mayRead: string[];
  sets: string[];
  /** Its records keep the fields that it does not name. */
  passesOn: boolean;
}

/** What a server must know of a step. */
export interface ServerTraits<Options> {
  /** Takes the place of `create` where the manual gives the step another meaning on input that never ends. */
  createStreaming?(options: Options, context: StepContext): Awaitable<Step>;
  /** Like `check`, for a step that the records of a trigger reach. It refuses what needs the end of the input. */
  checkEndless?(options: Options, step: Pick<PlanStep, "vars">): void;
  /** It matches its records with those of its side input, which it can't where the two come by different triggers. */
  matchesSide?(options: Options): boolean;
  /** It keeps and parks nothing from one event to the next, so several nodes may each run a copy. */
  isStateless?: boolean | ((options: Options, plan: Pick<Plan, "steps">) => boolean);
  /**
   * It keeps its state apart by the `keys` in this option, and its results are the same with one instance for each subset of
   * the keys. If one of them is a message's key, it gets an instance for each partition of the broker, which must be an
   * `Operator`. With `"event"` it keeps nothing from one event to the next but the count of its results.
   */
  keyedBy?(options: Options): { option: string; keys: readonly KeyPart[] } | "event" | undefined;
  /** Says which fields it copies, by which a message's key is followed through the flow. The default goes by `fieldUse`. */
  traceKey?(options: Options, key: KeyTrace): void;
  /** Its last write to a key wins, so it gets events that have no key of their own from one node alone. */
  needsOrder?(options: Options): boolean;
  /** A source that is the trigger of the same type and options: `always`, or when its flow is `served`. */
  asTrigger?: "always" | "served";
  /** For a trigger. See `TriggerType`. */
  namesRecords?: boolean;
  /** What outsiders reach of the step, such as a route. Every server with the flow binds it as it does a trigger. */
  endpoint?(options: Options): { type: TriggerType; options: PlanStep["options"] } | undefined;
}

/** A field, an expression or a pattern. */
export interface KeyPart {
  source: string;
  isExpression: boolean;
  isPattern?: boolean;
}

/** Each field comes with the field or expression that gives its value, if one does. Those of one call are set at once. */
export interface KeyTrace {
  set(fields: Iterable<readonly [field: string, source?: string]>): void;
  /** The step makes new records, with these fields and without metadata. */
  replace(fields: Iterable<readonly [field: string, source?: string]>): void;
}

/** What `sohara test` must know of a step. */
export interface TestTraits<Options> {
  /** It reaches outside the flow, so a test must mock it. Sources and sinks are replaced in any case. */
  callsOut?: boolean | ((options: Options) => boolean);
  /** For a step that holds records back: what a test runs in its place, which lets them through at once. */
  withoutWaiting?(step: PlanStep): Mapper;
}
