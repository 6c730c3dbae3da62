import type { PlanStep } from "../../contracts/plan.ts";
import { ownGroup } from "../../messaging/topic.ts";
import type { Admission, TriggerType } from "../../contracts/trigger.ts";
import type { Trigger } from "../../api/mod.ts";
import { type AmendedFlow, rejectionDetail } from "../control/amendments.ts";
import { type Spread, spreadOf } from "../consumer/assignment.ts";
import { declaredIn, type FlowControls } from "../control/controls.ts";
import type { Membership } from "../memberships.ts";
import type { Services } from "../services.ts";

/** The triggers of one flow, as its file and the operators' controls have them. */
export class TriggerSet {
  /** Those that are in the plan and have not been removed. */
  readonly steps: PlanStep[];
  /** The ids of the added triggers that are invalid for the flow. */
  readonly rejected: string[];

  constructor(
    readonly amended: AmendedFlow,
    readonly controls: FlowControls,
    readonly services: Pick<Services, "types" | "triggers" | "telemetry">,
  ) {
    const declared = declaredIn(controls);
    const isKept = (id: string) => amended.added.has(id) ? declared.has(id) : controls.switches.get(id) !== "removed";
    this.steps = amended.plan.steps.filter(({ id, trigger }) => trigger && isKept(id));
    this.rejected = [...amended.rejectedTriggers.keys()].filter(isKept);
  }

  typeOf({ type }: PlanStep): TriggerType {
    return this.services.types.get(type)!;
  }

  isEnabled({ id, trigger }: PlanStep): boolean {
    const switched = this.controls.switches.get(id);
    return switched === undefined ? trigger?.isEnabled ?? true : switched === "enabled";
  }

  /** Whether it is enabled and its worker is on. */
  isOn(step: PlanStep): boolean {
    return this.isEnabled(step) && this.services.triggers.hasWorkerOn(this.typeOf(step)) && !this.waitsFor(step);
  }

  /** A trigger that workers have registered is withdrawn while none of them is connected. */
  waitsFor({ id }: PlanStep): string | undefined {
    const { registration, added } = this.amended;
    return registration === "withdrawn" && !added.has(id) ? "it waits for a worker that registers it" : undefined;
  }

  membershipsOf(steps: readonly PlanStep[]): Membership[] {
    return steps.flatMap((step) => {
      const subscription = this.typeOf(step).follows?.(step.options), { group } = subscription ?? {};
      if (!subscription) return [];
      const isShared = group !== undefined;
      return { ...subscription, trigger: step.id, group: group ?? ownGroup(this.amended.plan.name, step.id), isShared };
    });
  }

  /** The groups to stay in. They include those of triggers that are off or rejected, so that these miss no message. */
  heldMemberships(): Membership[] {
    const rejected = this.rejected.flatMap((id) => this.amended.rejectedTriggers.get(id)!.step ?? []);
    return this.membershipsOf([...this.steps, ...rejected]);
  }

  /** Removed triggers are among them, since their stored events still run. */
  spreads(): Map<string, Spread> {
    const steps = this.amended.plan.steps.filter(({ trigger }) => trigger);
    return new Map(steps.map((step) => [step.id, spreadOf(step, this.typeOf(step))]));
  }

  /** By trigger. Removed ones are among them, for the same reason. */
  admissions(): Map<string, Admission | undefined> {
    return new Map(
      this.amended.plan.steps.filter(({ trigger }) => trigger).map((step) => {
        const { follows, admits } = this.typeOf(step);
        return [step.id, (follows ?? admits)?.(step.options)];
      }),
    );
  }

  /** The rejected ones, as the API lists them. */
  listRejected(): Trigger[] {
    return this.rejected.map((id) => {
      const { type } = this.controls.declared.get(id) as { type: string };
      const detail = this.services.telemetry.secrets.mask(rejectionDetail(this.amended.rejectedTriggers.get(id)!));
      return { ...this.#factsOf(id, type), state: "failed", detail };
    });
  }

  /** The triggers of the file that an operator has removed, as the API lists them. */
  listRemoved(): Trigger[] {
    const { plan, added } = this.amended;
    return plan.steps.filter((step) => step.trigger && !added.has(step.id) && !this.steps.includes(step))
      .map(({ id, type }) => ({ ...this.#factsOf(id, type), state: "removed" }));
  }

  /** The server may have been started without the type of a trigger that was added earlier. */
  #factsOf(id: string, type: string): Omit<Trigger, "state"> {
    const { plan, added } = this.amended, worker = this.services.types.get(type)?.worker?.name ?? "";
    return { flow: plan.name, id, type, worker, added: added.has(id) };
  }
}
