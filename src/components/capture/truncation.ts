import { ByteWriter } from "../../bytes/bytes.ts";
import { emptiesTable, parentsFirst, type SourceTable } from "../../sql/postgres/replication/catalog.ts";
import { Reconnect } from "../../sql/postgres/replication/stream.ts";
import { type Position, withTable } from "./journal.ts";
import { type Commit, truncationOf } from "./rows.ts";
import type { Capture } from "./setup.ts";

export interface Truncation {
  /** The tables and partitions that were emptied, and the table of each. */
  oids: number[];
  tables: SourceTable[];
  commit: Commit;
  xid: number;
}

/** Fires `truncated` for each table that is empty now. Nothing says which rows a single partition had. */
export async function storeTruncation(capture: Capture, truncation: Truncation, position: Position): Promise<void> {
  const { journal, options, catalog, context: { log } } = capture, { oids, commit, xid } = truncation;
  const out = new ByteWriter();
  let tables = journal.tables!;
  // A copy with the same foreign keys can be emptied only in this order.
  for (const table of parentsFirst(truncation.tables).reverse()) {
    const { oid } = table, [firstPart] = tables.states[oid].parts;
    if (firstPart && commit.lsn < firstPart.lsn) continue;
    if (table.kind !== "p" || await emptiesTable(catalog, table, oids, xid)) {
      if (options.events.includes("truncated")) out.append(truncationOf(table.name, commit));
      // It takes back the snapshot's rows, so every later change must fire, even those that were in the snapshot.
      tables = withTable(tables, oid, { parts: [] });
    } else {
      const outcome = options.snapshot ? "so the table is read again" : "which fires nothing";
      log("warn", `only some partitions of "${table.name}" were truncated, ${outcome}`);
      if (options.snapshot) tables = withTable(tables, oid, { unread: "again" });
    }
  }
  await (out.at > 0
    ? journal.appendTruncation({ records: out.written(), position, tables })
    : journal.save(position, tables));
  if (Object.values(tables.states).some(({ unread }) => unread)) throw new Reconnect();
}
