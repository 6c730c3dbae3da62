import { show, toJson } from "../data/json_write.ts";
import { MAX_FLOW_BYTES } from "../util/limits.ts";
import { isNumeric, spelledNumber } from "../data/number.ts";
import { opt } from "../contracts/options.ts";
import { type Fields, fromPlain, typeName, type Value } from "../data/value.ts";
import type { Loader } from "./loader.ts";
import { type Mapping, valueOf } from "./node.ts";
import { Diagnostics, InvalidValue, type SourceLocation } from "./problems.ts";
import { parseFlag, suggestion } from "./scalars.ts";
import { parseYaml, plainScalar } from "./yaml.ts";

/** Values for a flow's vars, and where they were given. */
export type Overrides = Map<string, { value: unknown; at?: SourceLocation }>;

/** A default may use the vars before it. */
export function readVars(root: Mapping, folder: string, overrides: Overrides, loader: Loader): Fields {
  const { diagnostics } = loader;
  const vars: Fields = new Map();
  for (const [name, { node }] of loader.mappingAt(root, "vars").entries) {
    const given = overrides.get(name);
    // An overridden default must not fail because an environment variable in it is unset.
    const isUnused = given && node.is === "scalar" && String(node.value).includes("${env:");
    const fallback = isUnused ? "" : loader.check(opt.value(), node, name, { vars, folder }) ?? null;
    // Vars that each repeat the one before would grow exponentially.
    const fits = toJson(fallback).length <= MAX_FLOW_BYTES;
    if (!fits) {
      diagnostics.error(node.at, `the var "${name}" is larger than the limit of ${MAX_FLOW_BYTES / 2 ** 20} MiB`);
    }
    const value = given && diagnostics.guard(() => overridden(name, fallback, fromPlain(given.value), given.at));
    vars.set(name, value !== undefined ? value : fits ? fallback : null);
  }
  for (const [name, { at }] of overrides) {
    if (!vars.has(name)) {
      diagnostics.error(at, `the flow has no var "${name}".${suggestion(name, vars.keys(), "vars")}`);
    }
  }
  return vars;
}

const TYPE_EXAMPLES: Record<string, string> = {
  text: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list such as [a, b]",
  object: "a mapping such as {a: 1}",
};

/** The given value in the type of the default. */
function overridden(name: string, fallback: Value, given: Value, at: SourceLocation): Value {
  if (typeof fallback === "string" && (isNumeric(given) || typeof given === "boolean")) return String(given);
  const value = typeof given === "string" ? fromText(given, fallback) : given;
  if (value !== undefined && (value === null || fallback === null || typeName(value) === typeName(fallback))) {
    return value;
  }
  const type = TYPE_EXAMPLES[typeName(fallback)];
  throw new InvalidValue(`the var "${name}" must be ${type}, like its default${at ? "" : `, not ${show(given)}`}`, at);
}

function fromText(text: string, like: Value): Value | undefined {
  if (typeof like === "string") return text;
  if (like === null) return plainScalar(text).value;
  if (isNumeric(like)) return spelledNumber(text);
  if (typeof like === "boolean") return parseFlag(text);
  const node = parseYaml({ text: Array.isArray(like) && !/^\s*\[/.test(text) ? `[${text}]` : text }, new Diagnostics());
  return node && (valueOf(node) ?? undefined);
}
