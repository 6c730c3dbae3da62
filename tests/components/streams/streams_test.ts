import assert from "node:assert/strict";
import { journalOf, writeItems } from "../../../src/components/streams/items.ts";
import { transact } from "../../../src/store/transaction.ts";
import { serve } from "../../../src/mod.ts";
import { eventually, holds, recordsOf, spawnServer } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";
import { natsTest, startNats } from "../../support/nats.ts";
import { assertFailsCheck, assertRefused, listening } from "../webhooks/support.ts";

const flow = (access = "public: true", value = "v") => `
triggers: [{ id: hook, type: http, to: [put, drop] }]
steps:
  - { id: put, type: stream, stream: s, group: "\${g ?? 'a'}", item: "\${id}", value: ${value}, when: v != null, ${access} }
  - { id: drop, type: stream, stream: s, group: "\${g ?? 'a'}", item: "\${id}", op: delete, when: v == null, inputs: hook }`;

const watcher = (triggers, steps = "") =>
  `triggers: [${triggers}]\nsteps: [${steps}{ kind: sink, type: file, path: out.jsonl }]`;
const originOf = async (server) =>
  /http:\/\/[^/]+/.exec((await server.status()).triggers.find(({ id }) => id === "put").detail)[0];

async function streaming(files = {}, options = {}) {
  const app = await listening({ "flow.yaml": flow(), ...files }, options);
  return Object.assign(app, {
    put: (...records) => app.send("flow", records),
    url: async (path = "a") => `${await originOf(app.server)}/streams/s/${path}`,
  });
}

const TRANSPORTS = {
  websocket(url, client) {
    const socket = new WebSocket(url);
    socket.onmessage = ({ data }) => client.texts.push(data);
    socket.onclose = ({ code }) => client.ending = code;
    return () => socket.close();
  },
  sse(url, client) {
    const source = new EventSource(url);
    source.onmessage = ({ data }) => client.texts.push(data);
    source.onerror = () => (source.close(), client.ending = "ended");
    return () => source.close();
  },
};

async function connect(url, transport = "websocket") {
  const client = {
    texts: [],
    messages: () => client.texts.map((text) => JSON.parse(text)),
    got: (count) => eventually(() => (assert.equal(client.texts.length, count), client.messages())),
  };
  client.close = client[Symbol.dispose] = TRANSPORTS[transport](await url, client);
  await eventually(() => assert.ok(client.texts.length > 0));
  return client;
}

for (const transport of Object.keys(TRANSPORTS)) {
  Deno.test(`${transport}: a client gets its group's items, and then each change`, async () => {
    await using app = await streaming();
    await app.put({ id: 1, v: "one", g: "ä/b" }, { id: 2, v: "elsewhere" });
    using client = await connect(app.url(encodeURIComponent("ä/b")), transport);
    await app.post('{"id":"x\\n","g":"ä/b","v":[1.10,"a\\n\\nb"]}');
    await app.put({ id: 1, v: "one", g: "ä/b" }, { id: 3, v: "elsewhere" });
    await app.put({ id: 1, g: "ä/b" }, { id: "absent", g: "ä/b" });
    await client.got(3);
    assert.deepEqual(client.texts, [
      '{"type":"snapshot","stream":"s","group":"ä/b","items":{"1":"one"}}',
      '{"type":"set","item":"x\\n","value":[1.10,"a\\n\\nb"]}',
      '{"type":"delete","item":"1"}',
    ]);
  });

  Deno.test(`${transport}: a client that does not read is dropped, and the others go on`, async () => {
    await using app = await streaming({ "left.yaml": watcher("{ type: 'stream:leave' }") });
    using reader = await connect(app.url(), transport);
    using stalled = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(await app.url()).port) });
    const upgrade =
      "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    await stalled.write(
      new TextEncoder().encode(`GET /streams/s/a HTTP/1.1\r\nhost: x\r\n${transport === "sse" ? "" : upgrade}\r\n`),
    );
    await stalled.read(new Uint8Array(1));
    let sent = 0;
    while (recordsOf(app, "out.jsonl").length === 0) {
      assert.ok(sent < 80, "it was never dropped");
      await app.put({ id: 1, v: `${sent++}`.padEnd(2 ** 20) });
      await eventually(() => assert.equal(reader.texts.length, sent + 1));
    }
    assert.equal(reader.ending, undefined);
  });
}

