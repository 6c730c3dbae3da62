import type { ErrorClass, Place } from "../util/errors.ts";
import type { Expression } from "./options.ts";
import type { Fields } from "../data/value.ts";

export type StepKind = "source" | "transform" | "control" | "sink";

/** A flow that has passed the checker: plain data, with every default, edge and standard stream spelt out. */
export interface Plan {
  name: string;
  description?: string;
  version: string;
  /** Absent for a flow built in code. */
  file?: string;
  /** The absolute folder that relative paths resolve from. */
  folder: string;
  /** Changes with what the flow says, and not with the release. Only a checkpoint needs it, so without `checkpoint` it is empty. */
  fingerprint: string;
  vars: Fields;
  /** The variables that the flow declares or reads, where set. Their values are secrets. */
  env: Map<string, string>;
  /** Every step comes after those that feed it, back edges aside; otherwise in the order written. */
  steps: PlanStep[];
  edges: PlanEdge[];
  maxErrors?: { count: number } | { percent: number };
  /** For the triggers that name none. */
  maxBacklog?: number;
  /** The flow has triggers, and the standard input stands in for them. It must spare the store and files. */
  isDryRun?: boolean;
  checkpoint?: { every?: number; interval?: number; store?: string };
}

export interface PlanStep {
  id: string;
  kind: StepKind;
  type: string;
  name?: string;
  description?: string;
  place?: Place;
  /** The checked values of the type's declared options. */
  options: Record<string, unknown>;
  /** What `${name}` and `var()` read here: the flow's vars, or those of the subflow that the step came from. */
  vars: Fields;
  when?: Expression;
  timeout?: number;
  /** `on_error: retry` is `fail` with a `retry`. */
  onError: "fail" | "continue";
  retry?: Retry;
  /** Under `serve`: how long a record waits for a destination that is down. */
  maxOutage?: number;
  errorsTo?: string;
  /** On a sink: a record is dropped if one with an equal key has been written. */
  idempotencyKey?: Expression;
  /** The initial values of `state`, in a step that declares it. */
  state?: Fields;
  /** Makes a source a trigger, whose `type` is then one of the trigger types. Only a server gives it records. */
  trigger?: TriggerTraits;
  /** The list of steps that it belongs to, if that is not the flow's own. The trigger of that list has this as its id. */
  handler?: Handler;
}

export const HANDLERS = ["on_success", "on_failure"] as const;
export type Handler = typeof HANDLERS[number];

/** The plan with the steps of one handler alone, or else with the flow's own. No edge leads from one part to another. */
export function partOf(plan: Plan, handler?: Handler): Plan {
  const steps = plan.steps.filter((step) => step.handler === handler), ids = new Set(steps.map(({ id }) => id));
  return steps.length === plan.steps.length
    ? plan
    : { ...plan, steps, edges: plan.edges.filter(({ to }) => ids.has(to)) };
}

/** The ids of the steps that read a topic's partitions in the order of the messages' times. */
export function timeOrderedSources({ steps }: Pick<Plan, "steps">): Set<string> {
  return new Set(steps.filter(({ kind, type }) => kind === "source" && type === "kafka").map(({ id }) => id));
}

/** Whether it is a source that polls or follows, and so never ends. */
export function isEndlessSource({ kind, trigger, options }: PlanStep): boolean {
  return kind === "source" && !trigger && !!(options.poll_interval || options.follow);
}

/** Whether `--limit` follows this source. That is for a look, so the source must not take the messages that it cuts off. */
export function isCutByLimitFlag({ steps }: Pick<Plan, "steps">, source: PlanStep): boolean {
  return steps.some(({ id }) => id === `${source.id}/(limit)`);
}

export function hasHandlers({ steps }: Pick<Plan, "steps">): boolean {
  return steps.some(({ handler }) => handler);
}

/** Whether a server must find out when each event is over, for a handler or for the trigger. */
export function awaitsEndings({ handler, trigger }: PlanStep): boolean {
  return !!(handler || trigger?.namesRecords);
}

export interface TriggerTraits {
  isEnabled: boolean;
  condition?: { script?: string; inline?: string; entry?: string; function?: string };
  metadata?: Fields;
  maxBacklog?: number;
  /** See `TriggerType`. */
  namesRecords?: boolean;
}

/** The type of the step that stands for the guards of triggers in a dry run. Its option `guards` lists them. */
export const GUARDS = "(guards)";

export interface Guard extends Pick<TriggerTraits, "condition"> {
  when?: Expression;
}

export interface Retry {
  max: number;
  /** The first wait in milliseconds, and what each further wait is multiplied by. */
  backoff: number;
  factor: number;
  on: ErrorClass[];
}

export interface PlanEdge {
  from: string;
  to: string;
  when?: Expression;
  /**
   * - `main` carries what the step emits.
   * - `side` does too, into an input named by an option, such as the right side of a join.
   * - `routed` carries only what the step addresses to this target.
   * - `error` carries the step's failures.
   * - `back` leads from the end of a loop's body to the loop.
   */
  role: "main" | "side" | "routed" | "error" | "back";
}

/** The steps that a step leads to, and itself. */
export function stepsFrom(id: string, { steps, edges }: Pick<Plan, "steps" | "edges">): PlanStep[] {
  const reached = new Set([id]);
  for (const each of reached) for (const { from, to } of edges) if (from === each) reached.add(to);
  return steps.filter(({ id }) => reached.has(id));
}
