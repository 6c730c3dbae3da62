import assert from "node:assert/strict";
import { eventually, holds, recordsOf, serving } from "../../server/support.ts";
import { freePort } from "../../support/ports.ts";
import { isRunning, overtaking, program, python } from "./support.ts";

const sink = { kind: "sink", type: "file", path: "out.jsonl" };
const flowOf = (step) => JSON.stringify({ triggers: [{ id: "go", type: "manual" }], steps: [step, sink] });
const range = (from, to) => Array.from({ length: to - from }, (_, n) => ({ n: from + n }));

Deno.test("a served record that kills its child is retried and then a dead letter, and holds up no other", async () => {
  const step = python(program("if n == 20: sys.exit(1)"), { retry: { max: 1, backoff: "10ms" } });
  await using server = await serving({ "f.yaml": flowOf(step) }, { admin: "0" });
  await server.submit("f", range(0, 50));
  await holds(server, "out.jsonl", range(0, 50).toSpliced(20, 1));
  const headers = { Authorization: `Bearer ${server.admin.token}` };
  await eventually(async () => {
    const { items } = await (await fetch(`${server.admin.url}/admin/dead-letters`, { headers })).json();
    assert.deepEqual(items.map(({ record, attempts }) => [record, attempts]), [[{ n: 20 }, 2]]);
  });
  const body = JSON.stringify({ flow: "f", id: "added", type: "exec", command: ["touch", "added"] });
  const refused = await fetch(`${server.admin.url}/admin/triggers`, { method: "POST", headers, body });
  assert.deepEqual([refused.status, /exec/.test(await refused.text())], [400, true]);
});

Deno.test("records wait in order while the program is missing, through a restart", async () => {
  await using server = await serving({ "f.yaml": flowOf({ exec: "./copy" }) });
  await server.submit("f", range(0, 5));
  await server.hasLogged(/can't start `.\/copy`.*records wait/);
  await server.restart();
  await server.submit("f", range(5, 10));
  Deno.writeTextFileSync(server.path("next"), "#!/bin/sh\nexec cat\n", { mode: 0o755 });
  Deno.renameSync(server.path("next"), server.path("copy"));
  await holds(server, "out.jsonl", range(0, 10));
});

Deno.test("a child serves many events, is replaced if it is killed meanwhile, and ends with its flow", async () => {
  const step = (version) => python(program(`r = {"pid": os.getpid(), "version": ${version}}`));
  await using server = await serving({ "f.yaml": flowOf(step(1)) });
  const send = async () => (await server.send("f", [{}]), recordsOf(server, "out.jsonl").at(-1));
  const first = await send();
  assert.deepEqual(await send(), first);
  Deno.kill(first.pid, "SIGKILL");
  await eventually(() => assert.throws(() => Deno.statSync(`/proc/${first.pid}`)));
  await server.submit("f", [{}]);
  const second = await eventually(() => ({ pid: recordsOf(server, "out.jsonl")[2].pid }));
  assert.notEqual(second.pid, first.pid);
  server.write("f.yaml", flowOf(step(2)));
  await server.hasLogged(/reloaded/);
  assert.equal((await send()).version, 2);
  assert.ok(!isRunning(second.pid));
});

Deno.test("a burst of bad records ends as dead letters, and the good one behind it goes through", async () => {
  const script = `while read -r line; do case $line in *:40}) echo "$line";; *) exit 1;; esac; done`;
  const step = { exec: ["sh", "-c", script], retry: { max: 0 } };
  await using server = await serving({ "f.yaml": flowOf(step) }, { admin: "0" });
  await server.submit("f", range(0, 40));
  await server.submit("f", range(40, 41));
  await holds(server, "out.jsonl", range(40, 41));
  const headers = { Authorization: `Bearer ${server.admin.token}` };
  await eventually(async () => {
    const { items } = await (await fetch(`${server.admin.url}/admin/dead-letters`, { headers })).json();
    assert.equal(items.length, 40);
  });
});

Deno.test("records wait while the program does not flush, and go on once it is mended", async () => {
  const step = python(`exec(open("child.py").read())`);
  await using server = await serving({ "f.yaml": flowOf(step), "child.py": program("", { flush: "False" }) });
  await server.submit("f", range(0, 5));
  await server.hasLogged(/flush stdout.*records wait/);
  server.write("child.py", program());
  await holds(server, "out.jsonl", range(0, 5));
});

Deno.test("each caller gets its own answer from a child that answers out of order and copies no id", async () => {
  const port = freePort(), steps = [overtaking("{ m: r.n }"), { type: "respond", body: "$" }];
  const flow = JSON.stringify({ triggers: [{ type: "http", path: "/f" }], steps });
  await using _server = await serving({ "f.yaml": flow }, { port });
  const ask = async (record) => {
    const request = { method: "POST", body: JSON.stringify(record), headers: { "Content-Type": "application/json" } };
    return { n: (await (await fetch(`http://127.0.0.1:${port}/f`, request)).json()).m };
  };
  assert.deepEqual(await Promise.all(range(0, 30).map(ask)), range(0, 30));
});
