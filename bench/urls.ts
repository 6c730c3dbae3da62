// Jobs on a file at a URL on loopback against the same jobs on the local file, with the share of it that was fetched.
//
//   deno task bundle && deno run -A bench/urls.ts [ROUNDS]

import { fileServer } from "../tests/support/file_server.ts";
import { measure, METERED, quote, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { printRow, SOHARA } from "./report.ts";

const TOTALS = "-e 'aggregate: { group_by: country, reduce: { qty: sum } }'";
const JOBS = [
  ["Totals of CSV", "csv", TOTALS],
  ["The first rows of CSV", "csv", "-e 'limit: 10'"],
  ["Totals of Parquet", "parquet", TOTALS],
  ["A range of ids in Parquet", "parquet", "-e 'filter: id > 500000 and id <= 501000'"],
  ["All of Parquet", "parquet", "-e 'filter: true' --to csv"],
];

/** It runs in a process of its own, since measuring blocks this one. `/sent` gives the bytes since it was last asked. */
async function serve(csv: string, parquet: string): Promise<void> {
  const takeCount = () => [server.sent, server.sent = 0][0];
  const answer = ({ url }: { url: string }) => url === "/sent" ? [200, {}, String(takeCount())] : undefined;
  const files = { "/orders.csv": Deno.readFileSync(csv), "/orders.parquet": Deno.readFileSync(parquet) };
  const server = await fileServer(files, { answer, etag: false, headers: { etag: '"1"' } });
  console.log(server.url);
}

async function main(rounds = "5"): Promise<void> {
  const paths: Record<string, string> = { csv: ordersFile(), parquet: `${WORK}/orders.parquet` };
  shell(`${SOHARA} convert -q ${quote(paths.csv)} -o orders.parquet`);
  const args = ["run", "-A", import.meta.filename!, "serve", paths.csv, paths.parquet];
  await using server = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
  const url = new TextDecoder().decode((await server.stdout.getReader().read()).value).trim();
  printRow(["Job", "Local", "URL", "Fetched"], true);
  for (const [job, format, steps] of JOBS) {
    const commands = [paths[format], `${url}/orders.${format}`]
      .map((input, index) => `${METERED} ${SOHARA} run -q ${steps} ${quote(input)} > out${index}`);
    const times = measure(commands, Number(rounds), () => {})
      .map(({ seconds, cpuSeconds, megabytes }) =>
        `${seconds.toFixed(2)} s (CPU ${cpuSeconds.toFixed(2)} s), ${megabytes.toFixed(0)} MB`
      );
    shell("cmp out0 out1");
    const share = Number(await (await fetch(`${url}/sent`)).text()) / Number(rounds) /
      Deno.statSync(paths[format]).size;
    printRow([job, ...times, `${(100 * share).toFixed(1)}%`]);
  }
}

const [mode, csv, parquet] = Deno.args;
await (mode === "serve" ? serve(csv, parquet) : main(...Deno.args));
