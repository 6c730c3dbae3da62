import assert from "node:assert/strict";
import fc from "fast-check";
import { parseRange } from "../../../src/formats/xlsx/range.ts";
import { SheetText } from "../../../src/formats/xlsx/sheet_text.ts";
import { SharedStrings } from "../../../src/formats/xlsx/strings.ts";
import { Malformed } from "../../../src/formats/xlsx/xml.ts";
import { Project } from "../../checkpoint/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { raw, rowsXml, styled, workbook, zip } from "../../support/workbooks.ts";
import { read, recordsOf, run, sink, source } from "./support.ts";

const PLAIN = { skip_rows: 0, extra_rows: "keep" };
const sheetOf = (xml) => `<worksheet><sheetData>${xml}</sheetData></worksheet>`;

/** Each case is a cell and the JSON of its value. They stand in one column, and then each in one of its own. */
async function assertCells(cases, settings, options) {
  const together = await read(workbook([["v"], ...cases.map(([cell]) => [cell])], settings), { ...PLAIN, ...options });
  assert.deepEqual([together.error, together.texts], [undefined, cases.map(([, json]) => `{"v":${json}}`)]);
  if (options) return;
  const apart = await read(workbook([cases.map((_, n) => `c${n}`), cases.map(([cell]) => cell)], settings), PLAIN);
  assert.deepEqual(apart.texts, [`{${cases.map(([, json], n) => `"c${n}":${json}`)}}`]);
}

Deno.test("a cell keeps its own type, whatever its column holds", () =>
  assertCells([
    ["007", '"007"'],
    ["12", '"12"'],
    ["true", '"true"'],
    ["8202522731445525542", '"8202522731445525542"'],
    [12, "12"],
    [-1.234, "-1.234"],
    [true, "true"],
    [false, "false"],
    [raw("><v>8202522731445525542</v>"), "8202522731445525542"],
    [raw("><v>19.899999999999999</v>"), "19.9"],
    [raw("><v>0.30000000000000004</v>"), "0.30000000000000004"],
    [raw("><v>1.5E-3</v>"), "0.0015"],
    [raw("><v> 2.0 </v>"), "2"],
    [raw('t="e"><v>#DIV/0!</v>'), '"#DIV/0!"'],
    [raw('t="d"><v>2026-03-04T10:00:00</v>'), '"2026-03-04T10:00:00"'],
    [raw("><f>A1&amp;B1</f><v>3</v>"), "3"],
    [raw('t="str"><f t="shared" si="0"/><v>a "b"</v>'), '"a \\"b\\""'],
    [raw("><f>1+2</f><v/>"), '"#UNCALCULATED!"'],
  ]));

Deno.test("text is read through runs, escapes and references", async () => {
  const texts = [
    ['<r><rPr><b/></rPr><t xml:space="preserve">a </t></r>\n<r><t>b</t></r>', "a b"],
    ['<t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>', "東京"],
    ["<t>&lt;&amp;amp;&quot;\t&#128512;&#xE9;</t>", '<&amp;"\t😀é'],
    ["<t>a\r\nb_x000D__x005F_x0041_</t>", "a\nb\r_x0041_"],
    ["<t>a<![CDATA[<b>&amp;]]><!-- </t> -->c</t>", "a<b>&amp;c"],
    ["<t>&secret;</t>", "&secret;"],
  ];
  await assertCells(
    texts.flatMap(([xml, text], n) =>
      [`t="s"><v>${n}</v>`, `t="inlineStr"><is>${xml}</is>`].map((cell) => [raw(cell), JSON.stringify(text)])
    ),
    { strings: texts.map(([xml]) => xml) },
  );
});

