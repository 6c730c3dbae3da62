import type { Stored } from "../core/envelope.ts";
import { Shelves } from "../durable/shelves.ts";
import { fromBytes } from "../durable/stored_form.ts";
import { localId } from "./keys.ts";
import { NotFound, type ServedFlow } from "./served_flow.ts";

/** What became of an event. Of records that fared differently, the one that most needs attention counts. */
export interface Fate {
  id: string;
  flow: string;
  trigger: string;
  /**
   * - `accepted`: it is stored, and its flow has not got to it.
   * - `guarded`: a guard of its trigger kept a record of it out. That is known for recent events; older ones read as `done`.
   * - `waiting`: a record is parked at a step. `retrying`: one failed, and waits for its next try.
   */
  state: "accepted" | "guarded" | "waiting" | "retrying" | "dead" | "done";
  /** Its records that are parked or dead. */
  records: (Pick<Stored, "id" | "step" | "attempts" | "wakeAt"> & { error?: string })[];
}

/** Only exceptions are stored: an event behind its cursor that left none is done. */
export async function fateOf(flows: readonly ServedFlow[], id: string): Promise<Fate> {
  for (const flow of flows.filter(({ name }) => id.startsWith(`${name}:`))) {
    const local = id.slice(flow.name.length + 1), { store } = flow.services;
    const trigger = flow.triggers.find(({ id }) => local.startsWith(`${id}:`))?.id ??
      local.slice(0, local.lastIndexOf(":"));
    const offset = Number(/\d{1,15}$/.exec(local)?.[0]);
    const feed = flow.feeds().find((each) =>
      (each.trigger ?? trigger) === trigger && localId(trigger, each.positionOf(offset)) === local
    );
    if (!feed || !(offset < (await store.bounds(feed.log)).end)) continue;
    const facts = { id, flow: flow.name, trigger };
    if (offset >= await feed.cursor()) return { ...facts, state: "accepted", records: [] };

    const shelves = new Shelves(store, flow.name);
    const [dead, parked] = await Promise.all([shelves.ofEvent("dead", local), shelves.ofEvent("parked", local)]);
    const records = [...dead, ...parked].map(({ id, step, attempts, wakeAt, error }) => {
      return { id, step, attempts, wakeAt, error: error?.message };
    });
    if (dead.length > 0) return { ...facts, state: "dead", records };
    if (parked.length > 0) {
      return {
        ...facts,
        state: parked.some(({ error }) => error) ? "retrying" : "waiting",
        records,
      };
    }
    return { ...facts, state: await wasGuarded(flow, local) ? "guarded" : "done", records };
  }
  throw new NotFound(`there is no event "${id}"; an id reads flow:trigger:position`);
}

async function wasGuarded({ services: { store }, keys }: ServedFlow, local: string): Promise<boolean> {
  for (let next = 0;;) {
    const { offset, entries } = await store.read(keys.guarded, next);
    if (entries.some((entry) => fromBytes<string[]>(entry).includes(local))) return true;
    if (entries.length === 0) return false;
    next = offset + entries.length;
  }
}
