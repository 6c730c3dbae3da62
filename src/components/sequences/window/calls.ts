// The functions that a `window` step adds to expressions, and the rules for their arguments.

import { toJson } from "../../../data/json_write.ts";
import { FUNCTIONS } from "../../../expr/functions/mod.ts";
import { literalValue, type Node } from "../../../expr/syntax.ts";
import { parseDuration } from "../../../util/duration.ts";
import { SoharaError } from "../../../util/errors.ts";
import { parseCall, REDUCER_NAMES, type Reduction, reductionOf } from "../../grouping/reduction.ts";

/** A call as the flow spells it, and what it means. Its values are named as `Reading.argument` has named them. */
export type WindowCall =
  & { title: string }
  & (
    | { is: "row_number" | "rank" | "dense_rank" }
    | { is: "lag" | "lead"; value: string; offset: number; fallback?: string }
    | { is: "running" | "total"; reduction: Reduction }
    | { is: "moving"; reduction: Reduction; values: string[]; frame: Frame }
  );

/** The last so many records, or those of the last so many milliseconds by a time. */
export type Frame = { rows: number } | { span: number; time: string };

type CallNode = Node & { is: "call" };

/** A call that is being read. */
export interface Reading {
  title: string;
  /** Has the expression worked out for each record, and gives the name of the resulting column. */
  argument(node: Node): string;
}

export const CALL_NAMES = ["row_number", "rank", "dense_rank", "lag", "lead", "moving", "total", ...REDUCER_NAMES];

/** Each partition's last values are copied for every batch that has one of its records. */
const MOST_ROWS = 100_000;

const GIVE_ARRAYS = new Set(["map", "filter", "sort_by", "unique", "split", "keys", "values"]);

/** `max(a, b)` and `sum(items[*].qty)` stay the functions of one record that they are in any other step. */
export function isWindowCall(node: Node): node is CallNode {
  if (node.is !== "call" || !CALL_NAMES.includes(node.name)) return false;
  return !FUNCTIONS.has(node.name) || !(node.operands.length > 1 || node.operands.some(isArray) || readsItem(node));
}

function isArray(node: Node): boolean {
  if (node.is === "call") return GIVE_ARRAYS.has(node.name);
  return node.is === "each" || node.is === "array" || Array.isArray(literalValue(node));
}

/** Whether it reads the item of an arrow or a `[*]` that stands around it. `depth` is that of the first arrow inside. */
function readsItem(node: Node, depth = Infinity): boolean {
  if (node.is === "item") return true;
  if (node.is === "parameter") return node.depth < depth;
  const operands = node.is === "each" ? node.operands.slice(0, 1) : node.operands;
  return operands.some((operand) => readsItem(operand, node.is === "arrow" ? Math.min(depth, node.depth) : depth));
}

/** It throws a `SoharaError` that names the fix. */
export function readCall(node: CallNode, reading: Reading): WindowCall {
  const { name, operands } = node, { title } = reading;
  if (readsItem(node) || operands.some(({ is }) => is === "arrow")) {
    throw new SoharaError(`${name} works across records, and not on items. Give each item a record with \`split\``);
  }
  switch (name) {
    case "row_number":
    case "rank":
    case "dense_rank":
      if (operands.length > 0) throw new SoharaError(`${name}() takes no argument. The order is that of order_by`);
      return { is: name, title };
    case "lag":
    case "lead": {
      const [value, distance, fallback, surplus] = operands;
      if (!value || surplus) {
        throw new SoharaError(`write ${name}(x), ${name}(x, offset) or ${name}(x, offset, default)`);
      }
      const offset = distance ? countOf(distance, "the offset") : 1;
      return {
        is: name,
        title,
        value: reading.argument(value),
        offset,
        fallback: fallback && reading.argument(fallback),
      };
    }
    case "total": {
      if (operands.length !== 1) throw new SoharaError("write total(x) for a sum, or a reducer as in total(avg(x))");
      const inner = isReducerCall(operands[0]) ? operands[0] : { ...node, name: "sum" };
      return { is: "total", title, reduction: readReduction(inner, reading).reduction };
    }
    case "moving":
      if (operands.length < 2 || !isReducerCall(operands[0])) throw new SoharaError(MOVING_FORMS);
      return {
        is: "moving",
        title,
        ...readReduction(operands[0], reading),
        frame: frameOf(operands.slice(1), reading),
      };
    default:
      return { is: "running", title, reduction: readReduction(node, reading).reduction };
  }
}

const MOVING_FORMS =
  'write moving(avg(x), 7) for the last 7 records, or moving(avg(x), "7d", time) for the last 7 days';

function isReducerCall(node: Node): node is CallNode {
  return isWindowCall(node) && REDUCER_NAMES.includes(node.name);
}

function frameOf([size, time, surplus]: Node[], reading: Reading): Frame {
  const text = literalValue(size);
  if (typeof text !== "string" && !time) return { rows: countOf(size, "the number of records") };
  const span = typeof text === "string" && parseDuration(text);
  if (!span || !time || surplus) throw new SoharaError(MOVING_FORMS);
  return { span, time: reading.argument(time) };
}

function countOf(node: Node, what: string): number {
  const count = literalValue(node);
  if (typeof count === "number" && Number.isInteger(count) && count >= 1 && count <= MOST_ROWS) return count;
  throw new SoharaError(`${what} must be a fixed whole number from 1 to ${MOST_ROWS.toLocaleString("en")}`);
}

/** Reads the call as `aggregate` would, with the names of columns in place of its expressions. */
function readReduction({ name, operands }: CallNode, reading: Reading): { reduction: Reduction; values: string[] } {
  const values: string[] = [];
  const spelt = operands.map((operand, index) => {
    const constant = index > 0 ? literalValue(operand) : undefined;
    return constant === undefined ? values[values.push(reading.argument(operand)) - 1] : toJson(constant);
  });
  const reduction = reductionOf("", parseCall(`${name}(${spelt.join(", ")})`));
  if (reduction.input && !values.includes(reduction.input.source)) {
    throw new SoharaError(`${name} takes one value, as in ${name}(price)`);
  }
  return { reduction: { ...reduction, title: reading.title }, values };
}
