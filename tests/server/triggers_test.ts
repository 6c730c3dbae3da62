import assert from "node:assert/strict";
import { checkFlow } from "../../src/flow/mod.ts";
import { defineTrigger, opt } from "../../src/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { eventStatusOf } from "../../src/server/event_status.ts";
import { eventually, holds, serving } from "./support.ts";

const STEPS = "steps: [{ id: out, type: file, path: out.jsonl }]";

/** A trigger type that notes its life, and whose ports only one trigger can have. */
function probe() {
  const life = [], bound = new Map(), worker = {};
  const type = defineTrigger({
    type: "probe",
    worker: {
      name: "probes",
      summary: "",
      start: (context) => void (life.push("start"), worker.context = context),
      stop: () => void life.push("stop"),
    },
    summary: "",
    example: "",
    options: { port: opt.integer() },
    payload: {},
    bind({ port }, context) {
      if (bound.has(port)) throw new Error(`port ${port} is taken`);
      bound.set(port, context);
      life.push(`bind ${port}`);
      return {
        unbind() {
          bound.delete(port);
          if (port === 13) throw new Error("unlucky");
        },
      };
    },
  });
  return { life, bound, worker, triggers: [type] };
}

const statesOf = ({ server }) =>
  Object.fromEntries(server.services.triggers.list().map(({ id, state }) => [id, state]));