async function joinDuringWrites(adapter) {
  await using app = await streaming({}, { adapter });
  const ITEMS = 2500, LAST = ITEMS + 1500;
  const numbered = (from, count) =>
    Array.from({ length: count }, (_, i) => ({ id: (from + i) * 997 % ITEMS, v: from + i }));
  await app.put(...numbered(0, ITEMS));
  const second = await serve(app.cwd, { admin: "off", port: 0, adapter, log() {} });
  try {
    const urls = [await app.url(), `${await originOf(second.server)}/streams/s/a`], joining = [];
    for (let from = ITEMS; from < LAST; from += 50) {
      if (from % 250 === 0) joining.push(...urls.map((url) => connect(url, from % 500 ? "sse" : "websocket")));
      await app.put(...numbered(from, 50));
    }
    for (const client of await Promise.all(joining)) {
      const values = Object.values(client.messages()[0].items), next = Math.max(...values) + 1;
      assert.deepEqual([values.length, Math.min(...values)], [ITEMS, next - ITEMS]);
      const changes = (await client.got(1 + LAST - next)).slice(1);
      assert.deepEqual(changes.map(({ value }) => value), numbered(next, LAST - next).map(({ v }) => v));
      client.close();
    }
  } finally {
    await second.stop();
  }
}

Deno.test("clients that join during writes miss and repeat nothing, also on a second server", () => joinDuringWrites());

natsTest("and so on a cluster", async () => {
  await using nats = await startNats();
  await joinDuringWrites(nats.url);
});

Deno.test("old changes are let go, and a server that has missed one drops its clients", async () => {
  await using app = await streaming();
  const { store } = app.server.services, journal = journalOf("s");
  using client = await connect(app.url());
  for (const [to, seconds] of [100, 101, 111, 112, 122].entries()) {
    await transact(
      store,
      undefined,
      (transaction) => writeItems(transaction, store, "s", [{ scope: "s/a", key: "1", to }], seconds * 1000),
    );
    await client.got(to + 2);
  }
  assert.deepEqual(await store.bounds(journal), { start: 2, end: 5 });
  await store.commit({
    appends: [{ log: journal, entries: [new Uint8Array(1)] }],
    trims: [{ log: journal, before: 6 }],
  });
  await eventually(() => assert.equal(client.ending, 1013));
  using next = await connect(app.url());
  assert.deepEqual(next.messages()[0].items, { 1: 4 });
});

Deno.test("the clients of a server that was killed leave at its next start", async () => {
  const triggers = "{ id: in, type: 'stream:join' }, { id: out, type: 'stream:leave' }";
  using folder = scratch({
    "flow.yaml": flow("public: true, port: 0").replace("type: http", "type: manual"),
    "peers.yaml": watcher(triggers, "{ type: map, project: [event] }, "),
  });
  await using first = await spawnServer(folder);
  using _client = await connect(`${await originOf({ status: () => first.request("GET", "status") })}/streams/s/a`);
  await holds(folder, "out.jsonl", [{ event: "join" }]);
  await first.kill();
  await using _second = await spawnServer(folder);
  await holds(folder, "out.jsonl", [{ event: "join" }, { event: "leave" }]);
});

Deno.test("a stream is closed until it is opened, and a token shows in no record or log", async () => {
  const token = "s3cret+/token=",
    peers = watcher(
      "{ type: 'stream:join', stream: s }",
      "{ type: map, expr: { query: meta('query'), path: meta('path'), headers: meta('headers') } }, ",
    );
  await using app = await streaming({ "flow.yaml": flow(""), "peers.yaml": peers });
  const get = (path, headers) => app.call(`/streams/s/${path}`, { method: "GET", headers });
  assertRefused(await get("a"), 404, /give its sink `auth` or `public: true`/);
  Deno.writeTextFileSync(app.path("flow.yaml"), flow(`auth: { bearer: "${token}" }`));
  await eventually(async () => assertRefused(await get("a"), 401, /Authorization/));
  for (const wrong of ["", "no", "%0A%E2%82%AC"]) assert.equal((await get(`a?token=${wrong}`)).status, 401);
  using _socket = await connect(app.url(`a?name=ann&token=${token}`));
  using _events = await connect(app.url(`a?token=${encodeURIComponent(token)}`), "sse");
  const response = await fetch(await app.url(), { headers: { authorization: `Bearer ${token}` } });
  assert.equal(response.headers.get("content-type"), "text/event-stream");
  await response.body.cancel();
  await eventually(() =>
    assert.deepEqual(recordsOf(app, "out.jsonl").map(({ query }) => query), [{ name: "ann", token: "***" }, {
      token: "***",
    }, {}])
  );
  assert.doesNotMatch(app.read("out.jsonl") + JSON.stringify([app.logs, await app.triggers()]), /s3cret/);
});

