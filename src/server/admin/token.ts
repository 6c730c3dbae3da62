import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";

export function requireToken(token: string): MiddlewareHandler {
  // Digests have one length, so the time of a comparison tells nothing.
  const digest = (text: string) => createHash("sha256").update(text).digest(), wanted = digest(token);
  return async (c, next) => {
    const [, given = ""] = /^Bearer +(.+)$/i.exec(c.req.header("Authorization") ?? "") ?? [];
    if (timingSafeEqual(digest(given), wanted)) return await next();
    const error = "this needs the admin token, as `Authorization: Bearer TOKEN`";
    return c.json({ error }, 401, { "WWW-Authenticate": "Bearer" });
  };
}
