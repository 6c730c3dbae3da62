import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import { Project } from "../../checkpoint/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { reply, run as runSteps, server } from "../web/support.ts";
import { hooked } from "../webhooks/support.ts";

// Over 8 MB, so that other threads take part and most rows lie beyond those that are added up.
const COUNT = 250_000, HEADER = "customer,note,amount\n";
const rowOf = (n) => `${n % 50_000 === 7 ? "Total" : `customer ${n}`},some words to fill the row,${n % 100}\n`;
const pages = Array.from(
  { length: COUNT },
  (_, n) => (n % 60_000 ? "" : `Page ${n / 60_000 + 1},,\n${HEADER}`) + rowOf(n),
);
const SUM = COUNT / 100 * 4950;
const SUMMING = "steps: [{ type: aggregate, reduce: { amount: sum, rows: count } }]";

Deno.test("a large export gives one answer from a file, a pipe or gzip, on any number of threads", async () => {
  const text = `${pages.join("")}Total,,${SUM}\n\nGenerated on 2026-04-02,,\n`;
  using folder = scratch({ "in.csv": text, "in.csv.gz": gzipSync(text), "flow.yaml": SUMMING });
  for (const [threads, file] of [[1, "in.csv"], [3, "in.csv"], [2, "in.csv.gz"], [2, "-"]]) {
    const stdin = file === "-" ? text : undefined;
    const { stdout, stderr } = await sohara(["run", "flow.yaml", file, "--threads", `${threads}`], {
      ...folder,
      stdin,
    });
    assert.deepEqual(JSON.parse(stdout), { amount: SUM, rows: COUNT });
    assert.match(stderr, /:180008: skipped the repeated header.*:250011: skipped the total.*skipped 1 more/s);
  }
});

Deno.test("a last row called Total that is too far down to be checked is a record if it is small", async () => {
  using folder = scratch({ "flow.yaml": SUMMING });
  const rows = "customer,amount\n" + Array.from({ length: 100_000 }, (_, n) => `customer ${n},${n % 100}\n`).join("");
  const run = (last) => sohara(["run", "flow.yaml"], { ...folder, stdin: `${rows}Total,${last}\n` });
  assert.equal(JSON.parse((await run(50)).stdout).rows, 100_001);
  assert.match((await run(5000)).stderr, /stdin:100002: .*may be a total.*`extra_rows: skip`/);
});

Deno.test("a resumed run checks a total against the rows before its checkpoint", async () => {
  const groups = Array.from({ length: 60 }, (_, group) => {
    const numbers = Array.from({ length: 500 }, (_, n) => group * 500 + n);
    return numbers.map((n) => `${"x".repeat(80)},${n}\n`).join("") + `Total,${numbers.reduce((sum, n) => sum + n)}\n`;
  });
  const flow = `checkpoint: { every: 1000 }
steps: [{ kind: source, type: file, path: in.csv }, { type: trap }, { kind: sink, type: file, path: o.csv, columns: [n] }]`;
  using project = new Project(flow, { "in.csv": `name,n\n${groups.join("")}` });
  project.stopAt(27_000);
  assert.match((await project.run()).error.message, /stopped/);
  assert.ifError((await project.run({ resume: true })).error);
  assert.ok(
    Deno.readTextFileSync(project.path("o.csv")) ===
      `n\n${Array.from({ length: 30_000 }, (_, n) => `${n}\n`).join("")}`,
  );
});

Deno.test("an export in UTF-16 reads alike from a pipe, a reply and the body of a webhook", async () => {
  const bytes = Buffer.from("\ufeffStock\t\r\nItem\tCount\r\nNägel\t1\r\nTotal Grip\t2\r\nTotal\t3\r\n", "utf16le");
  const records = ['{"Item":"Nägel","Count":1}', '{"Item":"Total Grip","Count":2}'];

  using folder = scratch({ "flow.yaml": "steps: [{ type: filter, where: true }]" });
  assert.equal((await sohara(["run", "flow.yaml"], { ...folder, stdin: bytes })).stdout, `${records.join("\n")}\n`);

  await using api = server(() => reply(bytes, 200, { "content-type": "text/csv" }));
  const streamed = await runSteps([{ id: "api", kind: "source", type: "http", url: api.url }]);
  const whole = await runSteps([{ id: "call", kind: "transform", type: "http", url: api.url, as: "r" }], [{}]);
  assert.deepEqual([streamed.out, whole.out], [records, [`{"r":[${records}]}`]]);
  for (const { logs } of [streamed, whole]) assert.match(logs.join(), /:5: skipped the total "Total 3"/);

  await using app = await hooked();
  await app.post(bytes, "text/csv");
  await app.wrote(...records);
});
