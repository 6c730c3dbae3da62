import { quote, shell } from "./measure.ts";

/**
 * Throws unless two outputs hold the same values. DuckDB reads both, so that spellings such as `1.10` and `1.1` agree,
 * and doubles are compared to the precision of a float, since sums depend on the order of their terms.
 */
export function assertAgree(first: string, second: string, isUnordered: boolean): void {
  const [a, b] = [first, second].map((file) => {
    const position = isUnordered ? "" : "row_number() over () as position, ";
    const described = JSON.parse(duckdb(`from (describe from '${file}')`)) as {
      column_name: string;
      column_type: string;
    }[];
    const columns = described.map(({ column_name: name, column_type: type }) => {
      const cast = type === "DOUBLE" ? "::float" : type.startsWith("TIMESTAMP") ? "::timestamp" : "";
      return `nullif("${name}"${cast}::varchar, '')`;
    });
    return `select ${position}${columns.map((column, index) => `${column} as c${index}`)} from '${file}'`;
  }).map((query) => duckdb(`select count(*), sum(hash(t)) from (${query}) t`));
  if (a !== b) throw new Error(`${first} and ${second} differ:\n${a}${b}`);
}

function duckdb(sql: string): string {
  return shell(`duckdb -json -c ${quote(`set timezone = 'UTC'; ${sql}`)}`);
}
