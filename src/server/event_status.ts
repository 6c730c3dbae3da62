import { CATEGORIES, type Category, type Stored } from "../contracts/envelope.ts";
import { maskCredentials } from "../data/masking.ts";
import { StoredEvent } from "../messaging/event.ts";
import { dueOf } from "../service/listing.ts";
import { OutcomeLog, splitId } from "../checkpoint/outcome_log.ts";
import type { EventStatus } from "../api/mod.ts";
import type { BrokerFeed } from "./consumer/brokers/feed.ts";
import type { Feed } from "./consumer/feeds.ts";
import { stepsFrom } from "../contracts/plan.ts";
import { localId, triggerOf } from "./keys.ts";
import { NotFound } from "./not_found.ts";
import type { ServedFlow } from "./served_flow.ts";

type Progress = Pick<EventStatus, "state" | "detail" | "records">;

/** Where an event is, or how it ended. If its records differ, the one that most needs attention decides. */
export async function eventStatusOf(flows: readonly ServedFlow[], id: string): Promise<EventStatus> {
  for (const flow of flows.filter(({ name }) => id.startsWith(`${name}:`))) {
    const event = id.slice(flow.name.length + 1),
      trigger = triggerOf(event, flow.plan),
      { store, telemetry } = flow.services;
    const offset = Number(/\d{1,15}$/.exec(event)?.[0]);
    const feed = flow.feeds().find((each) =>
      (each.trigger ?? trigger) === trigger && localId(trigger, each.positionOf(offset)) === event
    );
    const broker = feed ? undefined : flow.brokers.find(({ step }) => step.id === trigger);
    const progress = broker
      ? await inStore(flow, event) ?? await inBroker(flow, broker, event)
      : feed && offset < (await store.bounds(feed.log)).end &&
        (await inLog(flow, feed, event, offset) ?? await inStore(flow, event) ??
          await afterProcessing(flow, feed.trigger ?? "", event, offset));
    if (!progress) continue;
    return { id, flow: flow.name, trigger, ...progress, trace_id: telemetry.traces.rootOf(id)?.traceId };
  }
  throw new NotFound(`there is no event "${id}"; an id reads flow:trigger:position`);
}

async function inLog(flow: ServedFlow, feed: Feed, event: string, offset: number): Promise<Progress | undefined> {
  const ahead = offset - await feed.cursor(), trigger = triggerOf(event, flow.plan);
  const page = ahead >= 0 && await feed.read(offset, 1);
  if (!page || page.offset !== offset) return undefined;
  checkTrigger(flow, event, feed.trigger ?? new StoredEvent(page.entries[0], offset).trigger, offset);
  const { state, detail } = await flow.status();
  const own = flow.services.triggers.list().find((each) => each.flow === flow.name && each.id === trigger);
  // A trigger that is off stops reading its topic, but what it has already submitted is processed.
  const obstacle = state !== "running"
    ? `; the flow is ${state}${detail ? `: ${detail}` : ""}`
    : feed.trigger !== undefined && own && own.state !== "active"
    ? `; its trigger is ${own.state}`
    : "";
  return { state: "accepted", detail: `it is stored, with ${ahead} ahead of it${obstacle}`, records: [] };
}

/** The id of a message in a log ends in its offset. Of any other message, only stored records can tell. */
async function inBroker(
  flow: ServedFlow,
  { step, positions }: BrokerFeed,
  event: string,
): Promise<Progress | undefined> {
  const [start, offset = 0] = splitId(event) ?? [];
  const taken = (await positions.lastEvents()).map((position) => splitId(localId(step.id, position)));
  const last = taken.find((each) => each && each[0] === start)?.[1];
  if (last === undefined) {
    return {
      state: "unknown",
      detail: "nothing of it waits in the store, and the flow has no note of it",
      records: [],
    };
  }
  if (offset <= last) return await afterProcessing(flow, start!, event, offset);
  const detail = `the flow has not read so far; the last message that it took is ${flow.name}:${start}${last}`;
  return { state: "accepted", detail, records: [] };
}

