import { Hono } from "hono";
import { UsageError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { maskValue, unmask } from "../../data/masking.ts";
import { applyWrites, listState, readState, type StateAddress, type StateWrite } from "../../messaging/shared_state.ts";
import { transact } from "../../store/transaction.ts";
import { NotFound } from "../not_found.ts";
import type { Services } from "../services.ts";
import { durationQuery, jsonBody, LARGEST_PAGE, pagingOf, valueResponse } from "./http.ts";

export function stateRoutes({ store, clock, telemetry: { secrets: { mask } } }: Services): Hono {
  const write = (one: StateWrite) =>
    transact(store, undefined, (transaction) => applyWrites(transaction, store, [one], clock.now()));
  const app = new Hono();

  app.get("/:scope?", async (c) => {
    const { after, limit } = pagingOf(c, LARGEST_PAGE);
    const page = await listState(store, c.req.param("scope"), clock.now(), { after: addressIn(after), limit });
    const entries = page.entries.map(({ scope, key, value, expiresAt }) => {
      return {
        scope,
        key: mask(key),
        value: maskValue(value, mask, key),
        expires_at: expiresAt && new Date(expiresAt),
      };
    });
    return valueResponse(c, { entries, next: page.next && JSON.stringify([page.next.scope, page.next.key]) });
  });
  app.get("/:scope/:key{.+}", async (c) => {
    const { scope, key } = c.req.param(), [entry] = await readState(store, [{ scope, key }], clock.now());
    if (!entry) throw new NotFound(`the scope "${scope}" has no key "${key}"`);
    return valueResponse(c, maskValue(entry.value, mask, key));
  });
  app.put("/:scope/:key{.+}", async (c) => {
    const { scope, key } = c.req.param(), edited = await jsonBody(c);
    const [old] = await readState(store, [{ scope, key }], clock.now());
    const to = old ? unmask(edited, old.value, maskValue(old.value, mask, key)) : edited;
    await write({ scope, key, to, ttl: durationQuery(c, "ttl") });
    return c.body(null, 204);
  });
  app.delete("/:scope/:key{.+}", async (c) => {
    const { scope, key } = c.req.param();
    await write({ scope, key, to: undefined });
    return c.body(null, 204);
  });
  return app;
}

function addressIn(cursor: string | undefined): StateAddress | undefined {
  if (cursor === undefined) return undefined;
  const parts = parseJson(cursor);
  if (Array.isArray(parts) && typeof parts[0] === "string" && typeof parts[1] === "string") {
    return { scope: parts[0], key: parts[1] };
  }
  throw new UsageError("`after` must be the `next` of the page before");
}
