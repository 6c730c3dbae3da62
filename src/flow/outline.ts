import type { StepType } from "../contracts/step_type.ts";
import { didYouMean } from "../util/suggest.ts";
import type { FlowDocument } from "./document.ts";
import { STEP_KEYS } from "./keys.ts";
import type { Loader } from "./loader.ts";
import { child, describe, itemsOf, type Mapping, mappingOf, merged, type Node, nodeOf, spellingOf } from "./node.ts";
import { InvalidValue, type SourceLocation } from "./problems.ts";
import { alternatives, suggestion } from "./scalars.ts";
import { findTypeKey, hintAtType, optionAsName, type TypeNames } from "./short_form.ts";
import { loadTrigger } from "./triggers.ts";

/** A step whose id and type are known, before its options are read. */
export interface Outline {
  /** Prefixed with the ids of the enclosing subflows. */
  id: string;
  at: SourceLocation;
  /** Its templates, then the step as written. Later ones win. */
  layers: Mapping[];
  /** The key that names its type, if it is written in the short form. */
  typeKey?: string;
  /** What the type may mean: one entry for each kind, and none if the type is unknown. */
  candidates: StepType[];
}

/** Outlines the triggers and the steps of a document. Only the types that they name are loaded. */
export function outlineSteps(document: FlowDocument, prefix: string, loader: Loader): Promise<Outline[]> {
  const list = document.root.entries.get("steps");
  const nodes = itemsOf(child(document.root, "steps"));
  if (list && nodes.length === 0) {
    loader.diagnostics.error(list.keyAt, '"steps" is empty. List at least one, as in "- limit: 10"');
  }
  return outlineNodes(itemsOf(child(document.root, "triggers")), nodes, { document, prefix, loader });
}

export async function outlineNodes(
  triggers: Node[],
  nodes: Node[],
  { document, prefix, loader }: { document: FlowDocument; prefix: string; loader: Loader },
): Promise<Outline[]> {
  const { diagnostics } = loader;
  const read = [...triggers, ...nodes].map((node, index) => {
    return readHead(node, index < triggers.length, document, loader).catch((error) => diagnostics.note(error));
  });
  const heads = (await Promise.all(read)).filter((head) => head !== undefined);

  const taken = new Set<string>();
  for (const head of heads) {
    if (head.id === undefined) continue;
    const fault = taken.has(head.id)
      ? `another step has the id "${head.id}"; give each its own`
      : /^$|[/()]/.test(head.id) && 'an id can\'t be empty or have "/" or brackets in it';
    if (fault) diagnostics.error(child(head.written, "id")?.at, fault);
    if (taken.has(head.id)) head.id = undefined;
    else taken.add(head.id);
  }
  return await Promise.all(heads.map(async (head) => {
    const id = prefix + (head.id ?? freeId(head.type ?? "step", taken));
    const loading = head.isTrigger
      ? loadTrigger(head.type, head.written, loader.registry)
      : loadTypes(head, head.written, loader);
    const candidates = await loading.catch((error) => diagnostics.note(error, id));
    const { at, layers, typeKey } = head;
    const doubt = typeKey && candidates && optionAsName(head.written, typeKey, candidates[0]);
    if (doubt) diagnostics.warn(doubt.at, doubt.message, id);
    return { id, at, layers, typeKey, candidates: candidates ?? [] };
  }));
}

/** The layers of a step, and what they say of its id, type and kind. */
async function readHead(step: Node, isTrigger: boolean, document: FlowDocument, loader: Loader) {
  const node = asKey(step), layers = [...layersOf(node, document.templates)], written = layers.reduce(merged);
  const { id, type, kind } = STEP_KEYS, named = child(written, "type");
  let typeKey: string | undefined, isTypeNeeded = true;
  if (named?.is === "scalar") {
    // A template may give the type, and the step its main option.
    const name = spellingOf(named);
    const isShort = (layer: Mapping) => layer.entries.has(name) && !layer.entries.has("type");
    const kinds = layers.some(isShort) && !Object.hasOwn(STEP_KEYS, name) &&
      await typesFor(isTrigger, written, loader).load(name);
    if (kinds && !kinds.some(({ options }) => Object.hasOwn(options, name))) typeKey = name;
  } else if (!written.entries.has("type")) {
    typeKey = await findTypeKey(written, typesFor(isTrigger, written, loader)).catch((error) => {
      isTypeNeeded = false;
      return loader.diagnostics.note(error);
    });
  }
  const keys = { id, kind, type: isTypeNeeded && !typeKey ? type : type.optional() };
  const head = loader.checking(
    document,
    (checker) => checker.fields(keys, pickHead(written, node, !typeKey && !written.entries.has("type"))),
  );
  return { ...head, type: head.type ?? typeKey, typeKey, at: node.at, layers, written, isTrigger };
}

