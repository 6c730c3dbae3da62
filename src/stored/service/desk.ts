import type { Clock } from "../../util/clock.ts";
import type { Category, Stored } from "../../contracts/envelope.ts";
import { UsageError } from "../../util/errors.ts";
import { placeOf, recordId } from "../../data/lineage.ts";
import type { Page, Paging } from "../../util/page.ts";
import type { Plan } from "../../contracts/plan.ts";
import { maskValue } from "../../data/secrets.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Store } from "../../contracts/store.ts";
import type { Value } from "../../data/value.ts";
import type { QueuedRequest } from "../request_log.ts";
import { partsOf } from "../keys.ts";
import { QueuedRequests } from "../queued_requests.ts";
import { StoredRecords } from "../records.ts";
import type { RunOptions } from "./run_options.ts";

/** One flow's stored records, as commands and the admin API work on them. */
export interface Desk {
  store: Store;
  flow: string;
  clock: Clock;
  /** The flow as it is now. */
  plan(): Awaitable<Pick<Plan, "steps">>;
  /** Blanks the flow's secrets out of all that is listed. */
  mask(text: string): string;
  /**
   * Resolves once the flow's owner has applied these requests of its requests, or it is no use waiting for that. `options`
   * are those of the run that set the records aside.
   */
  apply(offsets: readonly number[], options: RunOptions | undefined): Promise<void>;
  /** Only where a server works on the flow. It gives up after so many milliseconds, or once the flow is not at work. */
  waitUntil?(test: () => Promise<boolean>, patience: number): Promise<boolean>;
}

/** Which records are meant. With nothing set, all are. */
export interface Selection {
  ids?: readonly string[];
  step?: string;
}

export const DEFAULT_LIMIT = 100;
const READ_AT_ONCE = 1000;

/** What is shown of any stored record. Times are ISO 8601. `wrapperToJson` spells numbers as they came. */
export interface Item {
  id: string;
  step: string;
  /** When it was set aside. */
  since: string;
  record: Value;
  record_id: string;
  /** `file:line` in the input. */
  place: string | null;
}

export function itemOf({ id, step, storedAt, record, provenance }: Stored, { mask }: Desk): Item {
  const place = placeOf(provenance), since = new Date(storedAt).toISOString();
  return {
    id,
    step,
    since,
    record: maskValue(record, mask),
    record_id: recordId(provenance),
    place: place ? mask(place) : null,
  };
}

export function dueOf({ wakeAt }: Stored): string | null {
  return wakeAt === undefined ? null : new Date(wakeAt).toISOString();
}

/** The selected records of these shelves in parts: by step, then oldest first. */
export async function* scan(
  desk: Desk,
  among: readonly Category[],
  query: Selection & Paging,
): AsyncGenerator<Stored[]> {
  const { ids, step } = query, storedRecords = new StoredRecords(desk.store, desk.flow);
  if (query.after !== undefined && !partsOf(query.after)) throw noPage(query.after);
  if (ids) {
    const rest = ids.slice(ids.indexOf(query.after!) + 1);
    const found = (await Promise.all(among.map((category) => storedRecords.find(category, rest)))).flat();
    return yield found.filter((each) => step === undefined || each.step === step);
  }
  // A listing usually needs only its first read.
  for (let { after } = query, limit = (query.limit ?? READ_AT_ONCE) + 1;; limit = READ_AT_ONCE) {
    const pages = await Promise.all(among.map((category) => storedRecords.page(category, { step, after, limit })));
    const filled = pages.filter(({ length }) => length > 0);
    const part = filled.length > 1 ? filled.flat().sort(inShelfOrder).slice(0, limit) : filled.flat();
    yield part;
    if (part.length < limit) return;
    after = part.at(-1)!.id;
  }
}

function inShelfOrder(a: Stored, b: Stored): number {
  const [first, second] = [partsOf(a.id)!, partsOf(b.id)!], at = first.findIndex((part, i) => part !== second[i]);
  return first[at] < second[at] ? -1 : 1;
}

/** One page of the records that `view` makes something of. It also gets the requests that are queued for each. */
export async function pageOf<T extends Item>(
  desk: Desk,
  among: readonly Category[],
  { limit = DEFAULT_LIMIT, ...query }: Selection & Paging,
  view: (stored: Stored, queued: QueuedRequest[]) => Awaitable<T | undefined>,
): Promise<Page<T>> {
  const items: T[] = [];
  for await (const part of scan(desk, among, { ...query, limit })) {
    const queuedFor = await QueuedRequests.of(desk.store, desk.flow).read();
    for (const stored of part) {
      const item = await view(stored, queuedFor(stored.id));
      if (!item) continue;
      if (items.length === limit) return { items, next: items.at(-1)!.id };
      items.push(item);
    }
  }
  return { items };
}

/** One page of a list that is all in memory. */
export function pageIn<T>(all: T[], { after, limit = DEFAULT_LIMIT }: Paging, idOf: (item: T) => string): Page<T> {
  const first = all.findIndex((item) => idOf(item) === after) + 1;
  if (after !== undefined && first === 0) throw noPage(after);
  const items = all.slice(first, first + limit);
  return { items, next: first + limit < all.length ? idOf(items.at(-1)!) : undefined };
}

export function noPage(after: string): UsageError {
  return new UsageError(`no page starts after ${JSON.stringify(after)}; give what the page before ended with`);
}
