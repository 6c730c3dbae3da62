// Decides from the plan which steps keep their state by the partitions of a broker. That depends on each step and on the way
// to it, and not on whether the whole flow can be spread, so an edit elsewhere in the flow leaves the state as it is.
//
// A keyed step places each record by the value of its own key (see `KeyHomes`). So if a step on the way has changed a field
// in a way that is not seen here, that costs speed, and the results are still right.

import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { StepType } from "../../contracts/step_type.ts";
import type { Selection } from "../../expr/selector.ts";
import { typeOf } from "../../stored/edits.ts";
import { sha256 } from "../../util/hash.ts";
import { KnownKey } from "./key_trace.ts";
import { type BrokerTrigger, brokerTriggersOf } from "./subscriptions.ts";

/** A step that has an instance for each partition. */
export interface Keyed {
  is: "keyed";
  step: PlanStep;
  subscription: string;
  /** The part of its key that is the message's. */
  key: Selection;
  /** Names its state in the store. It changes with all that gives the partitions their meaning. */
  id: string;
  /** Another broker's trigger that reaches it, whose partitions lie on other nodes. */
  otherTrigger?: string;
}

/** Of a step with `keyedBy` that the messages of a broker reach. `advice` says why it is not keyed, and what to change. */
export type Keying = Keyed | { is: "per event" } | { is: "unkeyed"; advice: string };

/** By the id of the step. */
export async function keyingOf(plan: Plan, registry: Registry): Promise<Map<string, Keying>> {
  const triggers = await brokerTriggersOf(plan, registry), found = new Map<string, Keying>();
  /** For each trigger, what is known behind the steps that it reaches. */
  const traces = triggers.map((trigger) => {
    return { trigger, after: new Map([[trigger.step.id, KnownKey.atTrigger(trigger.subscription.keyField)]]) };
  });
  for (const step of triggers.length > 0 ? plan.steps.filter(({ kind }) => kind !== "source") : []) {
    const type = await registry.get(step.kind, step.type)!.load(), arriving: Arriving[] = [];
    for (const { trigger, after } of traces) {
      const ways = plan.edges.filter(({ from, to, role }) => to === step.id && role !== "side" && after.has(from))
        .map(({ from, role }) => role === "error" ? after.get(from)!.withoutFields() : after.get(from)!);
      if (ways.length === 0) continue;
      arriving.push({ trigger, key: KnownKey.common(ways) });
      after.set(step.id, behind(step, type, KnownKey.common(ways)));
    }
    const keying = arriving.length > 0 && !step.state && keyingAt(step, type, arriving);
    if (keying) found.set(step.id, keying);
  }
  return found;
}

export function keyedAmong(keying: ReadonlyMap<string, Keying>): Keyed[] {
  return [...keying.values()].filter((each) => each.is === "keyed");
}

interface Arriving {
  trigger: BrokerTrigger;
  key: KnownKey;
}

function behind(step: PlanStep, { traceKey, fieldUse, dataflow }: StepType, key: KnownKey): KnownKey {
  if (traceKey) return traceKey(step.options, key), key;
  const use = fieldUse?.(step.options, step);
  if (use?.passesOn === false) key.replace([]);
  else key.set(use?.sets.map((field) => [field]) ?? []);
  return dataflow === "flatMap" || dataflow === "join" ? key.withoutFields() : key;
}

function keyingAt(step: PlanStep, type: StepType, arriving: Arriving[]): Keying | undefined {
  const keyedBy = type.keyedBy?.(step.options);
  if (keyedBy === undefined) return undefined;
  if (keyedBy === "event") return { is: "per event" };
  const partitioned = arriving.filter(({ trigger: { subscription } }) =>
    subscription.sharing === "partitions" && subscription.topicCount === 1
  );
  for (const { trigger, key: known } of partitioned) {
    const key = keyedBy.keys.find(({ source, isPattern }) => !isPattern && known.isHeldBy(source));
    if (!key) continue;
    const id = sha256(JSON.stringify([step.id, typeOf(step), trigger.id, key.source])).slice(0, 12);
    const otherTrigger = arriving.find((each) => each.trigger !== trigger)?.trigger.step.id;
    return { is: "keyed", step, subscription: trigger.id, key, id, otherTrigger };
  }
  return { is: "unkeyed", advice: adviceFor(keyedBy.option, keyedBy.keys, partitioned[0], arriving[0]) };
}

function adviceFor(
  option: string,
  keys: readonly Selection[],
  partitioned: Arriving | undefined,
  any: Arriving,
): string {
  if (!partitioned) {
    return `it keeps state by key, and trigger "${any.trigger.step.id}" does not keep a key's messages in one ` +
      "partition, as only one that reads a single Kafka topic does";
  }
  const { trigger: { step, subscription }, key: { spellings: [spelling] } } = partitioned;
  if (spelling === undefined) {
    return `its records no longer have the message's key. Keep the key in the steps before it, and add it to \`${option}\``;
  }
  const field = subscription.keyField === undefined && keys.find(({ source }) => /^[\w.]+$/.test(source));
  const declaration = field
    ? `, or if ${field.source} is that key, set \`key_field: ${field.source}\` on trigger "${step.id}"`
    : "";
  return `its \`${option}\` lacks the message's key. Add ${spelling} there${declaration}`;
}
