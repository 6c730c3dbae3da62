import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../src/bytes/arena.ts";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { Decimal } from "../../src/data/number.ts";
import { buildVector } from "../../src/formats/parquet/build.ts";
import { columnOf } from "../../src/formats/parquet/columns.ts";
import { dictionaryOf } from "../../src/formats/parquet/dictionary.ts";
import { readRuns, writeRun } from "../../src/formats/parquet/runs.ts";
import { shortestFloat, spellerOf, wroteDecimal } from "../../src/formats/parquet/spelling.ts";
import { TEXT, TIMESTAMP } from "../../src/formats/parquet/types.ts";

Deno.test("a short decimal is spelt as any other", () => {
  const check = (units, scale) => {
    const out = new ByteWriter();
    assert.ok(wroteDecimal(Number(units), scale, out));
    assert.equal(new TextDecoder().decode(out.written()), new Decimal(units, scale).text);
  };
  const units = fc.bigInt({ min: 1n - 10n ** 14n, max: 10n ** 14n - 1n });
  fc.assert(fc.property(units, fc.nat(14), check), { seed: 1, numRuns: 3000 });
});

Deno.test("a timestamp of any year is spelt as `Date` spells it", () => {
  const check = (milliseconds) => {
    const out = new ByteWriter(), stored = new DataView(BigInt64Array.of(milliseconds * 1000n).buffer);
    spellerOf(TIMESTAMP)(stored, 0, 8, out);
    const expected = new Date(Number(milliseconds)).toISOString().replace(".000", "");
    assert.equal(new TextDecoder().decode(out.written()), expected);
  };
  const within = (max) => fc.bigInt({ min: -max, max });
  fc.assert(fc.property(fc.oneof(within(3n * 10n ** 14n), within(8n * 10n ** 15n)), check), { seed: 1, numRuns: 2000 });
});

Deno.test("a float32 is spelt with the fewest digits that give it back", () => {
  const check = (float) => {
    const spellings = Array.from({ length: 9 }, (_, index) => Number(float.toPrecision(index + 1)));
    const expected = spellings.find((each) => Math.fround(each) === float), short = shortestFloat(float);
    assert.ok(Math.fround(short) === float && short.toExponential().length <= expected.toExponential().length);
  };
  const floats = fc.oneof(
    fc.float({ noNaN: true, noDefaultInfinity: true }),
    fc.integer().map((n) => Math.fround(n / 1e4)),
  );
  fc.assert(fc.property(floats, check), { seed: 1, numRuns: 3000 });
});

Deno.test("numbers of any width come back from a run", () => {
  const check = (width, given) => {
    const numbers = Int32Array.from(given, (number) => number % 2 ** width), out = new ByteWriter();
    const repeats = numbers.slice().fill(numbers[0]), read = new Int32Array(2 * numbers.length);
    for (const run of [repeats, numbers]) writeRun(out, run, width);
    readRuns(out.written(), width, read);
    assert.deepEqual([...read], [...repeats, ...numbers]);
    assert.throws(() => readRuns(out.written(), width, new Int32Array(2 * numbers.length + 8)), /too soon/);
  };
  fc.assert(fc.property(fc.integer({ min: 1, max: 24 }), fc.array(fc.nat(), { minLength: 1, size: "medium" }), check), {
    seed: 1,
  });
});

Deno.test("a dictionary has each value once, however alike they are", () => {
  const text = fc.tuple(fc.nat(40), fc.string({ unit: fc.constantFrom("a", "\0"), maxLength: 3 }), fc.nat(9))
    .map(([before, middle, after]) => "a".repeat(before) + middle + "a".repeat(after));
  const check = (given) => {
    const texts = [...given, ...given], { entries, indices } = dictionaryOf(TEXT, buildVector(TEXT, texts, heap), heap);
    assert.equal(entries.length, new Set(texts).size);
    assert.deepEqual(Array.from(indices, (index) => columnOf(TEXT, entries).value(index)), texts);
  };
  fc.assert(fc.property(fc.array(text, { minLength: 1, size: "large" }), check), { seed: 1, numRuns: 30 });
});
