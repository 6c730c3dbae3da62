// Tests of the simulator itself: that it replays, that a kill is final, and that each rule can be broken.
import assert from "node:assert/strict";
import { RELAY } from "./brokers.ts";
import { BROKER_TYPES } from "./parts/brokers.ts";
import { sleep } from "./machine.ts";
import { PARTS } from "./parts/mod.ts";
import { onSimulatedMachine } from "./platform/mod.ts";
import { play } from "./play.ts";
import { forReal } from "./platform/scheduler.ts";
import { reportOf } from "./report.ts";
import { randomOf, scenarioOf } from "./scenario.ts";
import { shrink, simulate } from "./simulate.ts";

const send = (event, after = 0) => ({ do: "send", event, size: 2, via: "hook", node: 0, hasKey: true, after });

function scenario(types, schedule) {
  // The simulated broker has only one topic that flows can read.
  const readsBroker = (type) => BROKER_TYPES.some((broker) => [`${broker} trigger`, `${broker} source`].includes(type));
  const parts = types.map((type, index) => ({ type, id: readsBroker(type) ? RELAY : `s${index + 1}` }));
  return { seed: 1, flow: { command: "serve", parts, hasEdges: false, isGuarded: false, watchers: [] }, schedule };
}

/** The kinds of violation, if `meddle` does its work behind the scenario's back each time that a server is started. */
async function kindsWith(scenario, meddle) {
  const { result } = await onSimulatedMachine(randomOf(1), (machine) => {
    let starts = 0;
    const spawn = (args, variables) => (meddle(args[1], ++starts), machine.spawn(args, variables));
    return play({ ...machine, spawn }, scenario);
  });
  return result.violations.map(({ kind }) => kind);
}

function edit(path, change) {
  Deno.writeTextFileSync(path, change(Deno.readTextFileSync(path)));
}

const RESTART = [send(0), { do: "stop", node: 0, downFor: 0, after: 500 }, send(1, 1000)];

Deno.test("a seed replays exactly, whatever was played before it", async () => {
  const courseOf = async (seed) => {
    const { world, tasks, time } = await simulate(scenarioOf(seed));
    // The ids of stored records count on through all processes of a simulator.
    const history = world.history.map((line) => line.replace(/-\w{12}-\d+/g, ""));
    return { seed, tasks, time, history, calls: world.destinations.calls };
  };
  const seeds = Array.from({ length: 60 }, (_, seed) => seed), first = [];
  for (const seed of seeds) first.push(await courseOf(seed));
  for (const seed of seeds.toReversed()) assert.deepEqual(await courseOf(seed), first[seed]);
});

Deno.test("each part runs through a kill and gives what its model says", async (test) => {
  for (const type of Object.keys(PARTS).filter((type) => type !== "branch")) {
    await test.step(type, async () => {
      const played = scenario([type, "file"], [
        send(0),
        { do: "kill", node: 0, downFor: 0, effects: 12, after: 0 },
        send(1, 50),
      ]);
      const { world } = await simulate(played);
      assert.deepEqual(world.violations, [], reportOf(played, world));
      assert.equal(world.cluster.kills.length, 1);
      assert.ok(world.events.every(({ isAccepted }) => isAccepted === true));
    });
  }
});

Deno.test("a killed process makes no further call, write or commit", async () => {
  const folder = Deno.makeTempDirSync({ prefix: "sohara-" });
  const files = () => ["out.jsonl", ".sohara/store.lock"].map((name) => Deno.readFileSync(`${folder}/${name}`).toHex());
  await onSimulatedMachine(randomOf(1), async (machine) => {
    let calls = 0;
    const { addr } = Deno.serve({ port: 0 }, () => Response.json(++calls));
    const steps = [{ type: "file", path: "out.jsonl" }, {
      kind: "sink",
      type: "http",
      url: `http://127.0.0.1:${addr.port}`,
    }];
    Deno.writeTextFileSync(`${folder}/tick.yaml`, JSON.stringify({ triggers: [{ type: "cron", every: "1s" }], steps }));
    const process = machine.spawn(["serve", folder]);
    await sleep(5000);
    process.kill(3);
    assert.equal(await process.exited, "killed");
    await sleep(10);
    const before = { calls, files: files() };
    await sleep(60_000);
    assert.ok(calls > 2);
    assert.deepEqual({ calls, files: files() }, before);
    // Deno may begin a test in the asynchronous context that ran last, which is that of an earlier test's process.
  }).finally(() => forReal(() => Deno.removeSync(folder, { recursive: true })));
});

Deno.test("a line that is lost, doubled or changed breaks a rule", async () => {
  const afterStop = (change) =>
    kindsWith(
      scenario(["map", "file"], RESTART),
      (folder, start) => start > 1 && edit(`${folder}/out/s2/all.jsonl`, change),
    );
  assert.deepEqual(await afterStop((text) => text), []);
  assert.deepEqual(await afterStop((text) => text.replace(/.*\n/, "")), ["a record is lost"]);
  assert.deepEqual(await afterStop((text) => text + text), ["a record is written twice"]);
  assert.deepEqual(await afterStop((text) => text.replace('"n":1', '"n":7')), ["a result is wrong"]);
});

Deno.test("a status that the files belie breaks a rule", async () => {
  const asking = scenario(["file"], [...RESTART, { do: "ask", after: 500 }]);
  const kinds = await kindsWith(asking, (folder, start) => start > 1 && edit(`${folder}/out/s1/all.jsonl`, () => ""));
  assert.ok(kinds.includes('an event is "done" too soon'), String(kinds));
});

Deno.test("a call that is repeated, or changes its key, breaks a rule", async () => {
  const withKey = (key, schedule, twice = false) =>
    kindsWith(
      scenario(["http sink"], schedule),
      (folder) =>
        edit(`${folder}/main.yaml`, (text) =>
          text.replace(/ {2}- \{ id: s1, (.*) \}\n/, (_, options) =>
            ["s1", ...twice ? ["again"] : []]
              .map((id) =>
                `  - { id: ${id}, ${options}, headers: { idempotency-key: "${key}" } }\n`
              ).join(""))),
    );
  const broken = [{ do: "fail", step: "s1", fault: { is: "broken", event: 0, once: true }, after: 0 }, send(0)];
  assert.deepEqual(await withKey("${k}", broken), []);
  assert.deepEqual(await withKey("${uuid()}", broken), ["a repeat has another key"]);
  assert.deepEqual(await withKey("${k}", [send(0)], true), ["a call that was answered is repeated"]);
  assert.deepEqual(await withKey("same", [send(0)]), ["two records have one key"]);
});

Deno.test("a failing scenario shrinks to what the failure needs", async () => {
  const large = scenario(["split", "map", "delay", "CSV file"], [send(2, 30), { do: "reload", after: 9 }, ...RESTART]);
  const miscounts = (folder) => edit(`${folder}/main.yaml`, (text) => text.replace("n + 1", "n + 2"));
  const { flow, schedule } = await shrink(large, async (each) => (await kindsWith(each, miscounts)).length > 0);
  assert.deepEqual(flow.parts.map(({ type }) => type), ["map", "file"]);
  assert.deepEqual(schedule.map((action) => [action.do, action.size, action.after]), [["send", 1, 0]]);
});
