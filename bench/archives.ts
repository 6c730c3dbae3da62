// A zip archive against `unzip` piped into the same command, and `key=value` folders against DuckDB.
//
//   deno task bundle && deno run -A bench/archives.ts [ROUNDS]

import { duckdb } from "./files/peers.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { printComparison, SOHARA } from "./report.ts";

const [rounds = 3] = Deno.args.map(Number);

/** Both commands print the same sum. */
function compare(job: string, ...commands: string[]): void {
  const metered = commands.map((command, index) => `${METERED} sh -c ${quote(`${command} > ${index}.txt`)}`);
  const [ours, theirs] = measure(metered, rounds, () => {});
  shell("cmp 0.txt 1.txt");
  printComparison(job, ours, theirs);
}

const sum = (input: string, filter = "true") =>
  `${SOHARA} run -q -e ${quote(`filter: ${filter}`)} -e 'aggregate: { reduce: { n: sum(qty) } }' ${input} ` +
  "--to csv --set stdout.header=false";

shell(`cp ${quote(ordersFile())} orders.csv && zip -q one.zip orders.csv`);
compare("One large file in an archive", sum("one.zip"), `unzip -p one.zip | ${sum("-")}`);
compare("The same from a pipe", `cat one.zip | ${sum("-")}`, `unzip -p one.zip | ${sum("-")}`);

for (const count of [200, 2000]) {
  for (const format of ["csv", "parquet"]) {
    const folder = `${format}-${count}`, pattern = quote(`${folder}/*/*.${format}`);
    const table = `select *, row_number() over () % ${count} as part from 'orders.csv' limit ${500 * count}`;
    shell(duckdb(`copy (${table}) to '${folder}' (format ${format}, partition_by (part))`));
    for (const [which, filter] of [["all", "part >= 0"], ["one", "part == 7"]]) {
      const query = `select sum(qty) from ${pattern} where ${filter}`;
      compare(`${which} of ${count} ${format} partitions`, sum(pattern, filter), duckdb(query));
    }
  }
  shell(`zip -qr ${count}.zip csv-${count}`);
  compare(`${count} files in an archive, against the folder`, sum(`${count}.zip`), sum(`'csv-${count}/*/*.csv'`));
}
