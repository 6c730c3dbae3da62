import { decodeValue, encodeValue } from "../../data/codec.ts";
import type { Key, Store } from "../../contracts/store.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";

/** One decision in a flow's audit trail, which is never pruned. */
export interface AuditEntry {
  /** The id of the approval. */
  id: string;
  step: string;
  title: string;
  /** The record's own id. */
  record: string;
  /** `null` for a timeout. */
  by: string | null;
  /** The time, in ISO 8601. */
  at: string;
  /** `counted`: an approval that did not yet meet the quorum. */
  status: "approved" | "rejected" | "counted";
  /** The version that was decided on, before the edits. Entries that 0.1.0 wrote have none. */
  version?: number;
  reason: string | null;
  /** By field, `{from, to}`. */
  edits: Fields;
}

export function auditLog(flow: string): Key {
  return ["audit", flow];
}

export function encodeEntry(entry: AuditEntry): Uint8Array {
  return encodeValue(wrapperOf(entry));
}

/** Reads the entries from an offset on, and gives each with its offset. */
export async function* readTrail(store: Store, flow: string, offset = 0): AsyncGenerator<[number, AuditEntry]> {
  while (true) {
    const { entries } = await store.read(auditLog(flow), offset);
    if (entries.length === 0) return;
    for (const bytes of entries) yield [offset++, decodeEntry(bytes)];
  }
}

function decodeEntry(bytes: Uint8Array): AuditEntry {
  const fields = decodeValue(bytes) as Fields;
  return { ...toPlain(fields) as AuditEntry, edits: fields.get("edits") as Fields };
}
