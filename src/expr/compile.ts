import type { Batch } from "../data/batch.ts";
import { type Column, ConstantColumn, DerivedColumn, ValueColumn } from "../data/column.ts";
import type { Scope } from "../contracts/context.ts";
import { RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import type { Expression } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import type { Value } from "../data/value.ts";
import { verdictOf } from "./bounds.ts";
import type { Code } from "./code.ts";
import { ComputedColumn } from "./computed_column.ts";
import { Generator } from "./generate.ts";
import { checkSuspects, type Suspect, suspectsIn } from "./literals.ts";
import { parse } from "./parse.ts";
import { rowsOutside } from "./rows.ts";
import type { Node, Path } from "./syntax.ts";
import { TextColumn } from "./text/column.ts";
import { type Calculation, calculationOf, type Fill, leftBy, select, type Test, testOf, textFill } from "./vectors.ts";
import { drop } from "./text/stack.ts";

export interface Partition {
  matched: Batch;
  /** The size of `unmatched()`, which costs nothing to know. */
  unmatchedCount: number;
  unmatched(): Batch;
}

type Binder = (batch: Batch, columns: Column[], explain: (row: number, error: unknown) => RecordError) => Evaluate;
type Evaluate = (row: number) => Value;
/** Returns how many rows it selected. */
type Loop = (batch: Batch, columns: Column[], fail: Fail, out: Out) => number;
type Out = Int32Array | Value[] | TextColumn | ComputedColumn;
type Fail = (row: number, error: unknown) => void;

const MAX_FIELDS_SHOWN = 4;

/** A plan that runs again keeps the code that has been optimised for it. */
const lastCompiled = new WeakMap<Expression, { scope: Scope; compiled: Compiled }>();

/** The expression must have passed `checkExpression`. */
export function compile(expression: Expression, scope: Scope): Compiled {
  const { source } = expression, { vars, env, clock, state } = scope, last = lastCompiled.get(expression);
  if (!state && last?.scope.vars === vars && last.scope.env === env && last.scope.clock === clock) return last.compiled;
  const compiled = new Compiled(parse(source, { vars, hasState: state !== undefined }), source, scope);
  if (!state) lastCompiled.set(expression, { scope, compiled });
  return compiled;
}

/** An expression as JavaScript. Each loop over rows is generated with it, so that its calls stay monomorphic. */
export class Compiled {
  readonly #generator: Generator;
  readonly #code: Code;
  readonly #suspects: Suspect[];
  readonly #test?: Test;
  readonly #calculation?: Calculation;
  #binder?: Binder;
  #select?: Loop;
  readonly #fills = new Map<string, Loop>();

  constructor(readonly node: Node, readonly source: string, scope: Scope) {
    this.#generator = new Generator(scope);
    this.#code = this.#generator.code(node);
    this.#suspects = suspectsIn(node, source);
    this.#test = testOf(node);
    this.#calculation = calculationOf(node);
  }

  /** The value, if the expression is only a literal. */
  get constant(): Value | undefined {
    return this.#code.constant;
  }

  /** Evaluates one row at a time. The function throws a `RecordError` for a row that fails. */
  bind(batch: Batch, report: Report): (row: number) => Value {
    this.#binder ??= this.#link("explain", (locals) =>
      `return (row) => {
        ${locals}
        ${this.#forNumbers(this.#code.value, (column) => `const ${column}number = ${column}.number(row);`)}
        try { return ${this.#code.value}; } catch (error) { throw explain(row, error); }
      };`);
    const columns = this.#columns(batch, report);
    return this.#binder!(batch, columns, (row, error) => this.#explain(columns, row, error));
  }

  /** Splits the rows by the expression as a condition. Those that fail are reported, and are in neither part. */
  partition(batch: Batch, report: Report): Partition {
    const columns = this.#columns(batch, report), verdict = this.verdict(batch);
    if (verdict !== undefined) {
      const none = batch.slice(0, 0), [matched, others] = verdict ? [batch, none] : [none, batch];
      return { matched, unmatchedCount: others.size, unmatched: () => others };
    }
    let failed: number[] = [];
    const byCode = (rest: Batch) => {
      // Adding the truth takes no branch, which would be mispredicted.
      this.#select ??= this.#loop(`out[count] = row; count += +(${this.#generator.test(this.#code)});`);
      const selected = batch.arena.int32(rest.size), outcome = this.#run(this.#select, rest, report, selected, columns);
      failed = outcome.failed;
      return selected.subarray(0, outcome.count);
    };
    const matched = batch.select(select(this.#test, batch, this.#byPath(columns), byCode));
    const passed = rowsOutside(batch, failed);
    return { matched, unmatchedCount: passed.size - matched.size, unmatched: () => rowsOutside(passed, matched.rows) };
  }

  /** The value for every row. Rows that fail are reported, and left out of the batch that comes back. */
  column(batch: Batch, report: Report): { batch: Batch; column: Column } {
    const { column, constant, isComputed, cutFrom, double, general, stacked, value } = this.#code;
    const columns = this.#columns(batch, report);
    if (column) return { batch, column: columns[0] };
    if (constant !== undefined) return { batch, column: new ConstantColumn(constant) };
    const fill = (body: string, out: Out, column: Column, kernel?: Fill) => {
      const rest = leftBy(kernel, batch, this.#byPath(columns));
      if (rest.size === 0) return { batch, column };
      const loop = this.#fills.getOrInsertComputed(body, () => this.#loop(body));
      return { batch: rowsOutside(batch, this.#run(loop, rest, report, out, columns).failed), column };
    };
    // Bytes have no room for a notation.
    if (stacked && !(cutFrom && columns[Number(cutFrom.slice(1))].mayHaveNotation)) {
      const texts = new TextColumn(batch);
      return fill(`out.take(row, ${stacked.value});`, texts, texts, textFill(this.node, texts));
    }
    if (isComputed) {
      const results = new ComputedColumn(batch);
      const body = `const number = out.numbers[row] = ${double}; if (number !== number) out.set(row, ${general});`;
      const calculate = this.#calculation;
      return fill(body, results, results, calculate && ((input, rows) => calculate(input, rows, results.numbers)));
    }
    const values: Value[] = new Array(batch.backing.rowCount);
    return fill(`out[row] = ${value};`, values, new ValueColumn(values));
  }

  /** For messages: gives the expression, and the values that its fields have in a row. */
  describer(batch: Batch, report: Report): (row: number) => string {
    const columns = this.#columns(batch, report);
    return (row) => this.#describe(columns, row);
  }

  /** Whether the condition holds for all rows or for none, if the bounds of the columns tell. `partition` goes by it. */
  verdict(batch: Batch): boolean | undefined {
    return verdictOf(
      this.node,
      ([name, ...keys]) => name && keys.length === 0 ? batch.column(batch.match(name)).bounds : undefined,
      batch.size > 0,
    );
  }

  #byPath(columns: Column[]): (path: Path) => Column {
    return (path) => columns[this.#generator.indexOf(path)];
  }

  #run(loop: Loop, batch: Batch, report: Report, out: Out, columns: Column[]) {
    const failed: number[] = [];
    const fail: Fail = (row, error) => {
      report.fail(batch, row, this.#explain(columns, row, error));
      failed.push(row);
    };
    return { count: loop(batch, columns, fail, out), failed };
  }

  #columns(batch: Batch, report: Report): Column[] {
    checkSuspects(this.#suspects, this.source, batch);
    return this.#generator.paths.map((path) => readPath(batch, path, report));
  }

  #loop(body: string): Loop {
    return this.#link("fail, out", (locals) =>
      `const rows = batch.rows;
      ${this.#forNumbers(body, (column) => `const ${column}numbers = batch.numbers(${column});`)}
      for (let i = 0, count = 0;;) {
        try {
          for (; i < rows.length; i++) {
            const row = rows[i];
            ${locals}
            ${this.#forNumbers(body, (column) => `const ${column}number = ${column}numbers[row];`)}
            ${body}
          }
          return count;
        } catch (error) {
          fail(rows[i++], error);
        }
      }`);
  }

  /** A statement for each column that the code reads as a double. */
  #forNumbers(code: string, statement: (column: string) => string): string {
    const columns = this.#generator.paths.map((_, index) => `c${index}`);
    return columns.filter((column) => code.includes(`${column}number`)).map(statement).join("");
  }

  #link<F>(parameters: string, body: (locals: string) => string): F {
    const { bindings, constants, paths, temporaries } = this.#generator;
    const declare = (count: number, write: (index: number) => string) =>
      Array.from({ length: count }, (_, index) => write(index)).join("");
    return new Function(
      "constants",
      `"use strict";
      ${declare(constants.length, (i) => `const k${i} = constants[${i}];`)}
      return function (batch, columns, ${parameters}) {
        ${declare(paths.length, (i) => `const c${i} = columns[${i}];`)}
        ${declare(bindings.length, (i) => `const b${i} = ${bindings[i]};`)}
        ${body(declare(temporaries, (i) => `let t${i};`))}
      };`,
    )(constants);
  }

  /** Operators know values but no names, so this adds the fields. */
  #explain(columns: Column[], row: number, error: unknown): RecordError {
    // The row may have failed with texts on the stack.
    drop(0);
    if (!(error instanceof RecordError)) throw error;
    return new RecordError(`in ${this.#describe(columns, row, error.message)}: ${error.message}`);
  }

  /** Shows the fields whose value the `problem` is about, or else all. */
  #describe(columns: Column[], row: number, problem = ""): string {
    const fields = this.#generator.paths.flatMap((path, index) =>
      path.length ? [{ name: spell(path), shown: show(columns[index].value(row)) }] : []
    );
    const blamed = fields.filter(({ shown }) => problem.startsWith(`${shown} is `));
    const facts = (blamed.length ? blamed : fields).slice(0, MAX_FIELDS_SHOWN);
    const where = facts.length ? `, where ${facts.map(({ name, shown }) => `${name} is ${shown}`).join(" and ")}` : "";
    const source = this.source.length > 120 ? `${this.source.slice(0, 119).toWellFormed()}…` : this.source;
    return `\`${source.trim()}\`${where}`;
  }
}

