import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { ByteWriter } from "../../bytes/bytes.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { UsageError } from "../../util/errors.ts";
import { parseDuration } from "../../util/duration.ts";
import { parseJson } from "../../data/json_read.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Fields, Value } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import { DEFAULT_LIMIT } from "../../util/page.ts";

export const LARGEST_PAGE = 1000;

/** Like `c.json`, for data with users' values in it, whose numbers keep their digits. */
export function valueResponse(c: Context, data: unknown, status: 200 | 202 = 200): Response {
  return c.body(wrapperToJson(data), status, { "Content-Type": "application/json" });
}

export function pagingOf(c: Context, usual = DEFAULT_LIMIT): { after?: string; limit: number } {
  const { after, limit = String(usual) } = c.req.query();
  if (!/^[1-9]\d*$/.test(limit)) throw new UsageError(`limit must be a whole number from 1 up, not "${limit}"`);
  return { after: after || undefined, limit: Math.min(Number(limit), LARGEST_PAGE) };
}

export function durationQuery(c: Context, name: string): number | undefined {
  const text = c.req.query(name), duration = text === undefined ? undefined : parseDuration(text);
  if (text !== undefined && !duration) throw new UsageError(`${name} must be a duration such as 30s, not "${text}"`);
  return duration;
}

/** Hono's own limit copies the request, at which Deno prints a warning into the log. */
export async function bodyOf(c: Context): Promise<Uint8Array> {
  const out = new ByteWriter();
  const check = (size: number) => {
    const error = `the body is larger than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB`;
    if (size > MAX_RECORD_BYTES) throw new HTTPException(413, { res: c.json({ error }, 413) });
  };
  check(Number(c.req.header("Content-Length")));
  for await (const chunk of c.req.raw.body ?? []) {
    check(out.at + chunk.length);
    out.append(chunk);
  }
  return out.written();
}

export async function jsonBody(c: Context, ifEmpty = ""): Promise<Value> {
  return parseJson(new TextDecoder().decode(await bodyOf(c)).trim() || ifEmpty);
}

/** No body at all is an empty object. With `keys`, it may have no others. */
export async function objectBody(c: Context, keys?: readonly string[]): Promise<Fields> {
  const body = await jsonBody(c, "{}");
  if (!(body instanceof Map)) throw new UsageError("the body must be a JSON object");
  const unknown = keys && body.keys().find((key) => !keys.includes(key));
  if (unknown === undefined) return body;
  throw new UsageError(`the body may have ${keys!.join(", ")}, but not "${unknown}".${didYouMean(unknown, keys!)}`);
}

export function textIn(body: Fields, key: string): string | undefined {
  const value = body.get(key) ?? undefined;
  if (value === undefined || typeof value === "string") return value;
  throw new UsageError(`"${key}" must be text`);
}
