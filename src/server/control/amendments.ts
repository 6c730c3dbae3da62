import { messageOf } from "../../util/errors.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Fields } from "../../data/value.ts";
import type { CheckedFlow, RejectedTrigger } from "../../flow/mod.ts";
import { declaredIn, type FlowControls } from "./controls.ts";

/** A checked flow, and the way to check it again with the triggers and the vars that operators have given. */
export interface FlowSource {
  plan: Plan;
  /** For a flow that was made for a worker's trigger: whether a worker on this node has that registered now. */
  registration?: "present" | "withdrawn";
  amended(triggers: ReadonlyMap<string, object>, vars: Fields): Promise<Pick<CheckedFlow, "plan" | "rejected">>;
}

/** A flow with the triggers and vars that operators have added, less those that are invalid for it. */
export interface AmendedFlow extends Pick<FlowSource, "plan" | "registration"> {
  /** The ids of the triggers that are not the file's, rejected ones included. */
  added: ReadonlySet<string>;
  rejectedTriggers: ReadonlyMap<string, RejectedTrigger>;
  /** What the checker threw for each. */
  rejectedVars: ReadonlyMap<string, unknown>;
}

export function unamended(plan: Plan): AmendedFlow {
  return { plan, added: new Set(), rejectedTriggers: new Map(), rejectedVars: new Map() };
}

export function hasTrigger({ steps }: Plan, id: string): boolean {
  return steps.some((step) => step.trigger && step.id === id);
}

export function rejectionDetail({ problems }: RejectedTrigger): string {
  return `it does not fit the flow, so add it anew or remove it: ${problems.map(({ message }) => message).join("; ")}`;
}

/** An edit of the file may make an added trigger or var invalid. Only that one is then rejected. */
export async function amend(source: FlowSource, controls: FlowControls): Promise<AmendedFlow> {
  const triggers = new Map([...declaredIn(controls)].filter(([id]) => !hasTrigger(source.plan, id)));
  const { registration } = source;
  if (triggers.size + controls.vars.size === 0) return { ...unamended(source.plan), registration };
  const rejectedVars = new Map<string, unknown>();
  const { plan, rejected } = await source.amended(triggers, controls.vars).catch(async () => {
    const fitting: Fields = new Map();
    for (const [key, value] of controls.vars) {
      await source.amended(new Map(), new Map(fitting).set(key, value)).then(
        () => fitting.set(key, value),
        (error) => rejectedVars.set(key, error),
      );
    }
    return await source.amended(triggers, fitting).catch((error) => rejectingAll(source.plan, triggers, error));
  });
  return { plan, registration, added: new Set(triggers.keys()), rejectedTriggers: rejected, rejectedVars };
}

/** For a flow that has itself become invalid, as when one of its scripts was deleted. */
function rejectingAll(plan: Plan, triggers: ReadonlyMap<string, object>, error: unknown) {
  const rejection: RejectedTrigger = { problems: [{ message: messageOf(error) }] };
  return { plan, rejected: new Map(triggers.keys().map((id) => [id, rejection])) };
}
