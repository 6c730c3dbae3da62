import { fromBytes, toBytes } from "../data/codec.ts";
import type { Changeset, Store } from "../contracts/store.ts";
import type { Value } from "../data/value.ts";
import { FlowKeys } from "./keys.ts";
import { pack, unpack } from "./stored_form.ts";

/** What another process asks of a flow's owner. */
export type Request =
  /** Hands parked records back to their steps with a message, such as a decision or a signal. */
  | { action: "deliver"; ids: string[]; message: Value }
  /** Redrives dead letters into the step that they failed at, or deletes them. */
  | { action: "retry" | "drop"; ids: string[] }
  /** Makes dead letters of records that wait in a step's backlog. */
  | { action: "fail"; ids: string[] };

/** A request that is in the log, and has not been applied. */
export interface QueuedRequest {
  offset: number;
  postedAt: number;
  request: Request;
}

/** The result of a request for one record. */
export interface Result {
  id: string;
  /** `missing`: there is no such record, or no longer. `refused`: it stays where it is, and `answer` says why. */
  status: "done" | "missing" | "refused";
  /** What the step gave to `reply`. */
  answer?: Value;
}

export interface Receipt {
  results: Result[];
  /** How many of the redelivered records failed, and are dead letters or wait for another try. */
  failed: number;
}

/** One request is one commit, and is held in memory with its records. */
export const IDS_PER_REQUEST = 1000;

/**
 * The durable queue of requests to a flow's current or next owner. The commit that applies one also trims the log and
 * stores its receipt, so each is applied exactly once.
 */
export class RequestLog {
  readonly keys: FlowKeys;

  constructor(readonly store: Store, flow: string) {
    this.keys = new FlowKeys(flow);
  }

  /** Stores the request durably, in parts if it is large, and gives the offset of each. `more` is part of the same commit. */
  async post(request: Request, now: number, more?: Pick<Changeset, "checks" | "writes">): Promise<number[]> {
    const entries: Uint8Array[] = [], message = "message" in request ? pack(request.message) : undefined;
    for (let at = 0; at < request.ids.length; at += IDS_PER_REQUEST) {
      entries.push(
        toBytes({ action: request.action, ids: request.ids.slice(at, at + IDS_PER_REQUEST), message, postedAt: now }),
      );
    }
    if (entries.length === 0) return [];
    const { offsets: [first] } = await this.store.commit({ ...more, appends: [{ log: this.keys.requests, entries }] });
    return entries.map((_, index) => first + index);
  }

  async isApplied(offset: number): Promise<boolean> {
    return (await this.store.bounds(this.keys.requests)).start > offset;
  }

  /** The results, once every part has been applied. Reading them deletes them. */
  async collect(offsets: readonly number[]): Promise<Receipt | undefined> {
    if (offsets.length > 0 && !await this.isApplied(offsets.at(-1)!)) return undefined;
    const keys = offsets.map((offset) => [...this.keys.receipts, offset]);
    const receipts = (await this.store.getMany(keys)).flatMap((entry) => entry ? fromBytes<Receipt>(entry.value) : []);
    await this.store.commit({ writes: keys.map((key) => ({ key, value: null })) });
    return {
      results: receipts.flatMap(({ results }) => results)
        .map((result) => ({ ...result, answer: unpack(result.answer as string | undefined) })),
      failed: receipts.reduce((sum, { failed }) => sum + failed, 0),
    };
  }

  /** The oldest request that has not been applied. */
  async first(): Promise<QueuedRequest | undefined> {
    return (await this.read(0, 1))[0];
  }

  /** A page of the requests that have not been applied, from this offset on. */
  async read(from: number, limit?: number): Promise<QueuedRequest[]> {
    const { offset, entries } = await this.store.read(this.keys.requests, from, limit);
    return entries.map((entry, index) => {
      const { postedAt, ...stored } = fromBytes<Request & { message?: string; postedAt: number }>(entry);
      return { offset: offset + index, postedAt, request: { ...stored, message: unpack(stored.message) } as Request };
    });
  }
}

export function encodeReceipt({ results, failed }: Receipt): Uint8Array {
  return toBytes({ results: results.map((result) => ({ ...result, answer: pack(result.answer) })), failed });
}
