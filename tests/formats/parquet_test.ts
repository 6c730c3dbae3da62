import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import fc from "fast-check";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { heap } from "../../src/bytes/arena.ts";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { SoharaError } from "../../src/util/errors.ts";
import { assemble } from "../../src/formats/parquet/assemble.ts";
import { ParquetInput } from "../../src/formats/parquet/input.ts";
import { MAGIC, writeFooter } from "../../src/formats/parquet/metadata.ts";
import { slicesOf } from "../../src/formats/parquet/slices.ts";
import { writeThrift } from "../../src/formats/parquet/thrift.ts";
import { LocalFile } from "../../src/storage/local/random_access.ts";
import { numbers, Project } from "../checkpoint/support.ts";
import { shell } from "../support/cli.ts";
import { hasDuckdb } from "../support/duckdb.ts";

const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const bytesOf = (project, name) => Deno.readFileSync(project.path(name)).buffer;
const theirReading = (project, name) => parquetReadObjects({ file: bytesOf(project, name) });
const theirFile = (columnData, more = {}) => new Uint8Array(parquetWriteBuffer({ columnData, ...more }));

function attempt(project, from, to, ...steps) {
  const all = [`{ kind: source, type: file, path: ${from} }`, ...steps, `{ kind: sink, type: file, path: ${to} }`];
  project.write("flow.yaml", `steps: [${all}]`);
  return project.run();
}

async function convert(...args) {
  assert.ifError((await attempt(...args)).error);
}

Deno.test("values of every kind come back as they went in", async () => {
  const text =
    '{"id":8202522731445525542,"big":18446744073709551616,"money":12345678901234567.89,"x":0.1,"ok":true,"s":"é\\"\\n",' +
    '"list":[1,null],"struct":{"a":[{"b":"c"}]},"mixed":{}}\n' +
    '{"id":-1,"big":null,"money":null,"x":null,"ok":false,"s":"","list":[],"struct":null,"mixed":1}\n';
  using project = new Project("", { "in.jsonl": text });
  await convert(project, "in.jsonl", "a.parquet");
  await convert(project, "a.parquet", "out.jsonl");
  assert.equal(project.read("out.jsonl"), text);
  const [{ id, s, list, struct }] = await theirReading(project, "a.parquet");
  assert.deepEqual([id, s, list, struct], [8202522731445525542n, 'é"\n', [1n, null], { a: [{ b: "c" }] }]);
});

Deno.test("any table survives another writer, a copy and another reader", async () => {
  const row = fc.record({
    n: fc.option(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
    x: fc.option(fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0)),
    s: fc.option(fc.string({ unit: "grapheme" })),
    b: fc.option(fc.boolean()),
  }, { noNullPrototype: true });
  const types = { n: "INT64", x: "DOUBLE", s: "STRING", b: "BOOLEAN" };
  const check = async (rows, steps) => {
    const columns = Object.entries(types).map(([name, type]) => ({ name, type, data: rows.map((row) => row[name]) }));
    using project = new Project("", { "in.parquet": theirFile(columns, { rowGroupSize: 4 }) });
    await convert(project, "in.parquet", "out.parquet", ...steps);
    assert.deepEqual(await theirReading(project, "out.parquet"), rows);
  };
  const steps = fc.constantFrom([], [
    '{ type: map, expr: { k: "1" } }',
    "{ type: sort, by: [k] }",
    "{ type: map, project: [n, x, s, b] }",
  ]);
  await fc.assert(fc.asyncProperty(fc.array(row, { minLength: 1 }), steps, check), { seed: 1, numRuns: 12 });
});

Deno.test("a type that widens and a field that appears after a row group lose nothing", async () => {
  const early = lines([{ a: null, n: 1, code: 7 }]).repeat(140_000), last = { a: "x", n: 1.5, code: "A7", b: 1 };
  using project = new Project("", { "in.jsonl": early + lines([last]) });
  await convert(project, "in.jsonl", "out.parquet");
  const rows = await theirReading(project, "out.parquet");
  assert.deepEqual([rows.length, rows[0], rows.at(-1)], [140_001, { a: null, n: 1, code: "7", b: null }, {
    ...last,
    b: 1n,
  }]);
});

