import { fromBytes, toBytes } from "../data/codec.ts";
import type { EventOutcome } from "../contracts/envelope.ts";
import type { PendingWrite } from "../contracts/transaction.ts";
import type { Key, Store } from "../contracts/store.ts";
import { FlowKeys } from "../stored/keys.ts";

const ENTRIES_KEPT = 5000, ENTRIES_PER_READ = 100;
/** A feed's trigger is noted again after so many entries, or the last note of it would be trimmed. */
const NOTED_AGAIN_AFTER = 1000;

/** Event ids by their start. Each list has the numbers that end them, each as its distance from the one before. */
type PackedIds = [start: string, steps: number[]][];

/** One checkpoint's notes, as JSON. Release 0.1.0 wrote a plain list of the ids of guarded events. */
interface Entry {
  /** By feed: the events from which on its events came by another trigger. */
  taken: [feed: string, ids: PackedIds][];
  outcomes: [is: EventOutcome["is"], step: string, ids: PackedIds][];
}

/** What is known of an event that its flow has taken. */
export interface EventHistory {
  /** The start of its id, which names its trigger. It is absent if the notes do not reach back that far. */
  start?: string;
  outcomes: Omit<EventOutcome, "event">[];
}

/**
 * Remembers which trigger a served flow's recent events came by, and those that did not simply go through. A flow whose
 * events all come by one trigger and all go through writes nothing here.
 */
export class OutcomeLog {
  readonly #log: Key;
  /** By feed: what the last event that was taken says of the next. */
  readonly #last = new Map<string, { trigger: string; next: number; entries: number }>();
  readonly #taken = new Map<string, string[]>();

  constructor(readonly store: Store, flow: string) {
    this.#log = new FlowKeys(flow).outcomes;
  }

  /** The next checkpoint takes a feed's events from an offset on. `triggers` has the trigger of each. */
  take(feed: string, from: number, triggers: readonly string[], idAt: (offset: number) => string): void {
    const known = this.#last.get(feed), goesOn = known?.next === from && known.entries < NOTED_AGAIN_AFTER;
    const last = goesOn ? known : { trigger: "", next: from, entries: 0 };
    this.#last.set(feed, last);
    for (const trigger of triggers) {
      if (trigger !== last.trigger) this.#taken.getOrInsert(feed, []).push(idAt(last.next));
      last.trigger = trigger;
      last.next++;
    }
  }

  /** The next checkpoint takes a broker's messages from this one on. Each start of an id counts as a feed. */
  takeFrom(event: string): void {
    const [feed] = splitId(event) ?? [], known = this.#last.get(feed!);
    if (feed === undefined || (known && known.entries < NOTED_AGAIN_AFTER)) return;
    this.#last.set(feed, { trigger: feed, next: 0, entries: 0 });
    this.#taken.set(feed, [event]);
  }

  /** What the next checkpoint adds, if anything. */
  entryFor(outcomes: readonly EventOutcome[]): PendingWrite | undefined {
    if (outcomes.length + this.#taken.size === 0) return undefined;
    const alike = Map.groupBy(outcomes, ({ is, step }) => `${is} ${step}`).values();
    const entry = toBytes(
      {
        taken: Array.from(this.#taken, ([feed, ids]) => [feed, packed(ids)]),
        outcomes: Array.from(alike, (all) => [all[0].is, all[0].step, packed(all.map(({ event }) => event))]),
      } satisfies Entry,
    );
    this.#taken.clear();
    for (const last of this.#last.values()) last.entries++;
    return {
      write: async (transaction) => {
        transaction.append(this.#log, [entry]);
        transaction.trim(this.#log, (await this.store.bounds(this.#log)).end - ENTRIES_KEPT);
      },
    };
  }

  /** Reads from the newest entry back to the one that tells of the event's arrival. */
  async recall(feed: string, event: string): Promise<EventHistory> {
    const [start, offset] = splitId(event)!, outcomes: EventHistory["outcomes"] = [];
    let nearest: { start: string; offset: number } | undefined;
    for await (const entries of this.#pagesFromEnd()) {
      // Nodes that share a flow commit out of order, so one more page is read after the first find.
      const isLast = nearest !== undefined;
      for (const entry of entries) {
        if (Array.isArray(entry)) {
          if (entry.includes(event)) outcomes.push({ is: "guarded", step: start.slice(0, -1) });
          continue;
        }
        for (const [is, step, ids] of entry.outcomes) {
          const own = unpacked(ids).filter((id) => id.start === start).map(({ offset }) => offset);
          const isBetween = (last: number, at: number) => at % 2 === 1 && own[at - 1] <= offset && offset <= last;
          if (is === "thinned" ? own.some(isBetween) : own.includes(offset)) outcomes.push({ is, step });
        }
        for (const id of entry.taken.flatMap(([name, ids]) => name === feed ? unpacked(ids) : [])) {
          if (id.offset <= offset && id.offset > (nearest?.offset ?? -1)) nearest = id;
        }
      }
      if (isLast) break;
    }
    return { start: nearest?.start, outcomes };
  }

  async *#pagesFromEnd(): AsyncGenerator<(Entry | string[])[]> {
    const { start, end } = await this.store.bounds(this.#log);
    for (let until = end; until > start; until -= ENTRIES_PER_READ) {
      const page: (Entry | string[])[] = [];
      for (let next = Math.max(until - ENTRIES_PER_READ, start); next < until;) {
        const { offset, entries } = await this.store.read(this.#log, next, until - next);
        if (entries.length === 0) break;
        for (const entry of entries) page.push(fromBytes(entry));
        next = offset + entries.length;
      }
      yield page;
    }
  }
}

/** The start of an event's id, and the offset that ends it. */
export function splitId(id: string): [start: string, offset: number] | undefined {
  const match = /^([^:].*[:@-])(0|[1-9]\d{0,14})$/s.exec(id);
  return match ? [match[1], Number(match[2])] : undefined;
}

/** Events that no trigger fired can't be asked for, and are left out. */
function packed(ids: readonly string[]): PackedIds {
  const byStart = Map.groupBy(ids.map(splitId).filter((id) => id !== undefined), ([start]) => start);
  return Array.from(byStart, ([start, all]) => [start, all.map(([, offset], at) => offset - (all[at - 1]?.[1] ?? 0))]);
}

function unpacked(ids: PackedIds): { start: string; offset: number }[] {
  return ids.flatMap(([start, steps]) => {
    let offset = 0;
    return steps.map((step) => ({ start, offset: offset += step }));
  });
}
