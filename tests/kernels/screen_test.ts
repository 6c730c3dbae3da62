// The kernels that look for rows which are no records, against the same rules written with strings.
import assert from "node:assert/strict";
import fc from "fast-check";
import { kernels } from "../../src/kernels/built/csv_screen.ts";
import { addressOf, withScratch } from "../../src/kernels/memory.ts";
import { joined, oneOf, placed, runs } from "./support.ts";

const OPENINGS = ["tota", "sum", "sum "], CLOSINGS = ["otal"], NAMES = ["price", "id"], REMARKS = ["page"];

const keyOf = (text) => [...text.slice(0, 4)].reduce((key, each, at) => key | (each.charCodeAt(0) | 0x20) << 8 * at, 0);
const has = (words, text) => words.some((word) => keyOf(word) === keyOf(text));
const isLabel = (text) =>
  has(OPENINGS, text) || has(CLOSINGS, text.slice(-4)) ||
  NAMES.some((name) => keyOf(name) + name.length === keyOf(text) + text.length);

const unquoted = (field) => field.replace(/^"(.*)"$/, "$1");
const isEmpty = (field) => ["", " ", '""'].includes(field);
const opensFigure = (field) => /^"?[^",;|]{0,4}\d/.test(field);

const WORDS = ["", "", " ", "5", "-5", "$ 12", "abcde1", "x", "Total", "SUM", "sums", "subtotal", "Price", "prices"];
const cell = fc.oneof(oneOf(...WORDS, "ID", "Page 1", "* total", "--"), joined(oneOf(..."ab1 *"), 6));
const field = fc.tuple(cell, fc.nat(3)).map(([text, luck]) => luck ? text : `"${text}"`);
const table = fc.integer({ min: 2, max: 5 }).chain((width) =>
  fc.array(fc.array(field, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 20, size: "max" })
);

/** Lays out the rows and the keys as the reader does. */
function withTable(rows, skew, check) {
  withScratch((scratch) => {
    const text = addressOf(placed(rows.map((row) => `${row}\n`).join(""), skew, scratch));
    let at = 0;
    const offsets = rows.flatMap((row) => [at, ...row.map((field) => at += field.length + 1)]);
    const inside = (numbers) => addressOf(scratch.import(Int32Array.from(numbers)));
    const keys = addressOf(scratch.bytes(kernels.keysBytes()).fill(0)), hits = scratch.int32(rows.length);
    [OPENINGS.map(keyOf), CLOSINGS.map(keyOf), NAMES.map((name) => keyOf(name) + name.length), REMARKS.map(keyOf)]
      .forEach((set, index) => kernels.defineSet(keys, index, inside(set), set.length));
    const assertFinds = (count, test) =>
      assert.deepEqual([...hits.subarray(0, count)], [...rows.keys()].filter((row) => test(rows[row], row)));
    const stride = rows[0].length + 1;
    check({
      text,
      starts: offsets,
      offsets: inside(offsets),
      stride,
      keys,
      hits: addressOf(hits),
      assertFinds,
      scratch,
    });
  });
}

Deno.test("labels are found by how their cells begin and end", () => {
  const check = (rows, column, skew) =>
    withTable(rows, skew, ({ text, starts, offsets, stride, keys, hits, assertFinds }) => {
      const count = kernels.findLabels(text, offsets + 4 * column, stride, rows.length, keys, hits);
      assertFinds(count, (row) => isLabel(unquoted(row[column]).replace(/^[ -*]+/, "")));
      rows.forEach((row, index) => {
        const opening = `${row}\n${rows[index + 1] ?? ",,,"}\n,,,`.replace(/^"/, "");
        const found = kernels.opensWithKey(text + starts[index * stride], keys);
        assert.equal(!!found, has([...REMARKS, ...OPENINGS], opening));
      });
    });
  fc.assert(fc.property(table, fc.nat(1), fc.nat(63), check), runs);
});

Deno.test("misshapen rows are found by their gaps, and by their first word or their sparseness", () => {
  const check = (rows, leadsWithFigure, bySparseness, skew) =>
    withTable(rows, skew, ({ text, offsets, stride, keys, hits, assertFinds }) => {
      const shape = [0, 1, stride - 2, leadsWithFigure, bySparseness];
      assertFinds(kernels.findMisshapen(text, offsets, stride, rows.length, ...shape, keys, hits), (row) => {
        const lacksFigure = leadsWithFigure && !opensFigure(row[0]), filled = row.filter((field) => !isEmpty(field));
        if (!lacksFigure && !(leadsWithFigure ? [row[1]] : [row[0], row[1], row.at(-1)]).some(isEmpty)) return false;
        if (!bySparseness) {
          const field = filled[0] ?? row.at(-1), first = unquoted(field);
          return field === "" || /^([ -*]|--|$)/.test(first) || has(REMARKS, first) || isLabel(first);
        }
        if (leadsWithFigure) return lacksFigure || filled.length <= 1;
        return filled.length <= 2 || filled.filter((field) => !opensFigure(field)).length <= 1;
      });
    });
  fc.assert(fc.property(table, fc.boolean(), fc.boolean(), fc.nat(63), check), runs);
});

Deno.test("numbers are added up, and the cells that gave none are found", () => {
  const numbers = fc.array(oneOf(0, 1.5, -2, 1e9, -0.1, NaN, NaN, Infinity), { minLength: 20, maxLength: 20 });
  const check = (rows, numbers, from) =>
    withTable(rows, 0, ({ offsets, stride, hits, assertFinds, scratch }) => {
      const inside = addressOf(scratch.import(Float64Array.from(numbers))), totals = scratch.float64(4).fill(0);
      const count = kernels.findUnread(offsets, stride, inside, from, rows.length, hits);
      assertFinds(count, ([field], row) => row >= from && field !== "" && Number.isNaN(numbers[row]));

      kernels.addUp(inside, from, rows.length, addressOf(totals));
      const finite = numbers.slice(from, rows.length).filter(Number.isFinite);
      const sum = (numbers) => numbers.reduce((a, b) => a + b, 0), largest = Math.max(0, ...finite.map(Math.abs));
      assert.deepEqual([...totals], [
        sum(finite),
        sum(finite.filter((n) => n < 0)),
        largest,
        finite.filter(Boolean).length,
      ]);
    });
  fc.assert(fc.property(table, numbers, fc.nat(5), check), runs);
});
