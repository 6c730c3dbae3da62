import { type Clock, sleep, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Store } from "../contracts/store.ts";
import type { Receipt, Submission, TriggerType } from "../contracts/trigger.ts";
import { StoredRecordService } from "../service/mod.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { StoredRecords } from "../stored/records.ts";
import type { FlowStatus } from "../api/mod.ts";
import { type AmendedFlow, hasTrigger, unamended } from "./amendments.ts";
import { ReplyWaiters } from "./reply_waiters.ts";
import { backlogOf, type Feed, feedsOf } from "./consumer/feeds.ts";
import { stepsFrom } from "./consumer/reach.ts";
import { ConsumerSupervisor } from "./consumer/consumer_supervisor.ts";
import { type FlowControls, flowControls, needsNewPlan, noControls, readControls } from "./controls.ts";
import { DEFAULT_MAX_BACKLOG, Intake } from "./intake.ts";
import { ServedKeys } from "./keys.ts";
import { type Membership, settleMemberships, unreadBy } from "./memberships.ts";
import { notFound } from "./not_found.ts";
import { FlowObserver } from "./observe/flow_observer.ts";
import type { Telemetry } from "./observe/telemetry.ts";
import type { TopicBackpressure } from "./topic_backpressure.ts";
import { OwnLog } from "./own_log.ts";
import { TriggerSet } from "./trigger_set.ts";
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
  telemetry: Telemetry;
  triggers: TriggerRegistry;
  backpressure: TopicBackpressure;
  types: ReadonlyMap<string, TriggerType>;
}

/** How long the events of a trigger that is going have to get through, before they would be dead letters. */
const FAREWELL = 2000;

/** One flow of a server. Its intake and its callers outlast reloads, and its consumer starts anew with each. */
export class ServedFlow {
  /** Replaced with each change of the plan or the controls. */
  triggerSet: TriggerSet;
  readonly keys: ServedKeys;
  readonly storedRecords: StoredRecords;
  readonly service: StoredRecordService;
  readonly intake: Intake;
  readonly observer: FlowObserver;
  readonly #replyWaiters: ReplyWaiters;
  /** The triggers and endpoints that the registry has. */
  #declared = new Set<string>();
  /** The triggers, rejected ones included, that may have entries in the store. */
  #withEntries = new Set<string>();
  /** The groups that it was last made a member of. */
  #joined?: Membership[];
  #supervisor?: ConsumerSupervisor;
  /** While the consumer of an earlier plan is being stopped. */
  #changeover?: Promise<void>;

