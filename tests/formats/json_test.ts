import assert from "node:assert/strict";
import { convert, decode, encode, readerOf, utf8 } from "../support/formats.ts";

Deno.test("JSON is an array, one value or one per line, also when it comes a byte at a time", async () => {
  const record = '{"s":"中😀","2":1.10,"1":{"id":8202522731445525542}}';
  const pretty = '{\n  "s": "中😀",\n  "2": 1.10,\n  "1": {\n    "id": 8202522731445525542\n  }\n}';
  for (
    const [input, count] of [
      [record, 1],
      [pretty, 1],
      [`${record}\r\n\r\n${record}`, 2],
      [`${record}\r${record}\r`, 2],
      [`${pretty}\n${pretty}\n`, 2],
      [`[${pretty},\n${record}]\n`, 2],
      ["[]", 0],
      ["", 0],
    ]
  ) {
    for (const cuts of [[], Array.from(utf8(input).keys())]) {
      assert.equal(await convert("json", "jsonl", input, { cuts }), `${record}\n`.repeat(count));
    }
  }
});

Deno.test("a JSON array is written with an item on each line", async () => {
  assert.equal(await convert("jsonl", "json", '{"a":1}\n2\n', { cuts: [8] }), '[\n{"a":1},\n2\n]\n');
  assert.equal(await convert("jsonl", "json", ""), "[]\n");
});

Deno.test("broken JSON is named by its line", () => {
  assert.match(
    decode("json", '[\n{"a":1},\n{"a":}]').errors[0],
    /^in:3: invalid JSON: found "}" where a value should be/,
  );
  assert.match(decode("json", '[{"a":1}').errors[0], /closing "]"/);
  assert.match(decode("jsonl", '{}\n{\n"a":1}').errors[0], /^in:2: .*`format: json`/);
  assert.equal(decode("json", '{"a":x}\n{"a":1}\n').records.length, 1);
});

Deno.test("a file named JSON Lines may hold one array, or values of several lines", async () => {
  const records = [{ a: 1 }, { a: [2] }], lines = '{"a":1}\n{"a":[2]}\n';
  for (
    const [input, expected] of [
      [JSON.stringify(records), lines],
      [JSON.stringify(records) + "\r\n\n", lines],
      [JSON.stringify(records, null, 2), lines],
      ['[{"a":1},\n{"a":[2]}]\n', lines],
      [records.map((record) => JSON.stringify(record, null, 2)).join("\n"), lines],
      ['[{"a":1}]\n[{"a":2}]\n', '[{"a":1}]\n[{"a":2}]\n'],
      ["[1,2]\n", "[1,2]\n"],
    ]
  ) {
    for (const cuts of [[], Array.from(utf8(input).keys())]) {
      assert.equal(await convert("jsonl", "jsonl", input, { cuts }), expected, input);
    }
  }
  for (const cut of ['{"a":', "[1,", "["]) {
    const { lines, errors } = decode("jsonl", `${cut}\n{"a":1}\n{"a":2}\n`);
    assert.deepEqual([lines, errors.length], [[2, 3], 1]);
  }
});

Deno.test("a long array on one line gives records before it ends, though it is named JSON Lines", () => {
  const input = JSON.stringify(Array(6000).fill({ text: "x".repeat(1000) }));
  const { batches, records } = decode("jsonl", input, { cuts: [5_000_000] });
  assert.deepEqual([batches.length, records.length], [2, 6000]);
});

Deno.test("an array is cut between its items, though objects inside them open alike", () => {
  const item = JSON.stringify({ id: 1, user: { id: 2 }, parts: [{ id: 3 }, { id: 4 }, { id: 5 }] });
  const bytes = utf8(`[${Array(200).fill(item)}`), cut = readerOf("json", {}).cutter(bytes);
  for (let length = 5000; length < 5100; length++) assert.equal(cut(bytes.subarray(0, length)) % (item.length + 1), 1);
});

Deno.test("fields are found among more layouts than are remembered, and in very wide records", () => {
  const wide = Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`w${i}`, i]));
  const records = Array.from({ length: 9000 }, (_, n) => {
    if (n % 1000 === 0) return { ...wide, n };
    return n % 3 === 0 ? { n, same: "é" } : { [`k${n}`]: null, n };
  });
  const input = records.map((record) => JSON.stringify(record) + "\n").join("");
  const { batches } = decode("jsonl", input, { cuts: [100_000, 150_000] });
  for (const name of ["n", "same", "w299"]) {
    const values = batches.flatMap((batch) => Array.from(batch.rows, (row) => batch.column(name).value(row)));
    assert.deepEqual(values, records.map((record) => record[name] ?? null));
  }
  const edited = batches.flatMap((batch) => batch.renamed("n", "m").without("same").records());
  assert.deepEqual([...edited.at(-1)], [["k8999", null], ["m", 8999]]);
});

