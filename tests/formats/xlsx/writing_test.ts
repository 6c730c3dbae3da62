import assert from "node:assert/strict";
import fc from "fast-check";
import { WorkbookLayout } from "../../../src/formats/xlsx/layout.ts";
import { Project } from "../../checkpoint/support.ts";
import { workbook } from "../../support/workbooks.ts";
import { lines, read, recordsOf, run, sink, source, write } from "./support.ts";

const PLAIN = { skip_rows: 0, extra_rows: "keep" };

Deno.test("any text and any double come back as they were", async () => {
  const unit = fc.oneof(
    fc.string({ unit: "binary", maxLength: 1 }),
    fc.constantFrom(..."<>&\"'\r\n\t\0 =", "_x0041_", "_x"),
  );
  const value = fc.oneof(
    fc.string({ unit, minLength: 1 }),
    fc.double({ min: -1e14, max: 1e14, noNaN: true }),
    fc.boolean(),
  );
  const values = fc.sample(value, { seed: 1, numRuns: 3000 })
    .filter((v) => typeof v === "number" ? Math.abs(v) > 1e-300 : v !== "");
  const records = values.map((v, n) => ({ n, v }));
  assert.deepEqual(await recordsOf(write(lines(records)), PLAIN), records);
});

Deno.test("a number that Excel would round is written as text", async () => {
  const kept = ["999999999999999", "-0.1234567890123456", "1e+21", "0.30000000000000004"];
  const asText = [
    "1234567890123456",
    "-8202522731445525542",
    "0.12345678901234567891",
    "12345678901234.56789",
    "1e400",
  ];
  const { texts } = await read(
    write([...kept, ...asText, "1.500000000000000000"].map((v) => `{"v":${v}}\n`).join("")),
    PLAIN,
  );
  assert.deepEqual(texts, [...kept, ...asText.map((v) => `"${v}"`), "1.5"].map((v) => `{"v":${v}}`));
});

Deno.test("times come back as they were, and those of a column of dates in ISO 8601", async () => {
  const times = [
    ...["2026-03-04", "1900-03-01", "1899-12-31", "9999-12-31", "2026-02-30", "10:00:00", "24:00:00", "03/04/2026"],
    ...["", ".250", ".999Z", "Z", "+01:00", ".123456Z"].map((rest) => `2026-03-04T23:59:59${rest}`),
  ].map((v) => ({ v }));
  assert.deepEqual(await recordsOf(write(lines(times)), PLAIN), times);
  assert.deepEqual(await recordsOf(write("a,b\n31.12.2025,x\n01.02.2026,x\n", { name: "in.csv" })), [
    { a: "2025-12-31", b: "x" },
    { a: "2026-02-01", b: "x" },
  ]);
  assert.deepEqual(await recordsOf(write("a,b\n03/04/2026,x\n", { name: "in.csv" })), [{ a: "03/04/2026", b: "x" }]);
});

Deno.test("a field that comes late gets a column, and nested values are JSON", async () => {
  using project = new Project("", { "in-1.jsonl": '{"a":1,"b":[1,{"c":2}]}\n', "in-2.csv": "c,A\n3,4\n" });
  assert.ifError((await run(project, [source("in-*"), sink("out.xlsx")])).error);
  assert.deepEqual(await recordsOf(Deno.readFileSync(project.path("out.xlsx")), PLAIN), [
    { a: 1, b: '[1,{"c":2}]', c: null },
    { a: 4, b: "", c: 3 },
  ]);
  const empty = await write("a,b\n", { name: "in.csv" }),
    bare = await write("a,b\n1,2\n", { name: "in.csv", header: false });
  assert.deepEqual(await recordsOf(empty, { header: false }), [{ column_1: "a", column_2: "b" }]);
  assert.deepEqual(await recordsOf(bare, { header: false }), [{ column_1: 1, column_2: 2 }]);
});

