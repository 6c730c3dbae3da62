import { opt, type Option, type OptionFields, type OptionType } from "../../core/options.ts";
import type { StepType } from "../../core/step.ts";
import { FLOW_KEYS, STEP_KEYS } from "../../flow/keys.ts";
import { TRIGGER_KEYS } from "../../flow/triggers.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { printJson } from "../terminal.ts";
import { loadStepTypes } from "./describe.ts";

type Described = Pick<StepType, "kind" | "type" | "summary" | "options">;
type Schema = Record<string, unknown>;

const STEP = { $ref: "#/definitions/step" };
const SCALAR = { type: ["string", "number", "boolean"] };
const VARIABLE = { type: "string", pattern: "\\$\\{" };

export default async function schema(): Promise<void> {
  const registry = builtInRegistry();
  const triggers = await Promise.all(
    registry.triggerNames().map(async (type) => {
      const { summary, options } = await registry.loadTrigger(type);
      return { kind: "source" as const, type, summary, options: { ...options, ...TRIGGER_KEYS } };
    }),
  );
  printJson(flowSchema(await loadStepTypes(registry), triggers));
}

/** Draft 7, which editors know best. It is for completion and typos; `sohara check` knows more. */
function flowSchema(types: Described[], triggers: Described[]): Schema {
  const flow = objectSchema(FLOW_KEYS);
  flow.properties.steps = { ...listOf(STEP), description: FLOW_KEYS.steps.description };
  flow.properties.triggers = {
    ...listOf({ $ref: "#/definitions/trigger" }),
    description: FLOW_KEYS.triggers.description,
  };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Sohara flow",
    ...flow,
    definitions: { step: stepSchema(types), trigger: stepSchema(triggers) },
  };
}

function stepSchema(types: Described[]): Schema {
  const byName = Map.groupBy(types, ({ type }) => type);
  const { properties } = objectSchema({
    ...STEP_KEYS,
    type: opt.choice([...byName.keys()], STEP_KEYS.type.description),
  });
  return {
    type: "object",
    properties,
    anyOf: [{ required: ["type"] }, { required: ["use"] }],
    allOf: Array.from(byName, ([name, kinds]) => ({
      if: { properties: { type: { const: name } }, required: ["type"] },
      then: { anyOf: kinds.map(typeSchema) },
    })),
  };
}

/** No option is required here, since it may stand under `config`, in a template or among the defaults. */
function typeSchema({ kind, summary, options }: Described): Schema {
  const config = { ...objectSchema(options), required: [] };
  const common = Object.fromEntries(Object.keys(STEP_KEYS).map((key) => [key, true]));
  const properties = { ...config.properties, ...common, kind: { const: kind }, config };
  return { description: summary, properties, additionalProperties: false };
}

function objectSchema(fields: OptionFields): Schema & { properties: Record<string, Schema> } {
  const entries = Object.entries(fields);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, option]) => [name, optionSchema(option)])),
    required: entries.filter(([, option]) => option.isRequired).map(([name]) => name),
    additionalProperties: false,
  };
}

function optionSchema({ type, description, fallback }: Option): Schema {
  const value = valueSchema(type);
  const takesText = value === SCALAR || type.is === "value";
  return {
    description: description || undefined,
    default: fallback,
    ...takesText ? value : { anyOf: [value, VARIABLE] },
  };
}

function listOf(item: Schema): Schema {
  return { anyOf: [{ type: "array", items: item }, item] };
}

function valueSchema(type: OptionType): Schema {
  switch (type.is) {
    case "value":
      return {};
    case "flag":
      return { type: "boolean" };
    case "number":
      return { type: type.isWhole ? "integer" : "number", minimum: type.min, maximum: type.max };
    case "choice":
      return { enum: type.choices.flatMap((choice) => /^\d+$/.test(choice) ? [choice, Number(choice)] : choice) };
    case "list":
      return listOf(optionSchema(type.of));
    case "mapping":
      return { type: "object", additionalProperties: optionSchema(type.of) };
    case "object":
      return objectSchema(type.fields);
    case "either":
      return { anyOf: type.of.map(optionSchema) };
    case "input":
      return { type: ["string", "object"] };
    case "flow":
      return { anyOf: [{ type: ["string", "object"] }, { type: "array", items: STEP }] };
    default:
      return SCALAR;
  }
}
