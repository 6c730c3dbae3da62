import assert from "node:assert/strict";
import fc from "fast-check";
import { diffRecords } from "../../src/cli/test/diff.ts";
import { fromPlain } from "../../src/data/value.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { scratch, sohara } from "../support/cli.ts";

const diff = (expected, actual) =>
  diffRecords(fromPlain(expected), fromPlain(actual)).map((line) => [line].flat().at(-1));

Deno.test("records differ by type, presence and order, but not by the order of fields", () => {
  assert.deepEqual(diff([{ a: 1, b: [2] }], [{ b: [2], a: 1 }]), []);
  assert.match(diff([{ a: [{ b: 1 }] }], [{ a: [{ b: "1" }] }]).at(-1), /a\[0\]\.b: expected 1, got "1"/);
  assert.match(diff([{ a: null }], [{}]).at(-1), /a: expected null, got no such field/);
  assert.notDeepEqual(diff([1, 2], [2, 1]), []);
});

Deno.test("a diff is empty only for equal lists", () => {
  const lists = fc.array(fc.constantFrom(1, "1", null, [], [1], {}, { a: null }), { maxLength: 3 });
  const property = fc.property(
    lists,
    lists,
    (a, b) => (diff(a, b).length === 0) === (JSON.stringify(a) === JSON.stringify(b)),
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

Deno.test("a diff shows a missing record among many with a little context", () => {
  const all = Array.from({ length: 100 }, (_, n) => n);
  assert.deepEqual(diff(all, all.toSpliced(50, 1)), [
    "  … 48 records",
    "  48",
    "  49",
    "- 50",
    "  51",
    "  52",
    "  … 47 records",
  ]);
});

const FLOW = `
steps:
  - { kind: source, type: file, path: missing.csv, decimal: "," }
  - { type: throttle, rate: 1/h }
  - { id: double, type: map, expr: { n: n * 2 } }
  - { id: out, kind: sink, type: file, path: out.csv }
tests:
  - { name: good records, input: [{ n: 1 }, { n: 2 }], expect: [{ n: 2 }, { n: 4 }] }
  - { name: good file, input: sample.csv, expect: [{ k: a, n: 3 }] }
  - { name: good error, input: [{ n: 1 }, { n: x }], expect: { error: "at input:2" } }
  - { name: good mocks, input: [{}, {}, {}], mocks: { double: [[1, 2], 3] }, expect: [1, 2, 3, 3] }
  - { name: good sink failure, input: [{ n: 1 }], mocks: { out: [{ $error: full }] }, expect: { error: full } }
  - { name: no error, input: [], expect: { error: boom } }
  - { name: other error, input: [{ n: x }], expect: { error: boom } }
  - { name: unexpected error, input: [{ n: x }], expect: [] }
`;

Deno.test("tests replace sources, sinks and waits, and leave no trace", async () => {
  using folder = scratch({ "f.yaml": FLOW, "sample.csv": "k;n\na;1,5\n" });
  const { code, stdout } = await sohara(["test", "f.yaml", "--only", "good"], folder);
  assert.equal(code, 0, stdout);
  assert.match(stdout, /\n5 passed, 0 failed\n$/);
  assert.deepEqual(Array.from(Deno.readDirSync(folder.cwd), ({ name }) => name).sort(), ["f.yaml", "sample.csv"]);
});

Deno.test("an error that is missing, different or unexpected fails its test", async () => {
  using folder = scratch({ "f.yaml": FLOW });
  const { code, stdout } = await sohara(["test", "f.yaml", "--only", "error"], folder);
  assert.equal(code, 1);
  assert.match(stdout, /FAIL no error \(f\.yaml:13\)\n.*the run succeeded\n.*FAIL other.*\n.*but got: step "double"/);
  assert.match(stdout, /\n1 passed, 3 failed\n$/);
});

Deno.test("running no test is not a success", async () => {
  using folder = scratch({ "f.yaml": "steps: [{type: noop}]" });
  const { code, stderr } = await sohara(["test", "f.yaml"], folder);
  assert.equal(code, 2);
  assert.match(stderr, /add `tests:`/);
});

Deno.test("an approval is given at once, so a rework loop ends", async () => {
  using folder = scratch({
    "f.yaml": `
steps:
  - { type: loop, while: 'meta("approval.status") != "approved"', step: review, max_iterations: 3 }
  - { type: map, expr: { by: meta("approval.by") } }
  - { id: review, type: approve }
tests: [{ name: passes, input: [{}], expect: [{ by: test }] }]
`,
  });
  const { code, stdout } = await sohara(["test", "f.yaml"], folder);
  assert.equal(code, 0, stdout);
});

Deno.test("a script that may reach outside must be mocked, and any other runs", async () => {
  const flow = (step, mocks = "") => `
plugins: [plugin.js]
steps: [{ id: js, ${step} }, { type: noop }]
tests: [{ name: t, input: [{}], expect: [1], ${mocks} }]`;
  const script = (call) => `kind: transform, type: script, inline: "const transform = () => (sohara.${call}, 1)"`;
  const files = {
    "plugin.js": `sohara.registerStep("transform", "note", () => sohara.file.write("x", ""))`,
    "script.yaml": flow(`${script("file.write('x', '')")}, allow: file.write`),
    "plugin.yaml": flow("type: note, allow: all"),
    "mocked.yaml": flow("type: note, allow: all", "mocks: { js: [1] }"),
    "state.yaml": flow(`${script("state.set('a', 'b', 1)")}, allow: state`),
  };
  using folder = scratch(files);
  const { stdout, stderr } = await sohara(["test", "."], folder);
  assert.equal(stdout.match(/"js" calls out/g)?.length, 2, stdout + stderr);
  assert.match(stdout, /2 passed, 2 failed/);
  assert.equal([...Deno.readDirSync(folder.cwd)].length, Object.keys(files).length);
});

Deno.test("the transforms that reach outside say so", async () => {
  for (const { kind, type, load } of builtInRegistry().entries()) {
    if (kind === "transform" && ["http", "db", "lookup"].includes(type)) assert.ok((await load()).callsOut, type);
  }
});

Deno.test("test and graph need no environment, but check does, and so does a flow with a real mistake", async () => {
  const flow = `
env: [NO_LISTED]
vars: { api: "\${env:NO_API}" }
triggers: [{ type: http, port: "\${env:NO_PORT}", auth: { hmac: { scheme: stripe, secret: "\${env:NO_SECRET}" } } }]
steps:
  - { id: call, kind: transform, type: http, url: "\${api}/x?key=\${env:NO_KEY}", timeout: "\${env:NO_TIMEOUT}", as: reply }
  - { type: db, url: "\${env:NO_DATABASE}", table: t }
  - { type: email, smtp: "\${env:NO_SMTP}", from: "\${env:NO_FROM}", to: a@example.com, subject: hi, template: hi }
tests: [{ name: calls, input: [{ n: 1 }], mocks: { call: [ok] }, expect: { db: [{ n: 1, reply: ok }] } }]`;
  using folder = scratch({ "flow.yaml": flow, "wrong.yaml": flow.replace("table:", "tabel:") });
  const [tested, drawn, checked, wrong] = await Promise.all(
    ["test flow.yaml", "graph flow.yaml", "check flow.yaml", "test wrong.yaml"].map((line) =>
      sohara(line.split(" "), folder)
    ),
  );
  assert.match(tested.stdout, /made-up values stand in for .*NO_DATABASE[^]*1 passed/, tested.stderr);
  assert.deepEqual([drawn.code, checked.code, wrong.code], [0, 2, 2]);
  assert.match(wrong.stderr, /unknown key "tabel"/);
});

Deno.test("an input has the trigger's metadata, the key of its key_field, and its own $meta", async () => {
  using folder = scratch({
    "a.yaml": `
triggers: [{ type: kafka, brokers: "127.0.0.1:1", topic: a, key_field: user.id, metadata: { shop: north } }]
steps: [{ map: { m: '[meta("key"), meta("headers.v"), meta("shop")]' } }, { drop: [user] }]
tests:
  - input: [{ user: { id: 7 } }, { $meta: { key: b, headers: { v: "2" } }, user: { id: 7 } }, { user: 1 }]
    expect: [{ m: ["7", null, north] }, { m: [b, "2", north] }, { m: [null, null, north] }]
  - { input: [{ $meta: a }], expect: [] }
`,
  });
  const { stdout } = await sohara(["test", "a.yaml"], folder);
  assert.match(stdout, /ok +test 1\n +FAIL test 2.*\n +\$meta takes a mapping/);
});
