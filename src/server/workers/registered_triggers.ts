import { CATEGORIES } from "../../contracts/envelope.ts";
import { toPlain } from "../../data/value.ts";
import { parseWrapper, wrapperToJson } from "../../data/wrapper.ts";
import { transact } from "../../store/transaction.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import type { FlowSource } from "../control/amendments.ts";
import { readRegistration, readRegistrations, type Registration, writeRegistration } from "../control/registrations.ts";
import type { Server } from "../mod.ts";
import type { ServedFlow } from "../served_flow.ts";
import type { MessageHandler, WorkerConnection } from "./connection.ts";
import type { ReceivedMessage } from "./message.ts";
import { flowNameOf, flowSourceOf, registrationIn } from "./registered_flow.ts";

const MOST_TRIGGERS = 256;

/**
 * Serves the triggers that workers register for their functions, each as a flow. A registration is stored,
 * so its flow outlives the worker and the server, and goes on with what it has accepted. Its trigger fires only while a worker
 * on some node has it registered.
 */
export class RegisteredTriggers {
  /** For each connection, the definition that it gave for each flow. */
  readonly #present = new Map<WorkerConnection, Map<string, string>>();
  /** By flow. One without a `source` could not be loaded. */
  readonly #deployed = new Map<string, { definition: string; source?: FlowSource }>();
  readonly #mutex = new Mutex();
  #isBehind = false;

  constructor(readonly server: Server, readonly stopping: AbortSignal) {}

  /** The flows whose triggers this node's workers have registered. */
  get own(): string[] {
    return [...new Set(this.#present.values().flatMap((flows) => flows.keys()))];
  }

  handlers(): Record<string, MessageHandler> {
    const forOwnFunction = (change: MessageHandler): MessageHandler => (message, connection) =>
      connection.registering.run(() => {
        const name = message.name("function");
        if (connection.functions.has(name)) return this.#mutex.run(() => change(message, connection));
        throw new UsageError(
          `this worker does not offer the function "${name}", so it can't change its triggers; register the function first`,
        );
      });
    return {
      register_trigger: forOwnFunction((message, connection) => this.#register(message, connection)),
      remove_trigger: forOwnFunction((message, connection) => this.#remove(message, connection)),
    };
  }

  /** Brings the flows in line with the stored registrations and the connected workers. */
  update(): Promise<void> {
    return this.#mutex.run(() => this.#update());
  }

  /** If it fails, the next sweep tries again. */
  updateInBackground(): void {
    this.update().catch(() => {});
  }

  /** Forgets each flow whose trigger was removed once it holds nothing, and makes up for an update that failed. */
  sweep(): Promise<void> {
    return this.#mutex.run(async () => {
      for (const flow of this.server.flows) {
        if (!this.#deployed.get(flow.name)?.source || flow.triggers.length > 0 || !await isEmpty(flow)) continue;
        await this.server.controlPlane.forget(flow.name);
        this.#isBehind = true;
      }
      if (this.#isBehind) await this.#update();
    });
  }

  async #register(message: ReceivedMessage, connection: WorkerConnection) {
    const { server } = this, { registry, store, types, triggers } = server.services;
    const registration = await registrationIn(message, registry), { id, type } = registration.trigger;
    const flow = flowNameOf(registration.function, id), definition = wrapperToJson(registration);
    this.#refuseName(flow, registration, connection);
    const { plan } = await flowSourceOf(flow, registration, registry),
      step = plan.steps.find(({ trigger }) => trigger)!;
    types.refuseOptions(step);
    triggers.refuseConflicts({ flow, step, type: types.get(type)!, origin: "worker" });
    await server.controlPlane.restoreTrigger(flow, id);
    if (await readRegistration(store, flow) !== definition) {
      await transact(store, undefined, (transaction) => writeRegistration(transaction, flow, definition));
    }
    if (!connection.signal.aborted) this.#flowsOf(connection).set(flow, definition);
    server.services.functions.relay.peers.announce();
    await this.#deploy(flow, definition, true);
    const { state, detail } = server.triggers().find((each) => each.flow === flow && each.id === id) ?? {};
    return { flow, state, detail };
  }

  #refuseName(flow: string, registration: Registration, connection: WorkerConnection): void {
    const { function: name, trigger: { id } } = registration, own = this.#present.get(connection)?.get(flow);
    if (this.#isAnotherFlow(flow)) throw new UsageError(`a flow is named "${flow}"; give the trigger another "id"`);
    if (own !== undefined && own !== wrapperToJson(registration)) {
      throw new UsageError(`"${name}" already has a trigger "${id}"; give this one another "id", or remove that first`);
    }
    if (this.#deployed.size >= MOST_TRIGGERS && !this.#deployed.has(flow)) {
      throw new UsageError(`workers can register at most ${MOST_TRIGGERS} triggers; remove those that are not in use`);
    }
  }

  async #remove(message: ReceivedMessage, connection: WorkerConnection): Promise<void> {
    const id = message.text("trigger"), flow = flowNameOf(message.name("function"), id);
    await this.#update();
    // A repeat must succeed too, after an answer that was lost.
    if (!this.#deployed.get(flow)?.source) return;
    await this.server.controlPlane.switchTrigger(flow, id, "removed");
    this.server.services.log({ level: "info", flow, message: `the worker ${connection.id} has removed the trigger` });
    for (const own of this.#present.values()) own.delete(flow);
  }

  #flowsOf(connection: WorkerConnection): Map<string, string> {
    return this.#present.getOrInsertComputed(connection, () => {
      connection.signal.addEventListener("abort", () => {
        this.#present.delete(connection);
        this.server.services.functions.relay.peers.announce();
        this.updateInBackground();
      });
      return new Map();
    });
  }

  async #update(): Promise<void> {
    if (this.stopping.aborted) return;
    this.#isBehind = true;
    const registrations = await readRegistrations(this.server.services.store);
    for (const [name, { source }] of this.#deployed) {
      if (registrations.has(name)) continue;
      // Deploying it once more takes it out of its groups, in case this node has not yet seen the trigger's removal.
      if (source) await this.server.deploy(source).then(() => this.server.retire(name));
      this.#deployed.delete(name);
    }
    for (const [name, definition] of registrations) await this.#deploy(name, definition, false);
    this.#isBehind = false;
  }

