import { signalKey, termsOf } from "../components/waiting/terms.ts";
import type { Stored } from "../core/envelope.ts";
import type { Page, Paging } from "../core/page.ts";
import type { Value } from "../core/value.ts";
import { Shelves } from "../durable/shelves.ts";
import { type Desk, dueOf, type Item, itemOf, pageOf, scan, type Selection } from "./desk.ts";
import { carryOut, type Tally } from "./requests.ts";

/** A record that waits for a signal or a time, which may be that of a retry. */
export interface WaitingItem extends Item {
  signal: string | null;
  key: string | null;
  /** When the wait ends at the latest. */
  due: string | null;
}

/** Every parked record but the approvals. With a `signal`, only those that wait for it. */
export function listWaiting(
  desk: Desk,
  { signal: wanted, ...query }: Selection & Paging & { signal?: string } = {},
): Promise<Page<WaitingItem>> {
  return pageOf(desk, "parked", query, (stored) => {
    const { signal = null, key = null } = termsOf(stored, "wait") ?? {};
    if (termsOf(stored, "approve") || (wanted !== undefined && signal !== wanted)) return undefined;
    return { ...itemOf(stored, desk), signal, key: key && desk.mask(key), due: dueOf(stored) };
  });
}

export interface Signal {
  name: string;
  /** Without one, it is for the records that have none. */
  key?: string;
  /** It is for every record that waits for the name, whatever its key. */
  isForAll?: boolean;
  payload?: Value;
}

/** Wakes the records that wait for the signal now. It is not kept for any that come later. */
export function sendSignal(desk: Desk, { name, key, isForAll, payload = null }: Signal): Promise<Tally> {
  async function* byKey(): AsyncGenerator<Stored[]> {
    const shelves = new Shelves(desk.store, desk.flow);
    for await (const ids of shelves.idsByKey(signalKey(name, key ?? null))) yield await shelves.find("parked", ids);
  }
  return carryOut(desk, {
    request: { action: "deliver", message: payload },
    scan: isForAll ? () => scan(desk, "parked", {}) : byKey,
    isMeant: (stored) => termsOf(stored, "wait")?.signal === name,
  });
}
