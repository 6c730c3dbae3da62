import assert from "node:assert/strict";
import { toPlain } from "../../src/data/value.ts";
import { check, edgesOf, load, report, stepOf } from "./support.ts";

Deno.test("imports resolve from their own file, and paths in templates from the flow", async () => {
  const { plan, folder } = await load({
    "flow.yaml": "imports: [lib/*.yaml]\ntemplates: { own: { type: step } }\nsteps: [{ use: save }, { use: own }]",
    "lib/a.yaml":
      "imports: [../base.yaml, '*.yaml']\ntemplates: { save: { use: base, path: out.csv }, own: { type: out } }",
    "base.yaml": "templates: { base: { type: file, kind: sink } }",
  });
  assert.deepEqual(stepOf(plan, "file").options.path.parts, [`${folder}/out.csv`]);
  assert.ok(stepOf(plan, "step"));
});

Deno.test("bad imports are named where they stand", async () => {
  const said = await report(load({
    "flow.yaml": "imports: [a.yaml, none.yaml, none/*.yaml, bare.yaml]\nsteps: [{ use: t }]",
    "a.yaml": "imports: flow.yaml\ntemplates: { t: { type: limit, count: x } }",
    "bare.yaml": "t: { type: step }",
  }));
  assert.deepEqual(said.split("\n").filter((line) => !line.startsWith(" ")).map((line) => line.split(". ")[0]).sort(), [
    "a.yaml:1:10: the imports form a cycle: flow.yaml → a.yaml → flow.yaml",
    'a.yaml:2:39: step "limit": "count" must be a whole number of 0 or more, not "x"',
    'bare.yaml:1:1: an imported file holds its templates under the key "templates"',
    "flow.yaml:1:19: can't read none.yaml: no such file or directory",
    "flow.yaml:1:30: no file matches none/*.yaml",
  ]);
});

Deno.test("a subflow's steps join the plan with their own vars, folder and the caller's policy", async () => {
  const { plan, folder } = await load({
    "flow.yaml": `vars: { n: 5 }
steps:
  - { id: clean, type: subflow, flow: lib/clean.yaml, vars: { most: "\${n}" }, when: ok, errors_to: bad }
  - { id: bad, type: out }
  - { id: next, type: step }`,
    "lib/clean.yaml": `vars: { most: 1, other: x }
steps:
  - { type: limit, count: "\${most}" }
  - { type: join, with: ref.csv, on_error: continue }`,
  }, { settings: ["clean/join.how=inner"] });
  assert.equal(
    edgesOf(plan),
    "clean!>bad clean/(end)>next clean/join/with!>bad clean/join/with+>clean/join clean/join>clean/(end) " +
      "clean/limit!>bad clean/limit>clean/join clean>clean/limit next>stdout stdin>clean",
  );
  const [limit, join] = [stepOf(plan, "clean/limit"), stepOf(plan, "clean/join")];
  assert.deepEqual([limit.options.count, limit.errorsTo, toPlain(limit.vars)], [5, "bad", { most: 5, other: "x" }]);
  assert.deepEqual([join.onError, join.errorsTo, join.options.how], ["continue", undefined, "inner"]);
  assert.deepEqual(stepOf(plan, "clean/join/with").options.path, [`${folder}/lib/ref.csv`]);
  assert.deepEqual(stepOf(plan, "clean").when, { source: "ok" });
});

Deno.test("a subflow may be a loop's body or a side input", async () => {
  const { plan } = await check(`steps:
  - { id: l, type: loop, step: body }
  - { id: body, type: subflow, flow: [{ id: a, type: step }] }
  - { id: side, type: subflow, flow: [{ id: a, type: step }] }
  - { id: j, type: join, with: side }`);
  assert.match(edgesOf(plan), /body\/\(end\)<>l .* side\/\(end\)\+>j/);
  assert.equal(stepOf(plan, "j").options.with, "side/(end)");
});

