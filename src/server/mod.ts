import { type Clock, repeat, sleep, systemClock } from "../core/clock.ts";
import type { LogEntry } from "../core/context.ts";
import { messageOf, UsageError } from "../core/errors.ts";
import type { Draft } from "../core/outgoing.ts";
import { displayPath } from "../core/paths.ts";
import type { Plan } from "../core/plan.ts";
import type { Registry } from "../core/registry.ts";
import { draftWrites, expiredWrites } from "../core/shared_state.ts";
import type { Store } from "../core/store.ts";
import type { WorkerContext } from "../core/trigger.ts";
import type { Fields, Value } from "../core/value.ts";
import { draftVarChanges, varChanges } from "../core/var_changes.ts";
import { transact } from "../durable/draft.ts";
import { Turns } from "../core/turns.ts";
import type { Status, Trigger } from "./admin/api.ts";
import {
  type Controls,
  declaredIn,
  editControls,
  type FlowControls,
  flowControls,
  needsNewPlan,
  noControls,
  readControls,
} from "./controls.ts";
import { DeletedFlows } from "./deleted_flows.ts";
import { CONTROL_CHANGES } from "./keys.ts";
import { notFound } from "./not_found.ts";
import { Presence } from "./observe/presence.ts";
import { Observatory } from "./observe/observatory.ts";
import { Outlets } from "./outlets.ts";
import { ServedFlow, type Services } from "./served_flow.ts";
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

/** A checked flow, and the way to check it again with the triggers and the vars that operators have given. */
export interface FlowSource {
  plan: Plan;
  amended(triggers: readonly object[], vars: Fields): Promise<Plan>;
}

/** How long a shutdown works off the backlog. What is left stays on disk. */
const DRAIN_TIME = 5000;
const SWEEP_INTERVAL = 500, PRESENCE_INTERVAL = 1000, TIDY_INTERVAL = 60_000;

/**
 * Flows, their triggers and the workers behind those. Until `start` it binds and runs nothing, and can still store
 * events and changes for the server that comes next. Changes take effect one at a time.
 */
export class Server {
  readonly #flows = new Map<string, { flow: ServedFlow; source: FlowSource }>();
  readonly #turns = new Turns();
  readonly #stopper = new AbortController();
  readonly #presence: Presence;
  #isStarted = false;
  #chores: Promise<unknown>[] = [];

  private constructor(readonly options: ServerOptions, readonly services: Services) {
    this.#presence = new Presence(services.store, services.observatory.startedAt);
  }

  static async create(options: ServerOptions): Promise<Server> {
    const { registry, store, folder, listen = {}, clock = systemClock } = options;
    const observatory = new Observatory(clock, options.log), { log, onNews } = observatory;
    const types = await registry.loadTriggers(), workers = new Workers(types, { store, clock, listen, onNews }, log);
    for (const [name, isOn] of options.workers ?? []) workers.check(name, isOn);
    const triggers = new TriggerRegistry(workers, clock, log), byName = new Map(types.map((type) => [type.type, type]));
    const outlets = new Outlets(store, () => server.flows);
    const services = { store, folder, registry, clock, log, observatory, triggers, outlets, types: byName };
    const server: Server = new Server(options, services);
    await server.#reconcile();
    return server;
  }

