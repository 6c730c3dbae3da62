import { createHash, timingSafeEqual } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";

// Digests have one length, so the time of a comparison tells nothing.
const digest = (text: string) => createHash("sha256").update(text).digest();

export function hasToken(c: Context, token: string): boolean {
  const [, given = ""] = /^Bearer +(.+)$/i.exec(c.req.header("Authorization") ?? "") ?? [];
  return timingSafeEqual(digest(given), digest(token));
}

export function requireToken(token: string): MiddlewareHandler {
  return async (c, next) => {
    if (hasToken(c, token)) return await next();
    const error = "this needs the admin token, as `Authorization: Bearer TOKEN`";
    return c.json({ error }, 401, { "WWW-Authenticate": "Bearer" });
  };
}
