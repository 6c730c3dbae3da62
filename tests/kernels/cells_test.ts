// What kernels give for a whole column must be what the column gives row by row.
import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../src/bytes/arena.ts";
import { ByteWriter, decodeText, PADDING } from "../../src/bytes/bytes.ts";
import { cellKind, cellLength, Kind } from "../../src/data/cells.ts";
import { Column, NumberColumn, ValueColumn } from "../../src/data/column.ts";
import { toJson } from "../../src/data/json_write.ts";
import { KEY_END } from "../../src/data/key.ts";
import { objectRow, writeCsvRows, writeJsonRows } from "../../src/data/row_writer.ts";
import { firstRows } from "../../src/data/rows.ts";
import { chunkOf } from "../../src/formats/blocks/decoder.ts";
import { RowSplitter } from "../../src/formats/csv/row.ts";
import { scanCsv } from "../../src/formats/csv/scan.ts";
import { kernels as lineKernels } from "../../src/kernels/built/csv_read.ts";
import { kernels as gather } from "../../src/kernels/built/gather.ts";
import { kernels as typing } from "../../src/kernels/built/typing.ts";
import { addressOf, bytesAt, withScratch } from "../../src/kernels/memory.ts";
import { joined, oneOf, placed, runs } from "./support.ts";

const encoder = new TextEncoder(), textOf = (bytes) => decodeText(bytes, 0, bytes.length);

const textsOf = (cells) =>
  Array.from({ length: cells.length / 2 }, (_, index) => textOf(bytesAt(cells[2 * index], cellLength(cells, index))));

function written(write) {
  const out = new ByteWriter();
  write(out);
  return out.written();
}

function assertCells(column, rows, arena) {
  for (const spelling of ["text", "json", "stored", "key"]) {
    const cells = column.cells(rows, arena, spelling);
    rows.forEach((row, index) => {
      const kind = cellKind(cells, index), bytes = bytesAt(cells[2 * index], cellLength(cells, index));
      const value = column.value(row), about = `${spelling} of ${toJson(value)}`;
      if (kind === Kind.NULL) return assert.deepEqual([value, bytes.length], [null, 0], about);
      if (spelling === "key") {
        const key = kind === Kind.JSON ? [...bytes] : [...bytes, KEY_END];
        assert.deepEqual(key, [...written((out) => column.writeKey(row, out))], about);
        if (kind !== Kind.JSON) assert.equal(value, kind === Kind.TEXT ? textOf(bytes) : Number(textOf(bytes)), about);
      } else if (spelling === "text") {
        assert.equal(textOf(bytes), textOf(written((out) => column.writeText(row, out))), about);
        assert.equal(kind, Column.prototype.writeCell.call(column, row, new ByteWriter(), "text"), about);
      } else {
        const json = kind === Kind.TEXT ? JSON.stringify(textOf(bytes)) : textOf(bytes);
        assert.equal(json, textOf(written((out) => column.writeJson(row, out, spelling === "stored"))), about);
      }
    });
  }
}

