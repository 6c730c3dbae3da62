import assert from "node:assert/strict";
import { BATCH_ROWS } from "../../src/data/batch.ts";
import { defineStep } from "../../src/contracts/step_type.ts";
import { DurableCheckpoints } from "../../src/checkpoint/durable_checkpoints.ts";
import { chain, numbers, Project } from "./support.ts";

Deno.test("a block of rows that nearly all fail reaches `errors_to` in small batches, and in order", async () => {
  const rows = Array.from({ length: 60_000 }, (_, n) => n > 2000 && n % 3 === 0 ? `${n}` : `${n},x`);
  using project = new Project(
    `
steps:
  - { id: in, kind: source, type: file, path: in.csv, errors_to: sizes }
  - { id: check, type: assert, expect: n % 100 == 1, errors_to: sizes }
  - { id: out, kind: sink, type: file, path: out.csv }
  - { id: sizes, type: sizes }
  - { id: rejects, kind: sink, type: file, path: rejects.jsonl }
edges: [[in, check], [check, out], [sizes, rejects]]`,
    { "in.csv": `n,text\n${rows.join("\n")}\n` },
  );
  const sizes = [], process = (batch, out) => (sizes.push(batch.size), out.emit(batch));
  project.registry.register(
    defineStep({
      kind: "transform",
      type: "sizes",
      summary: "",
      example: "",
      options: {},
      create: () => ({ process }),
    }),
  );
  assert.equal((await project.run()).status, "succeeded");
  assert.ok(sizes[0] <= BATCH_ROWS && Math.max(...sizes.slice(3)) < 2000, `${sizes}`);
  const rejects = project.read("rejects.jsonl").trimEnd().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(
    rejects.map(({ line, raw, record }) => `${line}: ${raw ?? `${record.n},${record.text}`}`),
    rows.flatMap((row, n) => n % 100 === 1 && row.includes(",") ? [] : `${n + 2}: ${row}`),
  );
});

Deno.test("a run that stops amid a block of dead letters keeps each once when it is resumed", async () => {
  const steps = chain("{ type: trap }", "{ type: assert, expect: n % 4 > 0, on_error: continue }");
  using project = new Project(`checkpoint: { interval: 1h }\n${steps}`, { "in.csv": numbers(30_000) });
  project.stopAt(29_900);
  assert.equal((await project.run()).status, "failed");
  assert.ok((await project.ids("dead")).length > 0);
  assert.equal((await project.run({ resume: true })).status, "succeeded");
  const dead = (await project.stored("dead")).map(({ record }) => record.get("n"));
  assert.deepEqual([dead.length, new Set(dead).size], [7500, 7500]);
  assert.equal(project.read("out.csv").trimEnd().split("\n").length, 1 + 22_500);
});

Deno.test("dead letters behind a sort are stored while it is still giving records", async () => {
  const steps = chain(
    "{ type: sort, by: [n] }",
    "{ type: assert, expect: n > 2000, on_error: continue }",
    "{ type: trap }",
  );
  using project = new Project(steps, { "in.csv": numbers(60_000) });
  project.stopAt(60_000);
  assert.equal((await project.run()).status, "failed");
  assert.equal((await project.ids("dead")).length, 2000);
});

for (const resume of [true, false]) {
  Deno.test(`with checkpoints too, and each is kept once by a run that ${resume ? "resumes" : "starts over"}`, async () => {
    const steps = chain(
      "{ type: sort, by: [n] }",
      "{ type: assert, expect: n > 9000, on_error: continue }",
      "{ type: trap }",
    );
    using project = new Project(`checkpoint: { every: 30000 }\n${steps}`, { "in.csv": numbers(60_000) });
    project.stopAt(60_000);
    assert.equal((await project.run()).status, "failed");
    assert.ok((await project.ids("dead")).length >= 4000);
    assert.equal((await project.run({ resume })).deadLetters, 9000);
    // Another recovery must leave alone what was committed.
    await project.withStore(async (store) =>
      DurableCheckpoints.recover({ store, plan: await project.plan(), scope: "run" })
    );
    const dead = (await project.stored("dead")).map(({ record }) => record.get("n"));
    assert.deepEqual([dead.length, new Set(dead).size], [9000, 9000]);
  });
}
