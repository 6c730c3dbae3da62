import { HANDLERS } from "../../contracts/plan.ts";
import { opt, type OptionFields, type OptionType } from "../../contracts/options.ts";
import { OUTSIDE_TYPE } from "../../contracts/registry.ts";
import type { StepType } from "../../contracts/step_type.ts";
import { FLOW_KEYS, STEP_KEYS } from "../../flow/keys.ts";
import { objectSchema } from "../../flow/option_schema.ts";
import { TRIGGER_KEYS } from "../../flow/triggers.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { printJson } from "../terminal.ts";
import { loadStepTypes } from "./describe.ts";

type Described = Pick<StepType, "kind" | "type" | "main" | "summary" | "options"> & {
  /** The name under which the schema defines its options. */
  definition: string;
};
type Schema = Record<string, unknown>;

const STEP = { $ref: "#/definitions/step" };
const SCALAR = { type: ["string", "number", "boolean"] };
const VARIABLE = { type: "string", pattern: "\\$\\{" };
const OUTSIDE_NAME = { type: "string", pattern: OUTSIDE_TYPE.source };
/** Only its worker knows the options of such a type, which is named alone, under `type` or by a key. */
const OUTSIDE_TRIGGER = {
  anyOf: [
    OUTSIDE_NAME,
    { type: "object", properties: { type: OUTSIDE_NAME }, required: ["type"] },
    { type: "object", not: { anyOf: [having("type"), { propertyNames: { not: OUTSIDE_NAME } }] } },
  ],
};

export default async function schema(): Promise<void> {
  const registry = builtInRegistry();
  const triggers = await Promise.all(
    registry.triggerNames().map(async (type) => {
      const { summary, main, options } = await registry.loadTrigger(type);
      return {
        kind: "source" as const,
        type,
        main,
        summary,
        options: { ...options, ...TRIGGER_KEYS },
        definition: `trigger.${type}`,
      };
    }),
  );
  const types = (await loadStepTypes(registry)).map((each) => ({ ...each, definition: `${each.kind}.${each.type}` }));
  const script = types.find(({ kind, type }) => kind === "transform" && type === "script")!;
  // With `script` or `inline`, a `map` is a script.
  printJson(flowSchema([...types, { ...script, type: "map", main: undefined }], triggers));
}

/** Draft 7, which editors know best. It is for completion and typos; `sohara check` knows more. */
function flowSchema(types: Described[], triggers: Described[]): Schema {
  const flow = editorSchema(FLOW_KEYS);
  for (const key of ["steps", ...HANDLERS] as const) {
    flow.properties[key] = { ...listOf(STEP), description: FLOW_KEYS[key].description };
  }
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
    definitions: {
      step: stepSchema(types),
      trigger: { anyOf: [{ allOf: [stepSchema(triggers), typeAmong(triggers)] }, OUTSIDE_TRIGGER] },
      ...Object.fromEntries([...types, ...triggers].map((each) => [each.definition, configSchema(each)])),
    },
  };
}

/** The step names one of these types, or has a template that may. */
function typeAmong(types: Described[]): Schema {
  const names = [...new Set(types.map(({ type }) => type))];
  const { properties } = editorSchema({ type: opt.choice(names) });
  return {
    anyOf: [{ enum: names }, { type: "object", properties, anyOf: ["type", "use", ...names].map(having) }],
  };
}

function having(key: string): Schema {
  return { required: [key] };
}

function stepSchema(types: Described[]): Schema {
  const byName = Map.groupBy(types, ({ type }) => type), { properties } = editorSchema(STEP_KEYS);
  properties.type = { ...properties.type, examples: [...byName.keys()] };
  for (const [name, [{ summary }]] of byName) properties[name] ??= { description: summary };
  const long = Array.from(byName, ([name, kinds]) => ({
    if: { type: "object", properties: { type: { const: name } }, required: ["type"] },
    then: { anyOf: kinds.map((each) => typeSchema(each)) },
  }));
  // A key such as `drop` is a type in one step and an option in another, so it is enough that one reading fits.
  const short = {
    if: { type: "object", not: { anyOf: ["type", "use"].map(having) }, anyOf: [...byName.keys()].map(having) },
    then: { anyOf: types.map((each) => ({ ...typeSchema(each, shortValue(each)), ...having(each.type) })) },
  };
  return { type: ["object", "string"], properties, allOf: [...long, short] };
}

const COMMON = Object.fromEntries(Object.keys(STEP_KEYS).map((key) => [key, true]));

/** No option is required here, since it may stand under `config`, in a template or among the defaults. */
function configSchema({ options }: Described): Schema {
  return { ...editorSchema({ timeout: STEP_KEYS.timeout, ...options }), required: [] };
}

/** An option can be spelt in several places, which all refer to the one definition in its type's `config`. */
function optionSchemas({ definition, options }: Described): Record<string, Schema> {
  const names = Object.keys(options);
  return Object.fromEntries(names.map((name) => [name, { $ref: `#/definitions/${definition}/properties/${name}` }]));
}

function typeSchema(described: Described, short?: Schema): Schema {
  const { kind, type, summary, definition } = described, config = { $ref: `#/definitions/${definition}` };
  const own = { kind: { const: kind }, config, ...short && { [type]: short } };
  const properties = { ...optionSchemas(described), ...COMMON, ...own };
  return { description: summary, properties, additionalProperties: false };
}

/** What may stand under the type's key: its main option, or its options. */
function shortValue(described: Described): Schema {
  const { main } = described, properties = optionSchemas(described);
  const all = { type: ["object", "null"], properties: { ...COMMON, ...properties }, additionalProperties: false };
  return main === undefined ? all : { anyOf: [properties[main], all] };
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