Deno.test("fields are added to records of many layouts", async () => {
  const records = [{}, ...Array.from({ length: 100 }, (_, n) => ({ [`k${n}`]: [n, "é"], n }))];
  const input = records.map((record) => JSON.stringify(record).replaceAll(",", ", ") + "\n").join("");
  const [batch] = decode("jsonl", input).batches;
  const added = batch.with("m", batch.column("n")).with('"', batch.column("k7"));
  const expected = records.map((record) => ({ ...record, m: record.n ?? null, '"': record.k7 ?? null }));
  for (
    const [edited, objects] of [
      [added, expected],
      [added.with("m", batch.column("none")), expected.map((record) => ({ ...record, m: null }))],
      [added.without("n"), expected.map(({ n: _, ...rest }) => rest)],
    ]
  ) {
    assert.equal(await encode("jsonl", [edited]), objects.map((record) => JSON.stringify(record) + "\n").join(""));
    assert.deepEqual(edited.records().map(Object.fromEntries), objects);
  }
});

Deno.test("nesting stops at 256 levels", () => {
  const nested = (depth) => `{"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}\n`;
  const { records, errors } = decode("jsonl", nested(256) + nested(257) + nested(100_000) + nested(256));
  assert.deepEqual([records.length, errors.length], [2, 2]);
  assert.match(errors[0], /^in:2: .*limit of 256 levels/);
});

Deno.test("nesting stops there inside learned values too", () => {
  const nested = (depth) => `{"a":{"b":[${"[".repeat(depth - 3)}${"]".repeat(depth - 3)}]}}\n`;
  const { records, errors } = decode("jsonl", nested(256).repeat(700) + nested(257));
  assert.deepEqual([records.length, errors.length], [700, 1]);
});

Deno.test("known members in a wrong syntax are refused", () => {
  const learned = ['{"a":1,"b":[1,2]}', '{"b":[]}'].map((json) => `{"n":${json}}\n`).join("").repeat(100);
  const wrong = ['{"a":1{"b":[1]}', '{,"b":[1]}', ',"b":[1]}', '{"a":1,}', '{"a":01}', '{"a":-}', '{"a":1.}', '{"a":1]']
    .concat(["[1,]", "[,1]", "[1 2]", "[1}", "[1,\n2]"].map((list) => `{"b":${list}}`));
  for (const json of wrong) assert.equal(decode("jsonl", `${learned}{"n":${json}}\n`).records.length, 200, json);
});

Deno.test("members are found in values of several lines, under ids, and beyond what is noted of a chunk", async () => {
  const records = Array.from({ length: 2000 }, (_, n) => ({
    user: { é: n, tags: [{ t: `a,${n}` }] },
    byId: { [`k${n}`]: n },
    grid: Array(40).fill([n % 10]),
  }));
  for (const indent of [0, 2]) {
    const [batch] = decode("json", JSON.stringify(records, null, indent)).batches, user = batch.column("user");
    const columns = {
      n: user.child("é"),
      tag: user.child("tags").item(0).child("t"),
      id: batch.column("byId").child("k1999"),
      cell: batch.column("grid").item(0).item(0),
    };
    const rows = records.map((_, n) => `${n},"a,${n}",${n === 1999 ? n : ""},${n % 10}\n`);
    assert.equal(
      await encode("csv", [batch.project(new Map(Object.entries(columns)))]),
      `n,tag,id,cell\n${rows.join("")}`,
    );
  }
});

Deno.test("records whose names never repeat are all read", async () => {
  const input = Array.from({ length: 5000 }, (_, i) => `{"id":${i},"k${i}":{"x":${i}}}\n`).join("");
  assert.equal(await convert("jsonl", "jsonl", input), input);
});

Deno.test("text is a line per record, blank ones too", async () => {
  assert.equal(
    await convert("text", "jsonl", '"a",b\r\n\nlast'),
    '{"line":"\\"a\\",b"}\n{"line":""}\n{"line":"last"}\n',
  );
  assert.equal(await convert("jsonl", "text", '{"n":1,"line":"a"}\n{"only":2}\n"bare"\n'), "a\n2\nbare\n");
  await assert.rejects(convert("jsonl", "text", '{"a":1,"b":2}'), /needs a field `line`/);
});

Deno.test("records whose names never repeat take memory in proportion to their number", async () => {
  const lines = Array.from({ length: 5000 }, (_, n) => `{"id": ${n}, "k${n}": "v\\n${n}"}\n`).join("");
  const { batches } = decode("jsonl", lines), { arena } = batches[0], { int32 } = arena;
  let marks = 0;
  arena.int32 = (length) => (marks += length, int32(length));
  try {
    assert.equal(await encode("jsonl", batches), lines.replaceAll(" ", ""));
  } finally {
    arena.int32 = int32;
  }
  assert.ok(marks < 100 * 5000, `${marks} marks`);
});

Deno.test("records whose names come in any order keep it", async () => {
  const names = ["a", "b", "c", "d", "é", 'q"'];
  const records = Array.from({ length: 120 }, (_, n) => {
    const order = names.toSorted((x, y) => (x.charCodeAt(0) * n) % 121 - (y.charCodeAt(0) * n) % 121);
    return Object.fromEntries(order.slice(0, n % 7).map((name) => [name, n]));
  });
  const spaced = records.map((record) => JSON.stringify(record).replaceAll(":", ": ") + "\n").join("");
  assert.equal(await convert("jsonl", "jsonl", spaced), spaced.replaceAll(" ", ""));
});