  /** `isAsked`: a worker has just registered it, so it is tried even if nothing seems to have changed. */
  async #deploy(name: string, definition: string, isAsked: boolean): Promise<void> {
    const old = this.#deployed.get(name);
    const isSame = old?.definition === definition && (old.source || !isAsked);
    const loaded = isSame ? old.source : await this.#load(name, toPlain(parseWrapper(definition)) as Registration);
    const isPresent = this.#present.values().some((own) => own.has(name)) ||
      this.server.services.functions.relay.peers.haveRegistered(name);
    const state = isPresent ? "present" : "withdrawn";
    if (!loaded) return void this.#deployed.set(name, { definition, source: old?.source });
    if (this.stopping.aborted || (isSame && !isAsked && loaded.registration === state)) return;
    const source = { ...loaded, registration: state } as const;
    this.#deployed.set(name, { definition, source });
    await this.server.deploy(source);
  }

  async #load(name: string, registration: Registration): Promise<FlowSource | undefined> {
    const { registry, log } = this.server.services;
    try {
      if (this.#isAnotherFlow(name)) throw new UsageError("another flow has its name");
      return await flowSourceOf(name, registration, registry);
    } catch (error) {
      log({
        level: "error",
        flow: name,
        message: `the trigger that a worker registered is left out: ${messageOf(error)}`,
      });
    }
  }

  #isAnotherFlow(name: string): boolean {
    return !this.#deployed.get(name)?.source && this.server.flows.some((flow) => flow.name === name);
  }
}

async function isEmpty(flow: ServedFlow): Promise<boolean> {
  const steps = await Promise.all(CATEGORIES.map((category) => flow.storedRecords.steps(category)));
  return steps.flat().length === 0 && (await flow.status()).backlog === 0;
}
