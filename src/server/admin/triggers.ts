import { Hono } from "hono";
import { UsageError } from "../../core/errors.ts";
import { isJsonSpace } from "../../core/json_read.ts";
import type { Value } from "../../core/value.ts";
import { decodeAll } from "../../formats/decoder.ts";
import { hasBom, readerOf } from "../../formats/formats.ts";
import type { Server } from "../mod.ts";
import { durationQuery, valueResponse } from "./values.ts";

export function triggerRoutes(server: Server): Hono {
  const app = new Hono();
  app.post("/:flow/:id/fire", async (c) => {
    const flow = server.flow(c.req.param("flow")), trigger = flow.trigger(c.req.param("id"));
    const isCsv = /^text\/csv\b/i.test(c.req.header("Content-Type") ?? "");
    const { id, isRepeat, ending } = await flow.submit(trigger, {
      records: recordsOf(new Uint8Array(await c.req.arrayBuffer()), isCsv ? "csv" : "json"),
      traceparent: c.req.header("traceparent"),
      idempotencyKey: c.req.header("Idempotency-Key") || undefined,
      waitFor: durationQuery(c, "wait"),
    });
    // Most flows have no step that replies, so that none did is no news.
    const ended = await ending?.then((end) => end.is === "filtered" ? { is: "done" } : end);
    return valueResponse(c, { id, repeat: isRepeat || undefined, ending: ended }, 202);
  });
  return app;
}

/** No body at all is one empty record. */
function recordsOf(body: Uint8Array, format: "csv" | "json"): Value[] {
  if (body.every(isJsonSpace)) return [new Map()];
  const origin = { source: "", position: 0, timestamp: 0, file: "the input" };
  const { batch, rejects: [bad] = [] } = decodeAll(
    readerOf(format, { infer: true }),
    body.subarray(hasBom(body) ? 3 : 0),
    origin,
    () => {},
  );
  if (bad) throw new UsageError(`line ${bad.provenance.line} of the input: ${bad.error.message}`);
  if (batch.size === 0) {
    throw new UsageError("the input has no records; give JSON, JSON Lines, or CSV with a header and rows");
  }
  return batch.records();
}
