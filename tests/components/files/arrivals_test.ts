import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { eventually, holds, linesOf, recordsOf, serving, spawnServer } from "../../server/support.ts";
import { bucketTest } from "../../storage/s3/support.ts";
import { scratch, sohara } from "../../support/cli.ts";

const MOVING = "done: inbox/done, failed: failed";
const flowOf = (options, ...steps) =>
  `triggers:\n  - { type: file, path: inbox, settle: 30ms, poll_interval: 10ms, ${options} }\nsteps:\n` +
  [...steps, "file: out.jsonl"].map((step) => `  - ${step}\n`).join("");
const namesIn = (folder, name) => existsSync(folder.path(name)) ? readdirSync(folder.path(name)).sort() : [];
const lists = (folder, name, names) => eventually(() => assert.deepEqual(namesIn(folder, name), names));
const rows = (count) => `n,text\n${Array.from({ length: count }, (_, n) => `${n},some text of a row\n`).join("")}`;

function drop(folder, name, content) {
  folder.write("dropping", content);
  Deno.mkdirSync(folder.path("inbox"), { recursive: true });
  Deno.renameSync(folder.path("dropping"), folder.path(`inbox/${name}`));
}

Deno.test("each file fires once, in its own format, and is moved without replacing an earlier one", async () => {
  const left = [".hidden.csv", "a.csv.part", "b.tmp", "~$book.xlsx"];
  await using server = await serving({
    "in.yaml": flowOf(MOVING, `map: { file: 'meta("file")', size: 'meta("size")' }`),
    ...Object.fromEntries(left.map((name) => [`inbox/${name}`, "n\n0\n"])),
  });
  drop(server, "a [1].csv", "n\n1\n2\n");
  await lists(server, "inbox/done", ["a [1].csv"]);
  const file = server.path("inbox/a [1].csv");
  assert.deepEqual(recordsOf(server, "out.jsonl"), [{ n: 1, file, size: 6 }, { n: 2, file, size: 6 }]);

  await sohara(["convert", "-o", "3.parquet"], { ...server, stdin: '{"n":3}' });
  await sohara(["convert", "-o", "4.xlsx"], { ...server, stdin: '{"n":4}' });
  for (const name of ["3.parquet", "4.xlsx"]) drop(server, name, Deno.readFileSync(server.path(name)));
  drop(server, "5.jsonl.gz", gzipSync('{"n":5}\n'));
  drop(server, "a [1].csv", "n\n6\n");
  drop(server, "empty.csv", "");
  await lists(server, "inbox", [...left, "done"].sort());
  assert.deepEqual(recordsOf(server, "out.jsonl").map(({ n }) => n).sort(), [1, 2, 3, 4, 5, 6]);
  assert.equal(server.read("inbox/done/a [1].csv"), "n\n1\n2\n");
  assert.equal(namesIn(server, "inbox/done").filter((name) => /^a \[1\]-\d+T[\d.]+Z\.csv$/.test(name)).length, 1);
});

Deno.test("a file that stays is remembered through restarts and switches, and fires again when it is replaced", async () => {
  await using server = await serving({ "in.yaml": flowOf("id: new"), "inbox/a.csv": "n\n1\n" });
  await holds(server, "out.jsonl", [{ n: 1 }]);
  await server.restart(() => server.write("in.yaml", flowOf("id: new, enabled: false")));
  await server.restart(() => server.write("in.yaml", flowOf("id: new")));
  drop(server, "b.csv", "n\n2\n");
  await holds(server, "out.jsonl", [{ n: 1 }, { n: 2 }]);
  drop(server, "a.csv", "n\n33\n");
  await holds(server, "out.jsonl", [{ n: 1 }, { n: 2 }, { n: 33 }]);
  await server.submit("in", [{ n: 4 }]);
  await holds(server, "out.jsonl", [{ n: 1 }, { n: 2 }, { n: 33 }, { n: 4 }]);
});

