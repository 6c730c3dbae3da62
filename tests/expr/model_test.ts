import assert from "node:assert/strict";
import fc from "fast-check";
import { Notated } from "../../src/data/notation.ts";
import { fromPlain, toPlain } from "../../src/data/value.ts";
import { compile } from "../../src/expr/compile.ts";
import { decode } from "../support/formats.ts";
import { batchOf, recorder, scope } from "./support.ts";

// The language once more, as a walk over a tree of plain JavaScript values. It shares no code with the compiler.

class Failure extends Error {}
const fail = () => {
  throw new Failure();
};
const spelt = (x) => typeof x === "number" ? x : typeof x === "string" && x !== "" ? Number(x) : NaN;
const isNumber = (x) => !Number.isNaN(spelt(x));
const isBlank = (x) => x === null || x === "";
const number = (x) => isNumber(x) ? spelt(x) : fail();
const holds = (x) => isNumber(x) ? spelt(x) !== 0 : Boolean(x) && x !== "false";
const equal = (a, b) => typeof a === "number" || typeof b === "number" ? spelt(a) === spelt(b) : a === b;
const arithmetic = (operate) => (a, b) => isBlank(a) || isBlank(b) ? null : operate(number(a), number(b));

const ordering = (test) => (a, b) => {
  if (isNumber(a) && isNumber(b)) return test(spelt(a), spelt(b));
  if (a !== null && typeof a === typeof b) return test(a, b);
  return isBlank(a) || isBlank(b) ? false : fail();
};

const STRICT = {
  "-": arithmetic((a, b) => a - b),
  "*": arithmetic((a, b) => a * b),
  "/": arithmetic((a, b) => b === 0 ? fail() : a / b),
  "%": arithmetic((a, b) => b === 0 ? fail() : a % b),
  "==": equal,
  "!=": (a, b) => !equal(a, b),
  "<": ordering((a, b) => a < b),
  ">=": ordering((a, b) => a >= b),
};
const UNARY = {
  "-": (x) => isBlank(x) ? null : -number(x),
  "not ": (x) => !holds(x),
  abs: (x) => isBlank(x) ? null : Math.abs(number(x)),
  floor: (x) => isBlank(x) ? null : Math.floor(number(x)),
  len: (x) => x === null ? null : String(x).length,
};

function showsText([kind, a, b, c]) {
  if (kind === "if") return showsText(b) && showsText(c);
  return kind === "literal" ? typeof a === "string" : kind === "+" && (showsText(a) || showsText(b));
}

function add(x, y, isText) {
  if (typeof x === "string" && typeof y === "string") return !isText && isNumber(x) && isNumber(y) ? fail() : x + y;
  return arithmetic((a, b) => a + b)(x, y);
}

function model(tree, record) {
  const [kind, a, b, c] = tree, of = (operand) => model(operand, record);
  if (kind === "literal") return a;
  if (kind === "field") return a.split(".").reduce((value, name) => value?.[name] ?? null, record);
  if (kind === "unary") return UNARY[a](of(b));
  if (kind === "if") return holds(of(a)) ? of(b) : of(c);
  if (kind === "and") return holds(of(a)) && holds(of(b));
  if (kind === "or") return holds(of(a)) || holds(of(b));
  if (kind === "??") return of(a) ?? of(b);
  if (kind === "in") return [of(a)].some((item) => b.some((member) => equal(item, member)));
  return kind === "+" ? add(of(a), of(b), showsText(tree)) : STRICT[kind](of(a), of(b));
}

function print([kind, a, b, c]) {
  if (kind === "literal") return JSON.stringify(a);
  if (kind === "field") return a;
  if (kind === "unary") return `(${a}(${print(b)}))`;
  if (kind === "if") return `(${print(a)} ? ${print(b)} : ${print(c)})`;
  return `(${print(a)} ${kind} ${kind === "in" ? JSON.stringify(b) : print(b)})`;
}

const scalar = fc.constantFrom(0, 1, 2, -3, 7, 0.5, 2.25, "7", "07", "0", "x", "y", "false", "", true, false, null);
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    fc.tuple(fc.constant("field"), fc.constantFrom("a", "b", "c.d", "none")),
    fc.tuple(fc.constant("literal"), scalar),
    fc.tuple(fc.constant("unary"), fc.constantFrom(...Object.keys(UNARY)), tie("tree")),
    fc.tuple(fc.constant("if"), tie("tree"), tie("tree"), tie("tree")),
    fc.tuple(fc.constant("in"), tie("tree"), fc.array(scalar, { maxLength: 3 })),
    {
      weight: 5,
      arbitrary: fc.tuple(fc.constantFrom(...Object.keys(STRICT), "+", "and", "or", "??"), tie("tree"), tie("tree")),
    },
  ),
}));
const records = fc.array(fc.record({ a: scalar, b: scalar, c: fc.record({ d: scalar }) }), { minLength: 8 });

function outcome(evaluate, errorName) {
  try {
    return JSON.stringify(evaluate());
  } catch (error) {
    if (error.constructor.name !== errorName) throw error;
    return "fails";
  }
}

/** The same records as plain values and as bytes, whose columns take shortcuts of their own. */
const backing = fc.constantFrom(
  (records) => batchOf(records.map((record) => fromPlain(record))),
  (records) => decode("jsonl", records.map((record) => JSON.stringify(record)).join("\n")).batches[0],
  (records) =>
    decode("csv", `a,b,c,none\n${records.map(({ a, b }) => `${a ?? ""},${b ?? ""},x,\n`).join("")}`, {
      extra_rows: "keep",
      skip_rows: 0,
    }).batches[0],
);

Deno.test("every compiled form agrees with the model, on every backing", () => {
  fc.assert(
    fc.property(tree, records, backing, (tree, records, backing) => {
      const source = print(tree), compiled = compile({ source }, scope);
      // The model has no columns, and so knows nothing of a word among numbers.
      const all = backing(records),
        hasStray = (row) => all.record(row).values().some((cell) => cell instanceof Notated);
      const batch = all.where((row) => row !== 1 && !hasStray(row)), rows = [...batch.rows];
      const expected = rows.map((row) => outcome(() => model(tree, toPlain(batch.record(row))), "Failure"));
      const rowsWhere = (test) => rows.filter((_, i) => expected[i] !== "fails" && test(JSON.parse(expected[i])));

      const bound = compiled.bind(batch, recorder());
      assert.deepEqual(rows.map((row) => outcome(() => toPlain(bound(row)), "RecordError")), expected, source);

      const report = recorder(), { batch: passed, column } = compiled.column(batch, report);
      assert.deepEqual(
        rows.map((row) => report.failures.has(row) ? "fails" : JSON.stringify(toPlain(column.value(row)))),
        expected,
      );
      assert.deepEqual([...passed.rows], rowsWhere(() => true));

      const { matched, unmatched } = compiled.partition(batch, recorder());
      assert.deepEqual([...matched.rows], rowsWhere(holds));
      assert.deepEqual([...unmatched().rows], rowsWhere((value) => !holds(value)));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
