import { type Context, Hono } from "hono";
import type { Invocation } from "../../contracts/functions.ts";
import { parseJson } from "../../data/json_read.ts";
import { toJsonBytes } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { RecordError, UsageError } from "../../util/errors.ts";
import type { Server } from "../mod.ts";
import { notFound } from "../not_found.ts";
import type { Services } from "../services.ts";
import { durationQuery, jsonBody, objectBody, valueResponse } from "./http.ts";

/** Lists functions, and calls them for people and for runs. */
export function functionRoutes(server: Server): Hono {
  const { services } = server, { functions, telemetry: { secrets: { mask } } } = services, app = new Hono();
  app.get("/", (c) => c.json({ items: server.functions() }));

  app.post("/:name/call", async (c) => {
    const name = c.req.param("name"), input = await jsonBody(c, "{}");
    if (!functions.has(name)) notFound("the server", "function", name, functions.available);
    const [result] = await resultsOf(c, services, [invocationOf(input, crypto.randomUUID())]);
    const isFailure = result instanceof RecordError;
    return valueResponse(c, isFailure ? { error: mask(result.message), retry: result.class !== "data" } : { result });
  });

  app.post("/:name/calls", async (c) => {
    const body = await objectBody(c, ["records", "keys"]), records = body.get("records"), keys = body.get("keys");
    if (!Array.isArray(records) || !Array.isArray(keys) || records.some((_, at) => typeof keys[at] !== "string")) {
      throw new UsageError('the body needs a list of "records", and in "keys" a text for each');
    }
    const invocations = records.map((input, at) => invocationOf(input, keys[at] as string));
    const results = await resultsOf(c, services, invocations);
    const failures = results.flatMap((result, index) =>
      result instanceof RecordError
        ? { index, message: mask(result.message), class: result.class, final: result.isFinal }
        : []
    );
    return valueResponse(c, { results: results.map((each) => each instanceof RecordError ? null : each), failures });
  });
  return app;
}

function invocationOf(input: Value, key: string): Invocation {
  return { input: toJsonBytes(input), key, cause: {} };
}

/** Makes one try for each, and gives up if the client leaves. */
async function resultsOf(c: Context, services: Services, invocations: Invocation[]): Promise<(Value | RecordError)[]> {
  const { functions, clock, store, log } = services, { signal } = c.req.raw, name = c.req.param("name")!;
  const env = new Map<string, string>();
  const fn = await functions.open(name, {
    signal,
    log: (level, message) => log({ level, flow: "", step: name, message }),
    scope: { vars: new Map(), env, clock },
    plan: { env },
    step: { timeout: durationQuery(c, "timeout") },
    host: { clock },
    store: { open: () => Promise.resolve(store) },
  });
  let failure = new RecordError("the call was given up", { class: "io" });
  try {
    for (const part of fn.takesBatches ? [invocations] : invocations.map((each) => [each])) {
      await fn.call(part, { signal });
    }
  } catch (error) {
    if (error instanceof RecordError) failure = error;
    else if (!signal.aborted) throw error;
  } finally {
    await fn.close?.();
  }
  return invocations.map(({ result = failure }) => result instanceof RecordError ? result : parseJson(result));
}