Deno.test({ name: "a file that is open for writing waits", ignore: Deno.build.os !== "linux" }, async () => {
  await using server = await serving({ "in.yaml": flowOf(MOVING), "inbox/.keep": "" });
  const slow = Deno.openSync(server.path("inbox/slow.csv"), { write: true, create: true });
  slow.writeSync(new TextEncoder().encode("n\n1\n"));
  drop(server, "quick.csv", "n\n0\n");
  await lists(server, "inbox/done", ["quick.csv"]);
  slow.writeSync(new TextEncoder().encode("2\n"));
  slow.close();
  await holds(server, "out.jsonl", [{ n: 0 }, { n: 1 }, { n: 2 }]);
});

Deno.test("a damaged file gives no row, goes to the failed folder, and holds up no other", async () => {
  const cut = gzipSync(rows(200_000));
  await using server = await serving({
    "in.yaml": `${flowOf(MOVING)}on_failure:\n  - select: error\n  - file: errors.jsonl\n`,
    "inbox/cut.csv.gz": cut.subarray(0, cut.length - 1000),
    "inbox/cut.json": '[{"n":7},{"n":',
    "inbox/no.parquet": "PAR1 and nothing else",
    "inbox/row.csv": "n,m\n1,1\n2,2,2\n3,3\n",
  });
  await lists(server, "failed", ["cut.csv.gz", "cut.json", "no.parquet", "row.csv"]);
  drop(server, "good.csv", "n\n4\n");
  await lists(server, "inbox/done", ["good.csv"]);
  assert.deepEqual(recordsOf(server, "out.jsonl").map(({ n }) => n), [1, 3, 4]);
  await eventually(() => assert.equal(linesOf(server, "errors.jsonl").length, 4));
  assert.match(server.read("errors.jsonl"), /cut\.csv\.gz is cut short/);
});

Deno.test("a file is moved only when none of its records waits, and by how its event ended", async () => {
  const steps = ["{ type: wait, signal: go, key: '${n}' }", "assert: n > 0", "select: n"];
  await using server = await serving({
    "in.yaml": flowOf(MOVING, ...steps),
    "inbox/a.csv": "n\n1\n2\n",
    "inbox/b.csv": "n\n0\n",
  });
  const signal = async (key) => assert.equal((await sohara(["signal", "in.yaml", "go", "--key", key], server)).code, 0);
  await eventually(async () =>
    assert.equal((await server.server.flow("in").storedRecords.sizes("parked")).get("wait"), 3)
  );
  await signal("1");
  await signal("0");
  await lists(server, "failed", ["b.csv"]);
  assert.deepEqual(namesIn(server, "inbox"), ["a.csv"]);
  await signal("2");
  await lists(server, "inbox/done", ["a.csv"]);
});

Deno.test("a large file is one event through kill -9, and each of its rows counts once", async () => {
  const count = 400_000;
  using folder = scratch({
    "in.yaml": flowOf(MOVING, "file: rows.jsonl", `aggregate: { reduce: { rows: count, sum: "sum(n)" } }`) +
      "on_success:\n  - select: read\n  - file: told.jsonl\n",
    "inbox/a.csv": rows(count),
  });
  const size = () => existsSync(folder.path("rows.jsonl")) ? Deno.statSync(folder.path("rows.jsonl")).size : 0;
  for (const [signal, bytes] of [["SIGKILL", 3e6], ["SIGKILL", 8e6]]) {
    await using server = await spawnServer(folder);
    await eventually(() => assert.ok(size() > bytes));
    await server.kill(signal);
    if (bytes === 3e6) drop(folder, "b.csv", rows(3));
  }
  await using _server = await spawnServer(folder);
  await lists(folder, "inbox/done", ["a.csv", "b.csv"]);
  await holds(folder, "out.jsonl", [{ rows: count, sum: count * (count - 1) / 2 }, { rows: 3, sum: 3 }]);
  await holds(folder, "told.jsonl", [{ read: count }, { read: 3 }]);
  assert.equal(linesOf(folder, "rows.jsonl").length, count + 3);
});

