import { quote, shell } from "./measure.ts";

/**
 * Throws unless two outputs hold the same values. DuckDB reads both, so that spellings such as `1.10` and `1.1` agree,
 * and doubles are compared to the precision of a float, since sums depend on the order of their terms.
 */
export function assertAgree(first: string, second: string, isUnordered: boolean): void {
  const described: { column_name: string; column_type: string }[] = JSON.parse(
    duckdb(`from (describe from '${first}')`),
  );
  const columns = described.map(({ column_name: name, column_type: type }, index) => {
    const cast = type === "DOUBLE" ? "::float" : type.startsWith("TIMESTAMP") ? "::timestamp" : "";
    // Miller has an empty text where the others have null.
    return `nullif(nullif("${name}"${cast}::varchar, ''), '""') as c${index}`;
  });
  if (!isUnordered) columns.push("row_number() over () as position");
  const [a, b] = [first, second].map((file) =>
    duckdb(`select count(*), sum(hash(t)) from (select ${columns} from '${file}') t`)
  );
  if (a !== b) throw new Error(`${first} and ${second} differ:\n${a}${b}`);
}

function duckdb(sql: string): string {
  return shell(`duckdb -json -c ${quote(`set timezone = 'UTC'; ${sql}`)}`);
}