Deno.test("a trigger is pending with its fix while its worker is off, and a switch outlives a restart", async () => {
  const { bound, triggers } = probe();
  await using served = await serving({
    "sohara.yaml": "workers: { probes: false }",
    "a.yaml": `triggers: [{ id: p, type: probe, port: 13 }, { id: q, type: probe, config: { port: 2 } }]\n${STEPS}`,
  }, { triggers });
  assert.match(served.server.services.triggers.list()[0].detail, /run: sohara worker add probes/);
  await served.server.controlPlane.switchWorker("probes", true);
  await served.server.controlPlane.switchTrigger("a", "q", "disabled");
  await served.restart();
  assert.deepEqual(statesOf(served), { p: "active", q: "disabled" });
  await bound.get(13).submit({ records: [1] });
  await holds(served, "out.jsonl", [1]);

  await served.server.controlPlane.switchTrigger("a", "q", "enabled");
  await served.server.controlPlane.switchWorker("probes", false);
  assert.deepEqual([statesOf(served), bound.size], [{ p: "pending", q: "pending" }, 0]);
  assert.throws(() => served.server.controlPlane.switchWorker("core", false), /can't be turned off/);
  assert.throws(() => served.server.controlPlane.switchWorker("probe", true), /Did you mean "probes"/);
});

Deno.test("declarations are added, replaced and removed at run time, and a failed one shows its cause", async () => {
  const { bound, life, triggers } = probe();
  await using served = await serving({ "a.yaml": `triggers: [{ id: p, type: probe, port: 1 }]\n${STEPS}` }, {
    triggers,
  });
  await served.server.controlPlane.declareTrigger("a", { id: "q", type: "probe", port: 1, to: "out" });
  assert.partialDeepStrictEqual(served.server.services.triggers.list()[1], {
    state: "failed",
    detail: "port 1 is taken",
  });
  await served.server.controlPlane.declareTrigger("a", { id: "q", type: "probe", port: 2, to: "out" });
  await assert.rejects(
    served.server.controlPlane.declareTrigger("a", { id: "q", type: "prob" }),
    /The types are: .*manual.*probe/,
  );
  assert.deepEqual(life, ["start", "bind 1", "bind 2"]);
  await served.server.controlPlane.switchTrigger("a", "p", "removed");
  await served.restart();
  assert.deepEqual([statesOf(served), [...bound.keys()]], [{ q: "active" }, [2]]);
});

Deno.test("a worker that dies is started again, and its triggers are bound anew", async () => {
  const { life, worker, triggers } = probe();
  await using _served = await serving({ "a.yaml": `triggers: [{ type: probe, port: 1 }]\n${STEPS}` }, { triggers });
  worker.context.died(new Error("gone"));
  await eventually(() => assert.deepEqual(life, ["start", "bind 1", "stop", "start", "bind 1"]));
});

Deno.test("guards keep records out, and an event's id tells what became of it", async () => {
  await using served = await serving({
    "odd.js": "function condition(record) { return record.n % 2 === 1; }",
    "a.yaml": `
triggers: [{ id: in, type: manual, when: "n > 1", condition: odd.js, metadata: { site: x, by: flow } }]
steps:
  - { type: map, expr: { id: "meta('id')", site: "meta('site')", by: "meta('by')" } }
  - { type: file, path: out.jsonl }`,
  });
  const events = [];
  for (const n of [1, 2, 3, "three"]) events.push(await served.send("a", [{ n }], { metadata: '{"by":"me"}' }));
  await served.server.controlPlane.setPaused(true);
  events.push(await served.submit("a", [{ n: 5 }, { n: 7 }]));
  const fates = await Promise.all(events.map(({ id }) => eventStatusOf(served.server.flows, id)));
  assert.deepEqual(fates.map(({ state }) => state), ["guarded", "guarded", "done", "dead", "accepted"]);
  await assert.rejects(eventStatusOf(served.server.flows, "a:in:5"), /no event/);
  await served.server.controlPlane.setPaused(false);
  await holds(served, "out.jsonl", [
    { n: 3, id: "in:2", site: "x", by: "me" },
    { n: 5, id: "in:4/0", site: "x", by: "flow" },
    { n: 7, id: "in:4/1", site: "x", by: "flow" },
  ]);
});

Deno.test("an idempotency key stores one event, within one commit and across a restart", async () => {
  await using served = await serving({ "a.yaml": `triggers: [{ type: manual }]\n${STEPS}` });
  const submit = (n, idempotencyKey) => served.submit("a", [n], { idempotencyKey });
  const receipts = await Promise.all([submit(1), submit(2, "k"), submit(3, "k"), submit(4, "other")]);
  await served.restart();
  receipts.push(await submit(5, "k"));
  assert.deepEqual(receipts.map(({ id, isRepeat }) => `${id.at(-1)} ${isRepeat}`), [
    "0 false",
    "1 false",
    "1 true",
    "2 false",
    "1 true",
  ]);
  await holds(served, "out.jsonl", [1, 2, 4]);
});

Deno.test("an idempotency key of release 0.1.0, which holds an id, still counts", async () => {
  await using served = await serving({ "a.yaml": `triggers: [{ id: in, type: manual }]\n${STEPS}` });
  const writes = [{ key: ["flow", "a", "idempotency", "in", "k"], value: new TextEncoder().encode('"a:in:7"') }];
  await served.server.services.store.commit({ writes });
  assert.deepEqual(await served.submit("a", [1], { idempotencyKey: "k" }), { id: "a:in:7", isRepeat: true });
});

Deno.test("triggers feed the first step, their `to` or their edges, and stdin stands in for them under run", async () => {
  const edgesOf = async (flow, isRun) => {
    const { plan } = await checkFlow(flow, { registry: builtInRegistry(), isRun });
    return plan.edges.map(({ from, to, when }) => `${from}>${to}${when ? ` if ${when.source}` : ""}`).sort();
  };
  const steps = "steps: [{ id: a, type: log }, { id: b, type: noop }]";
  const two =
    `triggers: [{ id: s, type: manual, when: x }, { id: t, type: "durable:subscriber", topic: t, when: y }]\n${steps}`;
  assert.deepEqual(await edgesOf(two), ["a>b", "s>a", "t>a"]);
  assert.deepEqual(await edgesOf(two, true), ["a>b", "stdin>a if (x) or (y)"]);
  assert.deepEqual(await edgesOf(`${two}\nedges: [[s, a], [t, b]]`), ["s>a", "t>b"]);
  assert.deepEqual(await edgesOf(`triggers: [{ type: manual, to: a }]\n${steps}`), ["a>b", "manual>a"]);
  await assert.rejects(edgesOf("steps: [{ type: subscribe }]"), /list it under "triggers"/);
  await assert.rejects(edgesOf(`triggers: [{ type: queue, topik: t }]\n${steps}`), /flow:1:27: .*Did you mean "topic"/);
});
