import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter, decodeText } from "../../src/bytes/bytes.ts";
import { toJson } from "../../src/data/json_write.ts";

const seed = 20270102;

Deno.test("a number is written as String spells it", () => {
  const numbers = fc.oneof(fc.integer(), fc.nat(200), fc.double({ noNaN: true, noDefaultInfinity: true }));
  fc.assert(
    fc.property(fc.array(numbers), (numbers) => {
      const out = new ByteWriter(1);
      for (const number of numbers) out.number(number);
      assert.equal(decodeText(out.bytes, 0, out.at), numbers.join(""));
    }),
    { seed, numRuns: 300 },
  );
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
