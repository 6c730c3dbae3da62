import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import fc from "fast-check";
import { toJson } from "../../src/data/json_write.ts";
import { FlowError } from "../../src/flow/mod.ts";
import { check, load, report, stepOf } from "./support.ts";

async function optionsOf(yaml, options = {}, top = "") {
  const { plan } = await check(`${top}\nsteps:\n  - { type: every, ${yaml} }`, options);
  return stepOf(plan, "every").options;
}

Deno.test("options are converted, defaulted and refined", async () => {
  const options = await optionsOf(
    "flag: yes, count: 1e2, size: 1.5KiB, texts: one, even: 8, path: ../a.csv, window: 1m",
  );
  const { flag, count, size, texts, even, path, window, timeout } = options;
  assert.deepEqual(
    { flag, count, size, texts, even, path, window, timeout },
    { flag: true, count: 100, size: 1536, texts: ["one"], even: 4, path: "/a.csv", window: 60_000, timeout: 30_000 },
  );
});

Deno.test("numbers keep their spelling, and mappings their order", async () => {
  const { texts, value } = await optionsOf(
    "texts: [007, 1.10, NULL, true], value: { b: 1.10, 2024: 8202522731445525542, 1: 007, __proto__: +49, e: .5 }",
  );
  assert.deepEqual(texts, ["007", "1.10", "NULL", "true"]);
  assert.equal(toJson(value), '{"b":1.10,"2024":8202522731445525542,"1":"007","__proto__":"+49","e":0.5}');
});

Deno.test("a YAML value where an expression is wanted is that literal", async () => {
  for (
    const [yaml, source] of [["1.10", "1.10"], ["True", "true"], ["null", "null"], ["{ a: [b, 1] }", '{"a": [b, 1]}']]
  ) {
    assert.deepEqual((await optionsOf(`expression: ${yaml}`)).expression, { source });
  }
});

Deno.test("of several types, the one that needs no conversion wins", async () => {
  assert.equal((await optionsOf("mixed: 5")).mixed, 5);
  assert.deepEqual((await optionsOf('mixed: "5"')).mixed, { parts: ["5"] });
  assert.deepEqual((await optionsOf('mixed: "${list}"', {}, "vars: { list: [1] }")).mixed, [1]);
});

Deno.test("what the environment gives is converted, never parsed, and kept as a secret", async () => {
  const odd = '>a"b\\C: #x ${name}';
  const env = { ODD: odd, COUNT: "12", EMPTY: "", UNREAD: "x", LATER: "y" };
  const { plan } = await check(
    `# \${env:UNSET}
steps:
  - type: every
    text: \${env:ODD}
    count: \${env:COUNT}
    texts: ["\${env:EMPTY:-none}", "$\${kept}"]
    template: "\${env:ODD}/\${id}"
    expression: env("LATER")`,
    { env },
  );
  const { text, count, texts, template } = stepOf(plan, "every").options;
  assert.deepEqual([text, count, texts], [odd, 12, ["none", "${kept}"]]);
  assert.deepEqual(template.parts, [`${odd}/`, { source: "id" }]);
  assert.deepEqual([...plan.env.keys()].sort(), ["COUNT", "EMPTY", "LATER", "ODD"]);
});

Deno.test("a var is never read as an expression", async () => {
  const flow = {
    vars: { all: { x: "a" } },
    steps: [{ type: "map", expr: "${all}" }, { type: "filter", where: "${all}" }],
  };
  const { plan } = await check(flow, { vars: new Map([["all", "{x: \"env('${b}')\"}"]]) });
  assert.deepEqual(stepOf(plan, "map").options.expr.get("x"), { source: `"env('$\${b}')"` });
  assert.deepEqual(stepOf(plan, "filter").options.where, { source: "${all}" });
});

Deno.test("an override takes the type of the var's default", async () => {
  const flow = `vars: { n: 1, zip: "0", on: false, list: [], any: null, key: "\${env:UNSET}", url: "/\${n}" }
steps: [{ type: step }]`;
  const given = { n: "2.50", zip: "007", on: "true", list: "a, 1", any: "5", key: "k" };
  const { plan } = await check(flow, { vars: new Map(Object.entries(given)) });
  assert.equal(toJson(plan.vars), '{"n":2.50,"zip":"007","on":true,"list":["a",1],"any":5,"key":"k","url":"/2.50"}');
  assert.equal(
    await report(check(flow, { vars: new Map([["n", "many"], ["key", 1], ["zipp", "1"]]) })),
    'the var "n" must be a number, like its default, not "many"\nthe flow has no var "zipp". Did you mean "zip"?',
  );
});

