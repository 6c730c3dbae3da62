import { signalKey, termsOf } from "../../components/waiting/terms.ts";
import type { WaitOptions } from "../../components/waiting/wait.ts";
import type { Stored } from "../../contracts/envelope.ts";
import type { Page, Paging } from "../../util/page.ts";
import type { Value } from "../../data/value.ts";
import { KeptMessages } from "../kept_messages.ts";
import { StoredRecords } from "../records.ts";
import { type Desk, dueOf, type Item, itemOf, pageOf, scan, type Selection } from "./desk.ts";
import { carryOut, type Tally } from "./requests.ts";
import { nextOptions } from "./run_options.ts";

/** A record that waits for a signal, for a time, which may be that of a retry, or for the rest of its event. */
export interface WaitingItem extends Item {
  signal: string | null;
  key: string | null;
  /** When the wait ends at the latest. */
  due: string | null;
  /** It waits for the other records of its event, some of which are stored at an earlier step. */
  incomplete: boolean;
  /** What has come for it, and takes effect once its flow runs on. */
  queued: "signal" | null;
}

export const WAITING_CATEGORIES = ["parked", "incomplete"] as const;

/** Every waiting record but the approvals and those in a backlog. With a `signal`, only those that wait for it. */
export function listWaiting(
  desk: Desk,
  { signal: wanted, ...query }: Selection & Paging & { signal?: string } = {},
): Promise<Page<WaitingItem>> {
  return pageOf(desk, WAITING_CATEGORIES, query, (stored, [first]) => {
    const { signal = null, key = null } = termsOf(stored, "wait") ?? {};
    if (termsOf(stored, "approve") || (wanted !== undefined && signal !== wanted)) return undefined;
    return {
      ...itemOf(stored, desk),
      signal,
      key: key && desk.mask(key),
      due: dueOf(stored),
      incomplete: !!stored.isIncomplete,
      queued: first ? "signal" : null,
    };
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

/** Wakes the records that wait for the signal. If there are none, it is kept for as long as the flow's steps say. */
export async function sendSignal(desk: Desk, signal: Signal): Promise<Tally> {
  const { store, flow, clock } = desk, { name, isForAll, payload = null } = signal;
  const key = signalKey(name, signal.key ?? null);
  async function* byKey(): AsyncGenerator<Stored[]> {
    const storedRecords = new StoredRecords(store, flow);
    for await (const ids of storedRecords.idsByKey(key)) yield await storedRecords.find("parked", ids);
  }
  const tally = await carryOut(desk, {
    request: { action: "deliver", message: payload },
    scan: isForAll ? () => scan(desk, ["parked"], {}) : byKey,
    isMeant: (stored, queued) => termsOf(stored, "wait")?.signal === name && queued.length === 0,
  });
  const duration = tally.counts.woken || tally.counts.queued || isForAll ? 0 : await keepingTime(desk, signal);
  if (duration === 0) return tally;

  const kept = new KeptMessages(store, flow), now = clock.now();
  await kept.keep(key, payload, now, now + duration);
  const offsets = await kept.deliver([key], now);
  if (offsets.length > 0) await desk.apply(offsets, await nextOptions(store, flow));
  return { counts: { kept: 1 }, problems: [], kept_until: new Date(now + duration).toISOString() };
}

/** It is 0 for a signal that no step could ever wait for, such as one without a key where records have one. */
async function keepingTime(desk: Desk, { name, key }: Signal): Promise<number> {
  const waits = (await desk.plan()).steps.filter(({ type }) => type === "wait")
    .map(({ options }) => options as WaitOptions)
    .filter((wait) => wait.signal === name && (wait.key === undefined) === (key === undefined));
  return Math.max(0, ...waits.map((wait) => wait.keep_signals));
}
