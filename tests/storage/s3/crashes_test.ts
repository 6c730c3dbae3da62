import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { seeded } from "../../../bench/data.ts";
import { eventually, spawnServer } from "../../server/support.ts";
import { scratch, sohara, spawnSohara } from "../../support/cli.ts";
import { proxyTo, s3Error, s3Test, sharedMinio } from "../../support/s3.ts";
import { assertSame, LARGE } from "./support.ts";

/** Real processes, with a temporary folder of their own. They must leave nothing in it, nor in the outbox. */
function test(name, work) {
  s3Test(name, async () => {
    const minio = await sharedMinio(), bucket = await minio.newBucket();
    await using proxy = proxyTo(minio);
    using folder = scratch(), temporary = scratch();
    const env = { ...bucket.env, AWS_ENDPOINT_URL: proxy.url, TMPDIR: temporary.cwd }, place = { cwd: folder.cwd, env };
    /** Signals a command once the store has carried out a request of this kind, and before it answers. */
    const stopAt = async (kind, signal, args) => {
      const child = spawnSohara(args, place);
      proxy.handle = async (request, forward) => {
        if (request.kind !== kind) return;
        proxy.handle = () => {};
        const reply = await forward();
        child.kill(signal);
        await child.status;
        return reply;
      };
      await child.stdin.close();
      return await child.output();
    };
    const before = Object.entries(env).map(([name, value]) => `export ${name}='${value}'`).join("\n");
    const run = async (args) => assert.equal((await sohara([...args, "-q"], place)).stderr, "");
    await work({ bucket, proxy, folder, place, stopAt, run, serve: () => spawnServer(folder, { before }) });
    const files = [temporary.cwd, folder.cwd].flatMap((root) => readdirSync(root, { recursive: true }));
    assert.deepEqual(files.filter((name) => /\.part|outbox\/[^/]+\/\w+\//.test(name)), []);
  });
}

test("an interrupted run aborts its upload", async ({ bucket, folder, stopAt }) => {
  folder.write("in.csv", LARGE);
  await bucket.put("out.csv", "old");
  for (const kind of ["part", "start"]) {
    const { code } = await stopAt(kind, "SIGINT", ["convert", "in.csv", "-o", `${bucket.root}/out.csv`]);
    assert.deepEqual([code, await bucket.uploads(), await bucket.text("out.csv")], [130, [], "old"], kind);
  }
});

test("the next run aborts a killed run's upload, and no other", async ({ bucket, folder, stopAt, run }) => {
  folder.write("in.csv", "n\n1\n");
  await using _theirs = await bucket.startUpload("out.csv.theirs");
  for (const kind of ["part", "start"]) {
    await stopAt(kind, "SIGKILL", ["convert", "in.csv", "-o", `${bucket.root}/out.csv`]);
    assert.deepEqual((await bucket.uploads()).sort(), ["out.csv", "out.csv.theirs"]);
    await run(["convert", "in.csv", "-o", `${bucket.root}/other.csv`]);
    assert.deepEqual([await bucket.uploads(), await bucket.keys()], [["out.csv.theirs"], ["other.csv"]], kind);
  }
});

test("a killed run resumes, or starts over, and leaves no upload", async ({ bucket, folder, stopAt, run }) => {
  folder.write("in.csv", LARGE);
  folder.write(
    "flow.yaml",
    `checkpoint: { every: 2000 }\nsteps: [{ kind: sink, type: file, path: "${bucket.root}/out.csv", append: true }]`,
  );
  const args = ["run", "flow.yaml", "in.csv"];
  await stopAt("part", "SIGKILL", args);
  await stopAt("part", "SIGKILL", args);
  await stopAt("complete", "SIGKILL", [...args, "--resume"]);
  await run([...args, "--resume"]);
  assertSame(await bucket.text("out.csv"), LARGE);
  assert.deepEqual(await bucket.uploads(), []);
});

const served = (path, options) =>
  `triggers: [{ id: go, type: manual }]\nsteps: [{ kind: sink, type: file, path: "${path}", ${options} }]`;

async function numbersIn(bucket) {
  const texts = await Promise.all(
    (await bucket.keys()).map(async (key) => String(gunzipSync(await bucket.bytes(key)))),
  );
  return texts.flatMap((text) => JSON.parse(text).map(({ n }) => n)).sort((a, b) => a - b);
}

test("a server rolls each record into one object, through kills and an outage", async (given) => {
  const { bucket, proxy, folder, serve } = given, random = seeded(1), sent = [];
  // The longer of its keys fits no single file name.
  folder.write("flow.yaml", served(`${bucket.root}/\${k} +%/all.json.gz`, "roll: 100ms"));
  const fire = async (server, count) => {
    for (; count > 0; count--) {
      const n = sent.length, k = n % 2 ? "a" : "ü".repeat(100);
      assert.equal((await server.fire("flow/go", { n, k })).status, 202);
      sent.push(n);
    }
  };
  // The kill falls behind an upload, before one, and wherever the last event has got to.
  for (const moment of ["after", "before", "any"]) {
    await using server = await serve();
    const fired = fire(server, 5 + random(10)), { promise: killed, resolve } = Promise.withResolvers();
    proxy.handle = async ({ kind }, forward) => {
      if (kind !== "put" || moment === "any") return;
      await fired;
      if (moment === "after") await forward();
      resolve(await server.kill());
      return s3Error(500, "InternalError");
    };
    await (moment === "any" ? fired : killed);
  }

  proxy.handle = () => s3Error(503, "ServiceUnavailable");
  {
    await using server = await serve();
    await fire(server, 5);
    await eventually(() => assert.match(server.log(), /503 ServiceUnavailable.*files wait in/));
    assert.equal(await server.kill("SIGTERM"), 0);
    assert.match(server.log(), /\d+ files wait in .* to be uploaded when the flow is next served/);
  }
  await using server = await serve();
  await eventually(() => assert.match(server.log(), /files wait in/));
  proxy.handle = () => {};
  await eventually(async () => assert.deepEqual(await numbersIn(bucket), sent));
  await eventually(() => assert.match(server.log(), /the store takes files again/));
  for (const key of await bucket.keys()) {
    assert.match(key, /^(a|ü{100}) \+%\/all-\d{8}T[\d.]{10}Z-[\da-f]{8}\.json\.gz$/);
  }
});

test("a server needs `roll`, and sends its open files as it stops", async ({ bucket, folder, place, serve }) => {
  folder.write("flow.yaml", served(`${bucket.root}/all.jsonl`, ""));
  const refused = await sohara(["serve", ".", "--admin", "0"], place);
  assert.match(refused.stderr, /an object in S3 can't grow; add `roll: 5m`/);

  folder.write("flow.yaml", served(`${bucket.root}/all.parquet`, "roll: 1h"));
  await using server = await serve();
  await server.fire("flow/go", { n: 7 });
  assert.equal(await server.kill("SIGTERM"), 0);
  // A busy machine may not get the file out in time, and then says so.
  if (server.log().includes("next served")) {
    await using _next = await serve();
    await eventually(() => assert.deepEqual(readdirSync(folder.path(".sohara/outbox/flow-flow/ready")), []));
  }
  const { stdout } = await sohara(["convert", `${bucket.root}/*.parquet`, "--to", "csv"], place);
  assert.equal(stdout, "n\n7\n");
});
