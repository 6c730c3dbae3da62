import assert from "node:assert/strict";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { unpacked } from "../../../src/formats/blocks/packing.ts";
import { ChunkedInput } from "../../../src/storage/chunked_input.ts";
import { chunksOf } from "../../../src/storage/streams.ts";
import { assertResumes, numbers, Project } from "../../checkpoint/support.ts";
import { bucketTest, copy } from "../../storage/s3/support.ts";
import { archive } from "../../support/archives.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { fileServer } from "../../support/file_server.ts";
import { workbook } from "../../support/workbooks.ts";

const parquet = (...data) => new Uint8Array(parquetWriteBuffer({ columnData: [{ name: "n", data }] }));
const TWO = { "b.csv": "n\n2\n", "a.csv": "n\n1\n" };

/** The lines of the output with spaces between them, or the error. */
async function read(path, files, { source = "", steps = [], logs = [] } = {}) {
  const all = [`{ kind: source, file: ${JSON.stringify(path)}, ${source} }`, ...steps, "{ kind: sink, file: out.csv }"];
  using project = new Project(`steps: [${all}]`, { ...files, "out.csv": "old" });
  const { error } = await project.run();
  logs.push(...project.logs.map((line) => line.replaceAll(`${project.folder}/`, "")));
  if (error) assert.equal(project.read("out.csv"), "old");
  return (error?.message.replace('step "file" failed: ', "") ?? project.read("out.csv").trim().replaceAll("\n", " "))
    .replaceAll(`${project.folder}/`, "");
}

const NAMES = { steps: ["{ map: { file: meta('file') } }", "{ select: file }"] };

Deno.test("an archive's files are read in the order of their names, with the columns of all", async () => {
  const files = { "b.csv": "m,n\n007,2\n", "a.csv": "n\n1\n", "sub/": "", "sub/c.csv": "n;m\n3;12\n" };
  for (const form of [{}, { zip64: true }, { method: 0 }]) {
    assert.equal(await read("x.zip", { "x.zip": archive(files, form) }), "n,m 1, 2,007 3,12");
  }
  assert.equal(await read("x.zip", { "x.zip": archive(files) }, NAMES), "file x.zip/a.csv x.zip/b.csv x.zip/sub/c.csv");
});

Deno.test("a path goes on into an archive as into a folder", async () => {
  const files = {
    "x.zip": archive({ ...TWO, "sub/c.csv": "n\n3\n", "[d].txt": "4\n", "README.txt": "hello" }),
    "y.ZIP": archive({ "top/e.csv": "n\n5\n", "__MACOSX/top/._e.csv": "\0" }),
    "folder.zip/f.csv": "n\n6\n",
  };
  const cases = [
    ["x.zip/*.csv", "n 1 2"],
    ["x.zip/**/*.csv", "n 1 2 3"],
    ["x.zip/sub", "n 3"],
    ["x.zip/[d].txt", "line 4"],
    ["x.zip/*.txt", "line 4"],
    ["x.zip/README.txt", "line hello"],
    ["y.ZIP/*.csv", "n 5"],
    ["{x.zip,y.ZIP}", "n 1 2 3 5"],
    ["folder.zip/*.csv", "n 6"],
    ["x.zip/*.json", "no file in x.zip matches *.json; it holds README.txt, [d].txt, a.csv, b.csv, sub/c.csv"],
  ];
  for (const [path, expected] of cases) assert.equal(await read(path, files), expected, path);
  const days = {
    "1.zip": archive(TWO),
    "2.zip": archive({ "a.csv": "n\n3\n" }),
    "3.zip": archive({ "b.csv": "n\n4\n" }),
  };
  assert.equal(await read("*.zip/b.csv", days), "n 2 4");
});