Deno.test("values keep their spelling in a column that turns to text in a later block", async () => {
  const files = {
    "in.csv": `a,b,c\n1.10,1,-0\n1e3,2.0,12345678901234567.50\n,,1\n${
      "1234567,1234567,1234567\n".repeat(50_000)
    }x,x,x\n`,
    "in.jsonl": `{"a":1.10,"b":[1.50],"c":{"p":1}}\n{"c":{"q":2}}\n${lines([{ pad: "p".repeat(999) }]).repeat(1200)}` +
      lines([{ a: "x", b: "x", c: "x" }]),
  };
  using project = new Project("", files);
  const firstRows = async (input) => {
    await convert(project, input, "out.parquet");
    return (await theirReading(project, "out.parquet")).slice(0, 2).map(({ a, b, c }) => [a, b, c]);
  };
  assert.deepEqual(await firstRows("in.csv"), [["1.10", "1", "-0"], ["1e3", "2.0", "12345678901234567.50"]]);
  assert.deepEqual(await firstRows("in.jsonl"), [["1.10", "[1.50]", '{"p":1}'], [null, null, '{"q":2}']]);
});

Deno.test("the statistics of text are its least and greatest bytes", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\0", "é", "😀"), maxLength: 9 });
  const check = async (first, rest) => {
    const texts = [first, ...rest], sorted = texts.filter((s) => s !== null).map((s) => Buffer.from(s));
    sorted.sort(Buffer.compare);
    using project = new Project("", { "in.jsonl": lines(texts.map((s) => ({ s }))) });
    await convert(project, "in.jsonl", "out.parquet");
    const { statistics } = parquetMetadata(bytesOf(project, "out.parquet")).row_groups[0].columns[0].meta_data;
    assert.deepEqual(
      [statistics.min_value, statistics.max_value, Number(statistics.null_count)],
      [String(sorted[0]), String(sorted.at(-1)), texts.length - sorted.length],
    );
  };
  await fc.assert(fc.asyncProperty(text, fc.array(fc.option(text)), check), { seed: 1, numRuns: 40 });
});

Deno.test("many rows are written as text just as their values would be", async () => {
  const column = (name, type, ...values) => ({
    name,
    type,
    data: Array.from({ length: 70 }, (_, row) => [...values, null][row % (values.length + 1)]),
  });
  const file = theirFile([
    column("plain", "STRING", "a", "", "é".repeat(30)),
    column("odd", "STRING", 'a"b', "c,d", "e\nf", "g\\h"),
    column("n", "INT64", -5n, 2n ** 62n),
    column("x", "DOUBLE", 1.5, -1e300, 0),
    column("at", "TIMESTAMP", new Date(0), new Date(4096 * 864e5), new Date(-1), new Date(3e14)),
  ]);
  using project = new Project("", { "in.parquet": file });
  for (const [name, options] of [["out.csv", ""], ["out.csv", ', delimiter: ":"'], ["out.jsonl", ""]]) {
    await convert(project, "in.parquet", name + options);
    const direct = project.read(name);
    await convert(
      project,
      "in.parquet",
      name + options,
      '{ type: map, expr: { plain: "[plain][0]", odd: "[odd][0]", n: "[n][0]", x: "[x][0]", at: "[at][0]" } }',
    );
    assert.equal(direct, project.read(name));
  }
});

Deno.test("a large row group is read in slices, whether its pages are short or long", async () => {
  const rows = Array.from({ length: 280_000 }, (_, n) => [n, n % 7 ? `t${n}` : null, n % 5 ? "ab"[n % 2] : null]);
  const columns = ["INT32", "STRING", "STRING"]
    .map((type, index) => ({ name: "abc"[index], type, data: rows.map((row) => row[index]) }));
  for (const pageSize of [50_000, 2 ** 30]) {
    using project = new Project("", { "in.parquet": theirFile(columns, { rowGroupSize: rows.length, pageSize }) });
    await convert(project, "in.parquet", "out.csv");
    assert.ok(project.read("out.csv") === `a,b,c\n${rows.join("\n")}\n`);
  }
});

