// The guarantees of docs/guarantees.md#a-server, in its order, each against a real process.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { scratch, sohara } from "../support/cli.ts";
import { eventually, holds, linesOf, recordsOf, spawnServer } from "./support.ts";

const flow = (steps, trigger = "{ id: in, type: manual }") => `triggers: [${trigger}]\nsteps: [${steps}]`;
const OUT = "{ type: file, path: out.jsonl }";
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Fires numbered events from 8 clients until the server is gone, and adds the acknowledged numbers to `taken`. */
function load(server, trigger, counter, taken) {
  return Promise.all(Array.from({ length: 8 }, async () => {
    for (let sent = 0; sent < 2000; sent++) {
      const n = counter.next++, { status } = await server.fire(trigger, { n }).catch(() => ({ status: 0 }));
      if (status !== 202) return;
      taken.push(n);
    }
  }));
}

/** A service that answers each record with a status, and the sink that posts to it. */
function destination(answer) {
  const service = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    return new Response(null, { status: answer(await request.json()) });
  });
  const sink = `{ id: call, kind: sink, type: http, url: "http://127.0.0.1:${service.addr.port}/" }`;
  return { sink, [Symbol.asyncDispose]: () => service.shutdown() };
}

Deno.test("through kill -9, acknowledged events reach the file once, and their state and queue writes count once", async () => {
  using folder = scratch({
    "a.yaml": flow("{ type: dedup, keys: n }, { type: queue, topic: t }"),
    "b.yaml": flow(`{ type: state, scope: s, key: count, op: increment }, ${OUT}`, "{ type: queue, topic: t }"),
    "c.yaml": flow("{ type: file, path: changes.jsonl }", "{ type: state, scope: s }"),
  });
  const counter = { next: 0 }, taken = [];
  for (const delay of [0, 17, 45]) {
    await using server = await spawnServer(folder);
    const before = taken.length, loading = load(server, "a/in", counter, taken);
    await eventually(() => assert.ok(taken.length > before + 100));
    await pause(delay);
    await server.kill();
    await loading;
  }
  await using server = await spawnServer(folder);
  await server.fire("a/in", { n: taken[0] });
  await server.fire("a/in", { n: -1 });
  await eventually(() => assert.ok(linesOf(folder, "out.jsonl").includes('{"n":-1}')));
  assert.equal(await server.kill("SIGTERM"), 0);

  const written = recordsOf(folder, "out.jsonl").map(({ n }) => n);
  assert.equal(new Set(written).size, written.length);
  assert.deepEqual([...new Set(taken).difference(new Set(written))], []);
  assert.deepEqual(
    recordsOf(folder, "changes.jsonl").map((change) => change.new),
    written.map((_, index) => index + 1),
  );
});

Deno.test("an open batch outlives kill -9, and what a timer emits is committed without a further event", async () => {
  using folder = scratch({
    "a.yaml": flow(`{ type: batch, size: 3 }, ${OUT}`),
    "b.yaml": flow("{ type: batch, within: 50ms }, { type: queue, topic: t }"),
    "c.yaml": flow("{ type: file, path: timed.jsonl }", "{ type: queue, topic: t }"),
  });
  await using first = await spawnServer(folder);
  await first.request("POST", "triggers/a/in/fire?wait=10s", "[1, 2]");
  await first.fire("b/in", 7);
  await holds(folder, "timed.jsonl", [{ items: [7] }]);
  await first.kill();
  await using second = await spawnServer(folder);
  await second.fire("a/in", 3);
  await holds(folder, "out.jsonl", [{ items: [1, 2, 3] }]);
});

Deno.test("a failing event is tried twice more from its step and then is a dead letter, while others go on", async () => {
  const calls = [];
  await using service = destination(({ n }) => (calls.push(n), n === 1 ? 500 : 200));
  using folder = scratch({ "a.yaml": flow(`{ type: file, path: before.jsonl }, ${service.sink}, ${OUT}`) });
  await using server = await spawnServer(folder);
  const { id } = await server.fire("a/in", { n: 1 });
  await server.fire("a/in", { n: 2 });
  await holds(folder, "out.jsonl", [{ n: 2 }]);
  assert.equal((await server.request("GET", `events/${id}`)).state, "retrying");
  await eventually(async () => assert.equal((await server.request("GET", `events/${id}`)).state, "dead"));
  const { records: [{ attempts, error, step }] } = await server.request("GET", `events/${id}`);
  assert.deepEqual([attempts, step], [3, "call"]);
  assert.match(error, /500/);
  assert.deepEqual(calls.toSorted(), [1, 1, 1, 2]);
  assert.deepEqual(recordsOf(folder, "before.jsonl"), [{ n: 1 }, { n: 2 }]);
});

