import { dirname, parse, resolve } from "pathe";
import { HANDLERS, partOf, type Plan, type PlanEdge } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Awaitable } from "../contracts/step.ts";
import { fromPlain } from "../data/value.ts";
import { addTriggers, type RejectedTrigger } from "./added_triggers.ts";
import { Assembler } from "./assemble.ts";
import { refuseSharedFiles } from "./shared_files.ts";
import { type FlowDocument, readDocument } from "./document.ts";
import { replaceTriggers } from "./dry_run.ts";
import { STDIN, STDOUT } from "./edges.ts";
import { addEnds, type StreamOptions } from "./ends.ts";
import { Environment, type EnvSource } from "./environment.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { Links } from "./graph.ts";
import { Loader, type ServingOptions } from "./loader.ts";
import { checkLostMetadata } from "./lost_metadata.ts";
import { child, itemsOf, mappingOf, type Node, nodeOf } from "./node.ts";
import { ordered } from "./order.ts";
import { FlowError, type Problem, toProblems } from "./problems.ts";
import { Settings } from "./settings.ts";
import { refuseTriggeredTables } from "./side_inputs.ts";
import { protectSyncedFiles } from "./synced_files.ts";
import { type FlowTest, readTests } from "./tests.ts";
import { checkEndless, refuseDeadEnd } from "./triggers.ts";
import { parseYaml } from "./yaml.ts";

export { EDGE_KEYS, FLOW_KEYS, STEP_KEYS, TEST_KEYS } from "./keys.ts";
export { FlowError, formatProblems, type Problem } from "./problems.ts";
export type { End, StreamOptions } from "./ends.ts";
export type { FlowTest, RejectedTrigger };

export interface FlowOptions extends StreamOptions, ServingOptions {
  registry: Registry;
  /** Where the relative paths of a flow without a file start. The default is the working folder. */
  folder?: string;
  /** The default is the environment of this process. */
  env?: EnvSource;
  /** Values for the flow's vars. Text is converted to the type of the var's default. */
  vars?: ReadonlyMap<string, unknown>;
  /** Each is `step.option=value`. */
  settings?: readonly string[];
}

export interface CheckedFlow {
  plan: Plan;
  warnings: Problem[];
  tests: FlowTest[];
  /** Those of `addedTriggers` that don't fit the flow, by id. The plan is without them. */
  rejected: Map<string, RejectedTrigger>;
  /** Gives steps from the command line as the text of a flow file in this folder. */
  spell(folder: string): Promise<string>;
}

/** Reads and checks a flow file. It throws a `FlowError` with all that is wrong, and has no side effect. */
export function loadFlow(file: string, options: FlowOptions): Promise<CheckedFlow> {
  const path = resolve(Deno.cwd(), file);
  return load((loader) => loader.read(path), path, options);
}

/** Checks a flow that is given as YAML text, or as the equivalent object. */
export function checkFlow(flow: string | object, options: FlowOptions): Promise<CheckedFlow> {
  const read = ({ diagnostics }: Loader) => {
    return typeof flow === "string" ? parseYaml({ file: "flow", text: flow }, diagnostics) : nodeOf(fromPlain(flow));
  };
  return load(read, undefined, options);
}

/** Checks a flow that is given as steps on the command line. */
export function checkStepArguments(name: string, steps: readonly string[], options: FlowOptions): Promise<CheckedFlow> {
  const read = async (loader: Loader) => {
    const { parseStepArgument } = await import("./step_argument.ts"), items: Node[] = [];
    for (const [position, text] of steps.entries()) {
      items.push(...itemsOf(await parseStepArgument({ text, position }, loader)));
    }
    if (loader.diagnostics.errors.length > 0) return undefined;
    const entries: [string, Node][] = [["name", nodeOf(name)], ["steps", { is: "list", at: undefined, items }]];
    return mappingOf(entries.map(([key, node]) => [key, { keyAt: undefined, node }]), undefined);
  };
  return load(read, undefined, options);
}

