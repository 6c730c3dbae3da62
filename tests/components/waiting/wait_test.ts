import assert from "node:assert/strict";
import { fromPlain } from "../../../src/data/value.ts";
import { DurableCheckpoints } from "../../../src/checkpoint/durable_checkpoints.ts";
import { execute } from "../../../src/runtime/execute.ts";
import { sessionOf } from "../../../src/runtime/session.ts";
import { chain, DAY, ServiceProject } from "../../stored/support.ts";
import { numbers } from "../../checkpoint/support.ts";
import { chain as graphChain, runGraph } from "../../support/graph.ts";

Deno.test("a signal wakes the records with its key, and brings its payload", async () => {
  await using project = await ServiceProject.ran(
    chain("{ type: wait, signal: paid, key: id }", '{ type: map, expr: { sum: meta("signal.payload.sum") } }'),
    "id\n8202522731445525542\n8202522731445525543\n7\n7\n",
  );
  const send = async (signal) => (await project.service.sendSignal({ name: "paid", ...signal })).counts;
  assert.deepEqual([await send({}), await send({ key: "8" }), await send({ name: "sent", isForAll: true })], [
    {},
    { kept: 1 },
    {},
  ]);
  assert.deepEqual(await send({ key: "7", payload: fromPlain({ sum: 5 }) }), { woken: 2 });
  assert.deepEqual(await send({ key: "8202522731445525543" }), { woken: 1 });
  assert.deepEqual(await send({ isForAll: true }), { woken: 1 });
  assert.equal(project.read("out.csv"), "id,sum\n7,5\n7,5\n8202522731445525543,\n8202522731445525542,\n");
});

Deno.test("until is a field or a date, and a time that is past does not wait", async () => {
  await using project = await ServiceProject.ran(
    chain("{ type: wait, until: at, on_error: continue }", "{ type: wait, until: 2030-10-10 }"),
    "at,n\n2029-12-31,1\n2030-01-03T01:00:00+01:00,2\nsoon,3\n,4\n",
  );
  const dues = async () => (await project.service.listWaiting()).items.map(({ due }) => due.slice(0, 13));
  assert.deepEqual(await dues(), ["2030-01-03T00", "2030-10-10T00"]);
  assert.equal((await project.deadLetters()).length, 2);
  await project.after(2 * DAY);
  assert.deepEqual(await dues(), ["2030-10-10T00", "2030-10-10T00"]);
  await project.after(365 * DAY);
  assert.equal(project.read("out.csv"), "at,n\n2029-12-31,1\n2030-01-03T01:00:00+01:00,2\n");
});

Deno.test("a wait that times out goes to timeout_to, or else is a dead letter", async () => {
  const late = "  - { id: late, kind: sink, type: file, path: late.csv }\n";
  await using routed = await ServiceProject.ran(
    chain("{ type: wait, signal: go, timeout: 1d, timeout_to: late }") + late,
    numbers(1),
  );
  await routed.after(DAY);
  assert.deepEqual([routed.read("late.csv"), routed.read("out.csv")], ["n\n1\n", "n\n"]);
  await using plain = await ServiceProject.ran(chain("{ type: wait, signal: go, timeout: 1d }"), numbers(1));
  await plain.after(DAY);
  assert.equal((await plain.deadLetters())[0].class, "timeout");
});

Deno.test("under run, the records of a batch share one delay", async () => {
  await using project = await ServiceProject.open(chain("{ type: delay, duration: 1h }"), numbers(500));
  const start = project.time;
  project.clock.at = (time, callback) => {
    const timer = setTimeout(() => callback(project.time = time));
    return () => clearTimeout(timer);
  };
  const { parked } = await project.run();
  assert.deepEqual([project.time - start, parked, project.read("out.csv")], [3_600_000, 0, numbers(500)]);
});

Deno.test("under serve, a delay parks its records", async () => {
  await using project = await ServiceProject.open(chain("{ type: delay, duration: 1d }"), numbers(2));
  const plan = await project.plan(), { settings, runId } = sessionOf(plan, project.options());
  const checkpoints = await DurableCheckpoints.recover({
    ...settings,
    store: project.store,
    plan,
    scope: "serve",
    runId,
  });
  // The file stands in for a server's events.
  await execute(plan, { ...settings, mode: "serve", checkpoints });
  await project.after(DAY - 1);
  assert.equal((await project.service.listWaiting()).items.length, 2);
  await project.after(1);
  assert.equal(project.read("out.csv"), numbers(2));
});

Deno.test("under run, the delays of a bounded number of batches overlap", async () => {
  let time = 0, sleeps = 0, reads = 0;
  // Time moves only once the step has stopped reading the clock for new batches, however slow the machine is.
  const at = (due, callback) => {
    let seen;
    const timer = setInterval(() => {
      if (seen !== reads) return seen = reads;
      clearInterval(timer);
      callback(time = due, sleeps++);
    }, 25);
    return () => clearInterval(timer);
  };
  const records = Array.from({ length: 150 }, (_, n) => n);
  const { out } = await runGraph(graphChain(records, [{ type: "delay", duration: "1h" }], 1), {
    clock: { now: () => (reads++, time), at },
  });
  assert.deepEqual([out, sleeps], [records, 3]);
});
