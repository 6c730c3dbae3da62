// A Parquet source leaves out the columns that can have no effect. The same records in CSV are the reference.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Project } from "../checkpoint/support.ts";

const CSV = "a,B,unit price,p_1,p_2,u.v,2024,a-b\n1,x,5,7,8,k,3,2\n2,y,4,7,9,l,3,1\n3,x,3,6,8,k,4,0\n";

const STEPS = [
  "filter: a > 1",
  "filter: u.v == 'k'",
  "filter: len(keys($)) > 7",
  "filter: a + 2024 > 0",
  "filter: typo > 0",
  "map: { n: a * p_1, m: n + 1 }",
  "map: { n: n + 1 }",
  "map: { a: b }",
  "map: { $: '{a: p_2}' }",
  "map: { 'p_*': _ + 1 }",
  "map: { n: b * 2 }, on_error: continue",
  "map: { 'c[a]': 1 }",
  "add_field: { field: n, value: '${b}-${p_2}' }",
  "rename: { a: n, p_1: a }",
  "rename: { 'p_*': 'q_*' }",
  "drop: [p_2]",
  "select: [a, b]",
  "select: ['p_*', unit price]",
  "select: [n]",
  "select: [u.v, a], when: p_1 > 6",
  "sort: a-b",
  "sort: unit price",
  "sort: a desc",
  "limit: { count: 1, by: b }",
  "tail: { count: 1, by: 'p_*' }",
  "sample: { count: 2, seed: 1 }",
  "dedup: {}",
  "dedup: u.v",
  "aggregate: { reduce: { n: count } }",
  "aggregate: { group_by: b, reduce: { a: sum, n: 'max_by(p_1, p_2)' } }",
  "aggregate: { reduce: { n: collect($) } }",
  "pivot: { group_by: b, on: u.v, value: sum(a) }",
];

Deno.test("steps give the same records, dead letters and errors for Parquet as for CSV", async () => {
  using project = new Project("steps: [{ kind: source, file: in.csv }, { kind: sink, file: in.parquet }]", {
    "in.csv": CSV,
  });
  assert.ifError((await project.run()).error);
  const outcomeOf = async (input, steps) => {
    const all = [`kind: source, file: ${input}`, ...steps, "kind: sink, file: out.jsonl"];
    project.write("flow.yaml", `steps: [${all.map((step) => `{ ${step} }`)}]`);
    const { error, deadLetters, runId } = await project.run();
    const letters = deadLetters
      ? (await project.stored("dead")).filter(({ provenance }) => provenance.run === runId)
      : [];
    return [
      error?.message.replace(/ at \S+in\.\S+/, "") ?? project.read("out.jsonl"),
      letters.map(({ record }) => record),
    ];
  };
  const check = async (steps) =>
    assert.deepEqual(await outcomeOf("in.parquet", steps), await outcomeOf("in.csv", steps));
  const examples = STEPS.map((step) => [[step, "select: [a]"]]);
  const steps = fc.array(fc.constantFrom(...STEPS), { minLength: 1, maxLength: 3 });
  await fc.assert(fc.asyncProperty(steps, check), { seed: 1, numRuns: 150, examples });
});
