import { UsageError } from "./errors.ts";

export interface Paging {
  /** The `next` of the page before. */
  after?: string;
  /** By default 100. The admin API takes from 1 to 1,000. */
  limit?: number;
}

export interface Page<Item> {
  items: Item[];
  /** Set if there are more. */
  next?: string;
}

export const DEFAULT_LIMIT = 100;

export function invalidCursor(after: string): UsageError {
  return new UsageError(`no page starts after ${JSON.stringify(after)}; give what the page before ended with`);
}

/** One page of a list that is all in memory. */
export function pageIn<T>(all: T[], { after, limit = DEFAULT_LIMIT }: Paging, idOf: (item: T) => string): Page<T> {
  const first = all.findIndex((item) => idOf(item) === after) + 1;
  if (after !== undefined && first === 0) throw invalidCursor(after);
  const items = all.slice(first, first + limit);
  return { items, next: first + limit < all.length ? idOf(items.at(-1)!) : undefined };
}

/**
 * One page of several named lists, taken one after another. Its cursor is the name of a list, a colon, and that list's
 * own cursor if the page ended inside it.
 */
export async function pageAcross<T>(
  names: readonly string[],
  { after, limit = DEFAULT_LIMIT }: Paging,
  pageOf: (name: string, paging: Paging) => Promise<Page<T>>,
): Promise<Page<T>> {
  const prefixOf = (name: string) => `${encodeURIComponent(name)}:`;
  const first = after === undefined ? 0 : names.findIndex((name) => after.startsWith(prefixOf(name)));
  if (first < 0) throw invalidCursor(after!);
  let items: T[] = [], own = after?.slice(prefixOf(names[first]).length) || undefined;
  for (const name of names.slice(first)) {
    // A full page still asks for one item, to learn whether there is a next page.
    const room = limit - items.length, page = await pageOf(name, { after: own, limit: Math.max(room, 1) });
    if (room === 0 && page.items.length > 0) return { items, next: prefixOf(name) };
    items = items.concat(page.items);
    if (page.next !== undefined) return { items, next: prefixOf(name) + page.next };
    own = undefined;
  }
  return { items };
}
