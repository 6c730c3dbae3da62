import assert from "node:assert/strict";
import { gunzipSync, gzipSync } from "node:zlib";
import { Project } from "../../checkpoint/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { runGraph, tryGraph } from "../../support/graph.ts";

const copy = (path, sink, ...steps) => ({
  steps: [{ kind: "source", type: "file", path }, ...steps, { id: "out", kind: "sink", ...sink }],
});
const toFile = (path, options) => ({ type: "file", path, ...options });

Deno.test("files give the union of their columns, in either order and also on standard output", async () => {
  using folder = scratch({
    "a.csv": "id,qty\n1,5\n",
    "b.csv.gz": gzipSync("Stock;;\nQty;id;note\n6;2;late\n"),
    "flow.yaml": "steps: [{ type: filter, where: note != 'never' }]",
  });
  const run = async (...files) => (await sohara(["run", "flow.yaml", ...files, "--to", "csv"], folder)).stdout;
  assert.equal(await run("a.csv", "b.csv.gz"), "id,qty,note\n1,5,\n2,6,late\n");
  assert.equal(await run("b.csv.gz", "a.csv"), "Qty,id,note\n6,2,late\n5,1,\n");
});

Deno.test("a column that one file lacks is null there, also under a type and through a sort", async () => {
  const files = { "a.csv": "id\n1\n", "b.csv": "id,zip\n2,10115\n" };
  const flow = copy("*.csv", { type: "collect" }, { type: "sort", by: ["id"] });
  flow.steps[0].types = { zip: "string" };
  assert.deepEqual((await runGraph(flow, { files })).out, [{ id: 1, zip: null }, { id: 2, zip: "10115" }]);
});

const LATE = {
  "1.jsonl": '{"a":1,"k":"x"}\n{"a":"two\\nlines, \\"quoted\\"","k":"y"}\n',
  "2.jsonl": '{"k":"x","b,c":2}\n',
};

Deno.test("a late field widens a CSV file, and every file of a template", async () => {
  const widened = async (sink, ...read) => (await runGraph(copy("*.jsonl", sink), { files: LATE, read })).written;
  const rows = '1,x,\n"two\nlines, ""quoted""",y,\n,x,2\n';
  assert.deepEqual(await widened(toFile("o.csv"), "o.csv"), { "o.csv": `a,k,"b,c"\n${rows}` });
  assert.deepEqual(await widened(toFile("o.csv", { header: false }), "o.csv"), { "o.csv": rows });
  assert.deepEqual(await widened(toFile("o.csv", { excel: true }), "o.csv"), { "o.csv": `\ufeffa,k,"b,c"\n${rows}` });
  assert.deepEqual(await widened(toFile("${k}.csv"), "x.csv", "y.csv"), {
    "x.csv": 'a,k,"b,c"\n1,x,\n,x,2\n',
    "y.csv": 'a,k,"b,c"\n"two\nlines, ""quoted""",y,\n',
  });
});

Deno.test("a late field fails where the header is not the run's to change", async () => {
  const { error } = await tryGraph(copy("*.jsonl", toFile("o.csv", { append: true })), {
    files: { ...LATE, "o.csv": "a,k\n0,z\n" },
  });
  assert.match(error.message, /the field "b,c" has no column.*`columns`/);
});

Deno.test("late fields give the same file on any number of threads", async () => {
  const COUNT = 300_000, pad = "x".repeat(40);
  const lateOf = (n) =>
    n === 150_000 ? { p: n } : n > 200_000 && n % 20_000 === 0 ? { q: n, p: 0 } : n === 250_001 ? { r: 1 } : {};
  const records = Array.from({ length: COUNT }, (_, n) => ({ n, pad, ...lateOf(n) }));
  const expected = "n,pad,p,q,r\n" +
    records.map(({ n, p = "", q = "", r = "" }) => `${n},${pad},${p},${q},${r}\n`).join("");
  using folder = scratch({
    "in.jsonl": records.map((record) => JSON.stringify(record) + "\n").join(""),
    "flow.yaml": "steps: [{ type: filter, where: true }]",
  });
  for (const threads of ["1", "3"]) {
    await sohara(["run", "flow.yaml", "in.jsonl", "-o", "o.csv.gz", "--threads", threads], folder);
    assert.ok(gunzipSync(Deno.readFileSync(folder.path("o.csv.gz"))).toString() === expected, threads);
  }
});

Deno.test("a resumed run widens what was written before it stopped", async () => {
  const flow = `checkpoint: { every: 2 }
steps: [{ kind: source, type: file, path: "*.jsonl" }, { type: trap }, { kind: sink, type: file, path: o.csv }]`;
  const files = {
    "1.jsonl": '{"n":0}\n{"n":1}\n',
    "2.jsonl": '{"n":2,"a":1}\n{"n":3}\n',
    "3.jsonl": '{"n":4}\n{"n":5}\n',
  };
  for (const stop of [2, 5]) {
    using project = new Project(flow, files);
    project.stopAt(stop);
    assert.match((await project.run()).error.message, /stopped/);
    assert.ifError((await project.run({ resume: true })).error);
    assert.equal(Deno.readTextFileSync(project.path("o.csv")), "n,a\n0,\n1,\n2,1\n3,\n4,\n5,\n");
  }
});

Deno.test("a templated output names the files that an earlier run left, and removes none", async () => {
  using folder = scratch({
    "flow.yaml":
      'steps: [{ kind: source, type: file, path: in.csv }, { kind: sink, type: file, path: "out[1]/${k}.csv" }]',
  });
  const run = async (keys) => {
    Deno.writeTextFileSync(folder.path("in.csv"), `k,n\n${keys.map((key) => `${key},1\n`).join("")}`);
    return (await sohara(["run", "flow.yaml"], folder)).stderr;
  };
  assert.doesNotMatch(await run(["same", "differs"]), /did not write/);
  assert.match(await run(["same"]), /out\[1\]\/differs\.csv matches `path`, but this run did not write it/);
  assert.match(await run([]), /differs\.csv, .*same\.csv match `path`/);
  assert.equal(folder.read("out[1]/differs.csv"), "k,n\ndiffers,1\n");
});
