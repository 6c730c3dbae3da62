import type { StoredRecord } from "../api/mod.ts";
import type { Category, Stored } from "../contracts/envelope.ts";
import type { Awaitable } from "../contracts/step.ts";
import { placeOf, recordId } from "../data/lineage.ts";
import { maskRecord } from "../data/masking.ts";
import type { Value } from "../data/value.ts";
import { partsOf } from "../stored/keys.ts";
import { QueuedRequests } from "../stored/queued_requests.ts";
import { StoredRecords } from "../stored/records.ts";
import type { QueuedRequest } from "../stored/request_log.ts";
import { DEFAULT_LIMIT, invalidCursor, type Page, type Paging } from "../util/page.ts";
import type { ServiceContext } from "./context.ts";

/** Selects some of a flow's records. With nothing set, it selects all. */
export interface Selection {
  ids?: readonly string[];
  step?: string;
}

export type Query = Selection & Paging;

/** An item of the admin API, without its flow. The record is still a `Value`, whose numbers keep their spelling. */
export type Item<Wire extends StoredRecord = StoredRecord> = Omit<Wire, "flow" | "record"> & { record: Value };

/** One kind of listing. */
interface View<T> {
  categories: readonly Category[];
  /** Whether a step can have such records. `type` is `undefined` for a removed step. Other steps are not read. */
  isAt?(type: string | undefined): boolean;
  /** Gives `undefined` to skip the record. `queued` has the requests for it that are not yet applied. */
  itemOf(stored: Stored, queued: QueuedRequest[]): Awaitable<T | undefined>;
}

const READ_AT_ONCE = 1000;

/** The fields that all listings have. */
export function commonFields({ id, step, storedAt, record, provenance }: Stored, { mask }: ServiceContext): Item {
  const place = placeOf(provenance);
  return {
    id,
    step,
    since: new Date(storedAt).toISOString(),
    record: maskRecord(record, provenance, mask),
    record_id: recordId(provenance),
    place: place ? mask(place) : null,
  };
}

export function dueOf({ wakeAt }: Stored): string | null {
  return wakeAt === undefined ? null : new Date(wakeAt).toISOString();
}

export async function listPage<T extends Item>(
  context: ServiceContext,
  { ids, step, after, limit = DEFAULT_LIMIT }: Query,
  view: View<T>,
): Promise<Page<T>> {
  if (after !== undefined && !partsOf(after)) throw invalidCursor(after);
  const items: T[] = [];
  for (const query of await queriesPerStep(context, { ids, step, after }, view)) {
    for await (const records of scan(context, view.categories, { ...query, limit })) {
      const queuedFor = await QueuedRequests.of(context.store, context.flow).read();
      for (const stored of records) {
        const item = await view.itemOf(stored, queuedFor(stored.id));
        if (!item) continue;
        if (items.length === limit) return { items, next: items.at(-1)!.id };
        items.push(item);
      }
    }
  }
  return { items };
}

/** Narrows a query to the steps that can have records for the view, so that a million waits don't slow the approvals. */
async function queriesPerStep(
  context: ServiceContext,
  query: Query,
  { categories, isAt }: View<unknown>,
): Promise<Query[]> {
  if (query.ids || query.step !== undefined || !isAt) return [query];
  const records = new StoredRecords(context.store, context.flow), plan = await context.plan();
  const first = query.after === undefined ? "" : partsOf(query.after)![0];
  const steps = new Set((await Promise.all(categories.map((category) => records.steps(category)))).flat());
  return [...steps].sort()
    .filter((step) => step >= first && isAt(plan.steps.find(({ id }) => id === step)?.type))
    .map((step) => ({ step, after: step === first ? query.after : undefined }));
}

/** Reads the selected records in batches: by step, then oldest first. `limit` only sizes the first batch. */
export async function* scan(
  { store, flow }: ServiceContext,
  categories: readonly Category[],
  query: Query,
): AsyncGenerator<Stored[]> {
  const { ids, step } = query, records = new StoredRecords(store, flow);
  if (ids) {
    const rest = ids.slice(ids.indexOf(query.after!) + 1);
    const found = (await Promise.all(categories.map((category) => records.find(category, rest)))).flat();
    return yield found.filter((each) => step === undefined || each.step === step);
  }
  for (let { after } = query, limit = (query.limit ?? READ_AT_ONCE) + 1;; limit = READ_AT_ONCE) {
    const pages = await Promise.all(categories.map((category) => records.page(category, { step, after, limit })));
    const filled = pages.filter(({ length }) => length > 0);
    const batch = filled.length > 1 ? filled.flat().sort(inKeyOrder).slice(0, limit) : filled.flat();
    yield batch;
    if (batch.length < limit) return;
    after = batch.at(-1)!.id;
  }
}

function inKeyOrder(a: Stored, b: Stored): number {
  const [first, second] = [partsOf(a.id)!, partsOf(b.id)!], at = first.findIndex((part, i) => part !== second[i]);
  return first[at] < second[at] ? -1 : 1;
}
