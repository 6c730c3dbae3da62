// Writes and reads Parquet beside DuckDB, checks that the outputs agree, and shows the memory for ten times the input.
// Usage: deno task bundle && deno run -A bench/parquet.ts [ROUNDS]
import { assertAgree } from "./agree.ts";
import { dataFile, WORK } from "./data.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const rounds = Number(Deno.args[0] ?? 5), csv = dataFile("orders", "csv");
const duckdb = (query: string, output: string) => `duckdb -c ${quote(`copy (${query}) to '${output}'`)}`;

Deno.mkdirSync(`${WORK}/out`, { recursive: true });
shell(duckdb(`from '${csv}'`, "out/orders.parquet"));

const JOBS = [
  { name: "CSV to Parquet", input: csv, where: "true", to: "parquet" },
  { name: "Parquet, filter, CSV", input: "out/orders.parquet", where: "qty > 5 and status != 'refunded'", to: "csv" },
];

printRow(["Job", "Sohara, s", "DuckDB, s", "× DuckDB", "Output MB, ours / DuckDB's", "Peak MB, 1× / 10× input"], true);
for (const { name, input, where, to } of JOBS) {
  const flow = flowFile("parquet", [`{ type: filter, where: "${where}" }`]);
  const outputs = [`out/sohara.${to}`, `out/duckdb.${to}`], clear = (index: number) => shell(`rm -f ${outputs[index]}`);
  const sohara = (times: number) =>
    `${METERED} ${SOHARA} run ${flow} ${`${quote(input)} `.repeat(times)} -o ${outputs[0]} --quiet`;
  const peer = `${METERED} ${duckdb(`from '${input}' where ${where}`, outputs[1])}`;
  const [ours, theirs] = measure([sohara(1), peer], rounds, clear);
  // DuckDB takes a CSV file's times for timestamps, where Sohara keeps text, so Parquet is compared as CSV.
  const [a, b] = outputs.map((output) => to === "csv" ? output : `${output}.csv`);
  if (to !== "csv") { for (const output of outputs) shell(duckdb(`from '${output}'`, `${output}.csv`)); }
  assertAgree(a, b, false);
  const sizes = outputs.map((output) => Math.round(Deno.statSync(`${WORK}/${output}`).size / 1e6));
  const [tenfold] = measure([sohara(10)], 1, clear);
  printRow([
    name,
    ours.seconds.toFixed(3),
    theirs.seconds.toFixed(3),
    `${(theirs.seconds / ours.seconds).toFixed(1)}×`,
    sizes.join(" / "),
    `${Math.round(ours.megabytes)} / ${Math.round(tenfold.megabytes)}`,
  ]);
}
Deno.removeSync(`${WORK}/out`, { recursive: true });
