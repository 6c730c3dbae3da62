import assert from "node:assert/strict";
import fc from "fast-check";
import { defineStep } from "../../src/contracts/step_type.ts";
import { FlowKeys } from "../../src/stored/keys.ts";
import { openStore } from "../../src/store/mod.ts";
import { chain, numbers, Project } from "./support.ts";

const checkpointed = (every, flow) => `checkpoint: { every: ${every} }\n${flow}`;
const countsOf = ({ steps }) => Array.from(steps, ([id, counts]) => [id, { ...counts, milliseconds: 0 }]);

const MANY_SINKS = `steps:
  - { id: in, kind: source, type: file, path: [in.csv, in.2.csv], errors_to: bad }
  - { id: trap, type: trap }
  - { id: csv, kind: sink, type: file, path: all.csv }
  - { id: array, kind: sink, type: file, path: all.json.gz }
  - { id: log, kind: sink, type: file, path: log.csv, append: true }
  - { id: items, kind: sink, type: file, path: items.json, append: true }
  - { id: parts, kind: sink, type: file, path: "parts/\${n % 3}/part.jsonl.zst" }
  - { id: none, kind: sink, type: file, path: none.csv, when: "n < 0" }
  - { id: firsts, kind: sink, type: file, path: firsts.jsonl, idempotency_key: "n % 7" }
  - { id: sum, type: aggregate, group_by: [kind], reduce: { n: sum } }
  - { id: sums, kind: sink, type: file, path: sums.csv }
  - { id: bad, kind: sink, type: file, path: bad.jsonl }
edges: [[in, trap], { from: trap, to: [csv, array, log, items, parts, none, firsts, sum] }, [sum, sums]]`;

function manySinks(every) {
  const rows = (from, to) =>
    "n,kind\n" +
    Array.from({ length: to - from }, (_, i) => `${from + i},k${i % 4}\n${i % 9 ? "" : "short\n"}`).join("");
  const files = { "in.csv": rows(0, 30), "in.2.csv": rows(30, 50), "log.csv": "kind;n\nk;-1", "items.json": "[1 ]" };
  return new Project(checkpointed(every, MANY_SINKS), files);
}

Deno.test("however often a run stops, its files and counts are those of an unbroken run", async () => {
  const stops = fc.uniqueArray(fc.integer({ min: 0, max: 49 }), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.integer({ min: 3, max: 40 }), stops, async (every, stops) => {
    using unbroken = manySinks(every), broken = manySinks(every);
    const expected = await unbroken.run({ store: await openStore({ name: "memory" }) });
    const store = await openStore({ name: "memory" }), runIds = new Set();
    for (const n of stops.sort((a, b) => a - b)) {
      broken.stopAt(n);
      const { error, runId } = await broken.run({ store, resume: true });
      assert.match(error.message, /stopped/);
      runIds.add(runId);
    }
    const outcome = await broken.run({ store, resume: true });
    assert.equal(outcome.error, undefined);
    const relative = (project) => JSON.stringify(project.outputs()).replaceAll(project.folder, "");
    assert.deepEqual(JSON.parse(relative(broken)), JSON.parse(relative(unbroken)));
    assert.deepEqual(countsOf(outcome), countsOf(expected));
    assert.deepEqual([...runIds], [outcome.runId]);
  });
  await fc.assert(property, { seed: 4, numRuns: 8 });
});

Deno.test("a resumed run starts at the last multiple of `every`", async () => {
  using project = new Project(checkpointed(10, chain("{ type: trap }")), { "in.csv": numbers(50) });
  project.stopAt(38);
  await project.run();
  const seen = [];
  project.trap = (record) => void seen.push(record.get("n"));
  await project.run({ resume: true });
  assert.deepEqual([seen[0], seen.length, project.read("out.csv")], [31, 20, numbers(50)]);
});

Deno.test("a source that can't seek has its first records skipped", async () => {
  const flow = chain("{ type: trap }").replace(
    "type: file, path: in.csv",
    "type: inline, records: [{n: 1}, {n: 2}, {n: 3}]",
  );
  using project = new Project(checkpointed(2, flow));
  project.stopAt(3);
  await project.run();
  assert.equal((await project.run({ resume: true })).read, 3);
  assert.equal(project.read("out.csv"), numbers(3));
});

async function stopped(steps = []) {
  const project = new Project(checkpointed(2, chain("{ type: trap }", ...steps)), { "in.csv": numbers(9) });
  project.stopAt(6);
  await project.run();
  return project;
}