Deno.test("a template gives a sheet for each value, under a name that Excel takes", async () => {
  const long = "x".repeat(40),
    values = ["DE", "a/b [c]", "de", "", `${long}1`, `${long}2`, "'q'", "History", "R&D", "DE"];
  const book = await write(lines(values.map((v, n) => ({ v, n }))), { sheet: "${v}", columns: ["n"] });
  const names = [
    "DE",
    "a_b _c_",
    "de (2)",
    "_",
    long.slice(0, 31),
    `${long.slice(0, 27)} (2)`,
    "_q_",
    "History (2)",
    "R&D",
  ];
  assert.ok((await read(book)).error.includes(names.map((name) => `"${name}"`).join(", ")));
  assert.deepEqual(await recordsOf(book, { sheet: "DE" }), [{ n: 0 }, { n: 9 }]);
  const many = lines(Array.from({ length: 1001 }, (_, n) => ({ n })));
  await assert.rejects(write(many, { sheet: "${n}" }), /more than the limit of 1,000 sheets/);
});

Deno.test("a text that no cell holds fails its record", async () => {
  const records = [{ v: "é".repeat(32_767) }, { v: "x".repeat(32_768) }, { v: "z" }];
  await assert.rejects(write(lines(records)), /in\.jsonl:2.*"v".*32,767 characters/s);
  assert.deepEqual(await recordsOf(write(lines(records), { on_error: "continue" }), PLAIN), records.toSpliced(1, 1));
});

Deno.test("a record that no row holds fails alone, so that it can't spoil a server's file", async () => {
  const wide = Object.fromEntries(Array.from({ length: 16_385 }, (_, n) => [`c${n}`, n]));
  const text = lines([{ v: 1 }, wide, { ["x".repeat(32_768)]: 1 }, { v: 2 }]);
  await assert.rejects(write(text), /in\.jsonl:2.*16,384 columns/s);
  assert.deepEqual(await recordsOf(write(text, { on_error: "continue" })), [{ v: 1 }, { v: 2 }]);
});

Deno.test("row 1,048,577 is an error that leaves the old file", async () => {
  using project = new Project("", { "in.csv": `n\n${"1\n".repeat(1_048_576)}`, "out.xlsx": "old" });
  const { error } = await run(project, [source("in.csv"), sink("out.xlsx")]);
  assert.match(error.message, /"Sheet1" has more than the 1,048,576 rows.*`sheet`/);
  assert.equal(project.read("out.xlsx"), "old");
});

Deno.test("a sheet takes all the rows and columns that Excel does, and a server's goes on in another", () => {
  const frame = (rowCount, more) => ({ sheet: "S", rowCount, columns: [], hasHeader: true, ...more });
  const namesAfter = (...frames) => {
    const layout = new WorkbookLayout();
    for (const each of frames) layout.sheetFor(each).add(each);
    return layout.sheets.map(({ name }) => name);
  };
  const columns = (length) => Array.from({ length }, (_, n) => ({ name: `c${n}`, width: 1 }));
  assert.deepEqual(namesAfter(frame(1_048_574), frame(1, { columns: columns(16_384) })), ["S"]);
  assert.throws(() => namesAfter(frame(1_048_575), frame(1)), /1,048,576 rows/);
  assert.throws(() => namesAfter(frame(1, { columns: columns(16_385) })), /16,384 columns/);
  assert.deepEqual(namesAfter(frame(1_048_575), frame(1, { mayOverflow: true })), ["S", "S (2)"]);
});

Deno.test("`append` adds to the sheets of Sohara's own workbook, and leaves another program's alone", async () => {
  const theirs = await workbook([["a"], [1]]),
    first = [{ s: "A", v: "007" }, { s: "B", v: 1.5 }, { s: "A", v: "Total" }];
  using project = new Project("", {
    "theirs.xlsx": theirs,
    "ours.xlsx": await write(lines(first), { sheet: "${s}" }),
    "in.jsonl": '{"v":true,"s":"A"}\n',
  });
  const append = (path) => run(project, [source("in.jsonl"), sink(path, { append: true, sheet: "${s}" })]);
  assert.ifError((await append("ours.xlsx")).error);
  const ours = Deno.readFileSync(project.path("ours.xlsx"));
  assert.deepEqual(ours, await write(lines([...first, { s: "A", v: true }]), { sheet: "${s}" }));
  assert.match((await append("theirs.xlsx")).error.message, /can't append to .*theirs\.xlsx: another program/);
  assert.deepEqual(Deno.readFileSync(project.path("theirs.xlsx")), theirs);
});
