// Rounding goes by the decimal that a person would have worked out, and not by the double beside it: 1.5 * 0.99 is
// 1.485, though its double is a little less. That matters only next to a point where the result jumps, so everywhere
// else doubles decide.

import { RecordError } from "../../util/errors.ts";
import { Decimal, DOUBLE_DIGITS, doubleOf, numberFromJson, type Numeric, toDouble } from "../../data/number.ts";
import { POWERS_OF_TEN } from "../../bytes/powers_of_ten.ts";
import type { Value } from "../../data/value.ts";
import { safe } from "../arithmetic.ts";
import { needNumber } from "../convert.ts";

const MAX_ROUNDING_DIGITS = 1000;

/** From here on a 16th digit may be meant, as in seconds since 1970 with their millionths. */
const LEAST_WITH_16_DIGITS = 1e9;

/** Whether the errors of floating-point arithmetic could have put `x` on the wrong side of `edge`. */
function isNear(x: number, edge: number): boolean {
  return Math.abs(x - edge) < 1e-6 + 1e-14 * Math.abs(edge);
}

/** The number as a spreadsheet shows it, without the last digits of a double. */
function withoutNoise(x: Numeric): Numeric {
  if (typeof x !== "number" || Number.isInteger(x) || Math.abs(x) >= 10 ** DOUBLE_DIGITS) return x;
  return Number(x.toPrecision(Math.abs(x) < LEAST_WITH_16_DIGITS ? DOUBLE_DIGITS : DOUBLE_DIGITS + 1));
}

/** Does an operator's work in decimals where it would use doubles, and gives the double nearest to that result. */
export function onPaper(operate: (a: Value, b: Value) => Value, a: Value, b: Value): Value {
  const result = operate(a, b);
  return typeof result === "number" ? toDouble(needNumber(operate(Decimal.of(needNumber(a)), b))) : result;
}

/** It gives NaN where doubles can't tell. */
export function roundDouble(x: number, digits = 0): number {
  if (digits > DOUBLE_DIGITS) return NaN;
  const power = POWERS_OF_TEN[digits] ?? NaN, size = Math.abs(x);
  const below = Math.floor(size * power);
  if (!(below < 1e14)) return NaN;
  // The midpoint has at most 15 digits, so `x` prints as it exactly when the two are the same double.
  const midpoint = (below + 0.5) / power;
  if (size !== midpoint && isNear(size * power, below + 0.5)) return NaN;
  const rounded = (size >= midpoint ? below + 1 : below) / power;
  return x < 0 ? -rounded : rounded;
}

export function round(given: Numeric, digits: number): Numeric {
  if (Math.abs(digits) > MAX_ROUNDING_DIGITS) throw new RecordError(`round takes up to ${MAX_ROUNDING_DIGITS} digits`);
  // Whoever asks for all the digits of a double gets them.
  const x = Math.abs(toDouble(given)) * 10 ** digits < 1e14 ? withoutNoise(given) : given;
  const quick = roundDouble(doubleOf(x), digits);
  if (quick === quick) return quick;
  const exact = Decimal.of(x);
  return x instanceof Decimal ? x.rounded(digits) : untyped(exact.rounded(Math.min(digits, exact.scale)));
}

/** Applies `Math.floor`, `ceil` or `trunc`, or gives NaN where doubles can't tell. */
export function wholeDouble(x: number, direction: (x: number) => number): number {
  return !Number.isInteger(x) && isNear(x, Math.round(x)) ? NaN : direction(safe(x));
}

/** Applies `Math.floor`, `ceil` or `trunc` without losing digits. */
export function toWhole(given: Numeric, direction: (x: number) => number): Numeric {
  const x = withoutNoise(given), quick = direction(safe(doubleOf(x)));
  if (quick === quick) return quick;
  const { units, scale } = Decimal.of(x), one = 10n ** BigInt(scale);
  const whole = new Decimal(units / one + BigInt(direction(Math.sign(Number(units % one)) / 2)), 0);
  return x instanceof Decimal ? whole : untyped(whole);
}

/** A plain number of the same value, with no zeros at the end of its fraction. */
function untyped(decimal: Decimal): Numeric {
  return numberFromJson(decimal.scale > 0 ? decimal.text.replace(/\.?0+$/, "") : decimal.text);
}
