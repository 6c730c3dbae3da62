// Kernels evaluate expressions only on batches in their memory, so the same batch on the heap is the reference.
import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../src/bytes/arena.ts";
import { withPadding } from "../../src/bytes/bytes.ts";
import { toJson } from "../../src/data/json_write.ts";
import { compile } from "../../src/expr/compile.ts";
import { chunkOf, Decoder } from "../../src/formats/blocks/decoder.ts";
import { KernelArena } from "../../src/kernels/memory.ts";
import { recorder, scope } from "../expr/support.ts";
import { encode, readerOf, utf8 } from "../support/formats.ts";

const numRuns = Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600) / 3;
const oneOf = (...items) => fc.constantFrom(...items);

const plain = oneOf(0, 1, 2, -1, 2.5, 0.1, 1e15, null);
const number = fc.oneof({ arbitrary: plain, weight: 9 }, oneOf("n/a", "$5", 20260304, 0.1 + 0.2, 2 ** 53, true));
const text = fc.oneof(
  oneOf("a", "b", "", null, "longer than sixteen bytes", "longer than sixteen bytez", "2026-03-04", 'say "a"'),
  fc.array(oneOf(..."azAZ@[`{ éÉßΣσяЯ東ⱥǅ😀𐐀"), { maxLength: 40, size: "max" }).map((letters) => letters.join("")),
);
const records = fc.array(fc.record({ x: number, y: number, t: text }), { minLength: 90, maxLength: 100 });

const field = oneOf("x", "y", "x", "y", "t");
const { condition, value } = fc.letrec((tie) => {
  const binary = (operand, ...operators) =>
    fc.tuple(operand, oneOf(...operators), operand).map((all) => `(${all.join(" ")})`);
  const small = { depthSize: "small", maxDepth: 3 };
  return {
    sum: fc.oneof(
      small,
      field,
      oneOf("0", "2", "0.1", "1e15"),
      binary(tie("sum"), ..."+-*/"),
      tie("sum").map((x) => `(-${x})`),
    ),
    value: fc.oneof(
      binary(tie("sum"), ..."+-*/"),
      fc.tuple(oneOf("upper", "lower"), field).map(([f, x]) => `${f}(${x})`),
    ),
    condition: fc.oneof(
      small,
      binary(tie("sum"), "<", "<=", "==", "!=", ">=", ">"),
      fc.tuple(
        field,
        oneOf("== 'a'", "!= ''", "== null", "in ['b', 'longer than sixteen bytes']", "== '2026-03-04'", "% 2 == 0"),
      )
        .map((parts) => `(${parts.join(" ")})`),
      binary(tie("condition"), "and", "or"),
      tie("condition").map((x) => `(not ${x})`),
    ),
  };
});

function textOf(format, records) {
  if (format === "jsonl") return records.map((record) => JSON.stringify(record)).join("\n");
  const cell = (value) => typeof value === "string" ? `"${value.replaceAll('"', '""')}"` : value ?? "";
  return ["k,x,y,t", ...records.map((record) => `k,${Object.values(record).map(cell)}`)].join("\n");
}

function assertAgree(expressions, outcomeOf) {
  const check = async (format, records, source) => {
    const bytes = utf8(textOf(format, records)), outcomes = [];
    for (const arena of [heap, new KernelArena()]) {
      const options = { extra_rows: "keep" }, padded = withPadding(bytes), report = recorder();
      const decoder = new Decoder(readerOf(format, options), { position: 0, file: "in" }, () => {});
      const { batch } = decoder.decode(chunkOf(arena.import?.(padded) ?? padded, bytes.length, true), arena);
      outcomes.push([
        await outcomeOf(compile({ source }, scope), batch.where((row) => row % 7 > 0), report),
        report.failures,
      ]);
      arena.reset?.();
    }
    assert.deepEqual(outcomes[1], outcomes[0]);
  };
  return fc.assert(fc.asyncProperty(oneOf("csv", "jsonl"), records, expressions, check), { seed: 1, numRuns });
}

Deno.test("kernels select and fail the rows that generated code does", () =>
  assertAgree(condition, (compiled, batch, report) => {
    const { matched, unmatched, unmatchedCount } = compiled.partition(batch, report);
    return [[...matched.rows], [...unmatched().rows], unmatchedCount];
  }));

Deno.test("kernels compute the values that generated code does", () =>
  assertAgree(value, async (compiled, given, report) => {
    const { batch, column } = compiled.column(given, report);
    return [
      Array.from(batch.rows, (row) => toJson(column.value(row))),
      await encode("jsonl", [batch.with("v", column)]),
    ];
  }));
