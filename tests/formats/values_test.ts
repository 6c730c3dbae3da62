import assert from "node:assert/strict";
import { decodeValue, encodeValue } from "../../src/data/codec.ts";
import { toJson } from "../../src/data/json_write.ts";
import { typedCell } from "../../src/formats/csv/typing.ts";
import { convertFile, runGraph } from "../support/graph.ts";
import { decode } from "../support/formats.ts";

/** A table whose column `v` has these cells. */
const tableOf = (cells, delimiter = ";") =>
  [["n", "v"], ...cells.map((cell, n) => [n, cell.includes(delimiter) ? `"${cell}"` : cell])]
    .map((row) => `${row.join(delimiter)}\n`).join("");
const cellsOf = (input, options) => decode("csv", input, options).records.map((record) => toJson(record.get("v")));

const run = async (input, steps, source = {}) =>
  (await convertFile({ "in.csv": input }, steps, { to: "out.jsonl", source })).split("\n").slice(0, -1).map((line) =>
    JSON.parse(line)
  );
const reduce = (reducers) => ({ type: "aggregate", reduce: reducers });
const SUM = reduce({ sum: "sum(v)" }), MAX = reduce({ max: "max(v)" }), SORT = { type: "sort", by: "v" };
const where = (condition) => ({ type: "filter", where: condition });

Deno.test("a cell that is only a number becomes it, however it is written", () => {
  for (
    const [cells, expected, delimiter] of [
      [["19,90", "5,50", "1.234", "7"], "19.90 5.50 1234 7"],
      [["950.00", "11,000.00", "1,234"], "950.00 11000.00 1234", ","],
      [["1,234", "12"], "1234 12", ","],
      [["1,234", "12"], "1.234 12"],
      [["1.234", "12"], "1.234 12", "\t"],
      [["1 234,5", "1\u00a0234", "12\u202f345\u202f678"], "1234.5 1234 12345678"],
      [["1'234.50", "1’000", "12.-"], "1234.50 1000 12"],
      [["12,34,567.50", "1,00,000"], "1234567.50 100000", ","],
      [["(5,00)", "5,00-", "−5", "+5", " 5 ", ",5", "1,5E-03"], "-5.00 -5.00 -5 5 5 0.5 1.5e-03"],
      [["1,5", "", "N/A", "<0,5", "2,5"], '1.5 null "N/A" "<0,5" 2.5'],
      [["5.1 p", "10.1 e"], '"5.1 p" "10.1 e"'],
      [["9", "100", "12kg"], '9 100 "12kg"'],
    ]
  ) assert.equal(cellsOf(tableOf(cells, delimiter)).join(" "), expected);
  assert.deepEqual(cellsOf("v;price\n1.234;1,5\n12;2,5\n"), ["1234", "12"]);
});

Deno.test("codes keep their column text, and lose nothing", () => {
  for (
    const cells of [
      ["10115", "01067"],
      ["123", "456", "A12"],
      ["12", "12a", "14", "14b", "16"],
      ["+4930123456", "4930123457"],
      ["+49", "+1"],
      ["65+", "18-", "5"],
      ["612 345 678", "699 345 678"],
      ["030 123456", "5"],
      ["10.1", "10.10", "11.0.1"],
      ["1.2.10", "1.2.11", "1.2.3"],
      ["192.168.100.200", "172.116.254.101"],
      ["1", "8202522731445525542"],
      ["1,2", "3,4,5", "6"],
    ]
  ) assert.deepEqual(cellsOf(tableOf(cells)), cells.map((cell) => `"${cell}"`));
});

