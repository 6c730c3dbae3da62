import { toJson, toText } from "../data/json_write.ts";
import type { Expression, Template } from "../contracts/options.ts";
import { didYouMean } from "../util/suggest.ts";
import type { Fields, Value } from "../data/value.ts";
import { checkExpression, ExpressionError, splitTemplate, type TemplatePart } from "../expr/check.ts";
import type { Environment } from "./environment.ts";
import { locationWithin, type Node, nodeOf, type Scalar, spellingOf } from "./node.ts";
import { InvalidValue } from "./problems.ts";

/** What `${…}` and expressions can name. */
export interface Names {
  vars: Fields;
  env: Environment;
  hasState?: boolean;
  /** The expression is for a target with `[*]`. */
  isPerItem?: boolean;
  ownFunctions?: readonly string[];
}

/** Replaces a node that is exactly one `${var}` or `${env:NAME}` with that value, keeping the value's type. */
export function fillLone(node: Node, names: Names): Node {
  if (node.is !== "scalar" || node.isLiteral || !spellingOf(node).startsWith("${")) return node;
  const parts = split(node);
  const value = parts.length === 1 ? lookUp(parts[0], node, names) : undefined;
  if (value === undefined) return node;
  return nodeOf(value, { at: node.at, isArgument: node.isArgument, isLiteral: true, filledFrom: spellingOf(node) });
}

/** Fills in vars and the environment, and refuses what would need a record. */
export function fillText(scalar: Scalar, names: Names): Scalar {
  if (scalar.isLiteral || !spellingOf(scalar).includes("${")) return scalar;
  const { parts } = fill(scalar, names, ({ text, offset }) => {
    const name = text.trim();
    const fix = didYouMean(name, names.vars.keys()) ||
      (/^[A-Z][A-Z\d_]*(:-|$)/.test(name)
        ? ` For the environment, write \${env:${name}}`
        : ' Declare it under "vars"; this option is no template, so it can\'t read the record');
    throw new InvalidValue(`there is no var "${name}".${fix}`, locationWithin(scalar, offset));
  });
  return { ...scalar, value: parts.join(""), spelling: undefined, isLiteral: true, filledFrom: spellingOf(scalar) };
}

export function toTemplate(scalar: Scalar, names: Names): Template {
  if (scalar.isLiteral) return { parts: [spellingOf(scalar)] };
  return fill(scalar, names, ({ text, offset }) => {
    check(text, scalar, offset, names, true);
    return { source: text };
  });
}

export function toExpression(scalar: Scalar, names: Names): Expression {
  if (scalar.filledFrom !== undefined) return { source: literalSource(scalar.value) };
  const source = String(scalar.value);
  check(source, scalar, 0, names, false);
  return { source };
}

/** The expression that gives just this value. */
export function literalSource(value: Value): string {
  return toJson(value).replaceAll("${", () => "$${");
}

function fill(scalar: Scalar, names: Names, readRecord: (part: TemplatePart) => Expression): Template {
  const parts: Template["parts"] = [];
  for (const part of split(scalar)) {
    const value = part.isPlaceholder ? lookUp(part, scalar, names) : part.text;
    if (value === undefined) parts.push(readRecord(part));
    else parts.push((typeof parts.at(-1) === "string" ? parts.pop() : "") + toText(value));
  }
  return { parts: parts.length > 0 ? parts : [""] };
}

function split(scalar: Scalar): TemplatePart[] {
  return located(scalar, 0, () => splitTemplate(spellingOf(scalar)));
}

/** The value of a placeholder that names a var, a part of one, or an environment variable. */
function lookUp({ text, offset }: TemplatePart, scalar: Scalar, { vars, env }: Names): Value | undefined {
  const [, name, fallback] = /^env:(.*?)(?::-(.*))?$/s.exec(text) ?? [];
  if (name !== undefined) {
    // As in a shell, the default also replaces an empty value.
    const value = fallback === undefined ? env.read(name.trim()) : env.read(name.trim()) || fallback;
    if (value === undefined) throw new InvalidValue(unsetMessage(name.trim(), true), locationWithin(scalar, offset));
    return value;
  }
  if (vars.has(text.trim())) return vars.get(text.trim());
  return text.trim().split(".").reduce<Value | undefined>(
    (value, key) => value instanceof Map ? value.get(key) : undefined,
    vars,
  );
}

export function unsetMessage(name: string, canHaveDefault: boolean): string {
  const fix = canHaveDefault ? `Set it, or give a default with \${env:${name}:-default}` : "Set it before the run";
  return `the environment variable ${name} is not set. ${fix}`;
}

function check(source: string, scalar: Scalar, offset: number, names: Names, isInTemplate: boolean): void {
  const { vars, env, hasState = false, isPerItem, ownFunctions } = names;
  const facts = located(
    scalar,
    offset,
    () => checkExpression(source, { vars, hasState, isInTemplate, isPerItem, ownFunctions }),
  );
  const unset = facts.envNames.filter((name) => env.read(name) === undefined);
  const name = unset.find((name) => facts.requiredEnvNames.includes(name));
  if (name) {
    throw new InvalidValue(unsetMessage(name, true), locationWithin(scalar, offset + source.indexOf(`env:${name}`)));
  }
}

function located<T>(scalar: Scalar, offset: number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    const text = spellingOf(scalar), cut = cutAtComma(scalar);
    if (cut) throw cut;
    const quoted = scalar.at ? "" : ` (in ${JSON.stringify(text)})`;
    throw new InvalidValue(error.message + quoted, locationWithin(scalar, offset + error.offset));
  }
}

/** The fault in a call that YAML has ended at one of its commas, if that is what the node is. */
export function cutAtComma(node: Node): InvalidValue | undefined {
  const text = node.is === "scalar" && node.isCutAtComma && spellingOf(node);
  if (!text || text.split("(").length <= text.split(")").length) return undefined;
  const message = "inside { } or [ ], a comma ends the value; put the whole expression in quotes";
  return new InvalidValue(message, locationWithin(node, text.length));
}
