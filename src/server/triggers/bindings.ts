import { type Plan, type PlanStep, stepsFrom } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { Receipt, Submission, TriggerType } from "../../contracts/trigger.ts";
import { removeAll, transact } from "../../store/transaction.ts";
import { validates } from "../consumer/reach.ts";
import type { ServedKeys } from "../keys.ts";
import type { TriggerSet } from "./trigger_set.ts";
import type { Declaration } from "./registry.ts";
import type { Services } from "../services.ts";

/** The steps that outsiders must reach, each with the trigger type that serves it. */
export type Endpoints = Map<PlanStep, TriggerType>;

/** Where a flow's triggers send their events. */
interface Receiver {
  submit(step: PlanStep, event: Submission): Promise<Receipt>;
  isThrough(id: string): Promise<boolean>;
  untilDrained(step: PlanStep, signal: AbortSignal): Promise<void>;
}

/** Keeps the trigger registry up to date with one flow's triggers and endpoints. */
export class TriggerBindings {
  /** The triggers and endpoints that the registry has. */
  #declared = new Set<string>();
  /** The triggers, rejected ones included, that may have entries in the store. */
  #withEntries = new Set<string>();

  constructor(readonly keys: ServedKeys, readonly target: Receiver, readonly services: Services) {}

  has(id: string): boolean {
    return this.#declared.has(id);
  }

  /** `removed` is present if some triggers are gone, and resolves once they take no more events. */
  update(set: TriggerSet, endpoints: Endpoints): { removed?: Promise<void>; bound: Promise<void> } {
    const declarations = [
      ...set.steps.map((step) => this.#declarationOf(set, step, set.typeOf(step))),
      ...Array.from(endpoints, ([step, type]) => this.#declarationOf(set, step, type)),
    ];
    const { triggers } = this.services, kept = new Set(declarations.map(({ step }) => step.id));
    const gone = this.#declared.difference(kept);
    this.#declared = kept;
    const removed = gone.size > 0 ? triggers.remove(this.keys.flow, gone) : undefined;
    return { removed, bound: triggers.declare(declarations) };
  }

  /**
   * Deletes the store entries of the triggers that are disabled, or that this node no longer runs. Others keep theirs:
   * a worker that was never on here may be on at another node, and a rejected schedule catches up once it is fixed.
   */
  async clearEntries(set: TriggerSet): Promise<void> {
    const { store } = this.services, idsOf = (steps: PlanStep[]) => steps.map(({ id }) => id);
    const keeps = (step: PlanStep) =>
      set.isOn(step) || set.typeOf(step).keepsEntries || (set.isEnabled(step) && set.waitsFor(step));
    const kept = new Set([...idsOf(set.steps.filter(keeps)), ...set.rejected]);
    const disabled = idsOf(set.steps.filter((step) => !set.isEnabled(step)));
    const off = this.#withEntries.union(new Set(disabled)).difference(kept);
    for (const id of off) {
      await transact(store, undefined, (transaction) => removeAll(store, this.keys.trigger(id), transaction));
    }
    this.#withEntries = kept;
  }

  close(): Promise<void> {
    return this.services.triggers.remove(this.keys.flow, this.#declared);
  }

  #declarationOf(set: TriggerSet, step: PlanStep, type: TriggerType): Declaration {
    const reached = stepsFrom(step.id, set.amended.plan).filter((each) => each.kind === "sink" || validates(each));
    return {
      flow: this.keys.flow,
      step,
      type,
      isEnabled: set.isEnabled(step),
      reaches: new Set(reached.map(({ type }) => type)),
      key: this.keys.trigger(step.id),
      isPaused: type.heedsPause && set.controls.isPaused,
      waitsFor: set.waitsFor(step),
      origin: set.amended.added.has(step.id) ? "operator" : set.amended.registration ? "worker" : "file",
      mask: this.services.telemetry.secrets.mask,
      submit: (event) => this.target.submit(step, event),
      isThrough: (id) => this.target.isThrough(id),
      untilDrained: (signal) => this.target.untilDrained(step, signal),
    };
  }
}

/** Each step keeps only the options of its endpoint, so that an edit of its other options does not rebind it. */
export async function endpointsOf({ steps }: Plan, registry: Registry): Promise<Endpoints> {
  const endpoints: Endpoints = new Map();
  for (const step of steps) {
    if (step.trigger) continue;
    const endpoint = (await registry.get(step.kind, step.type)?.load())?.endpoint?.(step.options);
    if (endpoint) endpoints.set({ ...step, options: endpoint.options, vars: new Map() }, endpoint.type);
  }
  return endpoints;
}
