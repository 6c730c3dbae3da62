import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { Batch } from "../../src/data/batch.ts";
import { cellKind, cellLength, Kind } from "../../src/data/cells.ts";
import { Column } from "../../src/data/column.ts";
import { parseJson } from "../../src/data/json_read.ts";
import { toText } from "../../src/data/json_write.ts";
import { KEY_END } from "../../src/data/key.ts";
import { compareNumbers } from "../../src/data/number.ts";
import { firstRows } from "../../src/data/rows.ts";
import { buildColumn } from "../../src/formats/parquet/build.ts";
import { columnOf } from "../../src/formats/parquet/columns.ts";
import { dictionaryOf } from "../../src/formats/parquet/dictionary.ts";
import { withScale } from "../../src/formats/parquet/originals.ts";
import { readPages } from "../../src/formats/parquet/page_reader.ts";
import { ChunkWriter } from "../../src/formats/parquet/page_writer.ts";
import { bodyOf, pagesOf, readRuns } from "../../src/formats/parquet/pages.ts";
import { extremesOf } from "../../src/formats/parquet/statistics.ts";
import { typeFor } from "../../src/formats/parquet/survey.ts";
import { writeUnsigned } from "../../src/formats/parquet/thrift.ts";
import { DATE, DOUBLE, INT, NANO_TIMESTAMP, TIMESTAMP, widthOf } from "../../src/formats/parquet/types.ts";
import { storedCells, vectorOf } from "../../src/formats/parquet/vector.ts";
import { addressOf, bytesAt, withScratch } from "../../src/kernels/memory.ts";

const holds = (arbitraries, check, numRuns = 200) =>
  fc.assert(fc.property(...arbitraries, (...values) => withScratch((arena) => void check(arena, ...values))), {
    seed: 1,
    numRuns,
  });
const many = (item, maxLength = 70) => fc.array(item, { minLength: 1, maxLength, size: "max" });
const skews = fc.nat(15);

/** A copy at any alignment, with other bytes than zeros around it. */
function placed(bytes, skew, arena) {
  const room = arena.bytes(skew + bytes.length + 64).fill(0xbf);
  room.set(bytes, skew);
  return room.subarray(skew, skew + bytes.length);
}

function cellsOf(values, skew, arena) {
  const cells = arena.uint32(2 * values.length);
  values.forEach((bytes, index) =>
    cells.set(
      [addressOf(placed(bytes ?? [], skew + index, arena)), bytes ? bytes.length | Kind.TEXT << 29 : 0],
      2 * index,
    )
  );
  return cells;
}

const bytesIn = (cells) =>
  Array.from(
    { length: cells.length / 2 },
    (_, index) =>
      cellKind(cells, index) === Kind.NULL ? null : [...bytesAt(cells[2 * index], cellLength(cells, index))],
  );
const littleEndian = (number, size) =>
  Array.from({ length: size }, (_, at) => Number(BigInt(number) >> BigInt(8 * at) & 255n));
const leafOf = (physical, more) => ({ is: "leaf", physical, ...more });
const BINARY = leafOf(6);

Deno.test("runs of any width are read from any place, and refused if they are cut short", () => {
  const number = fc.integer({ min: 0, max: 2 ** 32 - 1 }), group = fc.array(number, { minLength: 8, maxLength: 8 });
  const run = fc.oneof(fc.record({ repeated: number, times: fc.integer({ min: 1, max: 200 }) }), many(group, 4));
  holds([fc.nat(32), many(run, 6), fc.nat(), fc.nat(), skews], (arena, width, runs, start, length, skew) => {
    const out = new ByteWriter(), numbers = [];
    for (const run of runs) {
      const own = (run.times ? [run.repeated] : run.flat()).map((number) => number % 2 ** width);
      writeUnsigned(out, run.times ? 2 * run.times : 2 * run.length + 1);
      const bits = own.reduceRight((bits, number) => bits << BigInt(width) | BigInt(number), 0n);
      out.append(littleEndian(bits, Math.ceil(own.length * width / 8)));
      numbers.push(...run.times ? Array(run.times).fill(own[0]) : own);
    }
    const skip = start % numbers.length,
      count = 1 + length % (numbers.length - skip),
      bytes = placed(out.written(), skew, arena);
    assert.deepEqual(
      Array.from(readRuns(bytes, width, skip, count, arena), (n) => n >>> 0),
      numbers.slice(skip, skip + count),
    );
    assert.throws(() => readRuns(bytes, width, skip, numbers.length - skip + 1, arena), /too soon/);
    assert.throws(() => readRuns(bytes.subarray(0, -1), width, skip, numbers.length - skip, arena), /too soon/);
  }, 600);
});