  constructor(plan: Plan, readonly services: Services) {
    this.triggerSet = new TriggerSet(unamended(plan), noControls(), services);
    this.keys = new ServedKeys(plan.name);
    this.storedRecords = new StoredRecords(services.store, plan.name);
    // A server never redelivers records outside its consumer, as a command would: that would get round a pause.
    const isWorking = () => !this.controls.isPaused && this.#supervisor?.isAnswering !== false;
    this.service = new StoredRecordService({
      store: services.store,
      clock: services.clock,
      flow: plan.name,
      plan: () => this.plan,
      mask: services.telemetry.secrets.mask,
      ensureOwner: isWorking,
      isDrainingBacklogs: isWorking,
    });
    this.observer = new FlowObserver(plan.name, services.telemetry, services.folder);
    this.#replyWaiters = new ReplyWaiters(services.store, plan.name, services.clock);
    this.intake = new Intake(new OwnLog(services.store, this.keys), this.#replyWaiters, services.clock);
  }

  get plan(): Plan {
    return this.triggerSet.amended.plan;
  }

  get controls(): FlowControls {
    return this.triggerSet.controls;
  }

  get name(): string {
    return this.plan.name;
  }

  get triggers(): PlanStep[] {
    return this.triggerSet.steps;
  }

  trigger(id: string): PlanStep {
    return this.#among(this.triggers, "trigger", id);
  }

  step(id: string): PlanStep {
    return this.#among(this.plan.steps, "step", id);
  }

  /** Whether the destination of some step is down or slow. */
  get hasBacklog(): boolean {
    return !!this.#supervisor?.hasBacklog;
  }

  /** Whether an operator can switch a trigger or an endpoint with this id. */
  declares(id: string): boolean {
    const set = this.triggerSet;
    return this.#declared.has(id) || set.rejected.includes(id) || set.listRemoved().some((each) => each.id === id);
  }

  maxBacklogOf({ trigger }: PlanStep): number | undefined {
    return trigger!.maxBacklog ?? this.plan.maxBacklog;
  }

  /** Stores an event as if the trigger had fired, whatever its type. */
  submit(step: PlanStep, event: Submission): Promise<Receipt> {
    // The consumer that is being stopped would make dead letters of a new trigger's events.
    if (this.#changeover && this.#supervisor && !hasTrigger(this.#supervisor.options.plan, step.id)) {
      return this.#changeover.then(() => this.submit(step, event));
    }
    const maxBacklog = this.maxBacklogOf(step) ?? DEFAULT_MAX_BACKLOG;
    return this.intake.submit({ trigger: step.id, maxBacklog }, event);
  }

  /** Takes the plan on and hands its triggers to the registry, but writes nothing to the store. */
  async declare(amended: AmendedFlow, controls: FlowControls): Promise<void> {
    await this.#adopt(amended, controls, await endpointsOf(amended.plan, this.services.registry)).bound;
  }

  /**
   * Binds the triggers at once, so that a path stays open while its trigger is renamed. The consumer goes on if nothing
   * that it depends on has changed, and else waits for `start`.
   */
  async apply(amended: AmendedFlow, controls: FlowControls): Promise<void> {
    const { removal, bound } = this.#adopt(amended, controls, await endpointsOf(amended.plan, this.services.registry));
    this.#changeover = this.#haltIfOutdated(removal).finally(() => this.#changeover = undefined);
    await Promise.all([bound, this.#changeover]);
    await this.#settleGroups();
    await this.#clearEntries();
  }

  /** Only when they change, so that a node whose file is behind does not undo another's groups at every pause. */
  async #settleGroups(): Promise<void> {
    const wanted = this.triggerSet.heldMemberships(), had = this.#joined;
    const nameOf = (all: Membership[]) =>
      JSON.stringify(all.map((each) => [each.topic.log, each.group, each.interest]));
    if (had && nameOf(had) === nameOf(wanted)) return;
    const { store, log } = this.services,
      isKept = ({ topic }: Membership) => wanted.some((each) => each.topic.label === topic.label);
    const unread = await Promise.all(
      (had ?? []).filter((each) => !isKept(each)).map(async (each) => {
        return { ...each, count: await unreadBy(store, each) };
      }),
    );
    const left = await settleMemberships(store, this.keys, wanted, { file: this.plan.file, had });
    for (const { trigger: step, topic: { label }, count } of unread) {
      if (count === 0 || !left.some((topic) => topic.label === label)) continue;
      const message = `the trigger is gone, and "${label}" no longer keeps the ${count} messages that it had not read`;
      log({ level: "warn", flow: this.name, step, message });
    }
    this.#joined = wanted;
  }

  /**
   * Deletes the entries of the triggers that are disabled, or that this node has ceased to run. A worker that was off
   * from the start may be on elsewhere, and a rejected schedule is to catch up once it is mended.
   */
  async #clearEntries(): Promise<void> {
    const { store } = this.services, set = this.triggerSet, idsOf = (steps: PlanStep[]) => steps.map(({ id }) => id);
    const kept = new Set([...idsOf(set.steps.filter((step) => set.isOn(step))), ...set.rejected]);
    const off = [...this.#withEntries.difference(kept), ...idsOf(set.steps.filter((step) => !set.isEnabled(step)))];
    for (const id of off) {
      await transact(store, undefined, (transaction) => removeAll(store, this.keys.trigger(id), transaction));
    }
    this.#withEntries = kept;
  }

  /** `removal` is present if some triggers are gone, and resolves once they take no more events. */
  #adopt(amended: AmendedFlow, controls: FlowControls, endpoints: Map<PlanStep, TriggerType>) {
    this.triggerSet = new TriggerSet(amended, controls, this.services);
    const declarations = [
      ...this.triggers.map((step) => this.#declarationOf(step)),
      ...Array.from(endpoints, ([step, type]) => this.#declarationOf(step, type)),
    ];
    const { triggers } = this.services, kept = new Set(declarations.map(({ step }) => step.id));
    const gone = this.#declared.difference(kept);
    this.#declared = kept;
    const removal = gone.size > 0 ? triggers.remove(this.name, gone) : undefined;
    return { removal, bound: triggers.declare(declarations) };
  }

  async #haltIfOutdated(removal?: Promise<void>): Promise<void> {
    const before = this.#supervisor?.options;
    // If the store is out of reach, there is nothing to wait for.
    if (removal) await removal.then(() => this.#catchUp(performance.now() + FAREWELL)).catch(() => {});
    const following = (memberships: readonly Membership[]) => memberships.map(({ trigger }) => trigger).join("\n");
    const isCurrent = before?.plan === this.plan && before.isPaused === this.controls.isPaused &&
      following(before.memberships) === following(this.memberships(true));
    if (!isCurrent) await this.halt();
  }

  start(): void {
    const { plan, keys } = this;
    this.#supervisor ??= new ConsumerSupervisor({
      ...this.services,
      plan,
      keys,
      replyWaiters: this.#replyWaiters,
      observer: this.observer,
      onAppended: (logs) => this.services.backpressure.note(this, logs),
      room: () => this.services.backpressure.roomFor(this),
      isOutdated: () => this.#hasUnseenTriggers(plan),
      memberships: this.memberships(true),
      feeds: this.feeds(true),
      spreads: this.triggerSet.spreads(),
      isPaused: this.controls.isPaused,
    });
  }

  /** Stops the consumer, whose calls in flight get `grace` milliseconds. Events are still taken in. */
  async halt(grace?: number): Promise<void> {
    const supervisor = this.#supervisor;
    await supervisor?.stop(grace);
    if (this.#supervisor === supervisor) this.#supervisor = undefined;
  }

  /** Its stored events wait for the next server that has the flow. */
  async close(): Promise<void> {
    await this.intake.close();
    await this.halt();
    this.#replyWaiters.dismissAll();
    await this.observer.close();
    await this.services.triggers.remove(this.name, this.#declared);
  }

  /** Whether it has events that it is about to get through. */
  async isBusy(): Promise<boolean> {
    return !!this.#supervisor?.isTakingEvents && await this.#backlog() > 0;
  }

  async status(): Promise<FlowStatus> {
    const { name, file } = this.plan, idle = this.controls.isPaused ? "paused" : "stopped";
    const { state, detail } = this.#supervisor?.condition ?? { state: idle },
      { mask } = this.services.telemetry.secrets;
    const steps = Object.fromEntries(this.plan.steps.map(({ id }) => [id, this.observer.totals.of(id)]));
    const backlog = await this.#backlog() + await this.storedRecords.longestBacklog();
    return { name, file, state, detail: detail && mask(detail), backlog, steps };
  }

  /** The flow's own log, then the topics that its triggers follow. */
  feeds(onlyOn = false): Feed[] {
    return feedsOf(this.intake.log, this.memberships(onlyOn), this.triggerSet.spreads());
  }

  /** A trigger that is off stays in its group, so messages wait for it. */
  memberships(onlyOn = false): Membership[] {
    const set = this.triggerSet;
    return set.membershipsOf(set.steps.filter((step) => !onlyOn || set.isOn(step)));
  }

  #among(steps: readonly PlanStep[], kind: string, id: string): PlanStep {
    return steps.find((step) => step.id === id) ??
      notFound(`the flow "${this.name}"`, kind, id, steps.map(({ id }) => id));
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

  /** Another node may store the events of a trigger that was added there before this one has heard of it. */
  async #hasUnseenTriggers(plan: Plan): Promise<boolean> {
    const stored = flowControls(await readControls(this.services.store), this.name);
    return plan !== this.plan || needsNewPlan(this.controls, stored);
  }

  /** Whether the flow has taken an event of its own log, and has made all the calls for it. */
  async #isThrough(id: string): Promise<boolean> {
    const { start } = await this.services.store.bounds(this.keys.events), event = id.slice(this.name.length + 1);
    return Number(id.slice(id.lastIndexOf(":") + 1)) < start &&
      (await this.storedRecords.stepsOfEvent("backlog", event)).length === 0;
  }

  #declarationOf(step: PlanStep, type = this.triggerSet.typeOf(step)): Declaration {
    return {
      flow: this.name,
      step,
      type,
      isEnabled: this.triggerSet.isEnabled(step),
      reaches: sinksBehind(step, this.plan),
      key: this.keys.trigger(step.id),
      isPaused: type.heedsPause && this.controls.isPaused,
      isAdded: this.triggerSet.amended.added.has(step.id),
      mask: this.services.telemetry.secrets.mask,
      submit: (event) => this.submit(step, event),
      isThrough: (id) => this.#isThrough(id),
    };
  }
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

function sinksBehind({ id }: PlanStep, plan: Plan): Set<string> {
  return new Set(stepsFrom(id, plan).filter(({ kind }) => kind === "sink").map(({ type }) => type));
}
