// Turning logs of each format into JSON Lines, as whole processes.
//
//   deno task bundle && deno run -A bench/logs.ts [RECORDS] [ROUNDS]

import assert from "node:assert/strict";
import { measure, METERED, quote, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const [records = 1_000_000, rounds = 3] = Deno.args.map(Number);

/** Four lines share each second. */
const CLOCK = `t = sprintf("%02d:%02d:%02d", NR / 14400 % 24, NR / 240 % 60, NR / 4 % 60)`;
const PATTERN = String
  .raw`pattern: '^(?<time>\S+ \S+) (?<level>\w+) \[(?<thread>.*?)\] (?<logger>.*?) - (?<message>.*)'`;
const APP = String.raw`"2026-01-02 %s,%03d INFO [pool-%s] shop.%s - %s ordered %s\n", t, NR % 1000, $8, $6, $3, $7`;

/** The options of the source, and what awk prints for an order. */
const LOGS: Record<string, [options: string, line: string]> = {
  access: [
    "format: access",
    String.raw`"203.0.113.%s - - [02/Jan/2026:%s +0000] \"GET /items/%s HTTP/1.1\" 200 %s \"https://example.com/%s\" ` +
    String.raw`\"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0\"\n", $8, t, $7, $1, $5`,
  ],
  syslog: ["format: syslog", String.raw`"Jan  2 %s web%s shop[%s]: %s ordered %s for %s\n", t, $8, $1, $3, $7, $9`],
  logfmt: [
    "format: logfmt",
    String.raw`"at=%s level=info msg=\"order of %s\" status=%s sku=%s qty=%s price=%s\n", $2, $3, $6, $7, $8, $9`,
  ],
  fixed: [
    "format: fixed, widths: { id: 9, name: 22, email: 24, sku: 10, qty: 3, price: 8 }",
    String.raw`"%-9s%-22s%-24s%-10s%3s%8s\n", $1, $3, $4, $7, $8, $9`,
  ],
  pattern: [PATTERN, APP],
  multiline: [
    `${PATTERN}, multiline: true`,
    String
      .raw`${APP}; if (NR % 10 == 0) printf "java.io.IOException: no\n\tat a.B.c(B.java:1)\n\tat a.B.d(B.java:2)\n"`,
  ],
};

printRow(["Format", "Input", "Time", "CPU time", "Memory"], true);
for (const [name, [options, line]] of Object.entries(LOGS)) {
  shell(
    `awk -F, ${quote(`NR > ${records + 1} { exit } NR > 1 { ${CLOCK}; printf ${line} }`)} ${
      quote(ordersFile())
    } > in.log`,
  );
  const flow = flowFile(name, [`{ kind: source, type: file, path: in.log, ${options} }`]);
  const [run] = measure([`${METERED} ${SOHARA} run ${flow} --quiet > out.jsonl`], rounds, () => {});
  assert.equal(Number(shell("wc -l < out.jsonl")), records);
  const size = Deno.statSync(`${WORK}/in.log`).size / 1e6, times = [run.seconds, run.cpuSeconds];
  printRow([
    name,
    `${size.toFixed(0)} MB`,
    ...times.map((time) => `${time.toFixed(2)} s`),
    `${run.megabytes.toFixed(0)} MB`,
  ]);
}