Deno.test("a format makes a number a date, a time or a code with leading zeros", async () => {
  const cases = [
    [14, 46085, "2026-03-04"],
    [14, 46085.5, "2026-03-04T12:00:00"],
    [14, 59, "1900-02-28"],
    [14, 61, "1900-03-01"],
    [14, 1e9, 1e9],
    [22, 46085, "2026-03-04T00:00:00"],
    [22, 46085.99999999999, "2026-03-05T00:00:00"],
    ["dd.mm.yyyy hh:mm:ss.000", 46085.416669560185, "2026-03-04T10:00:00.250"],
    ['[$-411]yyyy"年"m"月"d"日";@', 46085, "2026-03-04"],
    [31, 46085, "2026-03-04"],
    [20, 0.375, "09:00:00"],
    [45, 1 / 1440, "00:01:00"],
    ["[h]:mm", 100.25, "2406:00:00"],
    ["[h]:mm", -0.25, "-06:00:00"],
    ["00000", 501, "00501"],
    ["000\\-00\\-0000", 1234567, "001-23-4567"],
    ["00000", 1.5, 1.5],
    ['0.0 "days"', 3.25, 3.25],
    ["[Red]0%", 0.05, 0.05],
    ["0.00 EUR", 7, 7],
  ];
  const cells = cases.map(([, number, value], n) => [styled(n, number), JSON.stringify(value)]);
  await assertCells(cells, { formats: cases.map(([format]) => format) });
  await assertCells([[styled(0, 44623), '"2026-03-04"'], [styled(0, 0), '"1904-01-01"']], {
    formats: [14],
    properties: 'date1904="true"',
  });
});

