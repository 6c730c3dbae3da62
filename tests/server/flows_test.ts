import assert from "node:assert/strict";
import { FlowKeys } from "../../src/stored/keys.ts";
import { RequestLog } from "../../src/stored/request_log.ts";
import { StoredRecords } from "../../src/stored/records.ts";
import { serve } from "../../src/mod.ts";
import { eventually, holds, recordsOf, serving } from "./support.ts";

const flow = (steps, id = "in") => `triggers: [{ id: ${id}, type: manual }]\nsteps: [${steps}]`;
const OUT = "{ type: file, path: out.jsonl }";

Deno.test("a saved flow reloads under load without losing an event, and a bad one leaves the old running", async () => {
  const tagging = (tag) => flow(`{ type: add_field, field: tag, value: ${tag} }, ${OUT}`);
  await using served = await serving({ "a.yaml": tagging("old"), "part.yaml": "steps: [{ type: limit, count: 1 }]" });
  let count = 0, isLoading = true;
  const loading = (async () => {
    while (isLoading && count < 100_000) await served.submit("a", [{ n: count++ }]);
  })();
  served.write("a.yaml", flow("{ type: nope }"));
  await served.hasLogged(/goes on as it was:\n.*a.yaml:2:17: .*unknown type "nope"/);
  served.write("a.yaml", tagging("new"));
  await served.hasLogged(/reloaded/);
  isLoading = false;
  await loading;
  await served.send("a", [{ n: count++ }]);
  const records = recordsOf(served, "out.jsonl");
  assert.deepEqual(records.map(({ n }) => n), [...Array(count).keys()]);
  assert.deepEqual([...new Set(records.map(({ tag }) => tag))], ["old", "new"]);

  Deno.renameSync(served.path("a.yaml"), served.path("b.yaml"));
  await eventually(() => assert.deepEqual(served.server.flows.map(({ name }) => name), ["b"]));
});

Deno.test("the events of a trigger that an edit removed are dead letters, which can enter again", async () => {
  await using served = await serving({ "a.yaml": flow(OUT) });
  await served.server.controlPlane.setPaused(true);
  await served.submit("a", [1]);
  served.write("a.yaml", flow(OUT, "other"));
  await served.restart();
  await served.server.controlPlane.setPaused(false);
  await served.hasLogged(/a:in:0 is a dead letter: .*which has been removed/);
  served.write("a.yaml", flow(OUT));
  await served.restart();
  const { store } = served.server.services;
  await new RequestLog(store, "a").post({
    action: "retry",
    ids: await new StoredRecords(store, "a").page("dead").then((all) => all.map(({ id }) => id)),
  }, 0);
  await holds(served, "out.jsonl", [1]);
});

Deno.test("aggregate, sort and limit work within one event, however events share a round", async () => {
  await using served = await serving({
    "a.yaml": flow(
      `{ type: sort, by: -n }, { type: limit, count: 2 }, { type: aggregate, reduce: { n: sum } }, ${OUT}`,
    ),
  });
  await Promise.all([[1, 2, 3], [10], [5, 7, 6]].map((numbers) => served.submit("a", numbers.map((n) => ({ n })))));
  await holds(served, "out.jsonl", [{ n: 5 }, { n: 10 }, { n: 13 }]);
});

Deno.test("a lookup file is read at each start and when saved, and any other file just once", async () => {
  await using served = await serving({
    "names.csv": "id,name\n1,Ada\n",
    "seed.jsonl": '{"id":1}\n',
    "a.yaml": `
triggers: [{ id: in, type: manual }]
steps:
  - { id: seed, kind: source, type: file, path: seed.jsonl }
  - { type: join, with: names.csv, on: id, inputs: [in, seed] }
  - ${OUT}`,
  });
  await served.send("a", [{ id: 1 }]);
  await served.restart();
  served.write("names.csv", "id,name\n1,Grace\n");
  await served.hasLogged(/reloaded/);
  await served.send("a", [{ id: 1 }]);
  assert.deepEqual(recordsOf(served, "out.jsonl").map(({ name }) => name), ["Ada", "Ada", "Grace"]);
});

