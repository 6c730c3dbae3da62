import { needleOf } from "../data/column.ts";
import { equals } from "../data/compare.ts";
import type { Scope } from "../contracts/context.ts";
import { asNumeric } from "../data/meaning.ts";
import { doubleOf } from "../data/number.ts";
import type { Value } from "../data/value.ts";
import { ARITHMETIC, negate, plus, safe } from "./arithmetic.ts";
import { ArrowCode } from "./arrows.ts";
import { type Code, combine, combineAll, Symbols } from "./code.ts";
import { isTruthy, withMarkOf } from "./convert.ts";
import { FUNCTIONS } from "./functions/mod.ts";
import { MATCHES } from "./functions/patterns.ts";
import { onPaper, roundDouble } from "./functions/rounding.ts";
import { contains, each, get, order } from "./operators.ts";
import { type Arithmetic, fieldPath, literalValue, type Node, type Ordering, type Path } from "./syntax.ts";
import { TextCode } from "./text/code.ts";

/** Beyond this many texts, one look-up in a set beats comparing bytes with each. */
export const MAX_NEEDLES = 8;

/** Turns nodes into JavaScript. */
export class Generator extends Symbols {
  readonly #texts = new TextCode(this);
  readonly #arrows = new ArrowCode(this);

  constructor(readonly scope: Scope) {
    super();
  }

