import assert from "node:assert/strict";
import fc from "fast-check";
import { checkFlow, checkStepArguments, FlowError } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { scratch, shell } from "../support/cli.ts";

const options = { registry: builtInRegistry(), env: {} };
const FILES = { "orders.csv": "id,country,price\n1,DE,30.5\n2,FR,500\n", "names.csv": "country;name\nDE;Germany\n" };

const stepsOf = ({ plan }) => plan.steps.map(({ place: _, ...step }) => step);
const typed = (...steps) => checkStepArguments("run", steps, options);

/** What people type, and the YAML that it means. */
const SPELLINGS = {
  "filter: age >= 18": "filter: age >= 18",
  'filter: a == "x: y # z"': `filter: 'a == "x: y # z"'`,
  "filter: 'DE' == country": `filter: "'DE' == country"`,
  "filter: !(a ? b : c)": 'filter: "!(a ? b : c)"',
  'filter: "age > 1"': "filter: age > 1",
  "filter: a in [1, 2], invert: true, id: odd": '{ filter: "a in [1, 2]", invert: true, id: odd }',
  "limit:3": "limit: 3",
  "limit 3": "limit: 3",
  "dedup": "dedup",
  "sort: -age": "sort: -age",
  "sort: round(a, 1), -b": 'sort: ["round(a, 1)", -b]',
  "select: a,b, unit price, 'c, d', owner's": `select: [a, b, unit price, "c, d", owner's]`,
  "select: [dc:title, 007]": 'select: ["dc:title", "007"]',
  "map: total: qty * price": "map: { total: qty * price }",
  "map: {a: round(b, 2), c: d ? 1 : 2}, drop: b": '{ map: { a: "round(b, 2)", c: "d ? 1 : 2" }, drop: b }',
  'map: tag = "x", same = a == b, n = 1.50': `map: { tag: '"x"', same: a == b, n: 1.50 }`,
  "rename: unit price: price, a=b": "rename: { unit price: price, a: b }",
  "aggregate: group_by: a, b, reduce: n: count(), s: sum(c)":
    "aggregate: { group_by: [a, b], reduce: { n: count(), s: sum(c) } }",
  "aggregate: {group_by: m: lower(a), reduce: {n: count()}}":
    "aggregate: { group_by: { m: lower(a) }, reduce: { n: count() } }",
  "join: a.csv, on: a, b": "{ join: a.csv, on: [a, b] }",
  "file: a,b.csv, decimal: ,, kind: sink": '{ file: "a,b.csv", decimal: ",", kind: sink }',
  "log: one, ${two}": 'log: "one, ${two}"',
  "{type: limit, count: 3}": "limit: 3",
  "limit: 3\nid: few": "{ limit: 3, id: few }",
};

for (const [argument, yaml] of Object.entries(SPELLINGS)) {
  Deno.test(`-e ${JSON.stringify(argument)} means its YAML, also once it is saved`, async () => {
    const expected = stepsOf(await checkFlow(`steps:\n  - ${yaml}`, options)), checked = await typed(argument);
    assert.deepEqual(stepsOf(checked), expected);
    assert.deepEqual(stepsOf(await checkFlow(await checked.spell(Deno.cwd()), options)), expected);
  });
}

Deno.test("any argument is either refused or saved with its meaning", async () => {
  const words = [..."a1,:'\"[]{}()=!#*-\\ \n", ", ", ": ", "1.0", "null", "true", "id: ", "${a}"];
  const rest = fc.array(fc.constantFrom(...words), { maxLength: 7 }).map((parts) => parts.join(""));
  const type = fc.constantFrom("filter: ", "select: ", "select: a", "map: ", "map: a: ", "log: ", "inline: ", "");
  await fc.assert(
    fc.asyncProperty(type, rest, async (type, rest) => {
      const checked = await typed(type + rest).catch((error) => assert.ok(error instanceof FlowError, error));
      if (!checked) return;
      assert.deepEqual(stepsOf(await checkFlow(await checked.spell(Deno.cwd()), options)), stepsOf(checked));
    }),
    { seed: 17, numRuns: 1500 },
  );
});

Deno.test("each error points into its argument, in their order", () =>
  assert.rejects(typed("filter: age >= >", "slect: a", "limit: ten"), {
    message: /^.*\n {2}filter: age >= >\n {17}\^\n.*"select"\?\n {2}slect: a\n {2}\^\n.*\n {2}limit: ten\n {9}\^$/,
  }));

Deno.test("--save writes a flow that gives the same result from another folder, and replaces no other", async () => {
  using folder = scratch(FILES);
  const steps = "-e 'join: names.csv, on: country' -e 'sort: -price' orders.csv";
  const { code, stdout, stderr } = await shell(
    `sohara run ${steps} --to csv --set stdout.decimal=, --set stdout.delimiter=';' -q --save flows/f.yaml
    sohara run flows/f.yaml < orders.csv
    sohara run ${steps} --save flows/f.yaml`,
    folder,
  );
  assert.equal(stdout, "id;country;price;name\n2;FR;500;\n1;DE;30,5;Germany\n".repeat(2));
  assert.match(stderr, /^error: flows\/f.yaml exists already/);
  assert.equal(code, 2);
});

Deno.test("convert changes the format, and asks for an output", async () => {
  using folder = scratch(FILES);
  const { stdout, stderr } = await shell(
    `sohara convert orders.csv -q -o a.parquet && sohara convert a.parquet --to tsv --set stdout.decimal=,
    sohara convert orders.csv b.json`,
    folder,
  );
  assert.equal(stdout, "id\tcountry\tprice\n1\tDE\t30,5\n2\tFR\t500\n");
  assert.match(stderr, /as in: sohara convert orders.csv -o b.json$/m);
});

Deno.test({
  name: "a terminal gets a table that fits it, and a pipe gets JSON Lines",
  ignore: (await shell("script --version")).code !== 0,
  async fn() {
    using folder = scratch({ "a.csv": `n,text\n1000,${"long ".repeat(20)}\n` });
    const run = "sohara run -q -e 'limit: 1' a.csv";
    const { stdout } = await shell(`script -qec "stty cols 24; ${run}; ${run} | cut -c -9" /dev/null`, folder);
    assert.deepEqual(stdout.trimEnd().split("\r\n"), [
      "   n  text",
      "----  ------------------",
      "1000  long long long lo…",
      '{"n":1000',
    ]);
  },
});
