// Reading and writing a workbook against Polars, which reads with calamine and writes with XlsxWriter. Both are whole
// processes, between CSV and a workbook. The workbook that is read is the one that Polars wrote, which has shared strings
// as Excel's own do. PYTHON names a Python that has polars, fastexcel and xlsxwriter.
//
//   deno task bundle && deno run -A bench/excel.ts [ROWS] [ROUNDS]

import { polars } from "./files/peers.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { printComparison, SOHARA } from "./report.ts";

const [rows = 500_000, rounds = 3] = Deno.args.map(Number);

function compare(job: string, input: string, ending: string, peer: string): void {
  const commands = [`${SOHARA} convert ${input} -o ours.${ending} --quiet`, polars(peer)];
  const [ours, theirs] = measure(commands.map((command) => `${METERED} ${command}`), rounds, () => {});
  printComparison(job, ours, theirs);
}

function requireEqual(a: string, b: string): void {
  shell(polars(`assert ${a}.equals(${b}), "the tables differ"`));
}

const workbook = (name: string) => `pl.read_excel("${name}.xlsx", engine="calamine")`;
const table = (name: string) => `pl.read_csv("${name}.csv", try_parse_dates=True)`;

for (const count of [Math.round(rows / 10), rows]) {
  // XlsxWriter takes no time with a zone.
  shell(`head -n ${count + 1} ${quote(ordersFile())} | sed 's/Z,/,/' > orders.csv`);
  compare(`CSV to a workbook, ${count} rows`, "orders.csv", "xlsx", `${table("orders")}.write_excel("theirs.xlsx")`);
  requireEqual(workbook("ours"), workbook("theirs"));
  compare(`A workbook to CSV, ${count} rows`, "theirs.xlsx", "csv", `${workbook("theirs")}.write_csv("theirs.csv")`);
  requireEqual(table("ours"), table("theirs"));
}
