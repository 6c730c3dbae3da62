import assert from "node:assert/strict";
import { RecordError } from "../../src/mod.ts";
import { scratch, sohara } from "../support/cli.ts";
import { callingSink, eventually, holds, recordsOf, serving, spawnServer } from "./support.ts";

const BRIEF = "select: [status, read, written, failed, error]";
const HANDLERS = `
on_success: [${BRIEF}, { file: ok.jsonl, append: true }]
on_failure: [${BRIEF}, { file: bad.jsonl, append: true }]`;
const flow = (steps, handlers = HANDLERS) => `triggers: [{ id: in, type: manual }]\nsteps: ${steps}${handlers}`;
const ok = (read, written, failed = 0) => ({ status: "succeeded", read, written, failed, error: null });
const bad = (read, written, failed, error) => ({ status: "failed", read, written, failed, error });
const brief = (records) => records.map(({ error, ...rest }) => ({ ...rest, error: error && error.split(":")[0] }));
const fails = (folder, records) => eventually(() => assert.deepEqual(brief(recordsOf(folder, "bad.jsonl")), records));

/** A further event goes through, so that a summary too many would have come before its own. */
async function assertNoMore(served, record = { n: 1 }) {
  const before = [recordsOf(served, "ok.jsonl").length, recordsOf(served, "bad.jsonl").length];
  await served.submit("f", [record]);
  await eventually(() => assert.ok(recordsOf(served, "ok.jsonl").length > before[0]));
  await served.restart();
  assert.deepEqual([recordsOf(served, "ok.jsonl").length - 1, recordsOf(served, "bad.jsonl").length], before);
}

Deno.test("each event of a round is reported with its own counts", async () => {
  await using served = await serving({
    "f.yaml": flow("[assert: n > 0, filter: n < 10, file: out.jsonl]").replace("manual", "manual, when: n != 99"),
  });
  const events = [[{ n: 1 }, { n: 2 }, { n: 11 }], [{ n: 99 }], [{ n: 0 }, { n: 3 }, { n: -1 }], [{ n: 4 }]];
  await Promise.all(events.map((records) => served.submit("f", records)));
  await holds(served, "ok.jsonl", [ok(3, 2), ok(1, 1)]);
  await fails(served, [bad(3, 1, 2, 'step "assert" failed')]);
  await assertNoMore(served);
});

Deno.test("a summary names its event, and failures that the flow provides for are no failure of it", async () => {
  const steps = `[{ assert: n > 0, errors_to: rejects }, { assert: n < 9, on_error: continue }, file: out.jsonl,
    { id: rejects, file: rejects.jsonl }]`;
  await using served = await serving({ "f.yaml": flow(steps, "\non_success: [file: ok.jsonl]") });
  const { id } = await served.submit("f", [{ n: 0 }, { n: 5 }, { n: 9 }]);
  const [{ started_at, ended_at, ...rest }] = await eventually(() => {
    assert.equal(recordsOf(served, "ok.jsonl").length, 1);
    return recordsOf(served, "ok.jsonl");
  });
  assert.deepEqual(rest, { flow: "f", id, trigger: "in", waiting: 0, dry_run: false, ...ok(3, 1, 2) });
  assert.ok(Date.parse(started_at) <= Date.parse(ended_at));
});

Deno.test("an event is over after its retries, and a redrive reports nothing", async () => {
  const tries = new Map();
  let isMended = false;
  const call = callingSink(({ n }) => {
    tries.set(n, (tries.get(n) ?? 0) + 1);
    if (n === 2 ? tries.get(n) < 3 : n === 3 && !isMended) throw new RecordError("no luck", { class: "io" });
  });
  const steps = "[{ type: call, retry: { max: 2, backoff: 30ms } }]";
  await using served = await serving({ "f.yaml": flow(steps) }, { steps: [call] });
  await served.submit("f", [{ n: 1 }, { n: 2 }]);
  await served.submit("f", [{ n: 3 }, { n: 4 }]);
  await holds(served, "ok.jsonl", [ok(2, 2)]);
  await holds(served, "bad.jsonl", [bad(2, 1, 1, 'step "call" failed: no luck')]);
  isMended = true;
  const [letter] = await served.server.flow("f").storedRecords.page("dead");
  await served.server.flow("f").service.resolveDeadLetters({ ids: [letter.id] }, "retry");
  await eventually(() => assert.equal(tries.get(3), 4));
  await assertNoMore(served);
});

Deno.test("an event waits for its delayed records across a restart, and counts what a gate then makes", async () => {
  const steps = "[{ type: wait, until: due }, aggregate: { reduce: { n: count } }, file: out.jsonl]";
  await using served = await serving({ "f.yaml": flow(steps) });
  const [past, due] = [-1000, 700].map((offset) => new Date(Date.now() + offset).toISOString());
  await served.submit("f", [{ due: past }, { due }, { due: past }]);
  await served.restart();
  await holds(served, "ok.jsonl", [ok(3, 1)]);
  assert.deepEqual(recordsOf(served, "out.jsonl"), [{ n: 3 }]);
});

Deno.test("an event whose records wait at a gate for a dead letter has failed", async () => {
  await using served = await serving({ "f.yaml": flow("[assert: n > 0, sort: n, file: out.jsonl]") });
  await served.submit("f", [{ n: 2 }, { n: 0 }]);
  await fails(served, [bad(2, 0, 1, 'step "assert" failed')]);
  await assertNoMore(served);
});

