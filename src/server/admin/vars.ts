import { type Context, Hono } from "hono";
import { UsageError } from "../../util/errors.ts";
import { maskValue, unmask } from "../../data/masking.ts";
import type { Server } from "../mod.ts";
import { notFound } from "../not_found.ts";
import type { ServedFlow } from "../served_flow.ts";
import { jsonBody, valueResponse } from "./http.ts";

export function varRoutes(server: Server): Hono {
  const app = new Hono();
  const named = (c: Context) => {
    const flow = server.flow(c.req.param("flow")!), key = c.req.param("key")!, { vars } = flow.plan;
    return vars.has(key) ? { flow, key } : notFound(`the flow "${flow.name}"`, "var", key, vars.keys());
  };

  app.get("/:flow?", (c) => {
    const name = c.req.param("flow"), flows = name === undefined ? server.flows : [server.flow(name)];
    return valueResponse(c, {
      items: flows.flatMap((flow) => [...flow.plan.vars.keys()].map((key) => varOf(flow, key))),
    });
  });
  app.get("/:flow/:key", (c) => {
    const { flow, key } = named(c);
    return valueResponse(c, varOf(flow, key).value);
  });
  app.put("/:flow/:key", async (c) => {
    const { flow, key } = named(c), value = await jsonBody(c);
    if (value === null) throw new UsageError("a var can't be set to null; DELETE gives it its first value back");
    await server.controlPlane.setVar(flow.name, key, unmask(value, flow.plan.vars.get(key)!, varOf(flow, key).value));
    return valueResponse(c, varOf(flow, key));
  });
  app.delete("/:flow/:key", async (c) => {
    const name = c.req.param("flow"), key = c.req.param("key"), flow = server.flow(name);
    // One that an edit has removed from the file can still be forgotten.
    if (!flow.controls.vars.has(key)) named(c);
    await server.controlPlane.setVar(name, key, undefined);
    return valueResponse(c, varOf(flow, key));
  });
  return app;
}

function varOf({ name: flow, plan, controls, services }: ServedFlow, key: string) {
  const value = maskValue(plan.vars.get(key) ?? null, services.telemetry.secrets.mask, key);
  return { flow, key, value, changed: controls.vars.has(key) };
}
