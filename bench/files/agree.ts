import { shell, WORK } from "../measure.ts";
import type { Result } from "./jobs.ts";
import { duckdb, duckdbScan } from "./peers.ts";

/**
 * Throws unless all the files hold the same rows, with the `ordered` columns in the same order. DuckDB reads them, so
 * that spellings such as `1.10` and `1.1` agree.
 */
export function assertAgree(paths: string[], results: Result[], ordered: Result[]): void {
  const position = ordered.length > 0 ? `, sum(hash(row, ${ordered.map(comparable)}))` : "";
  const queries = paths.map((path) => {
    const rows = `select *, ordinality as row from ${inOrder(duckdbScan(path, results))} with ordinality`;
    return `select count(*), ${results.map((result) => `sum(hash(${comparable(result)}))`)},
      sum(hash(${results.map(comparable)})) ${position} from (${rows})`;
  });
  // DuckDB numbers rows on one thread, so the files are read side by side.
  const starts = queries.map((query, index) => `${duckdb(query)} > digest${index} & ids+=($!);`);
  shell(`${starts.join(" ")} for id in "\${ids[@]}"; do wait $id || exit; done`);
  const digests = paths.map((_, index) => Deno.readTextFileSync(`${WORK}/digest${index}`).trim().split(","));
  const parts = ["the number of rows", ...results.map(({ name }) => `column ${name}`), "their rows", "their order"];
  digests.forEach((digest, index) => {
    const part = digest.findIndex((value, at) => value !== digests[0][at]);
    if (part >= 0) throw new Error(`${paths[0]} and ${paths[index]} differ in ${parts[part]}`);
  });
}

/** DuckDB's parallel reader gives up on some valid files that have line breaks in cells. */
const inOrder = (scan: string): string => scan.replace("auto_detect", "parallel = false, auto_detect");

function comparable({ name, type, isInexact }: Result): string {
  // The peers compute in binary, so their last digits differ. Polars also gives 0 for a sum of no values.
  if (name === "total") return "(coalesce(total, 0) * 10000)::bigint";
  // A median may lie halfway between two numbers of four places.
  if (isInexact) return `(${name} * 20000)::bigint`;
  // An empty cell of text is "" to Sohara and null to the peers.
  return type === "text" ? `nullif(${name}::varchar, '')` : name;
}
