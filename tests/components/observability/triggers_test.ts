import assert from "node:assert/strict";
import { TELEMETRY_TRACE } from "../../../src/messaging/event.ts";
import { CHECKED } from "../../server/admin/support.ts";
import { holds, recordsOf, serving } from "../../server/support.ts";

/** Long enough for a few more rounds of feedback, were there any. */
const settled = () => new Promise((resolve) => setTimeout(resolve, 800));

const SAYING = "triggers: [{ id: in, type: manual }]\nsteps: [{ id: say, type: log, level: warn, format: '${text}' }]";

Deno.test("a log trigger gets the entries of its level and flow", async () => {
  const watching = (options, path) => `
triggers: [{ type: log, ${options} }]
steps: [{ type: map, project: [level, flow, step, message] }, { kind: sink, type: file, path: ${path} }]`;
  await using served = await serving({
    "a.yaml": SAYING,
    "warnings.yaml": watching("level: warn, flow: a", "warnings.jsonl"),
    "errors.yaml": watching("level: error", "none.jsonl"),
    "others.yaml": watching("flow: errors", "none_either.jsonl"),
  });
  await served.send("a", [{ text: "hot" }]);
  // A caller can't pass an event off as the server's own.
  await served.send("a", [{ text: "cold" }], { traceparent: TELEMETRY_TRACE });
  await holds(
    served,
    "warnings.jsonl",
    ["hot", "cold"].map((message) => ({ level: "warn", flow: "a", step: "say", message })),
  );
  assert.deepEqual([recordsOf(served, "none.jsonl"), recordsOf(served, "none_either.jsonl")], [[], []]);
});

Deno.test("a log trigger does not feed on what its events log, here or in a later flow", async () => {
  await using served = await serving({
    "a.yaml": `
triggers: [{ id: in, type: manual }, { id: logs, type: log }]
steps:
  - { id: say, type: log, format: "said \${message}" }
  - { id: gather, type: batch, size: 100, within: 50ms }
  - { id: send, kind: sink, type: queue, topic: t }
edges: [{ from: [in, logs], to: say }, [logs, gather, send]]`,
    "b.yaml": "triggers: [{ type: queue, topic: t }]\nsteps: [{ type: assert, expect: 'false' }, { type: noop }]",
  });
  const said = () => served.logs.map(({ message }) => message.replace(/.*(dead letter).*/, "$1"));
  await served.send("a", [{ message: "one" }]);
  await served.hasLogged(/dead letter/);
  await settled();
  assert.deepEqual(said(), ["said one", "said said one", "dead letter"]);
  await served.send("a", [{ message: "two" }]);
  await served.hasLogged(/said said two/);
});

Deno.test("a trace trigger gathers ids by status, and not those of its own failures", async () => {
  await using served = await serving({
    "a.yaml": CHECKED,
    "b.yaml": `
triggers: [{ type: trace, status: error }]
steps: [{ kind: sink, type: file, path: out.jsonl }, { type: assert, expect: 'false' }, { type: noop }]
edges: [[trace, file], [trace, assert, noop]]`,
  });
  const [, ...failed] = await Promise.all([1, 20, 30].map((n) => served.send("a", [{ n }])));
  await served.hasLogged(/b:trace:0 is a dead letter/);
  await settled();
  const { traces } = served.server.services.telemetry;
  assert.deepEqual(recordsOf(served, "out.jsonl"), [{ trace_ids: failed.map(({ id }) => traces.find(id).trace_id) }]);
});

Deno.test("a configuration trigger fires for a var that changes, and for no other write", async () => {
  await using served = await serving({
    "a.yaml": CHECKED.replace("most: 10", "most: 10, other: x"),
    "b.yaml": `
triggers: [{ type: configuration, key: most }]
steps: [{ type: map, expr: { event: "meta('event')" } }, { kind: sink, type: file, path: out.jsonl }]`,
  });
  for (const [key, value] of [["other", "y"], ["most", 20], ["most", 20], ["most", undefined]]) {
    await served.server.controlPlane.setVar("a", key, value);
  }
  await holds(served, "out.jsonl", [
    { key: "most", old: 10, new: 20, event: "updated" },
    { key: "most", old: 20, new: 10, event: "deleted" },
  ]);
});
