import type { TriggerContext } from "../../contracts/trigger.ts";
import { describeTables, type SourceTable } from "../../sql/postgres/replication/catalog.ts";
import { CaptureConnection } from "../../sql/postgres/replication/connection.ts";
import type { TypeParsers } from "../../sql/postgres/replication/parsers.ts";
import {
  describeLacks,
  identityLacks,
  type Lack,
  lackBehindRefusal,
  type Needs,
  publicationSql,
  refuseUnfit,
  rightsLacks,
  type ServerFacts,
  serverLacks,
} from "../../sql/postgres/replication/requirements.ts";
import { createSlot, dropSlot, endOfLog, findSlot, type Slot } from "../../sql/postgres/replication/slots.ts";
import { SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Journal, Tables, TableState } from "./journal.ts";
import type { CaptureOptions } from "./options.ts";

/** What the parts of a session share. */
export interface Capture {
  options: CaptureOptions;
  context: TriggerContext;
  needs: Needs;
  journal: Journal;
  /** An ordinary connection. */
  catalog: CaptureConnection;
  parsers: TypeParsers;
  server: ServerFacts;
  /** As they were last seen. */
  tables: SourceTable[];
}

export function needsOf({ events, old, snapshot }: CaptureOptions, slot: string): Needs {
  const wantsOld = events.includes("updated") || events.includes("deleted");
  return { slot, old: wantsOld ? old : "none", readsTables: snapshot || (wantsOld && old === "key") };
}

/** Opens a replication connection, or names every right and setting that is missing. It changes nothing. */
export async function checkAndConnect(capture: Capture): Promise<CaptureConnection> {
  const { options, needs, tables, server, journal, catalog, context: { signal } } = capture;
  refuseUnfit(tables, needs);
  // The changes of a table that is being read already are in the log as they are, and to stop would not mend them.
  const staysPublished = ({ oid }: SourceTable) =>
    journal.tables?.states[oid] && publicationSql(tables, needs, server).length === 0;
  const lacks: Lack[] = [
    ...serverLacks(server),
    ...identityLacks(tables.filter((table) => !staysPublished(table)), needs),
    ...rightsLacks(tables, needs, server),
  ];
  checkFieldsExist(capture);
  const replication = await CaptureConnection.replicating(options.url, signal, journal.reader).catch((error) => {
    const lack = lackBehindRefusal(error, server);
    if (lack) lacks.push(lack);
    else if (lacks.length === 0) throw error;
  });
  if (replication && lacks.length === 0) return replication;
  await replication?.[Symbol.asyncDispose]();
  throw new SoharaError(describeLacks(lacks, catalog.place));
}

/** Makes the publication and the slot, and notes the tables in the journal. It may be cut off anywhere, and run again. */
export async function prepareSlot(capture: Capture, replication: CaptureConnection): Promise<void> {
  const { options, needs, server, journal, catalog, context: { log } } = capture, { slot: name } = needs;
  const slot = await findSlot(catalog, name, journal.reader), before = journal.tables;
  if (slot && !before && !journal.position.isMakingSlot && !options.adopt_slot) {
    throw new SoharaError(
      `${catalog.place}: the slot "${name}" exists, but this data folder did not make it. To read it would take its ` +
        "changes from the server that did. Give this trigger a `slot` of its own, or use that server's data folder. " +
        "If that is gone for good, set `adopt_slot: true`",
    );
  }
  if (!slot && !before) await journal.save({ ...journal.position, isMakingSlot: true });
  const loss = before && (lossOfSlot(slot, journal.position.lsn, await endOfLog(replication)) ?? lossOfTable(capture));
  if (loss) {
    const problem = `${catalog.place}: the slot "${name}" has missed changes, since ${loss}`;
    if (options.if_lost === "stop") {
      throw new SoharaError(`${problem}. To go on without them, set \`if_lost: start_over\``);
    }
    log("warn", `${problem}. The trigger starts over`);
  }
  // A slot can't be read from before its publication was made.
  const isKept = slot && !slot.isInvalid && !loss && server.publication !== null;
  if (slot && !isKept) await dropSlot(catalog, name);
  const statements = publicationSql(capture.tables, needs, server);
  if (statements.length > 0) {
    await catalog.query(statements.join("; "));
    capture.tables = await describeTables(catalog, options.tables, name);
  }
  const position = isKept && before
    ? journal.position
    : { lsn: isKept ? slot.confirmed : await createSlot(replication, name) };
  await journal.save(position, tablesOf(capture, before, !!loss));
}

/** Why the slot no longer has every change from `stored` on. */
function lossOfSlot(slot: Slot | undefined, stored: number, endOfLog: number): string | undefined {
  if (!slot) return "it was dropped, or this is another server";
  if (slot.isInvalid) return "the server has given it up, as it does when a slot exceeds max_slot_wal_keep_size";
  if (slot.confirmed > stored) return "something else has read it or made it anew, or the data folder is an older copy";
  if (stored > endOfLog) return "the database has been put back to an earlier state";
}

export function lossOfTable({ tables, journal }: Capture): string | undefined {
  const { states } = journal.tables!;
  for (const { name, oid, membership } of tables) {
    const state = states[oid] ?? Object.values(states).find((state) => state.name === name);
    if (state && state.membership !== membership) return `"${name}" was replaced, or taken out of the publication`;
  }
}

export function rootsOf(tables: SourceTable[], known: Tables["roots"] = {}): Tables["roots"] {
  return {
    ...known,
    ...Object.fromEntries(tables.flatMap(({ oid, leaves }) => leaves.map((leaf) => [leaf.oid, oid]))),
  };
}

function tablesOf({ tables, options: { snapshot } }: Capture, before: Tables | undefined, startsOver: boolean): Tables {
  const stateOf = ({ oid, name, membership }: SourceTable): TableState => {
    const kept = startsOver ? undefined : before?.states[oid];
    // If the snapshot is given up halfway, every change must fire, since no later part will hold it.
    if (kept) return kept.unread && !snapshot ? { name, membership: membership!, parts: [] } : { ...kept, name };
    return { name, membership: membership!, parts: [], unread: !snapshot ? undefined : startsOver ? "again" : "rest" };
  };
  return {
    states: Object.fromEntries(tables.map((table) => [table.oid, stateOf(table)])),
    roots: rootsOf(tables, before?.roots),
  };
}

/** A misspelt field would silently keep every update from firing. */
function checkFieldsExist({ options: { fields = [] }, tables }: Capture): void {
  const names = tables.flatMap(({ columns }) => columns.map(({ name }) => name));
  const unknown = fields.find((path) => !names.includes(path) && !names.includes(path.split(".")[0]));
  if (unknown === undefined) return;
  throw new SoharaError(`\`fields\` names "${unknown}", but no table has such a column.${didYouMean(unknown, names)}`);
}
