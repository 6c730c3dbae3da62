import assert from "node:assert/strict";
import fc from "fast-check";
import { gather } from "../../src/data/gather.ts";
import { decode, encode } from "../support/formats.ts";

const number = fc.constantFrom("1", "-0.50", "0.12345678901234567", "N/A", "", "1e3");
const word = fc.constantFrom("a", "é ü", "", " ", "longer than sixteen bytes", "a;b");
const awkward = fc.constantFrom("a,b", 'say "a"', "two\nlines", "\t", "\\");
const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
const sometimesQuoted = (cells) => fc.oneof(cells, cells.map(quoted));

function table(header, row, spell) {
  return fc.array(row, { minLength: 40, maxLength: 60 }).map((rows) => header + rows.map(spell).join("\n") + "\n");
}

const csvOf = (number, text) => table("k,n,a,b\n", fc.tuple(number, text, text), (cells) => `x,${cells}`);
const INPUTS = [
  ["csv", csvOf(number, word)],
  ["csv", csvOf(sometimesQuoted(number), fc.oneof(sometimesQuoted(word), awkward.map(quoted)))],
  [
    "jsonl",
    table(
      "",
      fc.record({ k: fc.nat(), n: fc.oneof(word, awkward), a: fc.array(word), b: word }, { requiredKeys: ["k", "n"] }),
      (record) => JSON.stringify(record),
    ),
  ],
];

const rowByRow = (batch) => Array.from(batch.rows, (_, index) => batch.slice(index, index + 1));

Deno.test("cells that are copied, also from gathered rows, come out as those that are written one by one", async () => {
  const picks = fc.option(fc.array(fc.nat(39), { minLength: 40, maxLength: 50 }));
  for (const [from, texts] of INPUTS) {
    const property = fc.asyncProperty(texts, picks, async (text, picks) => {
      const [read] = decode(from, text).batches, columns = ["k", "n", "b", "a"];
      const batch = (picks ? gather([read], Int32Array.from(picks)) : read).without("none");
      for (const [to, options] of [["csv", { columns }], ["csv", { columns, delimiter: ";" }], ["jsonl", {}]]) {
        assert.equal(await encode(to, [batch], options), await encode(to, rowByRow(batch), options));
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 40 });
  }
});
