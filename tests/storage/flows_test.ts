// Whole flows on a storage that has nothing but its line in the registry.
import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { STORAGES } from "../../src/storage/mod.ts";
import { numbers, Project } from "../checkpoint/support.ts";
import { utf8 } from "../support/formats.ts";
import { ObjectStore } from "./object_store.ts";

function test(name, work) {
  Deno.test(name, async () => {
    const store = new ObjectStore();
    STORAGES.set("objects", () => store);
    try {
      await work(store, (name) => store.objects.get(`objects://b/${name}`)?.bytes);
      assert.equal(store.uploads.size, 0);
    } finally {
      STORAGES.delete("objects");
    }
  });
}

const copy = (from, to, more = "") =>
  `steps:
  - { kind: source, type: file, path: "objects://b/${from}" }
  - { type: trap }
  - { kind: sink, type: file, path: "objects://b/${to}", ${more} }\n`;

async function run(flow) {
  using project = new Project(flow);
  return (await project.run()).error?.message;
}

test("globs, templates, appending and every kind of format work on an object store", async (store, bytesOf) => {
  store.put("objects://b/in/1.csv", utf8("k,n\nx,1\ny,2\n"));
  store.put("objects://b/in/2.jsonl", utf8('{"k":"x","n":3}\n'));
  assert.equal(await run(copy("in/*", "by/${k}.parquet")), undefined);
  for (const name of ["all.json", "all.json", "all.csv.gz", "all.csv.gz"]) {
    assert.equal(await run(copy("by/*.parquet", name, "append: true")), undefined);
  }
  assert.equal(String(gunzipSync(bytesOf("all.csv.gz"))), `k,n\n${"x,1\nx,3\ny,2\n".repeat(2)}`);
  assert.deepEqual(JSON.parse(new TextDecoder().decode(bytesOf("all.json"))).map(({ n }) => n), [1, 3, 2, 1, 3, 2]);
});

test("a value can't lead out of its prefix", async (store) => {
  store.put("objects://b/in.csv", utf8("k\nx\n../../other/x\n"));
  assert.match(await run(copy("in.csv", "by/${k}.csv")), /names no file inside objects:\/\/b\/by\//);
  assert.equal(store.objects.size, 1);
});

test("a stopped run leaves the old object, and resumes its upload", async (store, bytesOf) => {
  store.put("objects://b/in.csv", utf8(numbers(9)));
  store.put("objects://b/out.csv", utf8("old"));
  using project = new Project(`checkpoint: { every: 2 }\n${copy("in.csv", "out.csv")}`);
  project.stopAt(6);
  assert.equal((await project.run()).status, "failed");
  assert.deepEqual(bytesOf("out.csv"), utf8("old"));
  const seen = [];
  project.trap = (record) => void seen.push(record.get("n"));
  assert.ifError((await project.run({ resume: true })).error);
  assert.deepEqual([seen, bytesOf("out.csv")], [[5, 6, 7, 8, 9], utf8(numbers(9))]);
});

test("only the paths of data may name a storage", async () => {
  using project = new Project('steps: [{ type: script, script: "objects://b/a.js" }]');
  await assert.rejects(project.plan(), /objects:\/\/ is not supported/);
});
