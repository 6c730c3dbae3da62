// What a flow must make of its events, worked out with plain lists and no notion of time.
import { GUARD } from "./flow_files.ts";
import { type Item, type Part, PARTS } from "./parts.ts";
import type { Flow } from "./scenario.ts";

export interface Event {
  items: Item[];
  /** The part that its trigger feeds, if that is not the first. */
  entry?: string;
}

/** What people and destinations did to single records. Each is named by `nameOf`. */
export interface Interventions {
  dropped: string[];
  /** They went to `errors_to`. */
  routed: string[];
  rejected: string[];
  /** The `n` that an approver gave them. */
  edits: Map<string, number>;
  /** Whether the record can't get past the step for now. */
  isHeld?(step: string, k: string): boolean;
}

/** One record at one step. */
export interface Passage {
  event: Event;
  step: string;
  /** As `lineOf` spells it. */
  line: string;
  fate: "passed" | "dropped" | "routed" | "rejected" | "held";
  /** The record still belongs to the event that was sent, whose status must therefore cover it. */
  isOfEvent: boolean;
}

export const nameOf = (step: string, k: string) => `${step} ${k}`;
export const lineOf = ({ k, n }: { k: string; n: number }) => `${k}=${n}`;

export function itemsOf(event: number, size: number): Item[] {
  return Array.from({ length: size }, (_, i) => ({ k: `${event}${"abc"[i]}`, e: event, g: i >> 1, n: 3 * event + i }));
}

export function admitted(flow: Flow, { items, entry }: Event): Item[] {
  return flow.isGuarded && entry === undefined ? items.filter(GUARD.holds) : items;
}

/** Every arrival of a record at a part. */
export function passagesOf(flow: Flow, events: Event[], interventions: Interventions): Passage[] {
  const passages: Passage[] = [], seen = new Set<string>();
  const left = (["dropped", "routed", "rejected"] as const).map((fate) => ({ fate, names: [...interventions[fate]] }));

  const fateOf = (step: string, k: string): Passage["fate"] => {
    for (const { fate, names } of left) {
      const index = names.indexOf(nameOf(step, k));
      if (index >= 0) return names.splice(index, 1), fate;
    }
    return interventions.isHeld?.(step, k) ? "held" : "passed";
  };

  const follow = (event: Event, parts: Part[], items: Item[], isWhole: boolean, isOfEvent: boolean) => {
    for (const { type: name, id: step, branch } of parts) {
      const type = PARTS[name];
      if (type.needsEvent && !isWhole) return;
      items = items.flatMap((item) => {
        const fate = fateOf(step, item.k), own = nameOf(step, item.k);
        passages.push({ event, step, line: lineOf(item), fate, isOfEvent });
        isWhole &&= fate !== "held";
        if (fate !== "passed" || (type.isUnique && seen.has(own))) return [];
        seen.add(own);
        return { ...item, n: interventions.edits.get(own) ?? item.n };
      });
      items = type.apply?.(items) ?? items;
      isOfEvent &&= !type.gathers && !type.link;
      if (branch) follow(event, branch, items, isWhole, isOfEvent);
    }
  };

  for (const event of events) {
    const start = Math.max(flow.parts.findIndex(({ id }) => id === event.entry), 0);
    follow(event, flow.parts.slice(start), admitted(flow, event), true, true);
  }
  return passages;
}
