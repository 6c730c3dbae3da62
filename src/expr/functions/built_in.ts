import type { Cells } from "../../data/cells.ts";
import type { Value } from "../../data/value.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import type { TextColumn } from "../text/column.ts";

/** One function of the language. The checker, the compiler and the manual all follow this declaration. */
export interface Declaration {
  /** Such as `round(x, digits?)`. A parameter with `?` is optional, one with `…` repeats, and one with `=>` is an arrow. */
  signature: string;
  /** One sentence. */
  summary: string;
  /** It is called with `null` too. Other functions give `null` as soon as an argument is. */
  takesNull?: boolean;
  /** What `call` gets before its arguments: the `Scope`, or the record's `Provenance`. */
  needs?: "scope" | "provenance";
  /** Whoever calls it wants text, so `+` joins its result even where that spells a number. */
  isMeantAsText?: boolean;
  /** By position: throws the `RecordError` that this text as an argument would cause. It also gets all literal arguments. */
  checks?: Record<number, (text: string, literals: (Value | undefined)[]) => unknown>;
  /** Its result jumps, so where `double` can't tell, the arithmetic of its first argument is done in decimals. */
  rounds?: boolean;
  /** It gives what is left of its first argument, which may be the number of an amount. */
  cuts?: boolean;
  /** The same function on doubles. It gives NaN when given NaN, and wherever `call` must decide. */
  double?(...numbers: number[]): number;
  /** The positions of the arguments that `call` gets as texts on the stack. Such a function takes no `null`. */
  stacked?: number[];
  /** Arrays and objects are stacked too, as JSON. */
  takesAny?: boolean;
  /** `call` leaves its result on the stack, in place of those arguments, and gives its start. */
  givesStacked?: boolean;
  /** For a function that takes more than text: the same where the arguments are texts, on the stack. */
  ofStacked?(...starts: number[]): Value;
  /** The same on the stored cells of some rows, for a function of one text. It gives the rows that it leaves to `call`. */
  ofCells?(cells: Cells, rows: Int32Array, results: TextColumn, scratch: KernelArena): Int32Array;
  /** For a function that gives an object: a call that gives just this member of it, if there is a quicker one. */
  member?(name: string): Pick<Declaration, "call" | "givesStacked"> | undefined;
  /** For a function with an arrow: it gives one or some of the items. Such a function only passes items on. */
  picks?: "item" | "items";
  call(...values: never[]): Value;
}

export interface BuiltIn extends Declaration {
  name: string;
  fewest: number;
  most: number;
  /** The position of the argument that is an arrow, or -1. `call` gets it as a function. */
  arrowAt: number;
}

const MAX_ARGUMENTS = 256;

export function builtIn(declaration: Declaration): BuiltIn {
  const [name, ...parameters] = declaration.signature.match(/[^(), ][^(),]*/g)!;
  const fewest = parameters.filter((parameter) => !parameter.endsWith("?")).length;
  const most = parameters.at(-1)?.endsWith("…") ? MAX_ARGUMENTS : parameters.length;
  return { ...declaration, name, fewest, most, arrowAt: parameters.findIndex((parameter) => parameter.includes("=>")) };
}
