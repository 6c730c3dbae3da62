import { EventWriter } from "./event.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Plan } from "../contracts/plan.ts";
import { maskValue } from "../data/masking.ts";
import { isSame } from "./shared_state.ts";
import type { Store } from "../contracts/store.ts";
import { Topic } from "../contracts/topic.ts";
import { type Fields, fromPlain, type Value } from "../data/value.ts";

/** The vars that were changed on a running server. A record is `{key, old, new}`, with `{flow, event}` as metadata. */
export const VAR_CHANGES: Topic = new Topic(["var-changes"], "configuration");

interface VarChange {
  flow: string;
  /** `deleted`: the value that an operator had set is gone. */
  event: "updated" | "deleted";
  key: string;
  old: Value;
  new: Value;
}

/**
 * The changes between two plans, including vars whose defaults use the one that was set. `deleted` names a var that was
 * reset.
 */
export function varChanges(before: Plan, after: Plan, mask: (text: string) => string, deleted?: string): VarChange[] {
  return [...after.vars].flatMap(([key, value]) => {
    const old = before.vars.get(key) ?? null, event = key === deleted ? "deleted" : "updated";
    return isSame(old, value)
      ? []
      : { flow: after.name, event, key, old: maskValue(old, mask, key), new: maskValue(value, mask, key) };
  });
}

/** Fires the `configuration` triggers, if there are any. */
export async function writeVarChanges(
  transaction: Transaction,
  store: Store,
  changes: readonly VarChange[],
  time: number,
) {
  if (changes.length === 0 || (await VAR_CHANGES.groups(store)).length === 0) return;
  const writer = new EventWriter();
  for (const { flow, event, ...record } of changes) {
    writer.add({ time, metadata: fromPlain({ flow, event }) as Fields }, [fromPlain(record)]);
  }
  transaction.append(VAR_CHANGES.log, writer.entries());
}
