import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { isRotatedName } from "../../../src/components/files/follow/log_file.ts";
import { eventually, holds, linesOf, serving, spawnServer } from "../../server/support.ts";
import { scratch, sohara, spawnSohara } from "../../support/cli.ts";

const flowOf = (source) => `steps:\n  - { kind: source, type: file, follow: true, ${source} }\n  - file: out.jsonl\n`;
const append = (folder, name, data) =>
  Deno.writeFileSync(folder.path(name), typeof data === "string" ? new TextEncoder().encode(data) : data, {
    append: true,
  });
const rename = (folder, from, to) => Deno.renameSync(folder.path(from), folder.path(to));
const lines = (...numbers) => numbers.flat().map((n) => `{"n":${n}}\n`).join("");
const records = (...numbers) => numbers.map((n) => ({ n }));
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const has = (server, ...numbers) => holds(server, "out.jsonl", records(...numbers));

function copyTruncate(folder, name, copy) {
  Deno.copyFileSync(folder.path(name), folder.path(copy));
  Deno.truncateSync(folder.path(name));
}

function compress(folder, name) {
  Deno.writeFileSync(folder.path(`${name}.gz`), gzipSync(Deno.readFileSync(folder.path(name))));
  Deno.removeSync(folder.path(name));
}

Deno.test("a file is waited for, and followed through half lines, a rename, a copy and a truncation", async () => {
  await using server = await serving({ "tail.yaml": flowOf("path: app.jsonl") });
  await server.hasLogged(/waiting for a file at .*app.jsonl/);
  append(server, "app.jsonl", lines(1) + '{"n":');
  await has(server, 1);
  append(server, "app.jsonl", "2}\n");
  await has(server, 1, 2);

  append(server, "app.jsonl", lines(3));
  rename(server, "app.jsonl", "app.jsonl.1");
  append(server, "app.jsonl", lines(4));
  await has(server, 1, 2, 3, 4);
  // A writer that has not yet reopened its log.
  append(server, "app.jsonl.1", lines(5));
  await has(server, ...range(1, 6));

  append(server, "app.jsonl", lines(6));
  rename(server, "app.jsonl.1", "app.jsonl.2");
  copyTruncate(server, "app.jsonl", "app.jsonl.1");
  append(server, "app.jsonl", lines(7, 8, 9));
  await has(server, ...range(1, 10));

  server.write("app.jsonl", lines(10, 11, 12, 13));
  await has(server, ...range(1, 14));
  append(server, "app.jsonl", lines(14));
  Deno.removeSync(server.path("app.jsonl"));
  await has(server, ...range(1, 15));
});

Deno.test("each CSV file has its own header, and an unfinished last line of a rotated one keeps its place", async () => {
  await using server = await serving({ "tail.yaml": flowOf("path: app.csv"), "app.csv": "name,city\nAda,London\n" });
  const all = [{ name: "Ada", city: "London" }];
  await holds(server, "out.jsonl", all);
  append(server, "app.csv", 'Bo,"New\nYork"\nCy,Rome');
  rename(server, "app.csv", "app.csv.1");
  server.write("app.csv", "city,name\nOslo,Di\n");
  all.push({ name: "Bo", city: "New\nYork" }, { name: "Cy", city: "Rome" }, { name: "Di", city: "Oslo" });
  await holds(server, "out.jsonl", all);
  await server.restart(() => append(server, "app.csv", "Bern,Ed\n"));
  await holds(server, "out.jsonl", [...all, { name: "Ed", city: "Bern" }]);
});

Deno.test("a restart reads what was rotated meanwhile, compressed or not, and nothing older", async () => {
  const files = { "tail.yaml": flowOf("path: app.jsonl"), "app.jsonl.1": lines(0), "app.jsonl": lines(1) };
  await using server = await serving(files);
  await has(server, 1);
  await server.restart(() => {
    append(server, "app.jsonl", lines(2));
    rename(server, "app.jsonl.1", "app.jsonl.4");
    rename(server, "app.jsonl", "app.jsonl.3");
    compress(server, "app.jsonl.3");
    server.write("app.jsonl.2", lines(3));
    compress(server, "app.jsonl.2");
    server.write("app.jsonl.1", lines(4));
    server.write("app.jsonl", lines(5));
  });
  await has(server, ...range(1, 6));
  await server.restart(() => {
    append(server, "app.jsonl", lines(6));
    copyTruncate(server, "app.jsonl", "app.jsonl-20270102");
    append(server, "app.jsonl", lines(7, 8, 9));
  });
  await has(server, ...range(1, 10));
});

Deno.test("a pattern gains files, and one that also matches rotated files reads no line twice", async () => {
  const files = {
    "tail.yaml": flowOf("path: logs/*, format: jsonl"),
    "logs/a.log.1": lines(1),
    "logs/a.log": lines(2),
  };
  await using server = await serving(files);
  await has(server, 1, 2);
  Deno.copyFileSync(server.path("logs/a.log"), server.path("logs/a.log-20270102"));
  // Another file may begin with the same lines.
  server.write("logs/b.log", lines(2));
  await has(server, 1, 2, 2);
  server.write("logs/a.log", lines(3));
  await has(server, 1, 2, 2, 3);
  compress(server, "logs/a.log-20270102");
  rename(server, "logs/b.log", "logs/c.log");
  append(server, "logs/c.log", lines(4));
  await has(server, 1, 2, 2, 3, 4);
});

