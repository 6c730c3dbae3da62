import { MAX_DEPTH } from "../util/limits.ts";
import { spelledNumber } from "../data/number.ts";
import { didYouMean } from "../util/suggest.ts";
import type { Fields, Value } from "../data/value.ts";
import { hintFor } from "./functions/hints.ts";
import { endOfPlaceholder, nestedTooDeep } from "./placeholders.ts";
import { NAME, Scanner } from "./scanner.ts";
import { type BinaryOperator, ExpressionError, fieldPath, literal, literalValue, type Node } from "./syntax.ts";

/** What the names in an expression can mean, besides fields. */
export interface Names {
  vars: Fields;
  /** The step declares `state:`. */
  hasState: boolean;
  /** The expression is the inside of a `${…}`, where a var wins over a field of its name. */
  isInTemplate?: boolean;
  /** The expression is for a target with `[*]`, so its own `[*]` may stand for one item. Its step checks that. */
  isPerItem?: boolean;
  /** The functions that the step adds, and checks itself. */
  ownFunctions?: readonly string[];
}

const NUMBER = /(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?/y;
const BARE_DATE = /\d{4}([-/])\d\d\1\d\d\b/y;
/** The head of an arrow with several names, or of a function in Python, JavaScript or Miller. */
const FOREIGN_HEAD = /\([\w\s,]*\)\s*[=-]>|lambda\s+\w+\s*:|func(?:tion)?\s*\([\w\s,]*\)\s*\{/y;
/** As in SQL's `count(*)`. */
const STAR = /\(\s*\*\s*\)/y;
const ENV = /^env:([^:\s]+)(?::-(.*))?$/s;
const WORDS = new Map<string, Value>([["true", true], ["false", false], ["null", null]]);
const OPERATOR_WORDS = ["and", "or", "in"];
/** Any other backslash stays, so that `"\d+"` is the pattern it looks like. */
const ESCAPES = new Map([["n", "\n"], ["r", "\r"], ["t", "\t"], ["\\", "\\"], ['"', '"'], ["'", "'"]]);

export function parse(source: string, names: Names): Node {
  const root = new Parser(source, 0, names, 0, []).whole();
  let level = [root];
  for (let depth = 0; level.length > 0; depth++, level = level.flatMap((node) => node.operands)) {
    if (depth > MAX_DEPTH) throw nestedTooDeep(0);
  }
  return root;
}

/** One method for each level of precedence, loosest first. */
class Parser extends Scanner {
  /** `parameters` has the names of the arrows that are open, outermost first. */
  constructor(
    source: string,
    start: number,
    readonly names: Names,
    private depth: number,
    readonly parameters: string[],
  ) {
    super(source, start);
  }

  whole(): Node {
    const node = this.#expression();
    if (this.isAtEnd) return node;
    const endsInName = /\p{ID_Continue}/u.test(this.source.slice(0, this.at).trimEnd().at(-1)!);
    const hint = 'Put text in "quotes", and write a name with spaces or signs as $["unit price"]';
    throw this.unexpected("an operator", endsInName ? hint : undefined);
  }

  #nested(read: () => Node): Node {
    if (++this.depth > MAX_DEPTH) throw nestedTooDeep(this.at);
    const node = read();
    this.depth--;
    return node;
  }

  #expression(): Node {
    return this.#nested(() => {
      const condition = this.#chain(() => this.take("??"), () => this.#or());
      if (!this.take("?")) return condition;
      const whenTrue = this.#expression();
      this.expect(":");
      return { is: "if", at: condition.at, operands: [condition, whenTrue, this.#expression()] };
    });
  }

  #chain(operator: () => BinaryOperator | undefined, operand: () => Node): Node {
    let node = operand();
    for (let is = operator(); is; is = operator()) node = { is, at: node.at, operands: [node, operand()] };
    return node;
  }

  #or(): Node {
    const and = () => this.#chain(() => this.take("and", "&&") && "and", () => this.#not());
    return this.#chain(() => this.take("or", "||") && "or", and);
  }

  #not(): Node {
    const { at } = this;
    if (!this.take("not", "!")) return this.#comparison();
    return { is: "not", at, operands: [this.#nested(() => this.#not())] };
  }

  #comparison(): Node {
    const left = this.#sum(), { at } = left;
    const operator = this.take("==", "!=", "<", "<=", ">", ">=", "in", "matches", "not");
    if (!operator) return left;
    const is = operator === "not" ? this.take("in", "matches") : operator === "!=" ? "==" : operator;
    if (!is) throw this.unexpected('"in" or "matches"');
    const node: Node = { is, at, operands: [left, this.#sum()] };
    if (["==", "!=", "<", "<=", ">", ">="].includes(this.token())) {
      throw new ExpressionError('comparisons do not chain. Write "low < x and x < high"', this.at);
    }
    return operator === is ? node : { is: "not", at, operands: [node] };
  }

  #sum(): Node {
    const product = () => this.#chain(() => this.take("*", "/", "%"), () => this.#unary());
    return this.#chain(() => this.take("+", "-"), product);
  }

  #unary(): Node {
    const { at } = this;
    const sign = this.take("-", "!");
    if (!sign) return this.#accesses(this.#primary());
    const digits = sign === "-" && this.match(NUMBER);
    if (digits) return literal(spelledNumber(sign + digits)!, at);
    return { is: sign === "-" ? "negate" : "not", at, operands: [this.#nested(() => this.#unary())] };
  }

  #accesses(node: Node): Node {
    for (let opener = this.take(".", "["); opener; opener = this.take(".", "[")) {
      const { at } = node;
      if (opener === "[" && this.take("*")) {
        this.expect("]");
        const rest = this.#nested(() => this.#accesses({ is: "item", at, operands: [] }));
        return { is: "each", at, operands: [node, rest] };
      }
      node = { is: "get", at, operands: [node, opener === "." ? this.#memberName() : this.#expression()] };
      if (opener === "[") this.expect("]");
    }
    return node;
  }

  #memberName(): Node {
    const { at } = this, name = this.match(NAME);
    if (!name) throw this.unexpected("a name", 'Write an item as items[0], and an unusual name as user["first name"]');
    if (this.token() !== "(") return literal(name, at);
    throw new ExpressionError(`values have no methods.${hintFor(name) || " Call a function, as in upper(name)"}`, at);
  }

  #primary(): Node {
    const { at, source } = this;
    if (source[at] === '"' || source[at] === "'") return this.#text();
    if (source.startsWith("${", at)) return this.#variable();
    const date = this.peek(BARE_DATE);
    if (date) throw new ExpressionError(`a date needs quotes, or it is arithmetic. Write "${date}"`, at);
    const digits = this.match(NUMBER);
    if (digits) return literal(spelledNumber(digits)!, at);
    switch (this.take("$", "(", "[", "{")) {
      case "$":
        if (this.at > at + 1 || !this.peek(NAME)) return { is: "record", at, operands: [] };
        throw new ExpressionError(`write ${this.token()} for the field, or \${${this.token()}} for a var`, at);
      case "(": {
        const node = this.#expression();
        if (this.token() === ",") throw this.unexpected('")"');
        this.expect(")");
        return node;
      }
      case "[":
        return this.#array(at);
      case "{":
        return this.#object(at);
      default:
        return this.#named();
    }
  }

  #named(): Node {
    const { at, names } = this;
    const name = OPERATOR_WORDS.includes(this.token()) ? undefined : this.match(NAME);
    if (!name) {
      throw this.unexpected("a value", this.token() === "." ? "Write a field with no dot before it" : undefined);
    }
    if (WORDS.has(name)) return literal(WORDS.get(name)!, at);
    if (WORDS.has(name.toLowerCase()) || name === "NOT") {
      throw new ExpressionError(`write ${name.toLowerCase()} in lower case, or $.${name} for a field of that name`, at);
    }
    if (name === "count" && this.match(STAR)) return { is: "call", name, at, operands: [] };
    if (this.take("(")) return { is: "call", name, at, operands: this.#list(")", () => this.#argument()) };
    const depth = this.parameters.lastIndexOf(name);
    if (depth >= 0) return { is: "parameter", depth, at, operands: [] };
    if (names.hasState && name === "state") return { is: "state", at, operands: [] };
    if (names.isInTemplate && names.vars.has(name)) return literal(names.vars.get(name)!, at);
    return { is: "get", at, operands: [{ is: "record", at, operands: [] }, literal(name, at)] };
  }

  #argument(): Node {
    const { at, parameters } = this, isInBrackets = this.take("("), name = this.match(NAME);
    if (!name || (isInBrackets && !this.take(")")) || !this.take("=>")) {
      this.moveTo(at);
      if (this.peek(FOREIGN_HEAD)) throw new ExpressionError("write an arrow with one name, as in i => i.qty", at);
      return this.#expression();
    }
    if (WORDS.has(name.toLowerCase()) || [...OPERATOR_WORDS, "not"].includes(name)) {
      throw new ExpressionError(`${name} is a word of the language. Give the item another name`, at);
    }
    const depth = parameters.push(name) - 1, body = this.#expression();
    parameters.pop();
    return { is: "arrow", depth, at, operands: [body] };
  }

  #list<T>(closer: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.take(closer)) {
      items.push(item());
      if (!this.take(",") && this.token() !== closer) throw this.unexpected(`"," or "${closer}"`);
    }
    return items;
  }

  #array(at: number): Node {
    const operands = this.#list("]", () => this.#expression());
    const values = operands.map(literalValue);
    return values.every((value) => value !== undefined) ? literal(values, at) : { is: "array", at, operands };
  }

  #object(at: number): Node {
    const names: string[] = [];
    const operands = this.#list("}", () => {
      const name = /["']/.test(this.token()) ? literalValue(this.#text()) : this.match(NAME) ?? this.match(NUMBER);
      if (typeof name !== "string") throw this.unexpected("a fixed name");
      names.push(name);
      this.expect(":");
      return this.#expression();
    });
    const values = operands.map(literalValue);
    if (!values.every((value) => value !== undefined)) return { is: "object", names, at, operands };
    return literal(new Map(names.map((name, index) => [name, values[index]])), at);
  }

  #text(): Node {
    const { source, at: start } = this;
    const operands: Node[] = [];
    let text = "", at = start + 1;
    while (source[at] !== source[start]) {
      if (at >= source.length) throw new ExpressionError(`this text is never closed. Add ${source[start]}`, start);
      if (source.startsWith("${", at)) {
        const end = endOfPlaceholder(source, at);
        const group = /^\d$/.exec(source.slice(at + 2, end))?.[0];
        if (group) {
          throw new ExpressionError(`\${${group}} is just ${group}. For a group of a pattern, write $${group}`, at);
        }
        operands.push(literal(text, start), this.#placeholder(at + 2, end, this.parameters));
        [text, at] = ["", end + 1];
      } else {
        const [meaning, length] = characterAt(source, at);
        text += meaning;
        at += length;
      }
    }
    this.moveTo(at + 1);
    if (operands.length === 0) return literal(text, start);
    operands.push(literal(text, start));
    return { is: "text", at: start, operands: operands.filter((part) => literalValue(part) !== "") };
  }

  /** A `${…}` outside quotes, which reads a var or the environment and never the record. */
  #variable(): Node {
    const { at, names } = this, end = endOfPlaceholder(this.source, at);
    // The arrows around it keep their depths, but their names are hidden.
    const node = this.#placeholder(at + 2, end, this.parameters.map(() => ""));
    this.moveTo(end + 1);
    const [name] = fieldPath(node) ?? [];
    if (name === undefined) return node;
    const hint = didYouMean(name, names.vars.keys()) || ` Declare it under "vars", or write ${name} for the field`;
    throw new ExpressionError(`there is no var ${JSON.stringify(name)}.${hint}`, at + 2);
  }

  #placeholder(at: number, end: number, parameters: string[]): Node {
    const inside = this.source.slice(at, end), name = inside.trim(), { vars } = this.names;
    const env = ENV.exec(inside);
    if (env) return { is: "env", name: env[1], fallback: env[2], at, operands: [] };
    if (vars.has(name) && !parameters.includes(name)) return literal(vars.get(name)!, at);
    const names = { ...this.names, isInTemplate: true };
    return new Parser(this.source.slice(0, end), at, names, this.depth, parameters).whole();
  }
}

/** What the character or escape at `at` in quoted text stands for, and how long it is. */
function characterAt(source: string, at: number): [string, number] {
  if (source.startsWith("$${", at)) return ["${", 3];
  if (source[at] !== "\\") return [source[at], 1];
  const escaped = ESCAPES.get(source[at + 1]);
  if (escaped) return [escaped, 2];
  const unit = /^u([\da-f]{4})/i.exec(source.slice(at + 1, at + 6));
  return unit ? [String.fromCharCode(parseInt(unit[1], 16)), 6] : [source.slice(at, at + 2), 2];
}
