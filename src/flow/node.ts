import { show } from "../data/json_write.ts";
import { Notated } from "../data/notation.ts";
import type { Numeric } from "../data/number.ts";
import type { Value } from "../data/value.ts";
import type { SourceLocation } from "./problems.ts";

// The syntax tree that the checker reads: values with the locations where they were written. YAML, objects from the
// library and command-line arguments are all converted to it. Nodes are immutable, so aliases and templates share them.

export type Node = Scalar | List | Mapping;

export interface Scalar {
  is: "scalar";
  at: SourceLocation;
  value: null | boolean | string | Numeric;
  /** The original text, where YAML read it as a number, a boolean or null. */
  spelling?: string;
  /** A `${` in it is just text. */
  isLiteral?: boolean;
  /** The `${…}` that gave this value. Messages show it in place of the value, which may be a secret. */
  filledFrom?: string;
  /** It is from the command line, so it may be a comma-separated list, and a path is relative to the working folder. */
  isArgument?: boolean;
  /** It was written without quotes around it, so a quote at its start is part of the text. */
  isPlain?: boolean;
  /** An unquoted text inside `{ }` or `[ ]` that ends at a comma. */
  isCutAtComma?: boolean;
}

export interface List {
  is: "list";
  at: SourceLocation;
  items: Node[];
}

export interface Mapping {
  is: "mapping";
  at: SourceLocation;
  entries: Map<string, Entry>;
}

export interface Entry {
  keyAt: SourceLocation;
  node: Node;
}

export function mappingOf(entries: Iterable<readonly [string, Entry]>, at: SourceLocation): Mapping {
  return { is: "mapping", at, entries: new Map(entries) };
}

export function nodeOf(value: Value, traits: Partial<Omit<Scalar, "is" | "value">> = {}): Node {
  const { at } = traits;
  if (Array.isArray(value)) return { is: "list", at, items: value.map((item) => nodeOf(item, traits)) };
  if (value instanceof Notated) return nodeOf(value.text, traits);
  if (!(value instanceof Map)) return { is: "scalar", at, value, ...traits };
  return mappingOf(Array.from(value, ([key, item]) => [key, { keyAt: at, node: nodeOf(item, traits) }]), at);
}

/** The node under `key`, unless it is missing or left empty. */
export function child(mapping: Mapping, key: string): Node | undefined {
  const node = mapping.entries.get(key)?.node;
  return node && !isNull(node) ? node : undefined;
}

export function isNull(node: Node): boolean {
  return node.is === "scalar" && node.value === null;
}

/** The items of a list. A single item may be written without brackets. */
export function itemsOf(node: Node | undefined): Node[] {
  return node === undefined ? [] : node.is === "list" ? node.items : [node];
}

export function spellingOf(scalar: Scalar): string {
  return scalar.spelling ?? String(scalar.value);
}

/** Mappings merge key by key; anything else is replaced. */
export function merged(base: Mapping, over: Mapping): Mapping {
  const entries = new Map(base.entries);
  for (const [key, { keyAt, node }] of over.entries) {
    const old = entries.get(key)?.node;
    entries.set(key, { keyAt, node: old?.is === "mapping" && node.is === "mapping" ? merged(old, node) : node });
  }
  return mappingOf(entries, over.at ?? base.at);
}

/** Describes a node for a message. */
export function describe(node: Node): string {
  if (node.is !== "scalar") return `a ${node.is}`;
  if (node.filledFrom !== undefined) return `the value of ${node.filledFrom}`;
  if (node.value === null) return "nothing";
  return typeof node.value === "string" ? show(node.value) : spellingOf(node);
}

/** The location of one character of a scalar's text, allowing for quotes, escapes and folded lines. */
export function locationWithin(scalar: Scalar, index: number): SourceLocation {
  if (!scalar.at || scalar.filledFrom !== undefined) return scalar.at;
  const { source, offset } = scalar.at;
  const text = spellingOf(scalar);
  const opening = scalar.isArgument || scalar.isPlain ? "" : source.text[offset];
  const unit = new RegExp(opening === '"' ? QUOTED_UNIT : opening === "'" ? /''|\S/ : /\S/, "g");
  unit.lastIndex = /["']/.test(opening)
    ? offset + 1
    : /[|>]/.test(opening)
    ? source.text.indexOf("\n", offset)
    : offset;
  // Only white space differs between the two, so the n-th visible character is the same in both.
  const next = () => {
    let match;
    do match = unit.exec(source.text); while (match && /^\\[nrt\s]$/.test(match[0]));
    return match;
  };
  for (let left = text.slice(0, index).replace(/\s/g, "").length; left > 0; left--) next();
  const end = unit.lastIndex;
  return { source, offset: text.slice(index).trim() === "" ? end : next()?.index ?? offset };
}

const QUOTED_UNIT = /\\(?:x..|u....|[^])|\S/;

/** The value as it is written, with no `${…}` filled in. */
export function valueOf(node: Node): Value {
  if (node.is === "scalar") return node.value;
  if (node.is === "list") return node.items.map(valueOf);
  return new Map(Array.from(node.entries, ([key, { node }]) => [key, valueOf(node)]));
}
