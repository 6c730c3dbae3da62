import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { asNumeric } from "../../data/meaning.ts";
import { Decimal } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isBlank, needInteger, needNumber, needText } from "../convert.ts";
import { checkGrowth, NONE, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";
import { round } from "./rounding.ts";

/** The number with just this many digits after the point, or with those that it has. */
function withDigits(x: Value, digits: Value): Decimal {
  if (digits === null) return Decimal.of(needNumber(x));
  const places = needInteger(digits);
  return Decimal.of(round(needNumber(x), places)).rounded(Math.max(places, 0));
}

function push({ text, scale }: Decimal, thousands: string, mark: string): number {
  const start = stack.at, firstDigit = Number(text[0] === "-"), point = text.length - (scale && scale + 1);
  for (let at = 0; at < text.length; at++) {
    if (at > firstDigit && at < point && (point - at) % 3 === 0) {
      stack.text(thousands);
      checkGrowth(start);
    }
    if (at === point) stack.text(mark);
    else stack.byte(text.charCodeAt(at));
  }
  return start;
}

function checkDigits(text: string): void {
  if (asNumeric(text) !== undefined) return;
  throw new RecordError(`${show(text)} is not a count of digits. Write format_number(x, 2) for 1,234.50`);
}

function checkMark(mark: string, thousands: Value | undefined): string {
  if (mark !== "" && mark !== thousands) return mark;
  throw new RecordError(`${show(mark)} can't be the decimal mark, as the fraction could not be told from the rest`);
}

export const formatNumber: Declaration = {
  signature: "format_number(x, digits?, thousands?, decimal?)",
  summary: 'Text such as `1,234.50`, rounded as by `round`. With `"."` for `thousands`, the decimal mark is a comma.',
  isMeantAsText: true,
  takesNull: true,
  rounds: true,
  givesStacked: true,
  checks: { 1: checkDigits, 3: (mark, literals) => checkMark(mark, literals[2]) },
  call(x: Value, digits: Value = null, thousands: Value = null, decimal: Value = null) {
    if (isBlank(x)) return NONE;
    const separator = needText(thousands ?? ","), mark = needText(decimal ?? (separator === "." ? "," : "."));
    return push(withDigits(x, digits), separator, checkMark(mark, separator));
  },
};
