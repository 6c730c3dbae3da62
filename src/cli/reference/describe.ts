import type { Option, OptionFields, OptionType } from "../../contracts/options.ts";
import type { StepKind } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { StepType } from "../../contracts/step_type.ts";
import type { TriggerType } from "../../contracts/trigger.ts";

/** The heading of each kind of step, in the order of the reference. */
export const KIND_TITLES: Record<StepKind | "trigger", string> = {
  source: "Sources",
  transform: "Transforms",
  control: "Controls",
  sink: "Sinks",
  trigger: "Triggers",
};

export interface OptionReference {
  /** A path such as `window.size` or `cases[].when` for an option inside another. */
  name: string;
  type: string;
  required: boolean;
  default?: unknown;
  description: string;
}

/** What `sohara steps` and docs/steps.md say of a step type. */
export interface StepReference
  extends
    Pick<StepType, "type" | "main" | "summary" | "details" | "example">,
    Partial<Pick<TriggerType, "payload" | "reply">> {
  kind: keyof typeof KIND_TITLES;
  worker?: string;
  options: OptionReference[];
}

/** Every type, by kind and then by name. */
export async function loadStepTypes(registry: Registry): Promise<StepType[]> {
  const kinds = Object.keys(KIND_TITLES);
  const types = await Promise.all(registry.entries().map((entry) => entry.load()));
  return types.sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || (a.type < b.type ? -1 : 1));
}

/** The step types, and then the trigger types. */
export async function describeAll(registry: Registry): Promise<StepReference[]> {
  const [steps, triggers] = await Promise.all([loadStepTypes(registry), registry.loadTriggers()]);
  return [
    ...steps.map(describeStep),
    ...triggers.map(({ worker, payload, reply, ...rest }) => {
      return { ...describeStep({ ...rest, kind: "trigger" }), worker: worker?.name, payload, reply };
    }),
  ];
}

function describeStep(
  { kind, type, main, summary, details, example, options }: Omit<StepReference, "options"> & Pick<StepType, "options">,
): StepReference {
  return { kind, type, main, summary, details, example: example.trim(), options: describeOptions(options, "") };
}

/** How the type is written as a key. */
export function shortForm({ type, main, options }: StepReference): string {
  return `Short form: \`${type}${main ? `: ${main.toUpperCase()}` : options.length > 0 ? ": {OPTIONS}" : ""}\``;
}

/** `required`, `default 30s`, or nothing. */
export function presence(option: OptionReference): string {
  if (option.default === undefined) return option.required ? "required" : "";
  return `default \`${JSON.stringify(option.default).replace(/^"(\w.*)"$/, "$1")}\``;
}

function describeOptions(fields: OptionFields, prefix: string): OptionReference[] {
  return Object.entries(fields).flatMap(([name, option]) => [
    {
      name: prefix + name,
      type: typeName(option.type),
      required: option.isRequired,
      default: option.fallback,
      description: option.description,
    },
    ...innerOptions(option, prefix + name),
  ]);
}

function innerOptions({ type }: Option, path: string): OptionReference[] {
  switch (type.is) {
    case "object":
      return describeOptions(type.fields, `${path}.`);
    case "list":
      return innerOptions(type.of, `${path}[]`);
    case "mapping":
      return innerOptions(type.of, `${path}.*`);
    case "either":
      return type.of.flatMap((each) => innerOptions(each, path));
    default:
      return [];
  }
}

function typeName(type: OptionType): string {
  switch (type.is) {
    case "flag":
      return "true or false";
    case "value":
      return "any value";
    case "target":
    case "input":
      return "step id";
    case "path":
      return type.isTemplate ? "path template" : "path";
    case "number":
      return type.isWhole ? "integer" : "number";
    case "choice":
      return type.choices.map((choice) => /^\w+$/.test(choice) ? choice : JSON.stringify(choice)).join(" | ");
    case "list":
      return `list of ${typeName(type.of.type)}`;
    case "mapping":
      return `names to ${typeName(type.of.type)}`;
    case "either":
      return type.of.map((each) => typeName(each.type)).join(" or ");
    default:
      return type.is;
  }
}