Deno.test("a failure behind a batch of several events is reported too", async () => {
  const steps = "[batch: { size: 2 }, assert: 'false', file: out.jsonl]";
  await using served = await serving({ "f.yaml": flow(steps) });
  for (const n of [1, 2]) await served.send("f", [{ n }]);
  await fails(served, [bad(0, 0, 1, 'step "assert" failed')]);
});

Deno.test("a file that a served flow reads is one event, which a restart does not repeat", async () => {
  await using served = await serving({
    "in.jsonl": '{"n":1}\n{"n":\n{"n":3}\n',
    "f.yaml": flow(`[{ id: old, kind: source, file: in.jsonl }, { file: out.jsonl, inputs: [in, old] }]`),
  });
  await fails(served, [bad(3, 2, 1, `step "old" failed at ${served.path("in.jsonl")}`)]);
  await served.restart();
  await assertNoMore(served);
});

Deno.test("a handler that fails makes a dead letter, and fires no handler", async () => {
  const handlers = HANDLERS.replace("ok.jsonl, append: true }", "ok.jsonl }, assert: 'false', noop");
  await using served = await serving({ "f.yaml": flow("[noop]", handlers) });
  await served.submit("f", [{ n: 1 }]);
  const steps = () => served.server.flow("f").storedRecords.steps("dead");
  await eventually(async () => assert.deepEqual(await steps(), ["on_success/assert"]));
  await assertNoMore(served);
  assert.deepEqual(recordsOf(served, "bad.jsonl"), []);
});

Deno.test("each event is reported once through kills", async () => {
  const steps = "[delay: 40ms, assert: n % 3 != 0, file: out.jsonl]";
  using folder = scratch({ "f.yaml": flow(steps, HANDLERS.replaceAll(BRIEF, "select: id")) });
  const ids = [];
  for (let life = 0; life < 3; life++) {
    await using server = await spawnServer(folder);
    for (let count = 0; count < 20; count++) ids.push((await server.fire("f/in", { n: ids.length })).id);
  }
  await using _last = await spawnServer(folder);
  const reported = (name) => recordsOf(folder, name).map(({ id }) => id).sort();
  await eventually(() => {
    assert.deepEqual(reported("ok.jsonl"), ids.filter((_, n) => n % 3 !== 0).sort());
    assert.deepEqual(reported("bad.jsonl"), ids.filter((_, n) => n % 3 === 0).sort());
  });
});

Deno.test("a run tells one handler, once its files are in place", async () => {
  using folder = scratch({
    "f.yaml": `steps: [assert: n > 0, file: out.jsonl]\ncheckpoint: { every: 1 }${HANDLERS}`,
    "good.csv": "n\n1\n2\n",
    "bad.csv": "n\n1\n0\n",
  });
  const run = async (...args) => (await sohara(["run", "f.yaml", ...args], folder)).code;
  assert.equal(await run("good.csv"), 0);
  assert.equal(await run("good.csv", "--resume"), 0);
  assert.deepEqual(recordsOf(folder, "ok.jsonl"), [ok(2, 2)]);
  assert.throws(() => folder.read("bad.jsonl"), Deno.errors.NotFound);
  assert.equal(await run("bad.csv"), 1);
  assert.equal(await run("missing.csv"), 1);
  const [first, second] = recordsOf(folder, "bad.jsonl");
  assert.match(first.error, /^step "assert" failed at bad.csv:3/);
  assert.match(second.error, /missing.csv/);
  assert.equal(recordsOf(folder, "ok.jsonl").length, 1);
});

Deno.test("a handler that fails leaves the run's status alone, and its record can be redriven", async () => {
  const source = (condition) =>
    `steps: [{ kind: sink, file: out.jsonl }]\non_success: [assert: ${condition}, file: ok.jsonl]`;
  using folder = scratch({ "f.yaml": source("written > 5"), "in.csv": "n\n1\n" });
  const { code, stderr } = await sohara(["run", "f.yaml", "in.csv"], folder);
  assert.equal(code, 0);
  assert.match(stderr, /on_success\/assert/);
  folder.write("f.yaml", source("written > 0"));
  assert.equal((await sohara(["dead-letters", "f.yaml", "retry"], folder)).code, 0);
  assert.deepEqual(recordsOf(folder, "ok.jsonl").map(({ written }) => written), [1]);
  assert.deepEqual(recordsOf(folder, "out.jsonl"), [{ n: 1 }]);
});

Deno.test("a test can expect an error and what `on_failure` is told", async () => {
  const test = (status) =>
    `steps: [assert: n > 0]\non_failure: [select: status, { kind: sink, http: "https://example.com" }]
tests: [{ input: [{ n: 0 }], expect: { error: assert, on_failure/http: [{ status: ${status} }] } }]`;
  using folder = scratch({ "right.yaml": test("failed"), "wrong.yaml": test("succeeded") });
  assert.equal((await sohara(["test", "right.yaml"], folder)).code, 0);
  assert.match((await sohara(["test", "wrong.yaml"], folder)).stdout, /status: expected "succeeded", got "failed"/);
});

Deno.test("handlers alone don't make a flow one to serve, and their names can't be ids", async () => {
  using folder = scratch({ "f.yaml": `steps: [{ kind: source, file: queue.csv }, noop]${HANDLERS}` });
  assert.match((await sohara(["serve", "."], folder)).stderr, /nothing to serve/);
  folder.write("f.yaml", `steps: [{ id: on_failure, type: noop }]${HANDLERS}`);
  assert.match((await sohara(["check", "f.yaml"], folder)).stderr, /has "on_failure", so give this step another id/);
});