Deno.test("litter is left out silently, notes are named, and a doubt stops the run", async () => {
  const litter = ["__MACOSX/._a.csv", ".DS_Store", "Thumbs.db", "sub/desktop.ini", "~$a.xlsx", "_SUCCESS"];
  const notes = ["LICENSE", "README.md", "info.txt", "logo.png", "manifest.json"], logs = [];
  const zip = archive({ ...Object.fromEntries([...litter, ...notes].map((name) => [name, "\0"])), ...TWO });
  assert.equal(await read("x.zip", { "x.zip": zip }, { logs }), "n 1 2");
  assert.deepEqual(logs.filter((line) => !line.startsWith("reading")), [`x.zip: skipped ${notes.join(", ")}`]);
  const texts = archive({ "stops.txt": "n\n1\n", "readme.txt": "hello" });
  assert.equal(await read("x.zip", { "x.zip": texts }, { source: "format: csv" }), "n 1");
  const doubtful = archive({ ...TWO, "more.dat": numbers(20_000) });
  assert.match(await read("x.zip", { "x.zip": doubtful }), /more.dat beside a.csv.* as in x.zip\/\*\*\/\*.csv$/);
});

Deno.test("each file in an archive has its own format, unless `format` picks one", async () => {
  const files = {
    "x.zip": archive({
      "1.csv": "n\n1\n",
      "2.parquet": parquet(2, 3),
      "3.xlsx": await workbook([["n"], [4]]),
      "4.jsonl.gz": gzipSync('{"n":5}'),
      "5.parquet": parquet(6),
    }),
  };
  assert.equal(await read("x.zip", files), "n 1 2 3 4 5 6");
  assert.equal(await read("x.zip", files, { source: "format: parquet" }), "n 2 3 6");
  assert.equal(await read("x.zip", files, { source: "format: xlsx, encoding: utf-16le" }), "n 4");
});

Deno.test("names are read as UTF-8, or else in the code page that goes with `encoding`", async () => {
  const cases = [
    ["Mu\u0308ller.csv", "", "Müller"],
    [[0x4d, 0x81, ...Buffer.from(".csv")], "", "Mü"],
    [[0x95, 0x5c, ...Buffer.from(".csv")], "encoding: shift_jis", "表"],
    [[0x9f, ...Buffer.from(".csv")], "encoding: windows-1251", "Я"],
    ["a\\b.csv", "", "a/b"],
  ];
  for (const [name, source, expected] of cases) {
    const files = { "x.zip": archive([[name, "n\n1\n"]]) };
    assert.equal(await read(`x.zip/${expected}.csv`, files, { source, ...NAMES }), `file x.zip/${expected}.csv`);
  }
});

Deno.test("what can't be read is refused with its cause, and the old output stays", async () => {
  const tar = Buffer.alloc(1024), flipped = archive({ "a.csv": "n\n1\n" }, { method: 0 });
  tar.write("ustar\0", 257);
  flipped[37] ^= 2;
  const lastPart = archive(TWO).slice(9);
  lastPart[lastPart.length - 18] = 1;
  const cases = [
    ["x.zip", archive(TWO, { flags: 1 }), /^a.csv in x.zip is encrypted; unpack it with its password/],
    ["x.zip", archive(TWO, { method: 12 }), /packed by another method/],
    ["x.zip", archive(TWO).slice(0, -30), /^x.zip is cut short or damaged/],
    ["x.zip", lastPart, /^x.zip is one part of a split archive/],
    ["x.zip", "", /^x.zip is cut short or damaged/],
    ["x.zip", archive({ "a.csv": numbers(99_999) }, { size: 2 ** 18 }), /^x.zip is cut short or damaged/],
    ["x.zip", flipped, /^x.zip is cut short or damaged/],
    ["x.zip", archive({ "a.csv": numbers(99) }, { size: 9 }), /^x.zip is cut short or damaged/],
    ["x.zip", archive(TWO, { size: 2 ** 30 }), /^x.zip unpacks to over 1 GiB and over 200 times its size/],
    ["x.zip", archive({ ".DS_Store": "" }), /^x.zip has no files in it/],
    ["x.zip", archive([["a.csv", "n\n1"], ["a.csv", "n\n2"]]), /two files called a.csv/],
    ["x.zip", archive({ "in.zip": archive(TWO) }), /^x.zip\/in.zip is a zip archive; .* take it out/],
    ["x.zip", archive({ "a.csv": "n,m\n1,2\n3,4,5\n6,7\n" }), /x.zip\/a.csv:3/],
    ["x.zip", "<!doctype html><p>Log in", /^x.zip is HTML/],
    ["x.zip/*.csv", "n\n1\n", /^x.zip is no zip archive/],
    ["x.tar.gz", gzipSync(tar), /is a tar archive.*`tar -xf`/],
    ["x.tgz/*.csv", gzipSync(tar), /^x.tgz is a tar archive/],
    ["x.csv", Buffer.from("7z\xbc\xaf\x27\x1c", "latin1"), /is a 7z archive.*`7z x`/],
    ["x.rar", "Rar!\x1a\x07", /is a RAR archive/],
    ["x.csv.gz", "BZh91AY&SY", /is compressed with bzip2/],
    ["x.csv.gz", Uint8Array.of(0x1f), /cut short or is not gzip/],
  ];
  for (const [path, bytes, expected] of cases) {
    assert.match(await read(path, { [path.split("/")[0]]: bytes }), expected);
  }
});

