import assert from "node:assert/strict";
import { Bookmarks } from "../../../src/components/incremental/bookmarks.ts";
import { applyWrites } from "../../../src/messaging/shared_state.ts";
import { transact } from "../../../src/store/transaction.ts";
import { eventually } from "../../server/support.ts";
import { reply, server } from "../web/support.ts";
import { at, fetching, idsIn, orders, pageOf, runs, upTo } from "./support.ts";

const setBookmark = ({ store }, to) =>
  transact(store, undefined, (each) => applyWrites(each, store, [{ scope: "bookmarks", key: "flow/fetch", to }], 0));

const FORMS = {
  source: (step) => [{ ...step, kind: "source" }],
  transform: (step) => [{ type: "inline", records: [{}] }, { ...step, kind: "transform" }],
};

for (const [form, stepsOf] of Object.entries(FORMS)) {
  const test = (name, fn) =>
    Deno.test(`a ${form} ${name}`, async () => {
      const service = { rows: orders(1, 2, 3, 4, 5), instead: (_query) => undefined };
      await using api = server(async ({ query }) => await service.instead(query) ?? pageOf(service.rows, query));
      await using place = await runs();
      const sync = ({ incremental, step, behind = [], ...options } = {}) =>
        place.run([...stepsOf({ ...fetching(api.url, incremental), ...step }), ...behind], options);
      await fn({ service, api, place, sync });
    });

  test("gives each row once, also a later one at the last value", async ({ service, api, place, sync }) => {
    assert.deepEqual((await sync()).added, upTo(5));
    assert.equal(await place.bookmark(), at(5));
    assert.deepEqual((await sync()).added, []);
    assert.equal(api.requests.at(-1).query.updated_after, at(4));
    service.rows.push({ id: 6, updated_at: at(5) });
    service.rows[0] = { id: 1, updated_at: at(7) };
    assert.deepEqual((await sync()).added, [6, 1]);
    service.rows = [];
    assert.deepEqual((await sync()).added, []);
    assert.equal(await place.bookmark(), at(7));
  });

  test("keeps its bookmark through a run that fails or is cut short", async ({ service, place, sync }) => {
    service.instead = ({ cursor }) => cursor === "4" ? reply("", 500) : undefined;
    assert.equal((await sync()).status, "failed");
    service.instead = () => undefined;
    assert.equal((await sync({ behind: [{ assert: "id < 5" }] })).status, "failed");
    for (const cut of [{ behind: [{ limit: 3 }] }, { behind: [{ limit: 5 }] }, form === "source" && { limit: 3 }]) {
      if (cut) assert.match((await sync(cut)).logs.join(), /stopped reading early/);
    }
    assert.equal(await place.bookmark(), undefined);
    assert.deepEqual((await sync({ behind: [{ limit: 6 }] })).added, upTo(5));
    assert.equal(await place.bookmark(), at(5));
  });

  test("that ends after its files have appeared is completed by the next run", async ({ service, place, sync }) => {
    const { acknowledge } = Bookmarks.prototype;
    const stopping = (options) => {
      Bookmarks.prototype.acknowledge = () => Promise.reject(new Error("killed"));
      return sync(options).finally(() => Bookmarks.prototype.acknowledge = acknowledge);
    };
    const first = await stopping();
    assert.deepEqual([first.status, first.added, await place.bookmark()], ["failed", upTo(5), undefined]);
    service.rows.push(...orders(6));
    assert.deepEqual([(await sync()).added, await place.bookmark()], [[6], at(6)]);

    const replacing = { behind: [{ kind: "sink", file: "new.jsonl", append: false }] };
    service.rows.push(...orders(7));
    await stopping(replacing);
    await sync(replacing);
    assert.deepEqual([JSON.parse(place.read("new.jsonl")).id, await place.bookmark()], [7, at(7)]);
  });

  test("refuses a second run at the same time", async ({ service, api, sync }) => {
    const { promise, resolve } = Promise.withResolvers();
    service.instead = () => promise;
    const first = sync();
    await eventually(() => assert.equal(api.requests.length, 1));
    assert.match((await sync()).message, /is in use by a run .*wait for that to end$/);
    resolve();
    assert.deepEqual((await first).added, upTo(5));
  });

  test("begins at `start`, and makes a backfill without moving back or on", async ({ service, place, sync }) => {
    const incremental = { start: at(3), backfill: "${since}" }, flow = { vars: { since: null } };
    const from = async (since) => (await sync({ incremental, flow, vars: since && new Map([["since", since]]) })).added;
    assert.deepEqual(await from(), [3, 4, 5]);
    assert.deepEqual(await from(at(2)), [2, 3, 4, 5]);
    assert.deepEqual(await from(at(2)), [2, 3, 4, 5]);
    assert.deepEqual(await from(), []);
    service.rows.push(...orders(6, 9));
    assert.deepEqual(await from(at(8)), [6, 9]);
    service.rows = orders(1);
    assert.deepEqual(await from(at(1)), [1]);
    assert.equal(await place.bookmark(), at(9));
  });

  if (form === "transform") {
    test("remembers the pages before one that fails, if the run goes on", async ({ service, place, sync }) => {
      service.instead = ({ cursor }) => cursor === "4" ? reply("", 500) : undefined;
      assert.deepEqual((await sync({ step: { on_error: "continue" } })).added, upTo(4));
      assert.equal(await place.bookmark(), null);
      service.instead = () => undefined;
      assert.deepEqual((await sync()).added, [5]);
    });
    continue;
  }

  test("that is resumed gives each row once, though the pages have changed", async ({ service, place, sync }) => {
    const options = { flow: { checkpoint: { every: 3 } }, resume: true };
    service.instead = ({ cursor }) => cursor === "4" ? reply("", 500) : undefined;
    assert.equal((await sync(options)).status, "failed");
    service.instead = () => undefined;
    service.rows = orders(3, 4, 5, 6);
    await sync(options);
    assert.deepEqual(idsIn(place), upTo(6));
    service.rows.push(...orders(7));
    assert.deepEqual((await sync(options)).added, [7]);
  });

  test("follows a bookmark that is set or deleted", async ({ place, sync }) => {
    await sync();
    await setBookmark(place, at(4));
    assert.deepEqual((await sync()).added, [4, 5]);
    await setBookmark(place, undefined);
    assert.deepEqual((await sync()).added, upTo(5));
  });

  test("keeps its bookmark through an edit, and refuses it for other rows", async ({ api, place, sync }) => {
    const shop = (name, url = "/orders?shop=${shop}", incremental = {}) =>
      sync({ step: { url: api.url + url }, incremental, flow: { vars: { shop: name } } });
    await shop("north");
    const edited = await shop("north", "/orders?shop=${shop}&size=5");
    assert.deepEqual([edited.status, edited.added], ["succeeded", []]);
    assert.match((await shop("south")).message, /the var "shop" was north, and is now south/);
    assert.match((await shop("north", undefined, { field: "id" })).message, /the field was updated_at, and is now id/);
    assert.match((await shop("north", "/v2")).message, /is now .*\/v2\..*bookmarks flow\/fetch --set '"2026-03-01T/);
    await setBookmark(place, at(5));
    const moved = await shop("north", "/v2");
    assert.deepEqual([moved.status, moved.added], ["succeeded", []]);
    assert.deepEqual((await shop("south", undefined, { key: "${shop}" })).added, upTo(5));
  });
}

Deno.test("records that ask for different rows need a key, and then have a bookmark each", async () => {
  const rows = { a: orders(5), b: orders(1, 2) };
  await using api = server(({ query }) => pageOf(rows[query.shop], query));
  await using place = await runs();
  const sync = (key) =>
    place.run([
      { type: "inline", records: [{ shop: "a" }, { shop: "b" }, { shop: "a" }] },
      { ...fetching(api.url, key && { key }), url: `${api.url}/?shop=\${shop}`, kind: "transform" },
    ]);
  await assert.rejects(sync(), /`incremental` needs a `key`/);
  assert.deepEqual((await sync("${shop}")).added, [5, 1, 2]);
  rows.b.push(...orders(3));
  assert.deepEqual((await sync("${shop}")).added, [3]);
  assert.equal(await place.bookmark("flow/fetch/b"), at(3));
});

Deno.test("the bookmark gets into a body, a URL or a header, just below its value and in its spelling", async () => {
  const asked = [
    ["2026-03-01T00:00:00.250+02:00", "2026-02-28T23:59:59.250+02:00"],
    ["2026-03-01 10:00:00", "2026-03-01 09:59:59"],
    ["2026-03-01", "2026-02-28"],
    ["Sun, 01 Mar 2026 10:00:00 GMT", "Sun, 01 Mar 2026 10:00:00 GMT"],
    [100, 99],
    [0, 0],
    ["9007199254740995", "9007199254740994"],
    ["1700000000.000100", "1699999999.000100"],
    ["00100", "00099"],
    ["01JNB7", "01JNB7"],
  ];
  for (const [value, sent] of asked) {
    await using api = server(() => [{ id: 1, at: { value } }]);
    await using place = await runs();
    const step = {
      kind: "source",
      http: `${api.url}/?from=\${meta("bookmark") ?? "ever"}`,
      body: { filter: { after: 'meta("bookmark")' } },
      incremental: { field: "at.value", param: "since", in: "body" },
    };
    assert.deepEqual([(await place.run([step])).added, (await place.run([step])).added], [[1], []]);
    assert.deepEqual(api.requests.map(({ query, body }) => [query.from, JSON.parse(body)]), [
      ["ever", { filter: { after: null } }],
      [String(sent), { filter: { after: sent }, since: sent }],
    ]);
  }
});

Deno.test("rows without a time, or with one far ahead, come once and hide no others", async () => {
  const rows = [{ id: 1, at: null }, { id: 2, at: "2999-01-01" }, { id: 3, at: at(3) }];
  await using api = server(() => rows);
  await using place = await runs();
  const sync = async (id) =>
    (await place.run([{ kind: "source", http: api.url, incremental: { field: "at", id } }])).added;
  assert.deepEqual(await sync(), [1, 2, 3]);
  rows.push({ id: 4, at: at(4) }, { id: 5, at: "" }, { id: 6 });
  assert.deepEqual([await sync(), await sync()], [[4, 5, 6], []]);
});

Deno.test("with `id`, a field that differs at each read repeats no row", async () => {
  await using api = server((_, count) => [{ id: 1, at: at(1), link: `signed-${count}` }]);
  await using place = await runs();
  const sync = () => place.run([{ kind: "source", http: api.url, incremental: { field: "at", id: "id" } }]);
  assert.deepEqual([(await sync()).added, (await sync()).added], [[1], []]);
});

Deno.test("a sync that could not be right is refused", async () => {
  await using api = server(() => [{ updated_at: at(1), mixed: 1, list: [] }, { updated_at: at(2), mixed: at(2) }]);
  await using place = await runs();
  const source = (incremental) => ({ id: "fetch", kind: "source", http: api.url, incremental });
  const failures = [
    [{ field: "updatedat" }, /needs the field "updatedat".*Did you mean "updated_at"/],
    [{ field: "mixed" }, /which is a time, with 1, which is a number/],
    [{ field: "list" }, /needs a time, a number or text, not \[\]/],
    [{ field: "updated_at", start: 5 }, /which is a time, with 5/],
    [{ field: "updated_at", lookback: 5 }, /`lookback` must be a duration/],
  ];
  for (const [incremental, message] of failures) {
    assert.match((await place.run([source(incremental)])).message, message);
  }
  const joined = [source({ field: "updated_at" }), { type: "inline", records: [{}] }, {
    join: { with: "fetch", on: "mixed" },
  }];
  assert.match((await place.run(joined)).message, /a lookup table must be whole/);
  const transform = (more) => FORMS.transform({ ...source({ field: "id" }), ...more });
  await assert.rejects(place.run(transform({ as: "reply" })), /leave out `as`/);
  await assert.rejects(place.run(transform({ cache: true })), /leave out `cache`/);
  await assert.rejects(place.run([source({ field: "id", param: "a", in: "body" })]), /set `method: POST`/);
});
