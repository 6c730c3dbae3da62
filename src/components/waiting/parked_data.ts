import type { Stored } from "../../contracts/envelope.ts";
import { type Fields, fromPlain, toPlain, type Value } from "../../data/value.ts";

// The data that the waiting steps store with a parked record, the messages that they accept, and their answers. Stores
// of earlier releases hold these, so fields may be added but never changed. Times are milliseconds since the epoch.

/** The edit history of a record that waits for approval. */
export interface Revision {
  /** It starts at 1, and each decision that changes the record raises it. */
  version: number;
  /** The fields that were changed, each with who changed it last. */
  edited: { field: string; by: string }[];
}

/**
 * The owners are fixed when the record is parked, so editing the record or the flow does not change them. An approval
 * that 0.1.0 stored has no revision: see `Revisions`.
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
  /** The record's `wakeAt` is its `timeout`, and not its `until`. */
  timesOut: boolean;
}

export interface Delay {
  type: "delay";
}

export type ParkedData = Approval | Wait | Delay;

export interface Decision {
  verdict: "approve" | "reject";
  /** Only the holder of the admin token may leave it out. */
  by?: string;
  at: number;
  /** The version of the record that the person saw. */
  version?: number;
  reason?: string;
  /** New values by field. Text takes the type that the field has. */
  edits?: Fields;
}

/** `counted`: an approval that does not yet meet the quorum. */
export type Answer = { status: "approved" | "rejected" | "counted" | "woken" } | { status: "refused"; why: string };

export const toStored: <T extends ParkedData | Decision | Answer>(plain: T) => Value = fromPlain;

/** `undefined` if the record was parked by a step of another type, or waits for a retry. */
export function parkedDataOf<T extends ParkedData["type"]>(
  parked: Stored,
  type: T,
): Extract<ParkedData, { type: T }> | undefined {
  const { data, error } = parked;
  const isOwn = !error && data instanceof Map && data.get("type") === type;
  return isOwn ? toPlain(data) as Extract<ParkedData, { type: T }> : undefined;
}

export function decisionOf(message: Value): Decision {
  // Edited numbers must keep their spelling.
  return { ...toPlain(message) as Decision, edits: (message as Fields).get("edits") as Fields | undefined };
}

/** The `key` under which records that wait for this signal are parked. */
export function signalKey(signal: string, key: string | null): string {
  return JSON.stringify([signal, key]);
}
