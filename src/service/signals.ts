import type { RequestSummary, Waiting } from "../api/mod.ts";
import { parkedDataOf, signalKey } from "../components/waiting/parked_data.ts";
import type { WaitOptions } from "../components/waiting/wait.ts";
import type { Stored } from "../contracts/envelope.ts";
import { maskCredentials } from "../data/masking.ts";
import type { Page } from "../util/page.ts";
import type { Value } from "../data/value.ts";
import { KeptMessages } from "../stored/kept_messages.ts";
import { StoredRecords } from "../stored/records.ts";
import type { ServiceContext } from "./context.ts";
import { commonFields, dueOf, type Item, listPage, type Query, scan } from "./listing.ts";
import { submit, waitUntilApplied } from "./requests.ts";
import { nextOverrides } from "./run_overrides.ts";

export type WaitingItem = Item<Waiting>;
export type WaitingQuery = Query & { signal?: string };

export function listWaiting(
  context: ServiceContext,
  { signal: wanted, ...query }: WaitingQuery,
): Promise<Page<WaitingItem>> {
  return listPage<WaitingItem>(context, query, {
    categories: ["parked", "incomplete"],
    isAt: (type) => type !== "approve",
    itemOf(stored, [request]) {
      const { signal = null, key = null } = parkedDataOf(stored, "wait") ?? {};
      if (parkedDataOf(stored, "approve") || (wanted !== undefined && signal !== wanted)) return undefined;
      return {
        ...commonFields(stored, context),
        signal,
        key: key && context.mask(maskCredentials(key, stored.record, stored.provenance)),
        due: dueOf(stored),
        incomplete: !!stored.isIncomplete,
        queued: request ? "signal" : null,
      };
    },
  });
}

export interface Signal {
  name: string;
  /** Without one, it is for the records that have none. */
  key?: string;
  /** It is for every record that waits for the name, whatever its key, and is never kept. */
  isForAll?: boolean;
  payload?: Value;
}

export async function sendSignal(context: ServiceContext, signal: Signal): Promise<RequestSummary> {
  const { store, flow, clock } = context, { name, isForAll, payload = null } = signal;
  const key = signalKey(name, signal.key ?? null);
  async function* byKey(): AsyncGenerator<Stored[]> {
    const storedRecords = new StoredRecords(store, flow);
    for await (const ids of storedRecords.idsByKey(key)) yield await storedRecords.find("parked", ids);
  }
  const summary = await submit(context, {
    request: { action: "deliver", message: payload },
    scan: isForAll ? () => scan(context, ["parked"], {}) : byKey,
    matches: (stored, queued) => parkedDataOf(stored, "wait")?.signal === name && queued.length === 0,
  });
  const duration = summary.counts.woken || summary.counts.queued || isForAll ? 0 : await retentionOf(context, signal);
  if (duration === 0) return summary;

  const kept = new KeptMessages(store, flow), now = clock.now();
  await kept.keep(key, payload, now, now + duration);
  const offsets = await kept.deliver([key], now);
  if (offsets.length > 0) await waitUntilApplied(context, offsets, await nextOverrides(store, flow));
  return { counts: { kept: 1 }, problems: [], kept_until: new Date(now + duration).toISOString() };
}

/** How long to keep the signal. It is 0 for a signal that no step could ever wait for, such as one without a key where records have one. */
async function retentionOf(context: ServiceContext, { name, key }: Signal): Promise<number> {
  const waits = (await context.plan()).steps.filter(({ type }) => type === "wait")
    .map(({ options }) => options as WaitOptions)
    .filter((wait) => wait.signal === name && (wait.key === undefined) === (key === undefined));
  return Math.max(0, ...waits.map((wait) => wait.keep_signals));
}
