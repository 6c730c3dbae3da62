import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { serve, ServerProcess } from "../../bench/serve/process.ts";
import { eventually, linesOf } from "../server/support.ts";
import { ROOT, scratch, sohara } from "../support/cli.ts";
import { freePort } from "../support/ports.ts";
import { testsNeeding } from "../support/programs.ts";
import { installClient } from "./support.ts";

/** A copy of flows/workers, with an admin address of its own. */
function examples() {
  const folder = scratch(), admin = `127.0.0.1:${freePort()}`;
  cpSync(`${ROOT}/flows/workers`, folder.cwd, { recursive: true });
  const options = {
    cwd: folder.cwd,
    env: { SOHARA_WORKER_URL: `ws://${admin}` },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  };
  const start = (program, ...args) => new ServerProcess(new Deno.Command(program, { args, ...options }).spawn());
  return { ...folder, start, serve: () => serve(folder.cwd, admin) };
}

async function post(server, path, body) {
  const headers = { "Content-Type": "application/json" };
  return await (await fetch(new URL(path, await server.url()), { method: "POST", body, headers })).text();
}

Deno.test("the example workers for Node.js and Deno start before their server, and stop on a signal", async () => {
  using folder = examples();
  await installClient(folder.cwd);
  await using node = folder.start("node", "score.mjs"), deno = folder.start(Deno.execPath(), "run", "-A", "votes.ts");
  await Promise.all([node, deno].map((worker) => worker.printed(/(there is no worker token)/)));
  await using server = folder.serve();
  await post(server, "/orders", '{"id": 1, "amount": 10}');
  await post(server, "/orders", '{"id": 12345678901234567890, "amount": 900}');
  await eventually(() =>
    assert.deepEqual(linesOf(folder, "risky.jsonl"), ['{"id":12345678901234567890,"amount":900,"risk":0.9}'])
  );
  await eventually(async () =>
    assert.equal(await post(server, "/votes", '{"voter": "a", "choice": "tea"}'), '{"counts":{"tea":1}}')
  );
  assert.equal(await post(server, "/votes", '{"voter": "b", "choice": "tea"}'), '{"counts":{"tea":2}}');
  for (const worker of [node, deno]) assert.equal((await worker.stop()).code, 0, worker.output);
});

const pythonTest = testsNeeding("python3-websocket", existsSync("/usr/lib/python3/dist-packages/websocket"));

pythonTest("the example worker for Python counts words, and fails an empty review", async () => {
  using folder = examples();
  await using _worker = folder.start("/usr/bin/python3", "words.py"), server = folder.serve();
  await post(server, "/reviews", '{"id": 1, "text": " "}');
  await post(server, "/reviews", '{"id": 12345678901234567890, "text": "Très solide 👍"}');
  await eventually(() =>
    assert.deepEqual(linesOf(folder, "counted.jsonl"), [
      '{"id":12345678901234567890,"text":"Très solide 👍","words":3}',
    ])
  );
  await eventually(async () =>
    assert.match((await sohara(["dead-letters", "reviews.yaml"], folder)).stdout, /the review is empty/)
  );
});
