import assert from "node:assert/strict";
import { seeded } from "../../../bench/data.ts";
import { ByteWriter, decodeText } from "../../../src/bytes/bytes.ts";
import { PlainNumber } from "../../../src/formats/xlsx/decimals.ts";

const plain = new PlainNumber(), source = new ByteWriter(), out = new ByteWriter();

function respelt(text) {
  source.at = out.at = 0;
  source.text(text);
  if (plain.read(source.bytes, source.view, 0, source.at) && plain.write(out)) return decodeText(out.bytes, 0, out.at);
  assert.equal(out.at, 0);
}

Deno.test("a fraction gets the spelling that the runtime gives its double, and few are left to that", () => {
  const random = seeded(1), digits = (count) => Array.from({ length: count }, () => random(10)).join("");
  const kinds = [
    () => Number(`1.${digits(17)}`) * 10 ** (random(16) - 6) * (1 + random(9)),
    () => random(1e7) / 10 ** random(8),
    () => 10 ** (random(20) - 6) * (1 + (random(41) - 20) * 2 ** -53),
    () => 2 ** (random(60) - 20) * (1 + (random(41) - 20) * 2 ** -53),
  ];
  const rounds = 100_000;
  let left = 0;
  for (let round = 0; round < rounds; round++) {
    const stored = (random(2) ? "-" : "") + kinds[round % 4]().toPrecision(15 + random(3));
    // Not every program stores the nearest digits.
    const text = random(4) || stored.includes("e") ? stored : stored.slice(0, -1) + random(10);
    const found = respelt(text);
    if (found === undefined) left += +(round % 4 < 2);
    else if (text.includes(".") && Number(text) !== 0) assert.equal(found, String(Number(text)), text);
  }
  assert.ok(left < rounds / 200, `${left} were left`);
});

Deno.test("only a number as JSON spells it is plain", () => {
  for (const text of ["", "-", ".5", "5.", "01", "1.2.3", "1e5", " 1", "--1", "0.0000001"]) {
    assert.equal(respelt(text), undefined, text);
  }
  const spellings = {
    "0": "0",
    "100": "100",
    "100.00": "100",
    "0.0": "0",
    "-8202522731445525542": "-8202522731445525542",
  };
  for (const [text, spelling] of Object.entries(spellings)) assert.equal(respelt(text), spelling);
});
