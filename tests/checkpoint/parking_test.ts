import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { FlowKeys } from "../../src/stored/keys.ts";
import { StoredRecords } from "../../src/stored/records.ts";
import { openStore } from "../../src/store/mod.ts";
import { chain, clockAt, numbers, Project } from "./support.ts";

const deliver = (ids) => ({ action: "deliver", ids, message: "yes" });

Deno.test("a parked record is redelivered once, and is added to the file", async () => {
  using project = new Project(chain("{ type: gate }"), { "in.csv": "n,price\n1,1.10\n2,8202522731445525542\n" });
  assert.equal((await project.run()).parked, 2);
  const [first, second] = await project.ids("parked");
  assert.deepEqual((await project.submit(deliver([second]))).results, [{ id: second, status: "done", answer: 1 }]);
  const { results } = await project.submit(deliver([first, second]));
  assert.deepEqual(results.map(({ status }) => status), ["done", "missing"]);
  assert.equal(project.read("out.csv"), "n,price\n2,8202522731445525542\n1,1.10\n");
  assert.deepEqual(await project.ids("parked"), []);
});

Deno.test("a record that is parked again keeps its id and its key", async () => {
  using project = new Project(chain("{ type: gate, votes: 2 }"), { "in.csv": numbers(2) });
  await project.run();
  const byKey = () =>
    project.withStore(async (store) =>
      (await Array.fromAsync(new StoredRecords(store, "flow").idsByKey("n=2"))).flat()
    );
  const ids = await byKey();
  assert.equal((await project.submit(deliver(ids))).outcome.written, 0);
  assert.deepEqual(await byKey(), ids);
  assert.equal((await project.submit(deliver(ids))).results[0].answer, 2);
  assert.equal(project.read("out.csv"), "n\n2\n");
  assert.deepEqual(await byKey(), []);
});

Deno.test("records wake when their time has come, and not before", async () => {
  using project = new Project(chain("{ type: gate, until: 5000 }"), { "in.csv": numbers(1500) });
  await project.run({ clock: clockAt(1000) });
  assert.equal((await project.redeliver({ clock: clockAt(4999) })).outcome, undefined);
  assert.equal((await project.redeliver({ clock: clockAt(5000) })).outcome.written, 1500);
  assert.equal(project.read("out.csv"), numbers(1500));
});

Deno.test("a dead letter enters again at the step that it failed at", async () => {
  const steps = ["{ type: map, expr: { n: n * 10 } }", "{ type: trap, on_error: continue }"];
  using project = new Project(chain(...steps), { "in.csv": numbers(3) });
  project.trap = (record) => record.get("n") === 20 && "not yet";
  assert.equal((await project.run()).deadLetters, 1);
  await project.submit({ action: "retry", ids: await project.ids("dead") });
  const [letter, ...others] = await project.stored("dead");
  assert.deepEqual([letter.attempts, letter.error.message, letter.provenance.line, others], [2, "not yet", 3, []]);
  project.trap = () => {};
  await project.submit({ action: "retry", ids: [letter.id] });
  assert.equal(project.read("out.csv"), "n\n10\n30\n20\n");
  assert.deepEqual(await project.ids("dead"), []);
});

Deno.test("an unparsable row can be dropped but not retried", async () => {
  using project = new Project(chain().replace("in.csv", "in.csv, on_error: continue"), { "in.csv": "a,b\n1,2\n3\n" });
  await project.run();
  const ids = await project.ids("dead");
  assert.equal((await project.submit({ action: "retry", ids })).results[0].status, "refused");
  assert.equal((await project.submit({ action: "drop", ids })).results[0].status, "done");
  assert.deepEqual(await project.ids("dead"), []);
});

Deno.test("a record that fails when redelivered becomes a dead letter", async () => {
  using project = new Project(chain("{ type: gate }", "{ type: trap }"), { "in.csv": numbers(2) });
  await project.run();
  project.trap = (record) => record.get("n") === 1 && "no";
  assert.equal((await project.submit(deliver(await project.ids("parked")))).outcome.deadLetters, 1);
  assert.equal(project.read("out.csv"), "n\n2\n");
});

Deno.test("a record whose step is gone becomes a dead letter", async () => {
  using project = new Project(chain("{ type: gate }"), { "in.csv": numbers(1) });
  await project.run();
  project.write("flow.yaml", chain());
  await project.submit(deliver(await project.ids("parked")));
  assert.match((await project.stored("dead"))[0].error.message, /waiting at step "gate"/);
});

Deno.test("a request waits in the inbox while another process owns the flow", async () => {
  using project = new Project(chain("{ type: gate }"), { "in.csv": numbers(1) });
  await project.run();
  const ids = await project.ids("parked");
  await project.withStore(async (store) => {
    await store.acquire(new FlowKeys("flow").lease);
    const { obstacle, results } = await project.submit(deliver(ids));
    assert.deepEqual([obstacle, results], ["owned", undefined]);
  });
  await project.redeliver();
  assert.equal(project.read("out.csv"), "n\n1\n");
});

Deno.test("redelivered records leave alone the steps that they don't reach, whatever `max_errors` says", async () => {
  using project = new Project(
    `max_errors: 50%
steps:
  - { id: in, kind: source, type: file, path: in.csv }
  - { id: trap, type: trap, on_error: continue }
  - { id: count, type: aggregate, reduce: { records: count } }
  - { id: counts, kind: sink, type: file, path: counts.json }
  - { id: out, kind: sink, type: file, path: out.json.gz }
edges: [[in, trap, out], [in, count, counts]]`,
    { "in.csv": numbers(4) },
  );
  project.trap = (record) => record.get("n") > 2 && "no";
  await project.run();
  project.trap = (record) => record.get("n") > 3 && "no";
  assert.equal((await project.submit({ action: "retry", ids: await project.ids("dead") })).outcome.error, undefined);
  assert.deepEqual(JSON.parse(project.read("counts.json")), [{ records: 4 }]);
  assert.deepEqual(JSON.parse(gunzipSync(Deno.readFileSync(project.path("out.json.gz")))), [{ n: 1 }, { n: 2 }, {
    n: 3,
  }]);
});

Deno.test("a failed run takes back the records that it parked", async () => {
  using project = new Project(chain("{ type: gate }"), { "in.csv": numbers(10_000), "in.2.csv": "n\n1,2\n" });
  project.write("flow.yaml", project.read("flow.yaml").replace("in.csv", "[in.csv, in.2.csv]"));
  const store = await openStore({ name: "memory" });
  assert.deepEqual([(await project.run({ store })).parked, await new StoredRecords(store, "flow").page("parked")], [
    10_000,
    [],
  ]);
});
