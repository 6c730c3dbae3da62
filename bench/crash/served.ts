// Kills `sohara serve` under load, and checks the file at the end of a chain of flows against what was acknowledged.
import assert from "node:assert/strict";
import { scratch } from "../../tests/support/cli.ts";
import { lineCounter, serve, sleep, until } from "../serve/process.ts";
import type { Scenario } from "./harness.ts";
import { Senders } from "./senders.ts";

/** Every message adds 1 to its key, so one that is taken twice shows as a second change. */
const CHAIN = {
  "accept.yaml": `
triggers: [{ id: hook, type: http }]
steps: [{ kind: sink, type: queue, topic: events }]`,
  "count.yaml": `
triggers: [{ type: queue, topic: events }]
steps: [{ kind: sink, type: state, scope: seen, key: "\${id}", op: increment }]`,
  "write.yaml": `
triggers: [{ type: state, scope: seen }]
steps: [{ type: map, project: [key, new] }, { kind: sink, type: file, path: out.jsonl }]`,
};

export const served: Scenario = {
  name: "served: http, queue, state, file",
  async run(random, kills) {
    using folder = scratch(CHAIN);
    const senders = new Senders();
    let slowestStart = 0;
    for (let kill = 0; kill < kills; kill++) {
      const started = performance.now();
      await using server = serve(folder.cwd);
      let sending, isAlive = true;
      // Some kills come during start-up, while the server recovers from the previous one.
      if (random(8) > 0) {
        sending = senders.sendTo(await server.url(), () => isAlive);
        slowestStart = Math.max(slowestStart, performance.now() - started);
      }
      await sleep(20 + random(600));
      // Once the server is gone, its port may pass to that of another test.
      isAlive = false;
      assert.equal((await server.stop("SIGKILL")).signal, "SIGKILL", server.output);
      await sending;
      assert.deepEqual(senders.refusals, [], server.output);
    }

    await using server = serve(folder.cwd);
    await senders.sendTo(await server.url(), () => senders.hasUnanswered);
    assert.deepEqual(senders.refusals, [], server.output);
    const { acknowledged, doubtful, retries } = senders, countLines = lineCounter(folder.path("out.jsonl"));
    await until("the backlog to be written", () => countLines() >= acknowledged.size);
    assert.equal((await server.stop()).code, 0, server.output);

    const lines = folder.read("out.jsonl").split("\n").slice(0, -1).map((line) => JSON.parse(line));
    const written = new Set(lines.map(({ key }) => Number(key)));
    assert.ok(acknowledged.size > 0, "no event was acknowledged");
    assert.deepEqual([...acknowledged.difference(written)], [], "acknowledged events are missing");
    assert.deepEqual(lines.filter((line) => line.new !== 1), [], "events were counted twice");
    assert.equal(lines.length, written.size, "events were written twice");
    assert.deepEqual([...written.difference(acknowledged).difference(doubtful)], [], "events came from nowhere");
    return `${kills} kills; each of ${acknowledged.size} acknowledged events is in the file once, ${retries} of them ` +
      `sent again under their key; the slowest start took ${(slowestStart / 1000).toFixed(1)}s`;
  },
};
