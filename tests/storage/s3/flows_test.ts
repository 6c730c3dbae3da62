import assert from "node:assert/strict";
import { gunzipSync, gzipSync } from "node:zlib";
import { runPlan } from "../../../src/runtime/run.ts";
import { numbers } from "../../checkpoint/support.ts";
import { assertSame, bucketTest, copy, LARGE } from "./support.ts";

bucketTest("a large object is read in ranges and written in parts, over itself", async ({ bucket, proxy, run }) => {
  await bucket.put("a.csv", LARGE);
  const flow = copy("~/a.csv", "~/a.csv").replace("{ type: trap }", '{ filter: "n > 1" }');
  assert.deepEqual((await run(flow)).logs.filter((line) => !line.startsWith("reading")), []);
  assertSame(await bucket.text("a.csv"), LARGE.replace(/^1,.*\n/m, ""));
  assert.match(await bucket.headers("a.csv"), /content-type: text\/csv\r[^]*etag: "\w+-3"/);
  assert.ok(
    proxy.requests.every(({ kind, headers }) => kind !== "get" || /^bytes=\d+-\d+$/.test(headers.get("range"))),
  );
});

bucketTest("a key means what it spells", async ({ bucket, storage, run }) => {
  const names = ["a b", "a+b", "100%", "%41", "ü 日本 😀", "q?x=1#y", "[1]", "a&b<c>'(d)!*", "k=v;$,@"];
  await run(copy("in.jsonl", "~/o u+t%/${k}.csv"), { "in.jsonl": names.map((k) => JSON.stringify({ k })).join("\n") });
  const keys = names.map((name) => `o u+t%/${name}.csv`).sort();
  assert.deepEqual((await bucket.keys()).sort(), keys);
  const paths = keys.map((key) => `${bucket.root}/${key}`);
  assert.deepEqual(await storage.list(`${bucket.root}/o u+t%/*.csv`), paths);
  const project = await run(copy(names.map((name) => `~/o u+t%/${name}.csv`), "out.jsonl"));
  assert.deepEqual(project.read("out.jsonl").trim().split("\n").map((line) => JSON.parse(line).k), names);
});

bucketTest("a listing is paged, narrowed, and enough to know the files", async ({ bucket, proxy, storage, run }) => {
  const keys = ["in/1.csv", "in/2.csv", "in/3.txt", "in/.4.csv", "in/sub/5.csv", "in/empty/", "in (1)/6.csv", "7.csv"];
  await Promise.all(keys.map((key) => bucket.put(key, key.endsWith("/") ? "" : `n\n${/(\d)\.\w+$/.exec(key)[1]}\n`)));
  const list = async (pattern) =>
    (await storage.list(`${bucket.root}/${pattern}`)).map((path) => path.slice(bucket.root.length + 1));
  assert.deepEqual(await list("in/**"), ["in/1.csv", "in/2.csv", "in/3.txt", "in/sub/5.csv"]);
  assert.deepEqual(await list("in/{1,3}.*"), ["in/1.csv", "in/3.txt"]);
  assert.deepEqual([await list("*.csv"), await list("in/*/*")], [["7.csv"], ["in/sub/5.csv"]]);
  assert.deepEqual(await list("in \\(1\\)/*"), ["in (1)/6.csv"]);

  // The page size is part of the signature, so the store must take anonymous listings for the proxy to set it.
  await bucket.allow("s3:ListBucket");
  proxy.requests.length = 0;
  proxy.handle = ({ kind, url, headers }) => {
    if (kind !== "list") return;
    url.searchParams.set("max-keys", "2");
    for (const name of ["authorization", "x-amz-content-sha256"]) headers.delete(name);
  };
  assert.equal((await run(copy("~/in/*.csv", "out.csv"))).read("out.csv"), "n\n1\n2\n");
  const queries = proxy.requests.filter(({ kind }) => kind === "list").map(({ url }) => url.searchParams);
  assert.ok(queries.some((query) => query.has("continuation-token")));
  assert.ok(queries.every((query) => query.get("prefix") === "in/" && query.get("delimiter") === "/"));
});

