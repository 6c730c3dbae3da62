import { Buffer } from "node:buffer";
import { toBytes } from "../data/codec.ts";
import type { Change, CommitResult, Rows, RowWrites } from "./backend.ts";
import { stampVersion, versionOf } from "./entries.ts";
import { Space } from "./keys.ts";
import { boundsId, LogEdit, toBounds } from "./logs.ts";

/**
 * Checks each change against the rows and the changes before it, and gives the row writes of those that pass.
 * It depends on nothing else, so every copy of a table comes to the same result.
 */
export async function planCommit(rows: Rows, group: Change[]): Promise<{ results: CommitResult[]; writes: RowWrites }> {
  const logs = new Set<string>();
  const ids = new Set<string>([Space.version]);
  for (const { checks, appends, trims } of group) {
    for (const [id] of checks) ids.add(id);
    for (const [log] of appends) logs.add(log);
    for (const [log] of trims) logs.add(log);
  }
  const wanted = [...ids, ...[...logs].map(boundsId)];
  const stored = new Map((await rows.get(wanted)).map((row, i) => [wanted[i], row]));
  const edits = new Map([...logs].map((log) => [log, new LogEdit(log, toBounds(stored.get(boundsId(log))))]));

  const writes: RowWrites = new Map();
  const currentVersion = (id: string) => versionOf(writes.has(id) ? writes.get(id) : stored.get(id));
  let version = currentVersion(Space.version) ?? 0;
  const results = group.map((change): CommitResult => {
    const failedCheck = change.checks.findIndex(([id, expected]) => currentVersion(id) !== expected);
    if (failedCheck >= 0) return { failedCheck };
    version++;
    for (const [id, row] of change.writes) writes.set(id, row && stampVersion(row, version));
    const offsets = change.appends.map(([log, entries]) => edits.get(log)!.append(entries));
    for (const [id, row, index] of change.offsetWrites) {
      writes.set(id, stampVersion(Buffer.concat([row, toBytes(offsets[0] + index)]), version));
    }
    for (const [log, before] of change.trims) edits.get(log)!.trim(before);
    return { version, offsets };
  });
  for (const edit of edits.values()) await edit.addWrites(rows, writes);
  if (writes.size > 0) writes.set(Space.version, stampVersion(new Uint8Array(8), version));
  return { results, writes };
}