Deno.test("a changed input or flow is refused, and the checkpoint is unharmed", async () => {
  using project = await stopped();
  const flow = project.read("flow.yaml"), { mtime } = Deno.statSync(project.path("in.csv"));
  project.write("flow.yaml", flow.replace("  - { type: trap }\n", ""));
  assert.match((await project.run({ resume: true })).error.message, /can't resume: the flow.* changed/);
  project.write("flow.yaml", `# A comment changes nothing.\n${flow}`);
  project.write("in.csv", numbers(10));
  assert.match((await project.run({ resume: true })).error.message, /can't resume: the input .*in\.csv changed/);
  project.write("in.csv", numbers(9));
  Deno.utimeSync(project.path("in.csv"), mtime, mtime);
  await project.run({ resume: true });
  assert.deepEqual(project.outputs(), { "out.csv": numbers(9) });
});

Deno.test("without --resume a run starts over, says so, and parks nothing twice", async () => {
  using project = await stopped(["{ type: gate }"]);
  assert.equal((await project.ids("parked")).length, 4);
  await project.run();
  assert.match(project.logs.join(), /starting over.* after 4 records/);
  assert.deepEqual([(await project.ids("parked")).length, Object.keys(project.outputs())], [9, ["out.csv"]]);
});

Deno.test("a decision waits for an unfinished run, and is applied when that ends", async () => {
  using project = await stopped(["{ type: gate }"]);
  const [id] = await project.ids("parked");
  assert.equal((await project.submit({ action: "deliver", ids: [id], message: true })).obstacle, "unfinished");
  await project.run({ resume: true });
  assert.equal(project.read("out.csv"), numbers(1));
});

Deno.test("resuming a finished run appends nothing again, but new input is run", async () => {
  using project = new Project(checkpointed(2, chain().replace("out.csv", "out.csv, append: true")), {
    "in.csv": numbers(3),
  });
  for (let round = 0; round < 2; round++) await project.run({ resume: true });
  project.write("in.csv", "n\n4\n");
  await project.run({ resume: true });
  assert.equal(project.read("out.csv"), numbers(4));
});

Deno.test("a run that stopped between two files completes them, with or without --resume", async () => {
  for (const resume of [true, false]) {
    const steps = ["{ kind: sink, type: file, path: log.csv, append: true }", "{ type: stumble }"];
    using project = new Project(checkpointed(2, chain(...steps)), { "in.csv": "n\n2\n3\n", "log.csv": "n\n1\n" });
    let tries = 0;
    const create = () => ({
      process() {},
      recover() {},
      prepareCommit: () => null,
      commit: () => assert.ok(tries++),
      abort() {},
    });
    project.registry.register(
      defineStep({ kind: "sink", type: "stumble", summary: "", example: "", options: {}, create }),
    );
    assert.equal((await project.run()).status, "failed");
    assert.equal((await project.run({ resume })).status, "succeeded");
    assert.deepEqual(project.outputs(), { "log.csv": numbers(3), "out.csv": "n\n2\n3\n" });
  }
});

Deno.test("a spool that was deleted is reported, not published short", async () => {
  using project = await stopped();
  Deno.removeSync(project.path(Object.keys(project.outputs())[0]), { recursive: true });
  assert.match(
    (await project.run({ resume: true })).error.message,
    /can't resume: what was written for .*out\.csv is gone/,
  );
  await project.run();
  assert.deepEqual(project.outputs(), { "out.csv": numbers(9) });
});

Deno.test("two runs of a checkpointed flow can't overlap", async () => {
  using project = await stopped();
  await project.withStore(async (store) => {
    await store.acquire(new FlowKeys("flow").lease, "a run (process 7)");
    assert.match((await project.run()).error.message, /"flow" is in use by a run \(process 7\)/);
  });
  assert.equal((await project.run({ resume: true })).read, 9);
});

Deno.test("a damaged or newer store is refused by name, and the old output stays", async () => {
  const harms = [["store.db", "nonsense".repeat(999), /store in .* is damaged/], [
    "store.format",
    "2\n",
    /newer Sohara/,
  ]];
  for (const [file, content, message] of harms) {
    using project = await stopped();
    project.write("out.csv", "old");
    project.write(`.sohara/${file}`, content);
    for (const resume of [true, false]) assert.match((await project.run({ resume })).error.message, message);
    assert.deepEqual([project.read("out.csv"), project.read(`.sohara/${file}`)], ["old", content]);
  }
});

Deno.test("a run whose dead letters can't be stored fails", async () => {
  using project = new Project(chain("{ type: trap, on_error: continue }"), {
    "in.csv": numbers(2),
    ".sohara": "a file",
  });
  assert.equal((await project.run()).status, "succeeded");
  project.trap = () => "bad";
  assert.match((await project.run()).error.message, /can't use the store/);
  assert.equal(project.read("out.csv"), numbers(2));
});

Deno.test("`idempotency_key` spares an outside sink the records that it got after the last commit", async () => {
  const flow = checkpointed(6, chain("{ type: outside, idempotency_key: n }", "{ type: trap }"));
  using project = new Project(flow, { "in.csv": numbers(9) + "2\n8\n" });
  const got = [];
  const create = () => ({ process: (batch) => void got.push(...batch.records().map((record) => record.get("n"))) });
  project.registry.register(
    defineStep({ kind: "sink", type: "outside", summary: "", example: "", options: {}, create }),
  );
  project.stopAt(9);
  await project.run();
  const { steps } = await project.run({ resume: true });
  assert.deepEqual(got, [1, 2, 3, 4, 5, 6, 7, 8, 9]);
  assert.deepEqual([steps.get("outside").filtered, project.read("out.csv")], [2, numbers(9)]);
});

Deno.test("a failure behind a satisfied limit fails the run", async () => {
  using project = new Project(chain("{ type: limit, count: 2 }", "{ type: trap }"), { "in.csv": numbers(3) });
  project.trap = (record) => record.get("n") === 2 && "bad";
  assert.match((await project.run()).error.message, /bad/);
});

Deno.test("an output is written through a link, and keeps the mode of the file that it replaces", async () => {
  using project = new Project(chain(), { "in.csv": numbers(1) });
  Deno.symlinkSync("real.csv", project.path("out.csv"));
  await project.run();
  Deno.chmodSync(project.path("real.csv"), 0o440);
  project.write("in.csv", numbers(2));
  await project.run();
  assert.deepEqual([project.read("real.csv"), Deno.statSync(project.path("real.csv")).mode & 0o777], [
    numbers(2),
    0o440,
  ]);
});
