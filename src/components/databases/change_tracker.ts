import type { Host } from "../../contracts/context.ts";
import type { RowSet, Session, Table, WriteOptions } from "../../contracts/database.ts";
import { toText } from "../../data/json_write.ts";
import { recordId } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import { causedBy } from "../../messaging/event.ts";
import { isSame, type StateChange } from "../../messaging/shared_state.ts";
import type { KeyChange } from "./key_change.ts";

/** Writes rows, and tells what that changed. */
export class ChangeTracker {
  constructor(readonly table: Table, readonly scope: string, readonly host: Host) {}

  /** The rows must have no key twice. */
  async write(session: Session, rowSet: RowSet, how: WriteOptions): Promise<StateChange[]> {
    const { table, scope } = this, { mode, key } = how, { batch } = rowSet;
    const origins = Array.from(batch.rows, (row) => batch.lineage(row));
    const causes = origins.map((origin) => causedBy(origin, this.host));
    const keyOf = (row: Fields) => keyIn(row, key);
    const found = mode === "upsert" || mode === "delete" ? await table.lookUp(session, rowSet, how) : [];
    if (mode === "delete") {
      await table.write(session, rowSet, how);
      return found.flatMap((rows, index) =>
        rows.map((old) => ({ scope, key: keyOf(old), old, new: undefined, cause: causes[index] }))
      );
    }
    const before = new Map(found.flat().map((row) => [keyOf(row), row]));
    const written = await table.writeReturning(session, rowSet, how);
    // Where the database skipped some records, all get the cause with the most hops, so that the hop limit still holds.
    const longest = causes.reduce((a, b) => b.hops! > a.hops! ? b : a);
    return written.map((row, index) => {
      const key = how.key.length === 0 ? recordId(origins[index]) : keyOf(row);
      const cause = written.length === causes.length ? causes[index] : longest;
      return { scope, key, old: before.get(key), new: row, cause };
    }).filter((change) => !isSame(change.old, change.new));
  }

  /** Adds to `changes` what the work does to the rows with the two keys. */
  async around<T>(
    session: Session,
    { from, to }: KeyChange,
    how: WriteOptions,
    work: () => Promise<T>,
    changes: StateChange[][],
  ): Promise<T> {
    const look = async () => {
      const rows: Fields[] = [];
      for (const keys of to ? [from, to] : [from]) rows.push(...(await this.table.lookUp(session, keys, how))[0]);
      return new Map(rows.map((row) => [keyIn(row, how.key), row]));
    };
    const before = await look(), result = await work(), after = await look();
    const { scope } = this, cause = causedBy(from.batch.lineage(from.batch.rows[0]), this.host);
    const keys = [...new Set(before.keys()).symmetricDifference(after)];
    changes.push(keys.map((key) => ({ scope, key, old: before.get(key), new: after.get(key), cause })));
    return result;
  }
}

function keyIn(row: Fields, key: readonly string[]): string {
  return toText(key.length === 1 ? row.get(key[0])! : key.map((name) => row.get(name)!));
}
