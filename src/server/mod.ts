import { type Clock, repeat, rest, sleep, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import type { Transaction } from "../contracts/transaction.ts";
import { displayPath } from "../util/paths.ts";
import type { Registry } from "../contracts/registry.ts";
import { applyWrites, expiredWrites } from "../messaging/shared_state.ts";
import { type Store, StoreError } from "../contracts/store.ts";
import { Refusal, type WorkerContext } from "../contracts/trigger.ts";
import type { Value } from "../data/value.ts";
import { varChanges, writeVarChanges } from "../messaging/var_changes.ts";
import { transact } from "../store/transaction.ts";
import { checkEdit } from "../stored/edits.ts";
import { Mutex } from "../util/mutex.ts";
import { FlowError } from "../flow/mod.ts";
import type { Status, Trigger } from "../api/mod.ts";
import { type FlowSource, hasTrigger } from "./amendments.ts";
import { type Controls, editControls, flowControls, readControls } from "./controls.ts";
import { DeletedFlows } from "./deleted_flows.ts";
import { Deployment } from "./deployment.ts";
import { CONTROL_CHANGES } from "./keys.ts";
import { notFound } from "./not_found.ts";
import { Presence } from "./observe/presence.ts";
import { Telemetry } from "./observe/telemetry.ts";
import { TopicBackpressure } from "./topic_backpressure.ts";
import type { ServedFlow, Services } from "./served_flow.ts";
import { TriggerRegistry } from "./triggers.ts";
import { Workers } from "./workers.ts";

export interface ServerOptions {
  registry: Registry;
  /** It is left open. */
  store: Store;
  /** The data folder. */
  folder?: string;
  listen?: WorkerContext["listen"];
  /** Which are on, until an operator says otherwise. By default, all. */
  workers?: ReadonlyMap<string, boolean>;
  clock?: Clock;
  /** An entry that concerns no flow has `""` for that. */
  log(entry: LogEntry): void;
}

/**
 * A shutdown is over within 5 seconds. These are the times from its start until which it works off the backlog, lets
 * calls in flight end, and lets clients take their replies. The rest is for closing the admin API and the store.
 */
const DRAINED_BY = 3000, HALTED_BY = 4000, UNBOUND_BY = 4400;
const SWEEP_INTERVAL = 500, PRESENCE_INTERVAL = 1000, TIDY_INTERVAL = 60_000;

/**
 * Flows, their triggers and the workers behind those. Until `start` it binds and runs nothing, and can still store
 * events and changes for the server that comes next.
 */
export class Server {
  readonly #deployments = new Map<string, Deployment>();
  readonly #edits = new Mutex();
  readonly #reads = new Mutex();
  readonly #stopper = new AbortController();
  readonly #presence: Presence;
  #isStarted = false;
  #transitions = 0;
  #stopped?: Promise<void>;
  #chores: Promise<unknown>[] = [];

  private constructor(readonly options: ServerOptions, readonly services: Services) {
    this.#presence = new Presence(services.store, services.telemetry.startedAt);
  }

  static async create(options: ServerOptions): Promise<Server> {
    const { registry, store, folder, listen = {}, clock = systemClock } = options;
    const telemetry = new Telemetry(clock, options.log), { log, onNews } = telemetry;
    const types = await registry.loadTriggers(), isInTransition = () => server.#transitions > 0;
    const workers = new Workers(types, { store, clock, listen, onNews, isInTransition }, log);
    for (const [name, isOn] of options.workers ?? []) workers.check(name, isOn);
    const triggers = new TriggerRegistry(workers, clock, log), byName = new Map(types.map((type) => [type.type, type]));
    const backpressure = new TopicBackpressure(store, () => server.flows);
    const services = { store, folder, registry, clock, log, telemetry, triggers, backpressure, types: byName };
    const server: Server = new Server(options, services);
    await server.#readControls();
    return server;
  }

  get flows(): ServedFlow[] {
    return Array.from(this.#deployments.values(), ({ flow }) => flow);
  }

  flow(name: string): ServedFlow {
    return this.#deployment(name).flow;
  }

  /** Adds a flow, or puts it in the place of the one with its name. */
  async deploy(source: FlowSource): Promise<void> {
    const { name, file } = source.plan;
    await this.#deployments.get(name)?.closed;
    const old = this.#deployments.get(name);
    if (old && !old.closed) {
      if (old.source.plan.file !== file) {
        const files = [old.source.plan.file, file].map((each) => displayPath(each ?? "a flow built in code"));
        throw new UsageError(`${files.join(" and ")} are both named "${name}"; give one of them another \`name\``);
      }
      // The old flow can go on if the store's records don't allow the edit. The next consumer checks again.
      await checkEdit(this.services.store, source.plan).catch((error) =>
        error instanceof StoreError || Promise.reject(error)
      );
      old.source = source;
      return await old.update();
    }
    const deployment = new Deployment(source, this.services, () => this.#readControls());
    this.#deployments.set(name, deployment);
    await (this.#isStarted ? deployment.join().finally(() => deployment.start()) : deployment.update());
  }

  async retire(name: string): Promise<void> {
    const deployment = this.#deployment(name);
    await deployment.close();
    if (this.#deployments.get(name) === deployment) this.#deployments.delete(name);
  }

  /** While the work lasts, a request that no trigger takes is asked to come again. */
  async inTransition(work: () => Promise<void>): Promise<void> {
    this.#transitions++;
    await work().finally(() => this.#transitions--);
  }

  async start(): Promise<void> {
    const { store, triggers, telemetry } = this.services, deployments = [...this.#deployments.values()];
    this.#isStarted = true;
    const [{ end }] = await Promise.all([store.bounds(CONTROL_CHANGES), this.#presence.announce()]);
    // Every group joins its topic before any consumer starts, as the first to commit would otherwise trim it.
    for (const deployment of deployments) await deployment.join();
    await this.inTransition(() => triggers.start());
    await Promise.all(deployments.map((deployment) => deployment.start()));
    await telemetry.startExport();
    const deleted = new DeletedFlows(this.services);
    this.#chores = [
      this.#followControls(end),
      this.#repeat(SWEEP_INTERVAL, () => Promise.resolve(this.#updateInBackground(({ isBehind }) => isBehind))),
      this.#repeat(PRESENCE_INTERVAL, () => this.#presence.announce()),
      this.#repeat(SWEEP_INTERVAL, () => this.#sweepState()),
      this.#repeat(TIDY_INTERVAL, () => Promise.all(this.flows.map(({ intake }) => intake.forgetOldKeys()))),
      this.#repeat(TIDY_INTERVAL, () => deleted.sweep(this.flows)),
    ];
  }

  /** Takes no more events, works off those that it has for a few seconds, and commits. */
  stop(): Promise<void> {
    return this.#stopped ??= this.#shutDown();
  }

  async #shutDown(): Promise<void> {
    const began = performance.now(), timeUntil = (mark: number) => Math.max(began + mark - performance.now(), 0);
    this.#isStarted = false;
    // It never ends, as a client may keep its connection.
    this.#transitions++;
    this.#stopper.abort();
    await Promise.all([...this.flows.map(({ intake }) => intake.close()), ...this.#chores]);
    // If the store is out of reach, there is nothing to wait for.
    await this.#drain(began + DRAINED_BY, () => timeUntil(HALTED_BY)).catch(() => {});
    await Promise.all(Array.from(this.#deployments.values(), (each) => each.close(timeUntil(HALTED_BY))));
    const unbound = new AbortController(), closing = this.services.triggers.close().finally(() => unbound.abort());
    await Promise.all([
      Promise.race([closing, rest(systemClock, timeUntil(UNBOUND_BY), unbound.signal)]),
      this.#presence.withdraw(),
    ]);
  }

  triggers(): Trigger[] {
    return [...this.services.triggers.list(), ...this.flows.flatMap((flow) => flow.triggerSet.listRejected())];
  }

  async status(): Promise<Status> {
    const { triggers } = this.services, flows = await Promise.all(this.flows.map((flow) => flow.status()));
    return { flows, workers: triggers.workers.list(), triggers: this.triggers(), nodes: await this.#presence.nodes() };
  }

  /** Holds or releases one flow, or all. Events are still accepted and stored. */
  setPaused(isPaused: boolean, flow?: string): Promise<void> {
    const deployments = flow === undefined ? [...this.#deployments.values()] : [this.#deployment(flow)];
    return this.#steer(deployments, (controls) => {
      for (const { flow } of deployments) flowControls(controls, flow.name).isPaused = isPaused;
    });
  }

  switchWorker(name: string, isOn: boolean): Promise<void> {
    this.services.triggers.workers.check(name, isOn);
    return this.#steer([...this.#deployments.values()], ({ workers }) => workers.set(name, isOn));
  }

  /** Removing an added trigger deletes it. One of the file comes back when it is enabled or disabled. */
  switchTrigger(flow: string, id: string, to: "enabled" | "disabled" | "removed"): Promise<void> {
    const deployment = this.#deployment(flow);
    if (!deployment.flow.declares(id)) deployment.flow.trigger(id);
    return this.#steer([deployment], (all) => {
      const { declared, switches } = flowControls(all, flow),
        isAdded = deployment.flow.triggerSet.amended.added.has(id);
      if (to === "removed") declared.delete(id);
      if (to === "removed" && isAdded) switches.delete(id);
      else switches.set(id, to);
    });
  }

  /** Adds a trigger, or replaces an added one. It is spelt as in a flow, and a `FlowError` says what is wrong. */
  async declareTrigger(flow: string, declaration: { id?: string; type?: string }): Promise<void> {
    const { triggers, types } = this.services, deployment = this.#deployment(flow);
    const id = String(declaration.id ?? declaration.type);
    await this.#steer([deployment], async (all) => {
      const controls = flowControls(all, flow);
      if (hasTrigger(deployment.source.plan, id)) {
        const fix = controls.switches.get(id) === "removed" ? "enable it to restore it" : "edit it there";
        throw new UsageError(`the file of "${flow}" has a trigger "${id}"; ${fix}, or give this one another "id"`);
      }
      controls.declared.set(id, declaration);
      controls.switches.delete(id);
      const { plan, rejectedTriggers } = await deployment.amended(controls);
      if (rejectedTriggers.has(id)) throw new FlowError(rejectedTriggers.get(id)!.problems);
      const step = plan.steps.find((step) => step.id === id)!;
      triggers.refuseConflicts({ flow, step, type: types.get(step.type)!, isAdded: true });
    });
  }

  /** Checks the flow with the value and reloads it. Without a value, the var is again what it was at the start. */
  async setVar(flow: string, key: string, value: Value | undefined): Promise<void> {
    const { store, clock, telemetry: { secrets } } = this.services, deployment = this.#deployment(flow);
    await this.#steer([deployment], async (all, transaction) => {
      const controls = flowControls(all, flow), old = await deployment.amended(controls);
      // Of two values that don't go together, the later one is rejected.
      controls.vars.delete(key);
      if (value !== undefined) controls.vars.set(key, value);
      const { plan, rejectedVars } = await deployment.amended(controls);
      if (rejectedVars.has(key)) throw rejectedVars.get(key);
      const changes = varChanges(old.plan, plan, secrets.mask, value === undefined ? key : undefined);
      await writeVarChanges(transaction, store, changes, clock.now());
    });
  }

  #deployment(name: string): Deployment {
    return this.#deployments.get(name) ?? notFound("this server", "flow", name, this.#deployments.keys());
  }

  /**
   * Stores a change, and waits for just the flows that it concerns. `edit` gets the controls as they are stored, and
   * runs again if they change meanwhile.
   */
  async #steer(
    concerned: Deployment[],
    edit: (controls: Controls, transaction: Transaction) => unknown,
  ): Promise<void> {
    if (this.#stopped) throw new Refusal("stopping", "the server is stopping");
    await this.#edits.run(() => editControls(this.services.store, edit));
    await Promise.all([this.#readControls(), ...concerned.map((deployment) => deployment.update())]);
  }

  /** Switches the workers as the controls say, since what a flow does under them depends on that. */
  #readControls(): Promise<Controls> {
    return this.#reads.run(async () => {
      const { store, triggers } = this.services, controls = await readControls(store);
      for (const { name } of triggers.workers.list()) {
        const isOn = controls.workers.get(name) ?? this.options.workers?.get(name) ?? true;
        if (isOn !== triggers.workers.isOn(name)) await triggers.switchWorker(name, isOn);
      }
      return controls;
    });
  }

  /** Applies what is changed through other processes. */
  #followControls(seen: number): Promise<void> {
    const { store } = this.services, { signal } = this.#stopper;
    return this.#repeat(SWEEP_INTERVAL, async () => {
      while (!signal.aborted) {
        await store.wait(CONTROL_CHANGES, seen, signal);
        seen = (await store.bounds(CONTROL_CHANGES)).end;
        this.#updateInBackground(() => true);
      }
    });
  }

  #updateInBackground(isDue: (deployment: Deployment) => boolean): void {
    for (const each of this.#deployments.values().filter(isDue)) each.update().catch((error) => this.#note(error));
  }

  /** One flow's last commit may give another its next event, so all must be found idle twice in a row. */
  async #drain(deadline: number, grace: () => number): Promise<void> {
    for (let idle = 0; idle < 2 && performance.now() < deadline;) {
      const { flows } = this, areBusy = await Promise.all(flows.map((flow) => flow.isBusy()));
      // Slow calls need all the time that is left, so their flows don't wait for the others.
      for (const flow of flows.filter((flow, at) => flow.hasBacklog && !areBusy[at])) flow.halt(grace());
      idle = areBusy.includes(true) ? 0 : idle + 1;
      if (idle === 0) await sleep(systemClock, 10);
    }
  }

  async #sweepState(): Promise<void> {
    const { store, clock } = this.services;
    while (!this.#stopper.signal.aborted) {
      const now = clock.now(), writes = await expiredWrites(store, now);
      if (writes.length === 0) return;
      await transact(store, undefined, (transaction) => applyWrites(transaction, store, writes, now));
    }
  }

  #repeat(interval: number, chore: () => Promise<unknown>): Promise<void> {
    const { clock } = this.services;
    return repeat({ clock, signal: this.#stopper.signal }, interval, chore, (error) => this.#note(error));
  }

  /** Work in the background that fails is done again, and the flows report what is wrong with the store. */
  #note(error: unknown): void {
    this.services.log({ level: "debug", flow: "", message: messageOf(error) });
  }
}
