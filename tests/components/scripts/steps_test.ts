import assert from "node:assert/strict";
import { compileCondition } from "../../../src/components/scripts/condition.ts";
import { Batch } from "../../../src/data/batch.ts";
import { parseJson } from "../../../src/data/json_read.ts";
import { toJson } from "../../../src/data/json_write.ts";
import { countedLineage } from "../../../src/data/lineage.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { numbered, run, standalone, transform } from "./support.ts";

Deno.test("a result passes, filters or expands, and ids follow it", async () => {
  const body = `if (record.n === 3) ctx.emit({ first: true });
    return [record, null, [{ a: 1 }, { a: 2 }], record, undefined, []][record.n]`;
  const { out, counts } = await run([transform(body), { type: "map", expr: { id: "meta('id')" } }], {
    input: numbered(6),
  });
  assert.deepEqual(out, [
    '{"n":0,"id":"in:0"}',
    '{"a":1,"id":"in:16/0"}',
    '{"a":2,"id":"in:16/1"}',
    '{"first":true,"id":"in:24/0"}',
    '{"n":3,"id":"in:24/1"}',
  ]);
  assert.equal(counts.get("js").filtered, 3);
});

Deno.test("an entry may be async, a generator, a constant or an export", async () => {
  const scripts = [
    "async function go(record) { await null; return { n: await Promise.resolve(record.n + 1) } }",
    "async function* go(record) { yield { n: record.n + 1 } }",
    "const go = ({ n }) => ({ n: n + 1 }) // no line end",
    "exports.go = ({ n }) => ({ n: n + 1 })",
  ];
  for (const inline of scripts) {
    const { out } = await run([transform("", { inline, entry: "go" })], { input: numbered(2) });
    assert.deepEqual(out, ['{"n":1}', '{"n":2}'], inline);
  }
});

Deno.test("many records keep their order, with failures among them", async () => {
  const input = Array.from({ length: 6000 }, (_, n) => JSON.stringify({ n, padding: "é".repeat(50) }));
  const step = transform("if (record.n % 7 === 3) ctx.fail('no'); return { n: record.n }", { on_error: "continue" });
  const { out, counts } = await run([step], { input });
  assert.deepEqual(out, numbered(6000).filter((_, n) => n % 7 !== 3));
  assert.equal(counts.get("js").failed, 857);
});

Deno.test("a failure that ends the run names both places, and no later record is touched", async () => {
  const files = {
    "main.js": "const { check } = require('./lib/check');\nconst transform = (r) => (console.log(r.n), check(r));",
    "lib/check.js": "exports.check = (record) => {\n  return record.n < 2 ? record : record.a.b;\n};",
  };
  const { out, logs, error } = await run([transform("", { inline: null, script: "main.js" })], {
    input: numbered(5),
    files,
  });
  assert.deepEqual([out, logs], [numbered(2), ["0", "1", "2"]]);
  assert.equal(
    error,
    `step "js" failed at in.jsonl:3: lib/check.js:2: TypeError: cannot read property 'b' of undefined`,
  );
});

