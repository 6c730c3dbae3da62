import { SoharaError } from "../../../util/errors.ts";
import { didYouMean } from "../../../util/suggest.ts";
import { splitTableName } from "../../table.ts";
import { literal } from "../settings.ts";
import type { CaptureConnection } from "./connection.ts";

/** A table whose changes are wanted. Each `sql` is a name as SQL. */
export interface SourceTable {
  /** As the flow spells it. */
  name: string;
  oid: number;
  sql: string;
  schemaSql: string;
  /** A `relkind` of `pg_class`, or `u` for a table that is not logged. */
  kind: string;
  isOwned: boolean;
  mayUseSchema: boolean;
  mayRead: boolean;
  hasRowSecurity: boolean;
  /** Identifies the table's entry in the publication, and is new if the table was ever out of it. */
  membership: number | null;
  /** The publication leaves out some of its rows or columns. */
  isFiltered: boolean;
  /** `generated` is `s` for a stored column, `v` for a virtual one, and else empty. */
  columns: { name: string; type: number; generated: string }[];
  /** The columns of its replica identity index, else of its primary key. `cast` gives a literal their type and order. */
  key: { name: string; cast: string }[];
  hasPrimaryKey: boolean;
  /** The tables that its foreign keys refer to. */
  references: number[];
  /** Its foreign keys to itself. */
  selfReferences: SelfReference[];
  /** The tables that hold its rows: its partitions, or else itself. */
  leaves: { oid: number; sql: string; identity: "row" | "key" | "none" }[];
}

export type SelfReference = Record<"columns" | "targets", string[]>;

const columnNames = (numbers: string) =>
  `ARRAY(SELECT attname FROM unnest(${numbers}) WITH ORDINALITY k (number, place), pg_attribute
    WHERE attrelid = c.oid AND attnum = number ORDER BY place)`;

const nameOf = (table: string) => `format('%s.%I', ${table}.relnamespace::regnamespace, ${table}.relname)`;

/** A deferrable key does not serve as an identity. */
const HAS_IDENTITY = `EXISTS (SELECT FROM pg_index WHERE indrelid = l.oid AND indisvalid AND indimmediate
  AND CASE l.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)`;

/** `to_jsonb` reads the columns that only newer servers have. */
const FACTS = `json_build_object(
  'oid', c.oid::int8, 'sql', ${nameOf("c")}, 'schemaSql', quote_ident(nspname),
  'kind', CASE relpersistence WHEN 'p' THEN relkind ELSE 'u' END,
  'isOwned', pg_has_role(relowner, 'USAGE'), 'mayUseSchema', has_schema_privilege(n.oid, 'USAGE'),
  'mayRead', has_table_privilege(c.oid, 'SELECT'), 'hasRowSecurity', row_security_active(c.oid),
  'membership', m.oid::int8, 'isFiltered', coalesce(to_jsonb(m) ->> 'prqual', to_jsonb(m) ->> 'prattrs') IS NOT NULL,
  'columns', ARRAY(SELECT json_build_object('name', attname, 'type', atttypid::int8, 'generated', attgenerated)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
  'key', ARRAY(SELECT json_build_object('name', attname, 'cast', '::' || format_type(atttypid, atttypmod) || coalesce(
      (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation), ''))
    FROM (SELECT * FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)
      ORDER BY indisreplident DESC LIMIT 1) i, unnest(indkey::int2[]) WITH ORDINALITY k (number, place), pg_attribute
    WHERE attrelid = c.oid AND attnum = number AND place <= indnkeyatts ORDER BY place),
  'hasPrimaryKey', EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate),
  'references', ARRAY(SELECT confrelid::int8 FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f'),
  'selfReferences', ARRAY(
    SELECT json_build_object('columns', ${columnNames("conkey")}, 'targets', ${columnNames("confkey")})
    FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid ORDER BY conname),
  'leaves', ARRAY(
    WITH RECURSIVE tree (oid) AS (SELECT c.oid UNION ALL
      SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid WHERE c.relkind = 'p')
    SELECT json_build_object('oid', l.oid::int8, 'sql', ${nameOf("l")},
      'identity', CASE WHEN l.relreplident = 'f' THEN 'row' WHEN ${HAS_IDENTITY} THEN 'key' ELSE 'none' END)
    FROM tree JOIN pg_class l USING (oid) WHERE l.relkind = 'r' ORDER BY l.oid))`;

/** It reads only the catalogue, and so waits for no lock on the tables. */
export async function describeTables(
  connection: CaptureConnection,
  names: readonly string[],
  publication: string,
): Promise<SourceTable[]> {
  const tables: SourceTable[] = [];
  for (const given of names) {
    const { schema, name } = splitTableName(given);
    const inSchema = schema ? `lower(nspname) = lower(${literal(schema)})` : "pg_table_is_visible(c.oid)";
    const candidates = `pg_class c JOIN pg_namespace n ON n.oid = relnamespace AND ${inSchema}`;
    const [found] = await connection.query<{ facts: string }>(`
      SELECT ${FACTS}::text AS facts FROM ${candidates}
      LEFT JOIN pg_publication_rel m
        ON prrelid = c.oid AND prpubid = (SELECT oid FROM pg_publication WHERE pubname = ${literal(publication)})
      WHERE lower(relname) = lower(${literal(name)})
      ORDER BY relname = ${literal(name)} DESC, nspname = ${literal(schema ?? "")} DESC LIMIT 1`);
    if (found) {
      tables.push({ name: given, ...JSON.parse(found.facts) });
      continue;
    }
    const others = await connection.query<{ relname: string }>(
      `SELECT relname FROM ${candidates} WHERE relkind IN ('r', 'p') AND nspname <> 'pg_catalog'`,
    );
    const hint = didYouMean(name, others.map(({ relname }) => relname));
    throw new SoharaError(`${connection.place} has no table "${given}".${hint}`);
  }
  return tables;
}

/** Each table once, and behind those that it refers to, as far as cycles allow. */
export function parentsFirst(tables: readonly SourceTable[]): SourceTable[] {
  const left = new Map(tables.map((table) => [table.oid, table]));
  const withParents = (oid: number): SourceTable[] => {
    const table = left.get(oid);
    return left.delete(oid) ? [...table!.references.flatMap(withParents), table!] : [];
  };
  return tables.flatMap(({ oid }) => withParents(oid));
}

/** Whether a `TRUNCATE` that names these partitions has emptied the table. Those attached since do not count. */
export async function emptiesTable(
  connection: CaptureConnection,
  { oid }: SourceTable,
  partitions: readonly number[],
  xid: number,
): Promise<boolean> {
  const spared = await connection.query(`
    SELECT 1 FROM pg_partition_tree(${oid}) JOIN pg_inherits ON inhrelid = relid
    WHERE isleaf AND relid::oid NOT IN (${partitions}) AND age(pg_inherits.xmin) > age('${xid}'::xid)`);
  return spared.length === 0;
}
