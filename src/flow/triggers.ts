import { SoharaError } from "../util/errors.ts";
import { functionNameOption } from "../contracts/function_name.ts";
import { opt, type OptionFields } from "../contracts/options.ts";
import { displayPath, reasonOf } from "../util/paths.ts";
import type { PlanStep, TriggerTraits } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { StepType } from "../contracts/step_type.ts";
import { didYouMean } from "../util/suggest.ts";
import { STDOUT } from "./edges.ts";
import type { Link, Links, Vertex } from "./graph.ts";
import { STEP_KEYS } from "./keys.ts";
import { child, type Mapping, type Node } from "./node.ts";
import { type Diagnostics, type Fault, InvalidValue } from "./problems.ts";
import type { Reading } from "./reading.ts";

// A trigger is read as a source step whose options include the keys below, so templates, `--set` and edges work alike.

const SCRIPT = opt.path("The script's file.").refine((path) => {
  try {
    Deno.statSync(path);
    return path;
  } catch (error) {
    throw new SoharaError(`can't read ${displayPath(path)}: ${reasonOf(error)}`);
  }
});

/** What every trigger takes beside the keys of a step and the options of its type. */
export const TRIGGER_KEYS = {
  to: opt.list(opt.target(), "The steps that get its records, in place of edges.").optional(),
  enabled: opt.flag("Whether it fires.").default(true),
  condition: opt.either([
    SCRIPT.refine((script) => ({ script })),
    opt.object({
      script: SCRIPT.optional(),
      inline: opt.code("The script itself, in place of a file.").optional(),
      entry: opt.text("The function to call. The default is `condition`.").optional(),
      function: functionNameOption("A [function](workers.md) that gives true or false, in place of a script.")
        .optional(),
    }).refine((condition) => {
      const { script, inline } = condition;
      if ([script, inline, condition.function].filter((each) => each !== undefined).length === 1) return condition;
      throw new SoharaError(
        'a condition takes either "script", the path of a file, or "inline", the script itself, or "function"',
      );
    }),
  ], "A script whose `condition(record, ctx)` must hold for a record to enter the flow.").optional(),
  metadata: opt.mapping(opt.value(), "Values that `meta()` reads on each of its records.").optional(),
  max_backlog: opt.integer("It refuses events while so many wait for the flow.", { min: 1 }).optional(),
};

/** Prefixes a trigger's type, so that the defaults for a step type of the same name don't apply to it. */
const PREFIX = "trigger ";

export async function loadTrigger(type: string | undefined, written: Mapping, registry: Registry): Promise<StepType[]> {
  if (type === undefined) return [];
  const known = registry.triggerNames();
  if (!known.includes(type) && !registry.isOutsideTrigger(type)) {
    const message = `unknown trigger type "${type}".${didYouMean(type, known)} The types are: ${known.join(", ")}. ` +
      'One that a worker offers has a dot in its name, as in "acme.ticks".';
    throw new InvalidValue(message, child(written, "type")?.at);
  }
  const { options, main, check, summary, example, namesRecords, isOutside, type: ownName } = await registry.loadTrigger(
    type,
  );
  return [{
    kind: "source",
    type: PREFIX + ownName,
    summary,
    example,
    options: { ...isOutside ? writtenOptions(type, written) : options, ...TRIGGER_KEYS },
    main,
    check,
    namesRecords,
    create: () => ({ read: () => [] }),
  }];
}

/** Declares each option that the trigger has as any value. The server checks them against its worker's schema. */
function writtenOptions(type: string, written: Mapping): OptionFields {
  const keysOf = (node?: Node): string[] => node?.is === "mapping" ? [...node.entries.keys()] : [];
  const keys = [written, child(written, "config"), child(written, type)].flatMap(keysOf);
  const own = keys.filter((key) => key !== type && !Object.hasOwn(STEP_KEYS, key));
  return Object.fromEntries(own.map((key) => [key, opt.value().optional()]));
}

/** Whether this is a type that `loadTrigger` gave, or a step of such a type. */
export function isTrigger({ type }: { type: string }): boolean {
  return type.startsWith(PREFIX);
}

