import type { Host, LogEntry, StepContext } from "../contracts/context.ts";
import type { Returned } from "../contracts/envelope.ts";
import { unlessAborted } from "../util/abort.ts";
import { SoharaError } from "../util/errors.ts";
import type { PendingWrite } from "../contracts/transaction.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Registry, RegistryEntry } from "../contracts/registry.ts";
import { masker } from "../data/secrets.ts";
import { StepState } from "../contracts/state.ts";
import type { Step } from "../contracts/step.ts";
import type { StepType } from "../contracts/step_type.ts";
import type { Output } from "../contracts/output.ts";
import type { Key, Store } from "../contracts/store.ts";
import { compile } from "../expr/compile.ts";
import { watchBranches } from "./holding.ts";
import { ancestorsOf, type Edge, feedsOnlySides, type Mode, Node, type RetryPolicy } from "./node.ts";
import { stepError } from "./policy.ts";

/** Where steps keep what must outlast the process. */
export interface StateBackend {
  runId: string;
  openStore(): Promise<Store>;
  /** The restored state of a step that takes part in checkpoints. Any other step gets an empty state, which is never stored. */
  stateOf?(step: PlanStep, outlivesRun: boolean): StepState | undefined;
  /** Makes the step with `create`, which it may call with other contexts, and more than once. */
  instanceOf?(context: StepContext, create: (context: StepContext) => Promise<Step>): Promise<Step> | undefined;
  /** Where a sink notes what it has delivered since the last checkpoint. */
  receiptsOf?(step: PlanStep): Key;
  folderOf?(step: PlanStep): string | undefined;
}

/** What the steps of one pipeline share. */
export interface GraphOptions {
  registry: Registry;
  mode: Mode;
  host: Host;
  signal: AbortSignal;
  backend: StateBackend;
  retryPolicy?: RetryPolicy;
}

type StepFactory =
  & Pick<StepType, "create" | "createStreaming" | "dataflow" | "keepsBookmark" | "takesAtMost" | "needsWholeRun">
  & Partial<Pick<StepType, "options" | "fieldUse">>;

/** Stands for a trigger in the graph. The server sends its records, and itself resumes those that were parked at it. */
const TRIGGER: Pick<RegistryEntry, "isBuiltIn"> & { load(): StepFactory } = {
  isBuiltIn: true,
  load: () => ({
    create: () => ({
      read: () => [],
      unpark: (returned: readonly Returned[], out: Output) => returned.forEach(({ parked }) => out.repark(parked)),
    }),
  }),
};

/** Makes a plan's steps, in its order, and connects them. It has no side effect. */
export async function buildGraph(plan: Plan, options: GraphOptions): Promise<Node[]> {
  const { registry, mode, backend, retryPolicy } = options;
  const entries = plan.steps.map(({ kind, type, trigger }) => {
    const entry = trigger ? TRIGGER : registry.get(kind, type);
    if (!entry) {
      throw new SoharaError(`the flow was checked with a ${kind} of type "${type}", which this registry lacks`);
    }
    return entry;
  });
  const types = await Promise.all(entries.map((entry) => entry.load()));
  const nodes = new Map<string, Node>();
  for (const [index, step] of plan.steps.entries()) {
    const type = types[index], { isBuiltIn } = entries[index], pendingWrites: PendingWrite[] = [];
    const outlivesRun = type.dataflow === "join" && (mode === "redrive" || nodes.values().some(storesRecords));
    const restored = backend.stateOf?.(step, outlivesRun), state = restored ?? new StepState();
    const mostWanted = mode === "serve" ? Infinity : mostWantedOf(step, plan, types);
    const context = contextOf(plan, step, { state, pendingWrites, mostWanted }, nodes, options);
    context.declared = type.options;
    // A server's taps and retries may take any record whole.
    if (mode === "run") {
      context.wantedColumns = async (names) =>
        (await import("./projection.ts")).wantedColumns(step, names, plan, types);
    }
    const create = (context: StepContext) => created(type, context, mode);
    const instance = await (backend.instanceOf?.(context, create) ?? create(context));
    const appliesWhen = "apply" in instance && instance.appliesWhen;
    const when = step.when && !appliesWhen ? compile(step.when, context.scope) : undefined;
    const idempotency = step.idempotencyKey && new (await import("./idempotency_filter.ts")).IdempotencyFilter(
      step.idempotencyKey,
      context,
      backend.receiptsOf?.(step),
      mode,
    );
    const { needsWholeRun: needs } = type;
    const needsWholeRun = !!(step.state || (typeof needs === "function" ? needs(step.options) : needs));
    const traits = { mode, isBuiltIn, isCheckpointed: !!restored, outlivesRun, needsWholeRun };
    nodes.set(step.id, new Node(step, context, instance, { ...traits, pendingWrites, when, retryPolicy, idempotency }));
  }
  for (const { from, to, role, when } of plan.edges) {
    const source = nodes.get(from)!;
    const scope = { ...source.context.scope, state: undefined };
    connect({ from: source, to: nodes.get(to)!, role, when: when && compile(when, scope) });
  }
  const ordered = [...nodes.values()];
  const copiers = ordered.filter((_, index) => types[index].dataflow === "flatMap");
  ordered.forEach((node, index) => {
    if (types[index].keepsBookmark?.(node.step.options) && feedsOnlySides(node)) {
      const problem =
        "a lookup table must be whole, so it can't be `incremental` or have a `group`; make the new rows the main input";
      throw stepError(node.context, new SoharaError(problem));
    }
    const fork = types[index].dataflow === "join" ? forkOf(node, ordered) : undefined;
    if (fork) connect({ from: fork, to: node, role: "origin" });
    if (types[index].dataflow === "join") watchBranches(node, fork);
    node.writesCopies = (node.step.kind === "sink" || !!node.can.holding?.keepsAll) &&
      copiers.some((copier) => ancestorsOf(node).has(copier));
  });
  if (mode === "serve") (await import("./event_gate.ts")).trackEvents(ordered);
  assignStages(ordered);
  return ordered;
}

