import assert from "node:assert/strict";
import { gunzipSync, gzipSync, zstdDecompressSync } from "node:zlib";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";

/** Runs in.csv through the steps into a file sink, and gives the message of the run's error, if any. */
async function write(folder, sink, ...steps) {
  const registry = builtInRegistry();
  const flow = {
    steps: [{ kind: "source", type: "file", path: "in.csv" }, ...steps, { kind: "sink", type: "file", ...sink }],
  };
  const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
  return (await runPlan(plan, { registry, log() {} })).error?.message;
}

const namesIn = (path) =>
  Array.from(Deno.readDirSync(path), ({ name }) => name).filter((name) => name !== ".sohara").sort();

Deno.test("an output with no records replaces the old file with its header", async () => {
  using folder = scratch({ "in.csv": "a,b\n1,2\n", "out.csv": "old" });
  await write(folder, { path: "out.csv" }, { type: "filter", where: "a > 5" });
  assert.equal(folder.read("out.csv"), "a,b\n");
});

Deno.test("a failed run leaves the old file, and nothing else", async () => {
  using folder = scratch({ "in.csv": "a,b\n1,2\n3\n", "out.csv": "a,b\n7,8\n" });
  for (const append of [false, true]) {
    assert.match(await write(folder, { path: "out.csv", append }), /in\.csv:3/);
    assert.deepEqual([folder.read("out.csv"), namesIn(folder.cwd)], ["a,b\n7,8\n", ["in.csv", "out.csv"]]);
  }
});

Deno.test("a file may be rewritten in place, keeps its permissions, and stays behind its link", async () => {
  using folder = scratch({ "data.csv": "a\n1\n2\n" });
  Deno.chmodSync(folder.path("data.csv"), 0o600);
  Deno.symlinkSync("data.csv", folder.path("in.csv"));
  await write(folder, { path: "in.csv" }, { type: "filter", where: "a > 1" });
  assert.deepEqual([folder.read("data.csv"), Deno.statSync(folder.path("data.csv")).mode & 0o777], ["a\n2\n", 0o600]);
});

Deno.test("the name chooses format and compression, and missing folders are made", async () => {
  using folder = scratch({ "in.csv": "a,b\n1.10,x\n" });
  for (
    const [path, unpack, expected] of [["x/y/out.TSV.gz", gunzipSync, "a\tb\n1.10\tx\n"], [
      "out.json.zst",
      zstdDecompressSync,
      '[\n{"a":1.10,"b":"x"}\n]\n',
    ]]
  ) {
    await write(folder, { path });
    assert.equal(String(unpack(Deno.readFileSync(folder.path(path)))), expected);
  }
});

Deno.test("appended records follow what is there", async () => {
  const files = {
    "out.csv": "b;c;a\n1;2;3",
    "out.json": "[0 ]\n",
    "empty.json": "[]",
    "out.jsonl": "0",
    "other.csv": "a\n1\n",
  };
  using folder = scratch({ ...files, "in.csv": "a,b\n4,5\n" });
  const record = '{"a":4,"b":5}';
  for (
    const [path, expected] of Object.entries({
      "out.csv": "b;c;a\n1;2;3\n5;;4\n",
      "out.json": `[0,\n${record}\n]\n`,
      "empty.json": `[\n${record}\n]\n`,
      "out.jsonl": `0\n${record}\n`,
    })
  ) {
    await write(folder, { path, append: true });
    assert.equal(folder.read(path), expected);
  }
  assert.match(await write(folder, { path: "other.csv", append: true }), /the field "b" has no column/);
});

Deno.test("records are appended to one column of lists", async () => {
  using folder = scratch({ "in.csv": "Tags\nx\n", "out.csv": "Tags\na;b;c\nd;e;f\n" });
  assert.equal(await write(folder, { path: "out.csv", append: true }), undefined);
  assert.equal(folder.read("out.csv"), "Tags\na;b;c\nd;e;f\nx\n");
});

Deno.test("a templated path makes a file per value, which can't leave its folder", async () => {
  const many = Array.from({ length: 600 }, (_, n) => `k${n % 300},${n}\n`).join("");
  using folder = scratch({ "in.csv": `k,n\n,1\n../escape,2\n/abs,3\n${"x".repeat(300)},4\n${many}` });
  assert.match(
    await write(folder, { path: "by/${k}.csv" }),
    /in\.csv:3: the path .*escape\.csv.* names no file inside/,
  );
  assert.equal(await write(folder, { path: "by/${k}.csv", on_error: "continue" }), undefined);
  assert.deepEqual([namesIn(folder.cwd), namesIn(folder.path("by")).length], [["by", "in.csv"], 302]);
  assert.deepEqual([folder.read("by/_.csv"), folder.read("by/k7.csv")], ["k,n\n,1\n", "k,n\nk7,7\nk7,307\n"]);
});

Deno.test("a path may name thousands of files, and too many are refused before they are made", async () => {
  const ids = (count) => Array.from({ length: count }, (_, n) => `${n}\n`).join("");
  using some = scratch({ "in.csv": `n\n${ids(1200)}${"1199\n".repeat(250_000)}` });
  assert.equal(await write(some, { path: "by/${n}.csv" }), undefined);
  assert.deepEqual([namesIn(some.path("by")).length, some.read("by/1100.csv")], [1200, "n\n1100\n"]);
  assert.equal(some.read("by/1199.csv"), `n\n${"1199\n".repeat(250_001)}`);
  using many = scratch({ "in.csv": `n\n${ids(100_001)}` });
  assert.match(await write(many, { path: "by/${n}/part.csv" }), /more than the limit of 100,000 files/);
  assert.deepEqual(namesIn(many.path("by")), []);
});

Deno.test("a sink's schema converts each record or fails it", async () => {
  using folder = scratch({ "in.csv": "n\n007\nx\n" });
  const sink = { path: "out.jsonl", schema: [{ name: "n", type: "int" }] };
  assert.match(await write(folder, sink), /in\.csv:3: .*"x"/);
  await write(folder, { ...sink, on_error: "continue" });
  assert.equal(folder.read("out.jsonl"), '{"n":7}\n');
});

Deno.test("an appended record does not run into the open last line of a compressed file", async () => {
  using folder = scratch({ "in.csv": "a,b\n3,4\n" });
  for (const old of ["a,b\n1,2", "a,b\n1,2\n"]) {
    Deno.writeFileSync(folder.path("out.csv.gz"), gzipSync(old));
    await write(folder, { path: "out.csv.gz", append: true });
    assert.equal(String(gunzipSync(Deno.readFileSync(folder.path("out.csv.gz")))), "a,b\n1,2\n3,4\n");
  }
});

Deno.test("records that are appended to an empty compressed CSV file get a header", async () => {
  using folder = scratch({ "in.csv": "a\n1\n", "out.csv.gz": gzipSync("") });
  assert.equal(await write(folder, { path: "out.csv.gz", append: true }), undefined);
  assert.equal(gunzipSync(Deno.readFileSync(folder.path("out.csv.gz"))).toString(), "a\n1\n");
});

Deno.test("nothing is appended to a CSV file in UTF-16", async () => {
  const before = Uint8Array.fromHex("fffe" + "61002c0062000a00" + "31002c0032000a00");
  using folder = scratch({ "in.csv": "a,b\n3,4\n", "out.csv": before });
  assert.match(await write(folder, { path: "out.csv", append: true }), /out\.csv, which is UTF-16; save it as UTF-8/);
  assert.deepEqual(Deno.readFileSync(folder.path("out.csv")), before);
});