Deno.test("a large file stays whole behind a step at which its records wait", async () => {
  const wide = `n,text\n${Array.from({ length: 300 }, (_, n) => `${n},${"x".repeat(10_000)}\n`).join("")}`;
  const steps = ["select: n", "delay: 1ms", "aggregate: { reduce: { rows: count } }"];
  await using server = await serving({ "in.yaml": flowOf(MOVING, ...steps), "inbox/a.csv": wide });
  await lists(server, "inbox/done", ["a.csv"]);
  assert.deepEqual(recordsOf(server, "out.jsonl"), [{ rows: 300 }]);
});

Deno.test("a file whose trigger was taken out before it was read fires when that is back", async () => {
  await using server = await serving({ "in.yaml": flowOf(MOVING) });
  const backlogIs = (count) =>
    eventually(async () => assert.equal((await server.server.flow("in").status()).backlog, count));
  await server.server.flow("in").halt();
  drop(server, "a.csv", "n\n1\n");
  await backlogIs(1);
  await server.restart(() => server.write("in.yaml", "triggers:\n  - type: manual\nsteps:\n  - file: out.jsonl\n"));
  await backlogIs(0);
  await server.restart(() => server.write("in.yaml", flowOf(MOVING)));
  await lists(server, "inbox/done", ["a.csv"]);
  assert.deepEqual(recordsOf(server, "out.jsonl"), [{ n: 1 }]);
});

bucketTest("each object under a prefix fires once, and is moved", async ({ bucket }) => {
  const { root } = bucket, folders = `done: "${root}/in/done", failed: "${root}/failed"`;
  await bucket.put("in/day=1/a [1].csv", "n\n1\n");
  await bucket.put("in/_SUCCESS", "");
  await bucket.put("in/cut.json", '[{"n":7},');
  await using server = await serving({ "in.yaml": flowOf(folders).replace("path: inbox", `path: "${root}/in/"`) });
  const keys = ["failed/cut.json", "in/_SUCCESS", "in/done/day=1/a [1].csv"];
  await eventually(async () => assert.deepEqual(await bucket.keys(), keys));
  await server.restart(() => bucket.put("in/large.csv", rows(100_000)));
  await eventually(async () => assert.deepEqual(await bucket.keys(), [...keys, "in/done/large.csv"]));
  assert.equal(linesOf(server, "out.jsonl").length, 100_001);
});

Deno.test("folders that can't work are refused by the checker", async () => {
  for (
    const [options, message] of [["done: .", /holds the files that are watched/], [
      "done: s3://b/done",
      /within one storage/,
    ]]
  ) {
    using folder = scratch({ "in.yaml": flowOf(options) });
    assert.match((await sohara(["check", "in.yaml"], folder)).stderr, message);
  }
});

Deno.test("a file with an unreadable row counts once, when it has been mended", async () => {
  const flow = flowOf(MOVING, "aggregate: { reduce: { rows: count } }");
  await using server = await serving({ "in.yaml": flow, "inbox/a.csv": "n,m\n1,1\n2,2,2\n3,3\n" });
  await lists(server, "failed", ["a.csv"]);
  drop(server, "a.csv", "n,m\n1,1\n2,2\n3,3\n");
  await holds(server, "out.jsonl", [{ rows: 3 }]);
  assert.equal((await sohara(["dead-letters", "in.yaml", "drop", "--all"], server)).code, 0);
  await server.hasLogged(/a\.csv that waited for a dropped one are dropped too/);
  await server.restart(() => drop(server, "b.csv", rows(5)));
  await holds(server, "out.jsonl", [{ rows: 3 }, { rows: 5 }]);
});

