import type { OptionType } from "../contracts/options.ts";
import type { StepType } from "../contracts/step_type.ts";
import { stepKnownAs } from "../expr/functions/hints.ts";
import { didYouMean } from "../util/suggest.ts";
import { splitAtCommas } from "../util/commas.ts";
import { RESERVED_KEYS, STEP_KEYS } from "./keys.ts";
import { describe, type Entry, isNull, locationWithin, type Mapping, mappingOf, type Node, nodeOf } from "./node.ts";
import { hasShape } from "./option_checker.ts";
import { type Fault, InvalidValue } from "./problems.ts";

// In the short form a step has its type as a key, as in `filter: age >= 18`. It is rewritten to the long form before
// its options are read, so nothing after that can tell the two apart.

/** The types that the steps of a list may have. */
export interface TypeNames {
  names: string[];
  /** Gives one type for each kind that has the name. */
  load(name: string): Promise<StepType[]>;
}

/**
 * The key that names the type of a step which has no `type`. Some names of types are also options, as `drop` is of
 * `map`, so it is the one whose type accounts for the others.
 */
export async function findTypeKey(written: Mapping, { names, load }: TypeNames): Promise<string | undefined> {
  const keys = [...written.entries.keys()], named = keys.filter((key) => names.includes(key));
  const candidates = named.length > 1 ? named.filter((key) => !Object.hasOwn(STEP_KEYS, key)) : named;
  if (candidates.every((key) => Object.hasOwn(STEP_KEYS, key))) refuseMisspelt(written, names, named.length === 0);
  if (candidates.length < 2) return candidates[0];
  for (const key of candidates) {
    const isOption = (other: string) => ({ options }: StepType) => Object.hasOwn(options, other);
    const kinds = await load(key);
    if (candidates.every((other) => other === key || kinds.some(isOption(other)))) return key;
  }
  const [first, second] = candidates;
  throw new InvalidValue(
    `a step has one type, and this has both "${first}" and "${second}". Start a new step with "- ${second}:"`,
    written.entries.get(second)!.keyAt,
  );
}

/** Leads from a misspelt type, or from its name in another tool, to one of the `names`. */
export function hintAtType(type: string, names: string[]): string {
  const known = stepKnownAs(type);
  return known && names.includes(known) ? ` Did you mean "${known}"?` : didYouMean(type, names);
}

/** Explains a step in which no key names a type, if one of its keys seems meant to. */
function refuseMisspelt({ entries }: Mapping, names: string[], hasNoCandidate: boolean): void {
  const own = [...entries].filter(([key]) => !Object.hasOwn(STEP_KEYS, key));
  if (own.some(([key]) => didYouMean(key, ["type"]))) return;
  for (const [key, { keyAt, node }] of own) {
    if (node.is === "mapping" && node.entries.has("type")) {
      throw new InvalidValue(
        `steps stand in a list, each with its name inside. Write "- id: ${key}", with "type" below it`,
        keyAt,
      );
    }
    const hint = hintAtType(key, names) || (own.length === 1 && hasNoCandidate && ' "sohara steps" lists the types.');
    if (hint) throw new InvalidValue(`unknown type "${key}".${hint}`, keyAt);
  }
}

/** One layer of a step in the long form. `key` names the type, and its value takes the same place among the keys. */
export function longForm(layer: Mapping, key: string, stepType: StepType, faults: Fault[]): Mapping {
  const short = layer.entries.get(key);
  if (!short) return layer;
  const given = optionsIn(short, key, stepType, faults);
  for (const name of given.keys()) {
    const beside = name === key ? undefined : layer.entries.get(name);
    if (beside) faults.push({ at: beside.keyAt, message: `"${name}" is already given by "${key}"; keep one` });
  }
  const entries = [...layer.entries].flatMap((entry) => entry[0] === key ? [...given] : [entry]);
  return mappingOf([["type", { keyAt: short.keyAt, node: nodeOf(key) }], ...entries], layer.at);
}

function optionsIn({ keyAt, node }: Entry, key: string, stepType: StepType, faults: Fault[]): Map<string, Entry> {
  const { main, options } = stepType;
  if (isNull(node)) return new Map();
  if (node.is === "mapping" && holdsOptions(node, stepType)) {
    return new Map([...node.entries].flatMap(([name, entry]): [string, Entry][] => {
      // As under `config`, a `type` here is an option, such as that of a join.
      if (name === "type") return [["config", { keyAt, node: mappingOf([[name, entry]], node.at) }]];
      if (!RESERVED_KEYS.includes(name)) return [[name, entry]];
      faults.push({ at: entry.keyAt, message: `"${name}" stands beside "${key}", not inside it` });
      return [];
    }));
  }
  if (main !== undefined) return new Map([[main, { keyAt, node: asList(node, options[main].type) }]]);
  const names = Object.keys(options).join(", ");
  const wanted = names ? `a mapping of its options (${names})` : "no value";
  faults.push({ at: node.at, message: `"${key}" takes ${wanted}, not ${describe(node)}` });
  return new Map();
}

/** Whether a mapping under the type's key holds the options, and is not the value of the main one. */
export function holdsOptions(node: Mapping, { main, options }: Pick<StepType, "main" | "options">): boolean {
  if (main === undefined) return true;
  const { type } = options[main];
  if (type.is === "mapping") return node.entries.get(main)?.node.is === "mapping";
  return node.entries.has(main) || !hasShape(type, node);
}

/** A list of names needs no brackets, as in `select: id, name`. A name with a comma has quotes. */
function asList(node: Node, type: OptionType): Node {
  if (type.is !== "list" || type.of.type.is !== "text") return node;
  if (node.is !== "scalar" || !node.isPlain || typeof node.value !== "string") return node;
  const pieces = splitAtCommas({ text: node.value, offset: 0 });
  if (pieces.length < 2) return node;
  const items = pieces.map(({ text, offset }): Node => {
    return { is: "scalar", at: locationWithin(node, offset), value: text.replace(/^(["'])(.*)\1$/, "$2") };
  });
  return { is: "list", at: node.at, items };
}

/** A warning for `map: {drop: [a]}`, which sets a field named `drop` though the option was likely meant. */
export function optionAsName(written: Mapping, key: string, stepType: StepType): Fault | undefined {
  const node = written.entries.get(key)?.node;
  if (node?.is !== "mapping" || holdsOptions(node, stepType)) return undefined;
  for (const [name, entry] of node.entries) {
    if (!Object.hasOwn(stepType.options, name) || entry.node.is === "scalar") continue;
    const message = `here "${name}" is the name of a field. For the option, put it beside "${key}", not inside it`;
    return { at: entry.keyAt, message };
  }
}
