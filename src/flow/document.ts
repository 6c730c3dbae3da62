import { dirname } from "pathe";
import { expandGlob } from "../core/glob.ts";
import { show } from "../core/json_write.ts";
import { isNumeric, spelledNumber } from "../core/number.ts";
import { type Checked, opt, type Option } from "../core/options.ts";
import { displayPath } from "../core/paths.ts";
import type { Registry } from "../core/registry.ts";
import { type Fields, fromPlain, typeName, type Value } from "../core/value.ts";
import type { Environment } from "./environment.ts";
import { FLOW_KEYS } from "./keys.ts";
import { child, describe, isNull, itemsOf, type Mapping, mappingOf, type Node, valueOf } from "./node.ts";
import { OptionChecker } from "./option_checker.ts";
import { unsetMessage } from "./placeholders.ts";
import { type Findings, Misfit, type Spot } from "./problems.ts";
import { convertScalar, suggestion } from "./scalars.ts";
import { parseYaml, plainScalar, readSource } from "./yaml.ts";

/** What all parts of one load share. */
export interface Session {
  registry: Registry;
  env: Environment;
  findings: Findings;
}

/** These hold steps or name them, so they are checked once more is known. */
const DEFERRED_KEYS = ["vars", "imports", "templates", "config", "steps", "edges", "tests"] as const;

/** The top level of a flow or subflow. */
export interface FlowDocument {
  root: Mapping;
  folder: string;
  header: Partial<Omit<Checked<typeof FLOW_KEYS>, typeof DEFERRED_KEYS[number]>>;
  vars: Fields;
  templates: Map<string, Mapping>;
  /** By step type. */
  defaults: Map<string, Mapping>;
}

/** Values for a flow's vars, and where they were given. Text is converted to the type of the default. */
export type Overrides = Map<string, { value: unknown; at?: Spot }>;

export function readRoot(path: string, { findings }: Session, wantedAt?: Spot): Node | undefined {
  return findings.guard(() => parseYaml(readSource(path, wantedAt), findings));
}

export async function readDocument(
  root: Node,
  folder: string,
  overrides: Overrides,
  session: Session,
): Promise<FlowDocument | undefined> {
  const { findings, env } = session;
  if (root.is !== "mapping") {
    const cause = isNull(root) ? "the flow is empty" : `a flow is a mapping, not ${describe(root)}`;
    return void findings.error(root.at, `${cause}. Start with "steps:" and list the steps below it`);
  }
  const vars = readVars(root, folder, overrides, session);
  const checker = new OptionChecker({ vars, env, folder });
  const header = checker.fields(FLOW_KEYS, root, { deferred: DEFERRED_KEYS });
  header.env?.forEach((name, i) => {
    if (env.read(name) === undefined) findings.error(itemsOf(child(root, "env"))[i]?.at, unsetMessage(name, false));
  });
  const config = mappingAt(root, "config", findings);
  checker.fields({ defaults: opt.value().optional() }, config, { path: "config", deferred: ["defaults"] });
  findings.errors.push(...checker.faults);
  const templates = await readTemplates(root, folder, vars, [], session);
  return { root, folder, header, vars, templates, defaults: mappingsAt(config, "defaults", findings) };
}

/** An empty mapping stands in for one that is missing or is something else. */
function mappingAt(parent: Mapping, key: string, findings: Findings): Mapping {
  const node = child(parent, key);
  if (node?.is === "mapping") return node;
  if (node) findings.error(node.at, `"${key}" must be a mapping, as in {name: value}, not ${describe(node)}`);
  return mappingOf([], parent.at);
}

function mappingsAt(parent: Mapping, key: string, findings: Findings): Map<string, Mapping> {
  const all = mappingAt(parent, key, findings);
  return new Map(Array.from(all.entries.keys(), (name) => [name, mappingAt(all, name, findings)]));
}

/** Checks one value outside any step. */
function checked<T>(option: Option<T>, node: Node, name: string, vars: Fields, folder: string, session: Session) {
  const checker = new OptionChecker({ vars, env: session.env, folder });
  const value = checker.check(option, node, name);
  session.findings.errors.push(...checker.faults);
  return value;
}

