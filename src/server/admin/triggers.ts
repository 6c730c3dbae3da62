import { Hono } from "hono";
import { UsageError } from "../../util/errors.ts";
import { maskValue } from "../../data/masking.ts";
import { Refusal } from "../../contracts/trigger.ts";
import { toPlain } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";
import type { Server } from "../mod.ts";
import { refuseReadingBack } from "./declarations.ts";
import { durationQuery, objectBody, textIn, valueResponse } from "./http.ts";
import { recordsBody } from "./records_body.ts";

export function triggerRoutes(server: Server): Hono {
  const { registry, telemetry: { secrets } } = server.services, app = new Hono();
  const statusOf = (flow: string, id: string) => {
    const status = server.triggers().find((each) => each.flow === flow && each.id === id);
    if (status) return status;
    throw new Refusal("stopping", "the change is stored, but the flow was stopped before it took effect");
  };

  app.get("/", (c) => {
    const name = c.req.query("flow"), flow = name && server.flow(name);
    const items = c.req.query("removed") === "true"
      ? server.flows.flatMap((each) => each.triggerSet.listRemoved())
      : server.triggers();
    return c.json({ items: items.filter((each) => !flow || each.flow === flow.name) });
  });
  app.post("/", async (c) => {
    const declaration = await objectBody(c), flow = textIn(declaration, "flow"), type = textIn(declaration, "type");
    if (!flow || !type) throw new UsageError('a trigger needs a "flow" and a "type"');
    const id = textIn(declaration, "id") ?? type, isKnown = registry.triggerNames().includes(type);
    declaration.delete("flow");
    refuseReadingBack(declaration, isKnown ? await registry.loadTrigger(type) : undefined);
    await server.controlPlane.declareTrigger(flow, toPlain(declaration) as object);
    return c.json(statusOf(flow, id), 201);
  });
  app.delete("/:flow/:id", async (c) => {
    await server.controlPlane.switchTrigger(c.req.param("flow"), c.req.param("id"), "removed");
    return c.body(null, 204);
  });
  app.post("/:flow/:id/:to{(?:enable|disable)}", async (c) => {
    const { flow, id, to } = c.req.param();
    await server.controlPlane.switchTrigger(flow, id, to === "enable" ? "enabled" : "disabled");
    return c.json(statusOf(flow, id));
  });
  app.post("/:flow/:id/fire", async (c) => {
    const flow = server.flow(c.req.param("flow")), trigger = flow.trigger(c.req.param("id"));
    const { id, isRepeat, ending } = await flow.submit(trigger, {
      records: await recordsBody(c),
      traceparent: c.req.header("traceparent"),
      tracestate: c.req.header("tracestate"),
      idempotencyKey: c.req.header("Idempotency-Key") || undefined,
      waitFor: durationQuery(c, "wait"),
    });
    // Most flows have no step that replies, so an event without a reply counts as done.
    const ended = await ending?.then((end) => end?.is === "filtered" ? { is: "done" } : end);
    return valueResponse(c, {
      id,
      repeat: isRepeat || undefined,
      ending: ended && maskValue(wrapperOf(ended), secrets.mask),
    }, 202);
  });
  return app;
}
