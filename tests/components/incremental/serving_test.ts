import assert from "node:assert/strict";
import { FIXTURES } from "../../sql/support.ts";
import { eventually, serving } from "../../server/support.ts";
import { ROOT, scratch, sohara, spawnSohara } from "../../support/cli.ts";
import { oauthServer, SECRET } from "../web/oauth_server.ts";
import { keysOf, reply, server } from "../web/support.ts";
import { APPEND, at, fetching, idsIn, orders, pageOf, upTo } from "./support.ts";

const holds = (folder, ids) => eventually(() => assert.deepEqual(idsIn(folder), ids));
const triggered = (step, sink = APPEND) => ({
  "a.yaml": JSON.stringify({ triggers: [{ type: "manual" }], steps: [{ ...step, kind: "transform" }, sink] }),
});

/** Waits until the service has been asked from its first page twice more. */
async function twoMoreSyncs({ requests }) {
  const count = () => requests.filter(({ path, query }) => path !== "/token" && !query.cursor).length;
  const before = count();
  await eventually(() => assert.ok(count() >= before + 2));
}

Deno.test("the example sync survives an expiring token, a 429 and a kill, with each order once", async () => {
  const rows = orders(...upTo(9)), stalled = Promise.withResolvers();
  // By cursor: what happens the first time that it is asked for.
  const troubles = new Map([
    ["2", (state) => void (state.valid = null)],
    ["4", () => reply("slow down", 429, { "retry-after": "1" })],
    ["8", () => (stalled.resolve(), new Promise(() => {}))],
  ]);
  await using api = oauthServer(({ query }, state) => {
    const trouble = troubles.get(query.cursor);
    troubles.delete(query.cursor);
    return trouble?.(state) ?? pageOf(rows, query);
  });
  const flow = Deno.readTextFileSync(`${ROOT}/flows/sync.yaml`).replace("0 3 * * *", "* * * * * *");
  using folder = scratch({ "sync.yaml": flow });
  const serve = () => {
    const env = { CLIENT_ID: "shop", CLIENT_SECRET: SECRET };
    const child = spawnSohara(["serve", "sync.yaml", "--admin", "off", "--var", `api=${api.url}`], { ...folder, env });
    const ended = Promise.all([child.output(), child.stdin.close()]);
    return { [Symbol.asyncDispose]: () => (child.kill("SIGKILL"), ended) };
  };
  const out = { read: () => folder.read("out/orders.jsonl") };
  {
    await using _ = serve();
    await stalled.promise;
    assert.equal(api.asked().length, 2);
    assert.deepEqual(idsIn(out).slice(0, 4), upTo(4));
  }
  {
    await using _ = serve();
    await holds(out, upTo(9));
    rows.push({ id: 10, updated_at: at(9) }, ...orders(11));
    await holds(out, upTo(11));
    await twoMoreSyncs(api);
  }
  assert.deepEqual(idsIn(out), upTo(11));
  assert.equal(api.called().at(-1).query.updated_after, at(10));
  assert.equal((await sohara(["state", "sync.yaml", "bookmarks", "sync/fetch"], folder)).stdout, `"${at(11)}"\n`);

  const env = { CLIENT_ID: "shop", CLIENT_SECRET: SECRET };
  rows.push(...orders(12));
  const dry = await sohara(["run", "sync.yaml", "--var", `api=${api.url}`], { ...folder, env, stdin: "{}" });
  assert.match(dry.stderr, /wrote 12/);
  assert.equal((await sohara(["state", "sync.yaml", "bookmarks", "sync/fetch"], folder)).stdout, `"${at(11)}"\n`);
});

