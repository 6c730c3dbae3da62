import type { Context } from "hono";
import { UsageError } from "../../core/errors.ts";
import { DEFAULT_LIMIT, noPage } from "../../desk/desk.ts";
import type { Page } from "./api.ts";

const LARGEST_PAGE = 1000;

export function pagingOf(c: Context): { after?: string; limit: number } {
  const { after, limit = String(DEFAULT_LIMIT) } = c.req.query();
  if (!/^[1-9]\d*$/.test(limit)) throw new UsageError(`limit must be a whole number from 1 up, not "${limit}"`);
  return { after: after || undefined, limit: Math.min(Number(limit), LARGEST_PAGE) };
}

/** A page of a list that is all in memory. */
export function pageOfList<Item>(c: Context, all: Item[], idOf: (item: Item) => string): Page<Item> {
  const { after, limit } = pagingOf(c), first = all.findIndex((item) => idOf(item) === after) + 1;
  if (after !== undefined && first === 0) throw noPage(after);
  const items = all.slice(first, first + limit);
  return { items, next: first + limit < all.length ? idOf(items.at(-1)!) : undefined };
}
