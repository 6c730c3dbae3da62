import assert from "node:assert/strict";
import { eventually } from "../server/support.ts";
import { clusterTest, upTo } from "./support.ts";

clusterTest("any node gives a repeat the first reply, and a 422 stores no dead letter on any", async (cluster) => {
  await using nodes = await cluster({
    "a.yaml": `
triggers: [{ type: http }]
steps: [{ assert: n % 3 != 0 }, { kind: sink, type: respond, body: { id: uuid() } }]`,
  }, { size: 2 });
  await nodes.sharing("a");
  await Promise.all(
    upTo(30).map(async (n) => {
      const [first, second] = await Promise.all(
        nodes.nodes.map((node) => node.post({ n }, { "idempotency-key": `k${n}` })),
      );
      assert.equal(first.status, n % 3 === 0 ? 422 : 200);
      assert.deepEqual(second, first);
    }),
  );
  assert.deepEqual((await nodes.nodes[0].server.flow("a").service.listDeadLetters()).items, []);
});

clusterTest("order_by holds for requests to any node, through an outage and the loss of a node", async (cluster) => {
  const seen = [];
  let isDown = true;
  await using api = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { n } = await request.json();
    if (!isDown) seen.push(n);
    return new Response(null, { status: isDown ? 503 : 204 });
  });
  await using nodes = await cluster({
    "a.yaml": `
triggers: [{ type: http, order_by: n % 3 }]
steps: [{ kind: sink, type: http, url: "http://127.0.0.1:${api.addr.port}", concurrency: 8 }]`,
  }, { size: 2 });
  await nodes.sharing("a");
  for (const n of upTo(20)) await nodes.nodes[n % 2].post({ n });
  await nodes.nodes[0].stop();
  isDown = false;
  for (const n of upTo(30, 20)) await nodes.nodes[1].post({ n });
  await eventually(() => assert.equal(seen.length, 30));
  for (const key of upTo(3)) assert.deepEqual(seen.filter((n) => n % 3 === key), upTo(30).filter((n) => n % 3 === key));
});
