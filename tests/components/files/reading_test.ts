import assert from "node:assert/strict";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { transcoder } from "../../../src/formats/blocks/transcoder.ts";
import { scratch, shell, spawnSohara } from "../../support/cli.ts";
import { utf8 } from "../../support/formats.ts";
import { tryGraph } from "../../support/graph.ts";

const reading = (files, options = {}, ...steps) =>
  tryGraph({
    steps: [{ id: "in", kind: "source", type: "file", path: Object.keys(files)[0], ...options }, ...steps, {
      id: "out",
      type: "collect",
    }],
  }, { files });
const COPY = "steps: [{ type: filter, where: true }]";

Deno.test("a byte order mark and quoted names are no part of the keys", async () => {
  assert.deepEqual((await reading({ "in.csv": '\ufeff"a,b",c\r\n1,2\r\n' })).out, [{ "a,b": 1, c: 2 }]);
  assert.deepEqual((await reading({ "in.json": '\ufeff[{"a":1}]' })).out, [{ a: 1 }]);
});

Deno.test("a file named TSV may have another delimiter, but only if it has no tab", async () => {
  assert.deepEqual((await reading({ "in.tsv": "a,b\n1,x\n" })).out, [{ a: 1, b: "x" }]);
  assert.deepEqual((await reading({ "in.tsv": "a,b,c\td\nx,y,z\t1\n" })).out, [{ "a,b,c": "x,y,z", d: 1 }]);
  assert.deepEqual((await reading({ "in.tsv": "name\nLi, Ada\nNovak, Jo\n" })).out?.[0], { name: "Li, Ada" });
  for (const name of ["Place", "Stops in 2024"]) {
    const places = ["Rome, Lazio, Italy", "Lyon, Rhône, France", "Graz, Styria, Austria"];
    const { out } = await reading({ "in.tsv": [name, ...places].join("\n") });
    assert.deepEqual(out, places.map((place) => ({ [name]: place })));
  }
});

Deno.test("a pattern reads its files in order, each with its own header and format", async () => {
  const files = { "b.CSV": "N;x\n2;b\n", "a.csv": "x,n\na,1\n", "c.data": '{"n":3}', "d.csv": "", "e.csv": "x,n\n" };
  const { out } = await reading(files, { path: "*.*" }, {
    type: "map",
    expr: { $: "[n, ends_with(meta('file'), '.csv'), meta('line')]" },
  });
  assert.deepEqual(out, [[1, true, 2], [2, false, 2], [3, false, 1]]);
  assert.match((await reading(files, { path: "*.tsv" })).error.message, /no file matches .*\*\.tsv/);
  assert.match(
    (await reading(files, { path: ["a.csv", "gone.csv"] })).error.message,
    /can't read .*gone\.csv: no such file/,
  );
});

Deno.test("compressed files may come in several parts, and a cut one is an error", async () => {
  for (const [name, pack] of [["in.csv.gz", gzipSync], ["in.csv.zst", zstdCompressSync]]) {
    const whole = Uint8Array.of(...pack("n\n1\n"), ...pack("2\n"));
    assert.deepEqual((await reading({ [name]: whole })).out, [{ n: 1 }, { n: 2 }]);
    assert.match((await reading({ [name]: whole.subarray(0, -3) })).error.message, /is cut short/);
  }
});

Deno.test("another encoding is read when it is named, and refused when it is not", async () => {
  const gbk = { "in.csv": Uint8Array.of(...utf8("a|b\n1|"), 0x96, 0x7c, 0xce, 0xf7, 0x0a) };
  assert.deepEqual((await reading(gbk, { encoding: "gbk" })).out, [{ a: 1, b: "東西" }]);
  assert.match((await reading(gbk)).error.message, /in\.csv:2: the text is not UTF-8\. Set `encoding`/);
  const utf16 = {
    "in.csv": new Uint8Array(Uint16Array.from("\ufeffa\té\n1\t2\n", (unit) => unit.charCodeAt(0)).buffer),
  };
  assert.deepEqual((await reading(utf16, { encoding: "utf-16le" })).out, [{ a: 1, é: 2 }]);
  for (const encoding of [undefined, "utf-16be", "windows-1252"]) {
    assert.deepEqual((await reading(utf16, encoding && { encoding })).out, [{ a: 1, é: 2 }]);
  }
});

Deno.test("a name matches whatever its spaces, and however its accents are encoded", async () => {
  const files = { "in.csv": '"Unit\nprice",Net\u00a0sum,Zoe\u0308\n1,2,3\n' };
  const { out } = await reading(files, {}, { type: "map", project: ["unit price", "net sum", "zoë"] });
  assert.deepEqual(out.map(Object.values), [[1, 2, 3]]);
});

