// The rules of `[*]`, which reads a list where a person may be thinking of one item.

import type { Key } from "./field_name.ts";
import { ExpressionError, literalValue, type Node } from "./syntax.ts";

const TAKE_ONE_VALUE = new Set([
  "+",
  "-",
  "*",
  "/",
  "%",
  "negate",
  "<",
  "<=",
  ">",
  ">=",
  "matches",
  "and",
  "or",
  "not",
]);
const MAY_BE_A_LIST = new Set(["each", "array", "call", "if", "??"]);
/** As their only argument, `items[*].qty` is the whole list under any target. */
const TOTALS = new Set(["sum", "min", "max"]);

/** Refuses a list where one value belongs. It would fail every record or, worse, match none. */
export function checkListUse(node: Node): void {
  const list = misplacedList(node);
  if (list) throw notOneValue(list);
  node.operands.forEach(checkListUse);
}

export function notOneValue(list: Node): ExpressionError {
  const fix = "To test for an item, write 2 in items[*].qty or max(items[*].qty) > 2; " +
    "to work on each item, write map(items, i => i.qty * 2), or give it a record with a `split` step";
  return new ExpressionError(`[*] gives a list, and one value is needed here. ${fix}`, list.at);
}

function misplacedList({ is, operands }: Node): Node | undefined {
  const list = operands.find((operand) => operand.is === "each"), [left, right] = operands;
  if (!list || TAKE_ONE_VALUE.has(is)) return list;
  if (is === "in" || is === "if") return list === left ? list : undefined;
  if (is !== "==") return undefined;
  const other = list === left ? right : left, value = literalValue(other);
  return MAY_BE_A_LIST.has(other.is) || value === null || Array.isArray(value) ? undefined : list;
}

/**
 * For a target such as `items[*].total`, whose `way` is `items`, `[*]` and `total`: an expression in which `items[*]`
 * is the item that is being set. It gives a list with each item's result, in an array of its own so that a result
 * which is a list stays whole. Where the expression does not read the items, there is none.
 */
export function forEachItem(node: Node, way: readonly Key[]): Node | undefined {
  if (!way.includes(null)) return undefined;
  const listWay = spelling(way.slice(0, way.indexOf(null)));
  let list: Node | undefined;
  const rewrite = (node: Node): Node => {
    const [first, second] = node.operands;
    const isTotal = node.is === "call" && TOTALS.has(node.name) && !second && first.is === "each";
    if (isTotal && first.operands[1].is !== "each") return node;
    if (node.is !== "each") return { ...node, operands: node.operands.map(rewrite) };
    if (spelling(wayOf(first)) !== listWay) return node;
    list = first;
    return second;
  };
  const result = rewrite(node), { at } = node;
  if (!list) return undefined;
  if (way.lastIndexOf(null) === way.indexOf(null)) {
    return { is: "each", at, operands: [list, { is: "array", at, operands: [result] }] };
  }
  throw new ExpressionError("a target with two [*] can't read its own items; give each a record with `split`", list.at);
}

function wayOf({ is, operands }: Node): unknown[] {
  if (is === "get") return [...wayOf(operands[0]), literalValue(operands[1])];
  return is === "record" ? [] : [is === "state" ? is : undefined];
}

/** A name finds a column in any letter case. */
function spelling([root, ...keys]: readonly unknown[]): string {
  return JSON.stringify([typeof root === "string" ? root.toLowerCase() : null, ...keys]);
}
