import { dirname, resolve } from "pathe";
import { displayPath } from "../util/paths.ts";
import type { PlanStep } from "../contracts/plan.ts";
import type { Fields } from "../data/value.ts";
import { type FlowDocument, readDocument } from "./document.ts";
import { listedLinks, namedLinks } from "./edges.ts";
import type { Link, Vertex } from "./graph.ts";
import { MAX_STEPS, RETRY, TOO_MANY_STEPS } from "./keys.ts";
import { chooseKinds } from "./kinds.ts";
import type { Loader } from "./loader.ts";
import { child, itemsOf, type Mapping, mappingOf, nodeOf } from "./node.ts";
import { nameOf, type Reference } from "./option_checker.ts";
import { loadTypes, type Outline, outlineSteps } from "./outline.ts";
import { placeOf } from "./problems.ts";
import { checkDefaults, exitId, hiddenSourceId, type Level, namesFile, type Reading, readStep } from "./reading.ts";
import type { Settings } from "./settings.ts";
import { idleKeyFaults, isTrigger, withTraits, withTriggerLinks } from "./triggers.ts";
import type { Overrides } from "./vars.ts";
import { type OpenEnds, wire, type Wiring } from "./wiring.ts";

/** What a step does about a failed record. The steps of a subflow inherit it. */
type Policy = Pick<PlanStep, "onError" | "retry" | "errorsTo" | "timeout" | "maxOutage">;

interface Nesting {
  prefix: string;
  policy: Policy;
  /** The files of the flows around this one. */
  trail: string[];
}

/** Builds the graph of a flow, with the steps of its subflows in it. */
export class Assembler {
  readonly vertices = new Map<string, Vertex>();
  readonly readings = new Map<string, Reading>();
  links: Link[] = [];

  constructor(readonly loader: Loader, readonly settings: Settings) {}

  async addFlow(document: FlowDocument, ends: OpenEnds, nesting: Nesting): Promise<Wiring & { level: Level }> {
    const { loader, settings } = this;
    const { prefix, policy } = nesting;
    const added = ["triggers", "steps"].flatMap((key) => itemsOf(child(document.root, key)));
    const isTooLarge = this.vertices.size + added.length > MAX_STEPS;
    if (isTooLarge) loader.diagnostics.error(document.root.at, TOO_MANY_STEPS);
    const outlining = isTooLarge ? [] : outlineSteps(document, prefix, loader);
    const [outlines] = await Promise.all([outlining, checkDefaults(document, loader)]);
    const level = { document, prefix, settings, loader, outlines: new Map(outlines.map((step) => [step.id, step])) };
    const listed = outlines.length > 0 ? listedLinks(level) : [];
    const candidates = outlines.map((outline) => outline.candidates.map((type) => readStep(outline, type, level)));
    const readings = chooseKinds(candidates.filter((readings) => readings.length > 0), listed, level);
    const byId = new Map(readings.map((reading) => [reading.outline.id, reading]));

    const steps: Vertex[] = [];
    for (const outline of outlines) {
      const reading = byId.get(outline.id);
      for (const reference of reading?.references.filter((reference) => namesFile(reference, level)) ?? []) {
        steps.push(await this.#addHiddenSource(reference, reading!, level, policy));
      }
      steps.push(reading ? this.add(reading, document.vars, policy) : placeholderStep(outline));
    }
    const wiring = wire(
      steps,
      listed,
      withTriggerLinks(steps, readings.flatMap((reading) => namedLinks(reading, level)), listed.length > 0),
      ends,
      loader.diagnostics,
    );
    this.links = this.links.concat(wiring.links.all);
    for (const vertex of steps) {
      const reading = byId.get(vertex.step.id);
      const flow = reading?.references.find((reference) => reference.is === "flow");
      this.vertices.set(vertex.step.id, vertex);
      if (flow) await this.#addSubflow(flow, vertex, reading!, document, nesting);
      const { id, errorsTo } = vertex.step;
      if (errorsTo !== undefined && errorsTo === policy.errorsTo) {
        this.links.push({ from: id, to: errorsTo, role: "error" });
      }
    }
    return { ...wiring, level };
  }

  /** Reads a step that the flow does not list, such as an implicit end. */
  async readImplicit(
    id: string,
    kind: string,
    written: Mapping,
    type: string,
    level: Level,
    policy?: Policy,
  ): Promise<Vertex> {
    const candidates = await loadTypes({ kind, type }, written, this.loader).catch((error) => {
      return this.loader.diagnostics.note(error, id);
    });
    const layer = mappingOf([["type", { keyAt: written.at, node: nodeOf(type) }], ...written.entries], written.at);
    const outline = { id, at: written.at, layers: [layer], candidates: candidates ?? [] };
    if (!candidates) return placeholderStep(outline);
    const reading = readStep(outline, candidates[0], level);
    this.links.push(...namedLinks(reading, level));
    return this.add(reading, level.document.vars, policy);
  }

  add(reading: Reading, vars: Fields, inherited: Policy = { onError: "fail" }): Vertex {
    const { outline: { id, at }, stepType: { kind, type, dataflow }, common, options } = reading;
    const { name, description, when, state, idempotency_key: idempotencyKey } = common;
    this.loader.diagnostics.add(reading.faults, id);
    this.readings.set(id, reading);
    const step = { id, kind, type, name, description, place: placeOf(at), options, vars, when, state, idempotencyKey };
    const bodyStart = dataflow === "loop" ? options.step as string | undefined : undefined;
    const routesOnly = dataflow === "route";
    const meant = reading.faults.length === 0 ? reading.stepType.standsFor?.(options) : undefined;
    if (meant && !this.loader.registry.get(kind, meant.type)?.isBuiltIn) {
      this.loader.diagnostics.error(at, `this step needs the built-in "${meant.type}". Rename your own type`, id);
    }
    const whole = { ...step, ...meant, ...this.#policyOf(reading, inherited) };
    if (isTrigger(reading.stepType)) this.loader.diagnostics.add(idleKeyFaults(reading), id);
    return { step: withTraits(whole, reading.stepType, !!this.loader.serving.isRun), at, routesOnly, bodyStart };
  }

  #policyOf({ common }: Reading, inherited: Policy): Policy {
    const timeout = common.timeout ?? inherited.timeout, maxOutage = common.max_outage ?? inherited.maxOutage;
    const retry = common.retry ?? (common.on_error === "retry" ? this.#defaultRetry() : inherited.retry);
    if (common.on_error === undefined && common.errors_to === undefined) {
      return { ...inherited, timeout, retry, maxOutage };
    }
    return {
      onError: common.on_error === "continue" ? "continue" : "fail",
      errorsTo: common.errors_to,
      timeout,
      retry,
      maxOutage,
    };
  }

  #defaultRetry(): PlanStep["retry"] {
    return this.loader.check(RETRY, mappingOf([], undefined), "retry", { vars: new Map(), folder: "" });
  }

  #addHiddenSource(reference: Reference, reading: Reading, level: Level, policy: Policy): Promise<Vertex> {
    const { node } = reference;
    const written = node.is === "mapping" ? node : mappingOf([["path", { keyAt: node.at, node }]], node.at);
    return this.readImplicit(hiddenSourceId(reading.outline.id, reference), "source", written, "file", level, policy);
  }

