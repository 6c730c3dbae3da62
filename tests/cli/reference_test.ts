import { Ajv } from "ajv";
import assert from "node:assert/strict";
import { parse } from "yaml";
import { loadStepTypes } from "../../src/cli/reference/describe.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { ROOT, scratch, shell, sohara } from "../support/cli.ts";

const registry = builtInRegistry();
const types = await loadStepTypes(registry);
const triggers = await registry.loadTriggers();
const schema = JSON.parse((await sohara(["schema"])).stdout);
// Inlined, the triggers and the steps make one function whose variables overflow the stack.
const validate = new Ajv({ strictTypes: false, inlineRefs: false }).compile(schema);

/** An example is one step, so the other steps, files and variables that it names are not there. */
const OUTSIDE_EXAMPLE = /there is no step|can't read|is not set|needs .* (inputs|edges|branches)/;

for (const { kind, type, example } of types) {
  Deno.test(`the example of the ${kind} ${type} passes the checker and the schema`, async () => {
    const step = parse(example);
    assert.ok(step.type === type || type in step);
    assert.ok(validate({ steps: [step] }), JSON.stringify(validate.errors));
    const problems = await checkFlow({ steps: [{ kind, ...step }] }, { registry }).then(
      () => [],
      (error) => error.problems,
    );
    assert.deepEqual(problems.map(({ message }) => message).filter((message) => !OUTSIDE_EXAMPLE.test(message)), []);
  });
}

for (const { type, example } of triggers) {
  Deno.test(`the example of the trigger ${type} passes the checker and the schema`, async () => {
    const flow = { triggers: [parse(example)], steps: [{ type: "noop" }] };
    assert.ok(flow.triggers[0].type === type || type in flow.triggers[0]);
    assert.ok(validate(flow), JSON.stringify(validate.errors));
    const problems = await checkFlow(flow, { registry }).then(() => [], (error) => error.problems);
    assert.deepEqual(problems.map(({ message }) => message).filter((message) => !OUTSIDE_EXAMPLE.test(message)), []);
  });
}

Deno.test("the schema accepts the example flows", () => {
  const names = Array.from(Deno.readDirSync(`${ROOT}/flows`), ({ name }) => name).filter((name) =>
    name.endsWith(".yaml")
  );
  assert.ok(names.length > 0);
  for (const name of names) {
    assert.ok(
      validate(parse(Deno.readTextFileSync(`${ROOT}/flows/${name}`))),
      `${name}: ${JSON.stringify(validate.errors)}`,
    );
  }
});

Deno.test("the schema accepts other spellings, and rejects mistakes", () => {
  const accepts = (step) => validate({ version: 1, steps: [step], edges: [["a", "b"], { from: "a", to: ["b"] }] });
  const good = [{ type: "limit", count: "${n}" }, { type: "limit", config: { count: 1 } }, { use: "shared", count: 1 }];
  good.push({ limit: 1 }, { map: { a: "b" }, drop: "c" }, { file: { path: "x" }, when: "a" }, "dedup", { dedup: null });
  assert.deepEqual(good.filter((step) => !accepts(step)), []);
  const bad = [
    { type: "limt" },
    { count: 1 },
    { limt: 1 },
    { limit: "many" },
    { limit: 1, sort: "a" },
    { aggregate: { gruop_by: "a" } },
    "dedupe",
    { type: "limit", cuont: 1 },
    { type: "limit", config: { count: "many" } },
    { type: "limit", count: 1, on_error: "ignore" },
    { type: "file", kind: "source", excel: true },
  ];
  assert.deepEqual(bad.filter(accepts), []);
  assert.ok(!validate({ steps: [], step: [] }));
});

Deno.test("the schema takes any options for a worker's trigger type, but no misspelt built-in type", () => {
  const accepts = (trigger) => validate({ triggers: [trigger], steps: ["noop"] });
  assert.ok(["acme.ticks", { type: "acme.ticks", every: 1 }, { "acme.ticks": { every: 1 }, id: "a" }].every(accepts));
  assert.ok(!["htp", { type: "htp" }, { type: "http", "a.b": 1 }, { htp: "/a" }].some(accepts));
});

Deno.test("the schema accepts what the checker does: literals, scripts in a map, empty options and plugins", async () => {
  const steps = [
    { type: "map", expr: { pair: ["a", { b: "b" }], none: null }, drop: null },
    { type: "map", inline: "const transform = (record) => record", allow: "http" },
  ];
  await checkFlow({ steps }, { registry });
  assert.ok(validate({ steps }), JSON.stringify(validate.errors));
  const plugged = { plugins: ["slug.js"], steps: [{ type: "slug", field: "title" }] };
  assert.ok(validate(plugged), JSON.stringify(validate.errors));
  assert.ok(!validate({ steps: plugged.steps }));
  assert.ok(!validate({ ...plugged, steps: [{ type: "limit", cuont: 1 }] }));
  assert.ok(!validate({ ...plugged, triggers: [{ type: "slug" }] }));
});

Deno.test("steps lists every type, and explains each kind of one", async () => {
  const [json, file] = await Promise.all([sohara(["steps", "--json"]), sohara(["steps", "file"])]);
  const listed = JSON.parse(json.stdout);
  assert.deepEqual(listed.map(({ type }) => type), [...types, ...triggers].map(({ type }) => type));
  assert.ok(listed.find(({ type }) => type === "switch").options.some(({ name }) => name === "cases[].when"));
  assert.match(file.stdout, /^file \(source\): [^]*^ {2}delimiter [^]*^file \(sink\): [^]*^Example:/m);
});

/** Each prints what its shell offers at the end of $LINE. */
const COMPLETERS = {
  bash: `source ./script; read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _sohara sohara "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"; echo "\${COMPREPLY[@]}"`,
  fish: `source ./script; complete -C "$LINE"`,
  // Keys that are typed before the line editor is ready may be lost.
  zsh: `print 'autoload compinit; compinit -uD; source ./script; bindkey -e; PS1=ready' > .zshrc
    zmodload zsh/zpty; zpty z ZDOTDIR=. TERM=xterm zsh -di; zpty -r z screen '*ready*'
    zpty -w z "$LINE"$'\\t\\x01echo \\x05 $((6 * 7))nd'; zpty -r z screen '*42nd*'; print -r -- $screen`,
};

for (const [name, completer] of Object.entries(COMPLETERS)) {
  const ignore = (await shell(`command -v ${name}`)).code !== 0;
  Deno.test({ name: `${name} completes commands, flags, choices and files`, ignore }, async () => {
    using folder = scratch({ script: (await sohara(["completions", name])).stdout, completer, "orders.yaml": "" });
    const cases = { "gra": "graph", "run --verb": "--verbose", "run x --to ta": "table", "check ord": "orders.yaml" };
    for (const [line, word] of Object.entries(cases)) {
      const { stdout, stderr } = await shell(`timeout 20 ${name} completer`, {
        ...folder,
        env: { LINE: `sohara ${line}` },
      });
      assert.ok(stdout.includes(word), `${line}: ${stdout}${stderr}`);
    }
  });
}
