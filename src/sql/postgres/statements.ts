// The statements for a row set. Each takes the rows as one parameter of JSON, so no batch meets the limit on the number
// of parameters. `table` is the table's name as SQL.

import type { RowSet, WriteOptions } from "../../contracts/database.ts";
import { listOf, namesOf, omittedColumns, onConflict, writable } from "../table.ts";
import type { Catalogued } from "./catalogue.ts";
import { isSentInArray } from "./encode.ts";

export function insertion(
  table: string,
  { fixed, defaults }: Catalogued,
  rowSet: RowSet,
  options: WriteOptions,
): string {
  const { mode, key } = options, names = namesOf(writable(rowSet)), cells = cellsOf(rowSet, names);
  const omitted = mode === "upsert" ? omittedColumns(rowSet, key, defaults) : new Map<string, string>();
  let source = given(rowSet);
  if (mode === "upsert") {
    // One statement can't write a row twice, so of the records with one key the last is taken.
    const keyCells = cellsOf(rowSet, key);
    source = `(SELECT DISTINCT ON (${keyCells}) * FROM ${source} ORDER BY ${keyCells}, place DESC) given
      ${omitted.size > 0 ? `LEFT JOIN ${table} t ON ${hasKey(rowSet, key)}` : ""} ORDER BY given.place
      ${onConflict(names.filter((name) => !fixed.includes(name)), key)}`;
  } else if (mode === "insert-missing") {
    // Not every type can be compared, but its text can.
    source += ` WHERE NOT EXISTS (SELECT FROM ${table} t WHERE ${hasKey(rowSet, key)}
      AND ROW(${listOf(names, "t.")})::text = ROW(${cells})::text)`;
  }
  return `INSERT INTO ${table} (${listOf([...names, ...omitted.keys()])}) OVERRIDING SYSTEM VALUE
    SELECT ${[...cells, ...omitted.values()]} FROM ${source}`;
}

export function deletion(table: string, keys: RowSet): string {
  return `DELETE FROM ${table} t USING ${given(keys)} WHERE ${hasKey(keys, namesOf(keys))}`;
}

/** The new key is the second parameter. */
export function keyUpdate(table: string, from: RowSet, to: RowSet): string {
  const key = namesOf(from);
  return `UPDATE ${table} t SET (${listOf(key)}) = (SELECT ${cellsOf(to, key)} FROM ${given(to, "$2")})
    FROM ${given(from)} WHERE ${hasKey(from, key)}`;
}

/** The rows with these keys, each followed by the place of its key, counted from 1. */
export function selection(table: string, keys: RowSet): string {
  return `SELECT t.*, given.place FROM ${given(keys)} JOIN ${table} t ON ${hasKey(keys, namesOf(keys))}`;
}

/** The rows as a table. */
function given({ cells }: RowSet, parameter = "$1"): string {
  const typed = cells.map(({ target }, index) => `c${index} ${target.type}`);
  const names = cells.map((_, index) => `c${index}`);
  return `ROWS FROM (json_to_recordset(${parameter}::text::json) AS (${typed})) WITH ORDINALITY given (${names}, place)`;
}

function cellsOf(rowSet: RowSet, names: readonly string[]): string[] {
  const all = namesOf(rowSet);
  return names.map((name) => {
    const index = all.indexOf(name);
    return isSentInArray(rowSet.cells[index]) ? `(given.c${index} -> 0)` : `given.c${index}`;
  });
}

function hasKey(rowSet: RowSet, key: readonly string[]): string {
  return `(${listOf(key, "t.")}) = (${cellsOf(rowSet, key)})`;
}
