import { type Keying, keyingOf } from "../../checkpoint/partitions/keying.ts";
import type { BrokerSubscription } from "../../contracts/broker.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import { type Spread, tablesOf } from "./assignment.ts";

/** Whether several nodes can run a flow at once. */
export interface Spreading {
  /** The first step that lets only one run it. `advice` says why, and what would change that. */
  obstacle?: { step: string; advice: string };
  keying: Map<string, Keying>;
}

/** Whether several nodes may read it at once. Messages that any of them may get can't be kept in order. */
export function isShared({ sharing, orderBy }: BrokerSubscription): boolean {
  return sharing === "partitions" || (sharing === "messages" && !orderBy);
}

/** `spreads` and `brokers` are those of the flow's triggers. */
export async function spreadingOf(
  plan: Plan,
  registry: Registry,
  spreads: Iterable<Spread>,
  brokers: readonly { subscription: BrokerSubscription }[],
): Promise<Spreading> {
  const tables = tablesOf(plan), keying = await keyingOf(plan, registry);
  const losesOrder = [...spreads].includes("offset") ||
    brokers.some(({ subscription }) => subscription.sharing === "messages" && isShared(subscription));
  const adviceFor = async (step: PlanStep) => {
    if (step.state) return "its `state` is one for all records. Count by key with `aggregate`, or use shared state";
    if (step.idempotencyKey) {
      return "its `idempotency_key` is remembered for all records. Use a `dedup` by the message's key";
    }
    // An event that goes through in parts leaves state in the steps between checkpoints.
    if (step.trigger?.namesRecords) return `its files go through in parts. ${APART}`;
    if (step.trigger || (step.kind === "source" && tables.has(step.id))) return undefined;
    const { isStateless, needsOrder } = await registry.get(step.kind, step.type)!.load(), keyed = keying.get(step.id);
    if (losesOrder && needsOrder?.(step.options)) {
      return "its last write to a key wins, and nodes would take the events out of order. Give the trigger an `order_by`";
    }
    if (typeof isStateless === "function" ? isStateless(step.options, plan) : isStateless) return undefined;
    if (keyed?.is === "unkeyed") return keyed.advice;
    if (keyed?.is === "keyed" && keyed.otherTrigger) {
      return `it also gets the messages of trigger "${keyed.otherTrigger}", whose partitions may be on other nodes. ` +
        "Write both to one topic first";
    }
    return keyed ? undefined : `it may keep something from one event to the next, and not by a message's key. ${APART}`;
  };
  for (const step of plan.steps) {
    const advice = await adviceFor(step);
    if (advice) return { obstacle: { step: step.id, advice }, keying };
  }
  return { keying };
}

const APART = "Move it to a flow of its own";
