import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { numbered, reply, run, server, sleep, texts } from "./support.ts";

const call = (url, more = {}) => ({ id: "call", kind: "transform", type: "http", url, ...more });
const typed = (body, type) => reply(body, 200, { "content-type": type });

Deno.test("replies keep their values, in every format and charset", async () => {
  const cases = [
    [typed('\ufeff{"id":8202522731445525542,"2":1.10}', "application/json"), '{"id":8202522731445525542,"2":1.10}'],
    [typed('{"a":1}\n{"a":2}\n', "application/x-ndjson"), '[{"a":1},{"a":2}]'],
    [typed('{"a":1}\n{"a":2}\n', "application/json"), '[{"a":1},{"a":2}]'],
    [typed("zip;n\n007;1.10\n", "text/csv"), '[{"zip":"007","n":1.10}]'],
    [typed(Uint8Array.of(0x61, 10, 0xe9), "text/csv; charset=ISO-8859-1"), '[{"a":"é"}]'],
    [typed(gzipSync('{"a":1}'), "application/gzip"), '{"a":1}'],
    [typed("[ok] done", "text/plain"), '"[ok] done"'],
    [reply(null, 204), "null"],
    [reply("gone", 404), "null"],
  ];
  await using api = server((_, count) => cases[count - 1][0]);
  const { out } = await run([call(api.url, { as: "r", allow_status: 404 })], cases.map(() => ({})));
  assert.deepEqual(out, cases.map(([, value]) => `{"r":${value}}`));
});

Deno.test("a reply that can't be read fails its record alone", async () => {
  const replies = [
    typed("<html>", "application/json"),
    typed(Uint8Array.of(0xe9), "text/plain"),
    typed(gzipSync(" ".repeat(1e6)), "application/gzip"),
    reply(gzipSync(" ".repeat(1e6)), 200, { "content-encoding": "gzip" }),
    { ok: true },
  ];
  await using api = server((_, count) => replies[count - 1]);
  const { out, errors } = await run([call(api.url, { max_size: "10KB", errors_to: "errors" })], numbered(5));
  assert.deepEqual(out, ['{"ok":true}']);
  [/can't be read.*It begins: <html>/, /set `encoding`/, /`max_size` of 10000/, /`max_size`/].forEach((each, i) =>
    assert.match(errors[i], each)
  );
});

Deno.test("without `as`, each item is a record with an id of its own", async () => {
  await using api = server(({ query }) => ({ data: numbered(query.n - 1) }));
  const steps = [call(`${api.url}?n=\${n}`, { items: "data" }), { type: "map", expr: { id: "meta('id')" } }];
  const { out, steps: counts } = await run(steps, numbered(3));
  assert.deepEqual(out, texts([{ n: 1, id: "in:1/0" }, { n: 1, id: "in:2/0" }, { n: 2, id: "in:2/1" }]));
  assert.equal(counts.get("call").filtered, 1);
});

Deno.test("the pages of each record stay together and in order", async () => {
  const items = (n, page) => Array.from({ length: 700 }, (_, index) => n * 10_000 + page * 1000 + index);
  await using api = server(({ query: { n, page = 1 } }) => page > 3 ? [] : items(+n, +page));
  const paged = (more) =>
    run([call(`${api.url}?n=\${n}`, { paginate: { count: "pages" }, concurrency: 3, ...more })], numbered(4));
  const all = (n) => [1, 2, 3].flatMap((page) => items(n, page));
  assert.deepEqual((await paged()).out, texts([1, 2, 3, 4].flatMap(all)));
  assert.deepEqual((await paged({ as: "all" })).out, texts([1, 2, 3, 4].map((n) => ({ n, all: all(n) }))));
});

Deno.test("concurrent calls keep the order, the limit, and their failures apart", async () => {
  let active = 0, most = 0;
  await using api = server(async ({ query: { n } }) => {
    most = Math.max(most, ++active);
    await sleep(n * 7 % 30 + 10);
    active--;
    return n % 10 === 0 ? reply("no", 400) : +n;
  });
  const step = call(`${api.url}?n=\${n}`, { concurrency: 8 });
  const { out, errors } = await run([{ ...step, errors_to: "errors" }], numbered(60));
  assert.deepEqual(out, texts(numbered(60).map(({ n }) => n).filter((n) => n % 10)));
  assert.deepEqual([errors.length, most, api.requests.length], [6, 8, 60]);

  const strict = await run([step], numbered(60));
  assert.match(strict.message, /answered 400 Bad Request: no/);
  assert.deepEqual(strict.out, texts([1, 2, 3, 4, 5, 6, 7, 8, 9]));
  assert.ok(api.requests.length < 60 + 30, "calls went on after the failure");
});

Deno.test("results leave while later calls are under way, and a limit stops the calls", async () => {
  await using api = server((_, count) => sleep(30).then(() => count));
  const { out, status } = await run([call(api.url), { type: "limit", count: 3 }], numbered(100));
  assert.deepEqual([status, out], ["succeeded", ["1", "2", "3"]]);
  assert.ok(api.requests.length < 20, `${api.requests.length} calls were made`);
});

Deno.test("the cache shares equal requests, also while they are under way, and forgets failures", async () => {
  await using api = server(async ({ query: { k } }, count) => (await sleep(20), count === 1 ? reply("", 500) : k));
  const step = call(`${api.url}?k=\${k}`, { cache: true, errors_to: "errors" });
  const records = [..."aabab"].map((k) => ({ k }));
  assert.deepEqual((await run([step], records)).out, texts([..."abab"]));
  assert.equal(api.requests.splice(1).length, 2);
  assert.equal((await run([{ ...step, concurrency: 5 }], records)).out.length, 5);
  assert.equal(api.requests.splice(1).length, 2);
  await run([{ ...step, cache: "1ms" }], [..."aba"].map((k) => ({ k })));
  assert.equal(api.requests.splice(1).length, 3);
});

Deno.test("the cache drops the least recently used reply when it is full", async () => {
  await using api = server(() => reply("x".repeat(12 * 2 ** 20)));
  await run(
    [call(`${api.url}/\${k}`, { cache: true }), { type: "filter", where: "false" }],
    [..."abacab"].map((k) => ({ k })),
  );
  assert.deepEqual(api.requests.map(({ path }) => path), ["/a", "/b", "/c", "/b"]);
});

Deno.test("a first step whose url reads a field is no source", async () => {
  await assert.rejects(
    run([{ kind: "source", type: "http", url: "https://example.com/${id}" }]),
    /no record to read "id"/,
  );
});