bucketTest("every kind of format is written, added to and read back", async ({ bucket, run }) => {
  const files = { "in.csv": "k,n\nx,1\ny,2\n" };
  for (const name of ["a.csv", "a.json", "a.jsonl.zst", "a.csv.gz", "a.parquet"]) {
    for (let round = 0; round < 2; round++) await run(copy("in.csv", `~/${name}`, "append: true"), files);
    assert.equal((await run(copy(`~/${name}`, "out.csv"))).read("out.csv"), "k,n\nx,1\ny,2\nx,1\ny,2\n", name);
  }
  assert.equal(String(gunzipSync(await bucket.bytes("a.csv.gz"))), "k,n\nx,1\ny,2\nx,1\ny,2\n");
  assert.equal(JSON.parse(await bucket.text("a.json")).length, 4);
  await run(copy("in.csv", "~/a.xlsx"), files);
  assert.equal((await run(copy("~/a.xlsx", "out.csv"))).read("out.csv"), files["in.csv"]);
});

bucketTest("an empty object, and one that is stored with an encoding, can be read", async ({ bucket, run }) => {
  await run(copy("in.jsonl", "~/empty.jsonl"), { "in.jsonl": "" });
  assert.equal(await bucket.text("empty.jsonl"), "");
  await bucket.put("packed.jsonl.gz", gzipSync('{"n":1}\n'), "content-encoding: gzip");
  assert.equal((await run(copy(["~/empty.jsonl", "~/packed.jsonl.gz"], "out.csv"))).read("out.csv"), "n\n1\n");
});

bucketTest("a CSV file that widens after parts were sent gets its full header", async ({ bucket, run }) => {
  const line = `{"a":"${"x".repeat(1000)}"}\n`;
  await run(copy("in.jsonl", "~/out.csv"), { "in.jsonl": `${line.repeat(9000)}{"b":1}\n` });
  assertSame(await bucket.text("out.csv"), `a,b\n${`${"x".repeat(1000)},\n`.repeat(9000)},1\n`);
});

bucketTest("the store copies what is added to, and its metadata stays", async ({ bucket, proxy, run }) => {
  await bucket.put("a.csv", LARGE.trimEnd(), "content-type: text/x-ours", "x-amz-meta-owner: sales");
  await run(copy("in.csv", "~/a.csv", "append: true"), { "in.csv": "text,n\nlast,0\n" });
  assertSame(await bucket.text("a.csv"), `${LARGE}0,last\n`);
  assert.deepEqual([proxy.count("copy part"), proxy.count("part")], [2, 1]);
  assert.match(await bucket.headers("a.csv"), /content-type: text\/x-ours[^]*x-amz-meta-owner: sales/);
});

bucketTest("runs that append at the same time each add their records", async ({ bucket, run }) => {
  const append = (n) => run(copy("in.jsonl", "~/a.jsonl", "append: true"), { "in.jsonl": `{"n":${n}}` });
  await Promise.all([1, 2, 3, 4].map(append));
  assert.deepEqual((await bucket.text("a.jsonl")).trim().split("\n").sort(), [1, 2, 3, 4].map((n) => `{"n":${n}}`));
});

