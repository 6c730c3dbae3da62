import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { decodeNumber } from "../../src/data/json_read.ts";
import { Decimal, numberFromJson } from "../../src/data/number.ts";
import { ComputedColumn } from "../../src/expr/computed_column.ts";
import { batchOf } from "../expr/support.ts";

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 3000 });

/** Many lie where a double stops holding every integer. */
const units = fc.oneof(
  fc.bigInt(-10_000n, 10_000n),
  fc.bigInt(-(10n ** 9n), 10n ** 9n),
  fc.bigInt(-(10n ** 17n), 10n ** 17n),
  fc.bigInt(-3n, 3n).map((step) => 2n ** 53n + step),
);
const decimal = fc.tuple(units, fc.nat(24));

Deno.test("decimals calculate as long integers do, whatever their size", () => {
  check(decimal, decimal, fc.integer({ min: -3, max: 20 }), ([a, p], [b, q], digits) => {
    const x = new Decimal(a, p), y = new Decimal(b, q), scale = Math.max(p, q);
    assert.equal(x.number, Number(x.text));
    assert.equal(x.times(y).units, a * b);
    assert.equal(x.plus(y.negated()).units, a * 10n ** BigInt(scale - p) - b * 10n ** BigInt(scale - q));
    const step = 10n ** BigInt(30 + p - digits), rounded = (a * 10n ** 30n + (a < 0n ? -step : step) / 2n) / step;
    assert.equal(x.rounded(digits).units, rounded * 10n ** BigInt(Math.max(-digits, 0)));
  });
});

Deno.test("a number keeps its spelling from bytes, and as a decimal", () => {
  check(decimal, ([units, scale]) => {
    const { text } = new Decimal(units, scale), bytes = new TextEncoder().encode(text);
    assert.deepEqual(decodeNumber(bytes, 0, bytes.length), numberFromJson(text));
    assert.equal(Decimal.of(numberFromJson(text)).text, text);
  });
  assert.equal(String(decodeNumber(new TextEncoder().encode("-0"), 0, 2)), "-0");
});

Deno.test("a column of results gives each decimal back as it was", () => {
  check(decimal, ([units, scale]) => {
    const value = new Decimal(units, scale), column = new ComputedColumn(batchOf([null])), out = new ByteWriter();
    column.set(0, value);
    column.writeText(0, out);
    assert.deepEqual([column.value(0), new TextDecoder().decode(out.written())], [value, value.text]);
  });
});
