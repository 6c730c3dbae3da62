// What the server says of a table.

import type { TableSchema } from "../../contracts/database.ts";
import { quoted } from "../statement.ts";
import { MANAGED_COMMENT } from "../table.ts";
import type { MysqlSession } from "./database.ts";

export const FIND_IN_ANY_CASE = `
  SELECT table_name FROM information_schema.tables
  WHERE table_schema = coalesce(?, database()) AND lower(table_name) = lower(?)`;

export const REFERRERS = `
  SELECT constraint_name, table_schema, table_name, column_name, referenced_column_name
  FROM information_schema.key_column_usage
  WHERE referenced_table_schema = coalesce(?, database()) AND referenced_table_name = ?`;

/** The engines that can't undo a statement, as bisection needs. */
const NO_TRANSACTIONS = /^\) ENGINE=(MyISAM|MRG_MyISAM|Aria|MEMORY|CSV|ARCHIVE)\b/im;

export interface Catalogued {
  /** The table's `CREATE` statement. While that stays the same, so does the rest. */
  definition: string;
  schema: TableSchema;
  /** The columns of each unique index, by its name. A part of a column is `null`. */
  uniqueIndexes: Map<string, (string | null)[]>;
  autoIncrement?: string;
  /** The columns that a row must have, or that a check may read. */
  checked: string[];
  engineWithoutTransactions?: string;
}

/** `sql` is the table's name as SQL. `known` spares the other queries if the table has not changed. */
export async function describe(
  session: MysqlSession,
  sql: string,
  name: string,
  known?: Catalogued,
): Promise<Catalogued> {
  const show = async (what: string) => (await session.run({ sql: `SHOW ${what} ${sql}` })).rows as string[][];
  const definition = (await show("CREATE TABLE"))[0][1].replace(/ AUTO_INCREMENT=\d+/, "");
  if (definition === known?.definition) return known;
  const lines = definition.split("\n"), uniqueIndexes: Catalogued["uniqueIndexes"] = new Map();
  for (const [, isNotUnique, index, , column, , , prefix] of await show("INDEX FROM")) {
    if (!Number(isNotUnique)) uniqueIndexes.getOrInsert(index, []).push(prefix === null ? column : null);
  }
  const isManaged = definition.includes(`COMMENT='${MANAGED_COMMENT}`), primaryKey = uniqueIndexes.get("PRIMARY") ?? [];
  const hasChecks = /\bCHECK \((?!json_valid\()/.test(definition), checked: string[] = [];
  let autoIncrement: string | undefined;
  const columns = (await show("COLUMNS FROM")).map(([name, type, isNullable, , byDefault, extra]) => {
    const isGenerated = /(VIRTUAL|STORED) GENERATED/.test(extra),
      isRequired = isNullable === "NO" && byDefault === null;
    if (extra.includes("auto_increment")) autoIncrement = name;
    else if (!isGenerated && (isRequired || hasChecks)) checked.push(name);
    // MariaDB's JSON is text with a check.
    if (definition.includes(`CHECK (json_valid(${quoted(name)}))`)) type = "json";
    if (isManaged && primaryKey.includes(name)) {
      type = type.replace(/^varchar.*/, "longtext").replace(/^varbin.*/, "longblob");
    }
    const hasDefault = byDefault !== null || name === autoIncrement;
    // Only MariaDB shows the width in which integers are printed. It means something only for a boolean.
    return { name, type: type.replace(/(?<=int)\((?!1\))\d+\)/, ""), hasDefault, isGenerated };
  });
  const foreignKeys = lines.filter((line) => /^ +CONSTRAINT .* FOREIGN KEY /.test(line));
  const refersToItself = foreignKeys.some((line) => line.includes(`REFERENCES ${quoted(name)} (`));
  return {
    definition,
    schema: {
      columns,
      primaryKey: primaryKey.includes(null) ? [] : primaryKey as string[],
      isManaged,
      hasForeignKeys: foreignKeys.length > 0,
      refersToItself,
    },
    uniqueIndexes,
    autoIncrement,
    checked,
    engineWithoutTransactions: NO_TRANSACTIONS.exec(definition)?.[1],
  };
}
