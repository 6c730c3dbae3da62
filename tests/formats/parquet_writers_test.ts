// Parquet as old and unusual writers store it. The files are put together page by page.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parquetMetadata } from "hyparquet";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { expandLz4 } from "../../src/formats/parquet/lz4.ts";
import { MAGIC, PAGE_HEADER, readFooter, writeFooter } from "../../src/formats/parquet/metadata.ts";
import { writeThrift } from "../../src/formats/parquet/thrift.ts";
import { Project } from "../checkpoint/support.ts";
import { shell } from "../support/cli.ts";
import { hasDuckdb } from "../support/duckdb.ts";

const joined = (...parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
const int32s = (...numbers) => new Uint8Array(Int32Array.from(numbers).buffer);
/** Levels as runs of one each, and as a page of the first version has them. */
const runs = (...levels) => levels.flatMap((level) => [2, level]);
const levels = (...given) => joined(int32s(2 * given.length), runs(...given));

const dataPage = (valueCount, bytes, more = {}) => ({
  type: 0,
  bytes,
  data: { valueCount, encoding: 0, definitionEncoding: 3, repetitionEncoding: 3, ...more },
});

/** Each leaf is its `pages`, and a `change` to what the footer says of them. */
function fileOf(schema, rowCount, ...leaves) {
  const out = new ByteWriter(), types = schema.filter(({ physical }) => physical !== undefined);
  out.append(MAGIC);
  const columns = leaves.map(({ pages, change = () => {}, encryption, trailer = [] }, index) => {
    const dataOffset = out.at;
    for (const { bytes, ...header } of pages) {
      writeThrift(out, PAGE_HEADER, { plainSize: bytes.length, size: bytes.length, ...header });
      out.append(bytes);
    }
    out.append(Uint8Array.from(trailer));
    const valueCount = pages.reduce((sum, page) => sum + ((page.data ?? page.dataV2)?.valueCount ?? 0), 0);
    const { physical, name } = types[index], size = out.at - dataOffset;
    const chunk = { physical, encodings: [0], path: [name], codec: 0, valueCount, plainSize: size, size, dataOffset };
    return { fileOffset: 0, encryption, chunk: { ...chunk, ...change(chunk) } };
  });
  const childCount = schema.reduce((count, { childCount = 0 }) => count + 1 - childCount, 0);
  const groups = [{ columns, plainSize: 0, rowCount }];
  writeFooter(out, { version: 1, schema: [{ name: "schema", childCount }, ...schema], rowCount, groups });
  return out.written();
}

/** The output's bytes, or the error. */
async function run(files, output, ...steps) {
  using project = new Project(
    `steps: [${["{ kind: source, file: in*.parquet }", ...steps, `{ kind: sink, file: ${output} }`]}]`,
  );
  [files].flat().forEach((file, index) => project.write(`in${index}.parquet`, file));
  return (await project.run()).error?.message ?? Deno.readFileSync(project.path(output));
}

async function read(file, ...steps) {
  const output = await run(file, "out.jsonl", ...steps);
  return typeof output === "string" ? output : new TextDecoder().decode(output).trim().replaceAll("\n", " ");
}

const int = (name, repetition = 0) => ({ name, physical: 1, repetition });
const group = (name, repetition, childCount, converted) => ({ name, repetition, childCount, converted });

Deno.test("a chunk ends with its last value, whatever its size and its dictionary's offset say", async () => {
  const pages = [
    { type: 2, bytes: int32s(7, 8), dictionary: { valueCount: 2, encoding: 2 } },
    dataPage(2, levels(1, 1), { encoding: 2 }),
  ];
  const flat = [pages[0], { ...pages[1], bytes: Uint8Array.of(1, 2, 1, 2, 0) }];
  const repeated = [pages[0], { ...pages[1], bytes: joined(levels(0, 0), levels(1, 1), flat[1].bytes) }];
  const faults = [
    { change: ({ size }) => ({ size: size - 13 }) },
    { change: ({ size }) => ({ size: size + 1e6 }) },
    { change: () => ({ dictionaryOffset: 0 }) },
    { change: () => ({ dictionaryOffset: -1 }) },
    { change: ({ dataOffset }) => ({ dictionaryOffset: dataOffset, dataOffset: 0 }) },
    { trailer: [0x26, 0xff, 0xff] },
  ];
  for (const fault of faults) {
    const file = fileOf([int("a"), int("b", 2)], 2, { pages: flat, ...fault }, { pages: repeated, ...fault });
    assert.equal(await read(file), '{"a":8,"b":[8]} {"a":7,"b":[7]}');
  }
});

Deno.test("lists and maps of two levels are read", async () => {
  const two = (definition, ...values) => ({
    pages: [dataPage(2, joined(levels(0, definition[0]), levels(definition[1], definition[1]), int32s(...values)))],
  });
  const list = [group("l", 1, 1, 3), int("array", 2)];
  assert.equal(await read(fileOf(list, 1, two([1, 2], 1, 2))), '{"l":[1,2]}');
  const map = [group("m", 1, 1, 2), group("map", 2, 2), int("key"), int("value")];
  assert.equal(await read(fileOf(map, 1, two([1, 2], 1, 2), two([1, 2], 3, 4))), '{"m":{"1":3,"2":4}}');
  const maps = [group("l", 1, 1, 3), group("array", 2, 1, 1), group("map", 2, 2, 2), int("key"), int("value")];
  assert.equal(await read(fileOf(maps, 1, two([1, 3], 1, 2), two([1, 3], 3, 4))), '{"l":[{"1":3},{"2":4}]}');
});

Deno.test("a row may go on in the next page of the second version", async () => {
  const page = (repetitions, ...values) => ({
    type: 3,
    bytes: joined(runs(...repetitions), runs(1, 1), int32s(...values)),
    dataV2: { valueCount: 2, encoding: 0, repetitionSize: 4, definitionSize: 4 },
  });
  const file = fileOf([int("a", 2)], 2, { pages: [page([0, 1], 1, 2), page([1, 0], 3, 4)] });
  assert.equal(await read(file), '{"a":[1,2,3]} {"a":[4]}');
});

Deno.test("LZ4 is read bare and in Hadoop's blocks of one or more parts", async () => {
  const size = (bytes) => int32s(bytes).reverse(), sized = (part) => joined(size(part.length), part);
  // Four bytes, a copy of them twice over, and twelve more.
  const first = joined([0x44], int32s(1), [4, 0, 0xc0], int32s(2, 3, 4)), second = joined([0x80], int32s(5, 6));
  const cases = [
    [first, 6],
    [joined(size(24), sized(first)), 6],
    [joined(size(32), sized(first), sized(second)), 8],
    [joined(size(24), sized(first), size(8), sized(second)), 8],
  ];
  for (const [bytes, count] of cases) {
    const pages = [{ ...dataPage(count, bytes), plainSize: 4 * count }];
    const file = fileOf([int("n")], count, { pages, change: () => ({ codec: 5 }) });
    assert.equal((await read(file)).replace(/\D/g, ""), "11123456".slice(0, count));
  }
  const [whole] = cases[2], damage = [fc.nat(whole.length - 1), fc.nat(255)];
  const ends = (at, byte) => [undefined, 32].includes(expandLz4(whole.with(at, byte), 32)?.length);
  fc.assert(fc.property(...damage, ends), { seed: 1, numRuns: 500 });
  for (let end = 0; end < whole.length; end++) assert.equal(expandLz4(whole.subarray(0, end), 32), undefined);
});

Deno.test("a page of text that continues the page before is refused, and not misread", async () => {
  const one = (number) => [0x80, 1, 4, 1, 2 * number];
  const page = (prefix, text) => dataPage(1, joined(one(prefix), one(text.length), Buffer.from(text)), { encoding: 7 });
  const textsWith = (prefix) =>
    fileOf([{ name: "s", physical: 6, repetition: 0 }], 2, { pages: [page(0, "ab"), page(prefix, "c")] });
  assert.equal(await read(textsWith(0)), '{"s":"ab"} {"s":"c"}');
  assert.match(await read(textsWith(1)), /a fault of parquet-mr before 1\.8/);
});

Deno.test("a legacy TIME is in UTC, and an INT96 keeps its year", async () => {
  const time = fileOf([{ ...int("t"), converted: 7 }], 1, { pages: [dataPage(1, int32s(36_000_250))] });
  assert.equal(await read(time), '{"t":"10:00:00.250Z"}');
  // As Spark does it: the sum wraps around, and the division cuts toward zero.
  const stored = (micros) => {
    const day = 86_400_000_000n, julian = BigInt.asIntN(64, micros + 2_440_588n * day);
    return joined(new Uint8Array(BigInt64Array.of(julian % day * 1000n).buffer), int32s(Number(julian / day)));
  };
  const times = ["0001-01-01T00:00:00", "9999-12-31T03:00:00", "+010000-01-01T00:00:01", "-005000-03-04T05:06:07"];
  const micros = [...times.map((time) => BigInt(Date.parse(`${time}Z`)) * 1000n), 9089380393200000000n];
  const file = fileOf([{ name: "t", physical: 3, repetition: 0 }], 5, {
    pages: [dataPage(5, joined(...micros.map(stored)))],
  });
  const expected = [...times, "+290000-12-30T23:00:00"].map((t) => JSON.stringify({ t })).join(" ");
  assert.equal(await read(file), expected);
  assert.equal(await read(await run(file, "out.parquet")), expected);
});

Deno.test("an encrypted file or column is called so, and the other columns can be read", async () => {
  const secret = { pages: [dataPage(1, int32s(9))], encryption: {} };
  const file = fileOf([int("a"), int("b")], 1, { pages: [dataPage(1, int32s(7))] }, secret);
  assert.match(await read(file), /the column "b" of \S+ is encrypted/);
  assert.equal(await read(file, "{ select: a }"), '{"a":7}');
  assert.match(await read(Buffer.from("PARE and what no one can read PARE")), /in0\.parquet is encrypted/);
});

Deno.test("an unknown annotation stays on a column's own values, without statistics", async () => {
  const annotated = (hex) => {
    const column = { name: "g", physical: 6, repetition: 0, logical: { other: { id: 17, hex } } };
    return fileOf([column], 1, { pages: [dataPage(1, joined(int32s(2), [1, 65]))] });
  };
  const file = annotated("18014100"),
    annotationIn = (bytes) => {
      const { schema, groups } = readFooter(bytes.subarray(-8 - parquetMetadata(bytes.buffer).metadata_length, -8));
      return schema[1].logical?.other && [schema[1].logical.other.hex, groups[0].columns[0].chunk.statistics?.min];
    };
  for (const steps of [[], ["{ sort: g }"], ["{ rename: { g: h } }"]]) {
    assert.deepEqual(annotationIn(await run(file, "out.parquet", ...steps)), ["18014100", undefined]);
  }
  assert.equal(annotationIn(await run(file, "out.parquet", `{ map: { g: "'POINT (1 2)'" } }`)), undefined);
  const mixed = await run([file, annotated("18014200")], "out.parquet");
  assert.deepEqual([annotationIn(mixed), await read(mixed)], [undefined, '{"g":"\\\\x01A"} {"g":"\\\\x01A"}']);
});

Deno.test("DuckDB finds its geometries and variants again in a copy", { ignore: !hasDuckdb }, async () => {
  using project = new Project("steps: [{ kind: source, file: in.parquet }, { kind: sink, file: out.parquet }]");
  const ask = async (sql) => {
    const { stdout, stderr } = await shell('duckdb -csv -c "$SQL"', { cwd: project.folder, env: { SQL: sql } });
    return stdout + stderr;
  };
  const point = "'POINT(1 2)'::geometry";
  for (const [value, version] of [[point, "V1"], [point, "V2"], [point, "NONE"], ["{a: 1}::variant", "V1"]]) {
    assert.equal(
      await ask(`copy (select ${value} v union all select null) to 'in.parquet' (geoparquet_version '${version}')`),
      "",
    );
    assert.ifError((await project.run()).error);
    const [before, after] = await Promise.all(
      ["in", "out"].map((name) => ask(`select typeof(v), v from '${name}.parquet'`)),
    );
    assert.match(before, /GEOMETRY|VARIANT/);
    assert.equal(after, before);
  }
});
