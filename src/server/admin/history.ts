import { Hono } from "hono";
import type { Run } from "../../api/mod.ts";
import type { Store } from "../../contracts/store.ts";
import { listRuns } from "../../service/history.ts";
import { pagingOf } from "./http.ts";

/** `update` lets a server add what it knows of a run beyond the stored history. */
export function historyRoutes(store: Store, folder: string | undefined, update = (run: Run) => run): Hono {
  return new Hono().get("/history", async (c) => {
    const { flow, id } = c.req.query(), { items, next } = await listRuns(store, { folder, flow, id, ...pagingOf(c) });
    return c.json({ items: items.map((run) => update(run)), next });
  });
}
