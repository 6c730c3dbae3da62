import { sleep, systemClock } from "../util/clock.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Receipt, Submission } from "../contracts/trigger.ts";
import { StoredRecordService } from "../service/mod.ts";
import { StoredRecords } from "../stored/records.ts";
import type { FlowStatus } from "../api/mod.ts";
import { type AmendedFlow, hasTrigger, unamended } from "./control/amendments.ts";
import { ReplyWaiters } from "./reply_waiters.ts";
import { backlogOf, type Feed, feedsOf } from "./consumer/feeds.ts";
import { brokerTriggerOf } from "../checkpoint/partitions/subscriptions.ts";
import { BrokerFeed } from "./consumer/brokers/feed.ts";
import { ConsumerSupervisor } from "./consumer/consumer_supervisor.ts";
import { type FlowControls, flowControls, needsNewPlan, noControls, readControls } from "./control/controls.ts";
import { DEFAULT_MAX_BACKLOG, Intake } from "./intake.ts";
import { ServedKeys } from "./keys.ts";
import { ConsumerGroups, type Membership } from "./memberships.ts";
import { notFound } from "./not_found.ts";
import { FlowObserver } from "./observe/flow_observer.ts";
import { untilDrained } from "./drained.ts";
import { EventLog } from "./event_log.ts";
import type { Services } from "./services.ts";
import { type Endpoints, endpointsOf, TriggerBindings } from "./triggers/bindings.ts";
import { TriggerSet } from "./triggers/trigger_set.ts";

/** How long a reload waits for the events of a removed trigger to be processed. The rest become dead letters. */
const DRAIN_TIMEOUT = 2000;

