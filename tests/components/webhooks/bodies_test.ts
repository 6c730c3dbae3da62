import assert from "node:assert/strict";
import zlib from "node:zlib";
import fc from "fast-check";
import { STALL_LIMIT } from "../../../src/components/webhooks/body.ts";
import { urlEncodedFields } from "../../../src/data/url_encoded.ts";
import { decodeUtf8 } from "../../../src/http/form.ts";
import { BodySemaphore } from "../../../src/components/webhooks/body_semaphore.ts";
import { eventually, holds } from "../../server/support.ts";
import { fakeClock } from "../../support/clock.ts";
import { assertRefused, hooked, OUT } from "./support.ts";

const FORM = "application/x-www-form-urlencoded", NDJSON = "application/x-ndjson";
const PACKERS = {
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: zlib.brotliCompressSync,
  zstd: zlib.zstdCompressSync,
};
const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

Deno.test("a JSON body is one record, whose values keep their spelling", async () => {
  await using app = await hooked();
  const { status, text } = await app.post('{\r\n "id": 8202522731445525542,\n "2024": 1.10, "t": "a\\nb é"\n}\n');
  assert.deepEqual([status, JSON.parse(text)], [202, { id: "flow:hook:0" }]);
  await app.post("\ufeff[1, 2]", "Application/vnd.api+JSON; charset=UTF-8");
  await app.post("null");
  await app.wrote('{"id":8202522731445525542,"2024":1.10,"t":"a\\nb é"}', "[1,2]", "null");
});

Deno.test("any JSON value arrives as it was sent, however it is laid out", async () => {
  await using app = await hooked();
  const values = fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 1, numRuns: 60 });
  for (const [index, value] of values.entries()) await app.post(JSON.stringify(value, null, index % 3));
  await holds(app, "out.jsonl", JSON.parse(JSON.stringify(values)));
});

Deno.test("JSON is recognised under the types that clients send by default", async () => {
  await using app = await hooked();
  for (const type of [FORM, "text/plain;charset=UTF-8", ""]) await app.post('{"q":"a=b"}', type);
  await app.call("/hook");
  await app.wrote(...Array(3).fill('{"q":"a=b"}'), "{}");
});

Deno.test("a form gives its fields as text", async () => {
  await using app = await hooked();
  await app.post("name=Zo%C3%AB+K&n=007&tag=a&tag=b&tag=c&eq=a=b&none&pct=5%&__proto__=x", FORM);
  const body = new FormData();
  body.append("name", "Zoë");
  body.append("scan", new File([Uint8Array.of(0, 255)], "a.bin", { type: "image/png" }));
  await app.call("/hook", { body });
  await app.wrote(
    '{"name":"Zoë K","n":"007","tag":["a","b","c"],"eq":"a=b","none":"","pct":"5%","__proto__":"x"}',
    '{"name":"Zoë","scan":{"name":"a.bin","type":"image/png","size":2,"base64":"AP8="}}',
  );
});

Deno.test("NDJSON and CSV give a record for each row", async () => {
  await using app = await hooked();
  await app.post('{"a":1.50}\r\n\r\n{"a":2}', NDJSON);
  for (const empty of ["", "a,b\n"]) assert.equal((await app.post(empty, "text/csv")).status, 202);
  await app.post('\ufeffid;zip;note\n8202522731445525542;01234;"x\ny"\n', "text/csv");
  await app.post("a\tb\n1.10\tx", "text/tab-separated-values");
  await app.wrote(
    '{"a":1.50}',
    '{"a":2}',
    '{"id":"8202522731445525542","zip":"01234","note":"x\\ny"}',
    '{"a":1.10,"b":"x"}',
  );
});

Deno.test("NDJSON values that span several lines arrive whole", async () => {
  await using app = await hooked();
  await app.post('{"a":\n9}\n{\n  "b": {\n    "c": [\n1]}\n}\n', NDJSON);
  await app.wrote('{"a":9}', '{"b":{"c":[1]}}');
});

