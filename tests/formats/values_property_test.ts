import assert from "node:assert/strict";
import fc from "fast-check";
import { readAmount } from "../../src/data/amount.ts";
import { defineStep } from "../../src/contracts/step_type.ts";
import { formOfText, respellTime, UNKNOWN, WORD } from "../../src/data/text_form.ts";
import { sortableTime } from "../../src/data/time/written.ts";
import { toPlain } from "../../src/data/value.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { readOptions } from "../../src/formats/options.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { scratch, shell } from "../support/cli.ts";
import { decode, utf8 } from "../support/formats.ts";
import { testRegistry, tryGraph } from "../support/graph.ts";

const runs = { seed: 20270102, numRuns: Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 150) };

const LOCALES = ["en-US", "en-IN", "de-DE", "de-CH", "fr-FR", "pt-BR", "sv-SE", "nl-NL", "pl-PL"];
const CURRENCIES = ["USD", "EUR", "CHF", "INR", "BRL", "SEK", "PLN", "GBP"];

/** Writes hundredths as some country does. */
const numberStyle = fc.tuple(
  fc.constantFrom(...LOCALES),
  fc.oneof(
    fc.record({ minimumFractionDigits: fc.constantFrom(0, 2), useGrouping: fc.boolean() }),
    fc.record({
      style: fc.constant("currency"),
      currency: fc.constantFrom(...CURRENCIES),
      currencyDisplay: fc.constantFrom("symbol", "narrowSymbol", "code"),
      currencySign: fc.constantFrom("standard", "accounting"),
    }),
  ),
).map(([locale, options]) => new Intl.NumberFormat(locale, options));

const dateStyle = fc.tuple(
  fc.constantFrom("en-US", "en-GB", "de-DE", "fr-FR", "nl-NL", "sv-SE", "ja-JP"),
  fc.record({ year: fc.constant("numeric"), month: fc.constantFrom("numeric", "2-digit", "short", "long") }),
).map(([locale, options]) => new Intl.DateTimeFormat(locale, { ...options, day: "numeric", timeZone: "UTC" }));

const cents = fc.oneof(fc.integer({ min: -999, max: 999 }), fc.integer({ min: -99, max: 99 }).map((n) => n * 12_300));
const DAY = 86_400_000, FIRST_DAY = Date.UTC(2025, 10, 1);

/** Cells, each with the number that it stands for. An empty one has none. */
const column = fc.oneof(
  fc.tuple(numberStyle, fc.array(cents, { minLength: 2 })).map(([style, all]) => ({
    isAddable: true,
    delimiter: style.format(0.5).includes("0,5") ? ";" : ",",
    cells: all.map((truth) => ({ truth, text: style.format(truth / 100) })),
  })),
  fc.tuple(dateStyle, fc.array(fc.nat(200), { minLength: 2 })).map(([style, all]) => ({
    cells: all.map((truth) => ({ truth, text: style.format(FIRST_DAY + truth * DAY) })),
  })),
).chain((made) => fc.nat(2).map((empty) => ({ ...made, cells: [...made.cells, ...Array(empty).fill({ text: "" })] })));

/** The rows in any order, cut into parts. */
const arranged = (rows) =>
  fc.tuple(fc.shuffledSubarray(rows, { minLength: rows.length }), fc.array(fc.nat(rows.length), { maxLength: 3 }))
    .map(([rows, cuts]) => [0, ...cuts.sort((a, b) => a - b)].map((start, i) => rows.slice(start, cuts[i]).join("")));

/** Reads the parts as files of one source, or as one pipe that goes quiet between them for longer than is waited. */
async function redeliver(parts, asFiles, steps, delimiter = ";") {
  const header = `n${delimiter}v\n`, settings = { delimiter, skip_rows: 0, extra_rows: "keep" };
  const out = { id: "out", type: "collect" };
  if (asFiles) {
    const files = Object.fromEntries(parts.map((part, index) => [`${index}.csv`, header + part]));
    const source = { kind: "source", type: "file", path: "*.csv", ...settings };
    const { error, sinks } = await tryGraph({ steps: [source, ...steps, out] }, { files });
    return { error, records: sinks.out };
  }
  const cuts = parts.map((_, index) => utf8(header + parts.slice(0, index + 1).join("")).length);
  const { batches } = decode("csv", header + parts.join(""), { cuts, stalls: true, ...settings });
  const create = () => ({ read: () => batches.map((batch) => ({ batch })) });
  const registry = testRegistry().register(defineStep({ kind: "source", type: "pipe", options: readOptions, create }));
  const { plan } = await checkFlow({ steps: [{ type: "pipe" }, ...steps, out] }, { registry, folder: "." });
  const { error, collected } = await runPlan(plan, { registry, threads: 1, log() {} });
  return { error, records: collected.get("out")?.map(toPlain) };
}

