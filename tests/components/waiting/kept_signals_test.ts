import assert from "node:assert/strict";
import { chain, ServiceProject } from "../../stored/support.ts";
import { administered } from "../../server/admin/support.ts";
import { eventually, holds, recordsOf } from "../../server/support.ts";
import { scratch, sohara } from "../../support/cli.ts";

const HOUR = 3_600_000;
const NOTE = '{ type: map, expr: { sum: meta("signal.payload") } }';
const SERVED = `
triggers: [{ id: in, type: manual }]
steps:
  - { type: wait, signal: paid, key: id }
  - ${NOTE}
  - { kind: sink, type: file, path: out.jsonl }
`;

Deno.test("a signal that comes before the run is kept for an hour, and used once", async () => {
  await using project = await ServiceProject.open(
    chain("{ type: wait, signal: paid, key: id }", NOTE),
    "id\n7\n7\n8\n",
  );
  await project.service.sendSignal({ name: "paid", key: "8", payload: 1 });
  project.time += 1;
  const { counts, kept_until } = await project.service.sendSignal({ name: "paid", key: "7", payload: 2 });
  assert.deepEqual([counts, Date.parse(kept_until)], [{ kept: 1 }, project.time + HOUR]);
  project.time += HOUR;
  await project.run();
  assert.equal(project.read("out.csv"), "id,sum\n7,2\n7,2\n");
  await project.run();
  assert.deepEqual((await project.service.listWaiting()).items.map(({ key }) => key), ["8", "7", "7", "8"]);
  assert.deepEqual(await project.store.list(["flow", "flow", "inbox"]), []);
});

Deno.test("kept signals with one key are used in their order, and a repeat counts once", async () => {
  const wait = "{ type: wait, signal: go, keep_signals: 1d }";
  await using project = await ServiceProject.open(chain(wait, wait, NOTE, "{ type: approve }", wait), "id\n7\n");
  for (const payload of [1, 2, 1]) await project.service.sendSignal({ name: "go", payload });
  project.time += 23 * HOUR;
  await project.run();
  assert.equal((await project.approvals())[0].record.get("sum"), 2);
  await project.decide("approve", "ana");
  assert.equal((await project.service.listWaiting()).items.length, 1);
});

Deno.test("a signal is not kept if no step could wait for it, or the step keeps none", async () => {
  await using project = await ServiceProject.open(
    chain("{ type: wait, signal: paid, key: id }", "{ type: wait, signal: go, keep_signals: 0s }"),
    "id\n",
  );
  for (
    const signal of [{ name: "payed", key: "7" }, { name: "paid" }, { name: "paid", isForAll: true }, { name: "go" }]
  ) {
    assert.deepEqual((await project.service.sendSignal(signal)).counts, {});
  }
  for (let payload = 0; payload < 100; payload++) await project.service.sendSignal({ name: "paid", key: "7", payload });
  await assert.rejects(project.service.sendSignal({ name: "paid", key: "7" }), /100 signals .* are kept already/);
});

Deno.test("the command keeps a signal for a flow that has never run", async () => {
  using folder = scratch({ "flow.yaml": chain("{ type: wait, signal: paid, key: id }", NOTE), "in.csv": "id\n7\n8\n" });
  const { code, stderr } = await sohara(["signal", "flow.yaml", "paid", "--key", "8", "--payload", "19.90"], folder);
  assert.deepEqual([code, /kept until \d{4}-/.test(stderr)], [0, true]);
  assert.match((await sohara(["run", "flow.yaml"], folder)).stderr, /read 2 records, wrote 1 in .*; 1 waiting/);
  assert.equal(folder.read("out.csv"), "id,sum\n8,19.90\n");
});

Deno.test("under serve, each signal finds its record whichever comes first", async () => {
  await using served = await administered({ "a.yaml": SERVED });
  const ids = Array.from({ length: 40 }, (_, id) => id);
  const later = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  await Promise.all(ids.flatMap((id) => [
    later(id * 5).then(() => served.submit("a", [{ id }])),
    later(id * 8).then(() => served.ok("POST /admin/signals/paid?flow=a", { key: `${39 - id}`, payload: 39 - id })),
  ]));
  const written = () => recordsOf(served, "out.jsonl").sort((a, b) => a.id - b.id);
  await eventually(() => assert.deepEqual(written(), ids.map((id) => ({ id, sum: id }))));
});

Deno.test("on a paused flow a second signal is kept for the next record, also through a restart", async () => {
  await using served = await administered({ "a.yaml": SERVED });
  const signal = async (payload) => (await served.ok("POST /admin/signals/paid?flow=a", { key: "7", payload })).counts;
  await served.submit("a", [{ id: 7 }]);
  await served.listed("waiting", 1);
  await served.ok("POST /admin/pause");
  assert.deepEqual([await signal(1), await signal(2)], [{ queued: 1 }, { kept: 1 }]);
  assert.equal((await served.listed("waiting", 1))[0].queued, "signal");
  await served.restart();
  await served.ok("POST /admin/resume");
  await holds(served, "out.jsonl", [{ id: 7, sum: 1 }]);
  await served.submit("a", [{ id: 7 }]);
  await holds(served, "out.jsonl", [{ id: 7, sum: 1 }, { id: 7, sum: 2 }]);
});
