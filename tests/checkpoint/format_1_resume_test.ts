// A run as format version 1 left it: `STOP_AT=20 sohara run sales.yaml`, which commits after record 16 and writes on
// until 19. Every later release must pass this test on the very same files.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { stampInputs } from "../../src/components/files/input_list.ts";
import { fromBytes, toBytes } from "../../src/data/codec.ts";
import { FlowKeys } from "../../src/stored/keys.ts";
import { checkFlow, loadFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { openStore } from "../../src/store/mod.ts";
import { scratch } from "../support/cli.ts";

const FIXTURE = new URL("../fixtures/run_format_1", import.meta.url), MADE_IN = "/tmp/flows";
const OUTPUTS = ["totals.jsonl", "firsts.csv", "ranked.csv"];

/** A checkpoint is tied to its folder and to its input's time, and a copy has neither. This ties it to the copy. */
async function adopt(folder, { fingerprint }) {
  const store = await openStore({ folder: folder.path("data") }), keys = new FlowKeys("sales");
  const moved = (part) => part.replaceAll(MADE_IN, folder.cwd);
  const movedIn = (bytes) => new TextEncoder().encode(moved(new TextDecoder().decode(bytes)));
  const checkpoint = fromBytes(movedIn((await store.get(keys.checkpoint("run"))).value));
  Object.assign(checkpoint.note, { fingerprint, inputs: await stampInputs([folder.path("sales.csv")]) });
  const outputs = (await store.list(keys.state("run"))).filter(({ key }) => key.at(-1).includes(MADE_IN));
  await store.commit({
    writes: [
      { key: keys.checkpoint("run"), value: toBytes(checkpoint) },
      ...outputs.flatMap(({ key, value }) => [{ key, value: null }, { key: key.map(moved), value: movedIn(value) }]),
    ],
  });
  await store.close();
}

async function outputsOf(folder, resume) {
  const registry = builtInRegistry(), { plan } = await loadFlow(folder.path("sales.yaml"), { registry });
  if (resume) await adopt(folder, plan);
  assert.ifError((await runPlan(plan, { registry, resume, log() {} })).error);
  return OUTPUTS.map(folder.read);
}

Deno.test("format 1: an unfinished run resumes with its groups, seen keys, sorted rows and half-written file", async () => {
  using unbroken = scratch(), stopped = scratch();
  for (const { cwd } of [unbroken, stopped]) cpSync(FIXTURE, cwd, { recursive: true });
  // What the first 16 records gave must come from the checkpoint.
  stopped.write("sales.csv", stopped.read("sales.csv").replace("1,north,ana,0.00", "1,south,eve,9.99"));
  const outputs = await outputsOf(stopped, true);
  assert.deepEqual(outputs, await outputsOf(unbroken, false));
  assert.equal(
    outputs[0].split("\n")[0],
    '{"shop":"north","n":4,"price":54.60,"weight":0.4,"mean":0.1,"least":0.00,"latest":"ivy","opened":1,"closed":"ivy","ids":[1,8,15,22],"customers":4}',
  );
});

Deno.test("format 1: a flow keeps its fingerprint, which changes with a var or a variable that is filled in", async () => {
  const flow = `
    checkpoint: { every: 10 }
    vars: { least: 1.50 }
    steps:
      - { kind: source, type: file, path: "\${env:MONTH}.csv" }
      - { type: filter, where: "price > var('least')", on_error: continue }
      - { kind: sink, type: file, path: out.csv }`;
  const of = async (options) => {
    const given = { registry: builtInRegistry(), folder: "/flows", env: { MONTH: "may" }, ...options };
    return (await checkFlow(flow, given)).plan.fingerprint;
  };
  const plain = await of();
  assert.equal(plain, "537f7374eb25e006fc56bceb9a99567604cefc48d40c385e72a3bb024b4caf82");
  assert.notEqual(await of({ env: { MONTH: "june" } }), plain);
  assert.notEqual(await of({ vars: new Map([["least", "2"]]) }), plain);
  assert.notEqual(await of({ settings: ["filter.on_error=fail"] }), plain);
});