Deno.test("an outage holds one flow up to its max_backlog, also across a stop, and then it catches up", async () => {
  const delivered = [];
  let isDown = true;
  await using service = destination(({ n }) => isDown ? 503 : (delivered.push(n), 200));
  using folder = scratch({
    "a.yaml": `max_backlog: 3\n${flow(`{ type: dedup }, ${service.sink}`)}`,
    "b.yaml": flow(OUT),
  });
  await using first = await spawnServer(folder);
  const statuses = [];
  for (const n of [1, 2, 3, 4]) statuses.push((await first.fire("a/in", { n })).status);
  assert.deepEqual(statuses, [202, 202, 202, 503]);
  await eventually(async () => assert.partialDeepStrictEqual(await first.flow("a"), { state: "degraded", backlog: 3 }));
  await first.fire("b/in", { n: 5 });
  await holds(folder, "out.jsonl", [{ n: 5 }]);
  assert.equal(await first.kill("SIGTERM"), 0);

  await using second = await spawnServer(folder);
  await eventually(async () => assert.equal((await second.flow("a")).state, "degraded"));
  isDown = false;
  await eventually(async () => assert.partialDeepStrictEqual(await second.flow("a"), { state: "running", backlog: 0 }));
  assert.deepEqual(delivered.toSorted(), [1, 2, 3]);
});

Deno.test("parked records hold up nothing, outlive a kill and an edit, and are dead letters once their step is gone", async () => {
  const approving = (more = "") => flow(`{ id: review, type: approve }, ${more}${OUT}`);
  using folder = scratch({ "a.yaml": approving() });
  await using first = await spawnServer(folder);
  const ids = [(await first.fire("a/in", { n: 1 })).id, (await first.fire("a/in", { n: 2 })).id];
  await eventually(async () => assert.equal((await first.request("GET", `events/${ids[1]}`)).state, "waiting"));
  await first.kill();

  folder.write("a.yaml", approving("{ type: map, project: [n] }, "));
  await using second = await spawnServer(folder);
  const { records: [parked] } = await second.request("GET", `events/${ids[1]}`);
  const approved = await sohara(["approve", "a.yaml", "--id", parked.id, "--as", "ada"], folder);
  assert.equal(approved.code, 0, approved.stderr);
  await holds(folder, "out.jsonl", [{ n: 2 }]);
  folder.write("a.yaml", flow(OUT));
  await eventually(async () => assert.equal((await second.request("GET", `events/${ids[0]}`)).state, "dead"));
});

Deno.test("SIGTERM under load finishes what was taken and exits 0, and a second signal loses nothing", async () => {
  using folder = scratch({
    "a.yaml": flow(OUT),
    "slow.yaml": flow("{ type: throttle, rate: 1/s }, { type: file, path: slow.jsonl }"),
  });
  await using first = await spawnServer(folder);
  const taken = [], loading = load(first, "a/in", { next: 0 }, taken);
  await eventually(() => assert.ok(taken.length > 100));
  assert.equal(await first.kill("SIGTERM"), 0);
  await loading;
  assert.deepEqual(new Set(recordsOf(folder, "out.jsonl").map(({ n }) => n)), new Set(taken));

  await using second = await spawnServer(folder);
  const many = Array.from({ length: 60 }, (_, n) => ({ n }));
  await second.fire("slow/in", many);
  second.signal("SIGTERM");
  await eventually(() => assert.match(second.log(), /stopping/));
  assert.equal(await second.kill("SIGTERM"), 130);
  folder.write("slow.yaml", flow("{ type: file, path: slow.jsonl }"));
  await using _third = await spawnServer(folder);
  await holds(folder, "slow.jsonl", many);
});

Deno.test("the store levels off, and a full disk refuses new events and harms no old ones", async () => {
  using folder = scratch({
    "a.yaml": flow("{ type: queue, topic: t }"),
    "b.yaml": flow(`{ type: filter, where: n }, { type: map, project: [n] }, ${OUT}`, "{ type: queue, topic: t }"),
  });
  // No file may grow past 6 MiB: a limit that the 10 MB below would pass unless the store lets go of them.
  await using first = await spawnServer(folder, { before: "trap '' XFSZ; ulimit -f 12288" });
  const padding = randomBytes(75_000).toString("base64"), taken = [];
  for (let count = 0; count < 50; count++) {
    assert.equal(
      (await first.request("POST", "triggers/a/in/fire?wait=10s", JSON.stringify({ padding }))).ending.is,
      "done",
    );
  }
  await first.request("POST", "pause");
  let status = 202;
  for (let n = 1; status === 202 && n < 500; n++) {
    ({ status } = await first.fire("a/in", { n, padding }));
    if (status === 202) taken.push({ n });
  }
  assert.equal(status, 503);
  await first.kill();

  await using second = await spawnServer(folder);
  await second.request("POST", "resume");
  await eventually(() => assert.deepEqual(recordsOf(folder, "out.jsonl").slice(0, taken.length), taken));
});