Deno.test("a spool that release 0.1.0 left behind becomes a file", async () => {
  const spool = new URL("../fixtures/parquet_spool_1/spool", import.meta.url), parts = [];
  for await (const bytes of assemble(spool.pathname)) parts.push(...bytes);
  assert.deepEqual(await parquetReadObjects({ file: Uint8Array.from(parts).buffer }), [
    { n: 1n, x: "1.10", s: "é", b: true, l: [1n] },
    { n: null, x: "2.5", s: null, b: null, l: null },
    { n: 3n, x: "tbd", s: "é", b: false, l: [] },
  ]);
});

Deno.test("`schema` gives the types, and a record that does not fit leaves no file", async () => {
  const record = { n: 1, day: "2026-03-04", at: "1969-03-04T10:00:00.123456Z" };
  const sink =
    "out.parquet, schema: [{ name: n, type: int }, { name: day, type: date }, { name: at, type: timestamp }]";
  using project = new Project("", { "in.jsonl": lines([record]), "in.bad.jsonl": lines([record, { n: "x" }]) });
  assert.match((await attempt(project, "in.bad.jsonl", sink)).error.message, /n must be of type int/);
  assert.deepEqual(project.outputs(), {});
  await convert(project, "in.jsonl", sink);
  const { schema } = parquetMetadata(bytesOf(project, "out.parquet"));
  assert.deepEqual(schema.slice(2).map((each) => each.converted_type), ["DATE", "TIMESTAMP_MICROS"]);
  await convert(project, "out.parquet", "out.jsonl");
  assert.equal(project.read("out.jsonl"), lines([record]));
});

Deno.test("damage is an error that names the place, but only in a column that is used", async () => {
  const file = theirFile([{ name: "a", data: ["x", "y", "z"] }, { name: "b", data: [1, 2, 3] }]);
  using project = new Project("", { "in.cut.parquet": file.slice(0, -9), "in.parquet": file.fill(0xff, 4, 24) });
  assert.match((await attempt(project, "in.cut.parquet", "out.csv")).error.message, /cut short/);
  assert.match(
    (await attempt(project, "in.parquet", "out.csv")).error.message,
    /damaged: the column "a" in rows 1 to 3/,
  );
  assert.deepEqual(project.outputs(), {});
  await convert(project, "in.parquet", "out.csv", "{ type: map, project: [b] }");
  assert.equal(project.read("out.csv"), "b\n1\n2\n3\n");
});

/** A file of one column and one page, by default the plain numbers 7 and 8, with what no writer at hand would store. */
function madeFile({ page = new Uint8Array(Int32Array.of(7, 8).buffer), rowCount = 2, codec = 0, header, column }) {
  const i32s = (...names) => Object.fromEntries(names.map((name, index) => [index + 1, [name, "i32"]]));
  const spec = { ...i32s("type", "plainSize", "size", "crc"), 5: ["data", i32s("count", "values", "def", "rep")] };
  const data = { count: rowCount, values: 0, def: 3, rep: 3 }, out = new ByteWriter();
  out.append(MAGIC);
  writeThrift(out, spec, { type: 0, plainSize: page.length, size: page.length, crc: crc32(page) | 0, data, ...header });
  out.append(page);
  const size = out.at - MAGIC.length;
  const chunk = { physical: 1, encodings: [0], path: ["n"], codec, valueCount: rowCount, plainSize: size, size };
  writeFooter(out, {
    version: 1,
    schema: [{ name: "schema", childCount: 1 }, { name: "n", physical: 1, repetition: 0, ...column }],
    rowCount,
    groups: [{ columns: [{ fileOffset: 0, chunk: { ...chunk, dataOffset: 4 } }], plainSize: size, rowCount }],
  });
  return out.written();
}

