import fc from "fast-check";
import assert from "node:assert/strict";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";

const registry = builtInRegistry();
const check = (flow, ...added) =>
  checkFlow(flow, { registry, addedTriggers: new Map(added.map((each) => [each.id ?? each.type, each])) });
const edgesIn = ({ plan }) => plan.edges.map(({ from, to }) => `${from}>${to}`).sort();
const edgesOf = async (flow, ...added) => edgesIn(await check(flow, ...added)).join(" ");

const HOOK = "{ id: hook, type: http }", CLEAN = "{ id: clean, type: filter, where: n }";
const sink = (id) => `{ id: ${id}, kind: sink, type: noop }`;
const CHAIN = `steps: [${CLEAN}, ${sink("save")}]`;

Deno.test("a trigger that joins a chain part way leaves it whole, but one behind a sink starts its own", async () => {
  const tick = (to) => `triggers: [${HOOK}, { id: tick, type: manual, to: ${to} }]`;
  assert.equal(await edgesOf(`${tick("save")}\n${CHAIN}`), "clean>save hook>clean tick>save");
  assert.equal(
    await edgesOf(`${tick("other")}\nsteps: [${CLEAN}, ${sink("save")}, ${sink("other")}]`),
    "clean>save hook>clean tick>other",
  );
  assert.equal(
    await edgesOf(`${tick("other")}\nsteps: [${CLEAN}, { id: other, type: filter, where: n }]`),
    "clean>stdout hook>clean other>stdout tick>other",
  );
});

Deno.test("a trigger that no edge names feeds the first step, in whichever order the steps are listed", async () => {
  const backwards = `steps: [${sink("save")}, ${CLEAN}]`, two = `triggers: [${HOOK}, { id: tick, type: manual }]`;
  assert.equal(await edgesOf(`triggers: [${HOOK}]\n${backwards}\nedges: [[clean, save]]`), "clean>save hook>clean");
  assert.equal(await edgesOf(`${two}\n${backwards}\nedges: [[hook, clean, save]]`), "clean>save hook>clean tick>clean");
  assert.equal(
    await edgesOf(`${two}\nsteps: [${sink("bad")}, { id: a, type: assert, expect: n, errors_to: bad }, ${sink("ok")}]`),
    "a>bad a>ok hook>a tick>a",
  );
  const refunds = Deno.readTextFileSync(new URL("../../flows/refunds.yaml", import.meta.url)).split("\ntests:")[0];
  assert.deepEqual(
    edgesIn(await check(`triggers: [${HOOK}]\n${refunds}`)),
    edgesIn(await check(refunds)).map((edge) => edge.replace("stdin", "hook")).sort(),
  );
});

Deno.test("a trigger whose records reach no sink is an error, and failures don't count as reaching one", async () => {
  const flow = (clean) =>
    `triggers: [${HOOK}, { id: tick, type: manual }]\nsteps: [${clean}, ${sink("save")}]\n` +
    "edges: [[hook, clean], [tick, save]]";
  for (const clean of [CLEAN, "{ id: clean, type: assert, expect: n, errors_to: save }"]) {
    await assert.rejects(check(flow(clean)), /flow:1:12: step "hook": .*reach no sink.*They end at "clean"/);
  }
});

Deno.test("an added trigger changes no step and no other edge, wherever it leads", async () => {
  const step = fc.constantFrom(
    "{ type: filter, where: n }",
    "{ type: log }",
    "{ type: file, path: '-' }",
    "{ type: sort, by: n }",
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 4 }), fc.nat(), async (steps, pick) => {
      const flow = `triggers: [${HOOK}]\nsteps: [${steps}, { type: log }]`, before = await check(flow);
      const ids = before.plan.steps.slice(1).map(({ id }) => id), to = ids[pick % (ids.length + 1)];
      const after = await check(flow, { id: "new", type: "manual", ...to && { to } });
      assert.deepEqual(edgesIn(after), [...edgesIn(before), `new>${to ?? ids[0]}`].sort());
      const stepsIn = ({ plan }) => plan.steps.flatMap(({ id, kind }) => id === "new" ? [] : `${id} ${kind}`);
      assert.deepEqual(stepsIn(after), stepsIn(before));
    }),
    { seed: 1, numRuns: 60 },
  );
});

Deno.test("an added trigger that does not fit is rejected alone", async () => {
  const flow = `
triggers: [${HOOK}]
steps:
  - { id: again, type: loop, while: n, step: body }
  - { id: body, type: map, expr: { n: n - 1 } }
  - { id: left, type: filter, where: n }
  - { id: right, type: filter, where: n }
  - { id: both, kind: control, type: join }
  - { id: end, type: filter, where: n }
  - { type: log }
edges: [[hook, again], [again, left, both, log], [again, right, both], [again, end]]`;
  const cases = [
    [{ to: "nowhere" }, /there is no step "nowhere"/],
    [{ to: "hook" }, /is a source/],
    [{ to: "end" }, /reach no sink/],
    [{ to: "body" }, /the body of the loop/],
    [{ to: "both" }, /waits for a copy/],
    [{ id: "log" }, /has a step "log"/],
    [{ type: "cron" }, /either "expression"/],
    [{ type: "cronn" }, /unknown trigger type/],
  ];
  for (const [keys, pattern] of cases) {
    const checked = await check(flow, { id: "bad", type: "manual", ...keys }, { id: "good", type: "manual" });
    assert.match([...checked.rejected.values()][0].problems[0].message, pattern);
    assert.deepEqual(edgesIn(checked), [...edgesIn(await check(flow)), "good>again"].sort());
  }
});

Deno.test("a trigger refuses an option that would do nothing", async () => {
  const cases = [
    ["type: manual, on_error: continue", /"on_error" would do nothing/],
    ["type: manual, kind: sink", /"kind" would do nothing/],
    ["type: manual, state: { n: 0 }", /"state" would do nothing/],
    ["type: manual, idempotency_key: id", /is for sinks/],
    ["type: manual, condition: { entry: f }", /either "script"/],
    ["type: http, method: []", /would never fire/],
    ["type: state, events: []", /would never fire/],
    ["type: state, events: created, fields: status", /"fields" would do nothing/],
  ];
  for (const [keys, pattern] of cases) await assert.rejects(check(`triggers: [{ ${keys} }]\n${CHAIN}`), pattern);
});

Deno.test("a dotted type takes any options in every spelling, and a misspelt built-in type is an error", async () => {
  const spellings = [
    "{ type: acme.ticks, every: 5, queue: a, when: n }",
    "{ type: acme.ticks, config: { every: 5, queue: a }, when: n }",
    "{ acme.ticks: { every: 5, queue: a }, when: n }",
    "{ use: base, every: 5 }",
  ];
  for (const trigger of spellings) {
    const { plan } = await check(
      `templates: { base: { type: acme.ticks, queue: a, when: n } }\ntriggers: [${trigger}]\n${CHAIN}`,
    );
    const { id, type, options, when } = plan.steps[0];
    assert.deepEqual([id, type, options, when], ["acme.ticks", "acme.ticks", { every: 5, queue: "a" }, {
      source: "n",
    }]);
  }
  assert.deepEqual((await check(`triggers: [acme.ticks]\n${CHAIN}`)).plan.steps[0].options, {});
  await assert.rejects(check(`triggers: [{ type: htp }]\n${CHAIN}`), /Did you mean "http"/);
  await assert.rejects(check(`triggers: [{ type: stream.join }]\n${CHAIN}`), /Did you mean "stream:join"/);
  await assert.rejects(check("steps: [acme.ticks]"), /unknown type "acme.ticks"/);
});