/** Separates a trigger's own keys from the options of its type. Any other step is returned unchanged. */
export function withTraits(step: PlanStep, { asTrigger, namesRecords }: StepType, isRun: boolean): PlanStep {
  if (asTrigger === "always" || (asTrigger && !isRun)) return { ...step, trigger: { isEnabled: true } };
  if (!isTrigger(step)) return step;
  const { to: _, enabled, condition, metadata, max_backlog, ...options } = step.options;
  const trigger = { isEnabled: enabled, condition, metadata, maxBacklog: max_backlog } as TriggerTraits;
  if (namesRecords) trigger.namesRecords = true;
  return { ...step, type: step.type.slice(PREFIX.length), options, trigger };
}

/** Reports the common step keys that would have no effect on a trigger. */
export function idleKeyFaults({ outline, stepType, common, options, written, writtenCommon }: Reading): Fault[] {
  const faults: Fault[] = [];
  const refuse = (key: string, why: string) =>
    faults.push({ at: child(writtenCommon, key)?.at ?? outline.at, message: `"${key}" would do nothing here: ${why}` });
  const kind = child(writtenCommon, "kind");
  if (kind?.is === "scalar" && kind.value !== "source") refuse("kind", "a trigger is always a source. Remove it");
  if (common.on_error === "fail" || common.on_error === "continue") {
    refuse("on_error", 'a served record that fails is always a dead letter. Remove it, or use "retry" or "errors_to"');
  }
  if (common.max_outage !== undefined) refuse("max_outage", "a trigger calls nobody. Move it to the step that does");
  if (common.state && !common.when && !options.condition) {
    refuse("state", 'only a trigger\'s "when" or "condition" can read it. Move it to the step that does');
  }
  for (const [key, { node }] of written.entries) {
    const type = stepType.options[key]?.type, isChoice = type?.is === "list" && type.of.type.is === "choice";
    if (isChoice && node.is === "list" && node.items.length === 0) {
      faults.push({ at: node.at, message: `with an empty "${key}" it would never fire. Name one, or remove the key` });
    }
  }
  return faults;
}

/** A trigger's `to` makes plain edges. In a chain, several triggers that nothing names all feed the first step. */
export function withTriggerLinks(steps: Vertex[], named: Link[], hasEdges: boolean): Link[] {
  const triggers = new Set(steps.filter(({ step }) => step.trigger).map(({ step }) => step.id));
  const links = named.map((link): Link =>
    triggers.has(link.from) && link.role === "routed" ? { ...link, role: "main", isTriggerTarget: true } : link
  );
  const isErrorSink = ({ id, kind }: PlanStep) =>
    kind === "sink" && links.some(({ to, role }) => to === id && role === "error");
  const first = steps.find(({ step }) => step.kind !== "source" && !isErrorSink(step))?.step.id;
  if (hasEdges || triggers.size < 2 || first === undefined) return links;
  const dangling = [...triggers].filter((id) => !links.some(({ from, role }) => from === id && role === "main"));
  return [...links, ...dangling.map((from): Link => ({ from, to: first, role: "main" }))];
}

/** Refuses a trigger that leads nowhere: a server would acknowledge its events and then drop them. */
export function refuseDeadEnd(
  { step: { id }, at }: Vertex,
  vertices: ReadonlyMap<string, Vertex>,
  links: Links,
  diagnostics: Diagnostics,
): void {
  const reached = [...links.reach([id], ({ role }) => role !== "error")];
  if (reached.some((each) => each === STDOUT || vertices.get(each)?.step.kind === "sink")) return;
  const last = reached.at(-1)!;
  const fix = last === id
    ? 'Give it a "to"'
    : `They end at "${last}". Give that step an edge, or name it in the "inputs" of a sink, if only of a "noop"`;
  diagnostics.error(at, `the records of this trigger reach no sink, and would be lost. ${fix}`, id);
}

/** Has each step that a trigger feeds check that it can work on input without an end. */
export function checkEndless(
  vertices: ReadonlyMap<string, Vertex>,
  readings: ReadonlyMap<string, Reading>,
  links: Links,
  diagnostics: Diagnostics,
): void {
  const triggers = [...vertices.keys()].filter((id) => vertices.get(id)!.step.trigger);
  for (const id of links.reach(triggers, ({ role }) => role !== "side")) {
    const vertex = vertices.get(id);
    try {
      if (vertex) readings.get(id)?.stepType.checkEndless?.(vertex.step.options, vertex.step);
    } catch (error) {
      if (!(error instanceof SoharaError)) throw error;
      diagnostics.error(vertex!.at, error.message, id);
    }
  }
}
