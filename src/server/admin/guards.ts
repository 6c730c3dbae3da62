import type { Context, MiddlewareHandler } from "hono";
import { bearerIn, digestOf, isAmong } from "../../http/bearer.ts";
import type { Services } from "../services.ts";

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

/**
 * Refuses cross-site changes, as defence in depth: there is no cookie that another site's page could use. Browsers send
 * the origin of a request, and other clients send none and are let through.
 */
export function ownSiteOnly(services: Services): MiddlewareHandler {
  return async (c, next) => {
    if (c.req.method === "GET" || c.req.method === "HEAD" || isFromOwnSite(c, services)) return await next();
    return c.json({ error: "a page of another site may not change anything here" }, 403);
  };
}

export function isFromOwnSite(c: Context, services: Services): boolean {
  const site = c.req.header("Sec-Fetch-Site"), origin = c.req.header("Origin");
  const hosts = () => [c.req.url, services.baseUrl].map((url) => url && new URL(url).host);
  return site ? site === "same-origin" : !origin || hosts().includes(URL.parse(origin)?.host ?? "");
}

/** Replies hold users' records, which no cache may keep and no browser may take for a page. */
export const privateReplies: MiddlewareHandler = (c, next) => {
  c.header("Cache-Control", "no-store");
  c.header("X-Content-Type-Options", "nosniff");
  return next();
};
