import { fromBytes, toBytes } from "../core/codec.ts";
import type { Store } from "../core/store.ts";
import type { Value } from "../core/value.ts";
import { FlowKeys } from "./keys.ts";
import { pack, unpack } from "./stored_form.ts";

/** What another process asks of a flow's owner. */
export type Request =
  /** Hands parked records back to their steps with a message, such as a decision or a signal. */
  | { action: "deliver"; ids: string[]; message: Value }
  /** Has dead letters enter the step that they failed at, or removes them. */
  | { action: "retry" | "drop"; ids: string[] };

/** What came of a request for one record. */
export interface Result {
  id: string;
  /** `missing`: there is no such record, or no longer. `refused`: it stays where it is, and `answer` says why. */
  status: "done" | "missing" | "refused";
  /** What the step gave to `reply`. */
  answer?: Value;
}

/** One request is one commit, and is held in memory with its records. */
export const IDS_PER_REQUEST = 1000;

/**
 * Carries requests to whoever owns a flow, now or next. The commit that applies one also takes it off the log and
 * stores its receipt, so each is applied exactly once.
 */
export class Inbox {
  readonly keys: FlowKeys;

  constructor(readonly store: Store, flow: string) {
    this.keys = new FlowKeys(flow);
  }

  /** Stores the request durably, in parts if it is large, and gives a ticket for each. */
  async post(request: Request, now: number): Promise<number[]> {
    const entries: Uint8Array[] = [], message = "message" in request ? pack(request.message) : undefined;
    for (let at = 0; at < request.ids.length; at += IDS_PER_REQUEST) {
      entries.push(
        toBytes({ action: request.action, ids: request.ids.slice(at, at + IDS_PER_REQUEST), message, postedAt: now }),
      );
    }
    if (entries.length === 0) return [];
    const { offsets: [first] } = await this.store.commit({ appends: [{ log: this.keys.inbox, entries }] });
    return entries.map((_, index) => first + index);
  }

  async isApplied(ticket: number): Promise<boolean> {
    return (await this.store.bounds(this.keys.inbox)).start > ticket;
  }

  /** The results, once every part has been applied. They are handed out once. */
  async collect(tickets: readonly number[]): Promise<Result[] | undefined> {
    if (tickets.length === 0) return [];
    if (!await this.isApplied(tickets.at(-1)!)) return undefined;
    const keys = tickets.map((ticket) => [...this.keys.receipts, ticket]);
    const receipts = await this.store.getMany(keys);
    await this.store.commit({ writes: keys.map((key) => ({ key, value: null })) });
    return receipts.flatMap((entry) => entry ? fromBytes<(Result & { answer?: string })[]>(entry.value) : [])
      .map((result) => ({ ...result, answer: unpack(result.answer) }));
  }

  /** The oldest request that has not been applied. */
  async first(): Promise<{ ticket: number; postedAt: number; request: Request } | undefined> {
    const { offset, entries: [entry] } = await this.store.read(this.keys.inbox, 0, 1);
    if (!entry) return undefined;
    const { postedAt, ...stored } = fromBytes<Request & { message?: string; postedAt: number }>(entry);
    return { ticket: offset, postedAt, request: { ...stored, message: unpack(stored.message) } as Request };
  }
}

export function encodeReceipt(results: Iterable<Result>): Uint8Array {
  return toBytes(Array.from(results, (result) => ({ ...result, answer: pack(result.answer) })));
}
