// A number or a quoted text where a column was meant gives every record one answer, which looks like success.
import type { Batch } from "../data/batch.ts";
import { SoharaError } from "../util/errors.ts";
import { literalValue, type Node } from "./syntax.ts";

/** A literal that stands where a field would be expected. */
export interface Suspect {
  name: string;
  isText: boolean;
}

/** A number or a text that stands in the source, and did not come from a var. */
export function isWritten(node: Node, source: string): boolean {
  return node.is === "literal" && /["'\d-]/.test(source[node.at]);
}

const COMPARISON = /^(?:[<>=]|in$|matches$)/, ARITHMETIC = /^(?:[-+*/%]|negate)$/, YEAR = /^(?:19|20)\d\d$/;
/** Their argument is a name of another kind. */
const TAKES_NAME = new Set(["meta", "env", "var"]);

/** The literals that are compared or calculated with no field, and the years in any arithmetic. */
export function suspectsIn(node: Node, source: string): Suspect[] {
  const { is, operands } = node, isConstant = operands.every((operand) => operand.is === "literal");
  const own = operands.flatMap((operand, index) => {
    if (!isWritten(operand, source)) return [];
    const value = literalValue(operand), name = String(value), isText = typeof value === "string";
    // Columns may be numbered from 1, and `60 * 60` or `round(2.5)` means none of them.
    const mayBeName = isText || name.length >= 4;
    const isSuspect = node.is === "call"
      ? isConstant && index === 0 && mayBeName && !TAKES_NAME.has(node.name)
      : ARITHMETIC.test(is)
      ? isConstant && mayBeName || !isText && YEAR.test(name)
      : COMPARISON.test(is) && isConstant && isWritten(operands[0], source);
    return isSuspect ? [{ name, isText }] : [];
  });
  return [...own, ...operands.flatMap((operand) => suspectsIn(operand, source))];
}

/** Ends the run if a suspect is the name of a column. A number may be honest, so a stray key of JSON does not count. */
export function checkSuspects(suspects: readonly Suspect[], source: string, batch: Batch): void {
  for (const { name, isText } of suspects) {
    if (!batch.has(name) || !(isText || batch.backing.hasFixedColumns)) continue;
    const quoted = JSON.stringify(name), other = !isText && /^\d+$/.test(name) ? `, or ${name}.0 for the number` : "";
    throw new SoharaError(
      `in \`${source.trim()}\`: ${
        isText ? `${quoted} is text` : `${name} is a number`
      }, and not the column of that name. ` +
        `Write $[${quoted}] for the column${other}`,
    );
  }
}
