import assert from "node:assert/strict";
import { parse, stringify } from "yaml";
import { loadStepTypes } from "../../src/cli/reference/describe.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";

const registry = builtInRegistry();

/** All that a flow means: its plan without places, or else its problems. */
function meaning(flow, options = {}) {
  return checkFlow(`checkpoint: { every: 10 }\n${flow}`, { registry, env: {}, ...options }).then(
    ({ plan }) => ({ ...plan, steps: plan.steps.map(({ place: _, ...step }) => step) }),
    (error) => error.problems.map(({ message }) => message),
  );
}

async function assertTwins(short, long, options) {
  const expected = await meaning(long, options);
  assert.ok(expected.fingerprint, String(expected));
  assert.deepEqual(await meaning(short, options), expected);
}

Deno.test("every type means the same in both forms", async () => {
  for (const { kind, type, main, options, example } of await loadStepTypes(registry)) {
    const { type: named, ...rest } = parse(example);
    if (!named || type === "state") continue;
    const all = { kind, ...rest }, isOption = ([key]) => key in options;
    const own = Object.fromEntries(Object.entries(all).filter(isOption));
    const common = Object.fromEntries(Object.entries(all).filter((entry) => !isOption(entry)));
    const mainAsKey = Object.fromEntries(Object.entries(all).map(([key, value]) => [key === main ? type : key, value]));
    const forms = [main in own && mainAsKey, options[main]?.type.is !== "mapping" && { ...common, [type]: own }];
    const expected = await meaning(stringify({ steps: [{ type, ...all }] }));
    for (const form of forms.filter(Boolean)) {
      assert.deepEqual(await meaning(stringify({ steps: [form] })), expected, stringify(form));
    }
  }
});

Deno.test("the short form has the ids, lists and checkpoints of the long one", () =>
  assertTwins(
    `steps:
  - map: { total: qty * price }
    drop: [qty]
  - { state: { n: 0 }, map: { state.n: state.n + 1 } }
  - sort: -age
  - sort: [country, -total]
  - sort: round(a, 1), -b
  - select: id, "a, b", owner's name
  - select: "a, b"
  - join: { with: a.csv, on: id, type: inner }
  - dedup
  - subflow: [{ limit: 3 }, { drop: a }]
  - state: { scope: s, key: k }`,
    `steps:
  - { type: map, expr: { total: qty * price }, drop: [qty] }
  - { type: map, state: { n: 0 }, expr: { state.n: state.n + 1 } }
  - { type: sort, by: -age }
  - { type: sort, by: [country, -total] }
  - { type: sort, by: ["round(a, 1)", -b] }
  - { type: select, fields: [id, "a, b", owner's name] }
  - { type: select, fields: "a, b" }
  - { type: join, with: a.csv, on: id, config: { type: inner } }
  - { type: dedup }
  - { type: subflow, flow: [{ limit: 3 }, { drop: a }] }
  - { type: state, scope: s, key: k }`,
  ));

Deno.test("templates, defaults and --set reach the main option", () =>
  assertTwins(
    `templates: { out: { type: file, kind: sink }, few: { limit: 3 }, slim: { drop: [a] } }
config: { defaults: { filter: { invert: true } } }
steps: [{ filter: a }, { use: few }, { use: few, count: 2 }, { use: slim, map: { b: c } }, { use: out, file: o.csv }]`,
    `steps:
  - { type: filter, invert: true, where: a }
  - { type: limit, count: 3 }
  - { type: limit, count: 2 }
  - { type: map, drop: [a], expr: { b: c } }
  - { type: file, kind: sink, path: o.csv }`,
    { settings: ["filter.where=z", "map.expr.d=e"] },
  ));

Deno.test("a key that names a type stays an option where a template gives the type", () =>
  assertTwins(
    "templates: { m: { type: map } }\nsteps: [{ use: m, drop: a, state: { n: 1 } }]",
    "steps: [{ type: map, drop: a, state: { n: 1 } }]",
  ));

Deno.test("triggers have a short form", () =>
  assertTwins(
    "triggers: [{ cron: 0 * * * * }, { http: /orders, method: PUT }]\nsteps: [noop]",
    "triggers: [{ type: cron, expression: 0 * * * * }, { type: http, path: /orders, method: PUT }]\nsteps: [noop]",
  ));