const ASCENDING = [
  ["($1,200.00)", "-$3", "$5.50", "$19.90", "$100", "$1,000"],
  ["-1,00 €", "5,50 €", "100 €", "1.000 €"],
  ["CHF 9.50", "CHF 1'000.00"],
  ["R$ 9,90", "R$ 1.000,00"],
  ["₹9,999", "₹1,00,000"],
  ["-2%", "9,5 %", "10%"],
  ["5 mg/L", "12,5 mg/L"],
  ["12/31/2025", "1/15/2026", "2/3/2026", "2/13/2026"],
  ["31.12.2025 23:00", "2.1.2026 9:05", "02.01.2026 10:00"],
  ["31/12/99", "01/02/25", "13/02/25", "01/03/26"],
  ["12/31/25 9:05 AM", "12/31/25 1:00 PM", "1/2/26 12:30 AM"],
  ["25-Dec-25", "2 Jan 2026", "Feb 1, 2026", "3. März 2026", "4 de abril de 2026"],
  ["2026-03-04T10:00:00+02:00", "2026-03-04 08:30:00", "2026-03-04T08:30:00.5Z", "2026/3/5"],
  ["14.11.2026 9.05", "14.11.2026, 10:00 Uhr", "2.12.2026 8h30"],
  ["14.11.25", "2.12.25", "1.3.26"],
  ["Dec 2025", "Apr 2026"],
  ["Q4 2025", "Q1 2026"],
  ["5kg", "20kg", "100kg"],
  ["9:05", "10:00", "1:30 pm"],
  ["9:30:00", "25:10:00", "99:59:59", "100:05:00", "1000:00:00"],
  ["1,250.00 Dr", "20.00 Dr", "250.00 Cr", "50,000.00 Cr"],
  ["▲80000円", "△1200円", "900円"],
  ["80 ppm", "900 ppm", "1200 ppm"],
  ["1 day", "9 days", "10 days"],
  ["9,5 µg/m³", "80 µg/m³", "1.200 µg/m³"],
  ["9 Stück", "10 Stück"],
  ["15-NOV-25 01.05.00.000000000 PM", "02-JAN-26 09.05.00.000000000 AM", "02-JAN-26 01.05.00.000000000 PM"],
  ["Mo, 15.12.2025", "Freitag, 02.01.2026", "samedi 3 janvier 2026"],
  ["2025/9/2(火)", "2025/12/15(月) 9:00"],
  ["平成31年4月30日", "令和元年5月1日", "R7.9.25", "令和7年12月15日"],
  ["2025年9月", "2025年12月"],
  ["2025 JAN", "2025 APR", "2025 DEC"],
];

for (const cells of ASCENDING) {
  Deno.test(`${cells.join(" < ")}, wherever they are ordered`, async () => {
    const input = tableOf(cells.toReversed()), last = cells.at(-1);
    for (const before of [[], [{ type: "map", expr: { n: "n + 1" } }, { type: "sort", by: "n" }]]) {
      assert.deepEqual((await run(input, [...before, SORT])).map(({ v }) => v), cells);
      const [{ min, max, all, most }] = await run(input, [
        ...before,
        reduce({ min: "min(v)", max: "max(v)", all: "collect(v)" }),
        { type: "map", expr: { most: "max(all)", all: "all[0] > all[-1] or all[0] < all[-1]" } },
      ]);
      assert.deepEqual([min, max, most, all], [cells[0], last, last, true]);
    }
    assert.deepEqual((await run(input, [{ type: "aggregate", group_by: "v" }, SORT])).map(({ v }) => v), cells);
    assert.equal(await convertFile({ "in.csv": input }, [where("true")]), tableOf(cells.toReversed(), ","));
  });
}

Deno.test("amounts are added and compared as numbers, in one unit", async () => {
  const prices = tableOf(["$19.90", "$1,000", "($0.90)", "5"], ",");
  assert.deepEqual(await run(prices, [SUM]), [{ sum: 1024 }]);
  assert.deepEqual(await run(prices, [where("v == 1000"), { type: "map", expr: { n: "v + v", v: '"at " + v' } }]), [
    { n: 2000, v: "at $1,000" },
  ]);
  assert.deepEqual(await run(tableOf(["12,5%", "9%"]), [where('v > "10%"'), SUM]), [{ sum: 0.125 }]);
  const mixed = tableOf(["$2", "$3", "€1"]);
  for (const step of [SUM, { ...SUM, on_error: "continue" }, MAX, SORT]) {
    await assert.rejects(run(mixed, [step]), /amounts in "[$€]" and in "[$€]"/);
  }
  const byUnit = { ...SUM, group_by: { isEuro: 'contains(v, "€")' } };
  assert.deepEqual((await run(mixed, [byUnit])).map(({ sum }) => sum), [5, 1]);
});

