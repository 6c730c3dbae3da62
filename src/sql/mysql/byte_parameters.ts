// Records spell bytes as text such as `\x00ff`, which a text column must get as it is. The server does not tell what a
// placeholder is for, so that is read from the statement.

import type { Value } from "../../data/value.ts";
import type { Session } from "../../contracts/database.ts";
import { DatabaseError } from "../errors.ts";
import { tokensOf } from "../statement.ts";
import { mysql } from "./dialect.ts";
import { IS_BYTES } from "./literals.ts";

const BEFORE_TABLE = /^(insert|replace|ignore|into|update|from|join|using|,)$/i;
const IS_NAME = /^[\p{L}_`"]/u;

/** For each placeholder, whether it is written to a column of bytes, or compared with one. */
export async function takesBytes(session: Session, sql: string): Promise<boolean[]> {
  const tokens = tokensOf(sql, mysql).map(([token]) => token), columns: Value[][] = [];
  for (const table of tablesIn(tokens)) {
    const { rows } = await session.query(`SHOW COLUMNS FROM ${table}`).catch((error) => {
      // The name may be that of a column or of a subquery.
      if (error instanceof DatabaseError && error.category === "statement") return { rows: [] };
      throw error;
    });
    columns.push(...rows);
  }
  const inserted = insertedColumns(tokens, columns.map(([name]) => String(name).toLowerCase()));
  return tokens.flatMap((token, at) => {
    if (token !== "?") return [];
    const name = comparedColumn(tokens, at) ?? inserted.get(at);
    const types = columns.filter(([each]) => String(each).toLowerCase() === name).map(([, type]) => String(type));
    return types.length > 0 && types.every((type) => IS_BYTES.test(type));
  });
}

function nameOf(token = ""): string | undefined {
  return IS_NAME.test(token) ? token.replace(/^[`"]|[`"]$/g, "").toLowerCase() : undefined;
}

/** As SQL, in their order. */
function tablesIn(tokens: string[]): Set<string> {
  let isAmongTables = false;
  return new Set(tokens.flatMap((token, at) => {
    if (/^(select|set|where|values?|on|by|\()$/i.test(token)) isAmongTables = false;
    else if (token !== "," && BEFORE_TABLE.test(token)) isAmongTables = true;
    else if (isAmongTables && BEFORE_TABLE.test(tokens[at - 1]) && nameOf(token)) {
      return tokens.slice(at, at + (tokens[at + 1] === "." ? 3 : 1)).join("");
    }
    return [];
  }));
}

/** The column of `column = ?`, `column in (?, ?)` and the like. */
function comparedColumn(tokens: string[], at: number): string | undefined {
  let start = at - 1;
  while (/^[?,]$/.test(tokens[start])) start--;
  if (tokens[start] === "(" && /^in$/i.test(tokens[start - 1])) {
    return nameOf(tokens[start - (/^not$/i.test(tokens[start - 2]) ? 3 : 2)]);
  }
  for (start = at - 1; /^[=<>!]$/.test(tokens[start]);) start--;
  return start < at - 1 ? nameOf(tokens[start]) : undefined;
}

/** By the place of a token: the column of an `INSERT` that it is the whole value of. `all` starts with the table's. */
function insertedColumns(tokens: string[], all: string[]): Map<number, string | undefined> {
  const columns = new Map<number, string | undefined>();
  const start = tokens.findIndex((token) => /^(values?|select)$/i.test(token));
  if (!/^(insert|replace)$/i.test(tokens[0]) || start < 0) return columns;
  const listed = tokens.slice(tokens.lastIndexOf("(", start) + 1, start - 1).filter((token) => token !== ",");
  const names = tokens[start - 1] === ")" ? listed.map(nameOf) : all, level = /^select$/i.test(tokens[start]) ? 0 : 1;
  for (let at = start + 1, depth = 0, place = 0; at < tokens.length; at++) {
    const token = tokens[at];
    if (depth === 0 && /^(on|from|where|returning)$/i.test(token)) break;
    if (token === "(" && ++depth === level) place = 0;
    else if (token === ")") depth--;
    else if (depth === level && token === ",") place++;
    else if (depth === level) columns.set(at, names[place]);
  }
  return columns;
}