/** A var's default may use the vars before it. */
function readVars(root: Mapping, folder: string, overrides: Overrides, session: Session): Fields {
  const vars: Fields = new Map();
  for (const [name, { node }] of mappingAt(root, "vars", session.findings).entries) {
    const override = overrides.get(name);
    // An overridden default that reads the environment must not fail for want of it.
    const fallback = override && node.is === "scalar"
      ? node.value
      : checked(opt.value(), node, name, vars, folder, session);
    const value = override && session.findings.guard(() => overridden(name, fallback ?? null, override, session));
    vars.set(name, value === undefined ? fallback ?? null : value);
  }
  for (const [name, { at }] of overrides) {
    if (!vars.has(name)) {
      session.findings.error(at, `the flow has no var "${name}".${suggestion(name, vars.keys(), "vars")}`);
    }
  }
  return vars;
}

function overridden(name: string, fallback: Value, given: { value: unknown; at?: Spot }, session: Session): Value {
  const value = fromPlain(given.value);
  if (typeof fallback === "string" && (isNumeric(value) || typeof value === "boolean")) return String(value);
  const converted = typeof value === "string" ? fromText(value, fallback, session) : value;
  if (converted === null || fallback === null) return converted ?? null;
  if (converted !== undefined && typeName(converted) === typeName(fallback)) return converted;
  const examples = { text: "text", number: "a number", boolean: "true or false", array: "a list such as [a, b]" };
  const type = examples[typeName(fallback) as keyof typeof examples] ?? "a mapping such as {a: 1}";
  throw new Misfit(`the var "${name}" must be ${type}, like its default, not ${show(value)}`, given.at);
}

function fromText(text: string, like: Value, session: Session): Value | undefined {
  if (typeof like === "string") return text;
  if (like === null) return plainScalar(text).value;
  if (isNumeric(like)) return spelledNumber(text);
  if (typeof like === "boolean") {
    return convertScalar({ is: "flag" }, { is: "scalar", at: undefined, value: text }) as Value;
  }
  const node = parseYaml({ text: Array.isArray(like) && !/^\s*\[/.test(text) ? `[${text}]` : text }, session.findings);
  return node && valueOf(node);
}

/** A file's own templates go before those that it imports, and a later import before an earlier one. */
async function readTemplates(root: Mapping, folder: string, vars: Fields, trail: string[], session: Session) {
  const { findings } = session;
  const templates = new Map<string, Mapping>();
  for (const node of itemsOf(child(root, "imports"))) {
    const pattern = checked(opt.path(), node, "imports", vars, folder, session);
    if (pattern === undefined) continue;
    const paths = await expandGlob(pattern);
    if (paths.length === 0) findings.error(node.at, `no file matches ${displayPath(pattern)}`);
    const files = [...trail, root.at?.source.file ?? ""];
    for (const path of paths) {
      const file = displayPath(path);
      // A glob such as `*.yaml` may take in the file that it stands in.
      if (path !== pattern && file === files.at(-1)) continue;
      if (files.includes(file)) {
        const cycle = [...files.slice(files.indexOf(file)), file].join(" → ");
        findings.error(node.at, `the imports form a cycle: ${cycle}. Move what they share to a file of its own`);
        continue;
      }
      const imported = readImport(path, node.at, session);
      if (!imported) continue;
      for (const entry of await readTemplates(imported, dirname(path), vars, files, session)) templates.set(...entry);
    }
  }
  return new Map([...templates, ...mappingsAt(root, "templates", findings)]);
}

/** Another flow may be imported too, for its templates. */
function readImport(path: string, wantedAt: Spot, session: Session): Mapping | undefined {
  const root = readRoot(path, session, wantedAt);
  if (!root) return undefined;
  if (root.is === "mapping" && [...root.entries.keys()].every((key) => Object.hasOwn(FLOW_KEYS, key))) return root;
  session.findings.error(root.at, 'an imported file holds its templates under the key "templates"');
}
