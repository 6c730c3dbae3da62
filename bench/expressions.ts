// Each family of expression over 2,000,000 rows beside DuckDB and Polars, as whole processes from a file to CSV. Only
// the results are written. `PYTHON` names a Python that has Polars.
//
//   deno task bundle && deno run -A bench/expressions.ts [--rounds=N] [PART OF A NAME…]

import { parseArgs } from "node:util";
import { FAMILIES } from "./expression_families.ts";
import { assertAgree } from "./files/agree.ts";
import { polars } from "./files/peers.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { cartsFile, ordersFile, requestsFile, reviewsFile } from "./orders.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const INPUTS = { orders: ordersFile, text: reviewsFile, requests: requestsFile, carts: cartsFile };

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" } },
});

printRow(["Expressions", "Sohara, s", "DuckDB, s", "Polars, s", "× the faster", "In CPU time"], true);
for (const [name, { input: table, results, before }] of Object.entries(FAMILIES)) {
  if (parts.length > 0 && !parts.some((part) => name.includes(part))) continue;
  const path = INPUTS[table](), outputs = ["sohara", "duckdb", "polars"].map((tool) => `expressions-${tool}.csv`);
  const expr = Object.fromEntries(results.map(([, expression], index) => [`r${index}`, expression]));
  const map = JSON.stringify({ type: "map", expr, project: Object.keys(expr) });
  const flow = flowFile("expressions", before ? [before, map] : [map]);
  const columns = results.map(([, expression, sql = expression], index) => `${sql} as r${index}`);
  const commands = [
    `${SOHARA} run ${flow} ${quote(path)} -o ${outputs[0]} --quiet`,
    `duckdb -c ${quote(`copy (select ${columns} from ${quote(path)}) to '${outputs[1]}'`)}`,
  ];
  if (results.every(([, , , code]) => code)) {
    const scan = `pl.${path.endsWith(".csv") ? "scan_csv" : "scan_ndjson"}("${path}")`;
    const selected = results.map(([, , , code], index) => `r${index}=${code}`);
    commands.push(polars(`${scan}.select(${selected}).sink_csv("${outputs[2]}")`));
  }
  const [ours, ...peers] = measure(
    commands.map((command) => `${METERED} ${command}`),
    Number(flags.rounds),
    (index) => shell(`rm -f ${outputs[index]}`),
  );
  const typed = results.map(([type], index) => ({ name: `r${index}`, type, isInexact: type === "float" }));
  assertAgree(outputs.slice(0, commands.length), typed, typed);
  const ratios = (["seconds", "cpuSeconds"] as const).map((figure) =>
    `${(Math.min(...peers.map((peer) => peer[figure])) / ours[figure]).toFixed(1)}×`
  );
  printRow([name, ...[ours, peers[0], peers[1]].map((each) => each?.seconds.toFixed(2) ?? ""), ...ratios]);
}
