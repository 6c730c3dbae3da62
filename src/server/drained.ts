import { type Clock, sleep } from "../util/clock.ts";
import { FlowKeys } from "../stored/keys.ts";
import type { EventLog } from "./event_log.ts";

const FIRST_WAIT = 5, LONGEST_WAIT = 200;

/**
 * Resolves once the events that the log has now are processed, on whichever node, and none of the trigger's records
 * waits for a retry or in a backlog. Such a record blocks its `order_by` key, which is an entry of the trigger's state.
 */
export async function untilDrained(
  { store, keys }: EventLog,
  trigger: string,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  const { end } = await store.bounds(keys.events), blockedKeys = [...new FlowKeys(keys.flow).state("serve"), trigger];
  const isDrained = async () =>
    (await store.bounds(keys.events)).start >= end && (await store.list(blockedKeys, { limit: 1 })).length === 0;
  for (let wait = FIRST_WAIT; !await isDrained(); wait = Math.min(2 * wait, LONGEST_WAIT)) {
    await sleep(clock, wait, signal);
  }
}