Deno.test("a subflow that uses itself, or gets a var that it lacks, is refused", async () => {
  const calls = (file, more = "") => `steps: [{ id: s, type: subflow, flow: ${file}, ${more} }]`;
  const said = await report(load({ "flow.yaml": calls("a.yaml", "vars: { x: 1 }"), "a.yaml": calls("flow.yaml") }));
  assert.match(said, /^a.yaml:1:39: step "s\/s": the subflows form a cycle: flow.yaml → a.yaml → flow.yaml/m);
  assert.match(said, /^flow.yaml:1:55: the flow has no var "x"/m);
});

Deno.test("subflows can't multiply without end", async () => {
  const files = { "30.yaml": "steps: [{ type: step }]" };
  for (let i = 0; i < 30; i++) {
    files[`${i || "flow"}.yaml`] = `steps: [{ type: subflow, flow: ${i + 1}.yaml }, { type: subflow, flow: ${
      i + 1
    }.yaml }]`;
  }
  assert.match(await report(load(files)), /a flow may have 500 steps/);
});

Deno.test("the command line shapes the implicit ends, from the working folder", async () => {
  const options = { files: ["a${x}.csv", "-"], from: "csv", output: "o${x}", to: "jsonl", limit: 3 };
  const { plan } = await check("steps: [{ id: j, type: join, with: ref.csv }]", options);
  const [input, output] = [stepOf(plan, "stdin").options, stepOf(plan, "stdout").options];
  assert.deepEqual([input.path, input.format], [[`${Deno.cwd()}/a\${x}.csv`, "-"], "csv"]);
  assert.deepEqual([output.path.parts, output.format], [[`${Deno.cwd()}/o`, { source: "x" }], "jsonl"]);
  assert.equal(edgesOf(plan), "j/with+>j j>stdout stdin/(limit)>j stdin>stdin/(limit)");
});

Deno.test("the command line applies to a flow's own ends where that is clear, and is refused elsewhere", async () => {
  const flow = (source, path) => `steps: [{ id: in, ${source} }, { id: out, type: file, path: "${path}" }]`;
  const { plan } = await check(flow("type: file, path: a.csv", "-"), { files: ["/b.csv"], to: "csv" });
  assert.deepEqual([stepOf(plan, "in").options.path, stepOf(plan, "out").options.format], [["/b.csv"], "csv"]);
  const said = await report(check(flow("type: inline", "out.csv"), { files: ["b.csv"], output: "o.csv" }));
  assert.match(said, /files on the command line are for a flow with no source.*but this one has "in"/);
  assert.match(
    said,
    /-o is for a flow that writes to stdout, but this one has "out"\. To change one, use --set out\.path=/,
  );
});

Deno.test("other steps can stand in for the implicit ends", async () => {
  const ends = { stdin: { type: "inline", records: [{ a: "${x}" }] }, stdout: "out" };
  const { plan } = await check({ steps: [{ type: "step" }] }, { ends });
  assert.deepEqual(plan.steps.map(({ type }) => type), ["inline", "step", "out"]);
  assert.deepEqual(toPlain(plan.steps[0].options.records), [{ a: "${x}" }]);
});

Deno.test("tests come back with their sources and sinks named", async () => {
  const { tests } = await check(`steps:
  - { id: call, type: step, errors_to: bad }
  - { id: bad, type: out }
tests:
  - { name: plain, input: [{ a: 1 }], mocks: { call: { b: 2 } }, expect: [] }
  - { input: { stdin: in.csv }, expect: { bad: [{ a: 1 }] } }
  - { input: [], expect: { error: boom } }`);
  assert.deepEqual(toPlain(tests[0].input), { stdin: [{ a: 1 }] });
  assert.deepEqual(toPlain(tests[0].mocks), { call: [{ b: 2 }] });
  assert.deepEqual(toPlain(tests[0].expect.records), { stdout: [] });
  assert.deepEqual([tests[1].name, tests[1].place.line, toPlain(tests[1].input)], ["test 2", 6, {
    stdin: "/flows/in.csv",
  }]);
  assert.deepEqual(toPlain(tests[1].expect.records), { bad: [{ a: 1 }] });
  assert.deepEqual(tests[2].expect, { records: new Map(), error: "boom" });
});