Deno.test("a sync goes on at the page that an outage stopped, and its calls have keys of their own", async () => {
  await using api = server(({ query }, count) => count % 2 ? pageOf(orders(...upTo(5)), query) : reply("", 429));
  await using receiver = server();
  await using served = await serving(triggered(fetching(api.url), { kind: "sink", http: receiver.url }));
  await served.submit("a", [{}]);
  await eventually(() => assert.deepEqual(receiver.requests.map(({ body }) => JSON.parse(body).id), upTo(5)));
  assert.deepEqual(api.requests.map(({ query }) => query.cursor), [undefined, "2", "2", "4", "4"]);
  assert.equal(new Set(keysOf(receiver)).size, 5);
});

Deno.test("the pages before a dead letter are kept, and the next sync gives the rest", async () => {
  let isBroken = true;
  await using api = server(({ query }) =>
    isBroken && query.cursor === "4" ? reply("", 400) : pageOf(orders(...upTo(5)), query)
  );
  await using served = await serving(triggered(fetching(api.url)));
  await served.send("a", [{}]);
  await served.hasLogged(/is a dead letter/);
  assert.deepEqual(idsIn(served), upTo(4));
  await served.restart(() => isBroken = false);
  await served.send("a", [{}, {}]);
  assert.deepEqual(idsIn(served), upTo(5));
});

Deno.test("a server makes a backfill once, and a reset outlasts a restart", async () => {
  await using api = server(({ query }) => pageOf(orders(1, 2, 3), query));
  await using served = await serving(triggered(fetching(api.url)));
  const syncAfter = async (whileStopped) => {
    const before = idsIn(served).length;
    await served.restart(whileStopped);
    await served.send("a", [{}]);
    return idsIn(served).slice(before);
  };
  assert.deepEqual(await syncAfter(), [1, 2, 3]);
  assert.deepEqual(await syncAfter(() => sohara(["state", ".", "bookmarks", "a/fetch", "--delete"], served)), [
    1,
    2,
    3,
  ]);
  const backfilling = triggered(fetching(api.url, { backfill: at(2) }))["a.yaml"];
  assert.deepEqual(await syncAfter(() => served.write("a.yaml", backfilling)), [2, 3]);
  assert.deepEqual(await syncAfter(), []);
});

Deno.test("polls give each row once, through failed pages and a restart", async () => {
  const rows = orders(1, 2, 3);
  let isBroken = true;
  await using api = server(({ query }) => isBroken && query.cursor ? reply("", 400) : pageOf(rows, query));
  const steps = [{ ...fetching(api.url), kind: "source", poll_interval: "20ms" }, APPEND];
  await using served = await serving({ "a.yaml": JSON.stringify({ steps }) });
  await twoMoreSyncs(api);
  await served.restart();
  await twoMoreSyncs(api);
  assert.deepEqual(idsIn(served), [1, 2]);
  isBroken = false;
  rows.push({ id: 4, updated_at: at(3) });
  await holds(served, upTo(4));
  await twoMoreSyncs(api);
  assert.deepEqual(idsIn(served), upTo(4));
});

Deno.test("a table is polled, or synced by a trigger", async () => {
  using folder = scratch();
  const { address, sql } = FIXTURES.SQLite.create(folder);
  sql("create table t (id integer); insert into t values (1), (2)");
  const step = { id: "fetch", type: "db", ...address, query: "select * from t", incremental: { field: "id" } };
  const polling = (step) => ({
    "a.yaml": JSON.stringify({ steps: [{ ...step, kind: "source", poll_interval: "20ms" }, APPEND] }),
  });
  await using polled = await serving(polling(step));
  await using fired = await serving(triggered(step));
  for (const count of [2, 3]) {
    await holds(polled, upTo(count));
    await fired.send("a", [{}]);
    assert.deepEqual(idsIn(fired), upTo(count));
    if (count === 2) await polled.restart(() => sql("insert into t values (3)"));
  }
  await using whole = await serving(polling({ ...step, incremental: undefined }));
  await eventually(() => assert.deepEqual(idsIn(whole).slice(0, 6), [1, 2, 3, 1, 2, 3]));
});
