// What a flow must make of its events, worked out with plain lists and no notion of time.
import { GUARD } from "./flow_files.ts";
import { type Item, type Part, PARTS } from "./parts/mod.ts";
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
  isHeld?(step: string, item: Item): boolean;
}

/** One record at one step. */
export interface Passage {
  event: Event;
  step: string;
  /** As `lineOf` spells it. */
  line: string;
  outcome: "passed" | "filtered" | "dropped" | "routed" | "rejected" | "held";
  /** The record still belongs to the event that was sent, whose status must therefore cover it. */
  isOfEvent: boolean;
}

export const lineOf = ({ k, n }: { k: string; n: number }) => `${k}=${n}`;
export const nameOf = (step: string, item: { k: string; n: number }) => `${step} ${lineOf(item)}`;

export function itemsOf(event: number, size: number): Item[] {
  return Array.from({ length: size }, (_, i) => ({ k: `${event}${"abc"[i]}`, e: event, g: i >> 1, n: 3 * event + i }));
}

export function admitted(flow: Flow, { items, entry }: Event): Item[] {
  return flow.isGuarded && entry === undefined ? items.filter(GUARD.holds) : items;
}

/** Every arrival of a record at a part. */
export function passagesOf(flow: Flow, events: Event[], interventions: Interventions): Passage[] {
  const passages: Passage[] = [], seen = new Set<string>();
  const left = (["dropped", "routed", "rejected"] as const).map((outcome) => ({
    outcome,
    names: [...interventions[outcome]],
  }));

  const eventStatusOf = (step: string, item: Item): Passage["outcome"] => {
    for (const { outcome, names } of left) {
      const index = names.indexOf(nameOf(step, item));
      if (index >= 0) return names.splice(index, 1), outcome;
    }
    return interventions.isHeld?.(step, item) ? "held" : "passed";
  };

  const follow = (event: Event, parts: Part[], items: Item[], isWhole: boolean, isOfEvent: boolean) => {
    for (const { type: name, id: step, branch } of parts) {
      const type = PARTS[name];

      for (let round = 0; round < (type.rounds ?? 1); round++) {
        items = items.flatMap((item) => {
          const key = `${step} ${item.k}`, isKept = (type.keeps?.(item) ?? true) && !(type.isUnique && seen.has(key));
          const outcome = isKept ? eventStatusOf(step, item) : "filtered";
          passages.push({ event, step, line: lineOf(item), outcome, isOfEvent });
          isWhole &&= outcome !== "held";
          if (outcome !== "passed") return [];
          seen.add(key);
          return { ...item, n: interventions.edits.get(nameOf(step, item)) ?? item.n };
        });
        if (type.needsEvent && !isWhole) return;
        items = type.apply?.(items) ?? items;
      }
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