async function load(
  read: (loader: Loader) => Awaitable<Node | undefined>,
  file: string | undefined,
  options: FlowOptions,
) {
  const loader = new Loader(options.registry, new Environment(options.env), options);
  const { diagnostics } = loader;
  const folder = file === undefined ? resolve(Deno.cwd(), options.folder ?? ".") : dirname(file);
  const overrides = new Map(Array.from(options.vars ?? [], ([name, value]) => [name, { value }]));
  const root = await read(loader);
  if (options.ignoresUnknownVars) {
    const own = root?.is === "mapping" ? child(root, "vars") : undefined;
    for (const name of overrides.keys()) if (own?.is !== "mapping" || !own.entries.has(name)) overrides.delete(name);
  }
  const document = root && await readDocument(root, folder, overrides, loader);
  const graph = document && await buildGraph(document, file, options, loader);
  const mask = loader.env.masker();
  if (!graph || diagnostics.errors.length > 0) throw new FlowError(toProblems(diagnostics.errors, mask));

  const { header, vars } = document;
  const { steps, edges, tests, isDryRun, readings, rejected } = graph, env = loader.env.secrets;
  const checkpoint = isDryRun ? undefined : header.checkpoint;
  const plan: Plan = {
    name: nameOf(document, file),
    description: header.description,
    version: header.version!,
    file,
    folder,
    fingerprint: "",
    vars,
    env,
    steps,
    edges,
    maxErrors: header.max_errors,
    maxBacklog: header.max_backlog,
    isDryRun,
    checkpoint,
  };
  // The handlers have no part in what a run reads and writes, so they may be edited before it is resumed.
  if (checkpoint) plan.fingerprint = await fingerprintOf(partOf(plan), readings);
  const spell = async (folder: string) => (await import("./spelling.ts")).spellFlow(readings, folder);
  return { plan, warnings: toProblems(diagnostics.warnings, mask), tests, rejected, spell };
}

function nameOf({ header }: FlowDocument, file: string | undefined): string {
  return header.name ?? (file === undefined ? "flow" : parse(file).name);
}

async function buildGraph(document: FlowDocument, file: string | undefined, options: FlowOptions, loader: Loader) {
  const { diagnostics } = loader;
  const settings = new Settings(options.settings ?? [], diagnostics);
  const assembler = new Assembler(loader, settings);
  const isTailWanted = options.output !== undefined || options.to !== undefined;
  const trail = file === undefined ? [] : [file];
  const flow = await assembler.addFlow(document, { head: STDIN, tail: STDOUT, isTailWanted }, {
    prefix: "",
    policy: { onError: "fail" },
    trail,
  });
  // After any other error the graph has gaps, which would look like dead ends.
  for (const source of diagnostics.errors.length === 0 ? flow.mainSources : []) {
    if (source.step.trigger) refuseDeadEnd(source, assembler.vertices, new Links(assembler.links), diagnostics);
  }
  if (diagnostics.errors.length === 0) {
    const { vertices, readings } = assembler, links = new Links(assembler.links);
    checkEndless(vertices, readings, links, diagnostics);
    refuseTriggeredTables(vertices, readings, links, loader);
    checkLostMetadata(vertices, readings, links, diagnostics);
  }
  const isDryRun = options.isRun && flow.mainSources.some(({ step }) => step.trigger);
  const triggers = flow.mainSources.filter(({ step }) => step.trigger);
  if (isDryRun) {
    assembler.links = replaceTriggers(assembler.vertices, assembler.links);
    flow.links = new Links(assembler.links);
    flow.mainSources = flow.mainSources.filter(({ step }) => !step.trigger);
  }
  await addEnds(flow, options, assembler, triggers);
  if (HANDLERS.some((key) => document.root.entries.has(key))) {
    await (await import("./handlers.ts")).addHandlers(nameOf(document, file), flow.level, assembler, trail);
  }
  const rejected = await addTriggers(options.addedTriggers ?? new Map(), flow, assembler);
  settings.refuseUnused([...assembler.vertices.keys()]);

  // A step that nothing reaches is left out: as a sink, it would replace its file with an empty one.
  const links = new Links(assembler.links);
  const all = ordered(assembler.vertices, links, diagnostics);
  const sources = all.filter(({ step }) => step.kind === "source").map(({ step }) => step.id);
  const reached = links.reach(sources, ({ role }) => role !== "side");
  const kept = all.filter(({ step }) => reached.has(step.id));
  refuseSharedFiles(kept, diagnostics);
  const watchers = kept.filter(({ step }) => step.type === "file" && (step.trigger || step.options.follow));
  if (watchers.length > 0 && diagnostics.errors.length === 0) {
    await (await import("./watched_files.ts")).refuseWatchedOutputs(watchers, kept, diagnostics);
  }
  if (!isDryRun && diagnostics.errors.length === 0) protectSyncedFiles(kept, assembler.readings, links, diagnostics);
  const steps = kept.map(({ step }) => step);
  const edges = links.all.filter(({ from, to }) => reached.has(from) && reached.has(to))
    .map(({ from, to, role, when }): PlanEdge => when ? { from, to, role, when } : { from, to, role });

  const mainIds = (own: typeof flow.mainSinks, implicit: string) =>
    [...new Set([implicit, ...own.map(({ step }) => step.id)])].filter((id) => reached.has(id));
  const main = { source: mainIds(flow.mainSources, STDIN), sink: mainIds(flow.mainSinks, STDOUT) };
  // Tests are checked against the steps only if those are valid, or one mistake would be reported many times.
  const tests = diagnostics.errors.length === 0 ? readTests(document, { steps, main }, loader) : [];
  return { steps, edges, tests, isDryRun, readings: assembler.readings, rejected };
}
