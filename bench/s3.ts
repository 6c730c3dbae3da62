// The same jobs on a local file and on an object in MinIO on loopback, as whole processes. The store runs on the same
// cores, so its work is part of the time, and its CPU time is given beside Sohara's.
//
//   deno task bundle && deno run -A bench/s3.ts [ROUNDS]

import { Buffer } from "node:buffer";
import { startMinio } from "../tests/support/s3.ts";
import { measure, METERED, quote, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { printRow, SOHARA } from "./report.ts";

const rounds = Number(Deno.args[0] ?? 5);
using minio = await startMinio();
const bucket = await minio.newBucket(), { root } = bucket;
for (const [name, value] of Object.entries(bucket.env)) Deno.env.set(name, value as string);

const inputs: Record<string, string> = { csv: quote(ordersFile()), parquet: "orders.parquet" };
shell(`${SOHARA} convert ${inputs.csv} -q -o orders.parquet`);
for (const [format, path] of Object.entries(inputs)) shell(`${SOHARA} convert ${path} -q -o ${root}/orders.${format}`);

const SUMS = "-e 'aggregate: { group_by: country, reduce: { total: sum(price) } }'";
const FILTER = `-e 'filter: status == "paid"' -e 'map: { total: qty * price }'`;
const JOBS: [name: string, steps: string, from: string, to: string, remote: "input" | "output"][] = [
  ["Read CSV, and sum by country", SUMS, "csv", "csv", "input"],
  ["Read Parquet, and sum by country", SUMS, "parquet", "csv", "input"],
  ["Read CSV, filter and map", FILTER, "csv", "csv", "input"],
  ["Write CSV, after a filter and a map", FILTER, "csv", "csv", "output"],
  ["Write JSON Lines", "-e 'filter: true'", "csv", "jsonl", "output"],
  ["Write gzipped CSV", "-e 'filter: true'", "csv", "csv.gz", "output"],
  ["Write Parquet", "-e 'filter: true'", "csv", "parquet", "output"],
];

printRow(["Job", "Local", "S3", "Ratio", "Sohara's CPU", "MinIO's CPU", "Memory"], true);
for (const [name, steps, from, to, remote] of JOBS) {
  const run = (input: string, output: string) => `${METERED} ${SOHARA} run ${steps} ${input} -q -o ${output}`;
  const local = run(inputs[from], `out.${to}`), before = minio.cpuSeconds();
  const viaStore = remote === "input"
    ? run(`${root}/orders.${from}`, `read.${to}`)
    : run(inputs[from], `${root}/out.${to}`);
  const [file, object] = measure([local, viaStore], rounds, () => {});
  const storeSeconds = (minio.cpuSeconds() - before) / rounds;
  const result = remote === "input" ? Deno.readFileSync(`${WORK}/read.${to}`) : await bucket.bytes(`out.${to}`);
  if (Buffer.compare(result, Deno.readFileSync(`${WORK}/out.${to}`))) throw new Error(`${name}: the results differ`);
  printRow([
    name,
    ...[file, object].map(({ seconds }) => `${seconds.toFixed(2)} s`),
    (object.seconds / file.seconds).toFixed(2),
    `${file.cpuSeconds.toFixed(2)} → ${object.cpuSeconds.toFixed(2)} s`,
    `${storeSeconds.toFixed(2)} s`,
    `${file.megabytes.toFixed(0)} → ${object.megabytes.toFixed(0)} MB`,
  ]);
}
