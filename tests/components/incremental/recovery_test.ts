// A row that a sync has given is never read again, so nothing behind it may lose it or put it out of order.

import assert from "node:assert/strict";
import { eventually, holds, recordsOf, serving } from "../../server/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { reply, server } from "../web/support.ts";
import { APPEND, at, fetching, idsIn, orders, pageOf, runs, upTo } from "./support.ts";

const SORT = { sort: "updated_at" };
const flowOf = (url, steps, fetch) =>
  JSON.stringify({
    triggers: [{ type: "manual" }],
    steps: [{ ...fetching(url), kind: "transform", ...fetch }, ...steps, APPEND],
  });
const retryAll = (served) => served.server.flow("a").service.resolveDeadLetters({ all: true }, "retry");
const holdsAtGate = (served, count) =>
  eventually(async () =>
    assert.deepEqual([...(await served.server.flow("a").storedRecords.sizes("incomplete")).values()], [count])
  );

Deno.test("a dead letter of a run's sync is retried through a sort", async () => {
  await using api = server(({ query }) => pageOf(orders(1, 2, 3), query));
  const flow = (assert) =>
    JSON.stringify({
      steps: [{ ...fetching(api.url), kind: "source" }, { assert, on_error: "continue" }, SORT, APPEND],
    });
  using folder = scratch({ "a.yaml": flow("id != 2") });
  await sohara(["run", "a.yaml"], folder);
  Deno.writeTextFileSync(`${folder.cwd}/a.yaml`, flow("id > 0"));
  await sohara(["dead-letters", "a.yaml", "retry", "--all"], folder);
  assert.deepEqual(idsIn(folder), [1, 3, 2]);
});

Deno.test("a dead letter of a served sync is retried through a sort", async () => {
  await using api = server(({ query }) => pageOf(orders(1, 2, 3), query));
  const flow = (assert) => flowOf(api.url, [{ assert, on_error: "continue" }, SORT]);
  await using served = await serving({ "a.yaml": flow("id != 2") });
  await served.send("a", [{}]);
  await served.restart(() => Deno.writeTextFileSync(`${served.cwd}/a.yaml`, flow("id > 0")));
  await retryAll(served);
  await holds(served, "out.jsonl", orders(1, 3, 2));
});

Deno.test("the rows before a page that fails for good go on as a sync of their own", async () => {
  const rows = orders(...upTo(4)), changed = { id: 1, updated_at: at(9) };
  let isBroken = true;
  await using api = server(({ query }) => isBroken && query.cursor ? reply("", 400) : pageOf(rows, query));
  await using served = await serving({ "a.yaml": flowOf(api.url, [SORT]) });
  await served.send("a", [{}]);
  assert.deepEqual(idsIn(served), [1, 2]);
  [isBroken, rows[0]] = [false, changed];
  await served.send("a", [{}]);
  await retryAll(served);
  assert.deepEqual(recordsOf(served, "out.jsonl"), [...orders(...upTo(4)), changed]);
});

Deno.test("the rows of a sync that waits for a retry go on before those of the next", async () => {
  const rows = orders(...upTo(4)), changed = { id: 1, updated_at: at(9) };
  let isBroken = true;
  await using api = server(({ query }) => isBroken && query.cursor ? reply("", 500) : pageOf(rows, query));
  await using served = await serving({ "a.yaml": flowOf(api.url, [SORT], { retry: { max: 1, backoff: "1h" } }) });
  await served.submit("a", [{}]);
  await holdsAtGate(served, 2);
  [isBroken, rows[0]] = [false, changed];
  await served.submit("a", [{}]);
  await holds(served, "out.jsonl", [...orders(...upTo(4)), changed]);
});

Deno.test("a sync waits behind one that a dead letter holds up, also through a restart", async () => {
  const rows = orders(1, 2, 3), changed = [8, 9].map((second) => ({ id: 1, updated_at: at(second) }));
  await using api = server(({ query }) => pageOf(rows, query));
  const flow = (assert) => flowOf(api.url, [{ assert }, SORT, { limit: 10 }]);
  await using served = await serving({ "a.yaml": flow("id != 2") });
  await served.submit("a", [{}]);
  await holdsAtGate(served, 2);
  for (const [index, row] of changed.entries()) {
    rows[0] = row;
    await served.submit("a", [{}]);
    await holdsAtGate(served, 3 + index);
    await served.restart(() => Deno.writeTextFileSync(`${served.cwd}/a.yaml`, flow("id > 0")));
  }
  await served.hasLogged(/wait behind those of an earlier sync/);
  await retryAll(served);
  await holds(served, "out.jsonl", [...orders(1, 2, 3), ...changed]);
});

