import type { Stored } from "../../core/envelope.ts";
import { type Fields, fromPlain, toPlain, type Value } from "../../core/value.ts";

// What the steps store with a parked record, the messages that they take, and their answers. Stores of earlier
// releases hold these, so they may grow but never change. Times are milliseconds since the epoch.

/** Fixed when the record is parked: an edit of the record or the flow can't change who may decide. */
export interface Approval {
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
  by: string;
  at: number;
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

/** People spell their names in any letter case. */
export function findName(names: readonly string[], name: string): string | undefined {
  const plain = (text: string) => text.normalize().trim().toLowerCase();
  return names.find((each) => plain(each) === plain(name));
}
