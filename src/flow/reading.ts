import { SoharaError } from "../util/errors.ts";
import type { Checked } from "../contracts/options.ts";
import type { StepType } from "../contracts/step_type.ts";
import type { FlowDocument } from "./document.ts";
import { RESERVED_KEYS, STEP_KEYS } from "./keys.ts";
import type { Loader } from "./loader.ts";
import { child, describe, type Entry, type Mapping, mappingOf, merged, type Node } from "./node.ts";
import { nameOf, OptionChecker, type Reference } from "./option_checker.ts";
import type { Outline } from "./outline.ts";
import type { Fault } from "./problems.ts";
import { suggestion } from "./scalars.ts";
import type { Settings } from "./settings.ts";
import { longForm } from "./short_form.ts";

/** The steps of one flow or subflow, with the context in which they are read. */
export interface Level {
  document: FlowDocument;
  /** What the ids of its steps start with. */
  prefix: string;
  outlines: Map<string, Outline>;
  settings: Settings;
  loader: Loader;
}

/** A step, read as one of the kinds that its type name may mean. */
export interface Reading {
  outline: Outline;
  stepType: StepType;
  common: Partial<Checked<typeof STEP_KEYS>>;
  options: Record<string, unknown>;
  /** The options as written. */
  written: Mapping;
  /** The keys that every step has, as written. */
  writtenCommon: Mapping;
  references: Reference[];
  /** The references of `inputs` and `errors_to`. */
  commonReferences: Reference[];
  /** The values among `written` that name files. */
  paths: Node[];
  faults: Fault[];
}

export function readStep(outline: Outline, stepType: StepType, level: Level): Reading {
  const { document, loader: { env }, settings } = level;
  const faults: Fault[] = [];
  const { typeKey } = outline;
  const own = outline.layers.map((layer) => typeKey ? longForm(layer, typeKey, stepType, faults) : layer);
  const layers = [defaultsFor(outline, stepType, document), ...own].map((layer) => separate(layer, stepType, faults));
  const { common: commonNode, options: written } = settings.apply(outline.id, stepType, {
    common: layers.map((layer) => layer.common).reduce(merged),
    options: layers.map((layer) => layer.options).reduce(merged),
  });
  const context = {
    ...document,
    env,
    hasState: child(commonNode, "state") !== undefined,
    resolve: (reference: Reference) => resolveReference(reference, outline, level),
  };
  const commonChecker = new OptionChecker(context);
  const common = commonChecker.fields(STEP_KEYS, commonNode, { deferred: RESERVED_KEYS });
  const checker = new OptionChecker(context);
  const options = checker.fields(stepType.options, written, { besideKeys: Object.keys(STEP_KEYS) });
  try {
    const { state, when } = common, isWhole = checker.faults.length + commonChecker.faults.length === 0;
    if (isWhole) stepType.check?.(options, { state, when, vars: document.vars });
  } catch (error) {
    if (!(error instanceof SoharaError)) throw error;
    faults.push({ at: outline.at, message: error.message });
  }
  if (common.idempotency_key && stepType.kind !== "sink") {
    const { at } = child(commonNode, "idempotency_key")!;
    faults.push({ at, message: '"idempotency_key" is for sinks; to drop repeats here, put a "dedup" step before' });
  }
  faults.push(...commonChecker.faults, ...checker.faults, ...emptyAuthFaults(written, stepType));
  const { references, paths } = checker, commonReferences = commonChecker.references;
  return {
    outline,
    stepType,
    common,
    options,
    written,
    writtenCommon: commonNode,
    references,
    commonReferences,
    paths,
    faults,
  };
}

/** Elsewhere an empty value is the default. Here that would turn a check off when its lines are commented out. */
function emptyAuthFaults(written: Mapping, { options }: StepType): Fault[] {
  const auth = options.auth && written.entries.get("auth");
  if (!auth) return [];
  const entries = auth.node.is === "mapping" ? [...auth.node.entries] : [["auth", auth] as const];
  return entries.filter(([, { node }]) => node.is === "scalar" && node.spelling === "" && !node.isArgument)
    .map(([key, { keyAt }]) => ({
      at: keyAt,
      message: `"${key}" is empty; fill it in, or leave it out to do without`,
    }));
}

