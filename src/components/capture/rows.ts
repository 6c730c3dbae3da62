import { ByteWriter } from "../../bytes/bytes.ts";
import { writeJson } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { differsIn } from "../../messaging/change_filter.ts";
import { NESTED } from "../../sql/kinds.ts";
import type { Lsn } from "../../sql/postgres/replication/lsn.ts";
import type { ColumnReader } from "../../sql/postgres/replication/parsers.ts";
import type { Cell, RowMessage } from "../../sql/postgres/replication/pgoutput.ts";
import { type ChangeMetadata, type JsonNulls, spellTypes } from "../../sql/source_types.ts";
import { type CaptureOptions, type ChangeKind, EVENTS } from "./options.ts";

/** An event has one transaction, or as much of a larger one or of a snapshot as stays within these. */
export const EVENT_ROWS = 1000, EVENT_BYTES = 2 ** 20;

const COMMA = 0x2c, OPEN_BRACE = 0x7b, CLOSE_BRACE = 0x7d;

/** A change of one row, as the server spells it. */
export interface RowChange {
  kind: Exclude<ChangeKind, "truncated">;
  old?: Cell[];
  new?: Cell[];
  /** For the delete of a row whose key changed: the row as the `created` that follows has it. */
  successor?: Cell[];
}

/** Where in the log some records are from. */
export interface Commit {
  lsn: Lsn;
  /** The end of their lines. */
  suffix: string;
}

/** Transactions that follow each other often share a millisecond, and to spell one is slow. */
let spelt = { time: NaN, json: "" };

/** A snapshot has no `time`. */
export function commitAt(lsn: Lsn, time?: number): Commit {
  if (time !== undefined && time !== spelt.time) spelt = { time, json: JSON.stringify(new Date(time)) };
  return { lsn, suffix: `,"lsn":${lsn},"committed_at":${time === undefined ? null : spelt.json}}\n` };
}

export interface Layout {
  table: string;
  names: string[];
  parsers: ColumnReader[];
  /** The places of the key's columns. There are none if the table has no key. */
  key: number[];
  /** The places of the columns that an old row has, if it lacks others. */
  identity?: number[];
}

/** Makes records of the rows of one table, for as long as its columns stay as they are. */
export class RowFormat {
  readonly #types: string;
  readonly #jsonColumns: number[];
  readonly #all: number[];
  /** The parts of a record that are the same for every row. */
  readonly #heads: Record<string, ByteWriter>;
  readonly #labels: ByteWriter[];
  readonly #allChanged: ByteWriter;

  constructor(readonly layout: Layout, readonly options: Pick<CaptureOptions, "events" | "fields" | "order">) {
    const { names, table } = layout, json = JSON.stringify;
    this.#types = spellTypes(table, names.map((name, at) => ({ name, kinds: layout.parsers[at].kinds })));
    this.#all = [...names.keys()];
    this.#jsonColumns = this.#all.filter((at) => layout.parsers[at].kinds === NESTED);
    this.#heads = Object.fromEntries(EVENTS.map((kind) => [kind, encoded(headOf(kind, table))]));
    this.#labels = names.map((name) => encoded(`,${json(name)}:`));
    this.#allChanged = encoded(`,"changed":${json(names)}`);
  }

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
    // A copy that updates the key relies on the `created` to come next.
    const { order, events } = this.options, isPaired = order === "commit" && events.includes("created");
    return [{ kind: "deleted", old, successor: isPaired ? now : undefined }, { kind: "created", new: now }];
  }

  keyOf(change: RowChange): Cell[] {
    return this.layout.key.map((at) => (change.new ?? change.old!)[at]);
  }

  /** Whether the options ask for the change. An update that leaves the row as it was fires nothing. */
  fires({ kind, old, new: now }: RowChange): boolean {
    const { events, fields } = this.options;
    if (!events.includes(kind)) return false;
    if (kind !== "updated" || this.layout.identity) return true;
    return fields
      ? differsIn(fields, this.#valuesOf(old!), this.#valuesOf(now!))
      : old!.some((cell, at) => cell !== now![at]);
  }

  /** Writes the record as a line in the stored form. Building it as a value first would cost more than all else. */
  write(out: ByteWriter, change: RowChange, commit: Commit, metadata: ChangeMetadata): void {
    const { key, identity, table } = this.layout, { kind, old, new: now } = change;
    metadata.add(table, this.#types, this.#jsonNullsOf(change));
    copy(this.#heads[kind], out);
    this.#writeRow(out, key.length > 0 ? now ?? old : undefined, key);
    out.text(',"old":');
    this.#writeRow(out, old, this.#all);
    out.text(',"new":');
    this.#writeRow(out, now, this.#all);
    if (change.successor) {
      out.text(',"new_key":');
      this.#writeRow(out, change.successor, key);
    }
    if (kind !== "updated") copy(this.#allChanged, out);
    else {
      out.text(',"changed":');
      writeJson(out, identity ? null : this.layout.names.filter((_, at) => old![at] !== now![at]));
    }
    out.text(commit.suffix);
  }

  #jsonNullsOf(change: RowChange): JsonNulls | undefined {
    if (this.#jsonColumns.length === 0) return undefined;
    const [old, now] = [change.old, change.new].map((cells) =>
      this.#jsonColumns.filter((at) => cells?.[at]?.trim() === "null").map((at) => this.layout.names[at])
    );
    return old.length + now.length > 0 ? { old, new: now } : undefined;
  }

  #writeRow(out: ByteWriter, cells: Cell[] | undefined, columns: number[]): void {
    if (!cells) return out.text("null");
    const { parsers } = this.layout, start = out.at;
    for (const at of columns) {
      const cell = cells[at];
      if (cell === undefined) continue;
      copy(this.#labels[at], out);
      writeJson(out, cell === null ? null : parsers[at].parse(cell), true);
    }
    // The comma of the first label becomes the opening brace.
    if (out.at === start) out.byte(COMMA);
    out.bytes[start] = OPEN_BRACE;
    out.byte(CLOSE_BRACE);
  }

  #valuesOf(cells: Cell[]): Fields {
    const { names, parsers } = this.layout;
    return new Map(cells.map((cell, at) => [names[at], typeof cell === "string" ? parsers[at].parse(cell) : null]));
  }
}

export function truncationOf(table: string, { suffix }: Commit): Uint8Array {
  return encoded(`${headOf("truncated", table)}null,"old":null,"new":null,"changed":[]${suffix}`).written();
}

function headOf(kind: ChangeKind, table: string): string {
  return `{"event":"${kind}","table":${JSON.stringify(table)},"key":`;
}

function encoded(text: string): ByteWriter {
  const out = new ByteWriter();
  out.text(text);
  return out;
}

function copy({ view, at }: ByteWriter, out: ByteWriter): void {
  out.copyText(view, 0, at);
}
