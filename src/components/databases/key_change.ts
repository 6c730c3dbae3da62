// The `postgres` trigger gives a change of a key as `deleted`, with `new_key`, and then `created`. A copy must update the
// key of its row, since a delete would cascade to other rows or be refused for them.

import type { ForeignKey, RowSet, Session, Table, WriteOptions } from "../../contracts/database.ts";
import { Batch } from "../../data/batch.ts";
import { toJson } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { hexOf } from "../../sql/kinds.ts";
import { quoted } from "../../sql/statement.ts";

/** Each has one row, with just the key. */
export interface KeyChange {
  from: RowSet;
  /** It is absent if the sink's row is made in a way that the new key has no effect on. */
  to?: RowSet;
}

/** The deletes that have a `new_key`, as they would be with that key. With `isRow`, each record is itself the row. */
export function withNewKeys(deletes: Batch, isRow: boolean): Batch {
  const newKeys = deletes.column("new_key"), events = deletes.column("event");
  const rows = deletes.rows.filter((row) => newKeys.value(row) instanceof Map && events.value(row) === "deleted");
  if (rows.length === 0) return Batch.of([], deletes.lineage);
  const records = new Array<Value>(deletes.backing.rowCount).fill(null);
  for (const row of rows) {
    const record = deletes.record(row) as Fields, key = newKeys.value(row) as Fields;
    const rekeyed = (value: Value) =>
      value instanceof Map ? new Map(Array.from(value, ([name, old]) => [name, key.get(name) ?? old])) : value;
    records[row] = isRow
      ? rekeyed(record)
      : new Map(Array.from(record, ([name, value]) => [name, /^(key|old)$/.test(name) ? rekeyed(value) : value]));
  }
  return Batch.of(records, deletes.lineage).select(rows);
}

/** Tells whether the row is still there under its old key, and is now to be deleted. */
export async function changeKey(
  table: Table,
  session: Session,
  { from, to }: KeyChange,
  options: WriteOptions,
): Promise<boolean> {
  const [[old]] = await table.lookUp(session, from, options);
  if (!old) return false;
  const [[taken]] = to ? await table.lookUp(session, to, options) : [[]];
  // A collation may take both keys for one.
  if (to && (!taken || toJson(taken) === toJson(old))) {
    await table.updateKey(session, from, to, options);
    return false;
  }
  for (const referrer of await table.referrers(session)) await handOver(referrer, old, taken, session, options.signal);
  return true;
}

/**
 * Changes that are replayed after a crash may have made the old row again beside the new one. The rows that refer to
 * it must not be deleted with it.
 */
async function handOver(
  { table, columns, targets }: ForeignKey,
  old: Fields,
  now: Fields | undefined,
  session: Session,
  signal: AbortSignal,
): Promise<void> {
  const valuesIn = (row: Fields) => targets.map((name) => row.get(name) ?? null);
  const pairs = columns.map((name) => `${quoted(name)} = ?`), where = `WHERE ${pairs.join(" AND ")}`;
  // Not every database takes bytes as a parameter.
  const hasBytes = valuesIn(old).some((value) => hexOf(value) !== undefined);
  if (now && !hasBytes) {
    await session.query(`UPDATE ${table} SET ${pairs} ${where}`, [...valuesIn(now), ...valuesIn(old)], signal);
  } else if (
    hasBytes || (await session.query(`SELECT 1 FROM ${table} ${where} LIMIT 1`, valuesIn(old), signal)).rows[0]
  ) {
    const cause = now ? "a row has the new key already" : "the sink's row does not take its key from `key` or `old`";
    throw new DatabaseError(
      `the row's key has changed, but can't be updated, since ${cause}. To delete the row could delete rows of ${table}, ` +
        "so it stays. Mend it by hand",
      "values",
    );
  }
}
