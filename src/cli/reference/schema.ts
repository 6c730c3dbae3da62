import { opt, type OptionFields, type OptionType } from "../../contracts/options.ts";
import type { StepType } from "../../contracts/step_type.ts";
import { FLOW_KEYS, STEP_KEYS } from "../../flow/keys.ts";
import { objectSchema } from "../../flow/option_schema.ts";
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
  const types = await loadStepTypes(registry);
  const script = types.find(({ kind, type }) => kind === "transform" && type === "script")!;
  // With `script` or `inline`, a `map` is a script.
  printJson(flowSchema([...types, { ...script, type: "map" }], triggers));
}

/** Draft 7, which editors know best. It is for completion and typos; `sohara check` knows more. */
function flowSchema(types: Described[], triggers: Described[]): Schema {
  const flow = editorSchema(FLOW_KEYS);
  flow.properties.steps = { ...listOf(STEP), description: FLOW_KEYS.steps.description };
  flow.properties.triggers = {
    ...listOf({ $ref: "#/definitions/trigger" }),
    description: FLOW_KEYS.triggers.description,
  };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Sohara flow",
    ...flow,
    // Only running a plugin tells which types it adds.
    if: { required: ["plugins"] },
    else: { properties: { steps: listOf(typeAmong(types)) } },
    definitions: { step: stepSchema(types), trigger: { allOf: [stepSchema(triggers), typeAmong(triggers)] } },
  };
}

function typeAmong(types: Described[]): Schema {
  const names = new Set(types.map(({ type }) => type));
  return { type: "object", properties: editorSchema({ type: opt.choice([...names]) }).properties };
}

function stepSchema(types: Described[]): Schema {
  const byName = Map.groupBy(types, ({ type }) => type), { properties } = editorSchema(STEP_KEYS);
  properties.type = { ...properties.type, examples: [...byName.keys()] };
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
  const config = { ...editorSchema({ timeout: STEP_KEYS.timeout, ...options }), required: [] };
  const common = Object.fromEntries(Object.keys(STEP_KEYS).map((key) => [key, true]));
  const properties = { ...config.properties, ...common, kind: { const: kind }, config };
  return { description: summary, properties, additionalProperties: false };
}

function editorSchema(fields: OptionFields) {
  return objectSchema(fields, (plain, type) => {
    if (type.is === "value" || type.is === "expression") return {};
    const value = spellingsOf(plain, type);
    // An option that is left empty has its default.
    return { anyOf: [value, ...value === SCALAR ? [] : [VARIABLE], { type: "null" }] };
  });
}

function listOf(item: Schema): Schema {
  return { anyOf: [{ type: "array", items: item }, item] };
}

/** All the ways in which a flow file may write a value. */
function spellingsOf(plain: Schema, type: OptionType): Schema {
  switch (type.is) {
    case "choice":
      return { enum: type.choices.flatMap((choice) => /^\d+$/.test(choice) ? [choice, Number(choice)] : choice) };
    case "list":
      return listOf(plain.items as Schema);
    case "expression":
      return { type: [...SCALAR.type, "array", "object"] };
    case "input":
      return { type: ["string", "object"] };
    case "flow":
      return { anyOf: [{ type: ["string", "object"] }, { type: "array", items: STEP }] };
    default:
      return plain.type === "string" ? SCALAR : plain;
  }
}
