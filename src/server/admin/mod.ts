import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { messageOf, SoharaError } from "../../core/errors.ts";
import { MAX_RECORD_BYTES } from "../../core/limits.ts";
import { StoreError } from "../../core/store.ts";
import { Refusal } from "../../core/trigger.ts";
import { fateOf } from "../fate.ts";
import type { Server } from "../mod.ts";
import { NotFound } from "../served_flow.ts";
import { stateRoutes } from "./state.ts";
import { requireToken } from "./token.ts";
import { triggerRoutes } from "./triggers.ts";

/** The admin API. Without a token it is open, which is for commands that call it inside their own process. */
export function adminApp(server: Server, token?: string): Hono {
  const app = new Hono();
  app.get("/admin/health", (c) => c.json({ status: "ok" }));
  if (token !== undefined) app.use(requireToken(token));
  app.use(bodyLimit({
    maxSize: MAX_RECORD_BYTES,
    onError: (c) => c.json({ error: `the body is larger than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB` }, 413),
  }));

  app.get("/admin/status", async (c) => c.json(await server.status()));
  app.post("/admin/:action{pause|resume}", async (c) => {
    await server.setPaused(c.req.param("action") === "pause", c.req.query("flow"));
    return c.json(await server.status());
  });
  app.get("/admin/events/:id", async (c) => c.json(await fateOf(server.flows, c.req.param("id"))));
  app.route("/admin/triggers", triggerRoutes(server));
  app.route("/admin/state", stateRoutes(server.services));

  app.notFound((c) => c.json({ error: `there is no route ${c.req.method} ${c.req.path}` }, 404));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    const body = { error: messageOf(error) };
    if (error instanceof Refusal || error instanceof StoreError) return c.json(body, 503, { "Retry-After": "1" });
    if (error instanceof SoharaError) return c.json(body, error instanceof NotFound ? 404 : 400);
    server.services.log({ level: "error", flow: "", message: `${c.req.method} ${c.req.path} failed: ${body.error}` });
    return c.json(body, 500);
  });
  return app;
}
