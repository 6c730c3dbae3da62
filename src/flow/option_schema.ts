import type { Option, OptionFields, OptionType } from "../contracts/options.ts";
import type { JsonSchema } from "../contracts/trigger.ts";

/** Extends an option's basic schema, `plain`, with the other forms in which it may be written. */
export type Widening = (plain: JsonSchema, type: OptionType) => JsonSchema;

export function objectSchema(
  fields: OptionFields,
  widen: Widening = (plain) => plain,
): JsonSchema & { properties: Record<string, JsonSchema> } {
  const entries = Object.entries(fields);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, option]) => [name, optionSchema(option, widen)])),
    required: entries.filter(([, option]) => option.isRequired).map(([name]) => name),
    additionalProperties: false,
  };
}

function optionSchema({ type, description, fallback }: Option, widen: Widening): JsonSchema {
  return { description: description || undefined, default: fallback, ...widen(plainSchema(type, widen), type) };
}

function plainSchema(type: OptionType, widen: Widening): JsonSchema {
  switch (type.is) {
    case "value":
      return {};
    case "flag":
      return { type: "boolean" };
    case "number":
      return { type: type.isWhole ? "integer" : "number", minimum: type.min, maximum: type.max };
    case "choice":
      return { enum: type.choices };
    case "list":
      return { type: "array", items: optionSchema(type.of, widen) };
    case "mapping":
      return { type: "object", additionalProperties: optionSchema(type.of, widen) };
    case "object":
      return objectSchema(type.fields, widen);
    case "either":
      return { anyOf: type.of.map((option) => optionSchema(option, widen)) };
    case "duration":
    case "size":
    case "expression":
    case "template":
      return { type: "string", format: type.is };
    default:
      return { type: "string" };
  }
}