Deno.test("a byte that is not in the encoding fails only its row", async () => {
  const gbk = { "in.csv": Uint8Array.of(...utf8("a,b\n1,"), 0xce, 0xf7, ...utf8("\n2,"), 0xce, ...utf8("\n3,x\n")) };
  const { out, error } = await reading(gbk, { encoding: "gbk" });
  assert.deepEqual(out, [{ a: 1, b: "西" }]);
  assert.match(error.message, /in\.csv:3: the text is not valid gbk/);
  const goingOn = await reading(gbk, { encoding: "gbk", on_error: "continue" });
  assert.deepEqual(goingOn.out, [{ a: 1, b: "西" }, { a: 3, b: "x" }]);
});

Deno.test("UTF-16 is known by its byte order mark however it arrives, and a fault in it ends the run", async () => {
  const utf16 = (text) =>
    new Uint8Array(Uint16Array.from(`\ufeff${text}`.split(""), (unit) => unit.charCodeAt(0)).buffer);
  const little = utf16("a\r\n\ufffd\r\n😀\r\n"), big = little.map((_, at) => little[at ^ 1]);
  const packed = gzipSync(big);
  for (const files of [{ "in.csv": little }, { "in.csv": big }, { "in.csv.gz": packed }]) {
    assert.deepEqual((await reading(files, { path: Object.keys(files)[0] })).out, [{ a: "\ufffd" }, { a: "😀" }]);
  }
  const byteByByte = ReadableStream.from(Array.from(big, (byte) => Uint8Array.of(byte)));
  assert.equal(await new Response(byteByByte.pipeThrough(transcoder("gbk", true))).text(), "a\r\n\ufffd\r\n😀\r\n");
  assert.match((await reading({ "in.csv": utf16("a\n\ud800\n") })).error.message, /in\.csv is not valid utf-16le/);
});

Deno.test("a header in another encoding is blamed on that, and not on a column that is missed", async () => {
  const { error } = await reading({ "in.csv": Uint8Array.of(0xce, 0xf7, ...utf8("\n1\n")) }, { types: { 西: "int" } });
  assert.match(error.message, /in\.csv:1: the text is not UTF-8/);
});

Deno.test("a source's schema converts each record or fails it", async () => {
  const schema = [{ name: "amount", type: "decimal" }, { name: "day", type: "date", format: "%d.%m.%Y" }];
  const files = { "in.csv": "Amount;day\n0,10;01.02.2026\nlots;02.02.2026\n1.000,20;03.02.2026\n" };
  const { out, failed } = await reading(files, { schema, decimal: ",", on_error: "continue" }, {
    type: "map",
    expr: { $: "[amount * 3, day]" },
  });
  assert.deepEqual([out, failed], [[[0.3, "2026-02-01"], [3000.6, "2026-02-03"]], 1]);
});

Deno.test("a source's schema may be spelt as that of the step", async () => {
  const schema = { columns: [{ name: "zip", type: "string" }] };
  assert.deepEqual((await reading({ "in.csv": "zip\n10115\n" }, { schema })).out, [{ zip: "10115" }]);
});

Deno.test("a record may be megabytes long, up to the limit", async () => {
  const long = "x".repeat(2 * 2 ** 20);
  assert.deepEqual((await reading({ "in.jsonl": `{"a":1}\n{"a":"${long}"}\n{"a":3}` })).out, [{ a: 1 }, { a: long }, {
    a: 3,
  }]);
  const { error } = await reading({ "in.csv": `a,b\n1,2\n3,"open\n${"4,5678901234567\n".repeat(4.2 * 2 ** 20)}` });
  assert.match(
    error.message,
    /in\.csv:3: the record is larger than the limit of 64 MiB\. Look for a quote that is never closed/,
  );
});

Deno.test("a record on a slow pipe leaves at once, and a limit ends the run though the pipe stays open", async () => {
  using folder = scratch({ "flow.yaml": COPY });
  for (const lines of [["n\n1\n", "2\n"], ['{"n":1}\n', '{"n":2}\n'], ['[{"n":1}', ',{"n":2}']]) {
    const child = spawnSohara(["run", "flow.yaml", "--limit", "2"], folder);
    const input = child.stdin.getWriter(), output = child.stdout.getReader();
    for (const [index, line] of lines.entries()) {
      await input.write(utf8(line));
      assert.deepEqual((await output.read()).value, utf8(`{"n":${index + 1}}\n`));
    }
    assert.equal((await child.status).code, 0);
    await Promise.all([input.close().catch(() => {}), output.cancel(), child.stderr.cancel()]);
  }
});

Deno.test("a slow reader gets everything, and one that leaves ends the run quietly", async () => {
  using folder = scratch({ "flow.yaml": COPY });
  const slow = await shell(
    "(echo n; seq 1500000) | sohara run flow.yaml --to csv | (sleep 0.5; tail -n +2 | cmp - <(seq 1500000))",
    folder,
  );
  assert.deepEqual(slow, { code: 0, stdout: "", stderr: "" });
  assert.deepEqual(await shell("sohara run flow.yaml < <(yes 2>/dev/null) | head -1", folder), {
    code: 0,
    stdout: '{"y":"y"}\n',
    stderr: "",
  });
});
