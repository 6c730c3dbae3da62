import { parseDuration } from "../util/duration.ts";
import { isNumeric, spelledNumber, toDouble } from "../data/number.ts";
import type { OptionType } from "../contracts/options.ts";
import { didYouMean } from "../util/suggest.ts";
import { type Scalar, spellingOf } from "./node.ts";

const FLAGS = new Map([
  ...["true", "yes", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "off", "0"].map((word) => [word, false] as const),
]);

/** Converts a scalar to a simple option type, or gives `undefined` if it is not valid for that type. */
export function convertScalar(type: OptionType, scalar: Scalar): unknown {
  const text = spellingOf(scalar);
  switch (type.is) {
    case "text":
      return text;
    case "flag":
      return parseFlag(text);
    case "choice":
      return type.choices.find((choice) => choice === text) ??
        type.choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
    case "duration":
      return text === "0" ? 0 : parseDuration(text);
    case "size":
      return parseSize(text);
    case "number": {
      // Refused as ambiguous: in many locales `1.000` is a thousand.
      if (type.isWhole && /^[1-9]\d{0,2}\.000$/.test(text)) return undefined;
      const number = toDouble(spelledNumber(text.replace(/(?<=\d)_(?=\d{3})/g, "")) ?? NaN);
      const isInRange = number >= (type.min ?? -Infinity) && number <= (type.max ?? Infinity);
      return isInRange && (type.isWhole ? Number.isSafeInteger(number) : Number.isFinite(number)) ? number : undefined;
    }
  }
}

export function parseFlag(text: string): boolean | undefined {
  return FLAGS.get(text.toLowerCase());
}

function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$/i.exec(text);
  if (!match) return undefined;
  const [, amount, prefix, binary] = match;
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0));
}

/** Whether a scalar is of an option's own type, so that taking it needs no conversion. */
export function isNative(type: OptionType, scalar: Scalar): boolean {
  const { value } = scalar;
  if (type.is === "value" || type.is === "either" || type.is === "choice") return true;
  if (type.is === "list") return isNative(type.of.type, scalar);
  if (type.is === "number") return isNumeric(value);
  return type.is === "flag" ? typeof value === "boolean" : typeof value === "string";
}

/** Describes an option type, to complete the sentence "… must be". */
export function wanted(type: OptionType): string {
  switch (type.is) {
    case "number": {
      const { isWhole, min, max } = type;
      const range = max === undefined ? (min === undefined ? "" : ` of ${min} or more`) : (
        min === undefined ? ` up to ${max}` : ` from ${min} to ${max}`
      );
      return (isWhole ? "a whole number" : "a number") + range;
    }
    case "choice":
      return alternatives(type.choices.map((choice) => JSON.stringify(choice)));
    case "either":
      return alternatives([...new Set(type.of.map((option) => wanted(option.type)))]);
    case "object":
      return `a mapping with the keys ${Object.keys(type.fields).join(", ")}`;
    default:
      return WANTED[type.is];
  }
}

const WANTED = {
  text: "text",
  template: "text",
  flag: "true or false",
  value: "a value",
  duration: "a duration with a unit, such as 250ms, 5s or 1h30m",
  size: "a size such as 512KiB or 10MB",
  expression: "an expression",
  path: "a path",
  target: "the id of a step",
  input: "the id of a step or the path of a file",
  flow: "the path of a flow or a list of steps",
  list: "a list",
  mapping: "a mapping, as in {name: value}",
};

export function alternatives(words: readonly string[]): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
}

/** Ends a sentence about an unknown name with the likely one, or else with all that are known. */
export function suggestion(name: string, known: Iterable<string>, plural: string): string {
  const names = [...new Set(known)];
  return didYouMean(name, names) ||
    (names.length === 0 ? ` There are no ${plural}.` : ` The ${plural} are: ${names.join(", ")}.`);
}
