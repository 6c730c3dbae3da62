import { POWERS_OF_TEN } from "../../bytes/powers_of_ten.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { asNumeric } from "../../data/meaning.ts";
import { Decimal, doubleOf } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isBlank, needInteger, needNumber, needText } from "../convert.ts";
import { checkGrowth, NONE, settle, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";
import { round, roundDouble } from "./rounding.ts";

const MINUS = 0x2d, ZERO = 0x30;

/** Pushes the sign and the digits of the rounded number, without a point, and gives how many belong behind that. */
function pushDigits(x: Value, digits: Value): number {
  const places = digits === null ? undefined : needInteger(digits), number = needNumber(x);
  const rounded = places === undefined ? NaN : roundDouble(doubleOf(number), places);
  if (rounded === rounded) {
    stack.number(Math.round(rounded * POWERS_OF_TEN[places!]));
    return places!;
  }
  const exact = places === undefined
    ? Decimal.of(number)
    : Decimal.of(round(number, places)).rounded(Math.max(places, 0));
  stack.text(String(exact.units));
  return exact.scale;
}

function format(x: Value, digits: Value, thousands: string, mark: string): number {
  const start = stack.at, scale = pushDigits(x, digits), end = stack.at;
  const first = start + Number(stack.bytes[start] === MINUS), point = end - scale;
  // The text is built behind the digits. A fraction may need zeros before those.
  for (let at = Math.min(first, point - 1); at < end; at++) {
    if (at === point) stack.text(mark);
    else if (at > first && at < point && (point - at) % 3 === 0) {
      stack.text(thousands);
      checkGrowth(end);
    }
    stack.byte(at < first ? ZERO : stack.bytes[at]);
  }
  settle(first, end, stack.at);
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
    return format(x, digits, separator, checkMark(mark, separator));
  },
};