Deno.test("a run replaces no file behind a sync unless it is told to, and adds to its rejects", async () => {
  await using api = server(({ query }) => pageOf(orders(1, 2), query));
  await using place = await runs();
  const sync = (...steps) => place.run([{ ...fetching(api.url), kind: "source" }, ...steps]);
  for (const file of ["new.jsonl", "${id}.csv", "new.parquet"]) {
    await assert.rejects(sync({ kind: "sink", file }), /each run would replace this file/);
  }
  const steps = [{ assert: "id != 2", errors_to: "bad" }, { id: "bad", kind: "sink", file: "bad.jsonl" }];
  for (const written of [1, 0]) {
    await sync(...steps, { kind: "sink", file: "new.jsonl", append: false });
    assert.deepEqual([recordsOf(place, "new.jsonl").length, recordsOf(place, "bad.jsonl").length], [written, 1]);
  }
});

Deno.test("a bookmark is refused if the environment asks for other rows, but not if a credential is renewed", async () => {
  await using api = server(({ query }) => pageOf(orders(1), query));
  await using place = await runs();
  const step = {
    ...fetching(api.url),
    kind: "source",
    url: `${api.url}/orders?shop=\${env:SHOP}&key=\${env:K}&v=\${env:API_TOKEN}`,
    headers: { "X-Region": "${env:REGION}", "Authorization": "Bearer ${env:T}" },
  };
  const env = { SHOP: "a", REGION: "north", K: "k1", API_TOKEN: "v1", T: "t1" };
  const sync = (changed) => place.run([step], { env: { ...env, ...changed } });
  await sync();
  assert.equal((await sync({ K: "k2", API_TOKEN: "v2", T: "t2" })).status, "succeeded");
  assert.match((await sync({ SHOP: "b" })).message, /the environment variable SHOP has changed/);
  assert.match((await sync({ REGION: "south" })).message, /the environment variable REGION has changed/);
});

Deno.test("a row that changes back within its time is given again", async () => {
  for (const paginate of [undefined, { cursor: "next_cursor" }]) {
    let v;
    await using api = server(({ query }) =>
      pageOf([{ id: 1, updated_at: at(1), v }, { id: 2, updated_at: at(1) }], query)
    );
    await using place = await runs();
    for (v of "abbaa") await place.run([{ ...fetching(api.url), kind: "source", paginate }]);
    assert.deepEqual(recordsOf(place, "out.jsonl").map(({ id, v }) => v ?? id), ["a", 2, "b", "a"]);
  }
});

Deno.test("the checker refuses a bookmark that can't reach the service", async () => {
  await using place = await runs();
  const source = { ...fetching("https://example.com", { param: "cursor" }), kind: "source" };
  await assert.rejects(place.run([source]), /"cursor" can't get both the bookmark and the page/);
  const plain = { kind: "source", http: 'https://example.com/?since=${meta("bookmark")}' };
  await assert.rejects(place.run([plain]), /without `incremental`, meta\("bookmark"\) is always null/);
});

Deno.test("a handler can tell a dry run", async () => {
  const flow = { triggers: [{ type: "manual" }], steps: [{ type: "noop" }], on_success: [{ log: "dry: ${dry_run}" }] };
  using folder = scratch({ "a.yaml": JSON.stringify(flow) });
  assert.match((await sohara(["run", "a.yaml"], { ...folder, stdin: "{}" })).stderr, /dry: true/);
});

Deno.test("a sync keeps its place when its dead letter fails again at the step where it waits", async () => {
  const rows = orders(1, 2, 3), changed = { id: 1, updated_at: at(9) };
  await using api = server(({ query }) => pageOf(rows, query));
  await using served = await serving({ "a.yaml": flowOf(api.url, [{ sort: "id == 2 ? updated_at * 2 : id" }]) });
  await served.submit("a", [{}]);
  await holdsAtGate(served, 2);
  rows[0] = changed;
  await served.submit("a", [{}]);
  await holdsAtGate(served, 3);
  await retryAll(served);
  // The retry is answered once the record waits with the others, and fails only after that.
  await eventually(async () => assert.equal((await served.server.flow("a").service.listDeadLetters()).items.length, 1));
  await served.server.flow("a").service.resolveDeadLetters({ all: true }, "drop");
  await holds(served, "out.jsonl", [...orders(1, 3), changed]);
});

Deno.test("a sync waits only behind those with its key", async () => {
  const rows = { a: orders(1, 2), b: orders(3) };
  await using api = server(({ query }) => pageOf(rows[query.shop], query));
  const fetch = { ...fetching(api.url, { key: "${shop}" }), url: `${api.url}/?shop=\${shop}` };
  await using served = await serving({ "a.yaml": flowOf(api.url, [{ assert: "id != 2" }, SORT], fetch) });
  await served.submit("a", [{ shop: "a" }]);
  await holdsAtGate(served, 1);
  await served.restart();
  rows.a.push(...orders(4));
  for (const shop of "ab") await served.submit("a", [{ shop }]);
  await holds(served, "out.jsonl", orders(3));
  await served.server.flow("a").service.resolveDeadLetters({ all: true }, "drop");
  await holds(served, "out.jsonl", orders(3, 1, 4));
});