/** A type that needs no options may stand alone, as in `- dedup`. */
function asKey(step: Node): Node {
  if (step.is !== "scalar" || typeof step.value !== "string" || !/^\w+(\.[\w-]+)*$/.test(step.value)) return step;
  return mappingOf([[step.value, { keyAt: step.at, node: nodeOf(null, { at: step.at }) }]], step.at);
}

function typesFor(isTrigger: boolean, written: Mapping, { plugins, registry }: Loader): TypeNames {
  const entries = plugins.allEntries();
  const outside = [...written.entries.keys()].filter((key) => registry.isOutsideTrigger(key));
  return {
    names: isTrigger ? [...registry.triggerNames(), ...outside] : entries.map(({ type }) => type),
    load: (name) =>
      isTrigger
        ? loadTrigger(name, mappingOf([], undefined), registry)
        : Promise.all(entries.filter(({ type }) => type === name).map((entry) => entry.load())),
  };
}

/** A misspelt `type` is picked too, so that the message is about the spelling. */
function pickHead(written: Mapping, step: Node, lacksType: boolean): Mapping {
  const isHead = (key: string) =>
    ["id", "type", "kind"].includes(key) || (lacksType && didYouMean(key, ["type"]) !== "");
  return mappingOf([...written.entries].filter(([key]) => isHead(key)), step.at);
}

function freeId(type: string, taken: Set<string>): string {
  let id = type;
  for (let count = 2; taken.has(id); count++) id = `${type}-${count}`;
  taken.add(id);
  return id;
}

/** The step's templates, each once and after the templates that it uses. */
function layersOf(node: Node, templates: Map<string, Mapping>, trail: string[] = [], layers = new Set<Mapping>()) {
  if (node.is !== "mapping") {
    const text = node.is === "scalar" ? spellingOf(node) : "";
    const hint = /^\w+:\S/.test(text)
      ? '. Put a space after each ":"'
      : /^\w+ /.test(text)
      ? '. Put a ":" after the type'
      : "";
    throw new InvalidValue(`a step is a mapping such as "filter: age > 18", not ${describe(node)}${hint}`, node.at);
  }
  for (const item of itemsOf(child(node, "use"))) {
    if (item.is !== "scalar") throw new InvalidValue(`"use" must name a template, not ${describe(item)}`, item.at);
    const name = spellingOf(item);
    const template = templates.get(name);
    if (!template) {
      throw new InvalidValue(
        `there is no template "${name}".${suggestion(name, templates.keys(), "templates")}`,
        item.at,
      );
    }
    if (trail.includes(name)) {
      throw new InvalidValue(`the templates form a cycle: ${[...trail, name].join(" → ")}`, item.at);
    }
    if (!layers.has(template)) layersOf(template, templates, [...trail, name], layers);
  }
  return layers.add(node);
}

export async function loadTypes(
  { type, kind }: { type?: string; kind?: string },
  written: Mapping,
  { plugins, registry }: Loader,
): Promise<StepType[]> {
  if (type === undefined) return [];
  if (type === "map" && hasScript(written)) [type, kind] = ["script", kind ?? "transform"];
  const all = plugins.allEntries();
  const entries = all.filter((entry) => entry.type === type);
  if (entries.length === 0) {
    const hint = registry.triggerNames().includes(type)
      ? ' It is a trigger, so list it under "triggers".'
      : hintAtType(type, all.map((entry) => entry.type)) || ' "sohara steps" lists the types.';
    throw new InvalidValue(`unknown type "${type}".${hint}`, child(written, "type")?.at);
  }
  const ofKind = entries.filter((entry) => kind === undefined || entry.kind === kind);
  if (ofKind.length === 0) {
    const kinds = alternatives(entries.map((entry) => `a ${entry.kind}`));
    throw new InvalidValue(`"${type}" is ${kinds}, not a ${kind}`, child(written, "kind")?.at);
  }
  return await Promise.all(ofKind.map((entry) => entry.load()));
}

function hasScript(step: Mapping): boolean {
  return [step, child(step, "config")].some((node) =>
    node?.is === "mapping" && (child(node, "script") ?? child(node, "inline"))
  );
}
