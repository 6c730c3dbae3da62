import { dirname } from "node:path";
import { SoharaError } from "../../src/util/errors.ts";
import { opt } from "../../src/contracts/options.ts";
import { Registry } from "../../src/contracts/registry.ts";
import { checkFlow, FlowError, formatProblems, loadFlow } from "../../src/flow/mod.ts";
import subflow from "../../src/components/subflow/subflow.ts";

const format = opt.choice(["csv", "jsonl"]).optional();

/** Declarations in the shape of the built-in ones, so that these tests don't change whenever a step gains an option. */
const TYPES = [
  ["source", "file", { path: opt.list(opt.path(), "The files."), format, delimiter: opt.text().optional() }],
  ["sink", "file", { path: opt.pathTemplate("The file."), format, append: opt.flag().default(false) }],
  ["source", "inline", { records: opt.list(opt.value()).default([]) }],
  ["sink", "out", {}],
  ["transform", "step", {}],
  ["transform", "filter", { where: opt.expression("The condition.") }, { main: "where" }],
  ["transform", "map", { expr: opt.mapping(opt.expression()) }, { main: "expr" }],
  ["transform", "limit", { count: opt.integer("", { min: 0 }) }, { main: "count" }],
  ["transform", "assert", { to: opt.target() }],
  ["transform", "join", { with: opt.input(), how: opt.choice(["left", "inner"]).default("left") }],
  ["control", "join", { mode: opt.choice(["all", "any"]).default("all") }],
  ["control", "switch", { to: opt.list(opt.target()) }, { dataflow: "route" }],
  ["control", "loop", { step: opt.target().optional() }, { dataflow: "loop" }],
  ["source", "http", { url: opt.text() }],
  ["transform", "http", { url: opt.template(), as: opt.text().optional() }],
  ["sink", "http", { url: opt.template() }],
  ["transform", "every", {
    text: opt.text().optional(),
    texts: opt.list(opt.text()).optional(),
    flag: opt.flag().optional(),
    count: opt.integer("", { min: 1, max: 100 }).optional(),
    value: opt.value().optional(),
    timeout: opt.duration().default("30s"),
    size: opt.size().optional(),
    path: opt.path().optional(),
    template: opt.template().optional(),
    expression: opt.expression().optional(),
    mixed: opt.either([opt.template(), opt.value()]).optional(),
    window: opt.either([opt.integer(), opt.duration(), opt.object({ size: opt.integer("Its size.") })]).optional(),
    types: opt.mapping(opt.choice(["string", "int"])).optional(),
    cases: opt.list(opt.object({ when: opt.expression() })).optional(),
    even: opt.integer().optional().refine((number) => {
      if (number % 2) throw new SoharaError(`${number} is odd`);
      return number / 2;
    }),
  }, {
    check({ text, texts }) {
      if (text === "alone" && texts) throw new SoharaError('leave out "texts"');
    },
  }],
];

export const registry = new Registry().register(subflow);
for (const [kind, type, options, traits] of TYPES) registry.register({ kind, type, options, ...traits });

export function check(flow, options = {}) {
  return checkFlow(flow, { registry, folder: "/flows", env: {}, ...options });
}

/** Loads `flow.yaml` from a fresh folder that holds `files`. */
export async function load(files, options = {}) {
  const folder = Deno.realPathSync(Deno.makeTempDirSync());
  try {
    for (const [name, content] of Object.entries(files)) {
      Deno.mkdirSync(dirname(`${folder}/${name}`), { recursive: true });
      Deno.writeFileSync(
        `${folder}/${name}`,
        typeof content === "string" ? new TextEncoder().encode(content) : content,
      );
    }
    return { folder, ...await loadFlow(`${folder}/flow.yaml`, { registry, env: {}, ...options }) };
  } catch (error) {
    if (error instanceof FlowError) error.message = error.message.replaceAll(`${folder}/`, "");
    throw error;
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

export function stepOf(plan, id) {
  return plan.steps.find((step) => step.id === id);
}

const ARROWS = { main: ">", side: "+>", routed: "?>", error: "!>", back: "<>" };

/** A plan's edges as sorted text, such as `a>b b!>rejects`. */
export function edgesOf({ edges }) {
  return edges.map(({ from, to, role }) => from + ARROWS[role] + to).sort().join(" ");
}

/** What `sohara check` would print. */
export function report(checking) {
  return checking.then(({ warnings }) => formatProblems(warnings, "warning"), (error) => {
    if (!(error instanceof FlowError)) throw error;
    return error.message;
  });
}
