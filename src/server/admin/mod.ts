import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { routePath } from "hono/route";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { StoreError } from "../../contracts/store.ts";
import { Refusal } from "../../contracts/trigger.ts";
import { pageResponse } from "../../dashboard/mod.ts";
import { WORKER_PATH } from "../../protocol/mod.ts";
import type { Server } from "../mod.ts";
import { NotFound } from "../not_found.ts";
import { functionRoutes } from "./functions.ts";
import { hasToken, ownSiteOnly, privateReplies, requireToken } from "./guards.ts";
import { linkRoutes } from "./links.ts";
import { observingRoutes } from "./observing.ts";
import { queueRoutes } from "./queues.ts";
import { storedRoutes } from "./stored.ts";
import { stateRoutes } from "./state.ts";
import { triggerRoutes } from "./triggers.ts";
import { varRoutes } from "./vars.ts";
import { workerSocket } from "./worker_socket.ts";
import { workerRoutes } from "./workers.ts";

/** The admin API. Without a token it is open, which is for commands that call it inside their own process. */
export function adminApp(server: Server, token?: string, workerToken?: string): Hono {
  const { services } = server, app = new Hono();
  // The reply to an upgrade must reach Deno as it was made, so no middleware comes before this.
  app.get(WORKER_PATH, workerSocket(services, workerToken));
  app.use(privateReplies);
  app.get("/admin/health", (c) => c.json({ status: "ok" }));
  app.use("/approve/*", ownSiteOnly(services));
  app.route("/approve", linkRoutes(server));
  // A browser's navigation carries no token. It gets the page all the same, which then asks for one.
  const dashboard = (c: Context) => pageResponse(token === undefined || hasToken(c, token) ? 200 : 401);
  app.on("GET", ["/admin/ui", "/admin/ui/"], dashboard);
  app.get("/approve/:token", () => pageResponse(200));
  if (token !== undefined) app.use(requireToken(token));
  app.use(ownSiteOnly(services));

  app.get("/admin/status", async (c) => c.json(await server.status()));
  app.post("/admin/:action{(?:pause|resume)}", async (c) => {
    await server.controlPlane.setPaused(c.req.param("action") === "pause", c.req.query("flow"));
    return c.json(await server.status());
  });
  app.route("/", observingRoutes(server));
  app.route("/admin", workerRoutes(server));
  app.route(
    "/admin",
    storedRoutes({
      flowNames: () => server.flows.map(({ name }) => name),
      serviceOf: (flow) => server.flow(flow).service,
    }),
  );
  app.route("/admin/triggers", triggerRoutes(server));
  app.route("/admin/state", stateRoutes(services));
  app.route("/admin/queues", queueRoutes(server));
  app.route("/admin/functions", functionRoutes(server));
  app.route("/admin/vars", varRoutes(server));

  app.notFound((c) => c.json({ error: `there is no route ${c.req.method} ${c.req.path}` }, 404));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    const body = { error: services.telemetry.secrets.mask(messageOf(error)) };
    if (error instanceof Refusal || error instanceof StoreError) return c.json(body, 503, { "Retry-After": "1" });
    if (error instanceof SoharaError) return c.json(body, error instanceof NotFound ? 404 : 400);
    // The path of a signed link is a credential.
    services.log({ level: "error", flow: "", message: `${c.req.method} ${routePath(c)} failed: ${body.error}` });
    return c.json(body, 500);
  });
  return app;
}
