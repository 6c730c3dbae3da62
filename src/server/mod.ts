import { type Clock, repeat, rest, sleep, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import type { DeclaredFunctions } from "../contracts/functions.ts";
import type { Registry } from "../contracts/registry.ts";
import { applyWrites, expiredWrites } from "../messaging/shared_state.ts";
import { type Key, type Store, StoreError } from "../contracts/store.ts";
import type { WorkerContext } from "../contracts/trigger.ts";
import { transact } from "../store/transaction.ts";
import { checkPartitionedEdit } from "../checkpoint/partitions/mod.ts";
import { checkEdit } from "../stored/edits.ts";
import type { FunctionStatus, Status, Trigger } from "../api/mod.ts";
import type { FlowSource } from "./control/amendments.ts";
import { DeletedFlows } from "./deleted_flows.ts";
import { ControlPlane } from "./control/control_plane.ts";
import { Deployment, deploymentOf } from "./control/deployment.ts";
import { functionHandlers } from "./functions/handlers.ts";
import { FunctionRegistry } from "./functions/registry.ts";
import { CONTROL_CHANGES, REGISTRATIONS } from "./keys.ts";
import { NodeRegistry } from "./observe/nodes.ts";
import { Telemetry } from "./observe/telemetry.ts";
import { TopicBackpressure } from "./topic_backpressure.ts";
import { TopicIntake } from "./topic_intake.ts";
import type { ServedFlow } from "./served_flow.ts";
import type { Services } from "./services.ts";
import { TriggerRegistry } from "./triggers/registry.ts";
import { Workers } from "./triggers/workers.ts";
import { WorkerHub } from "./workers/hub.ts";
import { RegisteredTriggers } from "./workers/registered_triggers.ts";
import { sharedDataHandlers } from "./workers/shared_data.ts";
import { TriggerTypes } from "./workers/trigger_types.ts";

export interface ServerOptions {
  registry: Registry;
  /** It is left open. */
  store: Store;
  /** The data folder. */
  folder?: string;
  listen?: WorkerContext["listen"];
  /** Which workers are on, until an operator says otherwise. By default, all. */
  workers?: ReadonlyMap<string, boolean>;
  functions?: DeclaredFunctions;
  clock?: Clock;
  /** An entry about the server itself has the flow `""`. */
  log(entry: LogEntry): void;
}

/**
 * A shutdown takes at most 5 seconds. These are its deadlines, from its start: for draining the backlog, for calls in
 * flight, and for clients to read their replies. The rest of the time is for closing the admin API and the store.
 */
const DRAINED_BY = 3000, HALTED_BY = 4000, UNBOUND_BY = 4400;
const SWEEP_INTERVAL = 500, REGISTER_INTERVAL = 1000, CLEANUP_INTERVAL = 60_000;

/**
 * Flows, their triggers and the workers behind those. Until `start` it binds and runs nothing, and can still store
 * events and changes for the server that comes next.
 */
export class Server {
  readonly controlPlane: ControlPlane;
  readonly #deployments = new Map<string, Deployment>();
  readonly #stopper = new AbortController();
  readonly #nodes: NodeRegistry;
  readonly #registered = new RegisteredTriggers(this, this.#stopper.signal);
  #isStarted = false;
  #transitions = 0;
  #stopped?: Promise<void>;
  #backgroundTasks: Promise<unknown>[] = [];

  private constructor(readonly services: Services, workers: ServerOptions["workers"]) {
    this.controlPlane = new ControlPlane(services, this.#deployments, workers, this.#stopper.signal);
    this.#nodes = new NodeRegistry(services.store, services.telemetry.startedAt);
  }

  static async create(options: ServerOptions): Promise<Server> {
    const { registry, store, folder, listen = {}, clock = systemClock } = options;
    const telemetry = new Telemetry(clock, options.log), { log, onTelemetry } = telemetry;
    const builtIn = await registry.loadTriggers(), isInTransition = () => server.#transitions > 0;
    const workers = new Workers(builtIn, { store, clock, listen, onTelemetry, isInTransition }, log);
    for (const [name, isOn] of options.workers ?? []) workers.check(name, isOn);
    const triggers = new TriggerRegistry(workers, clock, log);
    const backpressure = new TopicBackpressure(store, () => server.flows);
    const hub = new WorkerHub(workers, telemetry);
    const types = new TriggerTypes(builtIn, registry), topics = new TopicIntake(store, clock, backpressure);
    const functions = new FunctionRegistry(telemetry, store, {
      own: () => server.#registered.own,
      onPeersChanged: () => server.#registered.updateInBackground(),
    }, options.functions);
    const services = {
      store,
      folder,
      registry,
      clock,
      log,
      telemetry,
      triggers,
      hub,
      functions,
      backpressure,
      topics,
      types,
    };
    const server: Server = new Server(services, options.workers);
    hub.handle({ ...types.handlers(), ...server.#registered.handlers(), ...sharedDataHandlers(services) });
    hub.handle(functionHandlers(functions));
    hub.onRecovered = () => functions.dispatcher.dispatch();
    await server.controlPlane.read();
    return server;
  }

  get flows(): ServedFlow[] {
    return Array.from(this.#deployments.values(), ({ flow }) => flow);
  }

  flow(name: string): ServedFlow {
    return deploymentOf(this.#deployments, name).flow;
  }

  /** Adds a flow, or replaces the one with its name. */
  async deploy(source: FlowSource): Promise<void> {
    const { name, file } = source.plan;
    await this.#deployments.get(name)?.closed;
    const old = this.#deployments.get(name);
    if (old && !old.closed) {
      if (old.source.plan.file !== file) {
        const files = [old.source.plan.file, file].map((each) => displayPath(each ?? "a flow built in code"));
        throw new UsageError(`${files.join(" and ")} are both named "${name}"; give one of them another \`name\``);
      }
      // If the stored records rule out the edit, the old flow keeps running. The next consumer checks again.
      const { store, registry } = this.services, { plan } = await old.amended(old.flow.controls, source);
      await Promise.all([checkEdit(store, source.plan), checkPartitionedEdit(store, plan, registry)]).catch((error) =>
        error instanceof StoreError || Promise.reject(error)
      );
      old.source = source;
      return await old.update();
    }
    const deployment = new Deployment(source, this.services, () => this.controlPlane.read());
    this.#deployments.set(name, deployment);
    await (this.#isStarted ? deployment.join().finally(() => deployment.start()) : deployment.update());
  }

  async retire(name: string): Promise<void> {
    const deployment = deploymentOf(this.#deployments, name);
    await deployment.close();
    if (this.#deployments.get(name) === deployment) this.#deployments.delete(name);
  }

  /** While the work lasts, a request that matches no trigger is told to retry, instead of getting a 404. */
  async inTransition(work: () => Promise<void>): Promise<void> {
    this.#transitions++;
    await work().finally(() => this.#transitions--);
  }

  async start(): Promise<void> {
    // The flows of files have been deployed, and so keep their names.
    await this.#registered.update();
    const { store, triggers, telemetry, topics, functions } = this.services,
      deployments = [...this.#deployments.values()];
    this.#isStarted = true;
    const [{ end }] = await Promise.all([store.bounds(CONTROL_CHANGES), this.#nodes.register()]);
    await functions.relay.start();
    // Every group joins its topic before any consumer starts, as the first to commit would otherwise trim it.
    for (const deployment of deployments) await deployment.join();
    await this.inTransition(() => triggers.start());
    await Promise.all(deployments.map((deployment) => deployment.start()));
    await telemetry.startExport();
    const deleted = new DeletedFlows(this.services);
    this.#backgroundTasks = [
      this.#follow(CONTROL_CHANGES, end, () => this.#updateInBackground(() => true)),
      // From 0, so that a registration which came while the server was starting is seen.
      this.#follow(REGISTRATIONS, 0, () => this.#registered.update()),
      this.#repeat(SWEEP_INTERVAL, () => Promise.resolve(this.#updateInBackground(({ isBehind }) => isBehind))),
      this.#repeat(REGISTER_INTERVAL, () => this.#nodes.register()),
      this.#repeat(SWEEP_INTERVAL, () => this.#sweepState()),
      this.#repeat(
        CLEANUP_INTERVAL,
        () => Promise.all(this.flows.map(({ intake }) => intake.expire())),
      ),
      this.#repeat(CLEANUP_INTERVAL, () => topics.idempotencyKeys.expire()),
      this.#repeat(SWEEP_INTERVAL, () => this.#registered.sweep()),
      this.#repeat(CLEANUP_INTERVAL, () => deleted.sweep(this.flows)),
    ];
  }

  /** Refuses new events, drains the stored ones for a few seconds, and commits. */
  stop(): Promise<void> {
    return this.#stopped ??= this.#shutDown();
  }

  async #shutDown(): Promise<void> {
    const began = performance.now(),
      timeUntil = (deadline: number) => Math.max(began + deadline - performance.now(), 0);
    this.#isStarted = false;
    // This transition never ends, as a client may keep its connection open.
    this.#transitions++;
    this.#stopper.abort();
    await Promise.all([...this.flows.map(({ intake }) => intake.close()), ...this.#backgroundTasks]);
    // If the store is unreachable, there is nothing to wait for.
    await this.#drain(began + DRAINED_BY, () => timeUntil(HALTED_BY)).catch(() => {});
    await Promise.all(Array.from(this.#deployments.values(), (each) => each.close(timeUntil(HALTED_BY))));
    this.services.hub.close();
    const { triggers, functions } = this.services, unbound = new AbortController();
    const timeUp = rest(systemClock, timeUntil(UNBOUND_BY), unbound.signal);
    await Promise.all([
      Promise.race([triggers.close(), timeUp]),
      Promise.race([functions.relay.close(), timeUp]).then(() => this.#nodes.unregister()),
    ]).finally(() => unbound.abort());
  }

  triggers(): Trigger[] {
    return [...this.services.triggers.list(), ...this.flows.flatMap((flow) => flow.triggerSet.listRejected())];
  }

  functions(): FunctionStatus[] {
    return this.services.functions.list(this.flows.map(({ plan }) => plan));
  }

  async status(): Promise<Status> {
    const { triggers } = this.services, flows = await Promise.all(this.flows.map((flow) => flow.status()));
    return { flows, workers: triggers.workers.list(), triggers: this.triggers(), nodes: await this.#nodes.list() };
  }

  /** Applies the changes that other processes make to what a log stands for. */
  #follow(log: Key, seen: number, apply: () => unknown): Promise<void> {
    const { store } = this.services, { signal } = this.#stopper;
    return this.#repeat(SWEEP_INTERVAL, async () => {
      while (!signal.aborted) {
        await store.wait(log, seen, signal);
        seen = (await store.bounds(log)).end;
        await apply();
      }
    });
  }

  #updateInBackground(isDue: (deployment: Deployment) => boolean): void {
    for (const each of this.#deployments.values().filter(isDue)) {
      each.update().catch((error) => this.#logFailure(error));
    }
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

  #repeat(interval: number, task: () => Promise<unknown>): Promise<void> {
    const { clock } = this.services;
    return repeat({ clock, signal: this.#stopper.signal }, interval, task, (error) => this.#logFailure(error));
  }

  /** A failed background task is retried, and the flows already report a failing store. */
  #logFailure(error: unknown): void {
    this.services.log({ level: "debug", flow: "", message: messageOf(error) });
  }
}
