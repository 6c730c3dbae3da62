import { compareNumbers, doubleOf, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { ARITHMETIC, negate, safe } from "../arithmetic.ts";
import { isBlank, needAddends, needInteger, needNumber } from "../convert.ts";
import { rankOrder } from "../operators.ts";
import type { Declaration } from "./built_in.ts";
import { round, roundDouble, toWhole, wholeDouble } from "./rounding.ts";

function abs(x: Numeric): Value {
  if (compareNumbers(x, 0) < 0) return negate(x);
  return Number.isNaN(safe(doubleOf(x))) ? x : toDouble(x);
}

/** The values among the arguments and in the arrays among them, without the missing ones. */
function present(values: Value[]): Value[] {
  return (values.some(Array.isArray) ? ([] as Value[]).concat(...values) : values).filter((value) => !isBlank(value));
}

function extreme(values: Value[], sign: number): Value {
  return present(values).reduce(
    (best, value) => best === null || sign * rankOrder(value, best) > 0 ? value : best,
    null,
  );
}

/** Sums with Neumaier's compensation, so that ten times 0.1 make 1. It gives NaN unless all terms are doubles. */
function sumOfDoubles(terms: Value[]): number {
  let total = 0, lost = 0;
  for (let i = 0; i < terms.length; i++) {
    const x = safe(doubleOf(terms[i])), next = safe(total + x);
    lost += Math.abs(total) >= Math.abs(x) ? total - next + x : x - next + total;
    total = next;
  }
  return total + lost;
}

function sum(values: Value[]): Value {
  const [first] = values, quick = sumOfDoubles(values.length === 1 && Array.isArray(first) ? first : values);
  if (quick === quick) return quick;
  if (values.every(isBlank)) return null;
  const terms = needAddends(present(values)), total = sumOfDoubles(terms);
  return total === total ? total : terms.reduce<Value>((a, b) => ARITHMETIC["+"](a, b), 0);
}

export const numbers: Declaration[] = [
  {
    signature: "round(x, digits?)",
    summary: "Rounds half away from zero, to `digits` places (0 by default; negative for tens and hundreds).",
    rounds: true,
    double: roundDouble,
    call: (x: Value, digits: Value = 0) => isBlank(x) ? null : round(needNumber(x), needInteger(digits)),
  },
  {
    signature: "floor(x)",
    summary: "Rounds down to a whole number.",
    rounds: true,
    double: (x) => wholeDouble(x, Math.floor),
    call: (x: Value) => isBlank(x) ? null : toWhole(needNumber(x), Math.floor),
  },
  {
    signature: "ceil(x)",
    summary: "Rounds up to a whole number.",
    rounds: true,
    double: (x) => wholeDouble(x, Math.ceil),
    call: (x: Value) => isBlank(x) ? null : toWhole(needNumber(x), Math.ceil),
  },
  {
    signature: "abs(x)",
    summary: "The number without its sign.",
    double: (x) => Math.abs(safe(x)),
    call: (x: Value) => isBlank(x) ? null : abs(needNumber(x)),
  },
  {
    signature: "min(values…)",
    summary: "The least of the arguments, or of an array. Nulls are skipped.",
    takesNull: true,
    call: (...values: Value[]) => extreme(values, -1),
  },
  {
    signature: "max(values…)",
    summary: "The greatest of the arguments, or of an array. Nulls are skipped.",
    takesNull: true,
    call: (...values: Value[]) => extreme(values, 1),
  },
  {
    signature: "sum(values…)",
    summary: "The total of the arguments, or of an array. Nulls are skipped.",
    takesNull: true,
    call: (...values: Value[]) => sum(values),
  },
];
