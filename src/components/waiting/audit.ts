import { decodeValue, encodeValue } from "../../core/codec.ts";
import type { Key } from "../../core/store.ts";
import { type Fields, fromPlain, toPlain } from "../../core/value.ts";

/** One decision in a flow's audit trail, which is never pruned. */
export interface AuditEntry {
  /** Of the approval. */
  id: string;
  step: string;
  title: string;
  /** The record's own id. */
  record: string;
  /** `null` for a timeout. */
  by: string | null;
  /** ISO 8601. */
  at: string;
  /** `counted`: an approval that did not yet meet the quorum. */
  status: "approved" | "rejected" | "counted";
  reason: string | null;
  /** By field, `{from, to}`. */
  edits: Fields;
}

export function auditLog(flow: string): Key {
  return ["audit", flow];
}

export function encodeEntry(entry: AuditEntry): Uint8Array {
  return encodeValue(fromPlain(entry));
}

export function decodeEntry(bytes: Uint8Array): AuditEntry {
  const fields = decodeValue(bytes) as Fields;
  return { ...toPlain(fields) as AuditEntry, edits: fields.get("edits") as Fields };
}
