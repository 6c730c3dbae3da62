import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { cellKind, cellLength, Kind, setCell } from "../../src/data/cells.ts";
import { writeKey } from "../../src/data/key.ts";
import { findBlanks, findUnspelt, joinKeys, kindsIn, leadingIntegers } from "../../src/data/keys.ts";
import { kernels as gather } from "../../src/kernels/built/gather.ts";
import { kernels } from "../../src/kernels/built/keys.ts";
import { addressOf, bytesAt, withScratch } from "../../src/kernels/memory.ts";

const digits = fc.string({ unit: fc.constantFrom(..."0019-"), maxLength: 36, size: "max" });
const words = fc.string({ unit: fc.constantFrom(..."a1.é "), maxLength: 70, size: "max" });
const value = fc.oneof(
  fc.constantFrom(null, true, false),
  fc.maxSafeInteger(),
  digits,
  digits.map((text) => text.replace(/\D/g, "")),
  words,
);
const table = fc.nat(3).chain((width) =>
  fc.array(fc.array(value, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 30 })
);

const isInteger = (text) => /^(0|-?[1-9]\d*)$/.test(text);
const textOf = (cells, index) => new TextDecoder().decode(bytesAt(cells[2 * index], cellLength(cells, index)).slice());

function keyOf(values) {
  const out = new ByteWriter();
  for (const each of values) writeKey(out, each);
  return [...out.written()];
}

/** Key cells that lie close together, and so at every alignment, with digits behind each. */
function cellsOf(values, arena) {
  const cells = arena.uint32(2 * values.length), bytes = arena.bytes(160 * values.length).fill(0x31);
  let at = 0;
  values.forEach((each, index) => {
    const kind = each === null
      ? Kind.NULL
      : { string: Kind.TEXT, number: Kind.NUMBER, boolean: Kind.JSON }[typeof each];
    const key = kind === Kind.JSON ? keyOf([each]) : keyOf([each]).slice(0, -1);
    bytes.set(key, at);
    setCell(cells, index, addressOf(bytes) + at, key.length, kind);
    at += key.length + 1;
  });
  return cells;
}

function holds(property) {
  const check = (rows) =>
    withScratch((arena) =>
      property(rows, rows[0].map((_, part) => cellsOf(rows.map((row) => row[part]), arena)), arena)
    );
  fc.assert(fc.property(table, check), { seed: 1, numRuns: 300 });
}

Deno.test("cells join to the keys that writeKey gives, and a hash depends on nothing but its key", () =>
  holds((rows, parts, arena) => {
    const { view, bounds, hashes } = joinKeys(parts, rows.length, arena);
    rows.forEach((row, index) => {
      assert.deepEqual([...bytesAt(view.byteOffset + bounds[index], bounds[index + 1] - bounds[index])], keyOf(row));
      assert.equal(hashes[index], joinKeys(row.map((each) => cellsOf([each], arena)), 1, arena).hashes[0]);
    });
  }));

Deno.test("cells are read as integers up to the first that is neither null nor a short integer", () => {
  const number = fc.oneof(fc.integer(), fc.nat(16).chain((size) => fc.constantFrom(10 ** size - 1, -(10 ** size))));
  const other = fc.constantFrom("7", true, 0.5, -12.25, 1e21);
  const check = (values) =>
    withScratch((arena) => {
      const fits = (each) => each === null || Number.isInteger(each) && Math.abs(each) < 1e15;
      const expected = values.slice(0, [...values.map(fits), false].indexOf(false)).map((each) => each ?? NaN);
      assert.deepEqual([...leadingIntegers(cellsOf(values, arena), arena)], expected);
    });
  const values = fc.array(fc.oneof({ arbitrary: number, weight: 12 }, fc.constant(null), other));
  fc.assert(fc.property(values, check), { seed: 1, numRuns: 500 });
});

Deno.test("splitting a key gives back each value that is not listed as unspelt", () =>
  holds((rows, parts, arena) => {
    const { view, bounds } = joinKeys(parts, rows.length, arena), count = rows.length;
    const order = arena.import(Int32Array.from(rows.keys()).reverse()), cells = arena.uint32(2 * count);
    parts.forEach((given, part) => {
      const found = [...findUnspelt(given, arena)];
      const expected = rows.map(({ [part]: each }) =>
        typeof each === "string" ? isInteger(each) : typeof each !== "number"
      );
      assert.deepEqual(found, [...rows.keys()].filter((row) => expected[row]));
      const mayBeBlank = (each) => each === null || typeof each === "boolean" || !/^[!-~]/.test(each);
      assert.deepEqual([...findBlanks(given, arena)], [...rows.keys()].filter((row) => mayBeBlank(rows[row][part])));
      assert.equal(kindsIn(given), rows.reduce((kinds, _, row) => kinds | 1 << cellKind(given, row), 0));
      kernels.split(addressOf(view), addressOf(bounds), addressOf(order), count, part, addressOf(cells));
      order.forEach((row, index) => {
        if (expected[row]) return;
        assert.deepEqual([cellKind(cells, index), textOf(cells, index)], [cellKind(given, row), textOf(given, row)]);
      });
    });
  }));

Deno.test("keys that differ in one byte spread over all buckets and tags", () =>
  withScratch((arena) => {
    for (let place = 0; place < 70; place++) {
      const texts = Array.from({ length: 90 }, (_, code) =>
        "a".repeat(place) + String.fromCharCode(33 + code) + "a".repeat(69 - place));
      const { hashes } = joinKeys([cellsOf(texts, arena)], texts.length, arena);
      assert.ok(
        new Set(hashes.map((hash) =>
              hash >>> 24
            )).size > 60 && new Set(hashes.map((hash) => hash & 0xff)).size > 60,
      );
    }
  }));

Deno.test("gathering gives the cells at the rows' places, and a null for none", () =>
  fc.assert(
    fc.property(
      fc.array(words, { minLength: 1 }),
      fc.array(fc.nat(), { minLength: 1 }),
      fc.array(fc.nat()),
      (texts, a, b) =>
        withScratch((arena) => {
          const places = arena.import(Int32Array.from(a, (n) => n % (texts.length + 1) - 1));
          const rows = arena.import(Int32Array.from(b, (n) => n % places.length)),
            cells = arena.uint32(2 * rows.length);
          const all = addressOf(arena.uint32(2 * texts.length));
          gather.compactCells(addressOf(cellsOf(texts, arena)), texts.length, arena.reserve(160 * texts.length), all);
          gather.gatherCells(all, texts.length, addressOf(places), addressOf(rows), rows.length, addressOf(cells));
          const found = Array.from(
            rows,
            (_, index) => cellKind(cells, index) === Kind.NULL ? undefined : textOf(cells, index),
          );
          assert.deepEqual(found, Array.from(rows, (row) => texts[places[row]]));
        }),
    ),
    { seed: 1 },
  ));
