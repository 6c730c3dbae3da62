import assert from "node:assert/strict";
import fc from "fast-check";
import { Kind, setCell } from "../../src/data/cells.ts";
import { isoInstants } from "../../src/data/time/instants.ts";
import { readTime } from "../../src/expr/time/read.ts";
import { addressOf, withScratch } from "../../src/kernels/memory.ts";
import { oneOf, placed, runs } from "./support.ts";

function instantOf(text, skew) {
  return withScratch((scratch) => {
    const bytes = placed(text, skew, scratch), cells = scratch.uint32(2);
    setCell(cells, 0, addressOf(bytes), bytes.length, Kind.TEXT);
    return isoInstants(cells, scratch)[0];
  });
}

function reference(text) {
  try {
    const { seconds, nanos } = readTime(text);
    return 1000 * seconds + nanos / 1e6;
  } catch {
    return NaN;
  }
}

const digits = (max, width = 2) => fc.nat(max).map((number) => String(number).padStart(width, "0"));
const text = (...parts) =>
  fc.tuple(...parts.map((part) => typeof part === "string" ? oneOf(part) : part)).map((all) => all.join(""));
const day = text(
  fc.oneof(digits(9999, 4), oneOf("1900", "2000", "2024")),
  "-",
  fc.oneof(digits(13), oneOf("02")),
  "-",
  fc.oneof(digits(32), oneOf("29")),
);
const zone = fc.oneof(oneOf("", "Z"), text(oneOf("+", "-"), digits(14), ":", digits(59)));
const time = fc.oneof(
  day,
  text(day, oneOf("T", " "), digits(23), ":", digits(59), ":", digits(59), oneOf("", ".5", ".123456789"), zone),
);

Deno.test("the kernel reads the usual times as date() does", () => {
  fc.assert(fc.property(time, fc.nat(15), (text, skew) => assert.equal(instantOf(text, skew), reference(text))), runs);
});

Deno.test("the kernel leaves a damaged time, or reads it as date() does", () => {
  fc.assert(
    fc.property(
      time,
      fc.nat(36),
      oneOf("", "x", "9", ":", "Z", "é"),
      fc.nat(3),
      fc.nat(15),
      (whole, at, added, cut, skew) => {
        const text = whole.slice(0, at) + added + whole.slice(at + cut * cut), instant = instantOf(text, skew);
        assert.ok(Number.isNaN(instant) || instant === reference(text), text);
      },
    ),
    runs,
  );
});
