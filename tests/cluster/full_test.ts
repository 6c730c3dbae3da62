import assert from "node:assert/strict";
import { eventually, serving } from "../server/support.ts";
import { natsTest, startNats } from "../support/nats.ts";
import { redisTest, startRedis } from "../support/redis.ts";

const SMALL_SERVERS = [
  ["JetStream", natsTest, () => startNats({ config: "jetstream { max_file_store: 12MB }" })],
  ["Redis", redisTest, () => startRedis({ maxmemory: "6mb" })],
];

for (const [name, test, startStore] of SMALL_SERVERS) {
  test(`a server whose backlog has filled ${name} refuses webhooks, restarts, and delivers all that it took`, async () => {
    await using storeServer = await startStore();
    const delivered = new Set();
    let isUp = false;
    await using api = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
      const { n } = await request.json();
      if (isUp) delivered.add(n);
      return new Response(null, { status: isUp ? 204 : 503 });
    });
    const flow = {
      triggers: [{ type: "http", method: "POST", path: "/in" }],
      steps: [{ kind: "sink", type: "http", url: `http://127.0.0.1:${api.addr.port}` }],
    };
    await using served = await serving({
      "sohara.yaml": JSON.stringify({ adapter: storeServer.adapter() }),
      "flow.yaml": JSON.stringify(flow),
    }, { port: 0 });
    const post = async (n) => {
      const [url] = /http:\S+/.exec(served.server.services.triggers.list()[0].detail);
      const response = await fetch(url, { method: "POST", body: JSON.stringify({ n, text: "x".repeat(40_000) }) });
      await response.body.cancel();
      return response.status;
    };
    let taken = 0, status;
    while ((status = await post(taken)) === 202) taken++;
    assert.deepEqual([status, taken > 40], [503, true], `${taken} were taken`);

    await served.restart(() => isUp = true);
    await eventually(() => assert.equal(delivered.size, taken));
    await eventually(async () => assert.equal(await post(taken), 202));
    await eventually(() => assert.ok(delivered.has(taken)));
  });
}