Deno.test("a caller gets the reply, also from behind an aggregate or a delay, or else why there is none", async () => {
  const replying = (step) =>
    flow(`{ type: assert, expect: n > 0 }, { type: filter, where: n < 9 }, ${step}, { type: respond, body: $ }`);
  await using served = await serving({
    "sum.yaml": replying("{ type: aggregate, reduce: { n: sum } }"),
    "late.yaml": replying("{ type: delay, duration: 30ms }"),
  });
  const outcomes = await Promise.all(
    ["sum", "late"].flatMap((name) => [1, 0, 9].map((n) => served.send(name, [{ n }, { n }]))),
  );
  assert.deepEqual(
    outcomes.map(({ is, kind, replies }) => kind ?? replies?.length ?? is),
    [1, "invalid", "filtered", 2, "invalid", "filtered"],
  );
  assert.equal((await served.send("late", [{ n: 1 }], { waitFor: 1 })).is, "timeout");
});

Deno.test("a second server stands by, takes events, and takes the flow over when the first stops", async () => {
  await using served = await serving({ "a.yaml": flow(OUT) });
  await served.send("a", [1]);
  const second = await serve(served.cwd, { admin: "off", log() {} });
  try {
    const spare = second.server.flow("a");
    await eventually(async () => assert.equal((await spare.status()).state, "standby"));
    await spare.submit(spare.triggers[0], { records: [2] });
    await holds(served, "out.jsonl", [1, 2]);
    await served.server.flow("a").halt();
    await served.submit("a", [3]);
    await holds(served, "out.jsonl", [1, 2, 3]);
    assert.equal((await second.server.services.store.holders(new FlowKeys("a").lease)).length, 1);
  } finally {
    await second.stop();
  }
});

Deno.test("a flow whose step can't work is degraded and keeps its events until that is mended", async () => {
  await using served = await serving({ "a.yaml": flow("{ type: file, path: in_the_way/out.jsonl }"), in_the_way: "" });
  await served.submit("a", [1]);
  await eventually(async () =>
    assert.partialDeepStrictEqual(await served.server.flow("a").status(), { state: "degraded", backlog: 1 })
  );
  Deno.removeSync(served.path("in_the_way"));
  await holds(served, "in_the_way/out.jsonl", [1]);
});

Deno.test("what can't be served is refused with its cause", async () => {
  const a = flow(OUT), refused = (files, pattern, options) => assert.rejects(serving(files, options), pattern);
  await refused(
    { "a.yaml": a, "sohara.yaml": "adapter: { name: etcd }" },
    /sohara.yaml:1:18: .*the adapters are kv, memory, nats, redis/,
  );
  await refused({ "a.yaml": a, "sohara.yaml": "worker: {}" }, /Did you mean "workers"/);
  await refused({ "a.yaml": a, "b.yaml": `name: a\n${a}` }, /both named "a"/);
  await refused({ "a.yaml": "steps: [{ type: noop }]" }, /nothing to serve/);
  await refused({ "a.yaml": flow("{ type: file, path: out.json }") }, /a.yaml: .*add `roll/);
  await refused({ "a.yaml": a }, /no flow that is served has a var "x"/, { vars: { x: 1 } });
  await refused({ "a.yaml": a }, /--admin takes an address/, { admin: "here" });
});

Deno.test("large events are stored small, and come back whole after a restart", async () => {
  await using served = await serving({
    "a.yaml": "triggers: [{ type: manual }]\nsteps: [{ type: file, path: out.jsonl }]",
  });
  const records = [3e6, 1, 2e6, 1e4].map((length) => ({ text: "é".repeat(length) }));
  await served.server.controlPlane.setPaused(true);
  for (const record of records) await served.submit("a", [record]);
  const { entries } = await served.server.services.store.read(served.server.flow("a").keys.events, 0);
  assert.ok(entries.length === 4 && entries.every(({ length }) => length < 10_000));
  await served.restart();
  await served.server.controlPlane.setPaused(false);
  await holds(served, "out.jsonl", records);
});