Deno.test("the handlers hear of each file by its name, also of an empty one", async () => {
  const handler = (name) => `${name}:\n  - select: file, read, error\n  - file: ${name}.jsonl\n`;
  await using server = await serving({
    "in.yaml": flowOf(MOVING) + handler("on_success") + handler("on_failure"),
    "inbox/empty.csv": "n,m\n",
    "inbox/bad.csv": "n,m\n1,1\n2,2,2\n3,3\n",
  });
  await holds(server, "on_success.jsonl", [{ file: server.path("inbox/empty.csv"), read: 0, error: null }]);
  await eventually(() => assert.match(server.read("on_failure.jsonl"), /"file":"[^"]*bad\.csv".*at \S*bad\.csv:3: /));
});

Deno.test({ name: "a file whose name is not UTF-8 is reported", ignore: Deno.build.os !== "linux" }, async () => {
  await using server = await serving({ "in.yaml": flowOf(MOVING), "inbox/.keep": "" });
  const args = ["-c", String.raw`echo n > "$(printf 'M\374ller.csv')"`];
  await new Deno.Command("sh", { args, cwd: server.path("inbox") }).output();
  await server.hasLogged(/ller\.csv, as its name is not UTF-8/);
});

Deno.test("a test and a dry run read a file as the trigger does", async () => {
  const tests = "tests:\n  - { input: a.log, expect: [{ n: 1, zip: '7' }] }\n";
  using folder = scratch({
    "in.yaml": flowOf("format: logfmt, types: { zip: string }") + tests,
    "a.log": "n=1 zip=7\n",
  });
  const { code, stdout } = await sohara(["test", "in.yaml"], folder);
  assert.equal(code, 0, stdout);
  await sohara(["run", "in.yaml", "a.log"], folder);
  assert.deepEqual(recordsOf(folder, "out.jsonl"), [{ n: 1, zip: "7" }]);
});

/** Kills a server in the middle of a large file, whose rows go to `rows.jsonl`. */
async function killWithinFile(folder, count) {
  await using server = await spawnServer(folder);
  drop(folder, "large.csv", rows(count));
  await eventually(() => assert.ok(Deno.statSync(folder.path("rows.jsonl")).size > 4e6));
  await server.kill("SIGKILL");
}

Deno.test("a large file goes on where it was when its trigger is taken out and put back", async () => {
  const flow = flowOf(`id: new, ${MOVING}`, "file: rows.jsonl", "filter: n < 0"), count = 400_000;
  using folder = scratch({ "in.yaml": flow });
  await killWithinFile(folder, count);
  folder.write("in.yaml", flow.replace(/\{ type: file.*\}/, "{ id: other, type: queue, topic: other }"));
  {
    await using server = await spawnServer(folder);
    await sohara(["send", "in.yaml", "other", '{"n":-1}'], folder);
    await holds(folder, "out.jsonl", [{ n: -1 }]);
    // The line shows before its checkpoint, and after a kill nothing would read the message again.
    await server.kill("SIGTERM");
  }
  folder.write("in.yaml", flow);
  await using _server = await spawnServer(folder);
  await lists(folder, "inbox/done", ["large.csv"]);
  assert.equal(linesOf(folder, "rows.jsonl").length, count + 1);
});

Deno.test("a command does not end the aggregate of a large file that a stopped server is within", async () => {
  const steps = ["assert: n >= 0", "file: rows.jsonl", "aggregate: { reduce: { rows: count } }"], count = 400_000;
  using folder = scratch({ "in.yaml": flowOf(MOVING, ...steps), "inbox/a.csv": "n\n-1\n1\n2\n" });
  await killWithinFile(folder, count);
  assert.equal((await sohara(["dead-letters", "in.yaml", "drop", "--all"], folder)).code, 0);
  await using _server = await spawnServer(folder);
  await holds(folder, "out.jsonl", [{ rows: count }, { rows: 2 }]);
});
