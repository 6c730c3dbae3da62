import { Hono } from "hono";
import { findName } from "../../components/waiting/names.ts";
import { type Grant, LinkSigner } from "../../components/waiting/links.ts";
import type { Server } from "../mod.ts";
import { NotFound } from "../not_found.ts";
import { appliedResponse, decisionIn } from "./decisions.ts";
import { objectBody, valueResponse } from "./http.ts";

/** What an owner's signed link allows: to see one approval, and to decide it in that owner's name. */
export function linkRoutes(server: Server): Hono<{ Variables: { grant: Grant } }> {
  const app = new Hono<{ Variables: { grant: Grant } }>();
  const serviceFor = ({ flow: name }: Grant) => {
    const flow = server.flows.find((flow) => flow.name === name);
    if (!flow) throw new NotFound("the flow of this approval is not being served now; try again later");
    return flow.service;
  };

  app.use("/:token/:action", async (c, next) => {
    const grant = await (await LinkSigner.existing(server.services.store))?.check(c.req.param("token"));
    if (!grant) return c.json({ error: "this link is not valid; check that it was copied whole" }, 401);
    c.set("grant", grant);
    await next();
  });

  app.get("/:token/approval", async (c) => {
    const { grant } = c.var, { id, flow, owner } = grant, service = serviceFor(grant);
    const { items: [approval] } = await service.listApprovals({ ids: [id] });
    if (approval) {
      const state = findName(approval.approvers, owner) ? "counted" : "pending";
      return valueResponse(c, { owner, state, approval: { ...approval, flow } });
    }
    const last = await service.finalDecision(id);
    if (!last) return c.json({ owner, state: "gone" });
    const { status: state, title, by, at, reason } = last;
    return c.json({ owner, state, decision: { title, by, at, reason } });
  });
  app.post("/:token/:verdict{(?:approve|reject)}", async (c) => {
    const { grant } = c.var, body = await objectBody(c, ["version", "reason", "edits"]);
    const decision = decisionIn(body, c.req.param("verdict"), grant.owner);
    const service = serviceFor(grant), version = decision.version ?? grant.version;
    return appliedResponse(c, service, grant.id, await service.decide({ ids: [grant.id] }, { ...decision, version }));
  });
  return app;
}
