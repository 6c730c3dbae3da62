import assert from "node:assert/strict";
import fc from "fast-check";
import { Batch } from "../../src/data/batch.ts";
import { Decimal, Exact } from "../../src/data/number.ts";
import { fromPlain } from "../../src/data/value.ts";
import { pack } from "../../src/formats/packed/pack.ts";
import { unpack } from "../../src/formats/packed/unpack.ts";
import { decode, encode } from "../support/formats.ts";

const scalar = fc.oneof(
  fc.constantFrom(null, true, false, "", "true", new Exact("1.10"), Decimal.of(new Exact("2.50")), 'a"\\\n\ud800'),
  fc.integer(),
  fc.string({ unit: "binary", maxLength: 300, size: "max" }),
);
const value = fc.oneof(scalar, fc.array(scalar), fc.dictionary(fc.constantFrom("x", "y"), scalar));
const record = fc.dictionary(fc.constantFrom("a", "b", "c", "__proto__"), value);
const provenance = fc.record({
  source: fc.constantFrom("in", "other"),
  position: fc.oneof(fc.maxSafeNat(), fc.string()),
  timestamp: fc.constantFrom(0, 1e12),
  file: fc.constantFrom("a.csv", "b.csv"),
  line: fc.constantFrom(1, 7, 2 ** 40),
  path: fc.array(fc.nat(), { maxLength: 2 }),
  metadata: record.map(fromPlain),
  run: fc.constant("earlier"),
}, { requiredKeys: ["source", "position", "timestamp"] });

const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, part]) => part !== undefined));

Deno.test("records and their provenance come back as they were packed", () => {
  const rows = (item) => fc.array(fc.tuple(item.map(fromPlain), provenance, fc.boolean()));
  fc.assert(
    fc.property(fc.oneof(rows(record), rows(fc.oneof(record, value))), (given) => {
      const batch = Batch.of(given.map(([each]) => each), (row) => given[row][1]).where((row) => given[row][2]);
      const back = unpack(pack(batch));
      assert.deepEqual(back.records(), batch.records());
      const provenances = ({ rows, lineage }) => Array.from(rows, (row) => defined(lineage(row)));
      assert.deepEqual(provenances(back), provenances(batch));
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a table stays a table, spelt as it was read, whether or not a step has changed it", async () => {
  const csv = 'ok,price,note\nTRUE,1.10,"a ""b"""\nfalse,,true\nFALSE,1e3,\\\n';
  const [read] = decode("csv", csv).batches;
  for (const batch of [read, read.without("nothing")]) {
    assert.equal(await encode("csv", [unpack(pack(batch))]), csv);
    assert.deepEqual(unpack(pack(batch)).records(), batch.records());
    assert.equal(await encode("csv", [unpack(pack(batch.slice(0, 0)))]), "ok,price,note\n");
  }
});

Deno.test("CSV of any dialect comes back with the same records", () => {
  const cell = fc.constantFrom("", " ", "1", "x", '""', '"a\r\nb"', '"a;""b"', 'a"b', "N/A", "1,5", "y".repeat(200));
  const rows = fc.array(fc.array(cell, { minLength: 1, maxLength: 3 }));
  const options = fc.record({
    ragged: fc.boolean(),
    quotes: fc.constantFrom("strict", "loose", "none"),
    decimal: fc.constantFrom(".", ","),
  });
  fc.assert(
    fc.property(
      rows,
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.constantFrom(";", "; "),
      options,
      (cells, newline, gap, options) => {
        const text = [["a", "b", "c"], ...cells].map((row) => row.join(gap)).join(newline);
        for (
          const batch of decode("csv", text, {
            ...options,
            delimiter: ";",
            skip_rows: 0,
            extra_rows: "skip",
            nulls: ["N/A"],
          }).batches
        ) {
          assert.deepEqual(unpack(pack(batch)).records(), batch.records());
        }
      },
    ),
    { seed: 2, numRuns: 1000 },
  );
});

Deno.test("records whose names never repeat share one kind", () => {
  const records = Array.from({ length: 500 }, (_, n) => new Map([[`field${n}`, n]]));
  const packed = pack(Batch.of(records, (position) => ({ source: "in", position, timestamp: 0 })));
  assert.equal(packed.kinds.length, 1);
  assert.deepEqual(unpack(packed).records(), records);
});
