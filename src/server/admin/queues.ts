import { Hono } from "hono";
import { StoredEvent } from "../../messaging/event.ts";
import type { Template } from "../../contracts/options.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import { maskValue } from "../../data/masking.ts";
import { Topic } from "../../contracts/topic.ts";
import { invalidCursor } from "../../util/page.ts";
import { EventReader } from "../../formats/json/events.ts";
import { traceOf } from "../../messaging/trace_context.ts";
import type { Server } from "../mod.ts";
import type { Queue } from "../../api/mod.ts";
import { pagingOf, valueResponse } from "./http.ts";
import { recordsBody } from "./records_body.ts";

export function queueRoutes(server: Server): Hono {
  const { store, telemetry: { secrets: { mask } } } = server.services, app = new Hono();
  const queueOf = async (name: string): Promise<Queue> => {
    const topic = Topic.named(name), groups = await topic.groups(store), { start, end } = await store.bounds(topic.log);
    const backlogs = groups.map(({ name, offset }) => ({ name: mask(name), backlog: end - Math.max(offset, start) }));
    return { topic: mask(name), depth: end - start, groups: backlogs };
  };

  app.get("/", async (c) => {
    const topics = new Set(server.flows.flatMap(({ plan }) => plan.steps.flatMap(topicsOf)));
    return c.json({ items: await Promise.all([...topics].sort().map(queueOf)) });
  });
  app.get("/:topic{.+}", async (c) => {
    const name = c.req.param("topic"), { after = "0", limit } = pagingOf(c), { log } = Topic.named(name);
    if (!/^\d{1,15}$/.test(after)) throw invalidCursor(after);
    const { offset, entries } = await store.read(log, Number(after), limit), end = offset + entries.length;
    const items = entries.map((entry, index) => {
      const event = new StoredEvent(entry, offset + index), { batch } = new EventReader(name).read([event]);
      return { offset: event.position, time: new Date(event.time), records: maskValue(batch.records(), mask) };
    });
    const next = end < (await store.bounds(log)).end ? String(end) : undefined;
    return valueResponse(c, { ...await queueOf(name), items, next });
  });
  app.post("/:topic{.+}", async (c) => {
    const topic = c.req.param("topic"), records = await recordsBody(c);
    await server.services.topics.send(topic, records, { trace: traceOf(c.req.header()) });
    return c.json({ topic: mask(topic), count: records.length }, 202);
  });
  return app;
}

/** A sink's topic is a template, which may depend on the record. */
function topicsOf({ type, options: { topic } }: PlanStep): string[] {
  if (type !== "queue") return [];
  const parts = typeof topic === "string" ? [topic] : (topic as Template).parts;
  return parts.every((part) => typeof part === "string") ? [parts.join("")] : [];
}
