import assert from "node:assert/strict";
import { Project } from "../../checkpoint/support.ts";
import { raw, styled, workbook } from "../../support/workbooks.ts";
import { lines, read, recordsOf, run, sink, source, write } from "./support.ts";

const ROWS = [["Item", "Amount"], ["a", 10], ["b", 200], ["c", 30]];
const formula = (text, stored) => raw(`><f>${text}</f><v>${stored}</v>`);
const itemsIn = async (book, options) => (await recordsOf(book, options)).map(({ Item }) => Item).join(" ");

Deno.test("a table's totals row is no record, whatever it holds", async () => {
  const parts = {
    "xl/_rels/s0.xml.rels": '<Relationships><Relationship Id="t" Type="x/table" Target="t.xml"/></Relationships>',
    "xl/t.xml": '<table ref="A1:B5" totalsRowCount="1"/>',
  };
  const book = await workbook([...ROWS, ["All", 0]], { parts });
  assert.equal(await itemsIn(book), "a b c");
  assert.equal(await itemsIn(book, { extra_rows: "keep" }), "a b c All");
});

Deno.test("a labelled row that sums its column is a total, whatever is stored", async () => {
  assert.equal(await itemsIn(workbook([...ROWS, ["Total", formula("SUBTOTAL(109,B2:B4)", 40)], ["d", 1]])), "a b c d");
  assert.equal(await itemsIn(workbook([...ROWS, ["Total Grip", formula("B4+1", 31)]])), "a b c Total Grip");
  const many = Array.from(
    { length: 9000 },
    (_, n) => n % 2 ? ["Total", formula("SUM(B2:B2)", 0)] : ["x".repeat(99), n],
  );
  const found = await recordsOf(workbook([ROWS[0], ...many]));
  assert.deepEqual(found.map(Object.values), many.filter((_, n) => n % 2 === 0));
});

Deno.test("a last total of only some rows is in doubt", async () => {
  assert.match((await read(workbook([...ROWS, ["Total", 40]]))).error, /"Total 40" may be a total/);
});

Deno.test("a merged header of two rows names each column, in CSV too", async () => {
  const rows = [["Name", "Address", null, "Age"], [null, "Street", "City", null], ["Ann", "Elm 1", "Oslo", 30]];
  const expected = [{ Name: "Ann", Street: "Elm 1", City: "Oslo", Age: 30 }];
  assert.deepEqual(await recordsOf(workbook(rows)), expected);
  assert.deepEqual(await recordsOf(rows.join("\n"), { name: "in.csv" }), expected);
});

Deno.test("numbers among amounts with a decimal comma keep their values through CSV", async () => {
  using project = new Project("", {
    "in.xlsx": await workbook([["n"], ["2,50"], ["1.234,50"], [1.234], [2.5]].map((row, n) => [n || "id", ...row])),
  });
  assert.ifError((await run(project, [source("in.xlsx"), sink("out.csv")])).error);
  const again = await recordsOf(Deno.readFileSync(project.path("out.csv")), { name: "in.csv" });
  assert.deepEqual(again.map(({ n }) => n), [2.5, 1234.5, 1.234, 2.5]);
});

Deno.test("a date cell passes a schema whose format is for text", async () => {
  const schema = [{ name: "day", type: "date", format: "%d/%m/%Y" }];
  const book = workbook([["id", "day"], [1, styled(0, 46085)], [2, "05/03/2026"]], { formats: [14] });
  assert.deepEqual((await recordsOf(book, { schema })).map(({ day }) => day), ["2026-03-04", "2026-03-05"]);
  assert.match((await read("day\n2026-03-04\n", { name: "in.csv", schema })).error, /not in the format/);
});

Deno.test("`append` finds a sheet again whose name was cut or cleaned", async () => {
  const records = ["x".repeat(40), "x".repeat(41), "Jan/Feb", "", "a", "A", "History", "a--b?"].map((s) => ({
    s,
    n: 1,
  }));
  using project = new Project("", { "in.jsonl": lines(records) });
  for (const order of [records, records.toReversed(), records]) {
    project.write("in.jsonl", lines(order));
    assert.ifError((await run(project, [source("in.jsonl"), sink("out.xlsx", { append: true, sheet: "${s}" })])).error);
  }
  const atOnce = await write(lines([...records, ...records, ...records]), { sheet: "${s}" });
  assert.deepEqual(Deno.readFileSync(project.path("out.xlsx")), atOnce);
});

Deno.test("a flow does not replace its input with one of its sheets", async () => {
  const book = await workbook({ A: ROWS, B: ROWS });
  using project = new Project("", { "two.xlsx": book, "one.xlsx": await workbook({ A: ROWS, B: [] }) });
  const rewrite = (path) => run(project, [source(path, { sheet: "A" }), sink(path)]);
  assert.match((await rewrite("two.xlsx")).error.message, /the sheets "A", "B", and those .* would be lost/);
  assert.deepEqual(Deno.readFileSync(project.path("two.xlsx")), book);
  assert.ifError((await rewrite("one.xlsx")).error);
});
