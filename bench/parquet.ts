// Writes and reads Parquet of several shapes beside DuckDB, checks that the outputs agree, and prints a table.
// Usage: deno task bundle && deno run -A bench/parquet.ts [ROUNDS [PATTERN]]
import { assertAgree } from "./agree.ts";
import { dataFile, type Shape, WORK } from "./data.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

interface Job {
  name: string;
  /** A CSV file. */
  table: string;
  /** For reading: DuckDB first writes the table as Parquet with these options. */
  stored?: string;
  where?: string;
  /** The input is given this many times. */
  times?: number;
}

const rounds = Number(Deno.args[0] ?? 3), pattern = new RegExp(Deno.args[1] ?? "");
const duckdb = (query: string, output: string, options = "") =>
  `duckdb -c ${quote(`copy (${query}) to '${output}' ${options}`)}`;

const FILTERS: Record<Shape, string> = {
  orders: "qty > 5 and status != 'refunded'",
  narrow: "x > 0",
  wide: "c0 < 50000 and c6 != 'red'",
  text: "stars >= 3",
};

Deno.mkdirSync(`${WORK}/out`, { recursive: true });
const orders = dataFile("orders", "csv"), SNAPPY = "(compression snappy)";
shell(`head -n 4 ${quote(orders)} > out/three.csv`);

const bothWays = (name: string, table: string, where: string, times?: number): Job[] => [
  { name: `${name}: CSV to Parquet`, table, times },
  { name: `${name}: Parquet, filter, CSV`, table, stored: SNAPPY, where, times },
];
const JOBS: Job[] = [
  ...Object.entries(FILTERS).flatMap(([shape, where]) => bothWays(shape, dataFile(shape as Shape, "csv"), where)),
  ...Object.entries({ zstd: "(compression zstd)", "version 2": "(parquet_version v2)" }).map(([name, stored]) => (
    { name: `orders, ${name}: Parquet, filter, CSV`, table: orders, stored, where: FILTERS.orders }
  )),
  ...bothWays("3 rows", "out/three.csv", FILTERS.orders),
  ...bothWays("orders ×10", orders, FILTERS.orders, 10),
];

printRow(["Job", "Sohara, s", "DuckDB, s", "× DuckDB", "CPU s", "Peak MB", "Output MB"], true);
for (const { name, table, stored, where = "true", times = 1 } of JOBS.filter(({ name }) => pattern.test(name))) {
  if (stored) shell(duckdb(`from '${table}'`, "out/input.parquet", stored));
  const inputs = Array(times).fill(quote(stored ? "out/input.parquet" : table));
  const [from, to] = stored ? ["parquet", "csv"] : ["csv", "parquet"],
    outputs = [`out/sohara.${to}`, `out/duckdb.${to}`];
  const flow = flowFile("parquet", [`{ type: filter, where: "${where}" }`]);
  const commands = [
    `${METERED} ${SOHARA} run ${flow} ${inputs.join(" ")} -o ${outputs[0]} --quiet`,
    `${METERED} ${duckdb(`from read_${from}([${inputs}]) where ${where}`, outputs[1])}`,
  ];
  const isLong = times > 1 || name.startsWith("wide");
  const [ours, theirs] = measure(commands, isLong ? 1 : rounds, (index) => shell(`rm -f ${outputs[index]}`));
  if (!isLong) assertAgree(outputs[1], outputs[0], false);
  const both = (a: number, b: number, digits: number) => `${a.toFixed(digits)} / ${b.toFixed(digits)}`;
  const [ourSize, theirSize] = outputs.map((output) => Deno.statSync(`${WORK}/${output}`).size / 1e6);
  printRow([
    name,
    ours.seconds.toFixed(3),
    theirs.seconds.toFixed(3),
    `${(theirs.seconds / ours.seconds).toFixed(1)}×`,
    both(ours.cpuSeconds, theirs.cpuSeconds, 2),
    both(ours.megabytes, theirs.megabytes, 0),
    both(ourSize, theirSize, 0),
  ]);
}
console.log("\nPairs are Sohara / DuckDB.");
Deno.removeSync(`${WORK}/out`, { recursive: true });