Deno.test("a script that can't be loaded ends the run, whatever the error policy", async () => {
  const errorOf = async (inline) => (await run([transform("", { inline, on_error: "continue" })], { input: [] })).error;
  assert.match(await errorOf("let a = 1;\nlet transform = ;"), /can't be loaded: inline:2: SyntaxError/);
  assert.match(await errorOf("export function transform() {}"), /inline:1: scripts are CommonJS/);
  assert.match(await errorOf("const transform = 1"), /neither declares nor exports a function "transform"/);
  await assert.rejects(errorOf("function other() {}"), /no function "transform". Declare one/);
  await assert.rejects(
    run([transform("", { inline: null, script: "gone.js" })], { input: [] }),
    /can't read .*gone.js/,
  );
});

Deno.test("a sink gets each record, and passes on those that it took", async () => {
  const inline = "function consume(record) { if (record.n === 1) throw 'refused'; console.log(record); return 5 }";
  const sink = { kind: "sink", type: "script", inline, on_error: "continue" };
  const { out, logs, warnings } = await run([sink], { input: numbered(3) });
  assert.deepEqual([out, logs, warnings], [['{"n":0}', '{"n":2}'], ['{"n":0}', '{"n":2}'], ["in.jsonl:2: refused"]]);
});

Deno.test("a result that passes a limit on records fails alone", async () => {
  const body =
    "let deep = []; for (let i = 0; i < 300; i++) deep = [deep]; return record.n === 1 ? [{}, { deep }] : record";
  const { out, warnings } = await run([transform(body, { on_error: "continue" })], { input: numbered(3) });
  assert.deepEqual(out, ['{"n":0}', '{"n":2}']);
  assert.match(warnings.join(), /^in.jsonl:2: .*nested deeper/);
});

Deno.test("retry covers io errors and timeouts, each time with a fresh record and the earlier state", async () => {
  const inline = `let tries = 0;
    function transform(record, ctx) {
      record.n += 10;
      ctx.state.count = (ctx.state.count ?? 0) + 1;
      console.log("try", record.n);
      if (record.n === 10 && ++tries < 3) ctx.fail("busy", { class: "io" });
      if (record.n === 11) ctx.fail("bad");
      if (record.n === 12) for (;;);
      return { ...record, ...ctx.state };
    }`;
  const options = { inline, retry: { max: 2, backoff: "1ms" }, timeout: "100ms", on_error: "continue" };
  const { out, logs, warnings } = await run([transform("", options)], { input: numbered(4) });
  assert.deepEqual(out, ['{"n":10,"count":1}', '{"n":13,"count":2}']);
  assert.deepEqual(logs, [10, 10, 10, 11, 12, 12, 12, 13].map((n) => `try ${n}`));
  assert.equal(warnings.length, 2);
});

Deno.test("a condition keeps the records that it likes as they are, and reports those that it fails on", async () => {
  const inline = "function condition(record) { const { length } = record.tags; record.tags = 0; return length }";
  const context = await standalone(transform(""));
  const condition = await compileCondition({ inline }, context);
  const lines = ['{"tags":[1.10]}', '{"tags":[]}', "{}", '{"tags":"a"}'], failed = [];
  const report = { fail: (_, row) => failed.push(row), filtered() {} };
  const passing = await condition.passing(
    Batch.of(lines.map((line) => parseJson(line)), countedLineage("t", 0, 0)),
    report,
  );
  await condition.close();
  assert.deepEqual([passing.records().map(toJson), failed], [[lines[0], lines[3]], [2]]);
});

Deno.test("a map with a script is a script step, and ${…} in it is JavaScript's", async () => {
  const inline = "const transform = ({ n }) => ({ text: `${n}$${n + 1}` })";
  for (const step of [{ type: "map", inline }, { type: "map", config: { script: "a.js" } }]) {
    const { out, counts } = await run([step], {
      input: numbered(1),
      files: { "a.js": inline },
      flow: { vars: { n: 5 } },
    });
    assert.deepEqual([out, counts.get("map").emitted], [['{"text":"0$1"}'], 1]);
  }
});

Deno.test("the function that a script has settles its kind", async () => {
  const codes = [
    "const generate = () => ({ n: 1 })",
    "const transform = ({ n }) => ({ n: n + 1 })",
    "const consume = console.log",
  ];
  const { out, logs } = await run(codes.map((inline) => ({ type: "script", inline })));
  assert.deepEqual([out, logs.length], [['{"n":2}'], 1]);
});

Deno.test("a trigger's inline condition is taken as written", async () => {
  const inline = "const condition = ({ n }) => `${n}` === '1'";
  const flow = { triggers: [{ id: "t", type: "manual", condition: { inline } }], steps: [{ type: "noop" }] };
  const { plan } = await checkFlow(flow, { registry: builtInRegistry() });
  assert.equal(plan.steps.find(({ id }) => id === "t").trigger.condition.inline, inline);
});

Deno.test("what a script exports settles its kind", async () => {
  for (const inline of ["module.exports = { transform(r) {} }", "module.exports.transform = (r) => r"]) {
    const { plan } = await checkFlow({ steps: [{ type: "script", inline }] }, { registry: builtInRegistry() });
    assert.equal(plan.steps.find(({ type }) => type === "script").kind, "transform");
  }
});

Deno.test("a timeout may stand under config with the other options", async () => {
  const step = { type: "script", config: { inline: "function transform() {}", timeout: "2s" } };
  const { plan } = await checkFlow({ steps: [step] }, { registry: builtInRegistry() });
  assert.equal(plan.steps.find(({ type }) => type === "script").timeout, 2000);
});