Deno.test("a wrong checksum, an impossible type or size, and LZO are each named", async () => {
  using project = new Project("", { "in.parquet": madeFile({}) });
  await convert(project, "in.parquet", "out.csv");
  assert.equal(project.read("out.csv"), "n\n7\n8\n");
  const cases = [
    [{ header: { crc: 1 } }, /column "n".*its checksum/],
    [{ column: { converted: 5, scale: -2 } }, /impossible type/],
    [{ column: { converted: 5, scale: 4e8 } }, /impossible type/],
    [{ column: { logical: { decimal: {} } } }, /impossible type/],
    [{ column: { physical: 7, length: 1e9 } }, /impossible type/],
    [{ codec: 7, header: { plainSize: 2e9 } }, /impossible size/],
    [{ codec: 3 }, /compressed with LZO/],
  ];
  for (const [fault, message] of cases) {
    Deno.writeFileSync(project.path("in.parquet"), madeFile(fault));
    assert.match((await attempt(project, "in.parquet", "out.csv")).error.message, message);
  }
});

Deno.test("nulls of a great fixed length are read a few at a time", async () => {
  const column = { physical: 7, length: 2 ** 20, repetition: 1 }, sixtyNulls = Uint8Array.of(2, 0, 0, 0, 120, 0);
  using project = new Project("", { "in.parquet": madeFile({ page: sixtyNulls, rowCount: 60, column }) });
  using file = new LocalFile(Deno.openSync(project.path("in.parquet")));
  const slices = slicesOf(await ParquetInput.open(file, "in.parquet"), 0, () => heap);
  assert.deepEqual(await Array.fromAsync(slices, ({ rowCount }) => rowCount), [32, 28]);
});

Deno.test("a changed byte anywhere is read past or reported as the file's fault", async () => {
  const flat = Array.from({ length: 40 }, (_, n) => ({ n, s: `s${n % 3}`, x: n / 8, t: n % 5 ? `é${n}` : null }));
  const nested = flat.map(({ n }) => ({ n, l: [{ b: n > 9 }, null] }));
  using project = new Project("", { "flat.jsonl": lines(flat), "nested.jsonl": lines(nested) });
  for (const name of ["flat", "nested"]) await convert(project, `${name}.jsonl`, `${name}.parquet`);
  const check = async (name, place, flips) => {
    const good = Deno.readFileSync(project.path(`${name}.parquet`)), at = place % good.length;
    Deno.writeFileSync(project.path("in.parquet"), good.with(at, good[at] ^ flips));
    const { error } = await attempt(project, "in.parquet", "out.jsonl");
    assert.ok(!error || (error instanceof SoharaError && error.message.includes("in.parquet")), error?.stack);
  };
  const change = [fc.constantFrom("flat", "nested"), fc.nat(), fc.integer({ min: 1, max: 255 })].map(fc.noBias);
  await fc.assert(fc.asyncProperty(...change, check), { seed: 1, numRuns: 150 });
});

Deno.test("an empty result keeps its columns, and can be appended to", async () => {
  using project = new Project("", { "in.csv": numbers(2) });
  await convert(project, "in.csv", "out.parquet", "{ type: filter, where: n > 9 }");
  await convert(project, "out.parquet", "out.csv");
  assert.equal(project.read("out.csv"), "n\n");
  for (const _ of [1, 2]) await convert(project, "in.csv", "out.parquet, append: true");
  assert.deepEqual((await theirReading(project, "out.parquet")).map(({ n }) => n), [1n, 2n, 1n, 2n]);
});

Deno.test("a resumed run writes the same files, byte for byte", async () => {
  const data = Array.from({ length: 5000 }, (_, index) => index + 1);
  const flow = `checkpoint: { every: 1000 }
steps:
  - { kind: source, type: parquet, path: in.pq }
  - { type: trap }
  - { kind: sink, type: parquet, path: "out/\${n % 2}.parquet" }`;
  const files = { "in.pq": theirFile([{ name: "n", type: "INT32", data }], { rowGroupSize: 1000 }) };
  using whole = new Project(flow, files), broken = new Project(flow, files);
  assert.ifError((await whole.run()).error);
  broken.stopAt(3500);
  assert.match((await broken.run()).error.message, /stopped/);
  assert.ifError((await broken.run({ resume: true })).error);
  assert.deepEqual(broken.outputs(), whole.outputs());
  assert.equal((await theirReading(broken, "out/1.parquet")).length, 2500);
});

