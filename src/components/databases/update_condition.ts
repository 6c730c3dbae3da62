import type { Scope } from "../../contracts/context.ts";
import type { RowSet, TableSchema } from "../../contracts/database.ts";
import type { Expression } from "../../contracts/options.ts";
import { SILENT_REPORT } from "../../contracts/output.ts";
import { Batch } from "../../data/batch.ts";
import { DerivedColumn } from "../../data/column.ts";
import type { Fields } from "../../data/value.ts";
import { checkCondition, type Names } from "../../expr/check.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { isTruthy } from "../../expr/convert.ts";
import { parse } from "../../expr/parse.ts";
import { fieldPath, type Node, type Path } from "../../expr/syntax.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { keysOf } from "../../sql/table.ts";
import { SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Write } from "./mapped_rows.ts";
import { keyText } from "./write_order.ts";

export function checkUpdateCondition(source: string, names: Names): void {
  checkCondition(source, names);
  const [stray, member] = pathsIn(parse(source, names)).find(([name]) => name && name !== "old" && name !== "new") ??
    [];
  if (stray === undefined) return;
  // SQL calls the record `excluded`, and the row by its table's name.
  const fix = member === undefined
    ? `new.${stray} or old.${stray}`
    : /^excluded$/i.test(String(stray))
    ? `new.${member}`
    : `old.${member}, or old.${stray}.${member} for a part of a JSON column`;
  throw new SoharaError(`\`update_if\` compares the table's row \`old\` with the record \`new\`. Write ${fix}`);
}

/**
 * The sink's option `update_if`. It is decided here and not in SQL, so that it means the same on every database: SQLite
 * would compare times as text.
 */
export class UpdateCondition {
  readonly #compiled: Compiled;
  readonly #paths: Path[];

  constructor(expression: Expression, scope: Scope) {
    this.#compiled = compile(expression, scope);
    this.#paths = pathsIn(this.#compiled.node).filter((path) => path.length > 1);
  }

  /** Those that it reads from `new`. A name that is misspelt would silently keep every row from being updated. */
  columnsNeededIn({ columns }: TableSchema): string[] {
    const names = columns.map(({ name }) => name);
    const unknown = this.#paths.map((path) => String(path[1])).find((name) => !names.includes(name));
    if (unknown === undefined) return this.#paths.filter(([side]) => side === "new").map((path) => String(path[1]));
    const problem = `\`update_if\` names "${unknown}", but there is no such column.${didYouMean(unknown, names)}`;
    throw new DatabaseError(problem, "statement");
  }

  /**
   * What is left of an upsert, given the locked rows that were `found` for its records. Each record is compared with
   * the row as those before it have left it. A missing row has no lock, so it is inserted, which fails if another
   * writer has added it meanwhile.
   */
  allowedOf(rowSet: RowSet, key: readonly string[], found: Fields[][]): Write[] {
    const { batch, cells } = rowSet, keyColumns = keysOf(rowSet, key).cells.map(({ column }) => column);
    let old: Fields | undefined, now: Fields;
    const sides = new Map([["old", new DerivedColumn(() => old!)], ["new", new DerivedColumn(() => now)]]);
    const evaluate = this.#compiled.bind(Batch.table(sides, 1, batch.lineage), SILENT_REPORT);
    const latest = new Map<string, { row: number; fields: Fields; exists: boolean }>();
    batch.rows.forEach((row, index) => {
      const text = keyText(keyColumns, row);
      old = latest.get(text)?.fields ?? found[index][0];
      now = new Map(old);
      for (const { target, column } of cells) now.set(target.name, column.value(row));
      if (!old || isTruthy(evaluate(0))) latest.set(text, { row, fields: now, exists: found[index].length > 0 });
    });
    return (["upsert", "insert"] as const).flatMap((mode) => {
      const rows = latest.values().filter(({ exists }) => exists === (mode === "upsert")).map(({ row }) => row);
      const part = batch.select(Int32Array.from(rows).sort());
      return part.size > 0 ? [{ mode, rowSet: { batch: part, cells } }] : [];
    });
  }
}

function pathsIn(node: Node): Path[] {
  const path = fieldPath(node);
  return path ? [path] : node.operands.flatMap(pathsIn);
}
