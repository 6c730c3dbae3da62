import { SoharaError } from "../util/errors.ts";
import type { Value } from "../data/value.ts";

/** A fault in the text of an expression or template. */
export class ExpressionError extends SoharaError {
  override name = "ExpressionError";

  /** `offset` counts UTF-16 units from the start of that text. */
  constructor(message: string, readonly offset: number) {
    super(message);
  }
}

export type Arithmetic = "+" | "-" | "*" | "/" | "%";
export type Ordering = "<" | "<=" | ">" | ">=";
export type BinaryOperator = Arithmetic | Ordering | "==" | "in" | "matches" | "and" | "or" | "??";

/**
 * A parsed expression, with its vars already replaced by their values.
 * - `get` reads a field of its first operand by name, or an item by position.
 * - `each` is `[*]`: its second operand is evaluated for every item of the first, which it reads as `item`.
 * - `arrow` is `i => …`, and `parameter` is its `i`. Both have the `depth` of the arrow, which counts those around it.
 * - `text` joins the text of its operands.
 */
export type Node =
  & { at: number; operands: Node[] }
  & (
    | { is: "literal"; value: Value }
    | { is: "env"; name: string; fallback?: string }
    | { is: "call"; name: string }
    | { is: "object"; names: string[] }
    | { is: "arrow" | "parameter"; depth: number }
    | { is: BinaryOperator }
    | { is: "record" | "state" | "item" | "get" | "each" | "array" | "text" | "not" | "negate" | "if" }
  );

export function literal(value: Value, at: number): Node {
  return { is: "literal", value, at, operands: [] };
}

/** `undefined` for anything but a literal. */
export function literalValue(node: Node): Value | undefined {
  return node.is === "literal" ? node.value : undefined;
}

/** A field's name, and then names in objects and positions in arrays. It is empty for the record itself. */
export type Path = readonly [] | readonly [string, ...(string | number)[]];

/** The way from the record to what the node reads, if that is all it does. */
export function fieldPath(node: Node): Path | undefined {
  if (node.is === "record") return [];
  if (node.is !== "get") return undefined;
  const key = literalValue(node.operands[1]), way = fieldPath(node.operands[0]);
  if (way?.[0] === undefined) return way && typeof key === "string" ? [key] : undefined;
  return typeof key === "string" || Number.isSafeInteger(key)
    ? [way[0], ...way.slice(1), key as string | number]
    : undefined;
}
