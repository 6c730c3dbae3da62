// The steps in whole flows, over files.

import assert from "node:assert/strict";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";
import { drive } from "./driver.ts";

const registry = builtInRegistry();

/** Runs one step between two files. Text that opens with a brace or a bracket is JSON Lines, and the rest CSV. */
async function run(step, text, { to = "csv", threads = 1 } = {}) {
  const path = /^[{[]/.test(text) ? "in.jsonl" : "in.csv";
  using folder = scratch({ [path]: text });
  const flow = `steps:
    - { kind: source, type: file, path: ${path} }
    - ${step}
    - { kind: sink, type: file, path: out.${to} }`;
  const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
  const { error } = await runPlan(plan, { registry, threads, log() {} });
  if (error) throw error;
  return folder.read(`out.${to}`);
}

Deno.test("a group's fields keep the type and spelling of its first record", async () => {
  const keys = ["7", '"8"', "9.0", "-0", "-12", '"2026-01-05"', '"007"', '"-"', '""', "1.5", '"1e3"', "1e3", "null"];
  keys.push("8202522731445525543", "1000000000000000000000", "[1]", '"a"');
  const lines = keys.map((key) => `{"a":${key},"b":${key}}\n`).join("");
  const repeats = '{"a":"7","b":7}\n{"a":8,"b":8}\n{"a":9,"b":9}\n';
  assert.equal(await run("{ type: aggregate, group_by: [a, b] }", lines + repeats, { to: "jsonl" }), lines);
  assert.equal(await run("{ type: aggregate, group_by: k }", "k\n7\n2.0\n2\n-0\n0\n7.00\n"), "k\n7\n2.0\n-0\n");
});

Deno.test("an empty cell is skipped by reducers, and its record is still counted", async () => {
  const step = "{ type: aggregate, group_by: k, reduce: { s: sum(v), a: avg(v), v: max, n: count, c: count(v) } }";
  assert.equal(await run(step, "k,v\na,1\na,\na,3\n"), "k,s,a,v,n,c\na,4,2,3,3,2\n");
});

Deno.test("keys keep their first spelling, and long ids their digits", async () => {
  const keys = [
    "1.10",
    "1.1",
    "8202522731445525542",
    "8202522731445525543",
    '"007"',
    "7",
    "null",
    '""',
    "[1.0]",
    "[1]",
  ];
  const input = keys.map((key) => `{"a":"x","k":${key}}\n`).join("");
  const output = await run("{ type: aggregate, group_by: [a, k] }", input, { to: "jsonl" });
  assert.equal(output, input.replace(/.*(:1\.1|\[1\])}\n/g, ""));
  assert.equal(await run("{ type: dedup, keys: k }", input, { to: "jsonl" }), output);
});

Deno.test("names may have spaces and signs, and keys may be expressions", async () => {
  const input = "Ship To,unit-price,2024\nde,1,10\nDE,2,20\n";
  const reduce = "reduce: { a: sum(unit-price), 2024: sum }";
  assert.equal(
    await run(`{ type: aggregate, group_by: ship to, ${reduce} }`, input),
    "ship to,a,2024\nde,1,10\nDE,2,20\n",
  );
  const computed = `{ type: aggregate, group_by: { to: 'upper($["Ship To"])' }, ${reduce} }`;
  assert.equal(await run(computed, input), "to,a,2024\nDE,3,30\n");
  const sparse = '{"2024":1,"a.b":"x"}\n{"a":{"b":"x"}}\n';
  assert.equal(await run("{ type: aggregate, group_by: a.b, reduce: { s: sum(2024) } }", sparse), "a.b,s\nx,1\n");
});

Deno.test("no records give a header, or one row when there is no group_by", async () => {
  const reduce = "reduce: { n: count, v: sum }";
  assert.equal(await run(`{ type: aggregate, group_by: k, ${reduce} }`, "k,v\n"), "k,n,v\n");
  assert.equal(await run(`{ type: aggregate, ${reduce} }`, "k,v\n"), "n,v\n0,\n");
  assert.equal(
    await run(`{ type: aggregate, window: { size: 2 }, ${reduce} }`, "k,v\n"),
    "window_start,window_end,n,v\n",
  );
  assert.equal(await run("{ type: dedup }", "k,v\n"), "k,v\n");
});

Deno.test("a record that one reducer fails on enters no reducer and opens no group", async () => {
  const input = '{"k":"a","v":1,"w":1}\n{"k":"b","v":"x","w":5}\n{"k":"a","v":9,"w":"N/A"}\n{"k":"a","v":2,"w":2}\n';
  const step = "{ type: aggregate, on_error: continue, group_by: k, reduce: { n: count, v: sum, w: max } }";
  assert.equal(await run(step, input), "k,n,v,w\na,2,3,2\n");
});

Deno.test("a late record names its line and the fix", async () => {
  const step = "{ type: aggregate, reduce: { n: count }, window: { size: 1d, time: day } }";
  await assert.rejects(run(step, "day\n2026-01-01\n2026-01-03\n2026-01-02\n"), /in\.csv:4.*too late.*lateness/);
  await assert.rejects(run(step, "day,x\n,1\n"), /in\.csv:2.*has no time/);
  await assert.rejects(run(step, "day\n9999-12-31\n"), /in\.csv:2.*outside the years/);
});

Deno.test("no result takes in records from behind a failure that ends the run", async () => {
  const step = { type: "aggregate", reduce: { v: "sum" }, window: { size: 2 } };
  const { records } = await drive(step, [1, 2, "x", 4, 5].map((v) => ({ v })));
  assert.deepEqual(records, [{ window_start: 0, window_end: 2, v: 3 }]);
});

Deno.test("dedup compares whole records apart from the order of their fields", async () => {
  const distinct = [
    '{"a":1,"b":2}',
    '{"a":2,"b":1}',
    '{"a":1,"c":2}',
    '{"a":1}',
    '{"a":1,"b":null}',
    "{}",
    "[1,2]",
    "1",
  ];
  const repeats = ['{"b":2,"a":1.0}', '{"c":2,"a":1}', "[1,2]"];
  const lines = (records) => records.map((record) => `${record}\n`).join("");
  assert.equal(await run("{ type: dedup }", lines([...distinct, ...repeats]), { to: "jsonl" }), lines(distinct));
});

Deno.test("batch keeps the spelling of its items", async () => {
  const output = await run("{ type: batch, size: 2 }", "v,w\n1.10,7d\n2,b\n3,c\n", { to: "jsonl" });
  assert.equal(output, '{"items":[{"v":1.10,"w":"7d"},{"v":2,"w":"b"}]}\n{"items":[{"v":3,"w":"c"}]}\n');
});

Deno.test("each step stops at its limits, and names the option", async () => {
  const input = `v\n${Array.from({ length: 5000 }, (_, index) => index).join("\n")}\n`;
  const steps = [
    "dedup",
    "batch, group_by: v",
    "aggregate, group_by: v",
    "aggregate, reduce: { v: count_distinct }",
    "aggregate, group_by: v, window: { size: 1 }",
    "aggregate, group_by: v, window: { size: 100w }",
  ];
  for (const step of steps) await assert.rejects(run(`{ type: ${step}, max_keys: 4999 }`, input), /Raise max_keys/);
  for (const step of [...steps, "batch", "aggregate, reduce: { v: collect }"]) {
    await assert.rejects(run(`{ type: ${step}, max_memory: 10KiB }`, input), /Raise max_memory/);
  }
});

Deno.test("threads change no result", async () => {
  const rows = Array.from({ length: 150_000 }, (_, i) => `${i % 997}.50,k${i % 7},${Math.sin(i)},${"-".repeat(90)}\n`);
  const step = `{ type: aggregate, group_by: [a, b],
      reduce: { s: sum(v), lo: min(v), f: first(v), l: last(v), all: collect(v), d: count_distinct(v) } }`;
  const input = `a,b,v,padding\n${rows.join("")}`;
  assert.equal(await run(step, input, { threads: 2 }), await run(step, input));
});

Deno.test("threads that write many groups change neither their order nor their spelling", async () => {
  const key = (i) => i % 5000 === 7 ? `${i}.50` : `${i * 7919 % 70_001}`;
  const rows = Array.from(
    { length: 90_000 },
    (_, i) => `${key(i)},${"t".repeat(90)},${i % 9 ? i / 4 : ""},${i % 77}\n`,
  );
  const input = `k,t,v,w\n${rows.join("")}8.5,t,123456789012345678901234,1\n`;
  const step = `{ type: aggregate, group_by: [k, t], reduce: { n: count, s: sum(v), hi: max(w), l: last(v) } }
    - { type: map, expr: { id: "meta('id')" } }`;
  assert.equal(await run(step, input, { threads: 3 }), await run(step, input));
});

Deno.test("the checker names the fix for mistaken options", async () => {
  const mistakes = {
    "reduce: { a: mean(x) }": /Did you mean "avg"/,
    "reduce: { a: 'sum(a) / sum(b)' }": /not one reducer/,
    "reduce: { a: 'round(sum(x), 2)' }": /add a map/,
    "reduce: { a: count(distinct x) }": /count_distinct\(x\)/,
    "reduce: { a: 'sum(qty *)' }": /qty \*/,
    "group_by: ['uper(x)']": /Did you mean "upper"/,
    "group_by: a, reduce: { a: sum }": /two fields named "a"/,
    "window: { size: 5 }": /nothing to compute/,
    "group_by: a, window: { size: 5, every: 1s }": /both be counts/,
    "group_by: a, window: { size: 1s, every: 2s }": /in no window/,
    "group_by: a, window: { size: 1d, every: 1s }": /at most 10000 windows/,
    "group_by: a, window: { size: 60, time: t }": /such as 60s/,
    "group_by: a, window: { size: 1m, lateness: 1s }": /needs window.time/,
  };
  for (const [options, message] of Object.entries(mistakes)) {
    await assert.rejects(checkFlow(`steps: [{ type: aggregate, ${options} }]`, { registry }), message);
  }
});

Deno.test("a value that has no order beside its group's names its line", async () => {
  const input = '{"k":"a","v":1}\n{"k":"b","v":"N/A"}\n{"k":"a","v":2}\n{"k":"b","v":3}\n';
  await assert.rejects(run("{ type: aggregate, group_by: k, reduce: { v: max } }", input), /:4: .*3 has no order/);
});
