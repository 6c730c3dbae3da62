import type { Value } from "../data/value.ts";
import type { Path } from "./syntax.ts";

/** JavaScript for one node, in each form that it has. All read the variables `batch` and `row`. */
export interface Code {
  /** Gives the value, by the general operators alone. Shortcuts fall back on this, which keeps the code small. */
  general: string;
  /** Gives the same value, by a shortcut where there is one. */
  value: string;
  /** Gives the value as a double, or NaN where `general` must decide. */
  double?: string;
  /** Of arithmetic: like `general`, but worked out in decimals, for the functions that round. */
  onPaper?: string;
  /** The value is text or `null`. These two forms leave it on the text stack, and give its start. */
  stacked?: Code;
  /** The column that holds the value. */
  column?: string;
  /** The column from whose text functions such as `replace` have made the value. */
  cutFrom?: string;
  /** The value is that of a column of items at this index, which may be `null`. */
  cell?: { column: string; index: Code };
  /** The value is the array of a column's items at these indexes, or `null` if they are. */
  items?: { column: string; indexes: Code };
  constant?: Value;
  /** The value is `true` or `false`. */
  isBoolean?: boolean;
  /** Where `double` is not NaN it is the value itself, and not a spelling such as `1.10`. */
  isComputed?: boolean;
  isMeantAsText?: boolean;
}

/** Writes the same JavaScript around each form of the operands. */
export function combineAll(operands: Code[], write: (values: string[]) => string): Code {
  return { general: write(operands.map((code) => code.general)), value: write(operands.map((code) => code.value)) };
}

export function combine(operands: Code[], write: (...values: string[]) => string): Code {
  return combineAll(operands, (values) => write(...values));
}

/** The names that generated code uses. Nothing that the user wrote enters it, except as one of these or as a number. */
export class Symbols {
  /** What the code knows as `k0`, `k1`, … */
  readonly constants: unknown[] = [];
  /** The fields whose columns the code knows as `c0`, `c1`, … */
  readonly paths: Path[] = [];
  /** The JavaScript that gives `b0`, `b1`, … for a batch. */
  readonly bindings: string[] = [];
  /** How many of `t0`, `t1`, … it uses. */
  temporaries = 0;
  readonly #captured = new Map<unknown, string>();
  readonly #columns = new Map<string, number>();

  capture(constant: unknown): string {
    return this.#captured.getOrInsertComputed(constant, () => `k${this.constants.push(constant) - 1}`);
  }

  column(path: Path): string {
    return `c${this.indexOf(path)}`;
  }

  /** The place of a field among the `paths`. */
  indexOf(path: Path): number {
    return this.#columns.getOrInsertComputed(JSON.stringify(path), () => this.paths.push(path) - 1);
  }

  /** A name for what `code` gives, which is worked out once for each batch. */
  perBatch(code: string): string {
    const index = this.bindings.indexOf(code);
    return `b${index < 0 ? this.bindings.push(code) - 1 : index}`;
  }

  temporary(): string {
    return `t${this.temporaries++}`;
  }

  call(callee: unknown, ...values: string[]): string {
    return `${this.capture(callee)}(${values.join()})`;
  }

  apply(callee: unknown, operands: Code[]): Code {
    return combine(operands, (...values) => this.call(callee, ...values));
  }
}