Deno.test("a date is read in the order of its column, by every function and in windows", async () => {
  const input = tableOf(["12/31/2025", "2/3/2026", "02/03/2026", "2/13/2026"]);
  assert.equal((await run(input, [where('v >= "2026-01-01"')])).length, 3);
  assert.equal((await run(input, [where('v == "2026-02-03" and v in ["2026-02-03"]')])).length, 2);
  assert.equal((await run(input, [where('v == "2/3/2026" and starts_with(v, "2/")')])).length, 1);
  assert.equal((await run(input, [{ type: "dedup", keys: "v" }])).length, 3);
  assert.equal((await run(input, [{ type: "map", expr: { v: "date_add(v ?? 0, 1, 'day')" } }]))[1].v, "2026-02-04");
  assert.equal((await run(input, [], { schema: [{ name: "v", type: "date" }] }))[1].v, "2026-02-03");
  const windows = await run(input, [{ ...reduce({ n: "count" }), window: { size: "1d", time: "v" } }]);
  assert.deepEqual(windows[1], { window_start: "2026-02-03T00:00:00Z", window_end: "2026-02-04T00:00:00Z", n: 2 });
});

Deno.test("a join matches dates and amounts by what they mean", async () => {
  const joined = async (left, right) => {
    const files = { "in.csv": tableOf(left), "with.csv": tableOf(right).replace("n;", "m;") };
    const steps = [{ type: "join", with: "with.csv", on: "v", how: "inner" }, { type: "map", project: ["n", "m"] }];
    return (await convertFile(files, steps)).split("\n").slice(1, -1).join(" ");
  };
  const american = ["3/4/2026", "4/3/2026", "12/31/2025"];
  assert.equal(await joined(american, ["2025-12-31", "2026-04-03"]), "1,1 2,0");
  assert.equal(await joined(["2025-12-31", "2026-04-03"], american), "0,2 1,1");
  assert.equal(await joined(american, ["3/4/2026", "31/12/2025"]), "1,0 2,1");
  assert.equal(await joined(["$5.50", "$1,000"], ["1000", "5.5"]), "0,1 1,0");
  await assert.rejects(joined(["3/4/2026"], ["2026-03-04"]), /`date_order`/);
});

Deno.test("what is in doubt, or does not fit its column, is copied, and fails where its meaning is needed", async () => {
  const DATE = { type: "map", expr: { v: "date(v)" } };
  for (
    const [cells, steps, message, delimiter] of [
      [["9", "100", "tbd"], [SUM, MAX, SORT, where("v > 10")], /in\.csv:4: .*"tbd" is not a number/],
      [["9", "100", "N/A"], [SUM, MAX], /in\.csv:4: .*`nulls: \["N\/A"\]`/],
      [["1.234", "2.000"], [SUM, MAX, SORT, where("v == 1234")], /"1.234" .*`decimal: ","`/],
      [["1,234", "2,000"], [SUM, SORT], /"1,234" .*`decimal: ","`/, "\t"],
      [["1,5", "2,5", "3.5"], [SUM, SORT], /in\.csv:4: .*"3.5" is not a number with a decimal comma/],
      [["01/02/2026", "03/04/2026"], [MAX, SORT, DATE, where('v == "2026-01-02"')], /"01\/02\/2026" .*`date_order`/],
      [["14 stycznia 2026", "2 lutego 2026"], [SORT, MAX], /"14 stycznia 2026" is not a date in a known spelling/],
      [["26/01/15", "26/01/17"], [SORT, DATE], /"26\/01\/15" .*`date_order`/],
      [["14.11.2026", "11.14.2026"], [MAX, SORT, DATE], /in\.csv:3: .*"11.14.2026" .* with the day first/],
      [["2026-01-01", "2026-01-02", "open"], [MAX, SORT, where('v > "2026"')], /in\.csv:4: .*"open" is not a date/],
    ]
  ) {
    const input = tableOf(cells, delimiter);
    assert.equal((await run(input, [{ type: "dedup", keys: "v" }])).at(-1).v, cells.at(-1));
    for (const step of steps) await assert.rejects(run(input, [step]), message);
  }
});

