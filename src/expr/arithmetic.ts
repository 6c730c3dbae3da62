import { RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { amountOf } from "../data/meaning.ts";
import { isOfNumbers, isText, Notated, type Text } from "../data/notation.ts";
import { Decimal, numberFromJson, type Numeric, Respelt, spelledNumber, toDouble } from "../data/number.ts";
import type { Value } from "../data/value.ts";
import { checkTextLength, isBlank, needAddends, needNumber } from "./convert.ts";
import type { Arithmetic } from "./syntax.ts";

/** Repeated multiplication would otherwise grow an exact number without end. */
const MAX_DIGITS = 2000;

/** The number where doubles still hold every integer, else NaN. */
export function safe(number: number): number {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : NaN;
}

/** Calculates in doubles, except on decimals and where a double would lose digits before the point. */
function operator(double: (x: number, y: number) => number, exact: (x: Decimal, y: Decimal) => Decimal | number) {
  return (a: Value, b: Value): Numeric | null => {
    if (isBlank(a) || isBlank(b)) return null;
    const x = needNumber(a), y = needNumber(b);
    const isDecimal = x instanceof Decimal || y instanceof Decimal;
    if (!isDecimal) {
      const result = safe(double(safe(toDouble(x)), safe(toDouble(y))));
      if (result === result) return result;
      if (hasExponent(x) || hasExponent(y)) return finite(double(toDouble(x), toDouble(y)));
    }
    const result = exact(Decimal.of(x), Decimal.of(y));
    if (typeof result === "number") return finite(result);
    if (!result.isShort && result.text.length > MAX_DIGITS) {
      throw new RecordError(`the result has more than ${MAX_DIGITS} digits`);
    }
    return isDecimal ? result : numberFromJson(result.text);
  };
}

/** Refuses two amounts in different units. */
function additive(calculate: (a: Value, b: Value) => Numeric | null): typeof calculate {
  return (a, b) => {
    if (!isText(a) || !isText(b) || isBlank(a) || isBlank(b)) return calculate(a, b);
    const [x, y] = needAddends([a, b]);
    return calculate(x, y);
  };
}

function hasExponent(number: Numeric): boolean {
  return /e/i.test(String(number));
}

export function finite(number: number): number {
  if (!Number.isFinite(number)) throw new RecordError("the result is too large for a number");
  return number;
}

function nonZero<T extends number | bigint>(divisor: T): T {
  if (Number(divisor) === 0) {
    throw new RecordError("division by zero. Test the divisor first, as in b == 0 ? null : a / b");
  }
  return divisor;
}

/** The units of two decimals at one scale, and that scale. */
function aligned(x: Decimal, y: Decimal): [bigint, bigint, number] {
  const scale = Math.max(x.scale, y.scale);
  return [x.rounded(scale).units, nonZero(y.rounded(scale).units), scale];
}

/** Exact where the quotient is whole, else the double nearest to it. */
function quotient(x: Decimal, y: Decimal): Decimal | number {
  const [dividend, divisor] = aligned(x, y);
  if (dividend % divisor === 0n) return new Decimal(dividend / divisor, 0);
  const places = String(divisor).length + 20;
  return Number(`${dividend * 10n ** BigInt(places) / divisor}e-${places}`);
}

function remainder(x: Decimal, y: Decimal): Decimal {
  const [dividend, divisor, scale] = aligned(x, y);
  return new Decimal(dividend % divisor, scale);
}

/** The operators on numbers and on text that spells one. They give `null` on `null`. */
export const ARITHMETIC: Record<Arithmetic, (a: Value, b: Value) => Numeric | null> = {
  "+": additive(operator((x, y) => x + y, (x, y) => x.plus(y))),
  "-": additive(operator((x, y) => x - y, (x, y) => x.plus(y.negated()))),
  "*": operator((x, y) => x * y, (x, y) => x.times(y)),
  "/": operator((x, y) => x / nonZero(y), quotient),
  "%": operator((x, y) => x % nonZero(y), remainder),
};

export function negate(value: Value): Numeric | null {
  return ARITHMETIC["-"](0, value);
}

/** The `+` of expressions. `isMeantAsText` says that the expression itself shows an operand to be text. */
export function plus(a: Value, b: Value, isMeantAsText: boolean): Value {
  if (isMeantAsText && a instanceof Respelt) a = a.written;
  if (isMeantAsText && b instanceof Respelt) b = b.written;
  if (isText(a) && isText(b) && (isMeantAsText || !areAddends(a, b))) {
    if (!isMeantAsText && amountOf(a) && amountOf(b)) {
      const fix = 'Write float(a) + float(b) to add them, or "${a}${b}" to join them';
      throw new RecordError(`${show(a)} and ${show(b)} are texts that both spell numbers. ${fix}`);
    }
    return joinTexts(String(a), String(b));
  }
  const text = typeof a === "string" ? a : b;
  if (isMeantAsText && !isBlank(a) && !isBlank(b) && typeof text === "string" && spelledNumber(text) === undefined) {
    throw new RecordError(`${show(a)} and ${show(b)} cannot be added. To join them, write "\${a}\${b}" or use str()`);
  }
  return ARITHMETIC["+"](a, b);
}

/** Whether one text is from a column of numbers, and the other is too, or is an amount or empty. */
function areAddends(a: Text, b: Text): boolean {
  return [a, b].some(isAmongNumbers) && [a, b].every((text) => isAmongNumbers(text) || isBlank(text) || amountOf(text));
}

function isAmongNumbers(value: Value): boolean {
  return value instanceof Notated && isOfNumbers(value.notation);
}

export function joinTexts(a: string, b: string): string {
  checkTextLength(a.length + b.length);
  return a + b;
}
