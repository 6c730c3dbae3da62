// The statements of a change capture that read the tables themselves.

import { decodeText } from "../../../bytes/bytes.ts";
import { listOf } from "../../table.ts";
import type { SelfReference, SourceTable } from "./catalog.ts";
import { literal } from "../settings.ts";
import type { CaptureConnection } from "./connection.ts";
import type { Cell } from "./pgoutput.ts";

const ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Keeps the table from being rewritten, and tells whether it is as the snapshot knows it. If not, it would look empty. */
export async function lockUnchanged(snapshot: CaptureConnection, table: SourceTable): Promise<boolean> {
  await snapshot.query(`LOCK TABLE ${rowsOf(table)} IN ACCESS SHARE MODE`);
  const rewritten = await snapshot.query(
    `SELECT 1 FROM pg_class WHERE oid IN (${[table, ...table.leaves].map(({ oid }) => oid)})
    AND relfilenode <> coalesce(pg_relation_filenode(oid), 0)`,
  );
  return rewritten.length === 0;
}

/** A foreign key of the table to itself by which some row would come before its parent in the order of the key. */
export async function referenceAgainstKey(
  connection: CaptureConnection,
  table: SourceTable,
): Promise<SelfReference | undefined> {
  const key = table.key.map(({ name }) => name);
  if (key.length === 0) return table.selfReferences[0];
  for (const reference of table.selfReferences) {
    const found = await connection.query(`SELECT 1 FROM ${rowsOf(table)} c JOIN ${rowsOf(table)} p
      ON (${listOf(reference.columns, "c.")}) = (${listOf(reference.targets, "p.")})
      WHERE (${listOf(key, "p.")}) > (${listOf(key, "c.")}) LIMIT 1`);
    if (found.length > 0) return reference;
  }
}

/**
 * The table's rows in the order of its key, from behind the key `after`, or else with the parents of `reference`
 * first. Each frame is one for `parseCopyRow`.
 */
export async function* copyRows(
  connection: CaptureConnection,
  table: SourceTable,
  columns: readonly string[],
  { after, reference }: { after?: readonly Cell[]; reference?: SelfReference },
): AsyncGenerator<Uint8Array[]> {
  const key = keyOf(table), where = after ? `WHERE (${key}) > ${keyLiteral(table, after)}` : "";
  const query = reference
    ? byDepth(table, columns, reference)
    : `SELECT ${listOf(columns)} FROM ${rowsOf(table)} ${where} ${key && `ORDER BY ${key}`}`;
  const { frames } = await connection.copy(`COPY (${query}) TO STDOUT`);
  for (let taken; (taken = await frames.take()).length > 0;) yield taken;
}

/** A row has one parent, so no cycle can be reached from a root. The rows of cycles come last. */
function byDepth(table: SourceTable, selected: readonly string[], { columns, targets }: SelfReference): string {
  const parent = `(${listOf(columns, "t.")})`, own = listOf(targets, "t."), names = targets.map((_, at) => `key${at}`);
  const isChild = `(${parent} <> (${own}) OR NOT (${own}) IS NOT NULL) AND ${parent} IS NOT NULL`;
  return `WITH RECURSIVE tree (part, place, depth, ${names}) AS (
      SELECT t.tableoid, t.ctid, 0, ${own} FROM ${rowsOf(table)} t WHERE NOT (${isChild})
      UNION ALL SELECT t.tableoid, t.ctid, tree.depth + 1, ${own}
      FROM tree JOIN ${rowsOf(table)} t ON ${parent} = (${listOf(names, "tree.")}) AND ${isChild})
    SELECT ${listOf(selected, "t.")} FROM ${rowsOf(table)} t
    LEFT JOIN tree ON tree.part = t.tableoid AND tree.place = t.ctid ORDER BY tree.depth`;
}

/** A line of the text format of `COPY`. */
export function parseCopyRow(line: Uint8Array): Cell[] {
  const text = decodeText(line, 0, line.length - 1), cells = text.split("\t");
  if (!text.includes("\\")) return cells;
  return cells.map((cell) => cell === "\\N" ? null : cell.replace(/\\(.)/gs, (_, letter) => ESCAPES[letter] ?? letter));
}

/** For each key, whether it sorts no later than `last`. Only the server knows the order of its types and collations. */
export async function areKeysThrough(
  connection: CaptureConnection,
  table: SourceTable,
  keys: readonly (readonly Cell[])[],
  last: readonly Cell[],
): Promise<boolean[]> {
  const rows = keys.map((key, index) => `(${index}, ${key.map(cellSql).join(", ")})`);
  const typed = table.key.map(({ cast }, index) => `column${index + 2}${cast}`).join(", ");
  const answers = await connection.query<{ isThrough: boolean }>(
    `SELECT (${typed}) <= ${keyLiteral(table, last)} AS "isThrough" FROM (VALUES ${
      rows.join(", ")
    }) keys ORDER BY column1`,
  );
  return answers.map(({ isThrough }) => isThrough);
}

/** Some columns of the row that has this key now, if there is one. */
export async function readCells(
  connection: CaptureConnection,
  table: SourceTable,
  key: readonly Cell[],
  columns: readonly string[],
): Promise<Cell[] | undefined> {
  const where = `(${keyOf(table)}) = ${keyLiteral(table, key)}`;
  const { frames } = await connection.copy(
    `COPY (SELECT ${listOf(columns)} FROM ${rowsOf(table)} WHERE ${where}) TO STDOUT`,
  );
  const [line] = await frames.take();
  return line && parseCopyRow(line);
}

/** The tables that inherit from an ordinary one are not published with it. */
function rowsOf({ kind, sql }: SourceTable): string {
  return kind === "p" ? sql : `ONLY ${sql}`;
}

function keyOf({ key }: SourceTable): string {
  return listOf(key.map(({ name }) => name));
}

function keyLiteral({ key }: SourceTable, cells: readonly Cell[]): string {
  return `(${key.map(({ cast }, index) => cellSql(cells[index]) + cast).join(", ")})`;
}

function cellSql(cell: Cell): string {
  return typeof cell === "string" ? literal(cell) : "NULL";
}
