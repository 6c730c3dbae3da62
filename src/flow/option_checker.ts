import { resolve } from "pathe";
import { SoharaError } from "../util/errors.ts";
import type { Checked, Expression, Option, OptionFields, OptionType, Template } from "../contracts/options.ts";
import { statIfExists } from "../storage/local/disk.ts";
import { STORAGES } from "../storage/mod.ts";
import { isWebAddress, refuseUrl, schemeOf } from "../util/paths.ts";
import { didYouMean } from "../util/suggest.ts";
import { fromPlain, type Value } from "../data/value.ts";
import { describe, isNull, itemsOf, type Mapping, type Node, nodeOf, type Scalar, spellingOf } from "./node.ts";
import { cutAtComma, fillLone, fillText, literalSource, type Names, toExpression, toTemplate } from "./placeholders.ts";
import { type Fault, InvalidValue, MAX_PROBLEMS, type SourceLocation } from "./problems.ts";
import { convertScalar, isNative, suggestion, wanted } from "./scalars.ts";

export interface OptionContext extends Names {
  /** Where relative paths start. */
  folder: string;
  /** Resolves a reference to a step or flow. Without it, the option's value is the name as written. */
  resolve?(reference: Reference): string;
}

/** An option that names something else in the flow. */
export interface Reference {
  is: "target" | "input" | "flow";
  /** The path of the option, such as `cases[0].to`. */
  option: string;
  node: Node;
}

interface FieldRules {
  /** The name of the mapping in messages. */
  path?: string;
  /** Keys that belong to the enclosing mapping. */
  besideKeys?: string[];
  /** Declared keys whose values the caller checks. */
  deferred?: readonly string[];
}

/** Checks nodes against their declarations. It records every fault, and gives `undefined` for a bad value. */
export class OptionChecker {
  readonly faults: Fault[] = [];
  readonly references: Reference[] = [];
  /** The values that name files. */
  readonly paths: Node[] = [];

  constructor(readonly context: OptionContext) {}

  fields<F extends OptionFields>(fields: F, node: Mapping, rules: FieldRules = {}): Partial<Checked<F>> {
    const { path = "", besideKeys = [], deferred = [] } = rules;
    const misspelt = new Set<string>();
    for (const [key, { keyAt }] of node.entries) {
      if (Object.hasOwn(fields, key)) continue;
      const names = Object.keys(fields);
      const hint = this.faults.length > MAX_PROBLEMS
        ? ""
        : besideKeys.includes(key)
        ? ' It stands beside "type", not under "config".'
        : didYouMean(key, [...names, ...besideKeys]) ||
          suggestion(key, names, besideKeys.length > 0 ? "options" : "keys");
      names.filter((name) => hint === ` Did you mean "${name}"?`).forEach((name) => misspelt.add(name));
      this.#fault(keyAt, `unknown key "${key}"${path && ` in "${path}"`}.${hint}`);
    }
    return Object.fromEntries(
      Object.entries(fields).map(([key, option]) => {
        const name = path ? `${path}.${key}` : key;
        const given = node.entries.get(key)?.node;
        if (given) return [key, deferred.includes(key) ? undefined : this.check(option, given, name)];
        if (option.isRequired && !misspelt.has(key)) {
          this.#fault(node.at, `"${name}" is missing. ${option.description || `It is ${wanted(option.type)}.`}`);
        }
        return [key, this.#fallback(option, name)];
      }),
    ) as Partial<Checked<F>>;
  }

  check<T>(option: Option<T>, written: Node, name: string): T | undefined {
    const faultCount = this.faults.length;
    try {
      const node = readsItsOwnPlaceholders(option.type) ? written : fillLone(written, this.context);
      if (!option.isRequired && isLeftOut(option.type, node)) return this.#fallback(option, name);
      const value = this.#convert(option.type, node, name);
      if (this.faults.length > faultCount) return undefined;
      return option.refinements.reduce((value, refine) => refine(value as never), value) as T;
    } catch (error) {
      if (!(error instanceof SoharaError)) throw error;
      const invalid = error instanceof InvalidValue ? error : cutAtComma(written);
      if (invalid) this.#fault(invalid.at, invalid.message);
      else this.#fault(written.at, `"${name}": ${error.message}`);
    }
  }

  #fallback<T>(option: Option<T>, name: string): T | undefined {
    if (option.fallback === undefined) return undefined;
    return this.check(option.required(), nodeOf(fromPlain(option.fallback)), name);
  }