Deno.test("a compressed body is taken whole or not at all", async () => {
  await using app = await hooked("max_body: 100KiB");
  const post = (name, ...parts) => app.post(new Blob(parts), NDJSON, { "content-encoding": name });
  for (const [name, pack] of Object.entries(PACKERS)) {
    // Every start of these digits is a valid record.
    const packed = pack("1234567890123");
    for (let end = 1; end < packed.length; end++) {
      assertRefused(await post(name, packed.subarray(0, end)), 400, /not valid/);
    }
    const { status } = await post(name, pack("1\n"), pack("2\n"));
    assert.equal(status, name === "gzip" || name === "zstd" ? 202 : 400, name);
  }
  assertRefused(await post("zstd", ...Array(2).fill(PACKERS.zstd(" ".repeat(60_000)))), 413, /once unpacked/);
  assertRefused(await post("zstd", ...Array(5000).fill(PACKERS.zstd(" "))), 413, /zstd frames/);
  await app.wrote("1", "2", "1", "2");
});

Deno.test("a body is read in the charset that its request names", async () => {
  await using app = await hooked();
  await app.post(latin1('{"a":"\xe9"}'), "application/json; charset=ISO-8859-1");
  await app.post(latin1("a\n\xe9\n"), 'text/csv; header=present; charset="windows-1252"');
  await app.post("a=%E9", `${FORM}; charset=latin1`);
  await app.post(new Uint16Array(latin1('{"a":"\xe9"}')), "application/json;charset=utf-16le");
  await app.wrote(...Array(4).fill('{"a":"é"}'));
});