  get flows(): ServedFlow[] {
    return Array.from(this.#flows.values(), ({ flow }) => flow);
  }

  flow(name: string): ServedFlow {
    return this.#served(name).flow;
  }

  /** Adds a flow, or puts it in the place of the one with its name. */
  deploy(source: FlowSource): Promise<void> {
    return this.#turns.take(async () => {
      const { name, file } = source.plan, old = this.#flows.get(name);
      if (old && old.source.plan.file !== file) {
        const files = [old.source.plan.file, file].map((each) => displayPath(each ?? "a flow built in code"));
        throw new UsageError(`${files.join(" and ")} are both named "${name}"; give one of them another \`name\``);
      }
      const flow = old?.flow ?? new ServedFlow(source.plan, noControls(), this.services);
      this.#flows.set(name, { flow, source });
      await this.#reconcile(name);
    });
  }

  retire(name: string): Promise<void> {
    return this.#turns.take(async () => {
      await this.flow(name).close();
      this.#flows.delete(name);
    });
  }

  start(): Promise<void> {
    return this.#turns.take(async () => {
      this.#isStarted = true;
      const [{ end }] = await Promise.all([this.services.store.bounds(CONTROL_CHANGES), this.#presence.announce()]);
      await this.#reconcile();
      await this.services.observatory.startExport();
      this.#followControls(end);
      const deleted = new DeletedFlows(this.services);
      this.#chores = [
        this.#repeat(PRESENCE_INTERVAL, () => this.#presence.announce()),
        this.#repeat(SWEEP_INTERVAL, () => this.#sweepState()),
        this.#repeat(TIDY_INTERVAL, () => Promise.all(this.flows.map(({ intake }) => intake.forgetOldKeys()))),
        this.#repeat(TIDY_INTERVAL, () => deleted.sweep(this.flows)),
      ];
    });
  }

  /** Takes no more events, works off those that it has for a few seconds, and commits. */
  stop(): Promise<void> {
    return this.#turns.take(async () => {
      this.#isStarted = false;
      this.#stopper.abort();
      await Promise.all([...this.flows.map(({ intake }) => intake.close()), ...this.#chores]);
      // If the store is out of reach, there is nothing to wait for.
      await this.#drain().catch(() => {});
      await Promise.all(this.flows.map((flow) => flow.close()));
      await this.services.triggers.close();
      await this.#presence.withdraw();
    });
  }

  triggers(): Trigger[] {
    return this.#isStarted ? this.services.triggers.list() : this.flows.flatMap((flow) => flow.unboundTriggers());
  }

  async status(): Promise<Status> {
    const { triggers } = this.services, flows = await Promise.all(this.flows.map((flow) => flow.status()));
    return { flows, workers: triggers.workers.list(), triggers: this.triggers(), nodes: await this.#presence.nodes() };
  }

  /** Holds or releases one flow, or all. Events are still accepted and stored. */
  setPaused(isPaused: boolean, flow?: string): Promise<void> {
    const names = (flow === undefined ? this.flows : [this.flow(flow)]).map(({ name }) => name);
    return this.#steer((controls) => names.forEach((name) => flowControls(controls, name).isPaused = isPaused));
  }

  switchWorker(name: string, isOn: boolean): Promise<void> {
    this.services.triggers.workers.check(name, isOn);
    return this.#steer(({ workers }) => workers.set(name, isOn));
  }

  switchTrigger(flow: string, id: string, to: "enabled" | "disabled" | "removed"): Promise<void> {
    if (!this.flow(flow).declares(id)) this.flow(flow).trigger(id);
    return this.#steer((controls) => flowControls(controls, flow).switches.set(id, to));
  }

  /** Adds a trigger, or replaces that with its id. It is spelt as in a flow, and a `FlowError` says what is wrong. */
  declareTrigger(flow: string, declaration: { id?: string; type?: string }): Promise<void> {
    const id = String(declaration.id ?? declaration.type);
    return this.#steer(async (all) => {
      const source = this.#served(flow).source, controls = flowControls(all, flow);
      controls.declared.set(id, declaration);
      controls.switches.delete(id);
      await this.#amended(source, controls);
    });
  }

  /** Checks the flow with the value and reloads it. Without a value, the var is again what it was at the start. */
  setVar(flow: string, key: string, value: Value | undefined): Promise<void> {
    const { store, clock, observatory: { secrets } } = this.services;
    return this.#steer(async (all, draft) => {
      const { flow: served, source } = this.#served(flow), controls = flowControls(all, flow);
      const old = needsNewPlan(served.controls, controls) ? await this.#underControls(source, controls) : served.plan;
      if (value === undefined) controls.vars.delete(key);
      else controls.vars.set(key, value);
      const plan = await this.#amended(source, controls);
      const changes = varChanges(old, plan, secrets.mask, value === undefined ? key : undefined);
      await draftVarChanges(draft, store, changes, clock.now());
    });
  }

  #served(name: string): { flow: ServedFlow; source: FlowSource } {
    return this.#flows.get(name) ?? notFound("this server", "flow", name, this.#flows.keys());
  }

  /** An edit of the file may have left no place for what operators have added. */
  async #underControls(source: FlowSource, controls: FlowControls): Promise<Plan> {
    this.services.observatory.secrets.learn(source.plan);
    if (declaredIn(controls).size + controls.vars.size === 0) return source.plan;
    return await this.#amended(source, controls).catch((error) => {
      const message = `the triggers and vars that were set at run time no longer fit, and are left out: ${
        messageOf(error)
      }`;
      this.services.log({ level: "error", flow: source.plan.name, message });
      return source.plan;
    });
  }

  async #amended(source: FlowSource, controls: FlowControls): Promise<Plan> {
    const plan = await source.amended([...declaredIn(controls).values()], controls.vars);
    this.services.observatory.secrets.learn(plan, source.plan);
    return plan;
  }

  /** `edit` gets the controls as they are stored, and runs again if another process changes them meanwhile. */
  #steer(edit: (controls: Controls, draft: Draft) => unknown): Promise<void> {
    return this.#turns.take(async () => {
      await editControls(this.services.store, edit);
      await this.#reconcile();
    });
  }

  /** Brings what runs in line with the stored controls, and with the new source of the flow that is named. */
  async #reconcile(deployed?: string): Promise<void> {
    const { store, triggers } = this.services, controls = await readControls(store);
    for (const { name } of triggers.workers.list()) {
      const isOn = controls.workers.get(name) ?? this.options.workers?.get(name) ?? true;
      if (isOn !== triggers.workers.isOn(name)) await triggers.switchWorker(name, isOn);
    }
    try {
      for (const { flow, source } of this.#flows.values()) {
        const own = flowControls(controls, flow.name);
        const isStale = flow.name === deployed || needsNewPlan(flow.controls, own);
        const plan = isStale ? await this.#underControls(source, own) : flow.plan;
        if (this.#isStarted) await flow.apply(plan, own);
        else Object.assign(flow, { plan, controls: own });
      }
    } finally {
      // Only now has every group joined its topic, which the first consumer to commit would otherwise trim.
      if (this.#isStarted) { for (const flow of this.flows) flow.start(); }
    }
  }

  /** Applies what is changed through other processes. `stop` can't wait for it, as both take a turn. */
  #followControls(seen: number): void {
    const { store } = this.services, { signal } = this.#stopper;
    this.#repeat(SWEEP_INTERVAL, async () => {
      while (true) {
        await store.wait(CONTROL_CHANGES, seen, signal);
        const { end } = await store.bounds(CONTROL_CHANGES);
        await this.#turns.take(async () => signal.aborted || await this.#reconcile());
        seen = end;
      }
    });
  }

  /** One flow's last commit may give another its next event, so all must be found idle twice in a row. */
  async #drain(): Promise<void> {
    const deadline = performance.now() + DRAIN_TIME;
    for (let idle = 0; idle < 2 && performance.now() < deadline;) {
      idle = (await Promise.all(this.flows.map((flow) => flow.isBusy()))).includes(true) ? 0 : idle + 1;
      if (idle === 0) await sleep(systemClock, 10);
    }
  }

  async #sweepState(): Promise<void> {
    const { store, clock } = this.services;
    while (!this.#stopper.signal.aborted) {
      const now = clock.now(), writes = await expiredWrites(store, now);
      if (writes.length === 0) return;
      await transact(store, undefined, (draft) => draftWrites(draft, store, writes, now));
    }
  }

  /** A chore that fails is done next time, and the flows report what is wrong with the store. */
  #repeat(interval: number, chore: () => Promise<unknown>): Promise<void> {
    const { clock, log } = this.services,
      onFailure = (error: unknown) => log({ level: "debug", flow: "", message: messageOf(error) });
    return repeat({ clock, signal: this.#stopper.signal }, interval, chore, onFailure);
  }
}