/** Values that differ in one byte, anywhere within or beyond a vector. */
const alike = fc.tuple(fc.nat(40), fc.array(fc.constantFrom(0, 1, 0x80, 0xff), { maxLength: 2 }), fc.nat(3))
  .map(([before, middle, after]) => [...Array(before).fill(1), ...middle, ...Array(after).fill(1)]);

Deno.test("a dictionary has each value once, however alike they are", () => {
  holds([many(fc.option(alike), 150), alike, skews], (arena, some, one, skew) => {
    const values = [...some, one, ...some], cells = cellsOf(values, skew, arena);
    const { entries, codes } = dictionaryOf([{ cells: cells.subarray(0, 2) }, { cells: cells.subarray(2) }], arena);
    const listed = [null, ...bytesIn(entries)];
    assert.equal(listed.length - 1, new Set(values.filter(Boolean).map(String)).size);
    assert.deepEqual(Array.from(codes, (code) => listed[code]), values);
  });
});

Deno.test("pages give back any of their rows, also when they are read bit by bit", () => {
  const fixed = (length) =>
    fc.tuple(
      fc.constant(leafOf(7, { length })),
      many(fc.option(fc.array(fc.nat(2), { minLength: length, maxLength: length }))),
    );
  const column = fc.oneof(
    fc.tuple(fc.constant(BINARY), many(fc.option(alike))),
    fc.integer({ min: 1, max: 40 }).chain(fixed),
  );
  holds(
    [column, fc.boolean(), fc.boolean(), many(fc.nat(20), 9), skews],
    (arena, [leaf, values], isCoded, isKept, steps, skew) => {
      const cells = cellsOf(values, skew, arena), out = new ByteWriter(0, arena), half = values.length & ~1;
      assert.deepEqual(
        bytesIn(storedCells(leaf, vectorOf(leaf, cells, arena), firstRows(values.length), arena)),
        values,
      );
      const writer = new ChunkWriter(out, leaf, "snappy", arena),
        dictionary = isCoded && dictionaryOf([{ cells }], arena);
      if (dictionary) writer.dictionary(dictionary);
      else for (const part of [cells.subarray(0, half), cells.subarray(half)]) writer.plain(part);
      assert.equal(writer.finish("x").statistics.nullCount, values.filter((value) => !value).length);
      const format = { leaf, codec: 1, isOptional: true }, pages = pagesOf(placed(out.written(), skew, arena));
      for (const page of isKept ? pages : []) page.body = bodyOf(page, 1, true, arena);
      for (let row = steps[0], step = 0; row < values.length; step++) {
        const count = Math.min(1 + steps[step % steps.length], values.length - row);
        const { entries, codes = firstRows(count) } = readPages(pages, format, row, count, arena);
        assert.deepEqual(bytesIn(storedCells(leaf, entries, codes, arena)), values.slice(row, row += count));
      }
    },
    400,
  );
});

Deno.test("the extremes of bytes, integers and floats are those of a sort", () => {
  const typed = (Type) => (number) => [...new Uint8Array(Type.of(number).buffer)],
    byValue = (a, b) => a < b ? -1 : +(a > b);
  const kinds = [
    [BINARY, alike, (bytes) => bytes, (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))],
    [leafOf(1), fc.integer(), typed(Int32Array), byValue],
    [INT, fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), typed(BigInt64Array), byValue],
    [leafOf(4), fc.float().map((x) => x + 0), typed(Float32Array), byValue],
    [DOUBLE, fc.double().map((x) => x + 0), typed(Float64Array), byValue],
  ];
  for (const [leaf, value, store, order] of kinds) {
    holds([value, fc.array(fc.option(value)), skews], (arena, one, others, skew) => {
      const values = [...others, one], sorted = values.filter((each) => each !== null).sort(order);
      const found = extremesOf(
        leaf,
        cellsOf(values.map((each) => each === null ? null : store(each)), skew, arena),
        arena,
      );
      assert.deepEqual(
        found?.map((bytes) => [...bytes]),
        values.includes(NaN) ? undefined : [sorted[0], sorted.at(-1)].map(store),
      );
    });
  }
});

