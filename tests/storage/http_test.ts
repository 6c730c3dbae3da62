// Reading one file from servers of many kinds.
import assert from "node:assert/strict";
import { brotliCompressSync, deflateSync } from "node:zlib";
import fc from "fast-check";
import { webFiles } from "../../src/storage/http/mod.ts";
import { chunksOf, readRange } from "../../src/storage/streams.ts";
import { fileServer } from "../support/file_server.ts";

const bytesOf = (size, seed = 0) => new Uint8Array(size).map((_, at) => Math.imul(at + seed, 2654435761) >>> 24);
const assertSame = (a, b) => assert.ok(Buffer.from(a).equals(b), `${a.length} bytes differ from ${b.length}`);

async function read(url) {
  await webFiles.stat(url);
  return Buffer.concat(await Array.fromAsync(chunksOf(await webFiles.open(url)), (chunk) => chunk.slice()));
}

Deno.test("a file of any size arrives whole, whatever its server can do", async () => {
  const files = Object.fromEntries([0, 1, 2 ** 15, 2 ** 15 + 1, 5e6].map((size) => [`/${size}`, bytesOf(size)]));
  const kinds = [{}, { ranges: false }, { etag: false }, { length: false }, { most: 300_000 }];
  for (const behaviour of [...kinds, { ranges: false, etag: false, length: false }]) {
    await using server = await fileServer(files, behaviour);
    for (const [path, bytes] of Object.entries(files)) assertSame(await read(server.url + path), bytes);
    assert.deepEqual(new Set(server.requests.map(({ method }) => method)), new Set(["GET"]));
    assert.equal(server.sent, Object.values(files).reduce((sum, { length }) => sum + length, 0));
  }
});

Deno.test("any ranges can be loaded, streamed or sought", async () => {
  const bytes = bytesOf(200_000);
  await using server = await fileServer({ "/a": bytes });
  const input = await webFiles.open(`${server.url}/a`);
  using file = input.randomAccess;
  const range = fc.tuple(fc.nat(bytes.length), fc.nat(9000))
    .map(([start, length]) => ({ start, end: Math.min(start + length, bytes.length) }));
  const check = async (ranges) => {
    using loaded = await file.load(ranges);
    for (const { start, end } of ranges) {
      assertSame(loaded.readAt(start, new Uint8Array(end - start)), bytes.subarray(start, end));
    }
    const [{ start, end }] = ranges, buffer = new Uint8Array(end - start);
    assertSame(Buffer.concat(await Array.fromAsync(file.stream(ranges[0]))), bytes.subarray(start, end));
    assert.ok(input.seek(start));
    await input.fill(buffer, 0, 0);
    assertSame(buffer, bytes.subarray(start, end));
  };
  await fc.assert(fc.asyncProperty(fc.array(range, { minLength: 1 }), check), { seed: 1, numRuns: 40 });
});

Deno.test("ranges too large for memory are loaded all the same", async () => {
  const bytes = new Uint8Array(70e6).fill(7, 69e6);
  await using server = await fileServer({ "/a": bytes }, { etag: false });
  using file = (await webFiles.open(`${server.url}/a`)).randomAccess;
  using loaded = await file.load([{ start: 5, end: 70e6 }]);
  assert.deepEqual([...loaded.readAt(69e6 - 1, new Uint8Array(2))], [0, 7]);
});

Deno.test("a broken connection is taken up at its offset", async () => {
  const files = { "/a": bytesOf(1_500_000) };
  const cases = [
    { cutAfter: 400_000 },
    { cutAfter: 400_000, etag: false },
    { cutAfter: (number) => [0, 100][number] },
    { cutAfter: (number) => [700_000, 50][number], ranges: false },
    { cutAfter: (number) => [700_000][number], ranges: false, etag: false, length: false },
  ];
  await Promise.all(cases.map(async (behaviour) => {
    await using server = await fileServer(files, behaviour);
    assertSame(await read(`${server.url}/a`), files["/a"]);
    if (behaviour.ranges !== false) assert.ok(server.sent < 2_000_000, `it sent ${server.sent}`);
  }));
});

