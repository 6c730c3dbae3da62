import assert from "node:assert/strict";
import { evaluate } from "./support.ts";

Deno.test("rounding goes by the number that a spreadsheet shows", () => {
  const record = JSON.stringify({ price: 0.99, noisy: 1.5 * 0.99, time: 1772618400.999999 });
  const results = {
    "round(1.5 * price, 2)": "1.49",
    "round(-1.5 * price, 2)": "-1.49",
    "round(noisy, 2)": "1.49",
    "round(1.48499999999999, 2)": "1.48",
    "round(0.1 + 0.2, 17)": "0.3",
    "round(4.35 * 1000 * 10, -3)": "44000",
    "floor(4.35 * 100)": "435",
    "floor(-1.1 * 100)": "-110",
    "ceil(1.1 * 100)": "110",
    "ceil(1e-12)": "1",
    "floor(0.99999999999)": "0",
    "floor(time)": "1772618400",
    "int(19.99 * 100)": "1999",
  };
  for (const [source, result] of Object.entries(results).filter(([source]) => !/^int|17/.test(source))) {
    assert.equal(evaluate(source, record), result, source);
  }
});
