import { describeTables, type SourceTable } from "../../sql/postgres/replication/catalog.ts";
import type { RelationMessage } from "../../sql/postgres/replication/pgoutput.ts";
import { describeLacks, identityLacks } from "../../sql/postgres/replication/requirements.ts";
import { Reconnect } from "../../sql/postgres/replication/stream.ts";
import { RowFormat } from "./rows.ts";
import { type Capture, lossOfTable, rootsOf } from "./setup.ts";

/** A table or a partition, as the stream last described it. */
export interface Relation {
  format: RowFormat;
  /** A partition that was dropped or detached before it was first seen has none. */
  table?: SourceTable;
}

/** The stream says nothing of a table that has been replaced, so the catalogue is read this often. */
const CHECK_INTERVAL = 5000;

/** Follows the tables through changes of their definitions. */
export class Relations {
  /** Those of a table that was taken out of `tables` are left out. */
  readonly byOid = new Map<number, Relation>();
  #checkedAt = -Infinity;
  #warning?: string;

  constructor(readonly capture: Capture) {}

  async define({ oid, schema, name, isFull, columns }: RelationMessage): Promise<void> {
    const { capture } = this, { journal, options, parsers } = capture, names = columns.map(({ name }) => name);
    const find = () => capture.tables.find((table) => table.oid === journal.tables!.roots[oid]);
    // It is a new partition, or its key may have been renamed or replaced.
    if (!find() || this.byOid.has(oid) && String(this.byOid.get(oid)!.format.layout.names) !== String(names)) {
      await this.#check();
    }
    const table = find();
    if (!table && oid in journal.tables!.roots) return;
    const identity = isFull ? undefined : names.flatMap((_, at) => columns[at].isIdentity ? at : []);
    const key = table?.key.map(({ name }) => names.indexOf(name)) ?? [];
    const isKeyLogged = key.length > 0 && key.every((at) => at >= 0 && (identity?.includes(at) ?? true));
    const format = new RowFormat({
      table: table?.name ?? `${schema}.${name}`,
      names,
      parsers: await parsers.of(columns.map(({ type }) => type)),
      key: isKeyLogged ? key : identity ?? [],
      identity,
    }, options);
    this.byOid.set(oid, { format, table });
  }

  async checkIfDue(): Promise<void> {
    if (this.capture.context.clock.now() - this.#checkedAt >= CHECK_INTERVAL) await this.#check();
  }

  async #check(): Promise<void> {
    const { capture } = this, { catalog, journal, needs, options, context: { clock, log } } = capture;
    const tables = capture.tables = await describeTables(catalog, options.tables, needs.slot), known = journal.tables!;
    this.#checkedAt = clock.now();
    if (lossOfTable(capture)) throw new Reconnect();
    if (tables.some(({ leaves }) => leaves.some(({ oid }) => !(oid in known.roots)))) {
      await journal.save(journal.position, { ...known, roots: rootsOf(tables, known.roots) });
    }
    const lacks = identityLacks(tables, needs),
      warning = lacks.length > 0 ? describeLacks(lacks, catalog.place) : undefined;
    if (warning && warning !== this.#warning) log("warn", warning);
    this.#warning = warning;
  }
}
