import assert from "node:assert/strict";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { Batch } from "../../src/data/batch.ts";
import { shortNumber } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { decode, encode, utf8 } from "../support/formats.ts";

const runs = { seed: 20270102, numRuns: Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600) };
const cutting = fc.record({ cuts: fc.array(fc.nat(), { maxLength: 8 }), alone: fc.boolean() });
const textOf = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const cell = textOf([
  "a",
  "bcdefg",
  "1",
  "0",
  ".",
  "-",
  " ",
  ",",
  ";",
  '"',
  "\n",
  "\r\n",
  "\t",
  "\\",
  "é",
  "中",
  "😀",
  "\0",
], 7);
const spelt = fc.tuple(cell, fc.boolean()).map(([text, isQuoted]) =>
  isQuoted || /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
);
const wellFormed = fc.tuple(
  fc.array(fc.tuple(spelt, spelt, spelt), { maxLength: 8 }),
  fc.constantFrom("\n", "\r\n"),
  fc.boolean(),
)
  .map(([rows, newline, isClosed]) => rows.map((row) => row.join(",")).join(newline) + (isClosed ? newline : ""));
const damaged = fc.tuple(wellFormed, fc.nat(), fc.constantFrom('"', ",", "\n", "x", ""))
  .map(([text, at, insert]) => [...text].toSpliced(at % (text.length + 1), insert ? 0 : 1, insert).join(""));
const anything = textOf(["a", ",", ",", '"', '""', "\n", "\r", " ", "é"], 24);

/** The rows by csv-parse, or nothing if it refuses the input. Sohara also skips rows of only delimiters and spaces. */
function reference(text) {
  try {
    const rows = parse(text, { record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true, raw: true })
      .filter(({ raw }) => !/^[ ,\r\n]*$/.test(raw)).map(({ record }) => record);
    return rows.every((row) => row.length === 3) ? rows.slice(1) : undefined;
  } catch {
    return undefined;
  }
}

Deno.test("CSV is accepted and rejected as by csv-parse, however it is cut", () => {
  // csv-parse takes a NUL behind a closing quote for the end of the field.
  const bodies = fc.oneof(wellFormed, damaged, anything).filter((body) => !body.includes('"\0'));
  fc.assert(
    fc.property(bodies, cutting, (body, how) => {
      // The thousand rows in front get the head out of the way, so that the cuts fall in rows that are scanned.
      const head = "a,b,c\n" + "x,y,z\n".repeat(how.alone ? 1000 : 1), text = head + body;
      const cuts = [head.length, ...how.cuts.map((cut) => head.length + cut % (body.length + 1))];
      const options = { delimiter: ",", skip_rows: 0, infer: false, quotes: "strict", extra_rows: "keep" };
      const read = decode("csv", text, { ...how, cuts, ...options }), expected = reference("a,b,c\n" + body);
      assert.equal(read.errors.length > 0, !expected, read.errors[0]);
      if (expected) {
        assert.deepEqual(read.records.slice(how.alone ? 1000 : 1).map((fields) => [...fields.values()]), expected);
      }
      const whole = decode("csv", text, options);
      assert.deepEqual([read.errors, read.lines], [whole.errors, whole.lines]);
    }),
    runs,
  );
});

Deno.test("cells that stay bytes are written as their values would be", async () => {
  const number = fc.oneof(
    fc.constantFrom("", "1.10", "-0", "1e3", '"7"', "0.1", "N/A", "12345678901234567.5", "9007199254740991"),
    fc.double({ noNaN: true, min: -1e9, max: 1e9 }).map(String),
    fc.integer().map(String),
  );
  const rows = fc.array(fc.tuple(spelt, number, fc.constantFrom("true", "false", "")), { minLength: 1, maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(
      rows,
      fc.constantFrom("csv", "tsv", "jsonl", "json"),
      fc.constantFrom(1, 40),
      async (rows, format, lead) => {
        // Words are a clear majority in `a`. Where they tie with numbers, its type depends on how those are spelt.
        const text = `a,b,c\n${"x,1,true\n".repeat(rows.length + lead)}${rows.join("\n")}`;
        const { batches, records } = decode("csv", text, { delimiter: "," });
        const written = await encode(format, batches);
        assert.equal(written, await encode(format, [Batch.of(records, batches[0].lineage)]));
        assert.deepEqual(
          decode(format, written, { skip_rows: 0, delimiter: format === "tsv" ? "\t" : "," }).records.map(toJson),
          records.map(toJson),
        );
      },
    ),
    runs,
  );
});

Deno.test("a cell is read as a short number just when JSON would read it so", () => {
  fc.assert(
    fc.property(textOf([..."0001234567899..-e/:é"], 17), (text) => {
      const bytes = utf8(`${text}1.${"9".repeat(20)}`),
        number = shortNumber(bytes, 0, utf8(text).length);
      const isShort = /^-?(?=.{1,15}$)(0|[1-9]\d*)(\.\d+)?$/.test(text);
      assert.equal(number, isShort ? JSON.parse(text) : NaN);
    }),
    { ...runs, numRuns: 20 * runs.numRuns },
  );
});
