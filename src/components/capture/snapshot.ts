import { ByteWriter } from "../../bytes/bytes.ts";
import { describeTables, parentsFirst, type SourceTable } from "../../sql/postgres/replication/catalog.ts";
import { CaptureConnection } from "../../sql/postgres/replication/connection.ts";
import type { Lsn } from "../../sql/postgres/replication/lsn.ts";
import { publishedColumns } from "../../sql/postgres/replication/requirements.ts";
import { beginSnapshot } from "../../sql/postgres/replication/slots.ts";
import { Reconnect } from "../../sql/postgres/replication/stream.ts";
import {
  copyRows,
  lockUnchanged,
  parseCopyRow,
  referenceAgainstKey,
} from "../../sql/postgres/replication/table_reads.ts";
import { ChangeMetadata } from "../../sql/source_types.ts";
import { type CapturedEvent, type TableState, withTable } from "./journal.ts";
import { commitAt, EVENT_BYTES, EVENT_ROWS, type RowChange, RowFormat, truncationOf } from "./rows.ts";
import type { Observer } from "./session.ts";
import type { Capture } from "./setup.ts";

/**
 * Fires `created` for the rows of each table that is still unread. A snapshot dies with its connection, so one that was
 * interrupted goes on in a newer one, behind the last key that is stored. The journal notes which keys were read at which
 * position, by which `ChangeReader` passes over just the changes that the rows had in them already.
 */
export async function readSnapshots(capture: Capture, observer: Observer): Promise<void> {
  const { options, context, journal, needs } = capture;
  const unread = parentsFirst(capture.tables).filter(({ oid }) => journal.tables!.states[oid].unread);
  if (unread.length === 0) return;
  await using connection = await CaptureConnection.replicating(options.url, context.signal, journal.reader);
  const lsn = await beginSnapshot(connection);
  for (const { name, oid } of unread) {
    // The snapshot has the definition that goes with its rows.
    const [table] = await describeTables(connection, [name], needs.slot);
    if (table.oid !== oid || !await lockUnchanged(connection, table)) throw new Reconnect();
    await readTable(capture, connection, table, lsn, observer);
  }
}

async function readTable(
  capture: Capture,
  connection: CaptureConnection,
  table: SourceTable,
  lsn: Lsn,
  observer: Observer,
): Promise<void> {
  const { options, journal, parsers, server } = capture, columns = publishedColumns(table, server);
  const names = columns.map(({ name }) => name), declaredKey = table.key.map(({ name }) => name);
  // A key with a generated column, which older servers do not send, is of no use.
  const key = declaredKey.every((name) => names.includes(name)) ? declaredKey : [];
  const format = new RowFormat({
    table: table.name,
    names,
    parsers: await parsers.of(columns.map(({ type }) => type)),
    key: key.map((name) => names.indexOf(name)),
  }, options);
  const commit = commitAt(lsn);
  const stateOf = (change: Partial<TableState>) => withTable(journal.tables!, table.oid, change);
  // Only a snapshot in the order of the key can go on behind a key.
  const reference = await referenceAgainstKey(connection, table), order = reference ? [] : key;
  let state = journal.tables!.states[table.oid];
  if (state.unread === "again" || (state.parts.length > 0 && String(state.key) !== String(order))) {
    const tables = stateOf({ unread: "rest", parts: [] }), { position } = journal;
    const event = { records: truncationOf(table.name, commit), position, tables };
    await (options.events.includes("truncated") ? journal.appendTruncation(event) : journal.save(position, tables));
    state = tables.states[table.oid];
  }
  const { parts } = state, canResume = order.length > 0;
  let count = 0;
  for await (const lines of copyRows(connection, table, names, { after: parts.at(-1)?.through, reference })) {
    const events: CapturedEvent[] = [], out = new ByteWriter(EVENT_BYTES);
    let start = 0, metadata = new ChangeMetadata();
    lines.forEach((line, index) => {
      const row: RowChange = { kind: "created", new: parseCopyRow(line) };
      format.write(out, row, commit, metadata);
      if ((index + 1) % EVENT_ROWS > 0 && index + 1 < lines.length) return;
      const tables = stateOf(
        canResume ? { key, parts: [...parts, { lsn, through: format.keyOf(row) }] } : { unread: "again" },
      );
      events.push({ records: out.bytes.subarray(start, start = out.at), metadata, position: journal.position, tables });
      metadata = new ChangeMetadata();
    });
    await journal.append(events);
    observer.report(`${count += lines.length} rows into the snapshot of ${table.name}`);
  }
  await journal.save(journal.position, stateOf({ unread: undefined, parts: [...parts, { lsn }] }));
}
