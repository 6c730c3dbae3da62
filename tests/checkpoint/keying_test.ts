import assert from "node:assert/strict";
import { brokerTriggersOf } from "../../src/checkpoint/partitions/subscriptions.ts";
import { loadFlow } from "../../src/flow/mod.ts";
import { spreadingOf } from "../../src/server/consumer/spreading.ts";
import { MemoryBroker } from "../brokers/memory_broker.ts";
import { scratch } from "../support/cli.ts";

const registry = new MemoryBroker().registry();

async function obstacleOf(steps, triggers = "{ id: in, type: memory, topic: t }") {
  using folder = scratch({ "a.yaml": `triggers: [${triggers}]\nsteps: [${steps}, { kind: sink, type: noop }]` });
  const { plan } = await loadFlow(folder.path("a.yaml"), { registry });
  const { obstacle } = await spreadingOf(plan, registry, [], await brokerTriggersOf(plan, registry));
  return obstacle && `${obstacle.step}: ${obstacle.advice}`;
}

const SET = `{ type: map, expr: { k: 'meta("key")' } }`, DEDUP = "{ type: dedup, keys: [id, k] }";
const COUNT = "{ type: aggregate, group_by: { j: k }, window: { size: 1m }, reduce: { n: count } }";

Deno.test("a flow can be spread where the message's key reaches each step with state", async () => {
  const flows = [
    `{ type: dedup, keys: ['meta("key")'] }`,
    `${SET}, { type: filter, where: id > 1 }, ${DEDUP}`,
    `${SET}, { type: rename, fields: { k: user.id } }, { type: fill, by: ['$["user"].id'] }`,
    `{ type: add_field, field: k, value: '\${meta("key")}' }, { type: batch, size: 5, group_by: k }`,
    `{ type: map, expr: { a: 'int(meta("key"))', k: a } }, { type: window, partition_by: k, expr: { n: row_number() } }`,
    `${SET}, ${COUNT}, { type: dedup, keys: j }`,
    "{ type: aggregate, reduce: { n: count } }",
  ];
  for (const steps of flows) assert.equal(await obstacleOf(steps), undefined, steps);
  assert.equal(await obstacleOf(DEDUP, "{ type: memory, topic: t, key_field: k }"), undefined);
});

Deno.test("a flow that can't be spread names the step and the fix", async () => {
  const flows = [
    [
      DEDUP,
      /^dedup: its `keys` lacks the message's key. Add meta\("key"\) there, or .* `key_field: id` on trigger "in"$/,
    ],
    [`${SET}, { type: dedup }`, /^dedup: .* Add k there$/],
    [`${SET}, { type: map, expr: { k: lower(k) } }, ${DEDUP}`, /^dedup: .*lacks/],
    [`${SET}, { type: rename, fields: { k: id, id: k } }, { type: dedup, keys: k }`, /^dedup: .* Add id there/],
    [`${SET}, { type: drop, fields: k }, ${DEDUP}`, /^dedup: .*lacks/],
    [`${SET}, { type: split, by: items }, ${DEDUP}`, /^dedup: .*lacks/],
    [`${SET}, ${COUNT}, { type: dedup, keys: ['meta("key")'] }`, /^dedup: .* Add j there$/],
    [`${SET}, { type: batch, size: 2, group_by: k }, ${DEDUP}`, /^dedup: its records no longer have the message's key/],
    ["{ type: map, state: { n: 0 }, expr: { state.n: state.n + 1 } }", /^map: its `state` is one for all records/],
    ["{ type: throttle, rate: 1/s }", /^throttle: .* Move it to a flow of its own$/],
  ];
  for (const [steps, pattern] of flows) assert.match(await obstacleOf(steps) ?? "", pattern, steps);
  const two = "{ id: a, type: memory, topic: t, key_field: k }, { id: b, type: memory, topic: u, key_field: k }";
  assert.match(await obstacleOf(DEDUP, two), /also gets the messages of trigger "b"/);
});