/** Whether it may set records aside that can be redriven later. */
function storesRecords({ can, step }: Node): boolean {
  return !!can.parking || (step.kind !== "source" && step.onError === "continue" && step.errorsTo === undefined);
}

async function created(type: StepFactory, context: StepContext, mode: Mode): Promise<Step> {
  try {
    const create = mode === "serve" && type.createStreaming || type.create;
    const creating = Promise.resolve(create.call(type, context.step.options, context));
    // A step may ask a server what its input is, and an interrupt must not wait for the answer.
    return await (mode === "run" ? unlessAborted(creating, [context.signal]) : creating);
  } catch (cause) {
    throw stepError(context, cause);
  }
}

/** `types` are those of the plan's steps. */
function mostWantedOf({ id }: PlanStep, { steps, edges }: Plan, types: StepFactory[]): number {
  const counts = edges.filter(({ from, role }) => from === id && role !== "error").map(({ to, when }) => {
    const index = steps.findIndex((step) => step.id === to), next = steps[index];
    return when || next.when || next.idempotencyKey ? Infinity : types[index].takesAtMost?.(next.options) ?? Infinity;
  });
  return counts.length > 0 ? Math.max(...counts) : Infinity;
}

function contextOf(
  plan: Plan,
  step: PlanStep,
  { state, pendingWrites, mostWanted }: Pick<StepContext, "state" | "mostWanted"> & { pendingWrites: PendingWrite[] },
  earlier: Map<string, Node>,
  { host, signal, backend, retryPolicy }: GraphOptions,
): StepContext {
  for (const [key, value] of step.state ?? []) if (state.get(key) === undefined) state.set(key, value);
  const inputs = plan.edges.filter((edge) => edge.to === step.id);
  const feeding = inputs.filter(({ role }) => role === "main" || role === "routed" || role === "error");
  const mask = masker(plan.env.values());
  return {
    plan,
    step,
    inputs,
    isStrict: !retryPolicy && step.onError === "fail" && step.errorsTo === undefined,
    handlesErrors: feeding.length > 0 &&
      feeding.every(({ role, from }) => role === "error" || earlier.get(from)?.context.handlesErrors),
    mostWanted,
    runId: backend.runId,
    scope: { vars: step.vars, env: plan.env, clock: host.clock, state: step.state && state },
    state,
    store: { open: () => backend.openStore(), withCommit: (work) => void pendingWrites.push(work) },
    folder: backend.folderOf?.(step),
    host,
    signal,
    log: (level, message, details) =>
      host.log({
        level,
        flow: plan.name,
        step: step.id,
        message: mask(message),
        ...details && { details: masked(details, mask) },
      }),
  };
}

function connect(edge: Edge): void {
  edge.from.outputs.push(edge);
  edge.to.inputs.push(edge);
}

/** The last step that all of a node's inputs descend from. */
function forkOf(node: Node, ordered: Node[]): Node | undefined {
  const ancestries = node.inputs.map(({ from }) => ancestorsOf(from));
  return ordered.findLast((each) => ancestries.length > 0 && ancestries.every((ancestors) => ancestors.has(each)));
}

/**
 * Stage 0 has the sources. Each operator opens a stage, a mapper is fused into the last stage that feeds it, and a
 * loop shares its stage with its body. A stage does one thing at a time, so branches with a `concurrency` get that many.
 */
function assignStages(ordered: Node[]): void {
  let last = 0, loopEnd = -1;
  const limits: { end: number; most: number }[] = [];
  ordered.forEach((node, index) => {
    if (index <= loopEnd) node.stage = last;
    else if (node.step.kind === "source") node.stage = 0;
    else if (node.mapper) node.stage = Math.max(0, ...node.inputs.map(({ from }) => from.stage));
    else node.stage = limits.some(({ end, most }) => index <= end && last >= most) ? last : ++last;
    const concurrency = node.mapper?.concurrency;
    if (concurrency) limits.push({ end: endOfBranches(node, ordered), most: last + concurrency });
    for (const { from, role } of node.inputs) if (role === "back") loopEnd = Math.max(loopEnd, ordered.indexOf(from));
  });
}

/** The index of the last step that some of a fork's branches lead to, and not all. */
function endOfBranches(fork: Node, ordered: Node[]): number {
  const starts = new Set(fork.outputs.filter(({ role }) => role === "routed").map(({ to }) => to));
  return ordered.findLastIndex((node) => {
    const { size } = starts.intersection(ancestorsOf(node));
    return size > 0 && size < starts.size;
  });
}

function masked(details: NonNullable<LogEntry["details"]>, mask: (text: string) => string): LogEntry["details"] {
  return Object.fromEntries(
    Object.entries(details).map(([name, value]) => [name, typeof value === "string" ? mask(value) : value]),
  );
}
