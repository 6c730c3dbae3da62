// What killed processes of 0.1.0 left on the disk and in the store, byte for byte but for the folder's name.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import sinkType from "../../src/components/files/sink.ts";
import { StepState } from "../../src/contracts/state.ts";
import { toBytes } from "../../src/data/codec.ts";
import { defaultHost } from "../../src/engine/host.ts";
import { identityOf } from "../../src/storage/local/claims.ts";
import { openStore } from "../../src/store/mod.ts";
import { Project } from "../checkpoint/support.ts";

const SPOOLS = ".sohara-1dd8ps4-0.part";

const projectWith = (options, files) => new Project(`steps: [{ id: out, kind: sink, type: file, ${options} }]`, files);
const namesIn = (project) => readdirSync(project.folder).filter((name) => name !== "flow.yaml").sort();

async function sinkOf(project, create, more) {
  const plan = await project.plan(), step = plan.steps.find(({ id }) => id === "out"), host = defaultHost(plan);
  const scope = { vars: new Map(), env: new Map(), clock: host.clock };
  return await create(step.options, { plan, step, scope, host, log: (_, text) => assert.fail(text), ...more });
}

/** Completes a run that was killed behind its last checkpoint, which has `saved` for the file `name`. */
async function complete(project, name, saved) {
  const state = new StepState(), target = project.path(name);
  state.set(target, JSON.stringify({ ...saved, staging: { number: 0, target, ...saved.staging } }));
  const sink = await sinkOf(project, sinkType.create, { state });
  const shared = { columns: ["n"], delimiter: "," };
  await sink.recover(JSON.stringify({ folder: project.path(SPOOLS), shared, whenEmpty: "bgo=", hasEnded: true }));
  await sink.prepareCommit();
  await sink.commit();
  await sink.close();
  assert.deepEqual(namesIn(project), [name]);
}

Deno.test("format 1: an append is completed, however far it had come", async () => {
  const staging = { isAdded: true, length: 4, sealed: { size: 4, base: 4 } };
  for (const [added, hasSpool] of [["", true], ["2\n3", true], ["2\n3\n", true], ["2\n3\n", false]]) {
    using project = projectWith("path: log.csv, append: true", { "log.csv": `n\n1\n${added}` });
    if (hasSpool) project.write(`${SPOOLS}/0`, "2\n3\n");
    await complete(project, "log.csv", { hasBegun: true, isUsed: true, staging });
    assert.equal(project.read("log.csv"), "n\n1\n2\n3\n");
  }
});

Deno.test("format 1: a compressed file is published, and never its plain spool", async () => {
  const packed = Uint8Array.fromBase64("H4sIAAAAAAAAA8vjMuIy5gIA+u6HigYAAAA=");
  const staging = { isAdded: false, length: 6, sealed: { size: 26, base: 0 } };
  for (const place of [`${SPOOLS}/0.packed`, "out.csv.gz"]) {
    using project = projectWith("path: out.csv.gz", { [`${SPOOLS}/0`]: "n\n2\n3\n", [place]: packed });
    await complete(project, "out.csv.gz", { hasBegun: true, isUsed: true, staging });
    assert.deepEqual(Deno.readFileSync(project.path("out.csv.gz")), packed);
  }
});

Deno.test("format 1: a file that a redrive did not reach is left alone", async () => {
  using project = projectWith("path: log.csv, append: true", { "log.csv": "n\n1" });
  await complete(project, "log.csv", { hasBegun: true, isUsed: false, staging: { isAdded: true, length: 1 } });
  assert.equal(project.read("log.csv"), "n\n1");
});

/** The bytes of a rolled file of which record 1 was committed and record 2 was not, once a server has started. */
async function recovered(extension, part, length, closing) {
  const name = `out-19700101T000000.001Z.${extension}`;
  using project = projectWith(`path: out.${extension}, roll: 1h`, { [`${name}.part`]: Uint8Array.fromBase64(part) });
  const store = await openStore({ name: "memory" }), path = project.path(`${name}.part`);
  const id = "628da072-e905-43db-9aa8-1f23698e491f-0", identity = identityOf(Deno.statSync(path));
  const claim = { path, id, flow: `${project.folder} flow`, host: "vm", identity, length };
  const value = toBytes({ ...claim, closing: { path: project.path(name), ...closing } });
  await store.commit({ writes: [{ key: ["file", path, id], value }] });
  const sink = await sinkOf(project, sinkType.createStreaming, { store: { open: () => store } });
  await sink.recover(null);
  await sink.close();
  assert.deepEqual([namesIn(project), await store.list(["file"])], [[name], []]);
  return Deno.readFileSync(project.path(name));
}

Deno.test("format 1: a rolled JSON array is cut back and closed", async () => {
  const part =
    "H4sIAAAAAAAAA4sGAPFnuy4BAAAAH4sIAAAAAAAAA+OqVspTsjKsBQChJ8W9CAAAAB+LCAAAAAAAAAPT4apWylOyMqoFABLOBnEJAAAA";
  const bytes = await recovered("json.gz", part, 49, { footer: "H4sIAAAAAAAAA+OK5QIAw5YWHQMAAAA=", isParquet: false });
  assert.equal(String(gunzipSync(bytes)), '[\n{"n":1}\n]\n');
});

Deno.test("format 1: the spool of a rolled Parquet file is cut back and assembled", async () => {
  const part =
    "AQAAAAEAAABiAAAAIAAAAAAAAAAAAAAAeyJjb2RlYyI6InNuYXBweSIsImNvbHVtbnMiOlt7Im5hbWUiOiJuIiwidHlwZSI6eyJpcyI6ImxlYWYiLCJwaHlzaWNhbCI6Mn0sImhhc09yaWdpbmFscyI6ZmFsc2V9XX0AAAAAAAABAAAAAAAAAAAAAAAAAAAACAAAAAAAAAABAAAAAAAAAAEAAAABAAAAYgAAACAAAAAAAAAAAAAAAHsiY29kZWMiOiJzbmFwcHkiLCJjb2x1bW5zIjpbeyJuYW1lIjoibiIsInR5cGUiOnsiaXMiOiJsZWFmIiwicGh5c2ljYWwiOjJ9LCJoYXNPcmlnaW5hbHMiOmZhbHNlfV19AAAAAAAAAQAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAAgAAAAAAAAA=";
  const bytes = await recovered("parquet", part, 160, { footer: "", isParquet: true });
  assert.deepEqual(await parquetReadObjects({ file: bytes.buffer }), [{ n: 1n }]);
});
