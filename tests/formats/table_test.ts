import assert from "node:assert/strict";
import fc from "fast-check";
import stringWidth from "string-width";
import { Batch } from "../../src/data/batch.ts";
import { fromPlain } from "../../src/data/value.ts";
import { TableEncoder } from "../../src/formats/table/encoder.ts";

function linesOf(batches, lineWidth) {
  const encoder = new TableEncoder({ lineWidth }), report = { fail: (_, __, error) => assert.fail(error.message) };
  const parts = batches.flatMap((records, index) => {
    const bytes = encoder.encode(Batch.of(records.map(fromPlain), () => ({})), report);
    return index === 0 ? encoder.begin(bytes) : [bytes];
  });
  return [...parts, encoder.end(false)].map((bytes) => new TextDecoder().decode(bytes)).join("").split("\n").slice(
    0,
    -1,
  );
}

Deno.test("a table cuts texts, never numbers, and names the columns that it leaves out", () => {
  const record = { text: "漢字".repeat(20), n: 123456789012345, more: "m".repeat(30), last: 1 };
  assert.deepEqual(linesOf([[record]], 45), [
    "text                                     n  …",
    "-------------------------  ---------------  …",
    "漢字漢字漢字漢字漢字漢字…  123456789012345  …",
    "2 more columns (--to jsonl shows all): more,…",
  ]);
});

Deno.test("later fields, wider cells and records that are no objects get a new header", () => {
  assert.deepEqual(linesOf([[{ a: 1 }], [{ a: 2 }], [{ a: 10 }], [{ b: "x" }, [1]]], 80), [
    ...["a", "-", "1", "2", ""],
    ...[" a", "--", "10", ""],
    ...[" a  b  $", "--  -  ---", "    x", "       [1]"],
  ]);
});

Deno.test("no line is wider than the terminal, or has a character that steers it", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab é漢😀\n\t\x1b\x9b\u202e"), maxLength: 40, size: "max" });
  const record = fc.oneof(fc.dictionary(text, fc.oneof(text, fc.integer(), fc.array(text))), text);
  const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(batches, fc.integer({ min: 20, max: 120 }), (batches, width) => {
      for (const line of linesOf(batches, width)) {
        assert.ok(stringWidth(line) <= width, line);
        assert.doesNotMatch(line, /[\p{Cc}\u202e]/u);
      }
    }),
    { seed: 3, numRuns: 40 },
  );
});
