import assert from "node:assert/strict";
import { brotliCompressSync, gzipSync, zstdCompressSync } from "node:zlib";
import { nextLink } from "../../../src/components/web/paging.ts";
import { Project } from "../../checkpoint/support.ts";
import { numbered, reply, run, server, texts, trickle } from "./support.ts";

const source = (url, more = {}) => ({ id: "api", kind: "source", type: "http", url, ...more });
const ALL = numbered(7);

/** Answers in every manner of paging at once. */
function paged({ query, body }) {
  const given = { ...query, ...body && JSON.parse(body) };
  const from = Number(given.after ?? given.offset ?? ((given.page ?? 1) - 1) * 3), more = from + 3 < ALL.length;
  const data = ALL.slice(from, from + 3), next = more ? `?after=${from + 3}` : null;
  const headers = more ? { link: `</first>; rel="prev", <${next}>; rel="next"`, "x-after": from + 3 } : {};
  return Response.json(query.bare ? data : { data, next, more, after: more ? from + 3 : "" }, { headers });
}

Deno.test("every manner of paging gives each record once", async () => {
  await using api = server(paged);
  for (
    const [paginate, calls, more] of [
      ["link", 3],
      [true, 3],
      ["next", 3],
      [{ next: "next" }, 3],
      [{ cursor: "after", param: "after" }, 3],
      [{ cursor: "meta('headers.x-after')", param: "after" }, 3],
      [{ cursor: "data[-1].n", param: "after", while: "more" }, 3],
      [{ cursor: "after", param: "after", in: "body" }, 3, { body: { q: 1 } }],
      [{ count: "pages" }, 4],
      [{ count: "records" }, 4],
    ]
  ) {
    const { out, message } = await run([source(api.url, { items: "data", paginate, ...more })]);
    assert.deepEqual(
      [message, out, api.requests.splice(0).length],
      [undefined, texts(ALL), calls],
      JSON.stringify(paginate),
    );
  }
});

Deno.test("the Link header is read as its standard has it", () => {
  assert.equal(nextLink('<a,b>; title="x, <y>; rel=next"; rel=prev, <c;d>; REL="last Next"'), "c;d");
  assert.equal(nextLink("<a>;rel=next"), "a");
  assert.equal(nextLink('<a>; rel="next-archive"'), undefined);
});

