import assert from "node:assert/strict";
import fc from "fast-check";
import { evaluate } from "./support.ts";

Deno.test("rounding goes by the number that a spreadsheet shows", () => {
  const record = JSON.stringify({ price: 0.99, noisy: 1.5 * 0.99, time: 1772618400.999999 });
  const results = {
    "round(1.5 * price, 2)": "1.49",
    "round(-1.5 * price, 2)": "-1.49",
    "round(noisy, 2)": "1.49",
    "round(1.48499999999999, 2)": "1.48",
    "round(1234.565 - 1234, 2)": "0.57",
    "ceil(0.1 + 0.2 - 0.3)": "0",
    "round(4.35 * 1000 * 10, -3)": "44000",
    "floor(4.35 * 100)": "435",
    "floor(-1.1 * 100)": "-110",
    "ceil(1.1 * 100)": "110",
    "ceil(1e-12)": "1",
    "floor(0.99999999999)": "0",
    "floor(time)": "1772618400",
    "int(19.99 * 100)": "1999",
  };
  for (const [source, result] of Object.entries(results)) {
    assert.equal(evaluate(source, record), result, source);
  }
});

Deno.test("rounded arithmetic on amounts gives what decimals give", () => {
  const amount = fc.integer({ min: -2_000_000, max: 2_000_000 }).map((cents) => cents / 200);
  const call = fc.constantFrom("round(#, 2)", "round(#)", "floor(#)", "ceil(#)", "int(#)");
  const sum = fc.constantFrom("a * b", "a - b", "-(a + b) * 100", "(a - b) * 0.5 + b");
  fc.assert(
    fc.property(amount, amount, call, sum, (a, b, call, sum) => {
      const source = call.replace("#", sum), record = JSON.stringify({ a, b });
      const exact = source.replace(/\b[ab]\b/g, "decimal($&)");
      assert.equal(Number(evaluate(source, record)) + 0, Number(evaluate(exact, record)) + 0);
    }),
    { seed: 14, numRuns: 1000 },
  );
});
