import { UsageError } from "../../util/errors.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { Refusal } from "../../contracts/trigger.ts";
import type { Value } from "../../data/value.ts";
import { varChanges, writeVarChanges } from "../../messaging/var_changes.ts";
import { Mutex } from "../../util/mutex.ts";
import { FlowError } from "../../flow/mod.ts";
import { hasTrigger } from "./amendments.ts";
import { type Controls, editControls, flowControls, readControls } from "./controls.ts";
import { type Deployment, deploymentOf } from "./deployment.ts";
import { writeRegistration } from "./registrations.ts";
import type { Services } from "../services.ts";

/** Makes operators' changes to a server. Each is stored in the `Controls` first, and then applied to the flows. */
export class ControlPlane {
  readonly #edits = new Mutex();
  readonly #reads = new Mutex();

  constructor(
    readonly services: Services,
    readonly deployments: ReadonlyMap<string, Deployment>,
    /** Which workers are on, where the controls don't say. */
    readonly defaultWorkers: ReadonlyMap<string, boolean> | undefined,
    readonly stopping: AbortSignal,
  ) {}

  /** Pauses or resumes one flow, or all. Events are still accepted and stored. */
  setPaused(isPaused: boolean, flow?: string): Promise<void> {
    const deployments = flow === undefined ? [...this.deployments.values()] : [deploymentOf(this.deployments, flow)];
    return this.#change(deployments, (controls) => {
      for (const { flow } of deployments) flowControls(controls, flow.name).isPaused = isPaused;
    });
  }

  switchWorker(name: string, isOn: boolean): Promise<void> {
    this.services.triggers.workers.check(name, isOn);
    return this.#change([...this.deployments.values()], ({ workers }) => workers.set(name, isOn));
  }

  /** Removing an added trigger deletes it. A trigger of the flow's file comes back when it is enabled or disabled. */
  switchTrigger(flow: string, id: string, to: "enabled" | "disabled" | "removed"): Promise<void> {
    const deployment = deploymentOf(this.deployments, flow);
    if (!deployment.flow.declares(id)) deployment.flow.trigger(id);
    return this.#change([deployment], (all) => {
      const { declared, switches } = flowControls(all, flow),
        isAdded = deployment.flow.triggerSet.amended.added.has(id);
      if (to === "removed") declared.delete(id);
      if (to === "removed" && isAdded) switches.delete(id);
      else switches.set(id, to);
    });
  }

  /** Adds a trigger, or replaces an added one. Throws a `FlowError` if the declaration is invalid. */
  async declareTrigger(flow: string, declaration: { id?: string; type?: string }): Promise<void> {
    const { triggers, types } = this.services, deployment = deploymentOf(this.deployments, flow);
    const id = String(declaration.id ?? declaration.type);
    await this.#change([deployment], async (all) => {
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
      types.refuseOptions(step);
      triggers.refuseConflicts({ flow, step, type: types.get(step.type)!, origin: "operator" });
    });
  }

  /** Deletes the registration of a worker's flow, and what operators have set for it, unless its trigger is back. */
  forget(flow: string): Promise<void> {
    return this.#change([], ({ flows }, transaction) => {
      if (!flows.get(flow)?.switches.values().some((to) => to === "removed")) return;
      flows.delete(flow);
      writeRegistration(transaction, flow, undefined);
    });
  }

  /** Undoes the removal of a trigger, and no other switch. */
  async restoreTrigger(flow: string, id: string): Promise<void> {
    const isRemoved = (all: Controls) => flowControls(all, flow).switches.get(id) === "removed";
    if (!isRemoved(await this.read())) return;
    await this.#change([], (all) => isRemoved(all) && flowControls(all, flow).switches.delete(id));
  }

  /** Checks the flow with the value and reloads it. Without a value, the var goes back to its first value. */
  async setVar(flow: string, key: string, value: Value | undefined): Promise<void> {
    const { store, clock, telemetry: { secrets } } = this.services, deployment = deploymentOf(this.deployments, flow);
    await this.#change([deployment], async (all, transaction) => {
      const controls = flowControls(all, flow), old = await deployment.amended(controls);
      // Moves the key to the end, since of two conflicting values the later one is rejected.
      controls.vars.delete(key);
      if (value !== undefined) controls.vars.set(key, value);
      const { plan, rejectedVars } = await deployment.amended(controls);
      if (rejectedVars.has(key)) throw rejectedVars.get(key);
      const changes = varChanges(old.plan, plan, secrets.mask, value === undefined ? key : undefined);
      await writeVarChanges(transaction, store, changes, clock.now());
    });
  }

  /** Reads the stored controls, and switches the workers to match before any flow uses them. */
  read(): Promise<Controls> {
    return this.#reads.run(async () => {
      const { store, triggers } = this.services, controls = await readControls(store);
      for (const name of triggers.workers.builtInNames) {
        const isOn = controls.workers.get(name) ?? this.defaultWorkers?.get(name) ?? true;
        if (isOn !== triggers.workers.isOn(name)) await triggers.switchWorker(name, isOn);
      }
      return controls;
    });
  }

  /**
   * Stores a change, and waits for just the flows that it concerns. `edit` gets the controls as they are stored, and
   * runs again if they change meanwhile.
   */
  async #change(
    concerned: Deployment[],
    edit: (controls: Controls, transaction: Transaction) => unknown,
  ): Promise<void> {
    if (this.stopping.aborted) throw new Refusal("stopping", "the server is stopping");
    await this.#edits.run(() => editControls(this.services.store, edit));
    await Promise.all([this.read(), ...concerned.map((deployment) => deployment.update())]);
  }
}
