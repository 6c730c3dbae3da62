import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";

// Inputs of over 20 MB, so that other threads really take part.
const COUNT = 500_000, BROKEN = 471_103;
const noteOf = (n) => n % 3 ? `plain note number ${n} of many` : `"é ""${n}"",\n${n % 7 ? "more" : ",\n,"}"`;
const rows = Array.from({ length: COUNT }, (_, n) => `${n},${noteOf(n)},${n % 100}.10`);
const lineOf = (n) => 2 + n + rows.slice(0, n).join("").split("\n").length - 1;
const csvWith = (row) => `n,note,price\n${rows.with(BROKEN, row).join("\n")}\n`;

const run = (folder, threads, ...args) =>
  sohara(["run", "flow.yaml", "--threads", String(threads), "--quiet", ...args], folder);

Deno.test("output is the same on any number of threads, from a file or a pipe, in every format", async () => {
  const input = csvWith(rows[BROKEN]);
  using folder = scratch({ "in.csv": input, "flow.yaml": "steps: [{ type: filter, where: price > 0 }]" });
  for (const [middle, threads] of [["a.jsonl", 9], ["a.json", 2], ["a.tsv.gz", 2]]) {
    await run(folder, threads, "in.csv", "-o", middle);
    assert.ok((await run(folder, threads, middle, "--to", "csv")).stdout === input, middle);
  }
  assert.ok((await run({ ...folder, stdin: input }, 2, "--to", "csv")).stdout === input, "from a pipe");
});

Deno.test("a broken row deep in a large file has the right line on any number of threads", async () => {
  using folder = scratch({ "in.csv": csvWith("1,2"), "flow.yaml": "steps: [{ type: filter, where: n % 1000 == 0 }]" });
  for (const threads of [1, 3]) {
    const { code, stdout, stderr } = await run(folder, threads, "in.csv");
    assert.match(stderr, new RegExp(`in\\.csv:${lineOf(BROKEN)}: the row has 2 fields`));
    assert.deepEqual([code, stdout.split("\n").length - 1], [1, Math.ceil(BROKEN / 1000)]);
  }
});

Deno.test("failures that are routed on other threads keep their lines and their order", async () => {
  const flow = `steps:
    - { type: map, expr: { share: "1 / (n % 50000)" }, errors_to: rejects }
    - { type: noop }
    - { id: rejects, kind: sink, type: file, path: rejects.csv, columns: [line] }`;
  using folder = scratch({ "in.csv": csvWith(rows[BROKEN]), "flow.yaml": flow });
  await run(folder, 2, "in.csv");
  assert.equal(
    folder.read("rejects.csv"),
    `line\n${Array.from({ length: 10 }, (_, i) => `${lineOf(i * 50_000)}\n`).join("")}`,
  );
});

Deno.test("many small files give the same records, notes and errors on any number of threads", async () => {
  const body = (file, row) =>
    Array.from({ length: 60 }, (_, n) => `${row(60 * file + n)}${"x".repeat(900)}\n`).join("");
  const kinds = [
    (file) => `n,price,pad\n${body(file, (n) => `${n},1.5,`)}`,
    (file) => `price;n;pad\n${body(file, (n) => `1,5;${n};`)}`,
    (file) => `Report for March\n\nn,more,pad\n${body(file, (n) => `${n},007,`)}`,
    () => "",
  ];
  const files = Array.from({ length: 400 }, (_, file) => [`in/${1000 + file}.csv`, kinds[file % 4](file)]);
  files[396][1] += "1,2,3,4\n5,1.5,x\n";
  const flow = `steps: [{ type: map, expr: { pad: 1, twice: 2 * price, at: "meta('line')", id: "meta('id')" } }]`;
  using folder = scratch({ ...Object.fromEntries(files), "flow.yaml": flow });
  const outcomeOn = async (threads) => {
    const { code, stdout, stderr } = await sohara(["run", "flow.yaml", "in/*.csv", "--threads", threads], folder);
    return { code, stdout, said: stderr.split("\n").filter((line) => line.includes(".csv:")) };
  };
  const alone = await outcomeOn("1");
  assert.deepEqual([alone.code, alone.stdout.split("\n").length - 1], [1, 298 * 60]);
  assert.match(alone.said.join("\n"), /1394\.csv:1: skipped the title[^]*1396\.csv:62: the row has 4 fields/);
  assert.deepEqual(await outcomeOn("3"), alone);
});
