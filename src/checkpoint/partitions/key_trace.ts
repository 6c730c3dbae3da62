import type { KeyTrace } from "../../contracts/step_type.ts";
import { parseFieldName } from "../../expr/field_name.ts";
import { parse } from "../../expr/parse.ts";
import { ExpressionError, fieldPath, literalValue, type Node } from "../../expr/syntax.ts";

const META_KEY = 'meta("key")';

/** What is known to hold a message's key at one place in a flow. */
export class KnownKey implements KeyTrace {
  /** `fields` has the name of each as it was written, by its `pathOf`. */
  constructor(private isInMeta: boolean, private fields: Map<string, string> = new Map()) {}

  static atTrigger(keyField: string | undefined): KnownKey {
    const key = new KnownKey(true);
    if (keyField !== undefined) key.fields.set(pathOf(keyField), keyField);
    return key;
  }

  /** What holds on every one of these ways. */
  static common([first, ...others]: readonly KnownKey[]): KnownKey {
    const fields = first.fields.entries().filter(([path]) => others.every(({ fields }) => fields.has(path)));
    return new KnownKey(first.isInMeta && others.every(({ isInMeta }) => isInMeta), new Map(fields));
  }

  /** The ways to write it in a flow. */
  get spellings(): string[] {
    return [...this.fields.values(), ...this.isInMeta ? [META_KEY] : []];
  }

  /** `source` is the name of a field, or an expression. */
  isHeldBy(source: string): boolean {
    if (this.fields.has(pathOf(source))) return true;
    try {
      return this.#isResultOf(parse(source, { vars: new Map(), hasState: false }));
    } catch (error) {
      if (error instanceof ExpressionError) return false;
      throw error;
    }
  }

  set(fields: Iterable<readonly [field: string, source?: string]>): void {
    const all = [...fields], copies = this.#copiesAmong(all);
    for (const [field] of all) {
      const changed = pathOf(field);
      for (const path of this.fields.keys()) if (path.startsWith(changed)) this.fields.delete(path);
    }
    for (const [path, field] of copies) this.fields.set(path, field);
  }

  replace(fields: Iterable<readonly [field: string, source?: string]>): void {
    [this.fields, this.isInMeta] = [this.#copiesAmong([...fields]), false];
  }

  /** For records that keep their metadata, but none of their fields. */
  withoutFields(): KnownKey {
    return new KnownKey(this.isInMeta);
  }

  #copiesAmong(fields: (readonly [field: string, source?: string])[]): Map<string, string> {
    const copies = fields.filter(([, source]) => source !== undefined && this.isHeldBy(source));
    return new Map(copies.map(([field]) => [pathOf(field), field]));
  }

  #isResultOf(node: Node): boolean {
    const path = fieldPath(node), [first] = node.operands;
    if (path) return this.fields.has(joined(path));
    if (node.is !== "call" || node.operands.length !== 1) return false;
    // A number goes to the partition of its text.
    if (node.name === "int" || node.name === "str") return this.#isResultOf(first);
    return this.isInMeta && node.name === "meta" && literalValue(first) === "key";
  }
}

function pathOf(field: string): string {
  const { root, keys } = parseFieldName(field);
  return joined(root === undefined ? [] : [root, ...keys]);
}

/** The result for a path begins with those for the paths that lead to it. */
function joined(path: readonly unknown[]): string {
  return path.map((part) => `${JSON.stringify(part)}/`).join("");
}
