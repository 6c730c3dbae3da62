import { Hono } from "hono";
import { UsageError } from "../../util/errors.ts";
import { pageIn } from "../../util/page.ts";
import { itemOfRun } from "../../service/history.ts";
import { eventStatusOf } from "../event_status.ts";
import type { Server } from "../mod.ts";
import { graphOf } from "../observe/graph.ts";
import { metricsOf } from "../observe/metrics.ts";
import { exposition } from "../observe/prometheus.ts";
import { NotFound } from "../not_found.ts";
import type { Run } from "../../api/mod.ts";
import { historyRoutes } from "./history.ts";
import { pagingOf } from "./http.ts";

/** The routes that tell what the server does and has done. */
export function observingRoutes(server: Server): Hono {
  const { store, folder, telemetry } = server.services, { traces, secrets: { mask } } = telemetry;
  const app = new Hono();

  app.get("/admin/metrics", async (c) => c.json(await metricsOf(server)));
  app.get("/metrics", async (c) => {
    const text = exposition(await metricsOf(server), server.services.triggers.list(), server.functions());
    return c.body(text, 200, { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" });
  });
  app.get("/admin/flows", (c) => c.json({ items: server.flows.map(graphOf) }));

  const withLiveCounts = (run: Run) => {
    const live = server.flows.find(({ name }) => name === run.flow)?.observer.totals.run;
    return live?.id === run.id ? itemOfRun(live) : { ...run, error: run.error && mask(run.error) };
  };
  app.route("/admin", historyRoutes(store, folder, withLiveCounts));
  app.get("/admin/errors", (c) => {
    const { flow, step } = c.req.query();
    const errors = telemetry.errors().filter((error) => fits(error.flow, flow) && fits(error.step, step));
    return c.json(pageIn(errors, pagingOf(c), ({ id }) => id));
  });
  app.get("/admin/events/:id{.+}", async (c) => c.json(await eventStatusOf(server.flows, c.req.param("id"))));

  app.get("/admin/traces", (c) => {
    const { flow, status } = c.req.query();
    const all = traces.list().filter((trace) => fits(trace.status, status) && (!flow || trace.flows.includes(flow)));
    return c.json(pageIn(all, pagingOf(c), ({ trace_id }) => trace_id));
  });
  app.get("/admin/traces/:id{.+}", (c) => {
    const id = c.req.param("id"), trace = traces.find(id);
    if (trace) return c.json(trace);
    throw new NotFound(`there is no trace of "${id}"; this process keeps the latest sampled and failed ones`);
  });

  app.get("/admin/tap/:flow/:step{.+}", (c) => {
    const flow = server.flow(c.req.param("flow")), { id } = flow.step(c.req.param("step"));
    const { side = "out" } = c.req.query();
    if (side !== "in" && side !== "out") throw new UsageError(`side must be in or out, not "${side}"`);
    const headers = { "Content-Type": "text/event-stream", "X-Accel-Buffering": "no" };
    // Nobody would ever close the body of a reply to HEAD.
    return c.req.method === "HEAD" ? c.body(null, 200, headers) : c.body(flow.observer.tap(id, side), 200, headers);
  });
  return app;
}

function fits(value: string | undefined, wanted: string | undefined): boolean {
  return !wanted || value === wanted;
}
