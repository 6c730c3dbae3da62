// What the system catalogues say of a table.

import type { TableSchema } from "../../contracts/database.ts";
import type { Value } from "../../data/value.ts";
import { MANAGED_COMMENT } from "../table.ts";

/** It runs for each batch, so it is kept cheap to plan. A type numbered from 16384 on may be a domain with a default. */
export const DESCRIBE = `
  SELECT attname, format_type(atttypid, atttypmod),
    atthasdef OR attidentity <> '' OR relkind NOT IN ('r', 'p') OR atttypid >= 16384,
    attgenerated <> '', attidentity,
    (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
    CASE WHEN atthasdef THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (c.oid, attnum))
      WHEN atttypid >= 16384 THEN (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE oid = atttypid) END,
    has_column_privilege(c.oid, attnum, 'SELECT') AND has_column_privilege(c.oid, attnum, 'INSERT'),
    (SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (c.oid, c.tableoid, 0)),
    relkind IN ('r', 'p'), relrowsecurity,
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid),
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f')
  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  WHERE c.oid = (SELECT to_regclass($1)::oid)
  ORDER BY attnum`;

export const FIND_IN_ANY_CASE = `
  SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE lower(relname) = lower($1) AND relkind IN ('r', 'p', 'v', 'f')
    AND coalesce(lower(nspname) = lower($2), pg_table_is_visible(c.oid))`;

export const REFERRERS = `
  SELECT conname, nspname, relname, a.attname, target.attname
  FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace,
    unnest(conkey, confkey) pair (own, other), pg_attribute a, pg_attribute target
  WHERE confrelid = to_regclass($1) AND conparentid = 0
    AND (a.attrelid, a.attnum) = (conrelid, own) AND (target.attrelid, target.attnum) = (confrelid, other)`;

type Described = [
  column: string,
  type: string,
  hasDefault: boolean,
  isGenerated: boolean,
  identity: "a" | "d" | "",
  placeInKey: number | null,
  byDefault: string | null,
  mayCopy: boolean,
  comment: string | null,
  isTable: boolean,
  hasRowSecurity: boolean,
  refersToItself: boolean,
  hasForeignKeys: boolean,
];

export interface Catalogued {
  schema: TableSchema;
  hasRowSecurity: boolean;
  /** Views and tables with row security refuse `COPY`. */
  takesCopy: boolean;
  /** The identity columns that are `GENERATED ALWAYS`, which no update may set. */
  fixed: string[];
  /** For `omittedColumns`. Those of a view are not known. */
  defaults: Map<string, string | null>;
}

/** From the result of `DESCRIBE`, which must have a row. */
export function fromCatalogue(result: Value[][]): Catalogued {
  const rows = result as Described[];
  const [, , , , , , , , comment, isTable, hasRowSecurity, refersToItself, hasForeignKeys] = rows[0];
  const defaults = new Map<string, string | null>();
  for (const [name, type, , isGenerated, identity, , byDefault, mayCopy] of rows) {
    if (isTable && mayCopy && !isGenerated && !identity) {
      defaults.set(name, byDefault && `CAST(${byDefault} AS ${type})`);
    }
  }
  return {
    schema: {
      columns: rows.map(([name, type, hasDefault, isGenerated]) => ({ name, type, hasDefault, isGenerated })),
      primaryKey: rows.filter((row) => row[5] !== null).sort((a, b) => a[5]! - b[5]!).map(([name]) => name),
      isManaged: comment?.includes(MANAGED_COMMENT) ?? false,
      hasForeignKeys,
      refersToItself,
    },
    hasRowSecurity,
    takesCopy: isTable && !hasRowSecurity,
    fixed: rows.filter((row) => row[4] === "a").map(([name]) => name),
    defaults,
  };
}