Deno.test("a malformed body gets its status and the cause, and nothing is stored", async () => {
  await using app = await hooked();
  const cases = [
    ['{"a":}', "application/json", 400, /found "}" where a value should be, at byte 5/],
    ["", "application/json", 400, /invalid JSON/],
    ['{"a":1}{"a":2}', "application/json", 400, /where the end should be/],
    ['{"a":1.5d}', "application/json", 400, /invalid JSON/],
    ["[".repeat(5000), "application/json", 400, /nested deeper/],
    ["not json", FORM, 400, /If it is not JSON, label it/],
    [latin1('{"a":"\xe9"}'), "application/json", 400, /not valid utf-8; name its charset/],
    [latin1("a\n\xe9"), "text/csv", 400, /not valid utf-8/],
    ["a=%E9", FORM, 400, /not valid utf-8/],
    ['{"a":1}\n{"a"\n{"a":3}', NDJSON, 400, /^body:2: invalid JSON/],
    ["a,b\n1,2\n1,2,3\n", "text/csv", 400, /^body:3: /],
    ['a,b\n1,"2\n', "text/csv", 400, /^body:2: /],
    ["junk", "multipart/form-data; boundary=x", 400, /multipart/],
    ["a: 1", "application/yaml", 415, /"application\/yaml" can't be read; send application\/json/],
    ["{}", "application/json; charset=klingon", 415, /"klingon" is not known/],
  ];
  for (const [body, type, status, pattern] of cases) assertRefused(await app.post(body, type), status, pattern);
  assertRefused(await app.post("{}", undefined, { "content-encoding": "gzip" }), 400, /not valid gzip/);
  assertRefused(await app.post("{}", undefined, { "content-encoding": "lz4" }), 415, /not one of gzip/);
  assert.equal(await app.stored(), 0);
});

Deno.test("max_body holds for bodies that are plain, chunked or compressed", async () => {
  await using app = await hooked("max_body: 1000");
  const text = (size) => `"${"x".repeat(size - 2)}"`;
  for (const [size, status] of [[1001, 413], [1000, 202]]) {
    assert.equal((await app.post(text(size))).status, status);
    assert.equal((await app.post(new Blob([text(size)]).stream())).status, status);
    for (const [name, pack] of Object.entries(PACKERS)) {
      assert.equal((await app.post(pack(text(size)), undefined, { "content-encoding": name })).status, status, name);
    }
  }
  assertRefused(await app.post(`${"h".repeat(500)}\n${"1\n".repeat(200)}`, "text/csv"), 413, /send fewer at once/);
  await app.wrote(...Array(6).fill(text(1000)));
});

Deno.test("a body over the default limit is refused before it is sent, and one within it is taken", async () => {
  await using app = await hooked("", ["{ type: map, expr: { $: len($) } }", OUT]);
  using request = await app.begin(`content-length: ${10 * 2 ** 20 + 1}`);
  assert.equal(await request.status(), 413);
  await app.post(`"${"x".repeat(2 ** 21)}"`);
  await app.wrote(String(2 ** 21));
});

Deno.test("a request that stalls gets 408 and holds up no other, and one that breaks off stores nothing", async () => {
  const clock = fakeClock("2026-01-01");
  await using app = await hooked("", undefined, { clock });
  using plain = await app.begin("content-length: 10", "1");
  using chunked = await app.begin("transfer-encoding: chunked", "1\r\n2\r\n");
  for (const head of ["content-length: 10", "content-length: 100000", "transfer-encoding: chunked"]) {
    using broken = await app.begin(head, "1\r\n3\r\n");
    await broken.hangUp();
    assert.notEqual(await broken.status(), 202);
  }
  assert.equal((await app.post("4")).status, 202);
  let statuses;
  Promise.all([plain.status(), chunked.status()]).then((both) => statuses = both);
  await eventually(() => {
    clock.set(clock.now() + STALL_LIMIT);
    assert.deepEqual(statuses, [408, 408]);
  });
  assert.equal(await app.stored(), 1);
});

Deno.test("large bodies that come at once are queued, and are all stored", async () => {
  await using app = await hooked("", ["{ type: noop }"]);
  const body = JSON.stringify("x".repeat(6e6)), gzip = { "content-encoding": "gzip" }, packed = zlib.gzipSync(body);
  const posts = Array.from({ length: 16 }, (_, n) => n % 2 ? app.post(body) : app.post(packed, undefined, gzip));
  assert.deepEqual((await Promise.all(posts)).map(({ status }) => status), Array(16).fill(202));
  assert.equal(await app.stored(), 16);
});

Deno.test("past the memory limit, only the oldest bodies go on until one is stored", () => {
  const semaphore = new BodySemaphore(), requests = Array.from({ length: 5 }, () => new Request("http://localhost"));
  for (const request of requests) semaphore.hold(request, 8 * 2 ** 20);
  assert.deepEqual(requests.map((request) => semaphore.mustWait(request)), [false, false, false, true, true]);
  semaphore.release(requests[0]);
  assert.ok(!semaphore.mustWait(requests[4]));
});

Deno.test("a form's fields are those that URLSearchParams finds", () => {
  const part = fc.constantFrom("&", "=", "+", "%", "%2", "%41", "%26", "%3D", "%2B", "%C3%A9", "%zz", "é", "x", "-");
  fc.assert(
    fc.property(fc.array(part), (parts) => {
      const text = parts.join(""), params = new URLSearchParams(text);
      const fields = urlEncodedFields(new TextEncoder().encode(text), decodeUtf8);
      assert.deepEqual(
        Array.from(fields, ([name, value]) => [name, [value].flat()]),
        Array.from(new Set(params.keys()), (name) => [name, params.getAll(name)]),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("JSON Lines may have empty lines, spaces and any line ends, and a cut one names a fix for its sender", async () => {
  await using app = await hooked();
  for (const body of ['{"a":1.50}\n\n  {"a": 2}\n', "3\r\n4\r\n", "5\r6"]) await app.post(body, NDJSON);
  assertRefused(await app.post('7\n{"a":', NDJSON), 400, /^body:2: .*send one as application\/json$/);
  await app.wrote('{"a":1.50}', '{"a":2}', "3", "4", "5", "6");
});

Deno.test("a posted table keeps its notations through the log, and the trigger's options resolve an ambiguous one", async () => {
  const steps = ["{ type: map, expr: { day: date(day), price: price * 2 } }", OUT];
  await using app = await hooked("", steps), told = await hooked('date_order: mdy, decimal: "."', steps);
  await app.post("day;price\n03/04/2026;1.250 €\n31/12/2025;0,50 €\n", "text/csv");
  await app.wrote('{"day":"2026-04-03","price":2500}', '{"day":"2025-12-31","price":1}');
  await told.post("day;price\n03/04/2026;1.250 €\n", "text/csv");
  await told.wrote('{"day":"2026-03-04","price":2.5}');
});

Deno.test("with `body`, any type is taken as text in its charset, or as bytes", async () => {
  await using text = await hooked("body: text");
  await text.post(Uint8Array.of(0x3c, 0xe9, 0x0a, 0x3e), "application/xml; charset=latin1");
  await text.post('{"a": 1');
  assertRefused(await text.post(Uint8Array.of(0xe9), "text/plain"), 400, /not valid utf-8/);
  await text.wrote('{"text":"<é\\n>"}', '{"text":"{\\"a\\": 1"}');
  await using raw = await hooked("body: raw");
  await raw.post(Uint8Array.of(0, 255), "image/png");
  await raw.wrote('{"type":"image/png","size":2,"base64":"AP8="}');
});