Deno.test("a bad line or a bad file is a dead letter, and the others go on", async () => {
  const files = {
    "tail.yaml": flowOf("path: logs/*.jsonl"),
    "logs/a.jsonl": "PAR1\0\0\0\0\n",
    "logs/b.jsonl": `{\n${lines(1, 2, 3)}`,
  };
  await using server = await serving(files);
  await has(server, 1, 2, 3);
  await server.hasLogged(/dead letter: .*a\.jsonl/);
  await server.hasLogged(/dead letter: invalid JSON/);
});

Deno.test("a file in another encoding is followed, also from the middle of a character", async () => {
  const utf16 = (text) => new Uint8Array(Uint16Array.from(text, (each) => each.charCodeAt(0)).buffer);
  await using server = await serving({ "tail.yaml": flowOf("path: a.csv"), "a.csv": utf16("\ufeffn,s\r\n1,é\r\n") });
  const all = [{ n: 1, s: "é" }, { n: 2, s: "ü" }, { n: 3, s: "ж" }], last = utf16("3,ж\r\n");
  await holds(server, "out.jsonl", all.slice(0, 1));
  append(server, "a.csv", Uint8Array.of(...utf16("2,ü\r\n"), ...last.subarray(0, 5)));
  await holds(server, "out.jsonl", all.slice(0, 2));
  await server.restart(() => append(server, "a.csv", last.subarray(5)));
  await holds(server, "out.jsonl", all);
});

Deno.test("a record of several lines is whole once the next begins, or the file is quiet", async () => {
  const source = String.raw`path: app.log, pattern: '(?<n>\d+) (?<text>[^]*)', multiline: '^\d'`;
  await using server = await serving({ "tail.yaml": flowOf(source), "app.log": "1 a\n b\n2 c\n d" });
  await holds(server, "out.jsonl", [{ n: 1, text: "a\n b" }]);
  append(server, "app.log", "\n e\n");
  await holds(server, "out.jsonl", [{ n: 1, text: "a\n b" }, { n: 2, text: "c\n d\n e" }]);
});

Deno.test("the names that rotation gives", () => {
  const rotated = ["app.log.1", "app.log.12.gz", "app.log-20270102", "app.log.2027-01-02_10", "app-2027-01-02.log.zst"];
  for (const name of rotated) assert.ok(isRotatedName(`/logs/${name}`, "/logs/app.log"), name);
  for (const name of ["app.log", "app-2.log", "app.log.bak", "apple.log.1", "app.log.1.xz", "old/app.log.1"]) {
    assert.ok(!isRotatedName(`/logs/${name}`, "/logs/app.log"), name);
  }
});

Deno.test("what can't be followed is refused by the checker", async () => {
  for (
    const [path, message] of [["a.parquet", /Parquet, which is not read by lines/], ["a.log.gz", /a compressed file/]]
  ) {
    using folder = scratch({ "tail.yaml": flowOf(`path: ${path}`) });
    assert.match((await sohara(["check", "tail.yaml"], folder)).stderr, message);
  }
});

Deno.test("a served line reaches its file once through kill -9 and rotation", async () => {
  using folder = scratch({ "tail.yaml": flowOf("path: app.jsonl") });
  let count = 0;
  for (let round = 1; round <= 3; round++) {
    await using server = await spawnServer(folder);
    const before = linesOf(folder, "out.jsonl").length;
    append(folder, "app.jsonl", lines(range(count, count += 150_000)));
    await eventually(() => assert.ok(linesOf(folder, "out.jsonl").length > before));
    await server.kill();
    (round % 2 ? rename : copyTruncate)(folder, "app.jsonl", `app.jsonl-2027010${round}`);
  }
  await using _server = await spawnServer(folder);
  await eventually(() => assert.ok(folder.read("out.jsonl") === lines(range(0, count))));
});

Deno.test("a run with `checkpoint` resumes in a followed file, and appends each line once", async () => {
  const flow = `checkpoint: { every: 2 }\n${
    flowOf("path: app.jsonl").replace("file: out.jsonl", "{ file: out.jsonl, append: true }")
  }`;
  using folder = scratch({ "tail.yaml": flow });
  let count = 0;
  for (const signal of ["SIGKILL", "SIGINT", "SIGKILL", "SIGINT"]) {
    const child = spawnSohara(["run", "tail.yaml", "--resume"], folder), first = count;
    append(folder, "app.jsonl", lines(...range(count, count += 301)));
    // A kill falls into the middle of a piece.
    if (signal === "SIGKILL") await eventually(() => assert.ok(linesOf(folder, "out.jsonl").length > first + 5));
    else await has(folder, ...range(0, count));
    child.kill(signal);
    await child.stdin.close().then(() => child.output());
    if (signal === "SIGKILL") rename(folder, "app.jsonl", `app.jsonl.${count}`);
  }
});