  code(node: Node): Code {
    const path = fieldPath(node);
    if (path) return this.#field(path);
    const [first, second] = node.operands;
    if (node.is === "call" && second?.is === "arrow") {
      return this.#arrows.call(FUNCTIONS.get(node.name)!, this.code(first), () => this.code(second.operands[0]));
    }
    const member = node.is === "get" && this.#member(first, literalValue(second));
    if (member) return member;
    const operands = node.operands.map((operand) => this.code(operand));
    const [a, b, c] = operands;
    switch (node.is) {
      case "literal":
        return this.#constant(node.value);
      case "env":
        return { ...this.#constant(this.scope.env.get(node.name) || (node.fallback ?? "")), isMeantAsText: false };
      case "record":
        return this.#field([]);
      case "item":
        return combine([], () => "item");
      case "parameter":
        return this.#arrows.parameters[node.depth];
      case "arrow":
        throw new Error("an arrow stands outside a function of arrays");
      case "state":
        return combine([], () => `new Map(${this.capture(this.scope.state)}.values)`);
      case "get":
        if (first.is !== "state" || typeof b.constant !== "string") {
          return this.#arrows.part(a, b.constant) ?? this.apply(get, operands);
        }
        return combine([b], (name) => `(${this.capture(this.scope.state)}.get(${name}) ?? null)`);
      case "each": {
        const flattens = node.operands[1].is === "each";
        return combine(operands, (whole, rest) => this.call(each, whole, `(item) => ${rest}`, `${flattens}`));
      }
      case "array":
        return combineAll(operands, (items) => `[${items.join()}]`);
      case "object": {
        const names = node.names.map((name) => this.capture(name));
        return combineAll(operands, (items) => `new Map([${items.map((item, i) => `[${names[i]}, ${item}]`).join()}])`);
      }
      case "text":
        return { ...this.#texts.joined(operands), isMeantAsText: true };
      case "call": {
        const code = this.#function(node.name, operands), cutFrom = a?.column ?? a?.cutFrom;
        if (!cutFrom || !FUNCTIONS.get(node.name)!.cuts) return code;
        return { ...code, ...combine([code], (text) => this.call(withMarkOf, text, cutFrom, "row")), cutFrom };
      }
      case "if": {
        const test = this.#condition(a);
        const choice = combine([test, b, c], (test, yes, no) => `(${test} ? ${yes} : ${no})`);
        return { ...choice, isMeantAsText: b.isMeantAsText && c.isMeantAsText };
      }
      case "??":
        return combine(operands, (x, y) => `(${x} ?? ${y})`);
      case "not":
        return boolean(combine([this.#condition(a)], (x) => `(!${x})`));
      case "and":
      case "or": {
        const operator = node.is === "and" ? "&&" : "||";
        return boolean(combine([this.#condition(a), this.#condition(b)], (x, y) => `(${x} ${operator} ${y})`));
      }
      case "==":
        return boolean(this.#equality(a, b));
      case "in":
        return boolean(this.#membership(a, b));
      case "matches":
        return boolean(combine([this.#texts.call(MATCHES, operands)], (isFound) => `(${isFound} ?? false)`));
      case "<":
      case "<=":
      case ">":
      case ">=":
        return boolean(this.#ordering(node.is, a, b));
      case "negate":
        return {
          ...this.#computed(this.apply(negate, operands), `(-${this.#safeDouble(a)})`),
          onPaper: this.call(negate, paperOf(a)),
        };
      default:
        return this.#arithmetic(node.is, a, b);
    }
  }

  /** JavaScript that tells whether the value passes as a condition. */
  test(code: Code): string {
    return this.#condition(code).value;
  }

  #condition(code: Code): Code {
    return code.isBoolean ? code : this.apply(isTruthy, [code]);
  }

  #field(path: Path): Code {
    const column = this.column(path), read = `${column}.value(row)`;
    // An arrow runs once for each item, and reading a field may mean parsing it.
    const value = this.#arrows.parameters.length > 0 ? `(${this.temporary()} ??= ${read})` : read;
    return { general: value, value, double: `${column}number`, column };
  }

  /** A member of what a call gives, where the function can make that alone. */
  #member(whole: Node, name: Value | undefined): Code | undefined {
    const builtIn = whole.is === "call" ? FUNCTIONS.get(whole.name) : undefined;
    const member = typeof name === "string" ? builtIn?.member?.(name) : undefined;
    return member && this.#texts.call({ ...builtIn!, ...member }, whole.operands.map((operand) => this.code(operand)));
  }

  #constant(constant: Value): Code {
    const double = doubleOf(constant);
    const code = combine([], () => typeof constant === "number" ? `(${constant})` : this.capture(constant));
    const isMeantAsText = typeof constant === "string";
    return { ...code, constant, double: double === double ? `(${double})` : undefined, isMeantAsText };
  }

  #double(code: Code): string {
    return code.double ?? this.call(doubleOf, code.value);
  }

  #safeDouble(code: Code): string {
    return this.call(safe, this.#double(code));
  }

  #computed({ general }: Code, double: string): Code {
    const result = this.temporary();
    return {
      general,
      double,
      value: `((${result} = ${double}) === ${result} ? ${result} : ${general})`,
      isComputed: true,
    };
  }

  #arithmetic(operator: Arithmetic, a: Code, b: Code): Code {
    const isMeantAsText = operator === "+" && Boolean(a.isMeantAsText || b.isMeantAsText);
    const code = operator === "+"
      ? combine([a, b], (x, y) => this.call(plus, x, y, `${isMeantAsText}`))
      : this.apply(ARITHMETIC[operator], [a, b]);
    if (isMeantAsText) return { ...code, isMeantAsText };
    const double = this.call(safe, `${this.#safeDouble(a)} ${operator} ${this.#safeDouble(b)}`);
    const operate = this.capture(operator === "+" ? plus : ARITHMETIC[operator]);
    return { ...this.#computed(code, double), onPaper: this.call(onPaper, operate, paperOf(a), paperOf(b)) };
  }

  /** Compares doubles where both operands are doubles, and else does what `otherwise` does. */
  #compared(operator: Ordering | "===", a: Code, b: Code, otherwise: Code): Code {
    if (!a.double || !b.double) return otherwise;
    const x = this.temporary(), y = this.temporary(), { general } = otherwise;
    const areDoubles = `(${x} = ${a.double}) === ${x} && (${y} = ${b.double}) === ${y}`;
    return { general, value: `(${areDoubles} ? ${x} ${operator} ${y} : ${general})` };
  }

  #ordering(operator: Ordering, a: Code, b: Code): Code {
    return this.#compared(operator, a, b, combine([a, b], (x, y) => `(${this.call(order, x, y)} ${operator} 0)`));
  }

  #equality(a: Code, b: Code): Code {
    if (a.constant !== undefined && b.constant === undefined) return this.#equality(b, a);
    const code = this.apply(equals, [a, b]), { constant } = b;
    if (constant === null && a.column) return { ...code, value: `${a.column}.isNull(row)` };
    if (isWord(constant) && a.column) return { ...code, value: this.#isText(a.column, constant) };
    if (isWord(constant) && a.stacked) return { ...code, value: this.#texts.equals(a.stacked, constant) };
    if (typeof constant === "boolean") return combine([a, b], (x, y) => `(${x} === ${y})`);
    return this.#compared("===", a, b, code);
  }

  #isText(column: string, text: string): string {
    return `${column}.isText(row, ${this.capture(needleOf(text))})`;
  }

  #membership(item: Code, whole: Code): Code {
    const code = combine([item, whole], (x, y) => this.call(contains, y, x));
    const list = whole.constant, { column } = item;
    if (!Array.isArray(list) || list.length === 0) return code;
    if (list.every(isWord) && column && list.length <= MAX_NEEDLES) {
      return { ...code, value: `(${list.map((text) => this.#isText(column, text)).join(" || ")})` };
    }
    const x = this.temporary(), members = this.capture(new Set(list));
    if (list.every((member) => typeof member === "string")) {
      const isListed = `typeof (${x} = ${item.value}) === "string" ? ${members}.has(${x})`;
      return { ...code, value: `(${isListed} : ${this.call(contains, whole.value, x)})` };
    }
    if (!list.every((member) => typeof member === "number")) return code;
    return { ...code, value: `((${x} = ${this.#double(item)}) === ${x} ? ${members}.has(${x}) : ${code.general})` };
  }

  /** The first argument of a function that rounds. With `isEarly`, doubles round it to the second wherever they can. */
  #toRound([x, digits]: Code[], isEarly: boolean): Code {
    const code = { ...x, general: paperOf(x) };
    if (!isEarly) return code;
    if (!digits) return { ...code, value: x.onPaper ?? x.value };
    return this.#computed(code, this.call(roundDouble, this.#double(x), this.#double(digits)));
  }

  #function(name: string, operands: Code[]): Code {
    const builtIn = FUNCTIONS.get(name)!, { call, double, needs, takesNull, isMeantAsText, ofStacked } = builtIn;
    const items = name === "len" && operands[0].items;
    if (items) return combine([items.indexes], (indexes) => `(${indexes}?.length ?? null)`);
    if (builtIn.rounds) operands = operands.with(0, this.#toRound(operands, !double));
    if (builtIn.stacked || builtIn.givesStacked) return { ...this.#texts.call(builtIn, operands), isMeantAsText };
    const leading = needs ? [needs === "scope" ? this.capture(this.scope) : "batch.lineage(row)"] : [];
    const code = combineAll(operands, (values) => {
      if (takesNull || values.length === 0) return this.call(call, ...leading, ...values);
      const held = values.map(() => this.temporary());
      const hasNull = values.map((value, index) => `(${held[index]} = ${value}) === null`).join(" || ");
      return `(${hasNull} ? null : ${this.call(call, ...leading, ...held)})`;
    });
    if (ofStacked) return { ...code, value: this.#texts.shortcut(ofStacked, operands, code) };
    if (!double) return { ...code, isMeantAsText };
    return this.#computed(code, this.call(double, ...operands.map((operand) => this.#double(operand))));
  }
}

function paperOf(code: Code): string {
  return code.onPaper ?? code.general;
}

function boolean(code: Code): Code {
  return { ...code, isBoolean: true };
}

/** Text that no number equals. */
export function isWord(value: Value | undefined): value is string {
  return typeof value === "string" && asNumeric(value) === undefined;
}