Deno.test("options settle each doubt, and one stray cell retypes no other", async () => {
  const german = { decimal: ",", thousands: "." };
  for (const strays of [["offen"], ["offen", "k. A.", "folgt"], ["A1", "1.2.3"]]) {
    const kept = where(`v not in ${JSON.stringify(strays)}`);
    assert.deepEqual(await run(tableOf(["1.234", "2.000", ...strays]), [kept, SUM], german), [{ sum: 3234 }]);
  }
  assert.deepEqual(await run(tableOf(["1.234", "2.000"]), [SUM], { decimal: "." }), [{ sum: 3.234 }]);
  for (const [order, max] of Object.entries({ dmy: "01/02/03", mdy: "02/01/03", ymd: "03/01/01" })) {
    assert.deepEqual(await run(tableOf(["01/02/03", "02/01/03", "03/01/01"]), [MAX], { date_order: order }), [{ max }]);
  }
  const sizes = tableOf(["40", "XL", "38"]);
  assert.deepEqual((await run(sizes, [SORT], { types: { v: "string" } })).map(({ v }) => v), ["38", "40", "XL"]);
  const descending = await run(tableOf(["9", "N/A", "100"]), [{ type: "sort", by: "-v" }]);
  assert.deepEqual(descending.map(({ v }) => v), [100, 9, "N/A"]);
});

Deno.test("a notation survives the stored form and a script, and no sink shows it", async () => {
  const input = tableOf(["2/3/2026", "12/31/2025"]), [record] = decode("csv", input).records;
  assert.deepEqual(decodeValue(encodeValue([record])), [record]);
  const script = { type: "script", inline: "function transform({ v }) { return { v, copy: [v], is: typeof v }; }" };
  assert.deepEqual(await run(input, [script, { type: "sort", by: "copy[0]" }]), [
    { v: "12/31/2025", copy: ["12/31/2025"], is: "string" },
    { v: "2/3/2026", copy: ["2/3/2026"], is: "string" },
  ]);
  const { sinks } = await runGraph({
    steps: [{ id: "in", kind: "source", type: "file", path: "in.csv" }, SORT, { id: "out", type: "collect" }],
  }, { files: { "in.csv": input } });
  assert.deepEqual(sinks.out, [{ n: 1, v: "12/31/2025" }, { n: 0, v: "2/3/2026" }]);
});

Deno.test("a column that a checkpoint of store format 1 describes keeps its decimal comma", () => {
  assert.equal(typedCell("1.234", { name: "v", type: "number", marks: { decimal: ",", thousands: "." } }), 1234);
});

Deno.test("a flow that takes a number's cell apart finds it as it was written", async () => {
  const GERMAN = 'float(replace(replace(v, ".", ""), ",", "."))';
  const copy = { type: "map", expr: { n: "n + 1" } };
  const script = { type: "script", inline: "function transform(record) { return record; }" };
  const grouped = { type: "aggregate", group_by: "v", reduce: { n: "count" } };
  for (
    const [cell, expression, expected, delimiter] of [
      ["1.234,50", GERMAN, 1234.5],
      ["1.234,50", 'decimal(replace(replace(trim(str(v)), ".", ""), ",", "."))', 1234.5],
      ["1,234.50", 'replace(v, ",", "")', "1234.50", ","],
      ["1,5", 'replace(v, ",", "")', "15", ","],
      ["1,2", 'split(v, ",")', ["1", "2"]],
      ["1,234", 'split(v, ",")', ["1", "234"], ","],
      ["19,90", 'extract(v, ",(.*)")', "90"],
      ["(5.00)", '[starts_with(v, "("), contains(v, ")"), v matches "^[(]", len(v)]', [true, true, true, 6]],
      ["19,90", '[v + " EUR", "${v} EUR", join([v])]', ["19,90 EUR", "19,90 EUR", "19,90"]],
      ["1.234,50", "[v, v * 2, str(decimal(v))]", [1234.5, 2469, "1234.50"]],
    ]
  ) {
    for (const before of [[], [copy, SORT], [script], [grouped], [reduce({ v: "max(v)" })]]) {
      const [{ r }] = await run(tableOf([cell], delimiter), [...before, { type: "map", expr: { r: expression } }]);
      assert.deepEqual(r, expected, `${expression} of ${cell} behind ${JSON.stringify(before)}`);
    }
  }
});

Deno.test("text functions see the number where an option says how it is written", async () => {
  const steps = [{ type: "map", expr: { v: 'split(v, ".")' } }];
  for (const source of [{ decimal: "," }, { types: { v: "number" } }]) {
    assert.deepEqual(await run(tableOf(["1.234,50"]), steps, source), [{ n: 0, v: ["1234", "50"] }]);
  }
});