Deno.test("shuffled, stalled or split into files, a column gives the true answer or names the option", async () => {
  const cases = column.chain((made) =>
    fc.tuple(
      fc.constant(made),
      arranged(made.cells.map(({ text }, n) => `${n}${made.delimiter ?? ";"}"${text}"\n`)),
      fc.boolean(),
    )
  );
  const outcomes = { answered: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(cases, async ([{ cells, isAddable, delimiter }, parts, asFiles]) => {
      const truths = cells.flatMap(({ truth }) => truth ?? []).sort((a, b) => a - b);
      const check = async (steps, read, expected) => {
        const { error, records } = await redeliver(parts, asFiles, steps, delimiter);
        outcomes[error ? "refused" : "answered"]++;
        if (error) assert.match(error.message, /`decimal: |`date_order`/);
        else assert.deepEqual(read(records), expected);
      };
      const ranks = (records) => records.flatMap(({ n }) => cells[n].truth ?? []);
      await check([{ type: "sort", by: "v" }], ranks, truths);
      const reduce = { count: "count(v)", distinct: "count_distinct(v)", ...isAddable && { sum: "sum(v)" } };
      await check([{ type: "aggregate", reduce }], ([result]) => result, {
        count: truths.length,
        distinct: new Set(truths).size,
        ...isAddable && { sum: truths.reduce((sum, each) => sum + each) / 100 },
      });
    }),
    runs,
  );
  assert.ok(outcomes.answered > 4 * outcomes.refused, JSON.stringify(outcomes));
});

Deno.test("versions stay apart wherever the odd one comes, or grouping asks for `types`", async () => {
  const rows = ["10.1", "10.10", "10.2", "10.1", "11.0.1"].map((version, n) => `${n};${version}\n`);
  await fc.assert(
    fc.asyncProperty(arranged(rows), fc.boolean(), async (parts, asFiles) => {
      const { error, records } = await redeliver(parts, asFiles, [{ type: "aggregate", group_by: "v" }]);
      if (error && !asFiles) assert.match(error.message, /"11.0.1".*`types: \{"v": string\}`/);
      else assert.deepEqual(records.map(({ v }) => v).sort(), ["10.1", "10.10", "10.2", "11.0.1"]);
      assert.equal((await redeliver(parts, asFiles, [{ type: "filter", where: 'v != "x"' }])).records.length, 5);
    }),
    { ...runs, numRuns: runs.numRuns / 3 | 0 },
  );
});

Deno.test("a pipe that pauses behind an empty or doubtful cell is read as a file is", async () => {
  using folder = scratch({ "copy.yaml": "steps: [{ type: map, expr: { d: date(d) } }]" });
  const feed = String.raw`printf 'id,v,d\n1,,2/3/2026\n'; sleep 1.5; printf '2,5,2/13/2026\n'`;
  const { stdout } = await shell(`(${feed}) | sohara run copy.yaml`, folder);
  assert.equal(stdout, '{"id":1,"v":null,"d":"2026-02-03"}\n{"id":2,"v":5,"d":"2026-02-13"}\n');
});

Deno.test("what the bytes of a text tell agrees with reading it", () => {
  const pieces = [
    ..."015.,-:/ TZe$%€@_",
    "12",
    "2026",
    "2026-03-04",
    "10:00:00",
    "Mar",
    "mg",
    "EUR",
    "Main",
    "pm",
    "000",
  ];
  const clock = fc.tuple(fc.constantFrom("T", " "), fc.stringMatching(/^(\.[015]{1,9})?Z?$/))
    .map(([between, rest]) => `2026-03-04${between}10:00:00${rest}`);
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }), clock), (text) => {
      const form = formOfText(text), time = sortableTime(text, "dmy");
      if (form === WORD) assert.deepEqual([readAmount(text), time], [undefined, undefined]);
      else if (form !== UNKNOWN && time) {
        const bytes = utf8(`${text}   `);
        assert.equal(new TextDecoder().decode(bytes.subarray(0, respellTime(bytes, 0, text.length))), time);
      }
    }),
    { ...runs, numRuns: 200 * runs.numRuns },
  );
});
