import { Batch } from "../../src/data/batch.ts";
import { systemClock } from "../../src/util/clock.ts";
import { parseJson } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { checkExpression } from "../../src/expr/check.ts";
import { compile } from "../../src/expr/compile.ts";

export const scope = { vars: new Map([["limit", 100]]), env: new Map([["TOKEN", 'a"b']]), clock: systemClock };

export function batchOf(records) {
  return Batch.of(records, (row) => ({ source: "in", position: row, timestamp: 0, file: "in.jsonl", line: row + 2 }));
}

/** A report that keeps the message of each failed row. */
export function recorder() {
  const failures = new Map();
  return { failures, fail: (_, row, error) => failures.set(row, error.message), filtered() {}, read() {} };
}

/** Checks and evaluates an expression on a record in JSON, and gives JSON. */
export function evaluate(source, record = "{}") {
  checkExpression(source, { vars: scope.vars, hasState: false });
  return toJson(compile({ source }, scope).bind(batchOf([parseJson(record)]), recorder())(0));
}