Deno.test("no output shows how a number's cell was kept", async () => {
  const input = tableOf(["1.234,50", "7", "0,5"]), copy = { type: "map", expr: { w: "[v]" } };
  const all = reduce({ min: "min(v)", max: "max(v)", all: "collect(v)", sum: "sum(w[0])" });
  assert.deepEqual(await run(input, [copy, SORT, all]), [{ min: 0.5, max: 1234.5, all: [0.5, 7, 1234.5], sum: 1242 }]);
  assert.equal(
    await convertFile({ "in.csv": input }, [copy, SORT], { to: "out.csv" }),
    "n,v,w\n2,0.5,[0.5]\n1,7,[7]\n0,1234.50,[1234.50]\n",
  );
});

const map = (expr) => ({ type: "map", expr });

Deno.test("a debit is negative, and a credit is positive unless the unmarked amounts may be the debits", async () => {
  for (
    const [cells, sum] of [
      [["100,00 S", "20,00 H"], -80],
      [["100,00 EUR S", "20,00 EUR H"], -80],
      [["₹1,250.00 Dr.", "₹50,000.00 Cr."], 48750],
      [["DR 5.00", "CR 7.00"], 2],
      [["500 DR", "200 CR"], -300],
      [["100.00", "500.00DR"], -400],
      [["0.00", "5.00 Cr"], 5],
      [["5,00+", "7,00-"], -2],
    ]
  ) assert.deepEqual(await run(tableOf(cells), [SUM]), [{ sum }], cells.join(" "));
  const lateCredit = tableOf([...Array(150_000).fill("1.00"), "50.00 CR"]);
  await assert.rejects(run(lateCredit, [SUM]), /"50.00 CR" is a credit/);
});

Deno.test("a cell with no sure value is copied, stops a sum or an order, and has a fix that works", async () => {
  for (
    const [cells, sum, delimiter] of [
      [["100.00", "50.00 CR", "20.00"], 70],
      [["1.000,00", "50,00 H"], 950],
      [["82", "83", "85+"], 250],
      [["<0,5", "<0,5", "<0,5", "12,5"], 14],
      [["$900K", "$80K", "$5"], 980005, ","],
      [["5%", "7", "6%"], 0.18],
      [["5%", "7", "6"], 0.18],
    ]
  ) {
    const input = tableOf(cells, delimiter), odd = cells.find((cell) => /[^\d.,]/.test(cell));
    assert.ok((await run(input, [where("true")])).some(({ v }) => v === odd));
    await assert.rejects(run(input, [SORT]), /in\.csv:\d: /);
    const { message } = await run(input, [SUM]).then(() => assert.fail(`${cells} were added`), (error) => error);
    const [, fix] = /(?:write|as in) (.*?)(?:, and leave.*)?$/.exec(message);
    assert.deepEqual(await run(input, [map({ v: fix.replace(/\bx\b/g, "v") }), SUM]), [{ sum }], fix);
  }
});

Deno.test("only a column of them makes an unknown word a unit", async () => {
  const measures = tableOf(["900 ppm", "1200 ppm", "80 ppm"]);
  assert.deepEqual(await run(measures, [where('v > "100 ppm" and v != "900 ppm"'), SUM]), [{ sum: 1200 }]);
  await assert.rejects(run(tableOf(["3 days", "2 weeks"]), [SORT]), /amounts in "(day|week)" and in/);
  await assert.rejects(run(tableOf(["9", "100", "12 boxes"]), [SUM]), /"12 boxes" is not a number/);
  await assert.rejects(run(tableOf(["1,5 Mio", "2,5 Mio", "300"]), [SUM]), /"300" is a bare number/);
  const bare = map({ v: 'decimal(extract(v, "-?[0-9][0-9.,]*"))' });
  assert.deepEqual(await run(tableOf(["1,5 Mio", "2,5 Mio", "3"]), [bare, SUM]), [{ sum: 7 }]);
  const millions = tableOf(["1,5 Mio", "12,5 Mio"]);
  await assert.rejects(run(millions, [where("v > 2000000")]), /such as "10 Mio"/);
  assert.deepEqual(await run(millions, [where('v > "10 Mio"')]), [{ n: 1, v: "12,5 Mio" }]);
  const streets = ["12 Main St", "14 Main St", "3 Oak Ave"];
  assert.deepEqual((await run(tableOf(streets.toReversed()), [SORT])).map(({ v }) => v), streets);
  const files = { "in.csv": tableOf(["9 months", "10 months"]), "with.jsonl": '{"v":"10 months","m":7}\n' };
  const join = { type: "join", with: "with.jsonl", on: "v", how: "inner" };
  assert.equal(await convertFile(files, [join]), "n,v,m\n1,10 months,7\n");
});