Deno.test("vars that double each other are refused before they fill the memory", async () => {
  const vars = Array.from({ length: 60 }, (_, i) => `  v${i + 1}: "\${v${i}}\${v${i}}"`);
  assert.match(
    await report(check(`vars:\n  v0: xx\n${vars.join("\n")}\nsteps: [{ type: step }]`)),
    /larger than the limit/,
  );
});

Deno.test("settings go over the flow, at any depth", async () => {
  const settings = [
    "text=007",
    "texts=a,b",
    "types.a.b=int",
    "cases[0].when=x > 1",
    "value={a: [1]}",
    "path=here",
    "retry.max=9",
  ];
  const { plan } = await check(
    "steps: [{ type: every, config: { text: x, types: { c: string }, cases: [{ when: y }] } }]",
    {
      settings: settings.map((setting) => `every.${setting}`),
    },
  );
  const { options, retry } = stepOf(plan, "every");
  assert.deepEqual([options.text, options.texts, toJson(options.value)], ["007", ["a", "b"], '{"a":[1]}']);
  assert.deepEqual([...options.types], [["c", "string"], ["a.b", "int"]]);
  assert.deepEqual(options.cases, [{ when: { source: "x > 1" } }]);
  assert.equal(options.path, `${Deno.cwd()}/here`);
  assert.deepEqual(retry, { max: 9, backoff: 1000, factor: 2, on: ["timeout", "io"] });
});

Deno.test("a setting that reaches nothing is refused", async () => {
  const said = (setting) =>
    report(check("steps: [{ type: inline }, { type: limit, count: 1 }]", { settings: [setting] }));
  assert.match(await said("limt.count=1"), /no step "limt"\. Did you mean "limit"/);
  assert.match(await said("stdin.delimiter=;"), /It has its own source/);
  assert.match(await said("count=1"), /write --set step\.option=value/);
  assert.equal(
    await said("limit.count=x"),
    'step "limit": "count" must be a whole number of 0 or more, not "x"\n  --set limit.count=x\n                    ^',
  );
});

Deno.test("the step wins over its templates, and those over the defaults", async () => {
  const { plan } = await check(`
config:
  defaults:
    every: { text: default, count: 1, flag: true, on_error: continue }
    file: { delimiter: ";" }
templates:
  base: &base { type: every, count: 2, types: { a: int, b: int } }
  more: { use: base, config: { types: { c: int } } }
steps:
  - { use: more, flag: false, types: { a: string } }
  - { <<: *base, count: 3 }`);
  const { options: { text, count, flag, types }, onError } = stepOf(plan, "every");
  assert.deepEqual([text, count, flag, onError], ["default", 2, false, "continue"]);
  assert.deepEqual(Object.fromEntries(types), { a: "string", b: "int", c: "int" });
  assert.equal(stepOf(plan, "every-2").options.count, 3);
  assert.equal(stepOf(plan, "stdin").options.delimiter, ";");
});

Deno.test("error policies and limits are spelt out", async () => {
  const { plan } = await check(`
max_errors: 2.5%
checkpoint: { interval: 30s, store: data }
steps:
  - { type: step, on_error: retry, timeout: 2s, state: { n: 0 }, when: state.n < 3 }
  - { type: every, timeout: 5s, on_error: continue, retry: { max: 1, backoff: 50ms, on: data } }
  - { type: join, config: { with: { path: a.txt, format: csv }, type: inner } }`);
  const [step, every] = [stepOf(plan, "step"), stepOf(plan, "every")];
  assert.deepEqual([step.onError, step.retry.max, step.timeout, [...step.state]], ["fail", 3, 2000, [["n", 0]]]);
  assert.deepEqual(every.retry, { max: 1, backoff: 50, factor: 1, on: ["data"] });
  assert.deepEqual([every.timeout, every.options.timeout], [undefined, 5000]);
  assert.deepEqual(stepOf(plan, "join").options, { with: "join/with", how: "inner" });
  assert.deepEqual(stepOf(plan, "join/with").options.path, ["/flows/a.txt"]);
  assert.deepEqual([plan.maxErrors, plan.checkpoint.store], [{ percent: 2.5 }, "/flows/data"]);
});

Deno.test("a path template starts with its folder", async () => {
  for (const [path, start] of [["out/${a}.csv", "/flows/out/"], ["${a}.csv", "/flows/"], ["../x-${a}", "/x-"]]) {
    const { plan } = await check({ steps: [{ type: "file", kind: "sink", path }] });
    assert.deepEqual(stepOf(plan, "file").options.path.parts.slice(0, 2), [start, { source: "a" }]);
  }
});

Deno.test("the fingerprint follows the meaning and not the layout", async () => {
  const of = async (step) => (await check(`checkpoint: { every: 5 }\nsteps:\n${step}`)).plan.fingerprint;
  const plain = await of("  - { type: every, value: { a: 1.10 } }");
  assert.equal(await of("  # note\n  - type: every\n    name: Nice\n    config: { value: { a: 1.10 } }"), plain);
  assert.notEqual(await of("  - { type: every, value: { a: 1.1 } }"), plain);
  assert.equal((await check("steps: [{ type: every }]")).plan.fingerprint, "");
});

