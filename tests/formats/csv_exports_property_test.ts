import assert from "node:assert/strict";
import fc from "fast-check";
import { SoharaError } from "../../src/util/errors.ts";
import { decode } from "../support/formats.ts";

const runs = { seed: 14, numRuns: Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 400) };
const cutting = fc.record({ cuts: fc.array(fc.nat(), { maxLength: 6 }), alone: fc.boolean(), stalls: fc.boolean() });

const cents = fc.integer({ min: -5000, max: 90_000 });
const amount = (cents) => (cents / 100).toFixed(2);
const day = fc.integer({ min: 10, max: 28 }).map((day) => `2026-03-${day}`);
const CELLS = {
  Date: day,
  Id: fc.integer({ min: 1, max: 9999 }).map(String),
  Customer: fc.constantFrom("Acme", "Bolt Ltd", "Müller", "東京商事", "van der Berg"),
  City: fc.constantFrom("Rome", "Oslo", "São Paulo"),
};

/** A header and records. The last column is an amount, and `sum` is its total. */
const tableOf = (cells, minLength) =>
  fc.shuffledSubarray(Object.keys(cells), { minLength: 1 }).chain((names) =>
    fc.array(fc.tuple(...names.map((name) => cells[name]), cents), { minLength, maxLength: 12 }).map((rows) => ({
      names: [...names, "Amount"],
      rows: rows.map((row) => [...row.slice(0, -1), amount(row.at(-1))]),
      sum: amount(rows.reduce((sum, row) => sum + row.at(-1), 0)),
    }))
  );

const ABOVE = [
  ["Sales report"],
  ["Umsätze März 2026"],
  ["# exported by the shop"],
  ["Account:", "DE02 1203"],
  ["Period", "2026-03-01"],
  ["Owner", "Ada Lovelace"],
  ["Opening balance", "100.00"],
  [],
];
const BELOW = [
  ["Page 1 of 1"],
  ["*** End of report ***"],
  ["Generated on 2026-04-02"],
  ["Source: ledger"],
  ["Alle Angaben sind ohne Gewähr."],
  [],
];

/** The records, or `undefined` for a refusal, which must name an option. */
function outcomeOf(text, how) {
  let problems;
  try {
    const { records, errors, lines } = decode("csv", text, how);
    if (errors.length === 0) return { records, lines };
    problems = errors;
  } catch (error) {
    if (!(error instanceof SoharaError)) throw error;
    problems = [error.message];
  }
  for (const problem of problems) assert.match(problem, /`(skip_rows|extra_rows|header)\b/);
}

const written = (rows, delimiter, width = 0) =>
  rows.map((row) =>
    Array.from({ length: Math.max(width, row.length) }, (_, at) => row[at] ?? "").join(delimiter) + "\n"
  )
    .join("");

Deno.test("a table with anything around it reads as the bare table, or is refused", () => {
  const export_ = fc.record({
    table: tableOf(CELLS, 2),
    above: fc.shuffledSubarray(ABOVE),
    below: fc.shuffledSubarray(BELOW),
    total: fc.constantFrom(undefined, "Total", "Summe", "合計", "Grand Total"),
    repeatAt: fc.option(fc.nat()),
    delimiter: fc.constantFrom(",", ";", "\t"),
    isPadded: fc.boolean(),
  });
  let read = 0, tried = 0;
  fc.assert(
    fc.property(export_, cutting, ({ table, above, below, total, repeatAt, delimiter, isPadded }, how) => {
      const { names, rows, sum } = table;
      // Two columns of details right above two columns of records are told apart only by a blank row.
      const gap = names.length === 2 && above.length > 0 ? [[]] : [];
      const body = repeatAt === null ? rows : rows.toSpliced(1 + repeatAt % rows.length, 0, names);
      const totals = total && Number(sum) !== 0 ? [[total, ...names.slice(2).fill(""), sum]] : [];
      const all = [...above, ...gap, names, ...body, ...totals, ...below];
      const text = written(all, delimiter, isPadded ? names.length : 0);
      const outcome = outcomeOf(text, how);
      tried++;
      if (!outcome) return;
      read++;
      assert.deepEqual(outcome.lines, rows.map((row) => all.indexOf(row) + 1));
      assert.deepEqual([...outcome.records[0].keys()], names);
      if (!how.stalls) assert.deepEqual(outcome.records, decode("csv", written([names, ...rows], delimiter)).records);
    }),
    runs,
  );
  assert.ok(read > 0.8 * tried, `${read} of ${tried} were read`);
});

Deno.test("no record is dropped, whatever it is called and whichever cells it lacks", () => {
  const names = ["Total", "Total Energies", "Sum", "Page", "Balance", "Source", "End", "Count", "Note", "Acme", "kg"];
  const cells = {
    Date: day,
    Id: CELLS.Id,
    Customer: fc.constantFrom(...names),
    City: fc.constantFrom("Rome", "Oslo", "Total", "n/a", ""),
  };
  fc.assert(
    fc.property(tableOf(cells, 1), fc.array(fc.nat(), { maxLength: 2 }), cutting, ({ names, rows }, gaps, how) => {
      // A row with the label of a total and the amount of the rows above it is one.
      fc.pre(new Set(rows.map((row) => row.at(-1))).size === rows.length);
      for (const gap of gaps) rows[gap % rows.length][names.length - 1] = "";
      fc.pre(rows.every((row) => row.some((cell) => cell !== "")));
      const outcome = outcomeOf(written([names, ...rows], ","), how);
      if (outcome) assert.deepEqual(outcome.lines, rows.map((_, index) => index + 2));
    }),
    runs,
  );
});

Deno.test("wherever a total stands among its rows, it is skipped or refused", () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 2 }), fc.nat(), cutting, (numbers, at, how) => {
      const rows = numbers.map((number, index) => [`item ${index}`, number]);
      const total = ["Total", numbers.reduce((sum, number) => sum + number)];
      const outcome = outcomeOf(
        written([["item", "n"], ...rows.toSpliced(at % (rows.length + 1), 0, total)], ","),
        how,
      );
      if (outcome) assert.deepEqual(outcome.records.map((record) => record.get("n")), numbers);
    }),
    runs,
  );
});

Deno.test("a header with every name is never taken for a title, however mixed the cells below it", () => {
  const cell = fc.constantFrom("", "Ada", "Ada Lovelace", "tbd", "n/a", "5", "12.50", "2026-03-14", "2020", "x@y.org");
  const table = fc.shuffledSubarray(["name", "City", "Unit price", "Amount", "2024"], { minLength: 1 }).chain((names) =>
    fc.tuple(fc.constant(names), fc.array(fc.tuple(...names.map(() => cell)), { minLength: 1, maxLength: 8 }))
  );
  fc.assert(
    fc.property(table, cutting, ([names, all], how) => {
      const rows = all.filter((row) => row.some((cell) => cell !== ""));
      const outcome = outcomeOf(written([names, ...rows], ","), how);
      if (outcome) assert.deepEqual(outcome.lines, rows.map((_, index) => index + 2));
    }),
    runs,
  );
});