Deno.test("pages that zlib expands are read without a word on standard error", async () => {
  using project = new Project("", { "in.csv": numbers(20_000) });
  const script = "sohara run flow.yaml a.parquet --to csv --quiet";
  await convert(project, "in.csv", "a.parquet, compression: zstd");
  project.write("flow.yaml", 'steps: [{ type: filter, where: "true" }]');
  const { stdout, stderr } = await shell(script, { cwd: project.folder });
  assert.deepEqual([stdout === numbers(20_000), stderr], [true, ""]);
});

Deno.test("Parquet goes through pipes", async () => {
  using project = new Project('steps: [{ type: filter, where: "true" }]', { "in.csv": numbers(3) });
  const script = "sohara run flow.yaml --to parquet < in.csv | sohara run flow.yaml --from parquet --to csv";
  assert.equal((await shell(script, { cwd: project.folder })).stdout, numbers(3));
});

Deno.test({ name: "DuckDB's types are read exactly, and kept through a sort", ignore: !hasDuckdb }, async () => {
  const cases = [
    ["18446744073709551615::ubigint", "18446744073709551615"],
    ["4294967295::uinteger", "4294967295"],
    ["-3::tinyint", "-3"],
    ["1.1::float", "1.1"],
    ["-12345678901234567.89::decimal(22,2)", "-12345678901234567.89"],
    ["1.50::decimal(4,2)", "1.50"],
    ["date '0001-01-01'", '"0001-01-01"'],
    ["time '10:00:00.25'", '"10:00:00.250"'],
    ["timestamp '9999-12-31 23:59:59.999999'", '"9999-12-31T23:59:59.999999"'],
    ["timestamp_ns '1969-01-01 00:00:00.123456789'", '"1969-01-01T00:00:00.123456789"'],
    ["timestamptz '2026-03-04 10:00:00+01'", '"2026-03-04T09:00:00Z"'],
    ["from_hex('61ff')", '"a\\\\xFF"'],
    ["uuid '00112233-4455-6677-8899-aabbccddeeff'", '"00112233-4455-6677-8899-aabbccddeeff"'],
    ["map {1: [date '2026-03-04', null]}", '{"1":["2026-03-04",null]}'],
  ];
  using project = new Project("");
  const duckdb = async (sql) => (await shell(`duckdb -csv -c "${sql}"`, { cwd: project.folder })).stdout;
  await duckdb(`copy (select ${cases.map(([sql], index) => `(${sql}) as c${index}`)}) to 'in.parquet'`);
  await convert(project, "in.parquet", "out.jsonl");
  assert.equal(project.read("out.jsonl"), `{${cases.map(([, json], index) => `"c${index}":${json}`)}}\n`);
  const seen = (name) => duckdb(`select column_type from (describe from '${name}'); from '${name}'`);
  for (const steps of [[], ["{ type: sort, by: [c0] }"]]) {
    await convert(project, "in.parquet", "out.parquet", ...steps);
    assert.equal(await seen("out.parquet"), await seen("in.parquet"));
  }
  await duckdb("copy (select 'nan'::double as a, 'inf'::float as b) to 'in.parquet'");
  await convert(project, "in.parquet", "out.jsonl");
  assert.equal(project.read("out.jsonl"), '{"a":null,"b":null}\n');
});

Deno.test("the file is the same with any number of threads", async () => {
  const flow = "steps: [{ kind: source, type: file, path: in.csv }, { kind: sink, type: file, path: out.parquet }]";
  using project = new Project(flow, { "in.csv": numbers(800_000) });
  const written = [];
  for (const threads of [1, 2]) {
    assert.ifError((await project.run({ threads })).error);
    written.push(project.outputs()["out.parquet"]);
  }
  assert.ok(parquetMetadata(bytesOf(project, "out.parquet")).row_groups.length >= 4);
  assert.ok(written[0] === written[1]);
});