Deno.test("the first bytes tell the compression, whatever the name says", async () => {
  const text = "n\n1\n";
  const cases = [
    ["x.csv", gzipSync(text)],
    ["x.csv.gz", zstdCompressSync(text)],
    ["x.csv.zst", text],
    ["x.zip", gzipSync(text)],
    ["x.zip", text + "\n".repeat(30)],
    ["x.zip", Buffer.concat([Buffer.from("#!/bin/sh\n"), archive({ "a.csv": text })])],
    ["x", gzipSync(zstdCompressSync(text))],
    ["x.csv", archive({ "a.json": '[{"n":1}]' })],
    ["x.gz", gzipSync(archive({ "a.csv": text }))],
    ["x.parquet", gzipSync(parquet(1))],
    ["x.zip", await workbook([["n"], [1]])],
  ];
  for (const [name, bytes] of cases) assert.equal(await read(name, { [name]: bytes }), "n 1", name);
  assert.equal(await read("x.csv", { "x.csv": "PK,(\n1,2\n" }), "PK,( 1,2");
  assert.match(await read("x", { x: gzipSync(text) }, { source: "compression: none" }), /compressed with gzip/);
});

Deno.test("the first bytes may come one at a time, and only a second layer has a limit", async () => {
  const lengthOf = async (bytes, step = bytes.length) => {
    let at = 0, length = 0;
    const raw = new ChunkedInput(() =>
      Promise.resolve(at < bytes.length ? Uint8Array.from(bytes.subarray(at, at += step)) : undefined)
    );
    for await (const chunk of chunksOf((await unpacked(raw, { name: "it" })).input)) length += chunk.length;
    return length;
  };
  for (const bytes of [gzipSync("abc"), zstdCompressSync(gzipSync("abc")), Buffer.from("PK\x03")]) {
    assert.equal(await lengthOf(bytes, 1), 3);
  }
  const large = Buffer.concat(Array(65).fill(zstdCompressSync(Buffer.alloc(2 ** 24))));
  assert.equal(await lengthOf(large), 65 * 2 ** 24);
  await assert.rejects(lengthOf(gzipSync(large)), /it unpacks to over 1 GiB/);
});