bucketTest("a JSON array that another writer changes is not overwritten", async ({ bucket, proxy, failureOf }) => {
  await bucket.put("a.json", '[{"n":1}]');
  proxy.handle = async ({ kind }) =>
    void (["put", "complete"].includes(kind) && await bucket.put("a.json", '[{"n":9}]'));
  const failure = await failureOf(copy("in.csv", "~/a.json", "append: true"), { "in.csv": "n\n2\n" });
  assert.match(failure, /can't write ~\/a.json: another run or program changed it/);
  assert.equal(await bucket.text("a.json"), '[{"n":9}]');
});

bucketTest("a failed run leaves the old object and no upload, and is resumed", async ({ bucket, project }) => {
  await Promise.all([bucket.put("in.csv", LARGE), bucket.put("out.csv", "old")]);
  const resumable = project(`checkpoint: { every: 5000 }\n${copy("~/in.csv", "~/out.csv")}`), seen = [];
  resumable.stopAt(12_000);
  assert.equal((await resumable.run()).status, "failed");
  assert.deepEqual([await bucket.text("out.csv"), await bucket.uploads()], ["old", []]);
  resumable.trap = (record) => void seen.push(record.get("n"));
  assert.ifError((await resumable.run({ resume: true })).error);
  assert.deepEqual([seen[0], seen.length], [10_001, 7000]);
  assertSame(await bucket.text("out.csv"), LARGE);
});

bucketTest("a resume is refused once an input has other contents of the same size", async ({ bucket, project }) => {
  await bucket.put("in.csv", numbers(9));
  const resumable = project(`checkpoint: { every: 2 }\n${copy("~/in.csv", "out.csv")}`);
  resumable.stopAt(6);
  await resumable.run();
  await bucket.put("in.csv", numbers(9).replace("1", "0"));
  assert.match(
    (await resumable.run({ resume: true })).error.message,
    /the input s3:.*in.csv changed since the checkpoint/,
  );
});

bucketTest("failed records are published though the run fails", async ({ bucket, project }) => {
  const flow = project(
    `max_errors: 1\nsteps:
  - { id: in, kind: source, type: file, path: in.csv }
  - { id: trap, type: trap, errors_to: bad }
  - { id: out, kind: sink, type: file, path: "~/out.csv" }
  - { id: bad, kind: sink, type: file, path: "~/bad.jsonl" }`,
    { "in.csv": numbers(3) },
  );
  flow.trap = () => "no good";
  assert.equal((await flow.run()).status, "failed");
  assert.deepEqual(await bucket.keys(), ["bad.jsonl"]);
});

bucketTest("a dry run spares an object that exists", async ({ bucket, project }) => {
  await bucket.put("a.jsonl", "old");
  const flow = project('triggers: [{ type: manual }]\nsteps: [{ kind: sink, type: file, path: "~/a.jsonl" }]', {
    "in.csv": "n\n1\n",
  });
  const plan = await flow.plan({ isRun: true, files: [flow.path("in.csv")] });
  assert.ifError((await runPlan(plan, flow.options())).error);
  assert.deepEqual([await bucket.text("a.jsonl"), await bucket.text("a.trial.jsonl")], ["old", '{"n":1}\n']);
});

bucketTest("the right to write is enough to write", async ({ bucket, configure, run }) => {
  await bucket.allow("s3:PutObject", "s3:AbortMultipartUpload");
  configure({ AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" });
  for (const path of ["~/all.csv", "~/by/${n}.csv"]) await run(copy("in.csv", path), { "in.csv": numbers(2) });
  assert.deepEqual(await bucket.keys(), ["all.csv", "by/1.csv", "by/2.csv"]);
});

bucketTest("a wrong path is an error that names the fix", async ({ bucket, failureOf }) => {
  await bucket.put("in.csv", "n\n1\n");
  for (
    const [from, to, expected] of [
      ["~/none.csv", "out.csv", /can't read ~\/none.csv: no such file/],
      ["~/*.tsv", "out.csv", /no file matches ~\/\*.tsv/],
      ["~/", "out.csv", /it is a folder; to read the files in it, write ~\/\*$/],
      ["~x/in.csv", "out.csv", /can't read ~x\/in.csv: the store answered 404 NoSuchBucket .*check its name/],
      ["~/in.csv", "~x/out.csv", /can't write ~x\/out.csv: the store answered 404 NoSuchBucket/],
      ["~/x/../in.csv", "out.csv", /a key can't have "." or ".." as a name/],
      ["~/in.csv", `~/${"long/".repeat(205)}.csv`, /can't be longer than 1024 bytes/],
      ["~/in.csv", "~", /names no object; add a key/],
      ["s3://id:hunter2@b/in.csv", "out.csv", /^(?!.*hunter2).*begins with the name of a bucket/],
    ]
  ) assert.match(await failureOf(copy(from, to)), expected);
});

bucketTest("the next objects of a folder are fetched while one is read, and never outlast a run", async (given) => {
  const { bucket, proxy, storage, run } = given, last = Promise.withResolvers();
  await Promise.all(["a/1", "a/2", "a/3", "b/4"].map((name) => bucket.put(`${name}.txt`, name)));
  proxy.handle = async ({ url: { pathname } }) => {
    if (pathname.endsWith("3.txt")) last.resolve();
    if (pathname.endsWith("1.txt")) await last.promise;
  };
  const [first] = await storage.list(`${bucket.root}/*/*.txt`);
  (await storage.open(first)).close();
  assert.ok(!proxy.requests.some(({ url }) => url.pathname.includes("/b/")));
  await bucket.put("a/2.txt", "new");
  assert.match((await run(copy("~/a/2.txt", "out.jsonl"))).read("out.jsonl"), /"new"/);
});

bucketTest("`key=value` folders become columns, and those that a filter drops are not fetched", async (given) => {
  const { proxy, run } = given;
  await run(copy("in.csv", "~/t/k=${k}/part.csv", "columns: [n]"), { "in.csv": "k,n\na,1\nb,2\nc,3\n" });
  proxy.requests.length = 0;
  const project = await run(copy("~/t/*/*.csv", "out.csv").replace("{ type: trap }", `{ filter: 'k == "b"' }`));
  assert.equal(project.read("out.csv"), "n,k\n2,b\n");
  assert.deepEqual(proxy.requests.filter(({ kind, url }) => kind === "get" && url.pathname.includes("k%3Dc")), []);
});