Deno.test("a declared type overrules the cells, and a decimal mark applies to text alone", async () => {
  await assertCells([["1.234,5", "1234.5"], [1.234, "1.234"], ["007", "7"]], {}, {
    types: { v: "number" },
    decimal: ",",
  });
  await assertCells([[1.5, '"1.5"'], [true, '"true"']], {}, { types: { v: "string" } });
  await assertCells([[1.5, '"1.5"']], {}, { infer: false });
  await assertCells([["N/A", "null"], [-1, "null"], [2, "2"]], {}, { nulls: ["N/A", "-1"] });
  const steps = [{ type: "map", expr: { twice: "2 * v", on: "date(day)" }, project: ["twice", "on"] }];
  const rows = [["v", "day"], [1.5, "31.12.2025"], [2.125, "01.02.2026"], ["19,90", "02.02.2026"], [
    "1.234",
    "03.02.2026",
  ]];
  assert.deepEqual((await recordsOf(workbook(rows), { steps })).map(Object.values), [
    [3, "2025-12-31"],
    [4.25, "2026-02-01"],
    [39.8, "2026-02-02"],
    [2468, "2026-02-03"],
  ]);
  assert.match((await read(workbook(rows.with(3, ["1,234", "02.02.2026"]).slice(0, 4)), { steps })).error, /`decimal/);
});

Deno.test("the table of a sheet is that of the same CSV file", async () => {
  const records = [["Nail", 1200, 0.05], ["Total Grip", 30, 4.5], ["Saw", null, 14.5], [null, 2, 1]];
  const header = ["Item", "Count", "Price"], total = ["Total", 1232];
  const sheets = [
    [["Stock on 2 January"], [], header, [null, "pcs", "EUR"], ...records, total, [], ["Source: ERP"]],
    [[], [], header, ...records, total].map((row) => [null, null, ...row]),
    [["Item", "Stock", null], [null, "Count", "Price"], ...records],
    [header, ...records.slice(0, 2), header, ...records.slice(2)],
    [header, ...records, ["Total", raw('t="e"><v>#REF!</v>')]],
  ];
  for (const rows of sheets) {
    const width = Math.max(...rows.map((row) => row.length));
    const csv = rows.map((row) => Array.from({ length: width }, (_, n) => row[n]?.xml ? "#REF!" : row[n] ?? "")).join(
      "\n",
    );
    const found = await recordsOf(workbook(rows));
    assert.deepEqual(found, await recordsOf(csv, { name: "in.csv" }));
    assert.deepEqual(found, records.map(([Item, Count, Price]) => ({ Item: Item ?? "", Count, Price })));
  }
  const uncalculated = await read(workbook([header, ...records, ["Total", raw("><f>SUM(B2:B5)</f>")]]));
  assert.equal(uncalculated.records.length, records.length);
  assert.match(uncalculated.logs, /:6: skipped a total/);
  assert.match((await read(workbook([["a"], [raw("><f>1+2</f>")]]))).logs, /A2 have no stored value/);
});

Deno.test("a line in a message is the row of the sheet", async () => {
  const rows = [["Report"], [], ["a", "b"], ["x\ny\nz", 1], [], ["w", 2]];
  const steps = [{ type: "map", expr: { row: 'meta("line")' }, project: ["row"] }];
  for (const options of [{}, { skip_rows: 2 }, { range: "A3:B" }]) {
    assert.deepEqual(await recordsOf(workbook(rows), { steps, ...options }), [{ row: 4 }, { row: 6 }]);
  }
  const long = [["a", "b"], ...Array.from({ length: 2000 }, (_, n) => ["x", n]), ["x", 1, null, "stray"], ["y", 2]];
  assert.match((await read(workbook(long))).error, /in\.xlsx:2002.*beside the table's 2 columns/s);
  assert.equal((await recordsOf(workbook(long), { range: "A:B" })).length, 2002);
});

Deno.test("`range` chooses cells", async () => {
  const book = await workbook([["p", "q", "r"], ["x", "a", "b", "c"], ["y", 1, 2, 3], ["z", 4, 5, 6]]);
  assert.deepEqual(await recordsOf(book, { range: "$b$2:C3" }), [{ a: 1, b: 2 }]);
  assert.deepEqual(await recordsOf(book, { range: "D2" }), [{ c: 3 }, { c: 6 }]);
  assert.deepEqual(await recordsOf(book, { range: "2:3" }), [{ x: "y", a: 1, b: 2, c: 3 }]);
  assert.deepEqual(await recordsOf(book, { range: "C3:D", columns: ["m", "n"] }), [{ m: 2, n: 3 }, { m: 5, n: 6 }]);
  assert.match((await read(book, { range: "K9:L20" })).error, /has no value in K9:L20; check `range`/);
  assert.deepEqual(await recordsOf(book, { range: "C9:D", columns: ["m", "n"] }), []);
  for (const range of ["", "B", "C1:A5", "A5:B1", "A0", "Data!A1:B2", "A1:ZZZ9"]) {
    assert.throws(() => parseRange(range), /no range of cells/, range);
  }
});

Deno.test("the only sheet with data is read, and several are listed", async () => {
  const table = (n) => [["n"], [n]], formatted = [[raw('s="1">')]];
  const one = await read(workbook({ Empty: formatted, Lists: table(1), Data: table(2) }, { hidden: ["Lists"] }));
  assert.deepEqual(one.records, [{ n: 2 }]);
  assert.match(one.logs, /read the sheet \\"Data\\", and not \\"Lists\\" \(hidden\)/);
  const covered = await read(workbook({ Readme: [["Hello"]], Data: [["a", "b"], [1, 2]] }, { hidden: ["Data"] }));
  assert.match(covered.error, /several sheets: "Readme", "Data" \(hidden\)/);
  const book = await workbook({ "R&amp;D": table(1), Empty: [], Orders: table(2), "'3": table(3) });
  assert.match((await read(book)).error, /in\.xlsx has data on several sheets: "R&D", "Orders", "'3"\. Set `sheet`/);
  for (const [sheet, n] of [["R&D", 1], ["orders", 2], [3, 2]]) {
    assert.deepEqual(await recordsOf(book, { sheet }), [{ n }]);
  }
  assert.deepEqual(await recordsOf(workbook({ 2: table(1), B: table(2) }), { sheet: 2 }), [{ n: 1 }]);
  assert.match((await read(book, { sheet: "Order" })).error, /no sheet "Order"\. Did you mean.*Orders.*"R&D", "Empty"/);
});

const ODD_SHEET = `\ufeff<?xml version='1.0'?><!DOCTYPE x><x:worksheet xmlns:x="m"><x:sheetData>
  <x:row spans="1:3" x:r="9"><x:c t='inlineStr'><x:is> <x:t>a</x:t> </x:is></x:c><x:c/>
    <x:c note="a > 'b'" t = "str" ><x:v>c<![CDATA[>]]></x:v></x:c></x:row>
  <!-- <row r="1"> --><x:row r="2"/><x:row><c r="A3"><v>7</v></c><c t="e"><v>#N/A</v></c><x:c r="C3"><x:v>1.5</x:v></x:c></x:row>
</x:sheetData><x:extLst><x:row r="1"/></x:extLst></x:worksheet>`;

function translated(xml, cuts) {
  const text = new SheetText({ strings: new SharedStrings(), formats: [] }, parseRange(), 3);
  const ends = [...cuts.map((cut) => cut % (xml.length + 1)).sort((a, b) => a - b), xml.length];
  const parts = ends.flatMap((end, n) =>
    Array.from(text.translate(xml.subarray(ends[n - 1], end)), (part) => [...part])
  );
  return new TextDecoder().decode(Uint8Array.from(parts.flat()));
}

Deno.test("a sheet reads alike however its XML is spelt and cut", () => {
  const xml = new TextEncoder().encode(ODD_SHEET), expected = '"a"\t\t"c>"\r\n\r\n7\t"#N/A"\t1.5\r\n';
  assert.equal(translated(xml, [...xml.keys()]), expected);
  fc.assert(fc.property(fc.array(fc.nat()), (cuts) => translated(xml, cuts) === expected), { seed: 1 });
});

Deno.test("damaged XML gives text or an error of its own, however it is cut", () => {
  const xml = new TextEncoder().encode(ODD_SHEET), marks = Array.from("<>/\"'!-[]=r9 ", (each) => each.charCodeAt(0));
  const outcome = (bytes, cuts) => {
    try {
      return translated(bytes, cuts);
    } catch (error) {
      assert.ok(error instanceof Malformed, error);
      return error.message;
    }
  };
  const changes = fc.array(fc.tuple(fc.nat(xml.length - 1), fc.constantFrom(...marks)), { maxLength: 4 });
  fc.assert(
    fc.property(changes, fc.array(fc.nat()), (changes, cuts) => {
      const damaged = changes.reduce((bytes, [at, byte]) => bytes.with(at, byte), xml);
      assert.equal(outcome(damaged, cuts), outcome(damaged, []));
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("what is no workbook, or a damaged one, gets a message that says what to do", async () => {
  const latin1 = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
  const container = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".padEnd(2000, "\0"), rows = rowsXml([["a"], [1]]);
  const pointingAt = (path) =>
    `<Relationships><Relationship Type="x/officeDocument" Target="${path}"/></Relationships>`;
  const cases = [
    ["a.xls", latin1(container), /old Excel workbook.*save it as \.xlsx/],
    ["a.xlsx", latin1(container), /old Excel workbook/],
    ["a.xlsx", latin1(container + [..."EncryptedPackage"].join("\0")), /is encrypted/],
    ["a.xls", '<meta charset="utf-8"><table><tr><td>1', /web page.*save it as \.xlsx/],
    ["a.xls", '<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">', /2003 XML/],
    ["a.xlsx", "a,b\n1,2\n", /no workbook; if it is CSV, set `format: csv`/],
    ["a.xlsx", "", /is empty/],
    [
      "a.ods",
      latin1(`${"PK\x03\x04".padEnd(30, "\0")}mimetypeapplication/vnd.oasis.opendocument.spreadsheet`),
      /OpenDoc/,
    ],
    ["a.xlsb", zip({ "_rels/.rels": pointingAt("xl/workbook.bin"), "xl/workbook.bin": "" }), /binary workbook/],
    ["a.xlsx", zip({ "a.csv": "a\n" }), /has no sheets/],
    ["a.xlsx", (await workbook([["a"]])).slice(0, -30), /cut short or damaged/],
    ["a.xlsx", workbook(`<worksheet><sheetData>${rows}`), /"Data" breaks off/],
    ["a.xlsx", workbook(sheetOf(rows + rows)), /row 1 comes after row 2/],
    ["a.xlsx", workbook(sheetOf('<row><c r="B1"/><c r="A1"/></row>')), /after B1 is out of place/],
    ["a.xlsx", workbook([[raw('t="s"><v>4</v>')]]), /text of the cell A1 is missing/],
    ["a.xlsx", workbook([["a"]], { strings: ["<t>a</b>"] }), /strings\.xml is not valid XML/],
    ["a.xlsx", workbook([["x".repeat(17 * 2 ** 20)]]), /over the limit of 16 MiB/],
  ];
  for (const [name, bytes, problem] of cases) {
    const { error = "" } = await read(bytes, { name });
    assert.ok(problem.test(error) && error.includes(name), `${problem}: ${error}`);
  }
});

Deno.test("a workbook is known by its first bytes, and CSV that is called .xls is read", async () => {
  const book = await workbook([["id", "n"], ["007", 1]]), records = [{ id: "007", n: 1 }];
  for (const name of ["a.xlsm", "a.xls", "download"]) assert.deepEqual(await recordsOf(book, { name }), records);
  assert.deepEqual(await recordsOf("id\tn\n007\t1\n", { name: "a.xls" }), records);
  assert.match((await read(book, { name: "a.csv" })).error, /a\.csv is Excel; set `format: xlsx`/);
  using folder = scratch();
  const { stdout, stderr } = await sohara(["convert", "--to", "jsonl"], { ...folder, stdin: book });
  assert.equal(stdout, '{"id":"007","n":1}\n', stderr);
});

Deno.test("workbooks and CSV files give the union of their columns, and cells keep their types in a join", async () => {
  using project = new Project("", {
    "in-1.xlsx": await workbook([["id", "a"], [1, "12"], [2, 12]]),
    "in-2.csv": "id,b\n3,x\n",
    "more.xlsx": await workbook({ One: [["z"], [0]], Two: [["id", "c"], [1, "007"], [2, 7], [3, true]] }),
  });
  const join = { type: "join", with: { path: "more.xlsx", sheet: "Two" }, on: "id" };
  assert.ifError((await run(project, [source("in-*"), { type: "sort", by: "-id" }, join, sink("out.jsonl")])).error);
  assert.deepEqual(project.read("out.jsonl").trim().split("\n").map((line) => JSON.parse(line)), [
    { id: 3, b: "x", a: null, c: true },
    { id: 2, a: 12, b: null, c: 7 },
    { id: 1, a: "12", b: null, c: "007" },
  ]);
});

Deno.test("a run is resumed in the middle of a long sheet, and writes the same workbook", async () => {
  const rows = Array.from({ length: 12_000 }, (_, n) => [n, `${"long ".repeat(50)}\n${n}`]);
  using project = new Project("", { "in.xlsx": await workbook([["n", "text"], ...rows]) });
  const steps = (path) => [source("in.xlsx"), { type: "trap" }, sink(path)], checkpoint = { every: 2500 };
  assert.ifError((await run(project, steps("whole.xlsx"))).error);
  project.stopAt(11_000);
  assert.equal((await run(project, steps("out.xlsx"), { checkpoint })).status, "failed");
  const seen = [];
  project.trap = (record) => void seen.push(record.get("n"));
  assert.equal((await run(project, steps("out.xlsx"), { checkpoint, resume: true })).status, "succeeded");
  assert.deepEqual([seen[0], seen.length], [10_000, 2000]);
  assert.deepEqual(Deno.readFileSync(project.path("out.xlsx")), Deno.readFileSync(project.path("whole.xlsx")));
});
