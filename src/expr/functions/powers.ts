import { RecordError } from "../../util/errors.ts";
import { Decimal, numberFromJson, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { finite, safe } from "../arithmetic.ts";
import { isBlank, needNumber } from "../convert.ts";
import type { Declaration } from "./built_in.ts";

/** A function of one floating-point number. `domain` is the condition on `x` under which it has a result. */
function real(name: string, summary: string, calculate: (x: number) => number, domain?: string): Declaration {
  return {
    signature: `${name}(x)`,
    summary,
    double: (x) => safe(calculate(x)),
    call(value: Value) {
      if (isBlank(value)) return null;
      const x = toDouble(needNumber(value)), result = calculate(x);
      if (result > -Infinity) return finite(result);
      throw new RecordError(`${name}(${x}) has no result. Test the number first, as in ${domain} ? ${name}(x) : null`);
    },
  };
}

function pow(base: Numeric, exponent: number): Numeric {
  const x = toDouble(base), result = x ** finite(exponent);
  if (Number.isNaN(result) || (x === 0 && exponent < 0)) throw new RecordError(`pow(${x}, ${exponent}) has no result`);
  const isLargeInteger = Number.isNaN(safe(finite(result))) && Number.isInteger(exponent) && /^-?\d+$/.test(`${base}`);
  return isLargeInteger ? numberFromJson(String(Decimal.of(base).units ** BigInt(exponent))) : result;
}

export const powers: Declaration[] = [
  real("sqrt", "The square root. A negative number fails the record.", Math.sqrt, "x >= 0"),
  {
    signature: "pow(x, y)",
    summary: "`x` to the power of `y`. It is exact for integers, and otherwise floating-point.",
    // Even NaN to the power of 0 is 1.
    double: (x, y) => x === x ? safe(x ** y) : NaN,
    call: (x: Value, y: Value) => isBlank(x) || isBlank(y) ? null : pow(needNumber(x), toDouble(needNumber(y))),
  },
  real("exp", "The number e to the power of `x`.", Math.exp),
  real("ln", "The natural logarithm. Zero or less fails the record.", Math.log, "x > 0"),
  real("log10", "The logarithm to base 10. Zero or less fails the record.", Math.log10, "x > 0"),
];
