import { messageOf } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import { amend, type AmendedFlow, type FlowSource, hasTrigger, rejectionDetail } from "./amendments.ts";
import { type Controls, editControls, type FlowControls, flowControls, needsNewPlan } from "./controls.ts";
import { readRegistration } from "./registrations.ts";
import { notFound } from "../not_found.ts";
import { ServedFlow } from "../served_flow.ts";
import type { Services } from "../services.ts";

export function deploymentOf(deployments: ReadonlyMap<string, Deployment>, flow: string): Deployment {
  return deployments.get(flow) ?? notFound("this server", "flow", flow, deployments.keys());
}

/**
 * Keeps one flow up to date with its source and with the stored controls. Its changes take effect one at a time, and wait
 * for no other flow's.
 */
export class Deployment {
  readonly flow: ServedFlow;
  /** The last update failed, so another is due. */
  isBehind = false;
  /** Set once it is told to close. */
  closed?: Promise<void>;
  readonly #mutex = new Mutex();
  /** `idle`: it writes nothing to the store. `joined`: its topics keep messages for it, but it does not yet run. */
  #stage: "idle" | "joined" | "running" = "idle";
  #amendedSource?: FlowSource;

  constructor(public source: FlowSource, readonly services: Services, readonly readControls: () => Promise<Controls>) {
    this.flow = new ServedFlow(source.plan, services);
  }

  /** Joins the consumer groups of its topics. */
  join(): Promise<void> {
    this.#stage = "joined";
    return this.update();
  }

  start(): Promise<void> {
    return this.#mutex.run(() => {
      this.#stage = "running";
      if (!this.closed) this.flow.start();
    });
  }

  update(): Promise<void> {
    this.isBehind = false;
    return this.#mutex.run(async () => {
      try {
        if (!this.closed) await this.#apply();
      } catch (error) {
        this.isBehind = true;
        throw error;
      } finally {
        if (this.#stage === "running" && !this.closed) this.flow.start();
      }
    });
  }

  /** The flow as it would be under these controls. */
  async amended(controls: FlowControls, source = this.source): Promise<AmendedFlow> {
    const { secrets } = this.services.telemetry;
    secrets.learn(source.plan);
    const amended = await amend(source, controls);
    secrets.learn(amended.plan, source.plan);
    return amended;
  }

  /** Calls in flight get `grace` milliseconds, also those that an earlier change is waiting for. */
  close(grace?: number): Promise<void> {
    const halted = Promise.all([this.flow.intake.close(), this.flow.halt(grace)]);
    return this.closed ??= halted.then(() => this.#mutex.run(() => this.flow.close()));
  }

  async #apply(): Promise<void> {
    const { flow } = this, controls = flowControls(await this.readControls(), flow.name), { source } = this;
    // A worker's flow that has been forgotten has lost its controls too, and its trigger must not come back for that.
    if (source.registration && !await readRegistration(this.services.store, flow.name)) {
      for (const { id, trigger } of source.plan.steps) if (trigger) controls.switches.set(id, "removed");
    }
    const isStale = source !== this.#amendedSource || needsNewPlan(flow.controls, controls);
    const amended = isStale ? await this.amended(controls, source) : flow.triggerSet.amended;
    if (this.closed) return;
    if (isStale) this.#reportRejections(amended);
    if (this.#stage === "idle") await flow.declare(amended, controls);
    else {
      await flow.apply(amended, controls);
      await this.#forgetSuperseded(source, controls);
    }
    this.#amendedSource = source;
  }

  #reportRejections({ rejectedTriggers, rejectedVars }: AmendedFlow): void {
    const { log } = this.services, { name: flow } = this.flow;
    for (const [step, rejection] of rejectedTriggers) {
      log({ level: "error", flow, step, message: `the added trigger is left out: ${rejectionDetail(rejection)}` });
    }
    for (const [key, error] of rejectedVars) {
      log({ level: "error", flow, message: `the value set for the var "${key}" is left out: ${messageOf(error)}` });
    }
  }

  /** Deletes added triggers whose id the file now has. They would come back, perhaps without `auth`, if it dropped the id. */
  async #forgetSuperseded({ plan }: FlowSource, { declared }: FlowControls): Promise<void> {
    const { store, log } = this.services, ids = [...declared.keys()].filter((id) => hasTrigger(plan, id));
    if (ids.length === 0) return;
    await editControls(store, (all) => ids.forEach((id) => flowControls(all, plan.name).declared.delete(id)));
    const message = "the flow's file has a trigger with this id, which takes the place of the one that was added";
    for (const step of ids) log({ level: "warn", flow: plan.name, step, message });
  }
}
