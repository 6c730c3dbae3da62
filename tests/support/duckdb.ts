// DuckDB as a reference. A test that needs it is skipped where it is not installed.
import assert from "node:assert/strict";
import { scratch, shell } from "./cli.ts";

export const hasDuckdb = (await shell("command -v duckdb")).code === 0;

/** The records that a query gives in a folder with these files. */
export async function askDuckdb(query, files) {
  using folder = scratch({ ...files, "q.sql": `copy (${query}) to 'answer.jsonl'` });
  assert.equal((await shell("duckdb < q.sql", folder)).stderr, "", query);
  return folder.read("answer.jsonl").split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

/** With numbers rounded, so that two ways to compute one compare equal. */
export function rounded(value) {
  if (typeof value === "number") return Math.round(value * 1e6 + 0.1) / 1e6 + 0;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(rounded);
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, rounded(each)]));
}