Deno.test(
  { name: "DuckDB and Sohara read each other's pages, statistics and codecs", ignore: !hasDuckdb },
  async () => {
    using project = new Project("");
    const duckdb = async (sql) => {
      const { stdout, stderr } = await shell(`duckdb -csv -noheader -c "${sql}"`, { cwd: project.folder });
      return stdout + stderr;
    };
    const columns = {
      rising: "i * 100003 - 3e9::bigint",
      few: "if(i % 5 = 0, null, i % 7)::int",
      float: "if(i % 3 = 0, null, i / 8 - 99)::float",
      flag: "if(i % 11 = 0, null, i % 3 = 0)",
      word: "if(i % 9 = 0, null, repeat('é', i % 14))",
      text: "if(i < 17000, null, md5(i::text))",
      wide: "(i % 50 - 9)::decimal(30, 2)",
      list: "[i, null]",
    };
    const table = `select ${Object.entries(columns).map(([name, sql]) => `${sql} as ${name}`)} from range(36000) t(i)`;
    const sum = (name) => `select count(*), sum(hash(t)) from (select *, row_number() over () from ${name}) t`;
    const bounds = (name) =>
      `select path_in_schema, stats_min_value, stats_max_value, stats_null_count from parquet_metadata(${name}) ` +
      "where path_in_schema in ('rising', 'few', 'float', 'word', 'text')";
    const codecs = { snappy: "zstd", zstd: "gzip", gzip: "none", lz4: "snappy", "zstd, parquet_version v2": "snappy" };
    for (const [theirs, ours] of Object.entries(codecs)) {
      const expected = await duckdb(
        `copy (${table}) to 'in.parquet' (compression ${theirs}); ${sum("'in.parquet'")}; ${bounds("'in.parquet'")}`,
      );
      const sink = `{ kind: sink, type: parquet, path: out.parquet, compression: ${ours} }`;
      project.write("flow.yaml", `steps: [{ kind: source, type: parquet, path: in.parquet }, ${sink}]`);
      assert.ifError((await project.run()).error);
      assert.match(expected, /^36000,/);
      assert.equal(await duckdb(`${sum("'out.parquet'")}; ${bounds("'out.parquet'")}`), expected);
    }
  },
);

Deno.test("a file of many pages is read in slices, and text that is not UTF-8 is refused", async () => {
  const row = (n) => `${n},${n % 7 ? n / 4 : ""},t${n},${n % 3 ? "ab" : "c"}\n`;
  const text = `n,x,s,few\n${Array.from({ length: 70_000 }, (_, n) => row(n)).join("")}`;
  using project = new Project("", { "in.csv": text });
  await convert(project, "in.csv", "a.parquet, compression: none");
  await convert(project, "a.parquet", "out.csv");
  assert.ok(project.read("out.csv") === text);
  const file = Buffer.from(bytesOf(project, "a.parquet"));
  Deno.writeFileSync(project.path("b.parquet"), file.with(file.indexOf("t40000"), 0xff));
  assert.match((await attempt(project, "b.parquet", "out.csv")).error.message, /"s" in rows 1 to 70000.*not UTF-8/);
});

Deno.test("fields that few records have keep their rows, and their spelling where they turn to text", async () => {
  const valueOf = (n) => [n, `t${n}`, n % 8 > 3, [n], { a: n }][n % 5];
  const records = Array.from({ length: 3000 }, (_, n) => ({ n, [`k${n % 200}`]: valueOf(n % 200) }));
  using project = new Project("", { "a.jsonl": lines(records) + '{"late":1.10}\n', "b.jsonl": '{"late":"x"}\n' });
  await convert(project, "'*.jsonl'", "a.parquet");
  const read = (await theirReading(project, "a.parquet"))
    .map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value != null)));
  const plain = JSON.parse(JSON.stringify(read, (_, value) => typeof value === "bigint" ? Number(value) : value));
  assert.deepEqual(plain, [...records, { late: "1.10" }, { late: "x" }]);
});

Deno.test("records that each have a name of their own are refused past the limit", async () => {
  using project = new Project("", { "in.jsonl": lines(Array.from({ length: 20_001 }, (_, n) => ({ [`k${n}`]: n }))) });
  assert.match((await attempt(project, "in.jsonl", "a.parquet")).error.message, /over 20,000 fields that few of them/);
});
