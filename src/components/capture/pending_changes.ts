import { areKeysThrough, readCells } from "../../sql/postgres/replication/table_reads.ts";
import type { SnapshotPart } from "./journal.ts";
import type { Relation } from "./relations.ts";
import type { Commit, RowChange } from "./rows.ts";
import type { Capture } from "./setup.ts";

export interface PendingChange {
  change: RowChange;
  relation: Relation;
  commit: Commit;
  /** A snapshot gave the row as it was after this change. */
  isInSnapshot?: boolean;
}

/** Finds out what the stream does not say about these changes. Only rare ones need a query. */
export async function settle(capture: Capture, changes: readonly PendingChange[]): Promise<void> {
  await markThoseInSnapshots(capture, changes);
  for (const [index, each] of changes.entries()) {
    // The snapshot has said what became of the new key, and a copy must not make that row again.
    if (each.change.successor && changes[index + 1].isInSnapshot) each.change.successor = undefined;
    if (each.change.kind === "created" && each.change.new!.includes(undefined)) await fillIn(capture, each);
  }
}

/** A change fires if its row was read before it, which is so for the keys up to the last part that is older. */
async function markThoseInSnapshots({ journal, catalog }: Capture, changes: readonly PendingChange[]): Promise<void> {
  const { states } = journal.tables!, undecided = new Map<SnapshotPart, PendingChange[]>();
  for (const each of changes) {
    const { table } = each.relation, parts = table ? states[table.oid].parts : [];
    if (parts.length === 0 || each.commit.lsn >= parts.at(-1)!.lsn) continue;
    const older = parts.findLast(({ lsn }) => lsn <= each.commit.lsn);
    if (older) undecided.getOrInsert(older, []).push(each);
    else each.isInSnapshot = true;
  }
  for (const [{ through }, group] of undecided) {
    const keys = group.map(({ change, relation }) => relation.format.keyOf(change));
    const wereRead = await areKeysThrough(catalog, group[0].relation.table!, keys, through!);
    group.forEach((each, index) => each.isInSnapshot = !wereRead[index]);
  }
}

/**
 * Where only keys are logged, a row whose key changed comes without its large values, and a copy has no row to keep them
 * from. They are read as they are now. If that is newer than the change, the changes that made it so follow.
 */
async function fillIn({ catalog }: Capture, { change, relation: { table, format } }: PendingChange): Promise<void> {
  const { names } = format.layout, cells = change.new!;
  const missing = names.filter((name, at) =>
    cells[at] === undefined && table?.columns.some((column) => column.name === name)
  );
  if (!table?.mayRead || missing.length === 0) return;
  const read = await readCells(catalog, table, format.keyOf(change), missing);
  read?.forEach((cell, index) => cells[names.indexOf(missing[index])] = cell);
}
