import { fromBytes } from "../core/codec.ts";
import type { Stored } from "../core/envelope.ts";
import { dueOf } from "../desk/desk.ts";
import { Shelves } from "../durable/shelves.ts";
import type { Fate } from "./admin/api.ts";
import { localId } from "./keys.ts";
import { NotFound } from "./not_found.ts";
import type { ServedFlow } from "./served_flow.ts";

/**
 * Only exceptions are stored: an event behind its cursor that left none is done. Of records that fared differently, the
 * one that most needs attention counts. Only recent events are known to have been guarded out.
 */
export async function fateOf(flows: readonly ServedFlow[], id: string): Promise<Fate> {
  for (const flow of flows.filter(({ name }) => id.startsWith(`${name}:`))) {
    const local = id.slice(flow.name.length + 1), { store, observatory } = flow.services;
    const trigger = flow.triggers.find(({ id }) => local.startsWith(`${id}:`))?.id ??
      local.slice(0, local.lastIndexOf(":"));
    const offset = Number(/\d{1,15}$/.exec(local)?.[0]);
    const feed = flow.feeds().find((each) =>
      (each.trigger ?? trigger) === trigger && localId(trigger, each.positionOf(offset)) === local
    );
    if (!feed || !(offset < (await store.bounds(feed.log)).end)) continue;
    const ahead = offset - await feed.cursor();
    const standing = ahead < 0 ? await standingOf(flow, trigger, local) : await inBacklog(flow, trigger, ahead);
    return { id, flow: flow.name, trigger, ...standing, trace_id: observatory.traces.rootOf(id)?.traceId };
  }
  throw new NotFound(`there is no event "${id}"; an id reads flow:trigger:position`);
}

type Standing = Pick<Fate, "state" | "detail" | "records">;

async function inBacklog(flow: ServedFlow, trigger: string, ahead: number): Promise<Standing> {
  const { state, detail } = await flow.status();
  const own = flow.services.triggers.list().find((each) => each.flow === flow.name && each.id === trigger);
  // A trigger that is off stops reading its topic, but what it has already submitted goes through.
  const isHeldByTrigger = own?.state !== "active" && flow.feeds().some((feed) => feed.trigger === trigger);
  const obstacle = state !== "running"
    ? `; the flow is ${state}${detail ? `: ${detail}` : ""}`
    : isHeldByTrigger && own
    ? `; its trigger is ${own.state}`
    : "";
  return { state: "accepted", detail: `it is stored, with ${ahead} ahead of it${obstacle}`, records: [] };
}

async function standingOf(flow: ServedFlow, trigger: string, local: string): Promise<Standing> {
  const { store, observatory } = flow.services, shelves = new Shelves(store, flow.name);
  const [dead, parked] = await Promise.all([shelves.ofEvent("dead", local), shelves.ofEvent("parked", local)]);
  const described = (stored: Stored) => {
    const { id, step, attempts, error } = stored;
    return { id, step, attempts, due: dueOf(stored), error: error && observatory.shorten(error.message) };
  };
  const records = [...dead, ...parked].map(described), failed = records.find(({ error }) => error !== undefined);
  if (failed) {
    const { step, due, error } = failed;
    return dead.length > 0
      ? { state: "dead", detail: `it failed for good at step "${step}": ${error}`, records }
      : { state: "retrying", detail: `it is tried again at ${due}, as it failed at step "${step}": ${error}`, records };
  }
  if (records.length > 0) {
    const [{ step, due }] = records;
    return { state: "waiting", detail: `it waits at step "${step}"${due ? `, at most until ${due}` : ""}`, records };
  }
  if (!await wasGuarded(flow, local)) return { state: "done", detail: "it has been through the flow", records };
  const { when, trigger: traits } = flow.plan.steps.find(({ id }) => id === trigger) ?? {};
  const guard = when && !traits?.condition ? `\`when: ${observatory.secrets.mask(when.source)}\`` : "a guard";
  return { state: "guarded", detail: `${guard} of the trigger "${trigger}" kept it out`, records };
}

async function wasGuarded({ services: { store }, keys }: ServedFlow, local: string): Promise<boolean> {
  for (let next = 0;;) {
    const { offset, entries } = await store.read(keys.guarded, next);
    if (entries.some((entry) => fromBytes<string[]>(entry).includes(local))) return true;
    if (entries.length === 0) return false;
    next = offset + entries.length;
  }
}
