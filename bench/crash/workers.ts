// Kills `sohara serve` and the Python workers of flows/workers under load, and checks the file that their results go to.
import assert from "node:assert/strict";
import { ROOT, scratch } from "../../tests/support/cli.ts";
import { freePort } from "../../tests/support/ports.ts";
import { lineCounter, serve, ServerProcess, sleep, until } from "../serve/process.ts";
import type { Scenario } from "./harness.ts";
import { Senders } from "./senders.ts";

const FLOW = `
triggers: [{ id: hook, type: http }]
steps: [{ type: call, function: count_words, as: words }, { select: [id, words] }, { file: out.jsonl }]`;

/** Debian's, which has the WebSocket client that the worker imports. */
const PYTHON = "/usr/bin/python3";

const wordsOf = (id: number) => 1 + id % 7;

export const workers: Scenario = {
  name: "workers: http, Python function, file",
  async run(random, kills) {
    using folder = scratch({ "count.yaml": FLOW });
    const port = freePort(), env = { SOHARA_WORKER_TOKEN: "token-of-the-scenario" };
    const startServer = () => serve(folder.cwd, String(port), env);
    const startWorker = () => pythonWorker({ ...env, SOHARA_WORKER_URL: `ws://127.0.0.1:${port}` });
    const senders = new Senders((id) => ({ id, text: "word ".repeat(wordsOf(id)) }));
    const running = [startWorker(), startWorker()];
    await using _workers = { [Symbol.asyncDispose]: async () => void await Promise.all(running.map(kill)) };
    let serverKills = 0, workerKills = 0;
    while (serverKills + workerKills < kills) {
      await using server = startServer();
      let isAlive = true;
      const sending = senders.sendTo(await server.url(), () => isAlive);
      await server.printed(/worker (\S+) has connected/);
      // Sometimes both are away at once, and records then wait in the backlog.
      for (let left = random(4); left > 0; left--, workerKills++) {
        await sleep(20 + random(300));
        const index = random(running.length);
        assert.equal((await kill(running[index])).signal, "SIGKILL", running[index].output);
        running[index] = startWorker();
      }
      await sleep(20 + random(400));
      isAlive = false;
      assert.equal((await kill(server)).signal, "SIGKILL", server.output);
      serverKills++;
      await sending;
      assert.deepEqual(senders.refusals, [], server.output);
    }

    await using server = startServer();
    await senders.sendTo(await server.url(), () => senders.hasUnanswered);
    // Events keep their order, so all are through once this last one is.
    await fetch(await server.url(), { method: "POST", body: '{"id":-7,"text":"last"}' }).then((reply) => reply.text());
    const { acknowledged, doubtful } = senders, countLines = lineCounter(folder.path("out.jsonl"));
    const isThrough = () => countLines() > acknowledged.size && folder.read("out.jsonl").includes('"id":-7');
    await until("the backlog to be written", isThrough, 120);
    assert.equal((await server.stop()).code, 0, server.output);

    const lines = folder.read("out.jsonl").split("\n").slice(0, -2).map((line) => JSON.parse(line));
    const written = new Set(lines.map(({ id }) => id));
    assert.ok(acknowledged.size > 0, "no event was acknowledged");
    assert.deepEqual([...acknowledged.difference(written)], [], "acknowledged events are missing");
    assert.equal(lines.length, written.size, "events were written twice");
    assert.deepEqual(lines.filter(({ id, words }) => words !== wordsOf(id)), [], "results went to the wrong records");
    assert.deepEqual([...written.difference(acknowledged).difference(doubtful)], [], "events came from nowhere");
    return `${serverKills} kills of the server and ${workerKills} of a worker; each of ${acknowledged.size} ` +
      "acknowledged events is in the file once, with its own result";
  },
};

function pythonWorker(env: Record<string, string>): ServerProcess {
  const args = [`${ROOT}/flows/workers/words.py`];
  return new ServerProcess(
    new Deno.Command(PYTHON, { args, env, stdin: "piped", stdout: "piped", stderr: "piped" }).spawn(),
  );
}

function kill(process: ServerProcess): Promise<Deno.CommandStatus> {
  return process.stop("SIGKILL");
}
