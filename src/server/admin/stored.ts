import { type Context, Hono } from "hono";
import type { Selection, StoredRecordService } from "../../service/mod.ts";
import { UsageError } from "../../util/errors.ts";
import { type Page, pageAcross, type Paging } from "../../util/page.ts";
import { NotFound } from "../not_found.ts";
import { appliedResponse, decisionIn } from "./decisions.ts";
import { objectBody, pagingOf, textIn, valueResponse } from "./http.ts";

/** The flows that the routes answer for: those of a server, or the one that a command has opened. */
export interface ServiceDirectory {
  flowNames(): string[];
  /** Throws `NotFound` for an unknown flow. */
  serviceOf(flow: string): StoredRecordService;
}

const LISTS = {
  "/approvals": "listApprovals",
  "/waiting": "listWaiting",
  "/dead-letters": "listDeadLetters",
  "/backlog": "listBacklog",
} as const;

/** Approvals, other waiting records, backlogs and dead letters. */
export function storedRoutes(directory: ServiceDirectory): Hono {
  const app = new Hono();
  const named = (c: Context) => {
    const flow = c.req.query("flow");
    if (!flow) throw new UsageError("name the flow with ?flow=");
    return directory.serviceOf(flow);
  };
  /** Ids are unique across flows, so a route for one record needs no `?flow=`. */
  const find = async (c: Context, hasRecord: (service: StoredRecordService) => Promise<unknown>) => {
    const flow = c.req.query("flow");
    for (const name of flow ? [flow] : directory.flowNames()) {
      if (await hasRecord(directory.serviceOf(name))) return directory.serviceOf(name);
    }
  };

  for (const [path, list] of Object.entries(LISTS)) {
    app.get(path, async (c) => {
      const { flow, decider, signal } = c.req.query(), paging = pagingOf(c);
      const pageOf = async (flow: string, paging: Paging): Promise<Page<object>> => {
        const { items, next } = await directory.serviceOf(flow)[list]({
          ...selectionOf(c),
          ...paging,
          decider,
          signal,
        });
        return { items: items.map((item) => ({ ...item, flow })), next };
      };
      return valueResponse(
        c,
        await (flow ? pageOf(flow, paging) : pageAcross(directory.flowNames().sort(), paging, pageOf)),
      );
    });
  }
  app.get("/decisions", async (c) => {
    const query = { ...selectionOf(c), ...pagingOf(c), decider: c.req.query("decider") };
    return valueResponse(c, await named(c).listDecisions(query));
  });

  app.post("/approvals/:verdict{(?:approve|reject)}", async (c) => {
    return c.json(await named(c).decide(selectionOf(c), await decisionOf(c)));
  });
  app.post("/approvals/:id/:verdict{(?:approve|reject)}", async (c) => {
    const id = c.req.param("id"), decision = await decisionOf(c);
    // One that is already decided is refused with the reason, which is more use than a 404.
    const service = await find(c, (each) => each.has("parked", id)) ?? await find(c, (each) => each.finalDecision(id));
    if (!service) throw new NotFound(`there is no approval "${id}"`);
    return appliedResponse(c, service, id, await service.decide({ ids: [id] }, decision));
  });
  app.post("/signals/:name?", async (c) => {
    const body = await objectBody(c, ["name", "key", "all", "payload"]),
      name = c.req.param("name") ?? textIn(body, "name");
    if (name === undefined) throw new UsageError("name the signal, as in /admin/signals/paid");
    const signal = { key: textIn(body, "key"), isForAll: body.get("all") === true, payload: body.get("payload") };
    return c.json(await named(c).sendSignal({ name, ...signal }));
  });

  for (const [method, end, action] of [["POST", "/retry", "retry"], ["DELETE", "", "drop"]] as const) {
    app.on(
      method,
      `/dead-letters${end}`,
      async (c) => c.json(await named(c).resolveDeadLetters(selectionOf(c), action)),
    );
    app.on(method, `/dead-letters/:id${end}`, async (c) => {
      const id = c.req.param("id")!, service = await find(c, (each) => each.has("dead", id));
      if (!service) throw new NotFound(`there is no dead letter "${id}"`);
      return appliedResponse(c, service, id, await service.resolveDeadLetters({ ids: [id] }, action));
    });
  }

  app.post("/backlog/fail", async (c) => c.json(await named(c).failBacklog(selectionOf(c))));
  app.post("/backlog/:id/fail", async (c) => {
    const id = c.req.param("id"), service = await find(c, (each) => each.has("backlog", id));
    if (!service) throw new NotFound(`no backlog has a record "${id}"`);
    return appliedResponse(c, service, id, await service.failBacklog({ ids: [id] }));
  });
  return app;
}

function selectionOf(c: Context): Selection {
  return { ids: c.req.queries("id"), step: c.req.query("step") };
}

async function decisionOf(c: Context) {
  const body = await objectBody(c, ["by", "version", "reason", "edits"]);
  return decisionIn(body, c.req.param("verdict")!, textIn(body, "by"));
}
