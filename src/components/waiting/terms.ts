import type { Stored } from "../../contracts/envelope.ts";
import { type Fields, fromPlain, toPlain, type Value } from "../../data/value.ts";

// What the steps store with a parked record, the messages that they take, and their answers. Stores of earlier
// releases hold these, so they may grow but never change. Times are milliseconds since the epoch.

/** What edits have made of a record that waits for approval. */
export interface Revision {
  /** It starts at 1, and each decision that changes the record raises it. */
  version: number;
  /** The fields that were changed, each with who changed it last. */
  edited: { field: string; by: string }[];
}

/**
 * Who may decide is fixed when the record is parked, so no edit of the record or the flow changes that. A stored one may
 * lack its revision: see `Revisions`.
 */
export interface Approval extends Revision {
  type: "approve";
  title: string;
  /** With none, anyone may decide. */
  owners: string[];
  excluded: string[];
  quorum: number;
  /** The fields that may be edited, or `true` for all. */
  editable: string[] | true;
  /** Who has approved the record as it now is. */
  approvers: string[];
}

export interface Wait {
  type: "wait";
  signal: string | null;
  key: string | null;
  /** Its `wakeAt` is the `timeout`, and not the time that it waits for. */
  timesOut: boolean;
}

export interface Delay {
  type: "delay";
}

export type Terms = Approval | Wait | Delay;

export interface Decision {
  verdict: "approve" | "reject";
  /** Only the holder of the admin token may leave it out. */
  by?: string;
  at: number;
  /** The version that its maker saw. */
  version?: number;
  reason?: string;
  /** New values by field. Text takes the type that the field has. */
  edits?: Fields;
}

/** `counted`: an approval that does not yet meet the quorum. */
export type Answer = { status: "approved" | "rejected" | "counted" | "woken" } | { status: "refused"; why: string };

export const toStored: <T extends Terms | Decision | Answer>(plain: T) => Value = fromPlain;

/** `undefined` if the record was parked by a step of another type, or waits for a retry. */
export function termsOf<T extends Terms["type"]>(parked: Stored, type: T): Extract<Terms, { type: T }> | undefined {
  const { data, error } = parked;
  const isOwn = !error && data instanceof Map && data.get("type") === type;
  return isOwn ? toPlain(data) as Extract<Terms, { type: T }> : undefined;
}

export function decisionOf(message: Value): Decision {
  // Edited numbers must keep their spelling.
  return { ...toPlain(message) as Decision, edits: (message as Fields).get("edits") as Fields | undefined };
}

/** The `key` that the records which wait for a signal are parked under. */
export function signalKey(signal: string, key: string | null): string {
  return JSON.stringify([signal, key]);
}