const digits = (most) => joined(oneOf(..."0001234599"), most);
const anyText = joined(oneOf(...'abc ,;"\\\n\r\t\x01\x1f\x7f!#é€😀', "sixteen bytes ok"), 12);
const cell = fc.oneof(
  fc.tuple(oneOf("", "", "-"), digits(17), oneOf("", ".", ".", ","), digits(17)).map((parts) => parts.join("")),
  fc.tuple(oneOf("", "-"), digits(3), oneOf("", ".", ","), digits(8)).map((parts) => parts.join("")),
  oneOf("", " ", "NA", "true", "FALSE", "True", "truer", "tru", "0.0000001", "-0", "1e3", "$5", "5%", "a 1.234"),
  oneOf("2026-01-02", "2026-01-02T03:04:05Z", "03/04/2026", "2026-01", "2026-x1-02"),
  anyText,
);
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const field = fc.tuple(cell, fc.boolean()).map(([text, quote]) => quote || /[,"\r\n]/.test(text) ? quoted(text) : text);

const DIALECT = { delimiter: 0x2c, newline: 0x0a, quotes: "loose", isSpaced: false, isRagged: true, nulls: [] };

/** The text lies `skew` bytes into its buffer, and what follows it is no part of it. */
function chunkWith(text, skew, arena, isLast = true) {
  const bytes = encoder.encode(text), buffer = arena.bytes(skew + bytes.length + PADDING).fill(0x2c);
  buffer.fill(0x0a, 0, skew).set(bytes, skew);
  return { ...chunkOf(buffer, skew + bytes.length, isLast), start: skew };
}

Deno.test("the cells and numbers of a CSV column of any type are those of its rows", () => {
  const description = fc.record({
    type: oneOf("string", "number", "number", "int", "decimal", "bool", "date", "unknown"),
    notation: oneOf(undefined, "point", "comma", "number"),
    isDeclared: fc.boolean(),
    keepsSpelling: fc.boolean(),
    unfit: oneOf(undefined, undefined, "bare", "marked"),
  });
  const fields = fc.array(fc.option(field, { freq: 20 }), { minLength: 1, maxLength: 30, size: "max" });
  const nulls = oneOf([], [], ["NA", "0"], [""]);
  const check = (description, fields, nulls, skew, isOnHeap) =>
    withScratch((scratch) => {
      const arena = isOnHeap ? heap : scratch,
        text = fields.map((each) => each === null ? "k" : `k,${each}`).join("\n");
      const columns = [{ name: "k", type: "string" }, { name: "v", ...description }];
      const column = scanCsv(chunkWith(text, skew, arena), { ...DIALECT, columns, nulls }, 0, arena).backing.column(
        "v",
      );
      const all = firstRows(fields.length), numbers = arena.float64(fields.length);
      try {
        assertCells(column, Int32Array.of(...all.toReversed(), 0), scratch);
      } catch (error) {
        if (!/began with numbers/.test(error.message)) throw error;
      }
      column.readNumbers(all, numbers);
      assert.deepEqual([...numbers], Array.from(all, (row) => Column.prototype.number.call(column, row)));
    });
  fc.assert(fc.property(description, fields, nulls, fc.nat(63), fc.boolean(), check), runs);
});

Deno.test("the rows that the kernel indexes are those that the splitter finds, wherever the chunk ends", () => {
  const table = fc.integer({ min: 1, max: 5 }).chain((width) => {
    const regular = (field) => fc.array(field, { minLength: width, maxLength: width }).map(String);
    const lines = (row) => joined(fc.tuple(row, oneOf("\n", "\n", "\r\n", "\r")).map((parts) => parts.join("")), 40);
    const mixed = fc.oneof({ arbitrary: regular(field), weight: 12 }, anyText, oneOf("", ",", " , "));
    const seldomQuoted = regular(fc.oneof({ arbitrary: digits(30).map((text) => `1${text}`), weight: 30 }, field));
    return fc.tuple(fc.constant(width), fc.oneof(...[mixed, regular(field), seldomQuoted].map(lines)), oneOf(1, 1, 20));
  });
  const check = ([width, text, repeats], cut, skew, quotes) =>
    withScratch((scratch) => {
      const chunk = chunkWith(text.repeat(repeats).slice(0, -cut || undefined).toWellFormed(), skew, scratch, false);
      const columns = Array.from({ length: width }, (_, index) => ({ name: `c${index}`, type: "string" }));
      const dialect = { ...DIALECT, quotes, isRagged: false, columns }, scan = scanCsv(chunk, dialect, 0, scratch);
      const splitter = new RowSplitter(chunk, dialect), expected = [];
      let at = skew;
      for (; at < chunk.end && splitter.split(at); at = splitter.next) {
        if (splitter.isBlank() || splitter.fault || splitter.fieldCount !== width) continue;
        expected.push([at, splitter.end, ...columns.map((_, index) => splitter.cell(index))]);
      }
      const read = columns.map(({ name }) => scan.backing.column(name));
      read.forEach((column, index) => {
        const cells = column.cells(firstRows(scan.backing.rowCount), scratch, "text");
        assert.deepEqual(textsOf(cells), expected.map((row) => row[2 + index]));
      });
      const rows = Array.from(firstRows(scan.backing.rowCount));
      assert.deepEqual(
        rows.map((i) => [scan.startOf(i), scan.endOf(i), ...read.map((each) => each.value(i))]),
        expected,
      );
      if (quotes !== "loose") {
        const wholeRows = scan.backing.csv.texts(firstRows(rows.length), scratch);
        assert.deepEqual(textsOf(wholeRows), expected.map(([start, end]) => decodeText(chunk.bytes, start, end)));
      }
      assert.equal(scan.end, at);
      const lines = chunk.bytes.subarray(skew, at).filter((byte) => byte === 0x0a).length;
      assert.equal(scan.lines ?? lines, lines);
    });
  fc.assert(fc.property(table, fc.nat(70), fc.nat(63), oneOf("strict", "loose", "none"), check), runs);
});

Deno.test("plain lines are found at every alignment, and an unfinished one only at the end of the input", () => {
  const check = (text, skew, isLast) =>
    withScratch((scratch) => {
      const bytes = placed(text, skew, scratch), offsets = scratch.int32(2 * bytes.length + 2);
      const count = lineKernels.indexLines(addressOf(bytes), 0, bytes.length, 0x0a, isLast, addressOf(offsets));
      const lines = text.split("\n"),
        found = (_, line) => decodeText(bytes, offsets[2 * line], offsets[2 * line + 1] - 1);
      if (!isLast || lines.at(-1) === "") lines.pop();
      assert.deepEqual(Array.from({ length: count }, found), lines.map((line) => line.replace(/\r$/, "")));
    });
  fc.assert(fc.property(joined(anyText, 8), fc.nat(63), fc.boolean(), check), runs);
});

Deno.test("plain numbers are counted by kind, up to the first cell that is something else", () => {
  const isPlain = (text) => /^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(text) && text.replace("-", "").length <= 30;
  const number = fc.tuple(oneOf("", "-"), oneOf("0", "7", "120", "1234"), oneOf("", ".0", ".5", ".000", ".125"));
  const texts = fc.array(fc.oneof({ arbitrary: number.map((parts) => parts.join("")), weight: 4 }, cell));
  const check = (texts) =>
    withScratch((scratch) => {
      const cells = new ValueColumn(texts).cells(firstRows(texts.length), scratch, "text"), counts = scratch.int32(4);
      const end = [...texts, "end"].findIndex((text) => text !== "" && !isPlain(text));
      assert.equal(typing.countPlain(addressOf(cells), 0, texts.length, addressOf(counts)), end);
      const count = (pattern) => texts.slice(0, end).filter((text) => pattern.test(text)).length;
      const ambiguous = count(/^-?[1-9]\d{0,2}\.\d{3}$/);
      assert.deepEqual([...counts], [count(/^-?\d+$/), count(/\./) - ambiguous, ambiguous, count(/^-?[0.]+$/)]);
    });
  fc.assert(fc.property(texts, check), runs);
});

Deno.test("stored values become cells unless they have an escape, a suffix or parts", () => {
  const stored = fc.oneof(fc.oneof(anyText, fc.integer(), oneOf(true, [1], 0.5)).map(toJson), oneOf("", "1.50d"));
  const check = (values, skew) =>
    withScratch((scratch) => {
      let at = 0;
      const bounds = Int32Array.of(0, ...values.map((value) => at += encoder.encode(value).length));
      const inputs = [
        placed(values.join(""), skew, scratch),
        scratch.import(bounds),
        scratch.import(firstRows(values.length)),
      ];
      const cells = scratch.uint32(2 * values.length), rest = scratch.int32(values.length);
      const left = gather.valueCells(...inputs.map(addressOf), values.length, addressOf(cells), addressOf(rest));
      const texts = values.map((value) =>
        /^"([^\\]*)"$/.exec(value)?.[1] ?? (/^[-\d.]*$/.test(value) ? value : undefined)
      );
      assert.deepEqual(textsOf(cells), texts.map((text) => text ?? ""));
      assert.deepEqual([...rest.subarray(0, left)], [...texts.keys()].filter((index) => texts[index] === undefined));
    });
  fc.assert(fc.property(fc.array(stored), fc.nat(63), check), runs);
});

Deno.test("doubles are spelt as String spells them", () => {
  let state = runs.seed;
  const random = (below) => Math.floor(((state = Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32 * below);
  const decimal = () => random(10 ** (1 + random(9))) / 10 ** random(9);
  const numbers = [0, -0, NaN, 2 ** 53, 2 ** 53 - 1, 1e21, 5e-324];
  for (const nudge of [1, 1 + 2 ** -52, 1 - 2 ** -53, -1.5, 1.25, 5, 9.5]) {
    for (let power = -8; power < 23; power++) numbers.push(Number(`1e${power}`) * nudge);
    for (let power = -30; power < 60; power++) numbers.push(2 ** power * nudge, 2 ** power + nudge);
  }
  for (let i = 0; i < runs.numRuns * 30; i++) {
    numbers.push(
      decimal(),
      (random(2) ? 1 : -1) * (random(10 ** random(9)) * 1e7 + random(10 ** random(8))) / 1e7,
      -decimal() * decimal(),
      decimal() / (1 + decimal()),
      (random(2 ** 32) * 2 ** 21 + random(2 ** 21)) / 2 ** random(80),
    );
  }
  withScratch((scratch) => {
    const cells = new NumberColumn(Float64Array.from(numbers), []).cells(firstRows(numbers.length), scratch, "text");
    numbers.forEach((number, index) =>
      assert.equal(textOf(bytesAt(cells[2 * index], cellLength(cells, index))), number === number ? String(number) : "")
    );
  });
});

Deno.test("rows are escaped and quoted as plain code would, however little room there is at first", () => {
  const value = fc.oneof(anyText, anyText, fc.integer(), oneOf(null, true, ["a\n", 1]));
  const table = fc.uniqueArray(anyText, { minLength: 1, maxLength: 4 }).chain((names) =>
    fc.tuple(fc.constant(names), fc.array(fc.tuple(...names.map(() => value)), { minLength: 1 }))
  );
  const check = ([names, rows], room, delimiter) =>
    withScratch((scratch) => {
      const cellsOf = (name) => {
        const values = rows.map((row) => row[names.indexOf(name)]);
        return new ValueColumn(values).cells(firstRows(rows.length), scratch, "text");
      };
      const json = new ByteWriter(room, scratch), csv = new ByteWriter(room, scratch);
      const ends = writeJsonRows(objectRow(names, cellsOf), rows.length, json, scratch);
      assert.deepEqual(
        Array.from(ends, (end, row) => decodeText(json.bytes, ends[row - 1] ?? 0, end)),
        rows.map((row) => `{${row.map((value, i) => `${JSON.stringify(names[i])}:${JSON.stringify(value)}`)}}`),
      );
      writeCsvRows(names.map(cellsOf), delimiter.charCodeAt(0), csv, scratch);
      const lines = rows.map((row) => {
        const texts = row.map((value) => Array.isArray(value) ? JSON.stringify(value) : String(value ?? ""));
        const isBlank = texts.every((text) => /^ *$/.test(text));
        const needsQuotes = (text, i) => /["\r\n]/.test(text) || text.includes(delimiter) || (isBlank && i === 0);
        return texts.map((text, i) => needsQuotes(text, i) ? quoted(text) : text).join(delimiter) + "\n";
      });
      assert.equal(textOf(csv.written()), lines.join(""));
    });
  fc.assert(fc.property(table, fc.nat(200), oneOf(",", ";", "\t"), check), runs);
});
