import type { Context } from "hono";
import { UsageError } from "../../core/errors.ts";
import { parseDuration } from "../../core/duration.ts";
import { toJson } from "../../core/json_write.ts";
import { fromPlain } from "../../core/value.ts";

/** Like `c.json`, for data with users' values in it, whose numbers keep their digits. */
export function valueResponse(c: Context, data: unknown, status: 200 | 202 = 200): Response {
  return c.body(toJson(fromPlain(data)), status, { "Content-Type": "application/json" });
}

export function durationQuery(c: Context, name: string): number | undefined {
  const text = c.req.query(name), duration = text === undefined ? undefined : parseDuration(text);
  if (text !== undefined && !duration) throw new UsageError(`${name} must be a duration such as 30s, not "${text}"`);
  return duration;
}
