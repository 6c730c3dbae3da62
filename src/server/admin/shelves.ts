import { type Context, Hono } from "hono";
import type { Category } from "../../contracts/envelope.ts";
import { UsageError } from "../../util/errors.ts";
import type { Page, Paging } from "../../util/page.ts";
import { decide, lastDecision, listApprovals, listDecisions } from "../../stored/service/approvals.ts";
import { failBacklog, listBacklog } from "../../stored/service/backlog.ts";
import { listDeadLetters, resolveDeadLetters } from "../../stored/service/dead_letters.ts";
import { type Desk, type Item, noPage, type Selection } from "../../stored/service/desk.ts";
import { listWaiting, sendSignal, WAITING_CATEGORIES } from "../../stored/service/signals.ts";
import { partsOf } from "../../stored/keys.ts";
import { StoredRecords } from "../../stored/records.ts";
import type { Server } from "../mod.ts";
import { NotFound } from "../not_found.ts";
import type { ServedFlow } from "../served_flow.ts";
import { appliedResponse, decideOne, decisionIn, deskOf } from "./desk.ts";
import { objectBody, pagingOf, textIn, valueResponse } from "./values.ts";

interface Listing {
  among: readonly Category[];
  list(desk: Desk, query: Selection & Paging): Promise<Page<Item>>;
  /** By its type, whether a step may have such records. The others' are not read, however many they are. */
  isAt?(type: string | undefined): boolean;
}

/** Approvals, other waiting records, backlogs and dead letters. */
export function shelfRoutes(server: Server): Hono {
  const app = new Hono();
  const named = (c: Context) => {
    const flow = c.req.query("flow");
    if (!flow) throw new UsageError("name the flow with ?flow=");
    return deskOf(server.flow(flow));
  };

  app.get("/approvals", (c) =>
    listAcross(c, server, {
      among: ["parked"],
      list: (desk, query) => listApprovals(desk, { ...query, decider: c.req.query("decider") }),
      isAt: (type = "approve") => type === "approve",
    }));
  app.get("/waiting", (c) =>
    listAcross(c, server, {
      among: WAITING_CATEGORIES,
      list: (desk, query) => listWaiting(desk, { ...query, signal: c.req.query("signal") }),
      isAt: (type) => type !== "approve",
    }));
  app.get("/dead-letters", (c) => listAcross(c, server, { among: ["dead"], list: listDeadLetters }));
  app.get("/backlog", (c) => listAcross(c, server, { among: ["backlog"], list: listBacklog }));
  app.get("/decisions", async (c) => {
    const query = { ...selectionOf(c), ...pagingOf(c), decider: c.req.query("decider") };
    return valueResponse(c, await listDecisions(named(c), query));
  });

  const decisionOf = async (c: Context) => {
    const body = await objectBody(c, ["by", "version", "reason", "edits"]);
    return decisionIn(body, c.req.param("verdict")!, textIn(body, "by"));
  };
  app.post("/approvals/:verdict{(?:approve|reject)}", async (c) => {
    return c.json(await decide(named(c), selectionOf(c), await decisionOf(c)));
  });
  app.post("/approvals/:id/:verdict{(?:approve|reject)}", async (c) => {
    const id = c.req.param("id"), decision = await decisionOf(c);
    const desk = await holderOf(c, server, "parked") ?? await deskWhere(c, server, (desk) => lastDecision(desk, id));
    if (!desk) throw new NotFound(`there is no approval "${id}"`);
    return await decideOne(c, desk, id, decision);
  });
  app.post("/signals/:name", async (c) => {
    const body = await objectBody(c, ["key", "all", "payload"]);
    const signal = { key: textIn(body, "key"), isForAll: body.get("all") === true, payload: body.get("payload") };
    return c.json(await sendSignal(named(c), { name: c.req.param("name"), ...signal }));
  });

  for (const [method, end, action] of [["POST", "/retry", "retry"], ["DELETE", "", "drop"]] as const) {
    const forMany = async (c: Context) => c.json(await resolveDeadLetters(named(c), selectionOf(c), action));
    app.on(method, `/dead-letters${end}`, forMany);
    app.on(method, `/dead-letters/:id${end}`, async (c) => {
      const id = c.req.param("id")!, desk = await holderOf(c, server, "dead");
      if (!desk) throw new NotFound(`there is no dead letter "${id}"`);
      return appliedResponse(c, desk, id, await resolveDeadLetters(desk, { ids: [id] }, action));
    });
  }

  app.post("/backlog/fail", async (c) => c.json(await failBacklog(named(c), selectionOf(c))));
  app.post("/backlog/:id/fail", async (c) => {
    const id = c.req.param("id"), desk = await holderOf(c, server, "backlog");
    if (!desk) throw new NotFound(`no backlog has a record "${id}"`);
    return appliedResponse(c, desk, id, await failBacklog(desk, { ids: [id] }));
  });
  return app;
}

