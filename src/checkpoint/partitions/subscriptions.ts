import type { BrokerSubscription } from "../../contracts/broker.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { TriggerType } from "../../contracts/trigger.ts";
import { sha256 } from "../../util/hash.ts";

/** A trigger that reads a broker. */
export interface BrokerTrigger {
  step: PlanStep;
  subscription: BrokerSubscription;
  /** Names the subscription in the store, so that positions and state outlast a new name for the trigger. */
  id: string;
}

export function brokerTriggerOf(flow: string, step: PlanStep, type: TriggerType): BrokerTrigger | undefined {
  const subscription = type.consumes?.(step.options, { flow, step });
  return subscription && { step, subscription, id: sha256(subscription.identity).slice(0, 12) };
}

/** Those of the plan's triggers whose types are registered. */
export async function triggerTypesOf({ steps }: Plan, registry: Registry): Promise<Map<PlanStep, TriggerType>> {
  const known = registry.triggerNames(),
    triggers = steps.filter(({ trigger, type }) => trigger && known.includes(type));
  return new Map(
    await Promise.all(triggers.map(async (step) => [step, await registry.loadTrigger(step.type)] as const)),
  );
}

export async function brokerTriggersOf(plan: Plan, registry: Registry): Promise<BrokerTrigger[]> {
  return [...await triggerTypesOf(plan, registry)].flatMap(([step, type]) =>
    brokerTriggerOf(plan.name, step, type) ?? []
  );
}

/** Names a broker's partition among all those that a flow reads. Stored records have this in their provenance. */
export function partitionId(subscription: string, partition: string): string {
  return `${subscription}/${partition}`;
}

export function subscriptionOf(partitionId: string): string {
  return partitionId.slice(0, partitionId.indexOf("/"));
}
