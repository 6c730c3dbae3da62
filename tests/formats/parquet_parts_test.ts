import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { shortestFloat, spellerOf } from "../../src/formats/parquet/spelling.ts";
import { TIMESTAMP } from "../../src/formats/parquet/types.ts";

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
