import { type Needle, needleOf } from "../../data/column.ts";
import { type Code, combine, combineAll, type Symbols } from "../code.ts";
import type { Declaration } from "../functions/built_in.ts";
import {
  checkGrowth,
  drop,
  NONE,
  pop,
  pushAny,
  pushCell,
  pushNeedle,
  pushUnlessNull,
  pushValue,
  stack,
} from "./stack.ts";
import { standsAt } from "./utf8.ts";

/** Generates the JavaScript that works on the text stack. Code that gives a value leaves the stack as it found it. */
export class TextCode {
  constructor(readonly symbols: Symbols) {}

  /** A template. */
  joined(parts: Code[]): Code {
    const { symbols } = this, start = symbols.temporary();
    return this.#popped(combineAll(parts.map((part) => this.#pushed(part, pushAny)), (pushes) => {
      const steps = pushes.map((push) => `${push}, ${symbols.call(checkGrowth, start)}, `);
      return `(${start} = ${symbols.capture(stack)}.at, ${steps.join("")}${start})`;
    }));
  }

  call(
    { call, stacked = [], givesStacked, takesNull, takesAny }: Omit<Declaration, "signature" | "summary">,
    operands: Code[],
  ): Code {
    const { symbols } = this, base = symbols.temporary(), held = operands.map(() => symbols.temporary());
    const given = operands.map((operand, index) =>
      stacked.includes(index) ? this.#pushed(operand, takesAny ? pushUnlessNull : pushValue) : operand
    );
    const code = combineAll(given, (values) => {
      if (takesNull) return symbols.call(call, ...values);
      const hasNull = values.map((value, i) => `(${held[i]} = ${value}) === ${stacked.includes(i) ? NONE : null}`);
      const start = `${base} = ${symbols.capture(stack)}.at`, result = symbols.call(call, ...held);
      return givesStacked
        ? `(${start}, ${hasNull.join(" || ")} ? ${symbols.call(drop, base)} : ${result})`
        : `(${start}, ${this.#dropping(base, `${hasNull.join(" || ")} ? null : ${result}`)})`;
    });
    return givesStacked ? this.#popped(code) : code;
  }

  /** Gives the value of `code` by `ofStacked`, where its first operand proves to be text and the others are constant. */
  shortcut(ofStacked: unknown, [first, ...others]: Code[], code: Code): string {
    const { symbols } = this, { column, stacked } = first;
    if (!(column || stacked) || !others.every(({ constant }) => typeof constant === "string")) return code.value;
    const start = symbols.temporary(), push = stacked?.value ?? symbols.call(pushCell, column!, "row");
    const result = symbols.call(ofStacked, start, ...others.map((other) => this.#pushed(other, pushValue).value));
    return `((${start} = ${push}) === ${NONE} ? ${stacked ? null : code.general} : ${this.#dropping(start, result)})`;
  }

  equals(stacked: Code, text: string): string {
    return this.symbols.call(popIs, stacked.value, this.symbols.capture(needleOf(text)));
  }

  /** Puts a value on the stack: by `push`, unless its bytes are at hand. */
  #pushed(code: Code, push: typeof pushAny): Code {
    const { symbols } = this, { column, constant, stacked } = code;
    if (stacked) return stacked;
    if (typeof constant === "string") {
      return combine([], () => symbols.call(pushNeedle, symbols.capture(needleOf(constant))));
    }
    const pushed = symbols.apply(push, [code]);
    if (!column) return pushed;
    const start = symbols.temporary(), cell = symbols.call(pushCell, column, "row");
    return { ...pushed, value: `((${start} = ${cell}) === ${NONE} ? ${pushed.general} : ${start})` };
  }

  #popped(stacked: Code): Code {
    return { ...this.symbols.apply(pop, [stacked]), stacked };
  }

  #dropping(start: string, value: string): string {
    const result = this.symbols.temporary();
    return `(${result} = ${value}, ${this.symbols.call(drop, start)}, ${result})`;
  }
}

function popIs(start: number, needle: Needle): boolean {
  if (start === NONE) return false;
  const isSame = stack.at - start === needle.length && standsAt(start, pushNeedle(needle));
  drop(start);
  return isSame;
}
