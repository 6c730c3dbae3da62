import { parseDuration } from "../util/duration.ts";
import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "../contracts/options.ts";
import type { Plan, Retry } from "../contracts/plan.ts";

// The keys of a flow file, declared like the options of a step, so that the reference and the JSON Schema derive
// from the same source as the checks.

/** The limit counts the steps of subflows too. A batch passes through a chain of steps on one call stack. */
export const MAX_STEPS = 500;
export const TOO_MANY_STEPS = `a flow may have ${MAX_STEPS} steps, with those of its subflows`;

const STEP_KINDS = ["source", "transform", "control", "sink"] as const;

export const RETRY: Option<Retry> = opt.object({
  max: opt.integer("How many more times to try.", { min: 0 }).default(3),
  backoff: opt.text("The wait before each try: `1s`, or `1s 2x` to double it each time.").default("1s 2x")
    .refine(parseBackoff),
  on: opt.list(opt.choice(["timeout", "io", "data"]), "The classes of error to retry.").default(["timeout", "io"]),
}, "How often to try a failed record again.").refine(({ max, backoff, on }) => ({ max, on, ...backoff }));

function parseBackoff(text: string): Pick<Retry, "backoff" | "factor"> {
  const [, wait, factor = "1"] = /^(.*?)(?: +([1-9]\d*(?:\.\d+)?)x)?$/s.exec(text.trim())!;
  const backoff = parseDuration(wait);
  if (backoff === undefined) throw new SoharaError('write a wait such as "1s", or "1s 2x" to double it each time');
  return { backoff, factor: Number(factor) };
}

/** What every step takes beside the options of its type. */
export const STEP_KEYS = {
  type: opt.text("What the step does, unless a key names it as in `limit: 10`. `sohara steps` lists the types."),
  id: opt.text("Its name in edges and messages. The default is the type: `map`, `map-2`.").optional(),
  kind: opt.choice(STEP_KINDS, "Needed where the type has several kinds and more than one would fit.").optional(),
  name: opt.text("A label for people.").optional(),
  description: opt.text("A note for people.").optional(),
  use: opt.list(opt.text(), "Templates that this step is merged over.").optional(),
  config: opt.mapping(opt.value(), "The options of the type, which may also stand beside these keys.").optional(),
  inputs: opt.list(opt.target(), "The steps that feed this one.").optional(),
  when: opt.expression("Records that fail this condition are dropped before the step.").optional(),
  timeout: opt.duration("The longest that one call may take.").optional(),
  on_error: opt.choice(
    ["fail", "retry", "continue"],
    "What a failed record does: stop the run (the default), stop it after retries, or become a dead letter.",
  ).optional(),
  retry: RETRY.optional(),
  max_outage: opt.duration(
    "Under `serve`, how long a record waits for a destination that is down before it fails. The default is for ever.",
  ).optional(),
  errors_to: opt.target("The step that gets the records that fail here.").optional(),
  idempotency_key: opt.expression("On a sink: drops a record if one with the same value has been written.").optional(),
  state: opt.mapping(opt.value(), "The first values of the step's own `state`.").optional(),
};

/**
 * These keys belong to the step even if its type has an option of the same name. That option then goes under `config`.
 */
export const RESERVED_KEYS = ["id", "type", "kind", "use", "config"];

export const EDGE_PATH = opt.list(opt.target(), "Each of these steps feeds the next.").refine((ids) => {
  if (ids.length < 2) throw new SoharaError("an edge has two ends; write [a, b] or {from: a, to: b}");
  return ids;
});

export const EDGE_KEYS = {
  from: opt.list(opt.target(), "The steps that send."),
  to: opt.list(opt.target(), "The steps that receive."),
  when: opt.expression("Only records that meet this condition take the edge.").optional(),
};

export const TEST_KEYS = {
  name: opt.text("What the test shows.").optional(),
  input: opt.value("Records or a file's path, or a mapping from source ids to those.").optional(),
  mocks: opt.mapping(opt.list(opt.value()), "By step id, the values that the step's calls return in turn.").optional(),
  expect: opt.value("Records, a mapping from sink ids to records, with `error: text` for a run that must fail."),
};

/** A step before its type is known, or a part of one. */
const looseStep = opt.mapping(opt.value());

export const FLOW_KEYS = {
  name: opt.text("The flow's name. The default is that of the file, without its extension.").optional(),
  description: opt.text("A note for people.").optional(),
  version: opt.choice(["1"], "The version of the flow format.").default("1"),
  vars: opt.mapping(opt.value(), "Values for `${name}`, which `--var name=value` overrides.").optional(),
  env: opt.list(opt.text(), "Environment variables that must be set.").optional(),
  plugins: opt.list(opt.path(), "Scripts that add step types with `sohara.registerStep`.").optional(),
  imports: opt.list(opt.path(), "Files or globs of templates.").optional(),
  templates: opt.mapping(looseStep, "Named parts of steps, for `use`.").optional(),
  config: opt.object({
    defaults: opt.mapping(looseStep, "Default options by step type.").optional(),
  }, "Settings for the whole flow.").optional(),
  max_errors: opt.either(
    [opt.integer("", { min: 0 }), opt.text()],
    "A count or a percentage (`5%`) of failed records above which the run fails.",
  ).refine(parseMaxErrors).optional(),
  checkpoint: opt.object({
    every: opt.integer("Commit after this many records.", { min: 1 }).optional(),
    interval: opt.duration("Commit after this much time.").optional(),
    store: opt.path("The data folder. The default is `.sohara` beside the flow.").optional(),
  }, "Commit progress as the run goes, so that `--resume` can carry on.").optional(),
  max_backlog: opt.integer(
    "Under `serve`, triggers refuse events while so many wait. The default is 1,000,000.",
    { min: 1 },
  ).optional(),
  triggers: opt.list(looseStep, "What starts the flow under `serve`.").optional(),
  steps: opt.list(looseStep, "The steps."),
  edges: opt.list(
    opt.either([EDGE_PATH, opt.object(EDGE_KEYS)]),
    "How the steps connect. Without edges they form a chain.",
  ).optional(),
  on_success: opt.list(looseStep, "Steps that get the counts of each run or event that has succeeded.").optional(),
  on_failure: opt.list(looseStep, "Steps that get the error and the counts of each one that has failed.").optional(),
  tests: opt.list(opt.object(TEST_KEYS), "What `sohara test` runs.").optional(),
};

function parseMaxErrors(limit: number | string): NonNullable<Plan["maxErrors"]> {
  if (typeof limit === "number") return { count: limit };
  if (/^\d+$/.test(limit)) return { count: Number(limit) };
  const percent = Number(/^(\d*\.?\d+) ?%$/.exec(limit)?.[1]);
  if (percent <= 100) return { percent };
  throw new SoharaError("write a count such as 10, or a percentage such as 5%");
}