Deno.test("paging never goes on for ever", async () => {
  await using api = server((_, count) => ({ data: [1], none: [], same: "/x", count }));
  const ending = async (paginate, items = "data") => (await run([source(api.url, { items, paginate })])).message;
  assert.match(await ending("same"), /\(page 2\) leads back to a page that was already read/);
  assert.match(await ending({ count: "pages" }), /repeats the page before it/);
  assert.match(await ending({ cursor: "count", max_pages: 5 }), /\(page 5\).*max_pages` is 5/);
  assert.match(await ending("count"), /which is no URL; for a token/);
  assert.equal(await ending("same", "none"), undefined);
  await assert.rejects(ending({ curser: "count" }), /Did you mean "cursor"/);
});

Deno.test("an empty last page may link to itself, streamed or not", async () => {
  for (const [type, first, last] of [["json", '[{"n":1}]', "[]"], ["csv", "n\n1\n", "n\n"], ["jsonl", '{"n":1}', ""]]) {
    await using api = server(({ query }) => reply(query.end ? last : first, 200, { link: "<?end=1>; rel=next" }));
    for (const [kind, records] of [["source"], ["transform", [{}]]]) {
      const { out, message } = await run([source(`${api.url}/a.${type}`, { kind, paginate: "link" })], records);
      assert.deepEqual([message, out, api.requests.splice(0).length], [undefined, ['{"n":1}'], 2], type);
    }
  }
  await using api = server(() => reply("[1]", 200, { link: "</>; rel=next" }));
  assert.match((await run([source(api.url, { paginate: "link" })])).message, /leads back/);
});

Deno.test("counted pages end where there is no such page, unless it is the first or was promised", async () => {
  let end;
  await using api = server(({ path }) => path === "/" ? { data: [1], more: true, next: "/2" } : reply(...end));
  const ending = async (paginate, kind = "source", path = "") => {
    const step = source(api.url + path, { kind, items: "data", paginate });
    const { out, message } = await run([step], kind === "source" ? undefined : [{}]);
    return message ?? out.join();
  };
  for (end of [['{"code":"rest_post_invalid_page_number"}', 400], ["", 416], ["<p>Not found", 404]]) {
    assert.deepEqual([await ending({ count: "pages" }), await ending({ count: "records" }, "transform")], ["1", "1"]);
  }
  assert.match(await ending({ count: "pages" }, "source", "/wrong"), /answered 404/);
  assert.match(await ending({ count: "pages", while: "more" }), /answered 404/);
  assert.match(await ending("next"), /answered 404/);
  end = ["pages go up to 1", 400];
  assert.match(await ending({ count: "pages" }), /answered 400/);
});

Deno.test("a reply is unpacked as often as it was packed", async () => {
  const csv = "n\n1\n2\n", packed = gzipSync(csv), encoded = { "content-encoding": "gzip" };
  const members = Uint8Array.from([...gzipSync("n\n1\n"), ...gzipSync("2\n")]);
  const bytewise = (bytes) => ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte)));
  let answer;
  await using api = server(() => reply(bytewise(answer[1]), 200, answer[2]));
  for (
    answer of [
      ["a.csv.gz", packed, encoded],
      ["a.csv.gz", packed, { ...encoded, "content-type": "application/gzip" }, { compression: "gzip" }],
      ["a.csv.gz", packed, {}],
      ["a.csv.gz", gzipSync(packed), encoded],
      ["a.csv.gz", members, encoded],
      ["a.csv", members, encoded],
      ["a.csv", members, encoded, { headers: { "Accept-Encoding": "gzip" } }],
      ["a.csv", members, encoded, { headers: { "Accept-Encoding": "identity" } }],
      ["a.csv", members, encoded, { compression: "none" }],
      ["a.csv", brotliCompressSync(csv), { "content-encoding": "br" }],
      ["a.csv.zst", zstdCompressSync(csv), { "content-encoding": "zstd" }],
      ["a.csv", packed, { "content-encoding": "x-gzip" }],
    ]
  ) {
    for (const [kind, records] of [["source"], ["transform", [{}]]]) {
      const { out, message } = await run([source(`${api.url}/${answer[0]}`, { kind, ...answer[3] })], records);
      assert.deepEqual(
        [message, out],
        [undefined, texts(numbered(2))],
        answer[0],
      );
    }
  }
});

Deno.test("an encoded reply is asked for, may be empty or a refusal, and fails if it is cut short", async () => {
  const text = "n\n" + "1234\n".repeat(500);
  let body, status, encoding;
  await using api = server(() => reply(body, status, { "content-encoding": encoding }));
  for (const [name, pack] of [["gzip", gzipSync], ["br", brotliCompressSync]]) {
    const outcome = (...answer) => ([body, status, encoding] = [...answer, name], run([source(`${api.url}/a.csv`)]));
    assert.match((await outcome(pack(text).subarray(0, -3), 200)).message, /broke off its reply/, name);
    assert.match((await outcome(pack("no such table"), 400)).message, /400.*: no such table/, name);
    const { message, out } = await outcome("", 200);
    assert.deepEqual([message, out], [undefined, []], name);
    assert.ok(api.requests[0].headers["accept-encoding"].split(", ").includes(name));
  }
});

Deno.test("a next page on another origin gets none of the headers", async () => {
  await using other = server(() => [2]);
  await using api = server(() => reply("[1]", 200, { link: `<${other.url}>; rel=next` }));
  assert.deepEqual((await run([source(api.url, { paginate: "link", headers: { "X-Thing": "k" } })])).out, ["1", "2"]);
  assert.deepEqual([api, other].map(({ requests }) => requests[0].headers["x-thing"]), ["k", undefined]);
});

Deno.test("`items` that finds nothing is warned of, and a web page is refused", async () => {
  await using api = server(({ path }) =>
    path === "/" ? { data: [1] } : reply("<p>Sign in", 200, { "content-type": "text/html" })
  );
  assert.match((await run([source(api.url, { items: "date" })])).logs[0], /`items` \(date\) finds nothing.*\{"data"/);
  assert.match((await run([source(`${api.url}/a.csv`)])).message, /markup, not records.*Sign in/);
  assert.match((await run([source(`${api.url}/a`, { items: "data" })])).message, /not JSON.*Sign in/);
});

Deno.test("a reply streams past `max_size` and the timeout, and a bad row fails alone", async () => {
  await using api = server(() => reply(trickle(["n\n1\n", "2,2\n", "3\n", "4\n"], 120)));
  const { out, errors } = await run([
    source(`${api.url}/a.csv`, { max_size: 1, timeout: "300ms", errors_to: "errors" }),
  ]);
  assert.deepEqual([out, errors.length], [texts([{ n: 1 }, { n: 3 }, { n: 4 }]), 1]);
  const stalled = await run([source(api.url, { timeout: "50ms" })]);
  assert.match(stalled.message, /did not finish its reply within the `timeout`/);
});

Deno.test("a reply that breaks off is carried on by a retry, unless it has changed", async () => {
  let etag = () => "same";
  await using api = server((_, count) => {
    const parts = count % 2 ? ['[{"n":1},{"n":2},{"n"', new Error("broken on purpose")] : [JSON.stringify(ALL)];
    return reply(trickle(parts), 200, { etag: etag(count) });
  });
  const step = source(api.url, { retry: { backoff: "1ms" } });
  assert.deepEqual((await run([step])).out, texts(ALL));
  etag = String;
  assert.match((await run([step])).message, /has changed since a part of it was read/);
});

Deno.test("polling goes on past a failure, until nothing wants more", async () => {
  await using api = server((_, count) => count === 2 ? reply("", 500) : [count]);
  const { out, deadLetters } = await run([source(api.url, { poll_interval: "40ms", on_error: "continue" }), {
    type: "limit",
    count: 3,
  }]);
  assert.deepEqual([out, deadLetters], [["1", "3", "4"], 1]);
  assert.ok(api.requests[3].time - api.requests[0].time >= 100);
});

Deno.test("a resumed run carries on at its page, and the checkpoint holds no secret", async () => {
  await using api = server(paged);
  Deno.env.set("WEB_TEST_KEY", "key-in-the-query");
  using project = new Project(`
    checkpoint: { every: 2 }
    steps:
      - { kind: source, type: http, url: "${api.url}?key=\${env:WEB_TEST_KEY}", items: data, paginate: { count: pages } }
      - { type: trap }
      - { kind: sink, type: file, path: out.csv }`);
  project.stopAt(6);
  assert.equal((await project.run()).status, "failed");
  const stored = await new Deno.Command("grep", { args: ["-r", "key-in-the-query", project.folder] }).output();
  assert.equal(stored.code, 1);
  api.requests.length = 0;
  assert.equal((await project.run({ resume: true })).status, "succeeded");
  assert.equal(project.read("out.csv"), "n\n1\n2\n3\n4\n5\n6\n7\n");
  assert.equal(api.requests[0].path, "/?key=key-in-the-query&page=2");
});