Deno.test("the commands take an archive, also from a pipe and as a join's table", async () => {
  const zip = archive({ "t.csv": "n,m\n1,x\n", "README": "hello" });
  using folder = scratch({ "x.zip": zip, "in.csv": "n\n1\n" });
  const cases = [
    [["convert", "--to", "csv"], archive({ "a.parquet": parquet(1), "b.csv": "n\n2\n" }), /^n\n1\n2\n$/],
    [["convert", "--to", "csv"], zstdCompressSync("n\n1\n"), /^n\n1\n$/],
    [["run", "-e", "map: { f: meta('file') }"], zip, /"f":"stdin\/t.csv"/],
    [["describe", "x.zip"], "", /x.zip\/t.csv/],
    [["run", "-e", "join: { with: x.zip/*.csv, on: n }", "in.csv"], "", /^{"n":1,"m":"x"}\n$/],
  ];
  await Promise.all(cases.map(async ([args, stdin, expected]) => {
    const { stdout, stderr } = await sohara(args, { ...folder, stdin });
    assert.match(stdout, expected, stderr);
  }));
});

Deno.test("a run resumes within an archive of several formats, unless that has changed", async () => {
  const files = {
    "1.csv": numbers(5),
    "2.parquet": parquet(6, 7, 8, 9, 10, 11),
    "3.csv": "n\n12\n13\n14\n15\n16\n17\n",
  };
  const steps = "[{ kind: source, file: in.zip }, { type: trap }, { kind: sink, file: out.csv }]";
  await assertResumes(steps, { "in.zip": archive(files) });
  await using server = await fileServer({ "/in.zip": archive(files) });
  await assertResumes(steps.replace("file: in.zip", `http: "${server.url}/in.zip"`), {});
  using project = new Project(`checkpoint: { every: 100000 }\nsteps: ${steps}`, { "in.zip": archive(files) });
  const text = numbers(400_000);
  project.write("in.zip", archive({ "0.csv": "n\n", "1.csv": text }));
  project.stopAt(399_000);
  await project.run();
  assert.ifError((await project.run({ resume: true })).error);
  assert.ok(project.read("out.csv") === text);
  project.stopAt(399_000);
  await project.run();
  project.write("in.zip", archive(files));
  assert.match((await project.run({ resume: true })).error.message, /in\.zip changed/);
});

Deno.test("an archive on a web server is read by ranges, or else whole", async () => {
  const noise = Buffer.concat(Array(80).fill(crypto.getRandomValues(new Uint8Array(2 ** 16))));
  const many = Array.from({ length: 200 }, (_, n) => [`${1000 + n}.csv`, `n\n${n + 1}\n`]);
  const zip = archive([...many, ["a b.bin", noise], ["a b.tsv", "n\n0\n"]], { method: 0 });
  await using server = await fileServer({ "/x.zip": zip, "/x.zip/download": archive(TWO), "/y.zip/a.csv": "n\n9\n" });
  const all = numbers(200).trim().replaceAll("\n", " ");
  assert.equal(await read(`${server.url}/x.zip/*.csv?sig=1`), all);
  assert.ok(server.requests.length < 10 && server.requests.every(({ url }) => url === "/x.zip?sig=1"));
  assert.ok(server.sent < zip.length / 2, `it sent ${server.sent}`);
  assert.equal(await read(`${server.url}/x.zip/a%20b.tsv?sig=1`, {}, NAMES), `file ${server.url}/x.zip/a b.tsv`);
  assert.equal(await read(`${server.url}/x.zip/download`), "n 1 2");
  assert.equal(await read(`${server.url}/y.zip/a.csv`), "n 9");
  assert.match(await read(`${server.url}/z.zip/*.csv`), /z.zip answered 404/);
  Object.assign(server.behaviour, { ranges: false, etag: false, length: false });
  assert.equal(await read(`${server.url}/x.zip/*.csv`), all);
});

bucketTest("archives in a bucket are matched and read, and so are their folders", async ({ bucket, run }) => {
  await bucket.put("day=1/x.zip", archive(TWO));
  await bucket.put("day=2/x.zip", archive({ "a.csv": "n\n3\n" }));
  assert.equal((await run(copy("~/*/*.zip/a.csv", "out.csv"))).read("out.csv"), "n,day\n1,1\n3,2\n");
});