Deno.test("a file that changes while it is read is refused", async () => {
  const dated = (day) => ({ "last-modified": new Date(day * 864e5).toUTCString() });
  const cases = [
    [{}, 900_000],
    [{ etag: false }, 900_001],
    [{ etag: false, headers: dated(1) }, 900_000, dated(2)],
    [{ etag: false, ranges: false, cutAfter: (number) => [500_000][number] }, 900_000],
    [{ etag: false, ranges: false, length: false, cutAfter: (number) => [500_000][number] }, 10],
  ];
  for (const [behaviour, size, headers] of cases) {
    await using server = await fileServer({ "/a": bytesOf(900_000) }, behaviour);
    const input = await webFiles.open(`${server.url}/a?sig=hidden`);
    server.files["/a"] = bytesOf(size, 1);
    behaviour.headers = headers;
    await assert.rejects(Array.fromAsync(chunksOf(input)), /\/a has changed on its server/);
  }
});

Deno.test("a failure that may pass is tried again, and no other", async () => {
  const answer = ({ url }, number) => number < 2 || url === "/down" ? [[503, 429][number % 2], {}, "busy"] : undefined;
  await using server = await fileServer({ "/a": "text" }, { answer });
  assert.equal(String(await read(`${server.url}/a`)), "text");
  await assert.rejects(read(`${server.url}/b`), /\/b answered 404 Not Found$/);
  assert.equal(server.requests.length, 4);
  await assert.rejects(read(`${server.url}/down`), /answered 429.*busy \(tried 4 times\)/);
  server.behaviour.answer = () => [429, { "retry-after": "3600" }];
  await assert.rejects(read(`${server.url}/a`), /it asks to wait 1h/);
  server.behaviour.answer = ({ headers }) => headers.range && [416];
  assert.equal(String(await read(`${server.url}/a`)), "text");
  server.behaviour.answer = () => [202, {}, "come back later"];
  await assert.rejects(read(`${server.url}/a`), /the status 202, and not with the file/);
  server.behaviour.answer = () => [204];
  await assert.rejects(read(`${server.url}/a`), /the status 204, and not with the file/);
  server.behaviour.answer = () => [206, { "content-range": "bytes 2-3/4" }, "xt"];
  await assert.rejects(read(`${server.url}/a`), /other bytes than were asked for/);
});

Deno.test("a redirect keeps the range, drops the password, and is followed anew once its target has expired", async () => {
  let valid = 1;
  const answer = ({ url }) => url.endsWith(`=${valid}`) ? undefined : [403];
  await using target = await fileServer({ "/a": bytesOf(100_000) }, { answer });
  await using server = await fileServer({}, { answer: () => [302, { location: `${target.url}/a?token=${valid}` }] });
  using file = (await webFiles.open(`${server.url.replace("//", "//me:p%40ss@")}/latest`)).randomAccess;
  for (const [token, asked] of [[1, 1], [2, 2], [2, 2]]) {
    valid = token;
    assertSame(await readRange(file, { start: 90_000, end: 90_010 }), target.files["/a"].subarray(90_000, 90_010));
    assert.equal(server.requests.length, asked);
  }
  assert.equal(target.sent, 2 ** 15 + 30);
  assert.ok(server.requests.every(({ headers }) => headers.authorization === `Basic ${btoa("me:p@ss")}`));
  assert.ok(target.requests.every(({ headers }) => !headers.authorization));
});

Deno.test("Brotli and deflate are undone, and must be whole", async () => {
  const bytes = bytesOf(300_000);
  for (const [encoding, packed] of [["br", brotliCompressSync(bytes)], ["deflate", deflateSync(bytes)]]) {
    const files = { "/a": packed, "/cut": packed.subarray(0, -9) };
    await using server = await fileServer(files, { headers: { "content-encoding": encoding } });
    assertSame(await read(`${server.url}/a`), bytes);
    await assert.rejects(read(`${server.url}/cut`), /cut is cut short/);
  }
});
