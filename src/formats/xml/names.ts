import type { Field } from "../fields/field.ts";

/** The namespaces that prefixes stand for. Equal declarations in one scope give the same object. */
export class Scope {
  #inner?: Map<string, Scope>;

  /** The default namespace has the prefix "". */
  constructor(readonly outer?: Scope, readonly prefix = "", readonly uri = "") {}

  with(prefix: string, uri: string): Scope {
    return (this.#inner ??= new Map<string, Scope>())
      .getOrInsertComputed(`${prefix} ${uri}`, () => new Scope(this, prefix, uri));
  }

  /** A prefix that is not declared stands for itself. */
  uriOf(prefix: string): string {
    let scope = this as Scope | undefined;
    while (scope && scope.prefix !== prefix) scope = scope.outer;
    return scope?.uri ?? prefix;
  }

  /** Those that were made since `outer`, in their order. */
  declarationsSince(outer: Scope): [prefix: string, uri: string][] {
    const declarations: [string, string][] = [];
    for (let scope = this as Scope; scope !== outer; scope = scope.outer!) declarations.push([scope.prefix, scope.uri]);
    return declarations.reverse();
  }
}

const utf8 = new TextEncoder();

/** The name of an element or an attribute. A chunk has one object for each. */
export class Name {
  readonly prefix: string;
  readonly local: string;
  /** For `xmlns` and `xmlns:p`, the prefix that they declare. */
  readonly declares?: string;
  readonly bytes: Uint8Array;
  /** The field that it last stood for, and where. */
  last?: { parent: Field; scope: Scope; isAttribute: boolean; field: Field };

  constructor(readonly raw: string) {
    this.bytes = utf8.encode(raw);
    const colon = raw.indexOf(":");
    this.prefix = raw.slice(0, Math.max(colon, 0));
    this.local = raw.slice(colon + 1);
    this.declares = raw === "xmlns" ? "" : this.prefix === "xmlns" ? this.local : undefined;
  }

  /** Whether it is an attribute of XML Schema's, such as `xsi:nil`. */
  isSchemaHint(scope: Scope): boolean {
    return this.prefix !== "" && /^xsi$|\/XMLSchema-instance$/.test(scope.uriOf(this.prefix));
  }
}

/** Whether one name says that it holds a list of the other, as `orders`, `OrderList` and `ArrayOfOrder` do. */
export function isListOf(parent: string, child: string): boolean {
  const list = parent.toLowerCase(), item = child.toLowerCase();
  return [`${item}s`, `${item}es`, item.replace(/y$|$/, "ies"), `${item}list`, `${item}_list`, `arrayof${item}`]
    .includes(list);
}

/** Whether the open elements end in those of a path such as `channel/item`, or with a slash first are just those. */
export function matches(path: string[], open: Name[]): boolean {
  for (let step = path.length - 1, at = open.length - 1; step >= 0; step--, at--) {
    if (path[step] === "") return at < 0;
    if (at < 0 || (path[step] !== "*" && path[step] !== open[at].local && path[step] !== open[at].raw)) return false;
  }
  return true;
}