function checkTrigger(flow: ServedFlow, event: string, trigger: string, offset: number): void {
  const { name } = flow;
  if (trigger === triggerOf(event, flow.plan)) return;
  throw new NotFound(`there is no event "${name}:${event}"; the one at that position is ${name}:${trigger}:${offset}`);
}

async function inStore(
  { storedRecords, services: { telemetry } }: ServedFlow,
  event: string,
): Promise<Progress | undefined> {
  const firstPage = async (category: Category) =>
    (await storedRecords.ofEvent(category, event).next()).value as Stored[] ?? [];
  const read = () => Promise.all(CATEGORIES.map(firstPage));
  let pages = await read();
  // A record that moves from one category to another can slip between the reads.
  if (pages.every(({ length }) => length === 0)) pages = await read();
  const [parked, backlog, incomplete, dead] = pages;
  const described = (stored: Stored) => {
    const { id, step, attempts } = stored, error = stored.error?.message ?? stored.backlog?.outage?.message;
    return {
      id,
      step,
      attempts,
      due: dueOf(stored),
      error: error && telemetry.shorten(maskCredentials(error, stored.record, stored.provenance)),
      backlog: stored.backlog && true as const,
    };
  };
  const retrying = parked.filter(({ error }) => error), waiting = parked.filter(({ error }) => !error);
  const records = [dead, retrying, backlog, waiting, incomplete].flat().map(described);
  if (records.length === 0) return undefined;
  const [{ step, due, error }] = records;
  if (dead.length > 0) return { state: "dead", detail: `it failed for good at step "${step}": ${error}`, records };
  if (retrying.length > 0) {
    return {
      state: "retrying",
      detail: `it is tried again at ${due}, as it failed at step "${step}": ${error}`,
      records,
    };
  }
  const detail = backlog.length > 0
    ? `it is in the backlog of step "${step}"${error ? `: ${error}` : ""}`
    : `it waits at step "${step}"${due ? `, at most until ${due}` : ""}`;
  return { state: "waiting", detail, records };
}

/** For an event that has left the log, and has no stored records. */
async function afterProcessing(flow: ServedFlow, feed: string, event: string, offset: number): Promise<Progress> {
  const { store, telemetry } = flow.services, trigger = triggerOf(event, flow.plan);
  const { start, outcomes } = await new OutcomeLog(store, flow.name).recall(feed, event);
  if (start !== undefined) checkTrigger(flow, event, triggerOf(start + offset, flow.plan), offset);
  const stepWhere = (outcome: string) => outcomes.find(({ is }) => is === outcome)?.step;
  const progress = (state: EventStatus["state"], detail: string) => ({ state, detail, records: [] });
  const [dropped, rejected, failed] = ["dropped", "rejected", "failed"].map(stepWhere);
  if (dropped) return progress("dropped", `it failed at step "${dropped}", and an operator dropped its dead letter`);
  if (rejected) return progress("rejected", `step "${rejected}" found it invalid, and its caller was told why`);
  if (failed) return progress("failed", `it failed at step "${failed}", and went to that step's \`errors_to\``);
  if (stepWhere("guarded")) {
    const { when, trigger: traits } = flow.plan.steps.find(({ id }) => id === trigger) ?? {};
    const guard = when && !traits?.condition ? `\`when: ${telemetry.secrets.mask(when.source)}\`` : "a guard";
    return progress("guarded", `${guard} of the trigger "${trigger}" kept it out`);
  }
  if (stepWhere("thinned")) {
    return progress("unknown", `it went through the flow, or was one of many that the trigger "${trigger}" kept out`);
  }
  return start === undefined
    ? progress("unknown", "nothing of it waits in the store, and it is too old for the flow to say how it ended")
    : progress("done", `it has been through the flow${batchingNote(flow, trigger)}`);
}

/** A record that is made of many events belongs to none of them, so it is not followed. */
function batchingNote({ plan }: ServedFlow, trigger: string): string {
  const step = stepsFrom(trigger, plan).find(({ type, options }) =>
    type === "batch" ? options.size ?? options.within : type === "aggregate" && options.window
  );
  return step ? `, as far as step "${step.id}", whose results are of many events and are not followed` : "";
}