  #convert(type: OptionType, node: Node, name: string): unknown {
    const invalid = (hint = "") =>
      new InvalidValue(`"${name}" must be ${wanted(type)}, not ${describe(node)}${hint}`, node.at);
    switch (type.is) {
      case "value":
        return this.#value(node);
      case "either":
        return this.#either(type.of, node, name, invalid);
      case "list":
        return listed(type.of.type, node).map((item, i) => {
          return this.check(type.of, item, node.is === "list" ? `${name}[${i}]` : name);
        });
      case "mapping":
        if (node.is !== "mapping") throw invalid();
        return new Map(
          Array.from(node.entries, ([key, { node }]) => [key, this.check(type.of, node, `${name}.${key}`)]),
        );
      case "object":
        if (node.is !== "mapping") throw invalid();
        return this.fields(type.fields, node, { path: name });
      case "expression":
        if (node.is === "scalar" && spellingOf(node) === "") throw invalid();
        return this.#expression(node, {
          ...this.context,
          isPerItem: name.includes("[*]"),
          ownFunctions: type.ownFunctions,
        });
      case "target":
      case "input":
      case "flow": {
        if (isNull(node) || !hasShape(type, node)) throw invalid();
        const reference = {
          is: type.is,
          option: name,
          node: node.is === "scalar" ? fillText(node, this.context) : node,
        };
        this.references.push(reference);
        if (type.is === "flow") this.paths.push(node);
        return this.context.resolve?.(reference) ?? nameOf(reference);
      }
    }
    if (node.is !== "scalar") throw invalid(type.is === "text" || type.is === "template" ? "; put it in quotes" : "");
    // `NULL` is valid as text, for example in a list of placeholders.
    if (isNull(node) && !node.spelling) throw invalid();
    if (type.is === "text" && type.isCode) return spellingOf(node);
    if (type.is === "template") return toTemplate(node, this.context);
    if (type.is === "path") this.paths.push(node);
    if (type.is === "path" && type.isTemplate) return this.#pathTemplate(node, type.isInStorage);
    const scalar = fillText(node, this.context);
    const text = spellingOf(scalar);
    const value = type.is === "path" ? text && this.#path(text, node, type.isInStorage) : convertScalar(type, scalar);
    if (value !== undefined && (value !== "" || type.is === "text")) return value;
    const hint = type.is === "choice" && text.length > 1 ? didYouMean(text, type.choices) : "";
    throw invalid(hint && `.${hint}`);
  }

  #value(written: Node): Value {
    const node = fillLone(written, this.context);
    if (node.is === "scalar") return fillText(node, this.context).value;
    if (node.is === "list") return node.items.map((item) => this.#value(item));
    return new Map(Array.from(node.entries, ([key, { node }]) => [key, this.#value(node)]));
  }

  /** A YAML list or mapping is read as an array or object literal, with an expression at each leaf. */
  #expression(node: Node, names: Names): Expression {
    if (node.is === "scalar") return toExpression(node, names);
    const sourceOf = (item: Node) => this.#expression(item, names).source;
    if (node.is === "list") return { source: `[${node.items.map(sourceOf).join(", ")}]` };
    const fields = Array.from(node.entries, ([key, { node }]) => `${literalSource(key)}: ${sourceOf(node)}`);
    return { source: `{${fields.join(", ")}}` };
  }

  /** Alternatives that take the value as it is go before those that would convert it, so that `5` stays a number. */
  #either(options: readonly Option[], node: Node, name: string, invalid: () => InvalidValue): unknown {
    const filled = fillLone(node, this.context);
    const isExact = ({ type }: Option) => hasShape(type, filled) && (filled.is !== "scalar" || isNative(type, filled));
    const failures: { option: Option; faults: Fault[] }[] = [];
    for (const option of options.toSorted((a, b) => Number(isExact(b)) - Number(isExact(a)))) {
      const probe = new OptionChecker(this.context);
      const value = probe.check(option, node, name);
      if (probe.faults.length === 0) {
        this.references.push(...probe.references);
        this.paths.push(...probe.paths);
        return value;
      }
      failures.push({ option, faults: probe.faults });
    }
    // The faults of the alternative that was probably meant are more useful than a list of all alternatives.
    const meant = failures.find(({ option, faults }) => {
      return isExact(option) && !faults[0].message.startsWith(`"${name}" must be`);
    });
    if (!meant) throw invalid();
    this.faults.push(...meant.faults);
  }

  #path(text: string, { isArgument }: Scalar, isInStorage = false): string {
    if (!isArgument && /\p{Cc}/u.test(text)) {
      throw new SoharaError(
        'the path has a control character, as "\\n" or "\\t" in double quotes gives. Write it with "/", or in single quotes',
      );
    }
    const scheme = schemeOf(text);
    if (scheme && isInStorage && STORAGES.has(scheme)) return text;
    refuseUrl(text);
    // Functions that join paths leave one slash of the two.
    const [, meant] = /^([a-z][a-z\d]+):[/\\]/i.exec(text) ?? [];
    if (meant) {
      throw new SoharaError(`write ${meant}:// with two slashes, or ./${meant}:/ for a local folder of that name`);
    }
    const home = text.startsWith("~/") && (Deno.env.get("HOME") ?? Deno.env.get("USERPROFILE"));
    if (home) return resolve(home, `.${text.slice(1)}`);
    return text === "-" ? text : resolve(isArgument ? Deno.cwd() : this.context.folder, text);
  }

  #pathTemplate(scalar: Scalar, isInStorage?: boolean): Template {
    const { parts } = toTemplate(isOutputTemplate(scalar) ? { ...scalar, isLiteral: false } : scalar, this.context);
    const start = typeof parts[0] === "string" ? parts.shift() as string : "";
    if (parts.length === 0 && start === "") throw new SoharaError("the path is empty");
    if (parts.length === 0 && start.endsWith("/")) {
      throw new SoharaError(`the path names a folder; add the name of a file, as in ${start}out.csv`);
    }
    // A web address can only be read.
    if (isWebAddress(start)) refuseUrl(start);
    // The placeholder keeps a trailing slash, or a trailing dot that starts a name.
    return {
      parts: parts.length === 0
        ? [this.#path(start, scalar, isInStorage)]
        : [this.#path(`${start}x`, scalar, isInStorage).slice(0, -1), ...parts],
    };
  }

  #fault(at: SourceLocation, message: string): void {
    this.faults.push({ at, message });
  }
}

