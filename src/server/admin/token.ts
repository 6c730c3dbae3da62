import type { Context, MiddlewareHandler } from "hono";
import { bearerIn, digestOf, isAmong } from "../../http/bearer.ts";

export function hasToken(c: Context, token: string): boolean {
  return isAmong(digestOf(bearerIn(c.req.header("Authorization")) ?? ""), [digestOf(token)]);
}

export function requireToken(token: string): MiddlewareHandler {
  return async (c, next) => {
    if (hasToken(c, token)) return await next();
    const error = "this needs the admin token, as `Authorization: Bearer TOKEN`";
    return c.json({ error }, 401, { "WWW-Authenticate": "Bearer" });
  };
}