/** One flow of a server. Its intake and reply waiters survive reloads, and its consumer is restarted by each. */
export class ServedFlow {
  /** Replaced with each change of the plan or the controls. */
  triggerSet: TriggerSet;
  readonly keys: ServedKeys;
  readonly storedRecords: StoredRecords;
  readonly service: StoredRecordService;
  readonly intake: Intake;
  readonly observer: FlowObserver;
  readonly #replyWaiters: ReplyWaiters;
  readonly #bindings: TriggerBindings;
  readonly #groups: ConsumerGroups;
  #supervisor?: ConsumerSupervisor;
  #brokers: BrokerFeed[] = [];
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
    this.intake = new Intake(new EventLog(services.store, this.keys), this.#replyWaiters, services.clock);
    this.#bindings = new TriggerBindings(this.keys, {
      submit: (step, event) => this.submit(step, event),
      isThrough: (id) => this.#isProcessed(id),
      untilDrained: (step, signal) => untilDrained(this.intake.log, step.id, services.clock, signal),
    }, services);
    this.#groups = new ConsumerGroups(services.store, this.keys, services.log);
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

  /** Those of the triggers that read a broker, be they on or off. */
  get brokers(): readonly BrokerFeed[] {
    return this.#brokers;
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
    return this.#bindings.has(id) || set.rejected.includes(id) || set.listRemoved().some((each) => each.id === id);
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
    const maxBacklog = this.maxBacklogOf(step) ?? (event.isSentOnce ? Infinity : DEFAULT_MAX_BACKLOG);
    return this.intake.submit({ trigger: step.id, maxBacklog }, event);
  }

  /** Adopts the plan and declares its triggers, but writes nothing to the store. */
  async declare(amended: AmendedFlow, controls: FlowControls): Promise<void> {
    await this.#adopt(amended, controls, await endpointsOf(amended.plan, this.services.registry)).bound;
    await this.#updateBrokers();
  }

  /**
   * Binds the triggers at once, so that a path stays open while its trigger is renamed. The consumer keeps running if
   * nothing that it depends on has changed. Otherwise it is stopped until `start`.
   */
  async apply(amended: AmendedFlow, controls: FlowControls): Promise<void> {
    const { removed, bound } = this.#adopt(amended, controls, await endpointsOf(amended.plan, this.services.registry));
    this.#changeover = this.#haltIfOutdated(removed).finally(() => this.#changeover = undefined);
    await Promise.all([bound, this.#changeover]);
    await this.#updateBrokers();
    await this.#groups.update(this.triggerSet.heldMemberships(), this.plan.file);
    await this.#bindings.clearEntries(this.triggerSet);
  }

  #adopt(amended: AmendedFlow, controls: FlowControls, endpoints: Endpoints) {
    this.triggerSet = new TriggerSet(amended, controls, this.services);
    return this.#bindings.update(this.triggerSet, endpoints);
  }

  /** A consumer that has other ones has been stopped. */
  async #updateBrokers(): Promise<void> {
    const { name, services, triggerSet: set } = this, before = this.#brokers;
    this.#brokers = set.steps.flatMap((step) => {
      const kept = before.find((each) => each.step === step),
        trigger = !kept && brokerTriggerOf(name, step, set.typeOf(step));
      return kept ?? (trigger ? new BrokerFeed(name, trigger, services) : []);
    });
    await Promise.all(before.filter((each) => !this.#brokers.includes(each)).map((each) => each.close()));
  }

  async #haltIfOutdated(removed?: Promise<void>): Promise<void> {
    const before = this.#supervisor?.options;
    // If the store is unreachable, there is nothing to wait for.
    if (removed) await removed.then(() => this.#catchUp(performance.now() + DRAIN_TIMEOUT)).catch(() => {});
    const following = (memberships: readonly Membership[]) => memberships.map(({ trigger }) => trigger).join("\n");
    const isCurrent = before?.plan === this.plan && before.isPaused === this.controls.isPaused &&
      following(before.memberships) === following(this.memberships(true)) &&
      before.brokers.every((each) =>
        this.triggers.includes(each.step) && before.brokersOn.includes(each) === this.#isOn(each)
      );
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
      admissions: new Map([
        ...this.triggerSet.admissions(),
        ...this.#brokers.map(({ step, subscription }) => [step.id, subscription] as const),
      ]),
      brokers: this.#brokers,
      brokersOn: this.#brokers.filter((each) => this.#isOn(each)),
      feeds: this.feeds(true),
      spreads: this.triggerSet.spreads(),
      isPaused: this.controls.isPaused,
    });
  }

  /** Stops the consumer, whose calls in flight get `grace` milliseconds. Events are still accepted. */
  async halt(grace?: number): Promise<void> {
    const supervisor = this.#supervisor;
    await supervisor?.stop(grace);
    if (this.#supervisor === supervisor) this.#supervisor = undefined;
  }

  /** Its stored events wait for the next server that has the flow. */
  async close(): Promise<void> {
    await this.intake.close();
    await this.halt();
    await Promise.all(this.#brokers.map((each) => each.close()));
    this.#replyWaiters.close();
    await this.observer.close();
    await this.#bindings.close();
  }

  /** Whether its consumer is working and has events left to process. */
  async isBusy(): Promise<boolean> {
    return !!this.#supervisor?.isTakingEvents && await this.#backlog() > 0;
  }

  async status(): Promise<FlowStatus> {
    const { name, file } = this.plan, idle = this.controls.isPaused ? "paused" : "stopped";
    const { state, detail } = this.#withPending(this.#supervisor?.condition ?? { state: idle }),
      { mask } = this.services.telemetry.secrets;
    const steps = Object.fromEntries(this.plan.steps.map(({ id }) => [id, this.observer.totals.of(id)]));
    const backlog = await this.#backlog() + await this.storedRecords.longestBacklog();
    const lag = this.#brokers.length > 0 ? await Promise.all(this.#brokers.map((each) => each.lag())) : undefined;
    return { name, file, state, detail: detail && mask(detail), backlog, ...lag && { lag }, steps };
  }

  /** The flow's event log, then the topics that its triggers follow. */
  feeds(onlyOn = false): Feed[] {
    return feedsOf(this.intake.log, this.memberships(onlyOn), this.triggerSet.spreads());
  }

  /** A trigger that is off stays in its group, so messages wait for it. */
  memberships(onlyOn = false): Membership[] {
    const set = this.triggerSet;
    return set.membershipsOf(set.steps.filter((step) => !onlyOn || set.isOn(step)));
  }

  #isOn({ step }: BrokerFeed): boolean {
    return this.triggerSet.isOn(step);
  }

  /** A flow that would otherwise run is pending while it needs something that no worker offers. */
  #withPending(condition: Pick<FlowStatus, "state" | "detail">): Pick<FlowStatus, "state" | "detail"> {
    const { functions, triggers, registry } = this.services;
    const types = triggers.list().flatMap(({ flow, state, type }) =>
      flow === this.name && state === "pending" && registry.isOutsideTrigger(type) ? `the trigger type "${type}"` : []
    );
    const awaited = [...functions.awaitedBy(this.plan), ...new Set(types)];
    // A step that has met the absence is in an outage, which says no more than this does.
    const isOtherwiseWell = condition.state === "running" || awaited.some((each) => condition.detail?.endsWith(each));
    if (awaited.length === 0 || !isOtherwiseWell) return condition;
    return { state: "pending", detail: `it waits for a worker that offers ${awaited.join(" and ")}` };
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
    // The last events of a trigger that is gone may still be on their way into the log.
    await Promise.allSettled([this.intake.log.lastAppend]);
    const { store } = this.services, { end } = await store.bounds(this.keys.events);
    while (performance.now() < deadline && await this.isBusy() && (await store.bounds(this.keys.events)).start < end) {
      await sleep(systemClock, 10);
    }
  }

  /** Another node may store the events of a trigger that was added there before this node has read the change. */
  async #hasUnseenTriggers(plan: Plan): Promise<boolean> {
    const stored = flowControls(await readControls(this.services.store), this.name);
    return plan !== this.plan || needsNewPlan(this.controls, stored);
  }

  /** Whether the flow has consumed an event of its log, and none of its records waits in a backlog or for a retry. */
  async #isProcessed(id: string): Promise<boolean> {
    const { start } = await this.services.store.bounds(this.keys.events), event = id.slice(this.name.length + 1);
    return Number(id.slice(id.lastIndexOf(":") + 1)) < start && !await this.storedRecords.isUnderWay(event);
  }
}