/** What `-o` names is a template if it has `${…}`, unless a file or a folder has that very name. */
function isOutputTemplate(scalar: Scalar): boolean {
  const [named] = /^.*\$\{[^}]+\}[^/]*/s.exec(spellingOf(scalar)) ?? [];
  return !!named && !!scalar.isArgument && scalar.filledFrom === undefined && !statIfExists(named);
}

export function nameOf({ node }: Reference): string {
  return node.is === "scalar" ? spellingOf(node) : "";
}

/** An empty value stands for the default, and so does `null` where it is no value in itself. */
function isLeftOut(type: OptionType, node: Node): boolean {
  if (node.is !== "scalar" || node.value !== null || type.is === "value") return false;
  return node.spelling === "" || (type.is !== "expression" && node.spelling !== "NULL");
}

/** Whether the option fills in `${…}` itself. In an expression a var is a value, and is never parsed as source. */
function readsItsOwnPlaceholders(type: OptionType): boolean {
  if (type.is === "text") return type.isCode === true;
  return type.is === "either" || (type.is === "list" ? type.of.type : type).is === "expression";
}

export function hasShape(type: OptionType, node: Node): boolean {
  if (type.is === "value") return true;
  if (type.is === "either") return type.of.some((option) => hasShape(option.type, node));
  if (type.is === "list") return node.is === "list" || hasShape(type.of.type, node);
  if (type.is === "mapping" || type.is === "object") return node.is === "mapping";
  return node.is === "scalar" || type.is === (node.is === "list" ? "flow" : "input");
}

/** On the command line, `a,b` is a list of names. */
function listed(of: OptionType, node: Node): Node[] {
  if (node.is !== "scalar" || !node.isArgument || !["text", "choice", "number"].includes(of.is)) return itemsOf(node);
  return spellingOf(node).split(",").map((value) => ({ ...node, value, spelling: undefined }));
}
