import { RecordError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { show, toJson } from "../../data/json_write.ts";
import { Decimal, numberFromJson, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { finite } from "../arithmetic.ts";
import { checkTextLength, isBlank, needBoolean, needNumber, needText } from "../convert.ts";
import { checkGrowth, pushAny } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";
import { toWhole, wholeDouble } from "./rounding.ts";

function converted(value: Value, convert: (number: Numeric) => Numeric): Value {
  return isBlank(value) ? null : convert(typeof value === "boolean" ? Number(value) : needNumber(value));
}

function integerPart(number: Numeric): Numeric {
  const whole = toWhole(number, Math.trunc);
  return whole instanceof Decimal ? numberFromJson(whole.text) : whole;
}

function bounded(text: string): string {
  checkTextLength(text.length);
  return text;
}

export function parseJsonText(text: string): Value {
  try {
    return parseJson(text);
  } catch (error) {
    throw error instanceof RecordError ? new RecordError(`${show(text)} cannot be parsed: ${error.message}`) : error;
  }
}

export const conversions: Declaration[] = [
  {
    signature: "int(x)",
    summary: "The whole part of a number, or of text that spells one.",
    rounds: true,
    double: (x) => wholeDouble(x, Math.trunc),
    call: (x: Value) => converted(x, integerPart),
  },
  {
    signature: "float(x)",
    summary: "The nearest floating-point number.",
    double: (x) => x,
    call: (x: Value) => converted(x, (number) => finite(toDouble(number))),
  },
  {
    signature: "decimal(x)",
    summary: "The number as a decimal, which adds, subtracts and multiplies exactly.",
    call: (x: Value) => converted(x, Decimal.of),
  },
  {
    signature: "str(x)",
    summary: "The value as text; arrays and objects as JSON.",
    isMeantAsText: true,
    givesStacked: true,
    call: (x: Value) => checkGrowth(pushAny(x)),
  },
  {
    signature: "bool(x)",
    summary: "Reads `true`, `yes`, `y`, `on`, `1` and their opposites, in any letter case.",
    call: (x: Value) => isBlank(x) ? null : needBoolean(x),
  },
  {
    signature: "json(x)",
    summary: "The value as JSON text.",
    takesNull: true,
    isMeantAsText: true,
    call: (x: Value) => bounded(toJson(x)),
  },
  {
    signature: "parse_json(text)",
    summary: "The value that JSON text spells.",
    call: (text: Value) => isBlank(text) ? null : parseJsonText(needText(text)),
  },
];
