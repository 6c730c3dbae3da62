import assert from "node:assert/strict";
import { assertResumes, Project } from "./support.ts";

const deliver = (ids) => ({ action: "deliver", ids, message: "yes" });
const SOURCE = "{ id: in, kind: source, type: file, path: in*.csv }";
const SINK = "kind: sink, type: file, path: out.csv";

/** Each file is a batch, and is followed by a commit. */
const inputs = Object.fromEntries(Array.from({ length: 6 }, (_, file) => {
  const rows = [0, 1, 2].map((row) => `${3 * file + row},${(3 * file + row) * 7 % 5},1.${file}0\n`);
  return [`in${file}.csv`, `n,k,p\n${rows.join("")}`];
}));
const files = { ...inputs, "side.csv": "k,name\n0,zero\n1,one\n1,uno\n9,nine\n" };
const linear = (step) => `[${SOURCE}, { type: trap }, ${step}, { ${SINK} }]`;
const forked = (...steps) =>
  `[${SOURCE}, { id: fork, type: trap, inputs: [in] }, ${steps.join(", ")}, { ${SINK}, inputs: [last] }]`;

const FLOWS = {
  "a sort": linear("{ type: sort, by: -k }"),
  "an outer join": linear("{ type: join, with: side.csv, on: k, how: outer }"),
  "an upsert": linear("{ type: merge, with: side.csv, on: k }"),
  "a concatenation": linear("{ type: merge, with: in0.csv }"),
  "a join with a branch of its source": forked(
    "{ id: sums, type: aggregate, group_by: k, reduce: { sum: sum(n) }, inputs: [fork] }",
    "{ id: last, type: join, with: sums, on: k, inputs: [fork] }",
  ),
  "a diamond with a branch that holds": forked(
    "{ id: a, type: sort, by: k, inputs: [fork] }",
    "{ id: b, type: map, expr: { k: k + 1 }, when: n != 4, inputs: [fork] }",
    "{ id: last, kind: control, type: join, inputs: [a, b] }",
  ),
  "a join of different records": forked(
    "{ id: a, type: map, expr: { a: n }, when: n < 9, inputs: [fork] }",
    "{ id: b, type: map, expr: { b: n }, when: n >= 9, inputs: [fork] }",
    "{ id: last, kind: control, type: join, on: k, inputs: [a, b] }",
  ),
};

function failRecord(project, n) {
  project.trap = (record) => record.get("n") === n && "stopped";
}

for (const [name, steps] of Object.entries(FLOWS)) {
  Deno.test(`${name} resumes to the output of an unbroken run`, () => assertResumes(steps, files, failRecord));
}

Deno.test("a join waits for parked copies beyond the end of their runs", async () => {
  using project = new Project(
    `steps: ${
      forked(
        "{ id: a, type: gate, inputs: [fork] }",
        "{ id: b, type: map, expr: { p: p * 2 }, inputs: [fork] }",
        "{ id: last, kind: control, type: join, inputs: [b, a] }",
      )
    }`,
    { "in.csv": "n,p\n1,10\n2,20\n" },
  );
  await project.run();
  const earlier = await project.ids("parked");
  project.write("in.csv", "n,p\n3,30\n4,40\n");
  await project.run();
  const later = (await project.ids("parked")).filter((id) => !earlier.includes(id));
  for (const id of [later[0], earlier[1], earlier[0], later[1]]) await project.submit(deliver([id]));
  assert.equal(project.read("out.csv"), "n,p\n3,60\n2,40\n1,20\n4,80\n");
});

Deno.test("a record that is parked in a loop keeps its round", async () => {
  using project = new Project(
    `steps: ${
      forked(
        "{ id: last, type: loop, while: n < 3, max_iterations: 2, step: up, inputs: [fork] }",
        "{ id: up, type: map, expr: { n: n + 1 } }",
        "{ type: gate, inputs: [up] }",
      )
    }`,
    { "in.csv": "n,was\n0,0\n1,1\n" },
  );
  await project.run();
  for (let round = 0; round < 2; round++) await project.submit(deliver(await project.ids("parked")));
  assert.equal(project.read("out.csv"), "n,was\n3,1\n");
  assert.match((await project.stored("dead"))[0].error.message, /after 2 rounds/);
});

Deno.test("a redelivered record is looked up in a file, and what was appended does not come again", async () => {
  const steps = "{ type: gate }, { type: join, with: side.csv, on: k }, { type: merge, with: more.csv }";
  using project = new Project(`steps: ${linear(steps)}`, { ...files, "more.csv": "n,k,p,name\n99,,,\n" });
  await project.run();
  await project.submit(deliver((await project.ids("parked")).slice(0, 1)));
  assert.equal(project.read("out.csv"), "n,k,p,name\n99,,,\n0,0,1.00,zero\n");
});

Deno.test("a record that is redelivered into a join with its own run's results fails, and is kept", async () => {
  using project = new Project(
    `steps: ${
      forked(
        "{ id: sums, type: aggregate, group_by: k, reduce: { sum: sum(n) }, inputs: [fork] }",
        "{ id: gate, type: gate, inputs: [fork] }",
        "{ id: last, type: join, with: sums, on: k, inputs: [gate] }",
      )
    }`,
    { "in.csv": "n,k\n5,0\n" },
  );
  await project.run();
  assert.ifError((await project.submit(deliver(await project.ids("parked")))).outcome.error);
  assert.match((await project.stored("dead"))[0].error.message, /"sums" are gone/);
});

// Most groups close early, so the join compacts its table between the checkpoints.
const LONG_JOINS = {
  "a sorted branch": ["type: sort, by: -n, when: n % 5 == 0", "type: map, expr: { b: n }", ""],
  "a sorted branch and a key": ["type: sort, by: -n, when: n % 5 == 0", "type: map, expr: { b: n }", "on: n % 7"],
  "`any`": ["type: sort, by: -n, when: n % 5 == 0", "type: filter, where: n % 2 == 0", "mode: any"],
  "different records": ["type: map, expr: { a: n }, when: n % 3 == 0", "type: filter, where: n % 3 == 1", "on: k"],
};

for (const [name, [a, b, options]] of Object.entries(LONG_JOINS)) {
  Deno.test(`a join of many batches with ${name} resumes to the output of an unbroken run`, async () => {
    const many = Object.fromEntries(Array.from({ length: 90 }, (_, file) => {
      const rows = [0, 1, 2].map((row) => `${3 * file + row},${(3 * file + row) ** 2 % 23}\n`);
      return [`in${100 + file}.csv`, `n,k\n${rows.join("")}`];
    }));
    const steps = forked(
      `{ id: a, inputs: [fork], ${a} }`,
      `{ id: b, inputs: [fork], ${b} }`,
      `{ id: last, kind: control, type: join, inputs: [a, b], ${options} }`,
    );
    using unbroken = new Project(`steps: ${steps}`, many);
    assert.ifError((await unbroken.run()).error);
    assert.ok(unbroken.read("out.csv").split("\n").length > 50);
    using project = new Project(`checkpoint: { every: 21 }\nsteps: ${steps}`, many);
    for (const fatal of [110, 250]) {
      project.stopAt(fatal);
      assert.match((await project.run({ resume: true })).error.message, /stopped/);
    }
    assert.ifError((await project.run({ resume: true })).error);
    assert.equal(project.read("out.csv"), unbroken.read("out.csv"));
  });
}
