import assert from "node:assert/strict";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { check } from "./support.ts";

const KAFKA = { type: "kafka", brokers: "127.0.0.1:1", topic: "t" }, OUT = { type: "noop" };
const IN = { id: "in", ...KAFKA };
const problemsOf = (flow, options) =>
  check(flow, { registry: builtInRegistry(), ...options }).then(
    ({ warnings }) => warnings.map(({ message }) => `warning: ${message}`).join(),
    ({ message }) => `error: ${message}`,
  );

Deno.test("a table that only another trigger feeds is refused, unless the flow may be meant for a run", async () => {
  const tables = [{ kind: "source", ...KAFKA }, { kind: "source", type: "queue", topic: "q" }];
  for (const table of tables.map((each) => ({ id: "table", ...each }))) {
    for (const type of ["join", "merge"]) {
      const step = { id: "j", type, with: "table", on: "k" }, triggers = [{ ...IN, to: "j" }];
      const refusal = /error.*would match nothing: "table".*`state`.*`lookup`/s;
      assert.match(await problemsOf({ triggers, steps: [table, step, OUT] }), refusal);
      const cleaned = [table, { id: "clean", filter: "k > 1", inputs: "table" }, { ...step, with: "clean" }, OUT];
      assert.match(await problemsOf({ triggers, steps: cleaned }), refusal);
      const forRun = { steps: [table, { kind: "source", ...IN }, step, OUT] };
      assert.match(await problemsOf(forRun), /warning.*would match nothing/s);
      assert.match(await problemsOf(forRun, { isServed: true }), refusal);
      assert.equal(await problemsOf(forRun, { isRun: true }), "");
    }
    const union = [table, { id: "j", type: "merge", with: "table" }, OUT];
    assert.equal(await problemsOf({ triggers: [{ ...IN, to: "j" }], steps: union }), "");
  }
  const branches = [{ id: "b", filter: "k > 1" }, { id: "j", type: "join", with: "b", on: "k" }, OUT];
  assert.equal(await problemsOf({ triggers: [{ ...IN, to: ["b", "j"] }], steps: branches }), "");
});

Deno.test("a message's metadata is known to be null behind a step that makes new records", async () => {
  const sink = (options) => ({ id: "out", kind: "sink", ...KAFKA, ...options });
  const behind = (...steps) => problemsOf({ triggers: [IN], steps });
  const count = { id: "m", type: "aggregate", group_by: { k: 'meta("key")' }, reduce: { n: "count" } };
  const makers = [count, { id: "m", batch: 2 }, { id: "m", type: "describe" }, {
    id: "m",
    type: "pivot",
    group_by: "k",
    on: "a",
    value: "count",
  }];
  for (const maker of makers) {
    for (const key of ['meta("key")', "${meta('key')}"]) {
      assert.match(
        await behind(maker, { filter: "true" }, sink({ key })),
        /error.*"key" is always null, as "m" makes/s,
      );
    }
  }
  assert.match(await behind(count, sink({ key: 'meta("key") ?? k' })), /warning.*always null/s);
  assert.match(
    await behind(count, sink({ headers: { a: "${meta('headers.a')}" } })),
    /warning.*"headers" is always null/s,
  );
  assert.equal(await behind(count, sink({ key: "k", headers: { id: "${meta('id')}" } })), "");
  const copy = sink({ key: 'meta("key")' });
  assert.equal(await behind({ select: "a" }, copy), "");
  assert.equal(await behind({ ...count, inputs: "in" }, { ...copy, inputs: ["in", "m"] }), "");
  assert.equal(await behind({ ...count, errors_to: "out" }, OUT, copy), "");
});