function spell(path: Path): string {
  return path.map((key, index) => typeof key === "number" ? `[${key}]` : index ? `.${key}` : key).join("");
}

/** The column at a path from the record. Where that leads to nothing, it is the field that `flatten` would have made of it. */
export function readPath(batch: Batch, path: Path, report: Report): Column {
  if (path.length === 0) return batch.whole();
  const field = path[0] as string, flatLength = flatLengthOf(batch, path);
  const below = (name: string, depth: number) =>
    path.slice(depth).reduce(
      (column: Column, key) => typeof key === "string" ? column.child(key) : column.item(key),
      batch.column(name),
    );
  const flat = flatLength && below(batch.match(path.slice(0, flatLength).join(".")), flatLength);
  const name = flat ? batch.match(field) : batch.resolve(field);
  if (batch.size > 0) report.read(field, !!flat || batch.has(name));
  if (!flat) return below(name, 1);
  const nested = batch.has(name) && below(name, 1);
  return nested ? new DerivedColumn((row) => nested.value(row) ?? flat.value(row)) : flat;
}

/** How many of the path's keys, joined by points, are the name of a field. It is 0 unless they are several. */
function flatLengthOf(batch: Batch, path: Path): number {
  let length = path.length;
  while (length > 1 && !batch.has(batch.match(path.slice(0, length).join(".")))) length--;
  return length > 1 ? length : 0;
}
