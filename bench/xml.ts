// Reading XML against Python's `iterparse`, as whole processes. Both sum a field of each order, and both turn the orders
// into JSON Lines. PYTHON names a Python.
//
//   deno task bundle && deno run -A bench/xml.ts [RECORDS] [ROUNDS]

import assert from "node:assert/strict";
import { measure, METERED, quote, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { flowFile, printComparison, SOHARA } from "./report.ts";

const [records = 500_000, rounds = 3] = Deno.args.map(Number);

/** From the columns id, at, customer, email, country, status, sku, qty and price. */
const ORDER =
  String.raw`  <order id=\"%s\" at=\"%s\">\n    <customer>\n      <name>%s</name>\n      <email>%s</email>\n` +
  String.raw`    </customer>\n    <country>%s</country>\n    <status>%s</status>\n    <sku>%s</sku>\n` +
  String.raw`    <qty>%s</qty>\n    <price>%s</price>\n  </order>\n`;

const python = (before: string, each: string, after = "") =>
  `${quote(Deno.env.get("PYTHON") ?? "python3")} -c ${
    quote(`import json, xml.etree.ElementTree as tree
${before}
for _, e in tree.iterparse("orders.xml"):
  if e.tag == "order":
    ${each}
    e.clear()
${after}`)
  }`;

function compare(job: string, ours: string, theirs: string): void {
  const commands = [`${SOHARA} ${ours} --quiet > ours.jsonl`, `${theirs} > theirs.jsonl`];
  const [sohara, peer] = measure(commands.map((command) => `${METERED} ${command}`), rounds, () => {});
  printComparison(job, sohara, peer);
  console.log(`  CPU time: ${sohara.cpuSeconds.toFixed(2)} s; peer ${peer.cpuSeconds.toFixed(2)} s`);
  const [a, b] = ["ours", "theirs"].map((name) => Deno.readTextFileSync(`${WORK}/${name}.jsonl`).trim().split("\n"));
  assert.equal(a.length, b.length);
  a.forEach((line, index) => assert.deepEqual(JSON.parse(line), JSON.parse(b[index])));
}

const sum = flowFile("sum", ["aggregate: { reduce: { qty: sum(qty) } }"]);
const AS_JSON = `c = e[0]; print(json.dumps({"id": int(e.get("id")), "at": e.get("at"),
      "customer": {"name": c[0].text, "email": c[1].text}, "country": e[1].text, "status": e[2].text,
      "sku": e[3].text, "qty": int(e[4].text), "price": float(e[5].text)}))`;

for (const count of [Math.round(records / 10), records]) {
  const program = `BEGIN { print "<orders>" } NR > ${count + 1} { exit } ` +
    `NR > 1 { printf "${ORDER}", $1, $2, $3, $4, $5, $6, $7, $8, $9 } END { print "</orders>" }`;
  shell(`awk -F, ${quote(program)} ${quote(ordersFile())} > orders.xml`);
  const size = `${count} orders in ${(Deno.statSync(`${WORK}/orders.xml`).size / 1e6).toFixed(0)} MB`;
  const theirSum = python("qty = 0", `qty += int(e.findtext("qty"))`, `print(json.dumps({"qty": qty}))`);
  compare(`A sum over ${size}`, `run ${sum} orders.xml`, theirSum);
  compare(`JSON Lines from ${size}`, "convert orders.xml --to jsonl", python("", AS_JSON));
}