Deno.test("the cells and numbers of each stored type are what its values give one by one", () => {
  const decimal = (scale) => ({ logical: { decimal: { scale, precision: 38 } } }), unsigned = { converted: 14 };
  const scaled = (
    scale,
  ) => [
    leafOf(1, decimal(scale)),
    leafOf(2, decimal(scale)),
    leafOf(6, decimal(scale)),
    ...[3, 9, 16, 17].map((length) => leafOf(7, { length, ...decimal(scale) })),
  ];
  const local = leafOf(2, { logical: { timestamp: { isUtc: false, unit: { millis: {} } } } });
  const leaves = [
    leafOf(1),
    INT,
    leafOf(1, unsigned),
    leafOf(2, unsigned),
    leafOf(4),
    DOUBLE,
    DATE,
    TIMESTAMP,
    NANO_TIMESTAMP,
    local,
    ...[0, 2, 8, 9, 17, 18, 19].flatMap(scaled),
  ];
  const edges = [2n ** 63n, 2n ** 53n, 2n ** 31n, 719_528n, 2_932_897n, 62_167_219_200_000n, 253_402_300_800_000_000n];
  const nearEdge = fc.tuple(
    fc.constantFrom(...edges, 0n, 10n ** 8n, 10n ** 16n),
    fc.bigInt(-1n, 1n),
    fc.constantFrom(1n, -1n),
  );
  const number = fc.oneof(
    nearEdge.map(([edge, step, sign]) => sign * (edge + step)),
    fc.tuple(
      fc.noBias(fc.bigInt(-(2n ** 70n), 2n ** 70n)),
      fc.noBias(fc.bigInt(0n, 70n)),
      fc.constantFrom(1n, 1000n, 10n ** 6n),
    )
      .map(([bits, shift, round]) => (bits >> shift) / round * round),
  );
  const written = (cells, spelling) =>
    bytesIn(cells).map((bytes, index) => {
      const kind = cellKind(cells, index), text = String.fromCharCode(...bytes ?? []);
      if (spelling === "text") return [kind, text];
      if (spelling === "key") {
        return kind === Kind.TEXT || kind === Kind.NUMBER ? text + String.fromCharCode(KEY_END) : text || "\xfe";
      }
      return kind === Kind.NULL ? "null" : kind === Kind.TEXT ? JSON.stringify(text) : text;
    });
  for (const leaf of leaves) {
    holds([many(fc.option(number)), skews], (arena, numbers, skew) => {
      const stored = (n) =>
        leaf.physical < 6 ? littleEndian(n, widthOf(leaf)) : littleEndian(n, leaf.length ?? 1 + skew).reverse();
      const cells = cellsOf(numbers.map((n) => n === null ? null : stored(n)), skew, arena);
      const column = columnOf(leaf, vectorOf(leaf, cells, arena)), rows = firstRows(numbers.length).toReversed();
      for (const spelling of ["text", "json", "stored", "key"]) {
        const expected = Column.prototype.cells.call(column, rows, arena, spelling);
        assert.deepEqual(written(column.cells(rows, arena, spelling), spelling), written(expected, spelling));
      }
      const doubles = new Float64Array(numbers.length + skew % 2);
      column.readNumbers(firstRows(numbers.length), doubles);
      numbers.forEach((_, row) => assert.equal(doubles[row], column.number(row)));
    }, 25);
  }
});

Deno.test("every day from the year 0 to 9999 is spelt as `Date` spells it", () => {
  const days = Int32Array.from(
    { length: 40_000 },
    (_, index) => index < 2000 ? index - 719_528 : 2_932_896 - 97 * (index - 2000) % 3_652_424,
  );
  withScratch((arena) => {
    const vector = {
      length: days.length,
      nullCount: 0,
      offsets: new Int32Array(),
      values: placed(new Uint8Array(days.buffer), 0, arena),
    };
    const spelt = bytesIn(columnOf(DATE, vector).cells(firstRows(days.length), arena, "text"));
    days.forEach((day, row) =>
      assert.equal(String.fromCharCode(...spelt[row]), new Date(day * 864e5).toISOString().slice(0, 10))
    );
  });
});

Deno.test("numbers and booleans get the type that their values would, and keep their value and spelling", () => {
  const spellings = [
    /^-?(0|[1-9]\d{0,19})$/,
    /^-?(0|[1-9]\d{0,8})(\.[059]{1,9})?$/,
    /^-?(0\.0{4,7}[1-9]|[1-9]\d{13,16}(\.\d)?)$/,
    /^[1-9](\.\d{14,17}|e-?\d)$/,
    /^(true|false)$/,
    /^(1|true|"1"|\[10\]|9223372036854775808|-0)$/,
  ];
  const column = fc.subarray(spellings, { minLength: 1, maxLength: 2 })
    .chain((some) =>
      many(fc.option(fc.oneof(...some.map((pattern) => fc.stringMatching(pattern))), { nil: "null" }), 12)
    );
  holds([column], (arena, texts) => {
    const values = texts.map((text) => parseJson(text)), batch = Batch.of(values.map((x) => new Map([["x", x]])));
    const built = buildColumn(batch, batch.column("x"), [], arena);
    if (!built) return;
    const { type, scales, originals } = built, isText = type.physical === 6;
    assert.deepEqual(type, typeFor(() => values, []));
    const read = columnOf(
      type,
      built.values instanceof Uint32Array ? vectorOf(type, built.values, arena) : built.values,
    );
    values.forEach((value, row) => {
      const back = read.value(row);
      if (isText || !originals) assert.equal(toText(scales ? withScale(back, scales[row]) : back), toText(value));
      else assert.ok(back === value || Array.isArray(value) || compareNumbers(back, value) === 0);
    });
  }, 1500);
});