Deno.test("a BOM and CRLF change neither values nor places", async () => {
  const flow = "steps:\n  - type: every\n    text: |\n      a\n      b\n";
  const { plan } = await load({ "flow.yaml": `\ufeff${flow.replaceAll("\n", "\r\n")}` });
  const { options, place } = stepOf(plan, "every");
  assert.deepEqual([plan.name, options.text, place.line, place.column], ["flow", "a\nb\n", 2, 5]);
});

Deno.test("a file that can't be a flow is refused by its cause", async () => {
  const said = (content) => report(load({ "flow.yaml": content }));
  const utf16 = Buffer.from("steps: []", "utf16le");
  assert.match(await said(Buffer.concat([Buffer.of(0xff, 0xfe), utf16])), /Save it as UTF-8/);
  assert.match(await said(utf16), /Save it as UTF-8/);
  assert.match(await said("#".repeat(4 * 2 ** 20 + 1)), /may take 4 MiB/);
  assert.match(await said("[".repeat(300) + "]".repeat(300)), /nested deeper than the limit/);
  assert.match(await said("[".repeat(50_000) + "]".repeat(50_000)), /nested deeper than the limit/);
  assert.match(await report(load({})), /^can't read flow.yaml: no such file/);
});

Deno.test("a large file is refused at its first mistake or limit, and the rest is not parsed", async () => {
  // Each ends in a second document, which would be the complaint if the end were reached.
  const said = (start, piece) => report(load({ "flow.yaml": `${start}${piece.repeat(3e6 / piece.length)}\n---\na` }));
  assert.match(await said("steps:\n", "  - { type: every }\n"), /may have 500 steps/);
  assert.match(await said("steps: [", "1,"), /may have 500 steps/);
  assert.match(await said("steps: ", "["), /nested deeper than the limit/);
  assert.match(await said("", '{"id":1}\n'), /^flow.yaml:2:1: this is not valid YAML/);
});

Deno.test("a large flow is taken wherever its first part ends", async () => {
  const item = `      - { "k": 'a b', l: [1, "\\u00e9"] }\n      - k: |\n          text\n        long key: !!str x\n`;
  for (let shift = 0; shift < item.length; shift += 3) {
    const flow = `#${" ".repeat(65_000 + shift)}\nsteps:\n  - type: every\n    value:\n${item.repeat(20)}`;
    assert.equal(stepOf((await check(flow)).plan, "every").options.value.length, 40);
  }
});

Deno.test("any damage to a flow gives a plan or a FlowError", async () => {
  const flow = `vars: { n: 1 }
templates: { t: &t { type: filter, where: "a > \${n}" } }
steps:
  - { use: t, errors_to: bad, retry: { max: 1 } }
  - { id: sub, type: subflow, vars: { m: 2 }, flow: [*t] }
  - { type: every, window: { size: 1 }, template: 'x\${a}', cases: [{ when: b }] }
  - { type: join, with: { path: a.csv } }
  - { id: bad, type: file, path: bad.csv }
edges: [[filter, sub, every], { from: every, to: join, when: c }]
tests: [{ input: [], expect: [] }]`;
  await check(flow);
  const tokens = flow.split(/(\w+|\s+)/);
  const change = fc.tuple(
    fc.nat(tokens.length - 1),
    fc.constantFrom("", "[]", "{}", "null", "1", "${", '"', "[x]", "{a: b}", "bad"),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 2 }), async (changes) => {
      const damaged = changes.reduce((all, [at, token]) => all.with(at, token), tokens).join("");
      await check(damaged).catch((error) => assert.ok(error instanceof FlowError, error.stack));
    }),
    { seed: 7, numRuns: 1000 },
  );
});

Deno.test("the habits of other tools get a message that names the way here", async () => {
  const said = (flow) => report(check(flow));
  assert.match(await said("steps:\n  first:\n    type: every"), /Write "- id: first"/);
  assert.match(await said("steps:\n  - type:every"), /Put a space after each ":"/);
  assert.match(await said("steps:\n  - type: every\n    text: {{ name }}"), /no \{\{ \}\} here/);
  assert.match(await said("env: { A: 1 }\nsteps: [{ type: every }]"), /Give values under "vars"/);
});

Deno.test("a rule may close the file, and a path may start at the home folder", async () => {
  const { plan } = await check("---\nsteps: [{ kind: sink, type: file, path: ~/a.csv }]\n---\n\n");
  assert.deepEqual(stepOf(plan, "file").options.path.parts, [`${Deno.env.get("HOME")}/a.csv`]);
});