Deno.test("dates that can't be read are not ordered as text", async () => {
  for (
    const cells of [
      ["pt., 02.01.2026", "wt., 16.12.2025"],
      ["2026. január 2.", "2025. december 15."],
      ["02-JAN-26 09h05 Europe/Oslo", "15-DEC-25 09h05 Europe/Oslo"],
      ["民國115年1月2日", "民國99年12月15日"],
    ]
  ) {
    for (const step of [SORT, MAX, where('v > "2026-01-01"')]) {
      await assert.rejects(run(tableOf(cells), [step]), /date\(x, format\)/, cells[0]);
    }
  }
  await assert.rejects(run(tableOf(["02|01|26", "x"]), [where('v > "2026-01-01"')]), /date\(x, format\)/);
});

Deno.test("a number such as 20260102 is that day beside a date", async () => {
  const input = tableOf(["20251230", "20260102"]);
  for (const condition of ['v == "2026-01-02"', 'v != "2025-12-30"', 'v >= "2026-01-01"', 'v in ["2026-01-02"]']) {
    assert.deepEqual(await run(input, [where(condition)]), [{ n: 1, v: 20260102 }]);
  }
  const steps = [{ type: "join", with: "with.csv", on: "v", how: "inner" }, { type: "map", project: ["n"] }];
  for (const other of ["v\n2026-01-02\n", "v\n13.01.2026\n02.01.2026\n"]) {
    assert.equal(await convertFile({ "in.csv": input, "with.csv": other }, steps), "n\n1\n");
  }
  assert.equal(await convertFile({ "in.csv": tableOf(["2026-01-02"]), "with.csv": "v\n20260102\n" }, steps), "n\n0\n");
});

Deno.test("a point before three digits is never taken for a fraction against the evidence", async () => {
  for (const [cells, delimiter] of [[["1.200 €", "950 €"], "\t"], [["Rp 1.200", "Rp 950"], ","]]) {
    await assert.rejects(run(tableOf(cells, delimiter), [SUM]), /`decimal: ","`/);
    assert.deepEqual(await run(tableOf(cells, delimiter), [SUM], { decimal: "," }), [{ sum: 2150 }]);
  }
  const euros = tableOf(["1.200 €", "0,50 €", "1,200 €"]);
  for (
    const v of [
      'replace(v, "€", "")',
      'decimal(trim(replace(v, "€", "")))',
      'extract(v, "[0-9.,]+")',
      'replace(replace(replace(v, " €", ""), ".", ""), ",", ".")',
    ]
  ) assert.deepEqual(await run(euros, [map({ v }), SUM]), [{ sum: 1201.7 }], v);
  for (const condition of ['v > "1.000"', 'v == "1.000"']) {
    await assert.rejects(run(tableOf(["1.000", "2.500,00"]), [where(condition)]), /Write 1000 or 1, without quotes/);
  }
});

Deno.test("a literal that names a column is refused where a field would stand", async () => {
  const input = "Order Status,year,2022,2023,60\npaid,2023,100,110,1\n";
  for (
    const step of [
      where("2023 > 150"),
      map({ r: "2023 - 2022" }),
      map({ r: "2023 / year" }),
      reduce({ r: "sum(round(2023))" }),
      where('year > 0 and "Order Status" != "paid"'),
      where('lower("Order Status") in ["paid"]'),
      { type: "dedup", keys: '"Order Status"' },
    ]
  ) await assert.rejects(run(input, [step]), /Write \$\["(2023|Order Status)"\] for the column/);
  const honest = { a: "year == 2023", b: "60 * 60", c: "2023.0 - year", d: '"year"', e: '"year" in $', f: "2023" };
  assert.deepEqual(await run(input, [map(honest), { type: "map", project: Object.keys(honest) }]), [
    { a: true, b: 3600, c: 0, d: "year", e: true, f: 2023 },
  ]);
});

Deno.test("a word for false does not pass as a condition", async () => {
  for (const input of [tableOf(["no", "yes"]), tableOf(["f", "t"])]) {
    await assert.rejects(run(input, [where("v")]), /Write bool\(x\)/);
    assert.deepEqual((await run(input, [where("bool(v)")])).map(({ n }) => n), [1]);
  }
});
