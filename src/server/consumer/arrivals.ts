import type { Piece } from "../../contracts/source.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Provenance } from "../../data/lineage.ts";
import { EventReader } from "../../formats/json/events.ts";
import type { Cause, StoredEvent } from "../../messaging/event.ts";
import { PARTITIONS } from "./assignment.ts";
import type { Origin, TriggerInput } from "./trigger_input.ts";

/** Neighbouring events of one trigger, from a log or from a broker. Nothing is made for a single one until it is asked for. */
export interface Arrivals {
  trigger: string;
  size: number;
  /** `share` is how much of the event this node takes, where that may be less than all. */
  eventAt(index: number): Cause & { position: Provenance["position"]; time: number; share?: number };
  /** The records of the events from `start` up to `end`. */
  read(start: number, end: number): Awaitable<Piece>;
}

/** `inputOf` gives nothing for a trigger that has been removed. */
export function arrivalsInLog(
  events: StoredEvent[],
  origin: Origin,
  inputOf: (trigger: string) => TriggerInput | undefined,
): Arrivals[] {
  const { keysIn } = origin;
  return (origin.trigger === undefined ? groupByTrigger(events) : [[origin.trigger, events] as const])
    .map(([trigger, run]) => ({
      trigger,
      size: run.length,
      eventAt(index) {
        const event = run[index], { position, time, hops, trace } = event;
        // Where records go by their keys, those of one event may lie in any partitions.
        return {
          position,
          time,
          hops,
          trace,
          share: keysIn && event.hasSeveral ? keysIn.size / PARTITIONS : undefined,
        };
      },
      read(start, end) {
        const part = run.slice(start, end);
        return inputOf(trigger)?.read(part, origin) ?? new EventReader(trigger).read(part);
      },
    }));
}

function groupByTrigger(events: StoredEvent[]): [trigger: string, events: StoredEvent[]][] {
  const runs: [string, StoredEvent[]][] = [];
  for (const event of events) {
    const { trigger } = event, last = runs.at(-1);
    if (last?.[0] === trigger) last[1].push(event);
    else runs.push([trigger, [event]]);
  }
  return runs;
}
