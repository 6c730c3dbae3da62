import { type Clock, sleep, systemClock } from "../core/clock.ts";
import type { LogEntry } from "../core/context.ts";
import type { Plan, PlanStep } from "../core/plan.ts";
import type { Registry } from "../core/registry.ts";
import type { Store } from "../core/store.ts";
import { ownGroup } from "../core/topic.ts";
import type { Receipt, Submission, TriggerType } from "../core/trigger.ts";
import { removeAll, transact } from "../durable/draft.ts";
import type { FlowStatus, Trigger } from "./admin/api.ts";
import { Callers } from "./callers.ts";
import { backlogOf, type Feed, feedsOf } from "./consumer/feeds.ts";
import { type Spread, spreadOf } from "./consumer/share.ts";
import { Tenure } from "./consumer/tenure.ts";
import type { FlowControls } from "./controls.ts";
import { DEFAULT_MAX_BACKLOG, Intake } from "./intake.ts";
import { ServedKeys } from "./keys.ts";
import { type Membership, settleMemberships } from "./memberships.ts";
import { notFound } from "./not_found.ts";
import { FlowObserver } from "./observe/flow_observer.ts";
import type { Observatory } from "./observe/observatory.ts";
import type { Outlets } from "./outlets.ts";
import { OwnLog } from "./own_log.ts";
import type { Declaration, TriggerRegistry } from "./triggers.ts";

/** What the flows of one server share. */
export interface Services {
  store: Store;
  folder?: string;
  /** Where people reach the admin listener. */
  baseUrl?: string;
  registry: Registry;
  clock: Clock;
  log(entry: LogEntry): void;
  observatory: Observatory;
  triggers: TriggerRegistry;
  outlets: Outlets;
  types: ReadonlyMap<string, TriggerType>;
}

/** How long the events of a trigger that is going have to get through, before they would be dead letters. */
const FAREWELL = 2000;

/** One flow of a server. Its intake and its callers outlast reloads, and its consumer starts anew with each. */
export class ServedFlow {
  readonly keys: ServedKeys;
  readonly intake: Intake;
  readonly observer: FlowObserver;
  readonly #callers: Callers;
  #declared = new Set<string>();
  #tenure?: Tenure;

