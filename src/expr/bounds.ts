// Judges a condition for a whole batch by the bounds of its columns, so that a source which knows those need not read
// rows that a filter drops. It gives a verdict only where no row could fail, so errors stay as they are.

import type { Bounds } from "../data/column.ts";
import { compare, equals, isTime, sureMeaning } from "../data/compare.ts";
import { isNumeric } from "../data/number.ts";
import type { Value } from "../data/value.ts";
import { SoharaError } from "../util/errors.ts";
import { order } from "./operators.ts";
import { fieldPath, literalValue, type Node, type Ordering, type Path } from "./syntax.ts";

/** What may come of a condition among the rows, as a set of bits. */
const HOLDS = 1, DOES_NOT_HOLD = 2, EITHER = HOLDS | DOES_NOT_HOLD, FAILS = 4, ANYTHING = EITHER | FAILS;

type BoundsOf = (path: Path) => Bounds | undefined;

/**
 * Whether the condition holds for all rows or for none. It is `undefined` where only the rows can tell. Without
 * `hasRows` it is for a file that is still unopened, whose bad records need not be reported.
 */
export function verdictOf(condition: Node, boundsOf: BoundsOf, hasRows = true): boolean | undefined {
  const outcomes = outcomesOf(condition, boundsOf) & (hasRows ? ANYTHING : EITHER);
  return outcomes === HOLDS ? true : outcomes === DOES_NOT_HOLD ? false : undefined;
}

const MIRRORED = { "==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<=" } as const;

function outcomesOf({ is, operands: [a, b] }: Node, boundsOf: BoundsOf): number {
  if (is === "not") {
    const outcomes = outcomesOf(a, boundsOf);
    return outcomes & FAILS | (outcomes & HOLDS ? DOES_NOT_HOLD : 0) | (outcomes & DOES_NOT_HOLD ? HOLDS : 0);
  }
  if (is === "and" || is === "or") {
    const first = outcomesOf(a, boundsOf), goesOn = is === "and" ? HOLDS : DOES_NOT_HOLD;
    return first & goesOn ? first & ~goesOn | outcomesOf(b, boundsOf) : first;
  }
  if (is !== "in" && !(is in MIRRORED)) return ANYTHING;
  const isMirrored = is !== "in" && a.is === "literal";
  const path = fieldPath(isMirrored ? b : a), constant = literalValue(isMirrored ? a : b);
  const bounds = path && constant !== undefined && boundsOf(path);
  if (!bounds) return ANYTHING;
  if (is === "in") return Array.isArray(constant) ? membership(bounds, constant) : ANYTHING;
  const operator = isMirrored ? MIRRORED[is as keyof typeof MIRRORED] : is as keyof typeof MIRRORED;
  return operator === "==" ? membership(bounds, [constant]) : ordering(bounds, operator, constant);
}

function outcomeOf(test: () => boolean): number {
  try {
    return test() ? HOLDS : DOES_NOT_HOLD;
  } catch (error) {
    if (error instanceof SoharaError) return ANYTHING;
    throw error;
  }
}

function membership({ range, mayHaveNulls, only }: Bounds, members: readonly Value[]): number {
  if (only !== undefined) return outcomeOf(() => members.some((member) => equals(member, only)));
  const ofNulls = !mayHaveNulls ? 0 : members.includes(null) ? HOLDS : DOES_NOT_HOLD;
  if (!range) return ofNulls;
  let mayHold = false, mustHold = false;
  for (const member of members) {
    if (member === null) continue;
    const signs = signsOf(range, member);
    if (!signs) return ANYTHING;
    mayHold ||= signs[0] <= 0 && signs[1] >= 0;
    // Two spellings of one time have no order between them, and yet are not equal.
    mustHold ||= range.kind !== "time" && signs[0] === 0 && signs[1] === 0;
  }
  return ofNulls | (mustHold ? HOLDS : mayHold ? EITHER : DOES_NOT_HOLD);
}

function ordering({ range, mayHaveNulls, only }: Bounds, operator: Ordering, constant: Value): number {
  const holds = (sign: number) => sign === 0 ? operator.endsWith("=") : operator.startsWith("<") ? sign < 0 : sign > 0;
  if (only !== undefined) return outcomeOf(() => holds(order(only, constant)));
  if (!range) return DOES_NOT_HOLD;
  // Text between two words may spell an amount or a time, which is ordered by its meaning or not at all.
  const signs = range.kind !== "text" && signsOf(range, constant);
  if (!signs) return ANYTHING;
  return signs.reduce(
    (outcomes, sign) => outcomes | (holds(sign) ? HOLDS : DOES_NOT_HOLD),
    mayHaveNulls ? DOES_NOT_HOLD : 0,
  );
}

/** How each end of the range compares with the constant, if that is of the range's kind. */
function signsOf({ kind, min, max }: NonNullable<Bounds["range"]>, constant: Value): number[] | undefined {
  if (kind === "number") return isNumeric(constant) ? [compare(min, constant)!, compare(max, constant)!] : undefined;
  if (typeof constant !== "string" || !constant.isWellFormed()) return undefined;
  if (kind === "text") return [compareCodePoints(min as string, constant), compareCodePoints(max as string, constant)];
  const signs = isTime(sureMeaning(constant)) ? [compare(min, constant), compare(max, constant)] : [undefined];
  return signs.includes(undefined) ? undefined : signs as number[];
}

function compareCodePoints(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
