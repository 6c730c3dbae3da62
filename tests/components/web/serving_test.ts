import assert from "node:assert/strict";
import { eventually, serving as servingHere } from "../../server/support.ts";
import { scratch, spawnSohara } from "../../support/cli.ts";
import { freePort } from "../../support/ports.ts";
import { numbered, reply, server, sleep } from "./support.ts";

/** Serves flow.yaml in the folder until it is disposed of, which is a `kill -9`. */
function serving(folder, ...flags) {
  const port = freePort();
  const child = spawnSohara(["serve", "flow.yaml", "--admin", "off", "--port", String(port), ...flags], folder);
  const ended = Promise.all([child.output(), child.stdin.close()]);
  const post = (record) => fetch(`http://127.0.0.1:${port}/in`, { method: "POST", body: JSON.stringify(record) });
  return {
    send: (record) => until(() => post(record).then((answer) => answer.text(), () => false)),
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

const until = (condition) => eventually(async () => assert.ok(await condition(), `still not: ${condition}`));

const hooked = (step) =>
  scratch({
    "flow.yaml": JSON.stringify({ triggers: [{ type: "http", method: "POST", path: "/in" }], steps: [step] }),
  });

Deno.test("separate events share the concurrency of a slow call", async () => {
  let active = 0, most = 0;
  await using api = server(async () => {
    most = Math.max(most, ++active);
    await sleep(300);
    return active--;
  });
  using folder = hooked({ id: "send", kind: "sink", type: "http", url: api.url, concurrency: 8 });
  await using sohara = serving(folder);
  for (const record of numbered(24)) await sohara.send(record);
  await until(() => api.requests.length === 24);
  assert.equal(most, 8);
});

Deno.test("an outage outlasts the retries, and the key outlasts a kill", async () => {
  let isDown = true;
  await using api = server(() => reply("", isDown ? 503 : 200));
  using folder = hooked({ id: "send", kind: "sink", type: "http", url: api.url, retry: { max: 1, backoff: "1ms" } });
  {
    await using sohara = serving(folder);
    await sohara.send({ n: 1 });
    await until(() => api.requests.length === 3);
  }
  isDown = false;
  await using sohara = serving(folder);
  await sohara.send({ n: 1 });
  await until(() => api.requests.length >= 5);
  const keys = api.requests.map(({ headers }) => headers["idempotency-key"]);
  assert.equal(new Set(keys.slice(0, -1)).size, 1);
  assert.notEqual(keys.at(-1), keys[0]);
});

Deno.test("calls carry on the trace of their event, which does not split the cache or replace the flow's header", async () => {
  await using api = server();
  await using served = await servingHere({
    "a.yaml": `triggers: [{ type: manual }]
steps:
  - { kind: transform, type: http, url: "${api.url}/look", as: found, cache: true }
  - { kind: sink, type: http, url: "${api.url}/send" }
  - { kind: sink, type: http, url: "${api.url}/own", headers: { traceparent: mine } }`,
  });
  const [first, second] = ["a", "b"].map((digit) => digit.repeat(32));
  for (const id of [first, second]) await served.send("a", [{}], { traceparent: `00-${id}-${"1".repeat(16)}-01` });
  const tracesAt = (path) =>
    api.requests.filter((each) => each.path === path)
      .map(({ headers }) => headers.traceparent.replace(/^00-(\w{32})-\w{16}-01$/, "$1"));
  assert.deepEqual(["/look", "/send", "/own"].map(tracesAt), [[first], [first, second], ["mine", "mine"]]);
});