  constructor(public plan: Plan, public controls: FlowControls, readonly services: Services) {
    this.keys = new ServedKeys(plan.name);
    this.observer = new FlowObserver(plan.name, services.observatory, services.folder);
    this.#callers = new Callers(services.store, plan.name, services.clock);
    this.intake = new Intake(new OwnLog(services.store, this.keys), this.#callers, services.clock);
  }

  get name(): string {
    return this.plan.name;
  }

  get triggers(): PlanStep[] {
    return triggersOf(this.plan, this.controls);
  }

  trigger(id: string): PlanStep {
    return this.#among(this.triggers, "trigger", id);
  }

  step(id: string): PlanStep {
    return this.#among(this.plan.steps, "step", id);
  }

  /** Whether it is applying the requests in its inbox, or is about to. */
  get isAtWork(): boolean {
    return !this.controls.isPaused && this.#tenure?.condition.state !== "degraded";
  }

  /** How its triggers would stand under a server. */
  unboundTriggers(): Trigger[] {
    return this.triggers.map((step) => this.services.triggers.statusOf(this.#declarationOf(step)));
  }

  /** Whether a trigger or an endpoint with this id is declared. */
  declares(id: string): boolean {
    return this.#declared.has(id);
  }

  maxBacklogOf({ trigger }: PlanStep): number | undefined {
    return trigger!.maxBacklog ?? this.plan.maxBacklog;
  }

  /** Stores an event as if the trigger had fired, whatever its type. */
  submit(step: PlanStep, event: Submission): Promise<Receipt> {
    const maxBacklog = this.maxBacklogOf(step) ?? DEFAULT_MAX_BACKLOG;
    return this.intake.submit({ trigger: step.id, maxBacklog }, event);
  }

  /** Binds the triggers. The consumer goes on if nothing that it depends on has changed, and else waits for `start`. */
  async apply(plan: Plan, controls: FlowControls): Promise<void> {
    const { triggers, store, registry } = this.services, endpoints = await endpointsOf(plan, registry);
    const kept = new Set([...triggersOf(plan, controls), ...endpoints.keys()].map(({ id }) => id));
    const gone = this.#declared.difference(kept);
    for (const id of gone) await triggers.remove(this.name, id);
    if (gone.size > 0) await this.#catchUp(performance.now() + FAREWELL);
    const before = this.#tenure?.options;
    [this.plan, this.controls, this.#declared] = [plan, controls, kept];
    const following = (memberships: readonly Membership[]) => memberships.map(({ trigger }) => trigger).join("\n");
    if (
      before?.plan !== plan || before.isPaused !== controls.isPaused ||
      following(before.memberships) !== following(this.memberships(true))
    ) {
      await this.halt();
    }
    if (!this.#tenure || gone.size > 0) await settleMemberships(store, this.keys, this.memberships(), plan.file);
    for (const step of this.triggers) await triggers.declare(this.#declarationOf(step));
    for (const [step, type] of endpoints) await triggers.declare(this.#declarationOf(step, type));
    const off = [...gone, ...this.triggers.filter((step) => !this.#isOn(step)).map(({ id }) => id)];
    for (const id of off) await transact(store, undefined, (draft) => removeAll(store, this.keys.trigger(id), draft));
  }

  start(): void {
    const { plan, keys } = this;
    this.#tenure ??= new Tenure({
      ...this.services,
      plan,
      keys,
      callers: this.#callers,
      observer: this.observer,
      onAppended: (logs) => this.services.outlets.note(this, logs),
      room: () => this.services.outlets.roomFor(this),
      memberships: this.memberships(true),
      feeds: this.feeds(true),
      spreads: this.#spreads(),
      isPaused: this.controls.isPaused,
    });
  }

  /** Stops the consumer after the round at hand. Events are still taken in. */
  async halt(): Promise<void> {
    await this.#tenure?.stop();
    this.#tenure = undefined;
  }

  /** Its stored events wait for the next server that has the flow. */
  async close(): Promise<void> {
    await this.intake.close();
    await this.halt();
    this.#callers.dismissAll();
    await this.observer.close();
    for (const id of this.#declared) await this.services.triggers.remove(this.name, id);
  }

  /** Whether it has events that it is about to get through. */
  async isBusy(): Promise<boolean> {
    const state = this.#tenure?.condition.state;
    return (state === "running" || state === "starting") && await this.#backlog() > 0;
  }

  async status(): Promise<FlowStatus> {
    const { name, file } = this.plan, idle = this.controls.isPaused ? "paused" : "stopped";
    const { state, detail } = this.#tenure?.condition ?? { state: idle }, { mask } = this.services.observatory.secrets;
    const steps = Object.fromEntries(this.plan.steps.map(({ id }) => [id, this.observer.totals.of(id)]));
    return { name, file, state, detail: detail && mask(detail), backlog: await this.#backlog(), steps };
  }

  /** The flow's own log, then the topics that its triggers follow. */
  feeds(onlyOn = false): Feed[] {
    return feedsOf(this.intake.log, this.memberships(onlyOn), this.#spreads());
  }

  /** A trigger that is off stays in its group, so messages wait for it. */
  memberships(onlyOn = false): Membership[] {
    return this.triggers.filter((step) => !onlyOn || this.#isOn(step)).flatMap((step) => {
      const subscription = this.#typeOf(step).follows?.(step.options), { group } = subscription ?? {};
      if (!subscription) return [];
      const isShared = group !== undefined;
      return { ...subscription, trigger: step.id, group: group ?? ownGroup(this.name, step.id), isShared };
    });
  }

  #among(steps: readonly PlanStep[], kind: string, id: string): PlanStep {
    return steps.find((step) => step.id === id) ??
      notFound(`the flow "${this.name}"`, kind, id, steps.map(({ id }) => id));
  }

  #spreads(): Map<string, Spread> {
    const steps = this.plan.steps.filter(({ trigger }) => trigger);
    return new Map(steps.map((step) => [step.id, spreadOf(step, this.#typeOf(step))]));
  }

  async #backlog(): Promise<number> {
    const counts = await Promise.all(this.feeds(true).map((feed) => backlogOf(this.services.store, feed)));
    return counts.reduce((sum, count) => sum + count);
  }

  async #catchUp(deadline: number): Promise<void> {
    const { store } = this.services, { end } = await store.bounds(this.keys.events);
    while (performance.now() < deadline && await this.isBusy() && (await store.bounds(this.keys.events)).start < end) {
      await sleep(systemClock, 10);
    }
  }

  #isEnabled({ id, trigger }: PlanStep): boolean {
    const switched = this.controls.switches.get(id);
    return switched === undefined ? trigger?.isEnabled ?? true : switched === "enabled";
  }

  #isOn(step: PlanStep): boolean {
    return this.#isEnabled(step) && this.services.triggers.workers.isOn(this.#typeOf(step).worker.name);
  }

  #typeOf({ type }: PlanStep): TriggerType {
    return this.services.types.get(type)!;
  }

  #declarationOf(step: PlanStep, type = this.#typeOf(step)): Declaration {
    const { store } = this.services;
    return {
      flow: this.name,
      step,
      type,
      isEnabled: this.#isEnabled(step),
      reaches: sinksBehind(step, this.plan),
      key: this.keys.trigger(step.id),
      isAdded: this.controls.declared.has(step.id),
      mask: this.services.observatory.secrets.mask,
      submit: (event) => this.submit(step, event),
      isThrough: async (id) => Number(id.slice(id.lastIndexOf(":") + 1)) < (await store.bounds(this.keys.events)).start,
    };
  }
}

function triggersOf({ steps }: Plan, { switches }: FlowControls): PlanStep[] {
  return steps.filter(({ id, trigger }) => trigger && switches.get(id) !== "removed");
}

/** Each step has only the options of its endpoint, so that other edits to it leave that bound. */
async function endpointsOf({ steps }: Plan, registry: Registry): Promise<Map<PlanStep, TriggerType>> {
  const endpoints = new Map<PlanStep, TriggerType>();
  for (const step of steps) {
    if (step.trigger) continue;
    const endpoint = (await registry.get(step.kind, step.type)?.load())?.endpoint?.(step.options);
    if (endpoint) endpoints.set({ ...step, options: endpoint.options, vars: new Map() }, endpoint.type);
  }
  return endpoints;
}

function sinksBehind({ id }: PlanStep, { steps, edges }: Plan): Set<string> {
  const reached = new Set([id]);
  for (const each of reached) for (const { from, to } of edges) if (from === each) reached.add(to);
  return new Set(steps.filter(({ id, kind }) => kind === "sink" && reached.has(id)).map(({ type }) => type));
}