function selectionOf(c: Context): Selection {
  return { ids: c.req.queries("id"), step: c.req.query("step") };
}

/** The one that the query names, or else all by name. */
function flowsOf(c: Context, server: Server): ServedFlow[] {
  const name = c.req.query("flow");
  return name ? [server.flow(name)] : server.flows.sort((a, b) => a.name < b.name ? -1 : 1);
}

async function deskWhere(
  c: Context,
  server: Server,
  test: (desk: Desk) => Promise<unknown>,
): Promise<Desk | undefined> {
  for (const desk of flowsOf(c, server).map(deskOf)) if (await test(desk)) return desk;
}

/** No two flows give a record the same id. */
function holderOf(c: Context, server: Server, category: Category): Promise<Desk | undefined> {
  const ids = [c.req.param("id")!];
  return deskWhere(
    c,
    server,
    async ({ store, flow }) => (await new StoredRecords(store, flow).find(category, ids)).length,
  );
}

/** A page ends with the id of its last record and, where it may have several flows, with that one's flow in front. */
async function listAcross(c: Context, server: Server, listing: Listing): Promise<Response> {
  const { after, limit } = pagingOf(c), isOfOne = !!c.req.query("flow"), items: (Item & { flow: string })[] = [];
  const [, lastFlow = "", lastId = after] = isOfOne ? [] : /^([^:]*):(.*)$/s.exec(after ?? "") ?? [];
  if (after !== undefined && !(partsOf(lastId!) && (isOfOne || lastFlow))) throw noPage(after);
  const flows = flowsOf(c, server), first = flows.findIndex(({ name }) => encodeURIComponent(name) === lastFlow);
  if (lastFlow && first < 0) throw noPage(after!);
  for (const [index, flow] of flows.slice(Math.max(first, 0)).entries()) {
    const query = { ...selectionOf(c), after: index === 0 ? lastId : undefined };
    for (const part of await partsOfQuery(flow, query, listing)) {
      if (items.length > limit) break;
      const page = await listing.list(deskOf(flow), { ...part, limit: limit + 1 - items.length });
      for (const item of page.items) items.push({ ...item, flow: flow.name });
    }
  }
  const last = items.length > limit ? items[limit - 1] : undefined;
  const next = last && (isOfOne ? last.id : `${encodeURIComponent(last.flow)}:${last.id}`);
  return valueResponse(c, { items: items.slice(0, limit), next });
}

/** The query for each step that is worth reading. */
async function partsOfQuery({ storedRecords, plan }: ServedFlow, query: Selection & Paging, { among, isAt }: Listing) {
  if (query.ids || query.step !== undefined || !isAt) return [query];
  const from = query.after === undefined ? "" : partsOf(query.after)![0];
  const steps = [...new Set((await Promise.all(among.map((category) => storedRecords.steps(category)))).flat())].sort();
  return steps.filter((step) => step >= from && isAt(plan.steps.find(({ id }) => id === step)?.type))
    .map((step) => ({ step, after: step === from ? query.after : undefined }));
}