  /**
   * Inlines a subflow. Its own step stays as the entry, which applies its `when`, and a copy of that step is the exit.
   */
  async #addSubflow(flow: Reference, entry: Vertex, reading: Reading, outer: FlowDocument, nesting: Nesting) {
    const { diagnostics } = this.loader;
    const { id, onError, retry, errorsTo, timeout, maxOutage } = entry.step;
    const path = flow.node.is === "scalar" ? resolve(outer.folder, nameOf(flow)) : undefined;
    if (path !== undefined && nesting.trail.includes(path)) {
      const cycle = [...nesting.trail.slice(nesting.trail.indexOf(path)), path].map(displayPath).join(" → ");
      return diagnostics.error(flow.node.at, `the subflows form a cycle: ${cycle}. Repeat steps with a "loop"`, id);
    }
    const document = await this.#subflowDocument(flow, path, reading, outer);
    if (!document) return;
    const exit = exitId(id);
    const leaves = (link: Link) => link.from === id && link.role !== "error";
    this.links = this.links.map((link) => leaves(link) ? { ...link, from: exit } : link);
    const { mainSources, mainSinks } = await this.addFlow(document, { head: id, tail: exit, isTailWanted: true }, {
      prefix: `${id}/`,
      policy: { onError, retry, errorsTo, timeout, maxOutage },
      trail: path === undefined ? nesting.trail : [...nesting.trail, path],
    });
    for (const { step, at } of [...mainSources, ...mainSinks]) {
      diagnostics.error(
        at,
        `a subflow has no ${step.kind} of its own; move this step to the flow that uses it`,
        step.id,
      );
    }
    const { kind, type, place, options, vars } = entry.step;
    this.vertices.set(exit, { at: entry.at, step: { id: exit, kind, type, place, options, vars, onError: "fail" } });
  }

  /** Steps that are listed in place also see the vars, templates and defaults around them. */
  async #subflowDocument(flow: Reference, path: string | undefined, reading: Reading, outer: FlowDocument) {
    const vars = (reading.options.vars ?? new Map()) as Fields;
    if (path === undefined) {
      const root = mappingOf([["steps", { keyAt: flow.node.at, node: flow.node }]], flow.node.at);
      return { ...outer, root, vars: new Map([...outer.vars, ...vars]) };
    }
    const given = child(reading.written, "vars");
    const overrides: Overrides = new Map(Array.from(vars, ([name, value]) => {
      return [name, { value, at: given?.is === "mapping" ? given.entries.get(name)?.keyAt : given?.at }];
    }));
    const root = this.loader.read(path, flow.node.at);
    return root && await readDocument(root, dirname(path), overrides, this.loader);
  }
}

/** A placeholder for a step whose type is unknown, so that the rest of the graph can still be checked. */
function placeholderStep({ id, at }: Outline): Vertex {
  return { at, step: { id, kind: "transform", type: "", options: {}, vars: new Map(), onError: "fail" } };
}
