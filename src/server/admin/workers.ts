import { Hono } from "hono";
import type { TriggerType } from "../../contracts/trigger.ts";
import { objectSchema } from "../../flow/option_schema.ts";
import type { Server } from "../mod.ts";
import type * as Api from "../../api/mod.ts";

/** Workers, and the types of trigger that they provide. */
export function workerRoutes(server: Server): Hono {
  const { triggers: { workers }, types } = server.services, app = new Hono();
  app.get("/trigger-types", (c) => c.json({ items: [...types.builtIn.map(described), ...types.offers.list()] }));
  app.get("/workers", (c) => c.json({ items: workers.list() }));
  app.on(["POST", "DELETE"], "/workers/:name", async (c) => {
    const name = c.req.param("name");
    await server.controlPlane.switchWorker(name, c.req.method === "POST");
    return c.json(workers.list().find((worker) => worker.name === name));
  });
  return app;
}

function described({ type, worker, summary, details, example, options, payload, reply }: TriggerType): Api.TriggerType {
  return {
    type,
    worker: worker?.name ?? "",
    summary,
    details,
    example,
    options: objectSchema(options),
    payload,
    reply,
  };
}
