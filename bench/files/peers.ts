// How DuckDB and Polars are started, and how they read and write each format. Both are told the types of the columns,
// so neither spends time on guessing them.

import { extname } from "node:path";
import { quote } from "../measure.ts";
import type { Type } from "./columns.ts";

/** What a reader must know of a column or a group. */
export type Typed = { name: string; type: Type } | { name: string; fields: Typed[]; mostItems?: number };

export const duckdb = (sql: string): string => `duckdb -init /dev/null -csv -noheader -c ${quote(sql)}`;

export const polars = (code: string): string =>
  `${quote(Deno.env.get("PYTHON") ?? "python3")} -c ${quote(`import polars as pl; c = pl.col; ${code}`)}`;

const SQL_TYPES = { integer: "bigint", float: "double", boolean: "boolean", timestamp: "timestamp", text: "varchar" };
const POLARS_TYPES = { integer: "Int64", float: "Float64", boolean: "Boolean", timestamp: "Datetime", text: "String" };

function sqlType(field: Typed): string {
  if ("type" in field) return SQL_TYPES[field.type];
  return `struct(${field.fields.map((each) => `${each.name} ${sqlType(each)}`)})${field.mostItems ? "[]" : ""}`;
}

function polarsType(field: Typed): string {
  if ("type" in field) return `pl.${POLARS_TYPES[field.type]}`;
  const struct = `pl.Struct(${polarsSchema(field.fields)})`;
  return field.mostItems ? `pl.List(${struct})` : struct;
}

const polarsSchema = (fields: Typed[]): string => `{${fields.map((each) => `"${each.name}": ${polarsType(each)}`)}}`;

export function duckdbScan(path: string, fields: Typed[]): string {
  const columns = `columns = {${fields.map((each) => `${each.name}: '${sqlType(each)}'`)}}`;
  return {
    ".csv": `read_csv('${path}', auto_detect = false, header = true, quote = '"', escape = '"', ${columns})`,
    ".jsonl": `read_json('${path}', format = 'newline_delimited', ${columns})`,
    ".parquet": `read_parquet('${path}')`,
  }[extname(path)]!;
}

export function polarsScan(path: string, fields: Typed[]): string {
  return {
    ".csv": `pl.scan_csv("${path}", schema=${polarsSchema(fields)})`,
    ".jsonl": `pl.scan_ndjson("${path}", schema=${polarsSchema(fields)})`,
    ".parquet": `pl.scan_parquet("${path}")`,
  }[extname(path)]!;
}

/** All three tools write Parquet with Snappy, which is not the default of Polars. */
export function polarsSink(path: string, keepsOrder: boolean): string {
  const method = { ".csv": "sink_csv", ".jsonl": "sink_ndjson", ".parquet": "sink_parquet" }[extname(path)];
  const codec = method === "sink_parquet" ? ', compression="snappy"' : "";
  return `${method}("${path}", maintain_order=${keepsOrder ? "True" : "False"}${codec})`;
}
