import type { Plan } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { Store } from "../../contracts/store.ts";
import { typeOf } from "../../stored/edits.ts";
import { SoharaError } from "../../util/errors.ts";
import { readCheckpoint } from "../recovery.ts";
import { StoredPositions } from "./positions.ts";
import { brokerTriggerOf, brokerTriggersOf } from "./subscriptions.ts";

/**
 * A trigger's own group is named after its id, and the broker knows it by that name. So this throws if a trigger that only
 * has a new id would begin again, or if two would store their positions in one place.
 */
export async function checkSubscriptions(store: Store, plan: Plan, registry: Registry): Promise<void> {
  const triggers = await brokerTriggersOf(plan, registry);
  const { steps: before = [] } = triggers.length > 0 && await readCheckpoint(store, plan.name, "serve") || {};
  const hasPositions = async (id: string) => (await new StoredPositions(store, plan.name, id).read()).size > 0;
  for (const { step, id, subscription: { description } } of triggers) {
    const first = triggers.find((each) => each.id === id)!.step;
    if (first !== step) {
      throw new SoharaError(`the triggers "${first.id}" and "${step.id}" both read ${description}. Keep one of them`);
    }
    if (before.some((old) => old.id === step.id) && await hasPositions(id)) continue;
    const type = await registry.loadTrigger(step.type);
    for (const old of before.filter((each) => each.type === typeOf(step))) {
      const former = brokerTriggerOf(plan.name, { ...step, id: old.id }, type)!;
      if (triggers.some((each) => each.id === former.id) || !await hasPositions(former.id)) continue;
      throw new SoharaError(
        `trigger "${step.id}" has read ${description} as "${old.id}", and its new id would make it a new group. ` +
          `Set \`group: ${former.subscription.group}\` to keep its place, or another \`group\` to begin afresh`,
      );
    }
  }
}