Deno.test("clients past the limit are refused until one leaves, as are those of too large a group", async () => {
  await using app = await streaming({ "flow.yaml": flow("public: true, max_clients: 1") });
  const first = await connect(app.url(), "sse"), get = (group) => app.call(`/streams/s/${group}`, { method: "GET" });
  assertRefused(await get("b"), 503, /`max_clients` of 1/);
  first.close();
  await app.put({ id: 1, g: "b", v: "".padEnd(9 * 2 ** 20) });
  await eventually(async () => assertRefused(await get("b"), 507, /over 8 MiB/));
});

Deno.test("a reload keeps clients unless it changes who may read, and a stop closes them", async () => {
  await using app = await streaming();
  using client = await connect(app.url());
  const { plan } = app.server.flow("flow");
  Deno.writeTextFileSync(app.path("flow.yaml"), flow("public: true", "v + 1"));
  await eventually(() => assert.notEqual(app.server.flow("flow").plan, plan));
  await app.put({ id: 1, v: 1 });
  assert.equal((await client.got(2))[1].value, 2);
  Deno.writeTextFileSync(app.path("flow.yaml"), flow("auth: { bearer: sesame }"));
  await eventually(() => assert.equal(client.ending, 1001));
  using next = await connect(app.url("a?token=sesame"), "sse");
  await app.restart();
  await eventually(() => assert.equal(next.ending, "ended"));
  using last = await connect(app.url("a?token=sesame"));
  assert.deepEqual(last.messages()[0].items, { 1: 2 });
  await app.server.controlPlane.switchTrigger("flow", "put", "disabled");
  await eventually(() => assert.equal(last.ending, 1001));
});

Deno.test("each join has its leave, also for a client that a stop cut off", async () => {
  const triggers = "{ id: in, type: 'stream:join', group: a }, { id: out, type: 'stream:leave', group: a }";
  await using app = await streaming({ "peers.yaml": watcher(triggers) });
  const seen = (count) =>
    eventually(() => (assert.equal(recordsOf(app, "out.jsonl").length, count), recordsOf(app, "out.jsonl")));
  using _other = await connect(app.url("b"));
  (await connect(app.url(), "sse")).close();
  await seen(2);
  using _client = await connect(app.url());
  await app.restart();
  const [a, , b] = await seen(4);
  assert.deepEqual(a, { event: "join", stream: "s", group: "a", peer: a.peer, transport: "sse" });
  assert.deepEqual(await seen(4), [a, { ...a, event: "leave" }, b, { ...b, event: "leave" }]);
});

Deno.test("the stream trigger gets the changes that it asks for", async () => {
  await using app = await streaming({ "watch.yaml": watcher("{ type: stream, stream: s, group: a, item: 1 }") });
  await app.put({ id: 1, v: { n: 1 } }, { id: 2, v: 1 }, { id: 1, g: "b", v: 1 }, { id: 1, v: { n: 1 } });
  await app.put({ id: 1 });
  await app.wrote(
    '{"event":"created","stream":"s","group":"a","item":"1","old":null,"new":{"n":1},"changed":["n"]}',
    '{"event":"deleted","stream":"s","group":"a","item":"1","old":{"n":1},"new":null,"changed":["n"]}',
  );
});

Deno.test("access that is unclear is refused", async () => {
  const sink = (more) => `{ type: stream, item: x, ${more} }`;
  await assertFailsCheck(
    "type: manual",
    /either `auth` or `public/,
    sink("stream: s, public: true, auth: { bearer: t }"),
  );
  await assertFailsCheck("type: manual", /part of a URL/, sink("stream: a/b"));
  await using app = await streaming({
    "other.yaml": `triggers: [{ type: manual }]\nsteps: [${sink("stream: s, auth: { bearer: sesame }")}]`,
  });
  await app.hasLogged(/flow\/put opens the stream "s" in another way/);
});