Deno.test("a flow that would read its own output is refused", async () => {
  const follow = (path) => `steps:\n  - { file: "${path}", follow: true }\n`;
  const trigger = (options) => `triggers: [{ type: file, ${options} }]\nsteps:\n`;
  const cases = [
    [follow("logs/*.jsonl"), "logs/errors.jsonl", true],
    [follow("logs/*.jsonl"), "logs/${level}.jsonl", true],
    [follow("app.jsonl"), "app.jsonl", true],
    [follow("logs/*.log"), "logs/errors.jsonl", false],
    [follow("app.jsonl"), "${day}.jsonl", false],
    [trigger("path: inbox"), "inbox/out.jsonl", true],
    [trigger("path: inbox"), "inbox/out/all.jsonl", false],
    [trigger("path: 'inbox/**', done: inbox/done"), "inbox/done/all.jsonl", false],
  ];
  using folder = scratch(Object.fromEntries(
    cases.map(([start, output], n) => [`f${n}.yaml`, `${start}  - { file: '${output}', append: true }\n`]),
  ));
  const { stderr } = await sohara(["check", ...cases.map((_, n) => `f${n}.yaml`)], folder);
  assert.match(stderr, /watches logs\/\*.jsonl, so it would read this output again/);
  assert.deepEqual(cases.map((_, n) => stderr.includes(`f${n}.yaml:`)), cases.map((each) => each[2]), stderr);
});

Deno.test("`key=value` folders are columns of followed files, also of those that come later", async () => {
  const flow = flowOf("path: 'h/**/*.csv', types: { zip: string }");
  await using server = await serving({ "tail.yaml": flow, "h/d=1/zip=7/a.csv": "n,m\n1,1\n" });
  const all = [{ n: 1, m: 1, d: 1, zip: "7" }, { n: 2, m: 2, d: 2, zip: "8" }, { n: 3, m: 3, d: 1, zip: "7" }];
  await holds(server, "out.jsonl", all.slice(0, 1));
  server.write("h/d=2/zip=8/a.csv", "n,m\n2,2\n");
  await holds(server, "out.jsonl", all.slice(0, 2));
  await server.restart(() => append(server, "h/d=1/zip=7/a.csv", "3,3\n"));
  await holds(server, "out.jsonl", all);
});

Deno.test("a quote that is never closed fails its own line only, in a live file and in a rotated one", async () => {
  const row = (n) => ({ n, t: "x" }), files = { "a.csv": "n,t\n1,x\n", "b.csv": "n,t\n2,x\n", "c.csv": "n,t\n3,x\n" };
  await using server = await serving({ "tail.yaml": flowOf("path: '*.csv'"), ...files });
  await holds(server, "out.jsonl", [1, 2, 3].map(row));
  append(server, "c.csv", '0,"a cell\nof several\n');
  append(server, "a.csv", '0,"oops\n4,x\n5,x');
  rename(server, "a.csv", "a.csv.1");
  await holds(server, "out.jsonl", range(1, 6).map(row));
  append(server, "b.csv", '0,"oops\n6,x\n7,x\n');
  await holds(server, "out.jsonl", range(1, 8).map(row));
  await server.hasLogged(/dead letter: .*quote.*b\.csv:3/);
  append(server, "b.csv", '0,"oops\n8,x\n9,"x"\n');
  await holds(server, "out.jsonl", range(1, 10).map(row));
  await server.restart(() => append(server, "c.csv", 'lines"\n'));
  await holds(server, "out.jsonl", [...range(1, 10).map(row), { n: 0, t: "a cell\nof several\nlines" }]);
});

for (const [name, head, line] of [["a.jsonl", "", lines], ["a.csv", "n\n", (n) => `${n}\n`]]) {
  Deno.test(`a writer that keeps its offset through a truncation loses no line of ${name}`, async () => {
    await using server = await serving({ "tail.yaml": flowOf(`path: ${name}`), [name]: "" });
    using writer = Deno.openSync(server.path(name), { write: true });
    const write = (text) => writer.writeSync(new TextEncoder().encode(text));
    write(head + line(1));
    await has(server, 1);
    copyTruncate(server, name, `${name}-20270101`);
    write(line(2));
    await has(server, 1, 2);
    await server.restart(() => write(line(3)));
    await has(server, 1, 2, 3);
    await server.restart(() => {
      write(line(4));
      copyTruncate(server, name, `${name}-20270102`);
      compress(server, `${name}-20270102`);
      write(line(5));
    });
    await has(server, ...range(1, 6));
  });
}

Deno.test("a test reads a followed source's sample to its end", async () => {
  const tests = "tests:\n  - { input: s.jsonl, expect: [{ n: 2 }] }\n  - { expect: [{ n: 1 }] }\n";
  using folder = scratch({ "tail.yaml": flowOf("path: a.jsonl") + tests, "a.jsonl": lines(1), "s.jsonl": lines(2) });
  const { code, stdout } = await sohara(["test", "tail.yaml"], folder);
  assert.equal(code, 0, stdout);
});
