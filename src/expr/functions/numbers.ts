import { RecordError } from "../../core/errors.ts";
import {
  compareNumbers,
  Decimal,
  DOUBLE_DIGITS,
  doubleOf,
  numberFromJson,
  type Numeric,
  POWERS_OF_TEN,
  toDouble,
} from "../../core/number.ts";
import type { Value } from "../../core/value.ts";
import { ARITHMETIC, negate, safe } from "../arithmetic.ts";
import { isBlank, needInteger, needNumber } from "../convert.ts";
import { order } from "../operators.ts";
import type { Declaration } from "./built_in.ts";

const MAX_ROUNDING_DIGITS = 1000;

/** Rounds the decimal that `x` prints as, or gives NaN where doubles can't tell. */
function roundDouble(x: number, digits = 0): number {
  if (digits > DOUBLE_DIGITS) return NaN;
  const power = POWERS_OF_TEN[digits] ?? NaN, size = Math.abs(x);
  const below = Math.floor(size * power);
  if (!(below < 1e14)) return NaN;
  // The midpoint has at most 15 digits, so `x` prints as it exactly when the two are the same double.
  const rounded = (size >= (below + 0.5) / power ? below + 1 : below) / power;
  return x < 0 ? -rounded : rounded;
}

function round(x: Numeric, digits: number): Numeric {
  if (Math.abs(digits) > MAX_ROUNDING_DIGITS) throw new RecordError(`round takes up to ${MAX_ROUNDING_DIGITS} digits`);
  const quick = roundDouble(doubleOf(x), digits);
  if (quick === quick) return quick;
  const exact = Decimal.of(x);
  return x instanceof Decimal ? x.rounded(digits) : untyped(exact.rounded(Math.min(digits, exact.scale)));
}

/** A plain number of the same value, with no zeros at the end of its fraction. */
function untyped(decimal: Decimal): Numeric {
  return numberFromJson(decimal.scale > 0 ? decimal.text.replace(/\.?0+$/, "") : decimal.text);
}

/** Applies `Math.floor`, `ceil` or `trunc` without losing digits. */
export function toWhole(x: Numeric, direction: (x: number) => number): Numeric {
  const quick = direction(safe(doubleOf(x)));
  if (quick === quick) return quick;
  const { units, scale } = Decimal.of(x), one = 10n ** BigInt(scale);
  const whole = new Decimal(units / one + BigInt(direction(Math.sign(Number(units % one)) / 2)), 0);
  return x instanceof Decimal ? whole : untyped(whole);
}

function abs(x: Numeric): Value {
  if (compareNumbers(x, 0) < 0) return negate(x);
  return Number.isNaN(safe(doubleOf(x))) ? x : toDouble(x);
}

/** The values among the arguments and in the arrays among them, without the missing ones. */
function present(values: Value[]): Value[] {
  return (values.some(Array.isArray) ? ([] as Value[]).concat(...values) : values).filter((value) => !isBlank(value));
}

function extreme(values: Value[], sign: number): Value {
  return present(values).reduce((best, value) => best === null || sign * order(value, best) > 0 ? value : best, null);
}

/** Doubles are summed with Neumaier's compensation, so that ten times 0.1 make 1. */
function sum(values: Value[]): Value {
  const terms = present(values).map(needNumber);
  let total = 0, lost = 0;
  for (const term of terms) {
    const x = safe(doubleOf(term)), next = safe(total + x);
    lost += Math.abs(total) >= Math.abs(x) ? total - next + x : x - next + total;
    total = next;
  }
  return total === total ? total + lost : terms.reduce<Value>((a, b) => ARITHMETIC["+"](a, b), 0);
}

export const numbers: Declaration[] = [
  {
    signature: "round(x, digits?)",
    summary: "Rounds half away from zero, to `digits` places (0 by default; negative for tens and hundreds).",
    double: roundDouble,
    call: (x: Value, digits: Value = 0) => isBlank(x) ? null : round(needNumber(x), needInteger(digits)),
  },
  {
    signature: "floor(x)",
    summary: "Rounds down to a whole number.",
    double: (x) => Math.floor(safe(x)),
    call: (x: Value) => isBlank(x) ? null : toWhole(needNumber(x), Math.floor),
  },
  {
    signature: "ceil(x)",
    summary: "Rounds up to a whole number.",
    double: (x) => Math.ceil(safe(x)),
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
    call: (...values: Value[]) => values.every(isBlank) ? null : sum(values),
  },
];
