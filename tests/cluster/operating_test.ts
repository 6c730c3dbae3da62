import assert from "node:assert/strict";
import { eventually } from "../server/support.ts";
import { sohara } from "../support/cli.ts";
import { clusterTest, numbersIn, upTo } from "./support.ts";

const OUT = "{ kind: sink, type: file, path: out.jsonl }";
const WEBHOOK = "triggers: [{ type: http, path: /a }]";

clusterTest("a var, a switch, an added trigger and a pause hold on every node", async (cluster) => {
  const steps = `steps: [{ type: map, expr: { rate: "var('rate')" } }, ${OUT}]`;
  await using all = await cluster({ "a.yaml": `vars: { rate: 1 }\n${WEBHOOK}\n${steps}` }, { size: 2 });
  const [here, there] = all.nodes, states = () => there.server.services.triggers.list().map(({ state }) => state);
  await here.server.controlPlane.setVar("a", "rate", 2);
  await here.server.controlPlane.declareTrigger("a", { type: "manual" });
  await here.server.controlPlane.switchTrigger("a", "http", "disabled");
  await eventually(() => assert.deepEqual(states(), ["disabled", "active"]));
  await here.server.controlPlane.setPaused(true);
  await eventually(async () => assert.equal(await there.stateOf("a"), "paused"));
  for (const n of upTo(10)) await there.submit("a", { n });
  assert.deepEqual(all.written("out.jsonl"), []);
  await there.server.controlPlane.setPaused(false);
  await all.sharing("a");
  await eventually(() => assert.deepEqual(all.written("out.jsonl").map(({ rate }) => rate), Array(10).fill(2)));
});

clusterTest("commands use the store of sohara.yaml, on a node that does not own the flow too", async (cluster) => {
  await using all = await cluster({
    "a.yaml": `triggers: [{ type: queue, topic: t }]\nsteps: [{ type: approve }, ${OUT}]`,
    "fill.yaml": "steps: [{ kind: sink, type: queue, topic: t }]",
  }, { size: 2 });
  const { cwd } = all.nodes[1].folder;
  assert.equal((await sohara(["run", "fill.yaml"], { cwd, stdin: '{"n":1}\n' })).code, 0);
  await eventually(async () => assert.equal((await all.nodes[0].server.flow("a").status()).backlog, 0));
  const { code, stderr } = await sohara(["approve", "a.yaml", "--all", "--as", "ann"], { cwd });
  assert.equal(code, 0, stderr);
  await eventually(() => assert.deepEqual(all.written("out.jsonl"), [{ n: 1 }]));
});

clusterTest(
  "while the store is down webhooks get 503, and afterwards the nodes carry on by themselves",
  async (cluster) => {
    await using all = await cluster({ "a.yaml": `${WEBHOOK}\nsteps: [${OUT}]` }, { size: 2 });
    const accepts = async (node, n) => assert.equal((await node.post({ n })).status, 202);
    await accepts(all.nodes[0], 0);
    await all.storeServer.kill();
    for (const node of all.nodes) assert.equal((await node.post({ n: -1 })).status, 503);
    await eventually(() => assert.match(all.nodes[0].logs.join("\n"), /no longer holds the lease|can't use the store/));
    await all.storeServer.start();
    for (const n of upTo(3, 1)) await eventually(() => accepts(all.nodes[n - 1], n));
    await eventually(() => assert.deepEqual([...new Set(numbersIn(all.written("out.jsonl")))], upTo(3)));
    await all.sharing("a");
  },
);