export function isCommonKey(key: string, stepType: StepType): boolean {
  return RESERVED_KEYS.includes(key) || (Object.hasOwn(STEP_KEYS, key) && !Object.hasOwn(stepType.options, key));
}

/** Separates the keys that every step takes from the options of its type, whether those are flat or under `config`. */
function separate(layer: Mapping, stepType: StepType, faults: Fault[]): { common: Mapping; options: Mapping } {
  const common = new Map<string, Entry>(), options = new Map<string, Entry>();
  for (const [key, entry] of layer.entries) (isCommonKey(key, stepType) ? common : options).set(key, entry);
  const config = child(layer, "config");
  if (config && config.is !== "mapping") {
    faults.push({ at: config.at, message: `"config" must be a mapping of options, not ${describe(config)}` });
  }
  for (const [written, entry] of config?.is === "mapping" ? config.entries : []) {
    // A join's `how` may also be written as `type`, as SQL users call it.
    const key = written === "type" && "how" in stepType.options && !("type" in stepType.options) ? "how" : written;
    // Every step takes a `timeout`, so it counts as a common key even under `config`.
    const part = key === "timeout" && isCommonKey(key, stepType) ? common : options;
    if (part.has(key)) faults.push({ at: entry.keyAt, message: `"${key}" is also given outside "config"; keep one` });
    part.set(key, entry);
  }
  return { common: mappingOf(common, layer.at), options: mappingOf(options, layer.at) };
}

/** Kinds that share a type share its defaults, and each takes those that it knows. */
function defaultsFor({ id }: Outline, stepType: StepType, { defaults }: FlowDocument): Mapping {
  const entries = [...defaults.get(stepType.type)?.entries ?? []].filter(([key, { node }]) => {
    if (key === "errors_to" && node.is === "scalar" && node.value === id) return false;
    return Object.hasOwn(stepType.options, key) || Object.hasOwn(STEP_KEYS, key);
  });
  return mappingOf(entries, undefined);
}

export async function checkDefaults({ defaults }: FlowDocument, { plugins, diagnostics }: Loader): Promise<void> {
  for (const [type, { at, entries }] of defaults) {
    const ofType = plugins.allEntries().filter((entry) => entry.type === type);
    if (ofType.length === 0) {
      const types = plugins.allEntries().map((entry) => entry.type);
      diagnostics.error(at, `"config.defaults" names the unknown type "${type}".${suggestion(type, types, "types")}`);
      continue;
    }
    const stepTypes = await Promise.all(ofType.map((entry) => entry.load()));
    const known = [...stepTypes.flatMap(({ options }) => Object.keys(options)), ...Object.keys(STEP_KEYS)];
    for (const [key, { keyAt }] of entries) {
      if (!known.includes(key)) {
        diagnostics.error(keyAt, `"${type}" has no option "${key}".${suggestion(key, known, "keys")}`);
      }
    }
  }
}

function resolveReference(reference: Reference, outline: Outline, level: Level): string {
  const id = level.prefix + nameOf(reference);
  if (reference.is === "flow") return nameOf(reference);
  if (reference.is === "target") return id;
  if (namesFile(reference, level)) return hiddenSourceId(outline.id, reference);
  return level.outlines.get(id)?.candidates.some(inlinesFlow) ? exitId(id) : id;
}

/** Whether an `input` option gives a file. A bare word that is no step is more likely a misspelt one. */
export function namesFile(reference: Reference, { prefix, outlines }: Level): boolean {
  const name = nameOf(reference);
  return reference.is === "input" &&
    (reference.node.is === "mapping" || (!outlines.has(prefix + name) && /[./*]|^-$/.test(name)));
}

export function hiddenSourceId(stepId: string, { option }: Reference): string {
  return `${stepId}/${option}`;
}

/** The step where the records of a subflow gather before they go on. */
export function exitId(subflowId: string): string {
  return `${subflowId}/(end)`;
}

function inlinesFlow({ options }: StepType): boolean {
  return Object.values(options).some(({ type }) => type.is === "flow");
}
