import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter, decodeText } from "../../src/bytes/bytes.ts";
import { toJson } from "../../src/data/json_write.ts";

const seed = 20270102;

Deno.test("a number is written as String spells it", () => {
  const out = new ByteWriter();
  const check = (number) => {
    out.at = 0;
    out.number(number);
    assert.equal(decodeText(out.bytes, 0, out.at), String(number));
  };
  for (let power = -8; power < 23; power++) {
    for (const nudge of [1, 1 + 2 ** -52, 1 - 2 ** -53, 1 - 2 ** -52, 5, 9.5]) check(Number(`1e${power}`) * nudge);
  }
  for (let power = -30; power < 70; power++) {
    for (const nudge of [1, 1 + 2 ** -52, 1 - 2 ** -53, -1.5]) check(2 ** power * nudge);
  }
  fc.assert(fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), check), { seed, numRuns: 2000 });
  let state = seed;
  const random = (below) => Math.floor(((state = Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32 * below);
  for (let i = 0; i < Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600) * 100; i++) {
    const decimal = random(10 ** (1 + random(9))) / 10 ** random(9);
    for (
      const number of [
        decimal,
        -decimal * random(1000) / 10,
        decimal / (1 + random(997)),
        decimal + random(2 ** 31) * 1e5,
      ]
    ) check(number);
  }
});

Deno.test("text is encoded and decoded as by the platform", () => {
  const units = fc.oneof(
    fc.string({ unit: "binary", maxLength: 3 }),
    fc.string({ maxLength: 30 }),
    fc.constant("\ud83d"),
  );
  fc.assert(
    fc.property(fc.array(units, { maxLength: 30, size: "max" }), (parts) => {
      const text = parts.join(""), out = new ByteWriter(1);
      out.text(text);
      assert.deepEqual(out.written(), new TextEncoder().encode(text));
      assert.equal(decodeText(out.bytes, 0, out.at), text.toWellFormed());
      assert.equal(toJson(text), JSON.stringify(text));
    }),
    { seed, numRuns: 1000 },
  );
});
