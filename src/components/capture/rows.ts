import type { Fields, Value } from "../../data/value.ts";
import { differsIn } from "../../messaging/change_filter.ts";
import type { Lsn } from "../../sql/postgres/replication/lsn.ts";
import type { Parser } from "../../sql/postgres/replication/parsers.ts";
import type { Cell, RowMessage } from "../../sql/postgres/replication/pgoutput.ts";
import type { CaptureOptions, ChangeKind } from "./options.ts";

/** An event has one transaction, or as much of a larger one or of a snapshot as stays within these. */
export const EVENT_ROWS = 1000, EVENT_BYTES = 2 ** 20;

/** A change of one row, as the server spells it. */
export interface RowChange {
  kind: Exclude<ChangeKind, "truncated">;
  old?: Cell[];
  new?: Cell[];
}

export interface Layout {
  table: string;
  names: string[];
  parsers: Parser[];
  /** The places of the key's columns. There are none if the table has no key. */
  key: number[];
  /** The places of the columns that an old row has, if it lacks others. */
  identity?: number[];
}

/** Makes records of the rows of one table, for as long as its columns stay as they are. */
export class RowFormat {
  constructor(readonly layout: Layout, readonly options: Pick<CaptureOptions, "events" | "fields">) {}

  /** An update of the key is a delete and an insert, so that each change is of one key. */
  changesOf({ isUpdate, old: given, new: sent }: RowMessage): RowChange[] {
    const { key, identity } = this.layout;
    // The server leaves out an old key that is unchanged, and sends nulls for the columns that it has not logged.
    const logged = given ?? (isUpdate ? sent : undefined);
    const old = logged && identity ? logged.map((cell, at) => identity.includes(at) ? cell : undefined) : logged;
    if (!sent) return [{ kind: "deleted", old }];
    if (!old) return [{ kind: "created", new: sent }];
    const now = sent.map((cell, at) => cell === undefined ? old[at] : cell);
    if (key.every((at) => old[at] === now[at])) return [{ kind: "updated", old, new: now }];
    return [{ kind: "deleted", old }, { kind: "created", new: now }];
  }

  keyOf(change: RowChange): Cell[] {
    return this.layout.key.map((at) => (change.new ?? change.old!)[at]);
  }

  /** It gives none for a change that is not to fire. */
  recordOf(change: RowChange, lsn: Lsn): Fields | undefined {
    const { table, names, key, identity } = this.layout, { events, fields } = this.options, { kind } = change;
    if (!events.includes(kind)) return undefined;
    const changed = kind !== "updated"
      ? names
      : identity
      ? null
      : names.filter((_, at) => change.old![at] !== change.new![at]);
    if (changed?.length === 0 && kind === "updated") return undefined;
    const old = this.#rowOf(change.old), now = this.#rowOf(change.new), row = (now ?? old)!;
    if (kind === "updated" && fields && changed && !differsIn(fields, old, now)) return undefined;
    const keyFields: Fields = new Map();
    for (const at of key) keyFields.set(names[at], row.get(names[at]) ?? null);
    return recordOf(kind, table, key.length > 0 ? keyFields : null, old, now, changed, lsn);
  }

  #rowOf(cells: Cell[] | undefined): Fields | null {
    if (!cells) return null;
    const { names, parsers } = this.layout, row: Fields = new Map();
    for (let at = 0; at < names.length; at++) {
      const cell = cells[at];
      if (cell !== undefined) row.set(names[at], cell === null ? null : parsers[at](cell));
    }
    return row;
  }
}

export function truncationOf(table: string, lsn: Lsn): Fields {
  return recordOf("truncated", table, null, null, null, [], lsn);
}

function recordOf(
  event: ChangeKind,
  table: string,
  key: Value,
  old: Value,
  now: Value,
  changed: Value,
  lsn: Lsn,
): Fields {
  return new Map<string, Value>().set("event", event).set("table", table).set("key", key).set("old", old).set(
    "new",
    now,
  )
    .set("changed", changed).set("lsn", lsn);
}
